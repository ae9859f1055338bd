"""Seeded histories whose gold is exact, made without a model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from hashlib import sha256
from itertools import pairwise
from math import ceil

from halu.errors import InputError, suggest
from halu.memory_points.history import History, Message, Question, Session
from halu.synth import tutorial
from halu.synth.chat import Chat
from halu.synth.dialogue import Dialogue, Exchange
from halu.synth.facts import LifeFact
from halu.synth.life import Life
from halu.synth.questions import QuestionMaker
from halu.synth.seeded_random import SeededRandom
from halu.text.tokens import CHARACTERS_PER_TOKEN

VERSION = 1  # goes up whenever the output changes


@dataclass(frozen=True)
class Preset:
    """Everything but `users` is for each user."""

    users: int
    sessions: int
    companions: int  # relatives and friends, each introduced with three facts
    facts: int  # further facts that replace nothing
    contradictions: int
    refinements: int
    distractors: int
    questions: int
    tokens: int  # the sessions are filled up to this with chat
    noise_tokens: int = 0  # in unscored sessions between them


_MEDIUM = Preset(
    users=20, sessions=60, companions=8, facts=230, contradictions=120, refinements=30, distractors=60,
    questions=170, tokens=160_000,
)  # fmt: skip
PRESETS = {
    "demo": Preset(
        users=5, sessions=8, companions=2, facts=16, contradictions=14, refinements=1, distractors=4,
        questions=20, tokens=2_000,
    ),
    "medium": _MEDIUM,
    "long": replace(_MEDIUM, noise_tokens=840_000),
}  # fmt: skip


def generate(preset: str, users: int | None = None, seed: int = 0) -> Iterator[History]:
    """Histories one at a time. Each depends only on the preset, the seed and its own number."""
    if preset not in (names := (*PRESETS, "tutorial")):
        raise InputError(
            f"There is no synthetic preset {preset!r}.{suggest(preset, names)} The presets are {', '.join(names)}."
        )
    if users is not None and users < 1:
        raise InputError(f"The number of users must be at least 1, not {users}.")
    if preset == "tutorial":
        return (tutorial.history(seed, number) for number in range(1, (users or tutorial.USERS) + 1))
    chosen = PRESETS[preset]
    return (_history(chosen, seed, number) for number in range(1, (users or chosen.users) + 1))


def _history(preset: Preset, seed: int, number: int) -> History:
    user = f"user-{number}"
    times = _calendar(SeededRandom(seed, user, "calendar"), preset.sessions)
    life = Life(SeededRandom(seed, user, "life"), times, preset.companions)
    rng, chat = SeededRandom(seed, user, "dialogue"), Chat(SeededRandom(seed, user, "chat"))
    drafts = list(
        _live(user, preset, life, Dialogue(rng), QuestionMaker(life, SeededRandom(seed, user, "questions")))
    )

    # Points are written last, when it is known how each one ends.
    sessions: list[Session] = []
    room = preset.tokens * CHARACTERS_PER_TOKEN
    for position, (time, exchanges, asked) in enumerate(drafts):
        share = room // (len(drafts) - position)
        size = share if position == len(drafts) - 1 else share * rng.between(60, 140) // 100
        session = _session(user, time, chat.around(exchanges, size), rng)
        sessions.append(replace(session, questions=asked))
        room -= _size(session)
    if preset.noise_tokens:
        sessions += _noise(user, times, preset.noise_tokens, chat, SeededRandom(seed, user, "noise"))
        sessions.sort(key=lambda session: session.time or times[0])
    return History(user, life.user.name, tuple(sessions))


def _live(
    user: str, preset: Preset, life: Life, dialogue: Dialogue, examiner: QuestionMaker
) -> Iterator[tuple[datetime, list[Exchange], tuple[Question, ...]]]:
    """What is told and what is asked, session by session. A step that finds no room is made up for later."""
    steps = {
        "contradictions": life.contradict,
        "refinements": life.refine,
        "distractors": life.mislead,
        "facts": life.mention,
    }
    done: Counter[str] = Counter()
    for session, time in enumerate(life.times):
        life.session = session
        due = _due(preset, session)
        introduced = life.introduce() if done["companions"] < due["companions"] else []
        done["companions"] += bool(introduced)
        facts, questions = [], []
        for name, step in steps.items():
            while done[name] < due[name] and (fact := step()):
                facts.append(fact)
                done[name] += 1
        while done["questions"] < due["questions"] and (question := examiner.ask(_session_id(user, time))):
            questions.append(question)
            done["questions"] += 1
        yield time, dialogue.exchanges(introduced, facts), tuple(questions)


def _due(preset: Preset, session: int) -> dict[str, int]:
    """How many of each thing there should be by the end of a session."""

    def share(total: int, progress: Fraction, lean: Fraction = Fraction(0)) -> int:
        """A positive lean puts more in the early sessions, and a negative one in the late."""
        return int(total * (progress + lean * progress * (1 - progress)))

    told, since_first = Fraction(session + 1, preset.sessions), Fraction(session, preset.sessions - 1)
    return {
        "companions": ceil(preset.companions * told * 2),  # everyone is known by half-way
        "facts": share(preset.facts, told, Fraction(4, 5)),
        "contradictions": share(preset.contradictions, since_first, Fraction(-1, 4)),
        "refinements": share(preset.refinements, since_first),
        "distractors": share(preset.distractors, since_first),
        "questions": share(preset.questions, since_first, Fraction(-1, 2)),
    }


def _calendar(rng: SeededRandom, sessions: int) -> list[datetime]:
    day = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=rng.between(0, 300))
    times = []
    for _ in range(sessions):
        times.append(day + timedelta(hours=rng.between(7, 20), minutes=rng.between(0, 59)))
        day -= timedelta(days=rng.between(14, 70))
    return times[::-1]


def _noise(
    user: str, times: Sequence[datetime], tokens: int, chat: Chat, rng: SeededRandom
) -> Iterator[Session]:
    days = []
    for before, after in pairwise(times):
        between = rng.sample(range(1, (after - before).days - 1), 3)
        days += [before.replace(hour=0, minute=0) + timedelta(days=offset) for offset in between]
    room = tokens * CHARACTERS_PER_TOKEN
    for position, day in enumerate(days):
        time = day + timedelta(hours=rng.between(7, 20), minutes=rng.between(0, 59))
        session = _session(user, time, chat.around([], room // (len(days) - position)), rng)
        room -= _size(session)
        yield replace(session, scored=False)


def _session(user: str, time: datetime, exchanges: Sequence[Exchange], rng: SeededRandom) -> Session:
    id = _session_id(user, time)
    turns = [turn for exchange in exchanges for turn in exchange]
    messages = tuple(
        Message(id=f"{id}.m{position + 1}", role="assistant" if position % 2 else "user", content=turn.text)
        for position, turn in enumerate(turns)
    )
    said_in: dict[LifeFact, list[str]] = {}
    for turn, message in zip(turns, messages, strict=True):
        for fact in turn.facts:
            said_in.setdefault(fact, []).append(message.id)
    return Session(
        id, time, messages, tuple(fact.point(id, tuple(ids), rng) for fact, ids in said_in.items())
    )


def _session_id(user: str, time: datetime) -> str:
    """The same with and without noise, and no sign of which sessions are noise."""
    return sha256(f"{user} {time.isoformat()}".encode()).hexdigest()[:10]


def _size(session: Session) -> int:
    return sum(len(message.content) for message in session.messages)
