"""Makes up and solves the chat's number problems. Each function gives the slots of the scene of its name."""

from collections import Counter
from collections.abc import Callable
from datetime import date, timedelta
from fractions import Fraction
from itertools import accumulate, combinations, pairwise

from halu.synth.grammar import listed, spelt
from halu.synth.seeded_random import SeededRandom
from halu.synth.words import Words, bullets, clock, money, numbered, table

Task = Callable[[SeededRandom, Words], dict[str, str]]
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def invoice(rng: SeededRandom, words: Words) -> dict[str, str]:
    goods = words.several("product", rng.between(6, 12))
    lines = [(item, rng.between(2, 24), rng.between(30, 900) * 5) for item in goods]
    total, percent = sum(count * price for _, count, price in lines), rng.pick((5, 8, 10, 12, 15, 20))
    discount = (total * percent + 50) // 100
    return {
        "order": bullets(f"{item}: {count} at {money(price)} each" for item, count, price in lines),
        "table": table(
            ("Item", "Quantity", "Price", "Amount"),
            [(item, count, money(price), money(count * price)) for item, count, price in lines],
        ),
        "total": money(total),
        "largest": max(lines, key=lambda line: line[1] * line[2])[0],
        "percent": str(percent),
        "discount": money(discount),
        "net": money(total - discount),
    }


def loan(rng: SeededRandom, words: Words) -> dict[str, str]:
    amount, rate = rng.between(12, 95) * 10_000, rng.between(3, 14)
    payment = (amount // rng.between(7, 15) // 500 + 1) * 500
    rows: list[tuple[int, str, str, str]] = []
    balance, cost = amount, 0
    while balance:
        interest = (balance * rate + 600) // 1200
        paid = min(payment, balance + interest)
        balance, cost = balance + interest - paid, cost + interest
        rows.append((len(rows) + 1, money(paid), money(interest), money(balance)))
    return {
        "amount": money(amount),
        "rate": str(rate),
        "payment": money(payment),
        "table": table(("Month", "Payment", "Interest", "Balance"), rows),
        "months": str(len(rows)),
        "cost": money(cost),
        "first": rows[0][2],
        "last": rows[-1][2],
    }


def shared_bill(rng: SeededRandom, words: Words) -> dict[str, str]:
    names = words.several("character", rng.between(4, 6))
    paid = {name: rng.between(100, 2400) * len(names) for name in names}
    share = sum(paid.values()) // len(names)
    banker = max(names, key=paid.__getitem__)
    costs = zip(names, words.several("expense", len(names)), strict=True)
    return {
        "payments": " ".join(f"{name} paid {money(paid[name])} for {what}." for name, what in costs),
        "total": money(sum(paid.values())),
        "share": money(share),
        "banker": banker,
        "transfers": bullets(
            f"{name} pays {banker} {money(share - cents)}"
            if cents < share
            else f"{banker} pays {name} {money(cents - share)}"
            for name, cents in paid.items()
            if name != banker and cents != share
        ),
    }


def league(rng: SeededRandom, words: Words) -> dict[str, str]:
    teams = words.several("town", rng.between(4, 6))
    games = [(*pair, rng.between(0, 4), rng.between(0, 3)) for pair in rng.shuffled(combinations(teams, 2))]
    points: Counter[str] = Counter()
    margin: Counter[str] = Counter()
    for home, away, scored, conceded in games:
        for team, lead in ((home, scored - conceded), (away, conceded - scored)):
            points[team] += 3 if lead > 0 else lead == 0
            margin[team] += lead
    teams.sort(key=lambda team: (-points[team], -margin[team], team))
    return {
        "results": "\n".join(f"{home} {scored}, {away} {conceded}" for home, away, scored, conceded in games),
        "table": table(
            ("Team", "Goal difference", "Points"), [(t, f"{margin[t]:+}", points[t]) for t in teams]
        ),
        "winner": teams[0],
        "goals": str(sum(game[2] + game[3] for game in games)),
        "games": str(len(games)),
    }


def averages(rng: SeededRandom, words: Words) -> dict[str, str]:
    low = rng.between(8, 60)
    values = [rng.between(low, low * 3) for _ in range(2 * rng.between(5, 11) + 1)]
    ordered = sorted(values)
    return {
        "values": ", ".join(map(str, values)),
        "ordered": ", ".join(map(str, ordered)),
        "count": str(len(values)),
        "sum": str(sum(values)),
        "mean": f"{sum(values) / len(values):.1f}",
        "median": str(ordered[len(values) // 2]),
        "low": str(ordered[0]),
        "high": str(ordered[-1]),
        "range": str(ordered[-1] - ordered[0]),
    }


def common_divisor(rng: SeededRandom, words: Words) -> dict[str, str]:
    factor, smaller = rng.between(3, 40), rng.between(20, 200)
    first, second = factor * (smaller + rng.between(7, 300)), factor * smaller
    steps, a, b = [], first, second
    while b:
        steps.append(f"{a} = {a // b} × {b} + {a % b}")
        a, b = b, a % b
    return {
        "first": str(first),
        "second": str(second),
        "steps": "\n".join(steps),
        "divisor": str(a),
        "fraction": f"{second // a}/{first // a}",
        "multiple": f"{first * second // a:,}",
    }


def tickets(rng: SeededRandom, words: Words) -> dict[str, str]:
    cheap, gap, adults, children = (rng.between(*span) for span in ((3, 9), (2, 8), (20, 140), (15, 120)))
    numbers = {
        "cheap": cheap,
        "dear": cheap + gap,
        "gap": gap,
        "adults": adults,
        "children": children,
        "sold": adults + children,
        "takings": (adults + children) * cheap + adults * gap,
        "floor": (adults + children) * cheap,
        "extra": adults * gap,
    }
    return {name: str(number) for name, number in numbers.items()}


def programme(rng: SeededRandom, words: Words) -> dict[str, str]:
    talks = words.several("talk", rng.between(5, 9))
    lengths = [rng.between(3, 10) * 5 for _ in talks]
    start, delay = rng.between(17, 27) * 30, rng.between(2, 8) * 5

    def timed(first: int) -> str:
        return "\n".join(
            f"{clock(at)} {t}" for at, t in zip(accumulate([first, *lengths]), talks, strict=False)
        )

    return {
        "talks": bullets(f"{talk} ({length} minutes)" for talk, length in zip(talks, lengths, strict=True)),
        "start": clock(start),
        "timetable": timed(start),
        "end": clock(start + sum(lengths)),
        "delay": str(delay),
        "delayed": timed(start + delay),
        "later": clock(start + delay + sum(lengths)),
    }


def deadlines(rng: SeededRandom, words: Words) -> dict[str, str]:
    start = date(2031, 1, 1) + timedelta(days=rng.between(0, 3000))
    jobs = words.several("job", rng.between(4, 7))
    lengths = [rng.between(2, 25) for _ in jobs]
    ends = [start + timedelta(days=days) for days in accumulate(lengths)]
    return {
        "start": spelt(start),
        "jobs": numbered(f"{job}, {days} days" for job, days in zip(jobs, lengths, strict=True)),
        "dates": numbered(
            f"{job}: {_WEEKDAYS[end.weekday()]} {spelt(end)}" for job, end in zip(jobs, ends, strict=True)
        ),
        "days": str(sum(lengths)),
        "longest": jobs[lengths.index(max(lengths))],
    }


def distances(rng: SeededRandom, words: Words) -> dict[str, str]:
    stops = words.several("town", rng.between(5, 9))
    legs = [(f"{a} to {b}", rng.between(4, 60)) for a, b in pairwise(stops)]
    miles, pace = sum(length for _, length in legs), rng.between(9, 22)
    return {
        "legs": listed([f"{leg} is {length} miles" for leg, length in legs]),
        "converted": bullets(f"{leg}: {length * 1.609344:.1f} km" for leg, length in legs),
        "miles": str(miles),
        "kilometres": f"{miles * 1.609344:.1f}",
        "pace": str(pace),
        "days": str(-(-miles // pace)),
    }


def lucky_dip(rng: SeededRandom, words: Words) -> dict[str, str]:
    wanted, others = rng.between(3, 14), rng.between(4, 25)
    total = wanted + others
    both = Fraction(wanted * (wanted - 1), total * (total - 1))
    return {
        "wanted": str(wanted),
        "others": str(others),
        "total": str(total),
        "wanted_left": str(wanted - 1),
        "total_left": str(total - 1),
        "both": str(both),
        "percent": f"{float(100 * both):.1f}",
        "replaced": str(Fraction(wanted, total) ** 2),
    }


def painting(rng: SeededRandom, words: Words) -> dict[str, str]:
    length, width, height, openings = (rng.between(*span) for span in ((6, 18), (4, 9), (3, 5), (4, 15)))
    coverage, walls = rng.between(8, 14), 2 * (length + width) * height
    numbers = {
        "length": length,
        "width": width,
        "height": height,
        "openings": openings,
        "coverage": coverage,
        "perimeter": 2 * (length + width),
        "walls": walls,
        "area": walls - openings,
        "litres": -(-(walls - openings) // coverage),
        "ceiling": length * width,
        "more": -(-length * width // coverage),
    }
    return {name: str(number) for name, number in numbers.items()}


def binary(rng: SeededRandom, words: Words) -> dict[str, str]:
    number = rng.between(37, 4000)
    powers = [1 << place for place in reversed(range(number.bit_length())) if number >> place & 1]
    return {
        "number": str(number),
        "powers": " + ".join(map(str, powers)),
        "bits": f"{number:b}",
        "groups": f"{number:014_b}".replace("_", " "),
        "hex": f"{number:X}",
    }


TASKS: dict[str, Task] = {
    task.__name__: task
    for task in (
        invoice,
        loan,
        shared_bill,
        league,
        averages,
        common_divisor,
        tickets,
        programme,
        deadlines,
        distances,
        lucky_dip,
        painting,
        binary,
    )
}
