"""Points that the user never said. A system cannot extract those, so they lower every system's recall.

This goes by words and numbers, with no model. It points at what to read, and so only ever warns.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from halu.memory_points.history import History, Point, Session
from halu.text.english.quantities import Quantity
from halu.text.english.values import find_values, is_negated
from halu.text.words import keywords

_LEAST_SHARE = 0.25  # of a point's words
_PREFIX = 5  # "employed" and "employer" have different stems
_DIGIT = re.compile(r"\d")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")


class _Said:
    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = list(texts)

    @cached_property
    def keys(self) -> set[str]:
        return {key for text in self._texts for key in _keys(text)}

    def has(self, number: Quantity) -> bool:
        return f"{number.number:.12g}" in self.keys or any(
            said.number == number.number or said.equals(number)
            for text in self._texts
            for said in find_values(text).quantities
        )


def unsupported(history: History, session: Session) -> Iterator[tuple[Point, str]]:
    """Each such point of a session, and why."""
    if not session.scored or any(message.images for message in session.messages):
        return
    by_user = _Said(message.content for message in session.messages if message.role != "assistant")
    by_assistant = _Said(message.content for message in session.messages if message.role == "assistant")
    name = set(_keys(f"{history.name or history.id} user"))
    for point in (point for point in session.points if point.is_true):
        if any((keys := set(_keys(value))) and keys <= by_user.keys for value in point.values):
            continue
        turns = map(history.messages.__getitem__, point.turns)  # which may be in an earlier session
        cited = _Said(turn.content for turn in turns if turn.role != "assistant")
        # "Moved from Lyon to Porto" may take its first half from the point that it updates.
        old = _Said(history.points[id].text for id in point.supersedes + point.refines)
        lacking = [
            text for text, n in _numbers(point.text) if not any(s.has(n) for s in (by_user, cited, old))
        ]
        wanted = set(_keys(point.text)) - name
        news = wanted if is_negated(point.text) else wanted - old.keys or wanted
        if lacking:
            yield point, f"no user turn of its session has {', '.join(lacking)}"
        elif sum(key in by_user.keys or key in cited.keys for key in news) < _LEAST_SHARE * len(news):
            if len(news & by_assistant.keys) * 2 > len(news):
                yield point, "its words are in the assistant's turns, and not in the user's"
            else:
                yield point, "the user's turns have hardly any of its words"


def _numbers(text: str) -> Iterator[tuple[str, Quantity]]:
    """Those in digits. Not dates and times of day, which are often worked out from "last Friday" or "noon"."""
    for number in find_values(text).quantities if _DIGIT.search(text) else ():
        if number.kind != "clock" and _DIGIT.search(written := text[slice(*number.span)]):
            yield written, number


def _keys(text: str) -> Iterator[str]:
    for term in keywords(text):
        if _UNSPACED.search(term):  # a script with no spaces between words
            yield from (term[start : start + 2] for start in range(max(1, len(term) - 1)))
        else:
            yield term if term[0].isdigit() else term[:_PREFIX]
