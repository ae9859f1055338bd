"""Finds the spans in a record of a log, however an export has wrapped them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from halu.files.field_names import field_name
from halu.inputs.log_fields import LogFields
from halu.inputs.traces import otel, spans
from halu.inputs.traces.spans import Span

_DEEPEST = 4


def spans_in(record: Any, fields: LogFields, depth: int = 0) -> Iterator[Span]:
    """None if the record is of another kind."""
    if fields.is_own_format or depth > _DEEPEST:
        return
    if isinstance(record, list):
        if len(record) == 2 and all(isinstance(each, str) for each in record) and not depth:
            record = [{"user_input": record[0], "response": record[1]}]
        for each in record:
            yield from spans_in(each, fields, depth + 1)
    elif not isinstance(record, dict):
        return
    elif otel.is_otel(record):
        yield from otel.spans_of(record, fields)
    elif (
        isinstance(record.get("trace"), dict) and "observations" in record
    ):  # a download from Langfuse's page
        observations = record["observations"] or record["trace"].get("observations")
        yield from spans.spans_of(record["trace"] | {"observations": observations}, fields)
    elif spans.is_span(record) and not _is_plain(record, fields):
        yield from spans.spans_of(record, fields)
    elif not fields.recognises(record):
        yield from _inside(record, fields, depth)


def _is_plain(record: dict[str, Any], fields: LogFields) -> bool:
    return fields.is_message(record) or any(
        map(fields.is_message, (fields.get(record, "messages") or [])[:3])
    )


def _inside(record: dict[str, Any], fields: LogFields, depth: int) -> Iterator[Span]:
    """A span takes from the record around it what it does not say."""
    inner = [value for value in record.values() if isinstance(value, list | dict)]
    user, name, time = (fields.get(record, what) for what in ("user", "name", "time"))
    session = fields.get(record, "session")
    if (
        session is None
        and not fields.session
        and not {"user_id", "traces"}.isdisjoint(map(field_name, record))
    ):
        session = spans.first_at(record, ("id",))
    for value in inner:
        for span in spans_in(value, fields, depth + isinstance(value, dict)):
            yield replace(
                span,
                user=span.user or user,
                user_name=span.user_name or name,
                session=span.session or session,
                time=span.time or time,
            )
