"""HaluMem's result file: its data set, with what a system extracted, found and answered written in.

halu's prompts and batches are not the authors', so its LLM judge gives other figures than theirs. For figures to
set beside the paper's, let their scorer judge the run:

```sh
halu export RUN --format halumem-results --out mine_eval_results.jsonl
# Run the scorer of MemTensor/HaluMem on that file. It writes mine_eval_stat_result.json.
halu import mine_eval_results.jsonl --verdicts mine_eval_stat_result.json --out SCORED
```

The same import reads anybody's results, and needs no `--dataset`, since these files hold their own gold.
`--format halumem-scores` exports a run's verdicts in the scorer's own format.

Imported verdicts become the judge `imported`, and are never mixed with another judge's. An item with no usable
verdict is unscored, and so is an answer that is empty or an error message. Of a user who is written twice, the last
line counts. The files say nothing of stale values or of what reached a context, so `update.accuracy` and
`retrieval.recall` are not measured until `halu judge` has run.
"""

import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, TextIO

from pydantic import BeforeValidator

from halu.benchmarks.halumem import dataset
from halu.benchmarks.result_files import ExportedRun
from halu.benchmarks.result_values import OUTDATED, duration_in, failure_of, memories_in
from halu.files import read_json_values
from halu.memory_points.history import History, Session
from halu.records.events import Added, Answered, Call, Event, Searched
from halu.records.memory import Memory
from halu.records.trace import Trace

log = logging.getLogger("halu")

Milliseconds = Annotated[float | None, BeforeValidator(duration_in)]
Memories = Annotated[tuple[Memory, ...], BeforeValidator(memories_in)]


class ResultPoint(dataset.RawPoint):
    memories_from_system: Memories | None = None
    search_error: str | None = None  # ours, as are the errors of a question


class ResultQuestion(dataset.RawQuestion):
    context: Any = ""
    system_response: str = ""
    search_duration_ms: Milliseconds = None
    response_duration_ms: Milliseconds = None
    search_error: str | None = None
    answer_error: str | None = None
    reader_error: str | None = None
    error: Any = None

    @property
    def was_asked(self) -> bool:
        return bool(self.model_fields_set - dataset.RawQuestion.model_fields.keys())

    @property
    def failure(self) -> str | None:
        return failure_of(self.system_response, str(self.error) if self.error else None, self.answer)


class ResultSession(dataset.RawSession):
    memory_points: Sequence[ResultPoint] = ()
    questions: Sequence[ResultQuestion] = ()
    extracted_memories: Memories | None = None
    add_dialogue_duration_ms: Milliseconds = None


class ResultUser(dataset.RawUser):
    sessions: Sequence[ResultSession]


def read(path: Path) -> Iterator[tuple[History, list[Event]]]:
    """Each line's user and what was recorded. A user may come twice, since the script that writes these appends."""
    for line in read_json_values(path):
        if isinstance(line.value, dict) and any(name.endswith("_records") for name in line.value):
            raise line.error("this is a score file. Give the result file, and this one as --verdicts.")
        user = line.parse(ResultUser)
        try:
            events = [event for number, each in enumerate(user.sessions) for event in _events(number, each)]
        except ValueError as error:
            raise line.error(f"field context: {error}") from None
        if all(event == Added(session=getattr(event, "session", 0)) for event in events):
            raise line.error("no session has a system's output. If this is a data set, `halu run` takes it.")
        yield dataset.to_history(user), events


def _events(session: int, raw: ResultSession) -> Iterator[Event]:
    yield Added(
        session=session, seconds=_seconds(raw.add_dialogue_duration_ms), extracted=raw.extracted_memories
    )
    for position, question in enumerate(raw.questions):
        if not question.was_asked:
            continue
        context, memories = question.context, memories_in(question.context)
        yield Searched(
            session=session,
            position=position,
            purpose="question",
            seconds=_seconds(question.search_duration_ms),
            error=question.search_error,
            memories=memories,
            context=context if isinstance(context, str) else None if memories else "",
        )
        if not question.search_error:
            error = question.answer_error or question.reader_error or question.failure
            yield Answered(
                session=session,
                position=position,
                seconds=_seconds(question.response_duration_ms),
                text=None if error else question.system_response,
                error=error,
                by_system=not error or bool(question.answer_error),
            )
    for position, point in enumerate(raw.memory_points):
        if (found := point.memories_from_system) is not None:
            yield Searched(
                session=session, position=position, purpose="update", memories=found, error=point.search_error
            )


def _seconds(milliseconds: float | None) -> float | None:
    return None if milliseconds is None else milliseconds / 1000


def export(run: ExportedRun, file: TextIO) -> None:
    loses_gold = False
    for history, trace, _ in run.users:
        file.write(json.dumps(user_fields(history, trace), ensure_ascii=False) + "\n")
        loses_gold = loses_gold or any(point.turns or point.values for point in history.points.values())
    if loses_gold:
        log.warning(
            "HaluMem's format has no place for this gold's values, turns and intervals, "
            "so judging the export will not give the same figures."
        )


def user_fields(history: History, trace: Trace) -> dict[str, Any]:
    """One line of a result file. Each stored point and question keeps its position."""
    extracted = trace.extracted()
    sessions = []
    for number, session in enumerate(history.sessions):
        fields: dict[str, Any] = {"add_dialogue_duration_ms": _duration(trace.added.get(number))}
        if not session.scored:
            fields["is_generated_qa_session"] = True
        elif number in extracted:
            fields["extracted_memories"] = [memory.text for memory in extracted[number]]
        if session.scored or session.questions:
            fields["dialogue"] = dataset.dialogue_fields(session)
            fields["memory_points"] = list(_points(history, trace, number, session))
            fields["questions"] = list(_questions(history, trace, number, session))
        sessions.append(fields)
    return {"uuid": history.id, "user_name": history.name, "sessions": sessions}


def _points(history: History, trace: Trace, number: int, session: Session) -> Iterator[dict[str, Any]]:
    for position, point in enumerate(session.scored_points):
        fields = dataset.point_fields(history, point, position)
        echoes = trace.end and trace.end.echoes  # their format cannot say that these probes prove nothing
        if (probe := trace.searched.get(("update", number, position))) and not echoes:
            fields["memories_from_system"] = list(map(_spelt, probe.memories))
            if probe.error:
                fields["search_error"] = probe.error
        yield fields


def _questions(history: History, trace: Trace, number: int, session: Session) -> Iterator[dict[str, Any]]:
    for position, question in enumerate(session.questions):
        fields = dataset.question_fields(history, question)
        if search := trace.searched.get(("question", number, position)):
            lines = "\n".join(f"- {' '.join(_spelt(memory).split())}" for memory in search.memories)
            answer = trace.answered.get((number, position))
            fields |= {
                "context": lines if search.context is None else search.context,
                "search_duration_ms": _duration(search),
                "system_response": (answer and answer.text) or "",
                "response_duration_ms": _duration(answer),
            }
            if search.error:
                fields["search_error"] = search.error
            elif answer is None or answer.error:
                by_system = answer and answer.by_system
                fields["answer_error" if by_system else "reader_error"] = (
                    answer.error if answer else "not answered"
                )
        yield fields


def _spelt(memory: Memory) -> str:
    return memory.dated_text + (OUTDATED if memory.outdated else "")


def _duration(call: Call | None) -> float | None:
    return None if call is None or call.seconds is None else round(call.seconds * 1000, 3)
