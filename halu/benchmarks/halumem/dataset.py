"""HaluMem's data set format: a user a line. Validity intervals are derived from its updates.

| HaluMem | halu |
|---|---|
| `uuid`, and `Name:` in `persona_info` | The user's `id` and `name` |
| `start_time` | The session's `time` |
| `end_time` | The `time` of the session's questions |
| `is_generated_qa_session` | `scored: false` |
| `memory_source: interference` | `distractor` |
| `is_update`, `original_memories` | `supersedes` or `refines`, and from those the intervals |
| The text of evidence | The latest true point with that text, or an unscored point if there is none |
| The type `Memory Boundary` | `unanswerable` |

An update in HaluMem quotes its old text, often in other words, and does not say whether that is still true. halu
decides this by rule, with no model, so the gold is the same for every system and judge:

1. The old text is linked to each earlier point that says the same. Such a point has the same words that carry
   meaning, perhaps with more around them, and no other number, name, person or tense in their place. If there is
   none, the old text becomes an unscored point.
2. The update **refines** that point if it repeats all of it in order, with no other value and no sign that
   something is taken back or past ("not", "no longer", "used to", "from … to"). Otherwise it **supersedes** it.
3. A point starts when its session starts, and ends when its successor starts.

The rules are for English. To see or correct what they decided, convert the file and run on the result:

```sh
halu data convert HaluMem-Medium.jsonl --out medium.jsonl
```

`--format halumem` converts the other way. That format has no ids, intervals, values, speakers or images, so halu
warns of each kind of thing that would read back differently.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, TextIO

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from halu.files.field_names import keyword
from halu.formats.foreign import Flag, Raw
from halu.memory_points.history import History, Message, Point, Question, Session, Text, Time
from halu.memory_points.linking import Linker
from halu.memory_points.timeline import with_intervals
from halu.text.english.linking_rules import bare

TIME_FORMAT = "%b %d, %Y, %H:%M:%S"
UNANSWERABLE_TYPE = "memory boundary"
DISTRACTOR_SOURCE = "interference"

_NAME = re.compile(r"\bName: *([^;\n]+)")
_TYPES = {
    keyword(name): name
    for name in (
        *("Persona Memory", "Event Memory", "Relationship Memory"),
        *("Basic Fact Recall", "Multi-hop Inference", "Dynamic Update"),
        *("Memory Boundary", "Memory Conflict", "Generalization & Application"),
    )
}
TypeName = Annotated[Text, AfterValidator(lambda name: _TYPES.get(keyword(name), name))]
Keyword = Annotated[Text, AfterValidator(keyword)]


class RawMessage(Raw):
    role: Keyword
    content: str
    timestamp: Time | None = None


class RawPoint(Raw):
    index: int | None = None
    memory_content: Text
    memory_type: TypeName = "Memory"
    memory_source: Keyword = "secondary"
    is_update: Flag = False
    original_memories: Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)] = []
    importance: float = Field(1.0, ge=0, le=1)


class RawEvidence(Raw):
    memory_content: Text
    memory_type: TypeName = "Memory"


class RawQuestion(Raw):
    question: Text
    answer: str
    evidence: list[RawEvidence] = []
    question_type: TypeName = "question"
    difficulty: str | None = None
    unanswerable: Flag = False  # ours, so that an export of other data keeps it


class RawSession(Raw):
    start_time: Time | None = None
    end_time: Time | None = None
    is_generated_qa_session: Flag = False
    dialogue: list[RawMessage] = []
    memory_points: Sequence[RawPoint] = ()
    questions: Sequence[RawQuestion] = ()

    @model_validator(mode="after")
    def _has_its_parts(self) -> "RawSession":
        for name in ("dialogue", "memory_points"):
            if name not in self.model_fields_set and not self.is_generated_qa_session:
                raise ValueError(f"{name} is missing")
        return self


class RawUser(Raw):
    uuid: Text
    persona_info: str = ""
    user_name: str | None = None
    sessions: Sequence[RawSession]


def to_history(user: RawUser) -> History:
    named = _NAME.search(user.persona_info)
    name = user.user_name or (named[1].strip() if named else None)
    linker = Linker(name)
    by_text: dict[str, Point] = {}
    sessions = []
    for number, raw in enumerate(user.sessions, 1):
        session = f"s{number}"
        points = _points(raw, session, linker)
        # Where a text repeats, evidence means its latest true statement.
        for point in sorted(points, key=lambda point: point.is_true):
            if point.is_true or point.text not in by_text:
                by_text[point.text] = point
        for evidence in (evidence for question in raw.questions for evidence in question.evidence):
            if (text := evidence.memory_content) not in by_text:
                id = f"{session}.evidence{len(points) + 1}"
                by_text[text] = Point(
                    id=id, text=text, type=evidence.memory_type, session=session, scored=False
                )
                points.append(by_text[text])

        times = [message.timestamp for message in raw.dialogue if message.timestamp]
        start = raw.start_time or (times[0] if times else raw.end_time)
        end = raw.end_time or (times[-1] if times else start)
        messages = (
            Message(id=f"{session}.m{n}", role=message.role, content=message.content, time=message.timestamp)
            for n, message in enumerate(raw.dialogue, 1)
        )
        questions = (
            Question(
                text=question.question,
                answer=question.answer,
                type=question.question_type,
                unanswerable=question.unanswerable or question.question_type.lower() == UNANSWERABLE_TYPE,
                evidence=tuple(dict.fromkeys(by_text[e.memory_content].id for e in question.evidence)),
                after=session,
                time=end,
                metadata={"difficulty": question.difficulty} if question.difficulty else {},
            )
            for question in raw.questions
        )
        scored = not raw.is_generated_qa_session
        sessions.append(Session(session, start, tuple(messages), tuple(points), tuple(questions), scored))
    return with_intervals(History(user.uuid, name, tuple(sessions)))


def _points(raw: RawSession, session: str, linker: Linker) -> list[Point]:
    points = []
    for number, given in enumerate(raw.memory_points, 1):
        distractor = given.memory_source == DISTRACTOR_SOURCE
        point = Point(
            id=f"{session}.p{number}",
            text=given.memory_content,
            type=given.memory_type,
            importance=given.importance,
            session=session,
            distractor=distractor,
            # Kept so that an export says what the original did.
            metadata=given.model_dump(
                include={"index", "memory_source", "original_memories"}, exclude_defaults=True
            ),
        )
        old_texts = [text for text in given.original_memories if bare(text).strip()]
        point, predecessors = linker.link(point, old_texts if given.is_update and not distractor else [])
        points += [*predecessors, point]
    return points


def write(histories: Iterable[History], file: TextIO) -> None:
    for history in histories:
        file.write(json.dumps(user_fields(history), ensure_ascii=False) + "\n")


def user_fields(history: History) -> dict[str, Any]:
    """Points that are not scored are left out: they come back as the old side of their updates."""
    sessions = []
    for session in history.sessions:
        times = [session.time, *(m.time for m in session.messages), *(q.time for q in session.questions)]
        fields: dict[str, Any] = {
            "start_time": spell_time(session.time),
            "end_time": spell_time(max(filter(None, times), default=None)),
            "dialogue": dialogue_fields(session),
            "memory_points": [point_fields(history, p, n) for n, p in enumerate(session.scored_points)],
            "questions": [question_fields(history, question) for question in session.questions],
        }
        sessions.append(fields if session.scored else fields | {"is_generated_qa_session": True})
    persona = f"Name: {history.name}; Gender: unknown" if history.name else ""
    return {"uuid": history.id, "persona_info": persona, "sessions": sessions}


def losses(history: History) -> Iterator[str]:
    """Each thing that would be different if this user were written and read again."""
    again = to_history(RawUser.model_validate(user_fields(history)))
    for session, other in zip(history.sessions, again.sessions, strict=True):
        for point, back in zip(session.scored_points, other.scored_points, strict=True):
            if (point.is_update, bool(point.supersedes)) != (back.is_update, bool(back.supersedes)):
                yield "whether an update supersedes or refines, where its wording says otherwise"
            elif (point.valid_from, point.valid_until) != (back.valid_from, back.valid_until):
                yield "validity intervals that do not follow from the sessions' times"
            if point.values:
                yield "points' values and aliases"
        for question, asked in zip(session.questions, other.questions, strict=True):
            if question.as_of or question.scorer or question.faulty or question.time != asked.time:
                yield "questions' own time, as_of, scorer or faulty"
        yield from (
            "speakers and images" for message in session.messages if message.speaker or message.images
        )


def point_fields(history: History, point: Point, position: int) -> dict[str, Any]:
    """A point as HaluMem's files spell it."""
    old = [history.points[name].text for name in point.supersedes + point.refines]
    return {
        "index": point.metadata.get("index", position + 1),
        "memory_content": point.text,
        "memory_type": point.type,
        "memory_source": DISTRACTOR_SOURCE
        if point.distractor
        else point.metadata.get("memory_source", "secondary"),
        "is_update": str(point.is_update),
        "original_memories": point.metadata.get("original_memories", old),
        "timestamp": spell_time(point.valid_from),
        "importance": point.importance,
    }


def question_fields(history: History, question: Question) -> dict[str, Any]:
    def evidence(name: str) -> dict[str, str]:
        type = history.points[name].type if name in history.points else "Turn"
        return {"memory_content": history.text_of(name), "memory_type": type}

    fields = {
        "question": question.text,
        "answer": question.answer or "Unknown",
        "evidence": list(map(evidence, question.evidence)),
        "difficulty": question.metadata.get("difficulty"),
        "question_type": question.type,
    }
    implied = question.type.lower() == UNANSWERABLE_TYPE
    return fields | {"unanswerable": True} if question.unanswerable and not implied else fields


def dialogue_fields(session: Session) -> list[dict[str, Any]]:
    return [
        {
            "role": message.role,
            "content": message.content,
            "timestamp": spell_time(message.time or session.time),
            "dialogue_turn": position // 2,
        }
        for position, message in enumerate(session.messages)
    ]


def spell_time(time: datetime | None) -> str | None:
    if time is None:
        return None
    return time.astimezone(UTC).strftime(TIME_FORMAT) if 1000 < time.year < 9999 else time.isoformat()
