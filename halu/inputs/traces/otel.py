"""OpenTelemetry's spans: OTLP as JSON, Jaeger's and Tempo's downloads, and the Python SDK's console output.

Of OpenTelemetry's attributes, halu reads `gen_ai.input.messages` and `gen_ai.output.messages`, the older
`gen_ai.prompt.N.*` and message events, and those of OpenInference and Vercel's AI SDK. Most instrumentation records
content only when you turn that on, so a warning counts the traces that have none.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from halu.files.field_names import field_name
from halu.inputs.log_fields import LogFields, value_at
from halu.inputs.traces.payloads import decoded
from halu.inputs.traces.spans import Span, first_at

Fields = dict[str, Any]

_OUTER = ("resource_spans", "batches", "resource_logs")
_SCOPES = ("scope_spans", "instrumentation_library_spans", "scope_logs")
# The GenAI conventions of today and of before, then OpenInference, Vercel's AI SDK, Langfuse and Traceloop.
_INPUTS = (
    *("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "ai.prompt.messages", "ai.prompt"),
    *("langfuse.trace.input", "langfuse.observation.input", "traceloop.entity.input", "input.value"),
)
_OUTPUTS = (
    *("gen_ai.output.messages", "gen_ai.completion", "llm.output_messages", "ai.response.text"),
    *("langfuse.trace.output", "langfuse.observation.output", "traceloop.entity.output", "output.value"),
)
_USERS = (
    *("user.id", "enduser.id", "gen_ai.user.id", "langfuse.user.id", "user_id", "enduser.pseudo.id"),
    *("traceloop.association.properties.user_id", "ai.telemetry.metadata.userId", "gen_ai.request.user"),
    *("gen_ai.user", "llm.user"),
)
_SESSIONS = (
    *("gen_ai.conversation.id", "session.id", "langfuse.session.id", "gen_ai.session.id", "session_id"),
    *("traceloop.association.properties.session_id", "ai.telemetry.metadata.sessionId"),
)
_KINDS = (
    "gen_ai.operation.name",
    "openinference.span.kind",
    "traceloop.span.kind",
    "langfuse.observation.type",
)
_MESSAGE_EVENT = re.compile(r"gen_ai\.(user|assistant|system|tool)\.message")
_NUMBERED = re.compile(r"(.+?)\.(\d{1,6})\.(?:message\.)?(role|content|contents\.\d+\.message_content\.text)")


def is_otel(record: Mapping[str, Any]) -> bool:
    names = _named(record)
    is_a_span = not {"span_id", "context"}.isdisjoint(names) and not {"attributes", "tags"}.isdisjoint(names)
    has_ids = "span_id" in names or "span_id" in _named(names.get("context"))
    return any(isinstance(names.get(name), list) for name in _OUTER) or (
        is_a_span and has_ids and names.keys().isdisjoint(("input", "inputs", "messages", "role"))
    )


def spans_of(record: Mapping[str, Any], fields: LogFields) -> Iterator[Span]:
    names = _named(record)
    if not (resources := _listed(names, *_OUTER)):
        yield _span(names, _attributes(_named(names.get("resource")).get("attributes")), fields)
    for resource in resources:
        shared = _attributes(_named(resource.get("resource")).get("attributes"))
        events: defaultdict[tuple[str, str], list[Fields]] = defaultdict(list)
        for scope in _listed(resource, *_SCOPES):
            yield from (_span(span, shared, fields) for span in _listed(scope, "spans"))
            for event in _listed(scope, "log_records"):
                events[str(event.get("trace_id") or ""), str(event.get("span_id") or "")].append(event)
        for (trace, id), own in events.items():
            time = own[0].get("time_unix_nano") or own[0].get("observed_time_unix_nano")
            for part in [own] if id else [[event] for event in own]:
                span = {"trace_id": trace, "span_id": id, "start_time_unix_nano": time, "events": part}
                yield _span(span, shared, fields)


def _span(span: Fields, shared: Fields, fields: LogFields) -> Span:
    ids = span | _named(span.get("context"))
    attributes = shared | _attributes(span.get("attributes") or span.get("tags"))
    asked, answered = [], []
    for event in _listed(span, "events", "logs"):
        own = _attributes(event.get("attributes") or event.get("fields"))
        name = str(event.get("name") or event.get("event_name") or own.get("event.name") or own.get("event"))
        body = own | _named(decoded(_plain(event.get("body")) or own.get("gen_ai.event.content")))
        if role := _MESSAGE_EVENT.fullmatch(name):
            asked.append({"role": role[1], "content": body.get("content")})
        elif name == "gen_ai.choice":
            message = decoded(body.get("message", body))
            answered.append(message.get("content") if isinstance(message, dict) else message)
        attributes = own | attributes
    parents = (_named(each).get("span_id") for each in _listed(span, "references"))
    return Span(
        trace=str(ids.get("trace_id") or "") or None,
        id=str(ids.get("span_id") or ""),
        parent=str(span.get("parent_span_id") or span.get("parent_id") or next(parents, None) or "") or None,
        name=str(span.get("name") or span.get("operation_name") or ""),
        kind=str(first_at(attributes, _KINDS) or "").lower(),
        time=first_at(attributes, (fields.time,)) if fields.time else _start(span),
        user=first_at(attributes, (fields.user.removeprefix("attributes."),) if fields.user else _USERS),
        session=first_at(
            attributes, (fields.session.removeprefix("attributes."),) if fields.session else _SESSIONS
        ),
        input=_payload(attributes, _INPUTS) or asked,
        output=_payload(attributes, _OUTPUTS)
        or [{"role": "assistant", "content": each} for each in answered[:1]],
        user_name=first_at(attributes, ("user.full_name", "user.name")),
    )


def _start(span: Fields) -> Any:
    """OTLP counts nanoseconds, and Jaeger microseconds."""
    time = first_at(span, ("start_time_unix_nano", "start_time", "timestamp"))
    if (digits := str(time)).isdecimal() and len(digits) in (16, 19):
        return int(digits) / 10 ** (len(digits) - 10)
    return None if digits == "0" else time


def _payload(attributes: Fields, names: tuple[str, ...]) -> Any:
    """A list may be spread over attributes such as `gen_ai.prompt.0.role`."""
    spread: defaultdict[str, defaultdict[int, Fields]] = defaultdict(lambda: defaultdict(dict))
    for key, value in attributes.items():
        if part := _NUMBERED.fullmatch(key):
            message = spread[part[1]][int(part[2])]
            if part[3] in ("role", "content"):
                message[part[3]] = value
            else:
                message.setdefault("parts", []).append(value)
    for name in names:
        if name in spread:
            return [message for _, message in sorted(spread[name].items())]
        if value := value_at(attributes, name):
            return value
    return None


def _attributes(given: Any) -> Fields:
    if isinstance(given, list):
        return {str(each.get("key")): _plain(each.get("value")) for each in given if isinstance(each, dict)}
    return fields if isinstance(fields := decoded(given), dict) else {}


def _plain(value: Any) -> Any:
    """OTLP wraps each value in its type, as `{"stringValue": "hi"}`."""
    if not isinstance(value, dict) or len(value) != 1:
        return value
    ((kind, inner),) = _named(value).items()
    if kind == "kvlist_value":
        return _attributes(_named(inner).get("values"))
    if kind == "array_value":
        values = _named(inner).get("values")
        return list(map(_plain, values)) if isinstance(values, list) else []
    return inner if kind.endswith("_value") else value


def _named(record: Any) -> Fields:
    return (
        {field_name(str(name)): value for name, value in record.items()} if isinstance(record, dict) else {}
    )


def _listed(record: Fields, *names: str) -> list[Fields]:
    lists = (record[name] for name in names if isinstance(record.get(name), list))
    return [_named(each) for inner in lists for each in inner if isinstance(each, dict)]
