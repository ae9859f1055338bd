"""A reader that needs no model: it quotes the sentence of the context that best fits the question."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from halu.readers.contract import Reply, Request
from halu.text.abstention import NO_ANSWER
from halu.text.stamps import split_stamp, without_dates
from halu.text.words import sentences, terms

_ENOUGH = 0.4  # the share of the question, by weight, that a sentence must cover
_AS_GOOD = 0.85  # among sentences this close to the best, the latest wins
_ASKING = frozenset(
    terms("user current currently now still kind type sort many much often long tell remind as")
)
_ABOUT_THE_PAST = re.compile(
    r"\b(before|previous(ly)?|used to|former(ly)?|originally|at first)\b", re.IGNORECASE
)


@dataclass(frozen=True)
class _Candidate:
    text: str
    terms: frozenset[str]
    time: float
    rank: int


class ExtractiveReader:
    """It cannot reason, so its QA figures are a floor. They compare memories fairly, not readers."""

    name = "extractive"

    def describe(self) -> dict[str, Any]:
        return {"version": 1}

    def read(self, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        for position, request in enumerate(requests):
            start = perf_counter()
            text = _best_sentence(request) or NO_ANSWER
            yield position, Reply(text=text, seconds=perf_counter() - start)


def _best_sentence(request: Request) -> str | None:
    wanted = set(terms(without_dates(request.question))) - set(terms(request.user_name or "")) - _ASKING
    candidates = list(_candidates(request))
    if not wanted or not candidates:
        return None
    # A word that few sentences have says most about which one is meant. One that none has counts the
    # same, so that asking for a "middle name" is not answered with a name.
    having = Counter(term for candidate in candidates for term in candidate.terms & wanted)
    weight = {term: 1 + math.log(len(candidates) / (having[term] or 1)) / 4 for term in wanted}
    whole = math.fsum(weight.values())
    fits = [(math.fsum(weight[term] for term in c.terms & wanted) / whole, c) for c in candidates]
    best = max(fit for fit, _ in fits)
    if best < _ENOUGH or (len(wanted) == 2 and best < 0.5):
        return None
    close = [(c.time, fit, -c.rank, c.text) for fit, c in fits if fit >= best * _AS_GOOD]
    return max(close)[-1]


def _candidates(request: Request) -> Iterator[_Candidate]:
    wants_past = bool(_ABOUT_THE_PAST.search(request.question))
    for rank, memory in enumerate(request.context):
        if memory.outdated and not wants_past:
            continue
        # For the past, the earliest is wanted. Times are whole days, so that a session's turns tie.
        day = memory.shown_time.toordinal() * (-1 if wants_past else 1) if memory.shown_time else -math.inf
        for sentence in sentences(split_stamp(memory.text)[1]):
            if not sentence.endswith("?"):
                yield _Candidate(sentence, frozenset(terms(sentence)), day, rank)
