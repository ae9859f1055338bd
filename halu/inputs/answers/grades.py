"""A script's verdict on an answer, which says only right or wrong.

Verdicts come from the file itself or from `--verdicts FILE`, and become those of a judge called `imported`. A
verdict is true or false, 1 or 0, yes or no, pass or fail, or `CORRECT` or `WRONG`. Where an answer has several, the
majority counts, and the report gives their mean too. The import names the field that it took, and warns of each
kind of verdict that it could not use.
"""

import json
import re
from contextlib import suppress
from typing import Any

from halu.files.field_names import field_name, keyword
from halu.inputs.answers.fields import VERDICT

_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "correct", "right", "pass", "passed"), True),
    **dict.fromkeys(("false", "no", "n", "incorrect", "wrong", "fail", "failed"), False),
}
_WORD_AND_REASON = re.compile(r"\W*([a-z]+)[*'\"]*(?:$|[.,:!\n]| [-–—(])")
_OBJECT = re.compile(r"\s*(?:```(?:json)?)?\s*([{\[].*[}\]])\s*(?:```)?\s*", re.DOTALL)


def votes_in(value: Any) -> tuple[bool, ...]:
    """One, or several where a judge was asked several times. Empty if this is no verdict."""
    if isinstance(value, dict):
        fields = {field_name(name): inner for name, inner in value.items()}
        numbered = [inner for name, inner in fields.items() if name[-1:].isdigit()]
        if len(numbered) == len(fields):
            return votes_in(numbered)
        return next(filter(None, (votes_in(fields[name]) for name in VERDICT.among(fields))), ())
    if isinstance(value, list):
        return tuple(vote for each in value for vote in votes_in(each))
    if isinstance(value, str) and (spelt := _OBJECT.fullmatch(value)):
        with suppress(ValueError, RecursionError):
            return votes_in(json.loads(spelt[1]))
    word = keyword(value)
    if (number := number_in(value)) is not None:
        return (bool(number),) if number in (0, 1) else ()
    if word not in _WORDS and (start := _WORD_AND_REASON.match(word)):
        word = start[1]
    return (_WORDS[word],) if word in _WORDS else ()


def number_in(value: Any) -> float | None:
    """A sheet has its numbers as text."""
    try:
        return float(keyword(value).replace(",", "."))
    except ValueError:
        return None


def majority(votes: tuple[bool, ...]) -> bool | None:
    return None if 2 * sum(votes) == len(votes) else 2 * sum(votes) > len(votes)
