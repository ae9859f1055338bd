"""What words and typed values show about an answer. No model is needed for any of it."""

import math

from halu.judges.rules import answer_stance as stance
from halu.judges.rules.answer_reading import Reading, items, meanings
from halu.text.english.values import find_values
from halu.text.words import word_set, words

_VAGUE = word_set("""
    some something someone somebody somewhere sometime somehow certain various several few kind sort type
    thing things stuff related general generally particular specific multiple couple
""")


def features(reading: Reading) -> dict[str, float]:
    """By name; those that are 0 are left out."""
    return {name: float(value) for name, value in _features(reading).items() if value}


def _features(reading: Reading) -> dict[str, float]:
    answer = stance.asserted(reading)
    verdict = stance.same_verdict(reading)
    if verdict is not None:
        # "No, she moved to Zurich" does not agree with "No, she moved to Vienna".
        other_value = not reading.is_long and reading.values_in(answer).total.different > 0
        return {"same_verdict": 1} if verdict and not other_value else {"conflict": 1}
    met, mentioned = reading.found_in(answer), reading.found_in(reading.answer)
    if stance.hedges(reading) or stance.affirms_what_is_denied(reading) or (met == 0 and mentioned == 1):
        return {"conflict": 1}
    if met == 1 or _is_bare_number(reading, answer):
        # Further words suggest no other answer: a whole remembered sentence is as right as a phrase.
        return {"all_there": 1, "date_too_exact": _too_exact(reading, answer)}
    if _value_swapped(reading, answer):
        return {"conflict": 1}
    vague = _VAGUE.intersection(words(answer)) - set(words(f"{reading.reference} {reading.question}"))
    return {
        **_values(reading, answer),
        **_wording(reading, answer),
        "vague": bool(vague) and not reading.is_long,
    }


def _wording(reading: Reading, answer: str) -> dict[str, float]:
    wanted, said = reading.wanted, meanings(answer)
    if not wanted:
        return {"only_values": 1}
    recall = reading.share(wanted, said)
    met = [term for term in wanted if reading.share([term], said)]
    extra = sum(not reading.share([term], met) for term in reading.news(answer))
    if not met:
        # Nothing here may count in the response's favour: only the entailment model can save it.
        return {"no_words": 1, "no_news": not extra, "extra_words": math.log1p(min(extra, 8))}
    parts = [reading.share(part, said) for item in items(reading.reference) if (part := reading.news(item))]
    return {
        "wanted_words": math.log1p(len(wanted)),
        "recall": recall,
        "missing_words": math.log1p(len(wanted) * (1 - recall)),
        "extra_words": math.log1p(min(extra, 8)),
        "item_missing": len(parts) > 1 and min(parts) == 0 and " or " not in reading.reference,
        "long_response": reading.is_long,
    }


def _values(reading: Reading, answer: str) -> dict[str, float]:
    agreement = reading.values_in(answer)
    dates, numbers, names = agreement.dates, agreement.quantities, agreement.names
    elsewhere = reading.values_in(" ".join(reading.said)).quantities if reading.is_long else numbers
    return {
        "value_different": dates.different + numbers.different > 0,
        "value_absent": dates.absent + numbers.absent > 0,
        "date_vaguer": dates.vaguer > 0,
        "date_too_exact": _too_exact(reading, answer),
        "number_elsewhere": elsewhere.same > numbers.same,
        "name_missing": names.same < names.wanted,
    }


def _is_bare_number(reading: Reading, answer: str) -> bool:
    """Whether it says "4" for "4 engineers"."""
    numbers = reading.values_in(answer).quantities
    return len(reading.wanted) == numbers.same == numbers.wanted == 1 and not reading.news(answer)


def _value_swapped(reading: Reading, answer: str) -> bool:
    """A Skoda Fabia is no Skoda Octavia, and a Pixel 7 no Pixel 8, though most of the words agree."""
    is_one_thing = len(reading.wanted) <= 4 and len(items(reading.reference)) == 1 and not reading.is_long
    return is_one_thing and reading.values_in(answer).total.different > 0 and reading.found_in(answer) > 0


def _too_exact(reading: Reading, answer: str) -> bool:
    """One day for "the week before 9 June" claims to know more than was ever said."""
    offered = find_values(answer).dates
    return any(
        1 < period.days < 28
        and any(date.within(period) for date in offered)
        and not any(period.within(date) for date in offered)
        for period in find_values(reading.reference).dates
    )
