"""What was said in each trace. Most of a trace's spans repeat it, or are the application's own business.

The user's words come from the outermost span that has any, and calls that extract memories or make a title are
passed over. Spans may be spread over several files, and one that appears twice counts once. A request that repeats
earlier turns adds only what is new. Traces with no conversation id make one session for each day.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from halu.files import Located
from halu.inputs.log_fields import LogFields
from halu.inputs.traces.payloads import Turn, decoded, turns_in
from halu.inputs.traces.spans import Span

_NO_DIALOGUE = re.compile("tool|retriev|embed|rerank|parser|guardrail|evaluator")
_SIDE_TASK = re.compile(
    "mem0|memor|extract|title|summar|classif|rout(e|ing)|moderat|search|rewrit|judge", re.I
)
# A memory system's own calls of a model have the conversation in a message of the user's, and answer so.
_SIDE_REPLY = {"facts", "memory", "memories", "entities", "extracted_entities", "edges", "title", "tags"}


@dataclass(frozen=True)
class Exchange:
    """One request with its reply. The request may repeat the conversation so far."""

    line: Located
    span: Span
    time: datetime | None
    request: list[Turn]
    reply: list[Turn]
    is_side_task: bool

    @property
    def has_words(self) -> bool:
        return any(turn.role == "user" for turn in self.request)


class Traces:
    """Gathers spans from any number of files, since a trace and its observations may be exported apart."""

    def __init__(self, fields: LogFields) -> None:
        self._fields = fields
        self._traces: defaultdict[object, dict[object, Exchange]] = defaultdict(dict)

    def add(self, line: Located, span: Span, time: datetime | None) -> None:
        is_dialogue = not _NO_DIALOGUE.search(span.kind)
        given, made = (span.input, span.output) if is_dialogue else (None, None)
        request = turns_in(given, "user", self._fields, templated=span.templated)
        reply = turns_in(made, "assistant", self._fields, templated=span.templated)
        if any(turn.role == "user" for turn in reply):  # an agent's state, with the whole conversation
            asked = max(number for number, turn in enumerate(reply) if turn.role == "user")
            request, reply = reply[: asked + 1] if len(request) <= asked + 1 else request, reply[asked + 1 :]
        is_side_task = span.templated and any(map(_is_side_reply, [made, *(turn.text for turn in reply)]))
        kept = replace(span, input=None, output=None)
        exchange = Exchange(line._replace(value=None), kept, time, request, reply, is_side_task)
        spans = self._traces[span.trace or object()]
        key = (span.is_whole, span.id) if span.id else object()
        # A span comes twice in exports that overlap, and where its content is logged apart from it.
        spans[key] = _joined(spans[key], exchange) if key in spans else exchange

    def exchanges(self) -> Iterator[tuple[Located, list[Exchange]]]:
        """For each trace, its place and its exchanges, which are none if it has no words of the user's."""
        for by_id in self._traces.values():
            spans = list(by_id.values())
            spans.sort(key=lambda each: (not each.span.is_whole, each.time.timestamp() if each.time else 0))
            shared: dict[str, Any] = {
                name: next((value for each in spans if (value := getattr(each.span, name)) is not None), None)
                for name in ("user", "user_name", "session")
            }
            said = _dialogue(spans)
            yield spans[0].line, [replace(each, span=replace(each.span, **shared)) for each in said]


def _joined(one: Exchange, other: Exchange) -> Exchange:
    known = {name: value or getattr(other.span, name) for name, value in vars(one.span).items()}
    fuller = other if len(other.request) + len(other.reply) > len(one.request) + len(one.reply) else one
    return replace(
        fuller,
        span=Span(**known),
        time=one.time or other.time,
        request=fuller.request or one.request or other.request,
        reply=fuller.reply or other.reply or one.reply,
    )


def _is_side_reply(reply: Any) -> bool:
    value = decoded(reply.strip("`").removeprefix("json") if isinstance(reply, str) else reply)
    return isinstance(value, dict) and bool(value) and value.keys() <= _SIDE_REPLY


def _dialogue(spans: list[Exchange]) -> list[Exchange]:
    """The outermost spans that have the user's words: those further in have them inside a prompt."""
    by_id = {each.span.id: each for each in spans if not each.span.is_whole}

    def is_outermost(exchange: Exchange) -> bool:
        seen, above = {exchange.span.id}, by_id.get(exchange.span.parent or "")
        while above and above.span.id not in seen:
            if above.has_words or _NO_DIALOGUE.search(above.span.kind):
                return False
            seen.add(above.span.id)
            above = by_id.get(above.span.parent or "")
        return True

    calls = [each for each in spans if not each.is_side_task]
    said = [each for each in calls if each.has_words]
    said = [each for each in said if each.span.is_whole] or list(filter(is_outermost, said))
    said = [each for each in said if not _SIDE_TASK.search(each.span.name)] or said
    said = [each for each in said if each.reply] or said
    if len(said) == 1 and not said[0].reply:  # a streamed reply is often only in the call of the model
        replies = [each for each in calls if each.reply and each.has_words]
        replies = [each for each in replies if not _SIDE_TASK.search(each.span.name)] or replies
        return [replace(said[0], reply=replies[-1].reply if replies else [])]
    return said


class NewTurns:
    """Of one user's exchanges, in order, the turns that no earlier one has."""

    def __init__(self) -> None:
        self._said: set[tuple[str, str]] = set()
        self._last: dict[
            object, tuple[str, bool]
        ] = {}  # a session's last words of the user's, and if answered

    def of(self, exchange: Exchange) -> list[Turn]:
        request, session = exchange.request, exchange.span.session
        asked = max(number for number, turn in enumerate(request) if turn.role == "user")
        history, words, steps = request[:asked], request[asked], request[asked + 1 :]
        last_words, was_answered = self._last.get(session, (None, True))
        new: list[Turn] = []
        is_open = not was_answered or last_words is None
        for turn in history:
            # An application may show the model another form of its own earlier reply.
            is_new = turn[:2] not in self._said and (turn.role == "user" or is_open)
            new += [turn] if is_new else []
            is_open = is_new or (turn.role == "user" and turn.text == last_words and not was_answered)
        before = next((turn.text for turn in reversed(history) if turn.role == "user"), None)
        # A step of a tool loop or a second try, and not the user saying the same thing again.
        is_again = (
            words.text == last_words and before != words.text and bool(before or steps or not was_answered)
        )
        replies = [turn for turn in steps if not is_again or turn[:2] not in self._said] + exchange.reply
        if is_again and was_answered:
            replies = [turn for turn in replies if turn[:2] not in self._said]
        new += replies if is_again else [words, *replies]
        self._said.update(turn[:2] for turn in new)
        self._last[session] = words.text, bool(replies) or (is_again and was_answered)
        return new
