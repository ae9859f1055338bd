"""A call with its input and output, from a record of Langfuse or LangSmith, or from a plain pair."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from halu.files.field_names import field_name
from halu.inputs.log_fields import LogFields, value_at
from halu.inputs.traces.payloads import decoded

# A pair has what a person typed, or what a program was sent. The last names may mean something else.
_TYPED = ("user_input", "user_message", "user_query", "user_prompt", "user_text", "user_msg", "human_message")
_SENT = ("input", "inputs", "prompt", "request", "input_text", "instruction")
_INPUTS = (*_TYPED, "question", "query", *_SENT, "message", "text", "utterance", "human", "user")
_OUTPUTS = (
    *(f"{who}_{what}" for who in ("agent", "assistant", "bot", "ai", "model", "llm") for what in
      ("response", "message", "reply", "output", "answer")),
    *("output", "outputs", "output_text", "response", "completion", "reply", "answer", "assistant", "bot", "ai"),
)  # fmt: skip
_SIGNS_OF_TRACING = (
    *("run_type", "dotted_order", "parent_run_id", "trace_id"),
    *("html_path", "project_id", "observations", "bookmarked", "parent_observation_id"),
)
_OF_A_SPAN = ("input", "inputs", "outputs", "run_type", "observations", "start_time", "html_path")
_HOLDERS = ("", "metadata.", "extra.metadata.", "metadata.attributes.", "metadata.configurable.")
_IN_INPUT = ("", "kwargs.", "config.configurable.", "metadata.")
_USERS = ("user_id", "langfuse_user_id", "user.id", "langfuse.user.id", "end_user_id", "customer_id", "user")
_SESSIONS = ("session_id", "thread_id", "conversation_id", "chat_id", "langfuse_session_id", "session.id")
_TIMES = ("start_time", "timestamp", "time", "created_at", "created", "date", "datetime")


@dataclass(frozen=True)
class Span:
    trace: str | None  # None: a pair, which stands alone
    id: str
    parent: str | None
    name: str
    kind: str
    time: Any
    user: Any
    session: Any
    input: Any
    output: Any
    user_name: Any = None
    templated: bool = True  # its input was put together by a program
    is_whole: bool = False  # it stands for the trace itself, above all of its spans


def is_span(record: Mapping[str, Any]) -> bool:
    names = {field_name(name): value for name, value in record.items()}
    if "role" in names or "kind" in names or "evidence" in names:  # a message, or a line of gold
        return False
    if "run_type" in names or ("id" in names and _is_traced(names) and "messages" not in names):
        return not names.keys().isdisjoint(_OF_A_SPAN)
    said = {
        name for name, value in names.items() if not isinstance(value, int | float)
    }  # not counts of tokens
    return not said.isdisjoint(_INPUTS) and not names.keys().isdisjoint(_OUTPUTS)


def spans_of(record: Mapping[str, Any], fields: LogFields) -> Iterator[Span]:
    names = {field_name(name): value for name, value in record.items()}
    for name in names.keys() & {"metadata", "extra"}:
        names[name] = decoded(names[name])
    sent = next((name for name in _INPUTS if name in names), "")
    given = names.pop(sent, None)
    is_run = "run_type" in names or "dotted_order" in names
    if is_run:
        names.pop("session_id", None)  # LangSmith's name for a project
    trace = _text(names.get("trace_id") or names.get("id")) if _is_traced(names) else ""
    if is_run and not names.get("trace_id"):
        trace = _text(names.get("dotted_order")).partition(".")[0].partition("Z")[2] or trace
    arguments = decoded(given) if sent in _SENT else None

    def find(what: str, usual: tuple[str, ...]) -> Any:
        if named := getattr(fields, what):
            return first_at(names, (named,)) or first_at({sent: arguments}, (named,))
        own = first_at(names, tuple(holder + name for holder in _HOLDERS for name in usual))
        return own or first_at(arguments, tuple(holder + name for holder in _IN_INPUT for name in usual[:-1]))

    yield Span(
        trace=trace or None,
        id=_text(names.get("id")),
        parent=_text(names.get("parent_run_id") or names.get("parent_observation_id")) or None,
        name=_text(names.get("name")),
        kind=_text(names.get("run_type") or names.get("type")).lower(),
        time=first_at(names, (fields.time,) if fields.time else (*_TIMES, "metadata.timestamp")),
        user=find("user", _USERS),
        session=find("session", _SESSIONS),
        input=given,
        output=next((names[name] for name in _OUTPUTS if names.get(name) not in (None, "")), None),
        user_name=first_at(names, ("user_name", "metadata.user_name", "extra.metadata.user_name")),
        templated=sent in _SENT,
        is_whole=not is_run and not names.get("trace_id"),
    )
    for name in ("observations", "child_runs"):
        for inner in names[name] if isinstance(names.get(name), list) else ():
            if isinstance(inner, dict):
                parent = {"parent_run_id": names.get("id")} if is_run else {}
                yield from spans_of(inner | parent | {"trace_id": trace}, fields)


def first_at(record: Any, paths: tuple[str, ...]) -> Any:
    values = (value_at(record, path) for path in paths)
    return next(
        (each for each in values if each not in (None, "") and not isinstance(each, dict | list)), None
    )


def _is_traced(names: Mapping[str, Any]) -> bool:
    return any(name in names for name in _SIGNS_OF_TRACING)


def _text(value: Any) -> str:
    return "" if value is None else str(value)
