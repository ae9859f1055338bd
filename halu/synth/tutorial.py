"""The tutorial's data: every fact is said as "My TOPIC is VALUE.", so that a few lines of code can extract it."""

from datetime import UTC, datetime, timedelta

from halu.memory_points.history import History, Message, Point, Question, Session
from halu.memory_points.timeline import with_intervals
from halu.synth.seeded_random import SeededRandom

USERS = 5
_NAMES = ("Ana", "Bo", "Chidi", "Dana", "Emil")
_VALUES = {
    "city": "Lyon Porto Leeds Graz Turku Ghent",
    "job": "nurse baker pilot florist teacher plumber",
    "car": "Fiat Volvo Skoda Mazda Ford Kia",
    "bank": "Alder Tessera Oakmere Fenwold Harbour Northgate",
    "favourite sport": "tennis rowing judo cricket archery squash",
    "favourite food": "ramen paella falafel risotto goulash tacos",
    "favourite colour": "green orange purple yellow grey blue",
    "favourite drink": "coffee cocoa lemonade cider tea kefir",
}
_SESSIONS = 4
_CHANGES_A_SESSION = 2
_START = datetime(2025, 1, 10, 18, tzinfo=UTC)


def history(seed: int, number: int) -> History:
    """The first session gives every topic a value, and each later one changes two of them."""
    rng, name = SeededRandom(seed, number, "tutorial"), _NAMES[(number - 1) % len(_NAMES)]
    unused = {topic: rng.shuffled(values.split()) for topic, values in _VALUES.items()}
    to_change = rng.shuffled(_VALUES)
    current: dict[str, Point] = {}
    sessions = []
    for position in range(_SESSIONS):
        id, messages, points = f"s{position + 1}", list[Message](), list[Point]()
        for topic in [to_change.pop() for _ in range(_CHANGES_A_SESSION)] if position else _VALUES:
            value, turn = unused[topic].pop(), f"{id}.m{len(messages) + 1}"
            messages += [
                Message(id=turn, content=f"{'Some news. ' * bool(position)}My {topic} is {value}."),
                Message(id=f"{id}.m{len(messages) + 2}", role="assistant", content="Noted."),
            ]
            current[topic] = Point(
                id=f"{id}.p{len(points) + 1}",
                text=f"{name}'s {topic} is {value}.",
                session=id,
                turns=(turn,),
                supersedes=(current[topic].id,) if position else (),
                subject=name,
                attribute=topic,
                value=value,
            )
            points.append(current[topic])
        time = _START + timedelta(days=60 * position)
        questions = [
            Question(
                text=f"What is {name}'s {topic}?",
                answer=point.values[0],
                evidence=(point.id,),
                after=id,
                time=time,
            )
            for topic, point in current.items()
            if position == _SESSIONS - 1
        ]
        sessions.append(Session(id, time, tuple(messages), tuple(points), tuple(questions)))
    return with_intervals(History(f"user-{number}", name, tuple(sessions)))
