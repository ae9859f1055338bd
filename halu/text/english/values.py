"""Typed values in English text.

Embeddings and entailment models find 11,800 much like 12,800, and 7 May much like 8 May, so these are
compared by value.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from halu.text.english.dates import Period, find_dates
from halu.text.english.quantities import Quantity, find_quantities
from halu.text.words import NEGATIONS, STOP_WORDS, sentences, word_set, words


@dataclass(frozen=True)
class Values:
    dates: tuple[Period, ...]
    quantities: tuple[Quantity, ...]  # counts, money, durations, measures, ordinals, times of day
    names: tuple[str, ...]  # capitalised words in lower case, one by one: ("new", "york")
    rest: str  # the text with its dates and quantities blanked out, for comparing by words


@lru_cache(maxsize=8_000)
def find_values(text: str) -> Values:
    """Spans refer to `text`. A time stamp in front counts as a date: take it off with `split_stamp`."""
    dates = find_dates(text)
    rest = _blank(text, dates)
    quantities = find_quantities(rest)
    rest = _blank(rest, quantities)
    return Values(tuple(dates), tuple(quantities), _names(rest), rest.replace("\0", " "))


_NOT_A_DENIAL = re.compile(
    r"\b(?:not (?:only|just)|no (?:doubt|matter)|(?:can't|cannot) wait|or not)\b|no\. ?\d"
)


@lru_cache(maxsize=8_000)
def is_negated(text: str) -> bool:
    """Whether the text denies something: "not", "never", "no longer", but not "not only"."""
    return not NEGATIONS.isdisjoint(words(_NOT_A_DENIAL.sub(" ", text.lower().replace("’", "'"))))


def _blank(text: str, values: Iterable[Period | Quantity]) -> str:
    for value in values:
        start, end = value.span
        text = text[:start] + "\0" * (end - start) + text[end:]
    return text


_TOKEN = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?|[:;|•\0]")
_NOT_NAMES = STOP_WORDS | NEGATIONS | word_set("user assistant yes ok okay mr mrs ms dr")


def _names(text: str) -> tuple[str, ...]:
    if (
        text[1:].islower() and text[1].islower() and "'s" not in text and "’s" not in text
    ):  # no capital but perhaps the first
        return ()
    names = []
    for sentence in sentences(text):
        tokens = _TOKEN.findall(sentence)
        for before, token, after in zip([":", *tokens], tokens, [*tokens[1:], ""], strict=False):
            if token.islower() or not token[0].isalpha() or token.lower() == token:
                continue
            # Any word is capitalised at the start, so there a name needs a second sign.
            goes_on = after.istitle() and _NOT_NAMES.isdisjoint(words(after))
            is_owner = token.endswith(("'s", "’s"))
            if before in ":;|•" and token[1:].islower() and not (goes_on or is_owner):
                continue
            names += [word for word in words(token)[:1] if word not in _NOT_NAMES and "n't" not in token]
    return tuple(dict.fromkeys(names))
