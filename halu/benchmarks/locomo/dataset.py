"""LoCoMo's format: conversations between two people, in one array or, in the first release, a file each.

halu reads `locomo10.json`, or one conversation's file from the first release.

- Both people have the role `user`, and each message has its `speaker`.
- A shared image is given as its caption, as in `Look! [Photo: a red kite]`. Its address is neither fetched nor
  passed on.
- The observations are the points, so `extraction.*` is measured. `update.*` is not, since the data marks no
  updates.
- All questions are asked after the last session and with its date, so `--sessions` leaves them out.
- The cited turns are the evidence, and are matched by their text as in LongMemEval. Ids that are packed into one
  string, zero-padded or misspelt are mended, and those that name no turn are dropped.
"""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from typing import Any, Self, TypeVar

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from halu.errors import first_problem
from halu.files import Located
from halu.formats.foreign import Citations, Raw
from halu.memory_points.history import History, Message, Point, Question, Session, Text, Time
from halu.memory_points.timeline import with_intervals

T = TypeVar("T")

NAME = "locomo"
CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop", 5: "adversarial"}
ADVERSARIAL = 5

_SESSION = re.compile(r"session_(\d+)")
_TURN_ID = re.compile(r"D:?(\d+):(\d+)", re.IGNORECASE)


class RawTurn(Raw):
    speaker: Text
    dia_id: Text
    text: str
    blip_caption: str = ""

    @property
    def content(self) -> str:
        return f"{self.text} [Photo: {self.blip_caption}]".lstrip() if self.blip_caption else self.text


class RawQuestion(Raw):
    question: Text
    category: int = Field(ge=min(CATEGORIES), le=max(CATEGORIES))
    answer: str = ""
    evidence: Citations = []

    @model_validator(mode="after")
    def _has_an_answer(self) -> Self:
        if not self.answer.strip() and self.category != ADVERSARIAL:
            raise ValueError("answer is missing")
        return self


class RawSample(Raw):
    sample_id: str = ""
    qa: list[RawQuestion]
    # The first release has the keys of these two at the top level.
    conversation: dict[str, Any] = {}
    observation: dict[str, Any] = {}


_TURNS = TypeAdapter(dict[str, list[RawTurn]])
_TIME = TypeAdapter(dict[str, Time])
_OBSERVATIONS = TypeAdapter(dict[str, dict[str, list[tuple[Text, Citations]]]])


def read(lines: Iterable[Located]) -> Iterator[tuple[Located, History]]:
    for number, line in enumerate(lines, 1):
        sample = line.parse(RawSample)
        # The first release's `26.json` is the second's `conv-26`.
        stem = line.path.name.partition(".")[0]
        id = sample.sample_id.strip() or f"conv-{stem if stem.isdecimal() else number}"
        yield line, _to_history(id, sample, line)


def cited_turns(citations: Iterable[str], known: Container[str]) -> tuple[str, ...]:
    """The turns that exist among those cited. An entry may hold several ids, or a misspelt one."""
    ids = (
        id
        for entry in citations
        for id in ([entry] if entry in known else [f"D{int(s)}:{int(t)}" for s, t in _TURN_ID.findall(entry)])
    )
    return tuple(dict.fromkeys(id for id in ids if id in known))


def _to_history(id: str, sample: RawSample, line: Located) -> History:
    def part(source: dict[str, Any], key: str, shape: TypeAdapter[dict[str, T]]) -> T | None:
        try:
            return shape.validate_python({key: source[key]})[key] if source.get(key) else None
        except ValidationError as error:
            raise line.error(first_problem(error)) from error

    conversation, observations = sample.conversation or line.value, sample.observation or line.value
    said: set[str] = set()
    sessions = []
    numbered = sorted((int(match[1]), key) for key in conversation if (match := _SESSION.fullmatch(key)))
    for _, key in numbered:
        turns = part(conversation, key, _TURNS) or []
        for turn in turns:
            if turn.dia_id in said:
                raise line.error(f"field {key}: the dia_id {turn.dia_id!r} is used twice")
            said.add(turn.dia_id)
        messages = tuple(Message(id=t.dia_id, speaker=t.speaker, content=t.content) for t in turns)
        observed = part(observations, f"{key}_observation", _OBSERVATIONS) or {}
        facts = ((speaker, *fact) for speaker, facts in sorted(observed.items()) for fact in facts)
        points = tuple(
            Point(
                id=f"{key}.p{n}",
                text=text,
                type="observation",
                session=key,
                turns=cited_turns(citations, said),
                metadata={"speaker": speaker},
            )
            for n, (speaker, text, citations) in enumerate(facts, 1)
        )
        time = part(conversation, f"{key}_date_time", _TIME)
        sessions.append(Session(key, time, messages, points, scored=bool(points)))
    if sessions:
        questions = tuple(_question(raw, sessions[-1], said) for raw in sample.qa)
        sessions[-1] = replace(sessions[-1], questions=questions)
    return with_intervals(History(id, None, tuple(sessions), {"benchmark": NAME}))


def _question(raw: RawQuestion, last: Session, said: set[str]) -> Question:
    # `adversarial_answer` is the tempting wrong answer, so it must never become the reference.
    return Question(
        text=raw.question,
        answer=raw.answer,
        type=CATEGORIES[raw.category],
        unanswerable=raw.category == ADVERSARIAL,
        evidence=cited_turns(raw.evidence, said),
        after=last.id,
        time=last.time,
        scorer=NAME,
    )
