"""What a reply means for each case. A label counts only if it is this item's, and says what it rests on.

Beside its label, the model gives these for each case:

- `about` is a few words of the case. They must not be another case's instead.
- `sources` are the memories that the label rests on, and must be the case's own. `full`, `correct` and `stale`
  need at least one, since figures go by those memories' time, flag and rank.
- `quote` is the words that decided it. It is kept only if it really is in the case's text. Otherwise the first
  source is shown.
- `declines` and `confidence` are taken on the model's word.

Missing sources are recovered where the quote fits just one memory, or the case has only one. Otherwise the
model is reminded once, and then the item is unscored. Labels such as `none` need no source and still count, so
a figure with many such unscored items is too low, and `halu judge` exits with code 3.

A model sometimes puts verdicts under the wrong ids. That shows when the words, sources or label of a verdict
belong to another case. halu then keeps only the verdicts of that reply that are shown to be in place, and asks
again for the rest. If a model leaves out `about`, a slip among verdicts that cite nothing can go unseen.
`--batch-size 1` rules it out.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import takewhile

from halu.judges.cases import AnswerCase, Case, CoverageCase, MemoriesCase, StaleCase, SupportCase
from halu.judges.llm.schema import MISSING, Invalid, StatedVerdict
from halu.llm.errors import excerpt
from halu.records.verdicts import LABELS, Verdict
from halu.text.stamps import split_stamp
from halu.text.words import keywords

NO_SOURCES = "the verdict does not say which memories it rests on"
_NOT_ITS_MEMORIES = "the verdict rests on another item's memories"
_MIXED_UP = "the reply gives items each other's verdicts"

# Figures go by the time, flag and rank of these verdicts' sources, so the label alone would be misread.
_NEED_SOURCES = ("full", "correct", "stale")
_FOUND = (*_NEED_SOURCES, "partial")
_ABSENT = ("none", "omission", "clear")
_SHORTEST_TELLING_QUOTE = 12
_STRAYS_BY_CHANCE = 1
_CLEAR_LEAD = 0.5  # in the share of an item's words that the evidence has


def read_verdicts(
    cases: Sequence[Case], stated: Sequence[StatedVerdict | Invalid], numbers: Mapping[str, int]
) -> list[Verdict]:
    """A verdict for each case, in order; unscored where the reply has no sound one."""
    items = [_Item(case, each, numbers) for case, each in zip(cases, stated, strict=True)]
    named = [item.is_in_place(items) for item in items]
    near = [item.has_nearest_evidence(items, _CLEAR_LEAD) for item in items]
    # Shared words mislead now and then, so they tell of a slip only in full, or as a pattern.
    strays = [item for item, *signs in zip(items, named, near, strict=True) if signs == [None, False]]
    has_slipped = (
        False in named
        or len(strays) > min(near.count(True), _STRAYS_BY_CHANCE)
        or any(item.has_nearest_evidence(items, 1) is False for item in strays)
    )
    # A verdict such as "none" may show nothing of its item. Once another has slipped, it may have too.
    placed = list(map(_all_agree, zip(named, near, strict=True)))
    doubted = {at for at, sure in enumerate(placed) if has_slipped and not sure}
    if stated[-1] is MISSING:  # as when a model skips an item and counts on
        doubted.update(takewhile(lambda at: not placed[at], reversed(range(len(items)))))
    return [
        Verdict(unscored=_MIXED_UP) if at in doubted and item.verdict.label else item.verdict
        for at, item in enumerate(items)
    ]


class _Item:
    """A case, and what the reply says under its id."""

    def __init__(self, case: Case, stated: StatedVerdict | Invalid, numbers: Mapping[str, int]) -> None:
        self._case, self._stated, self._numbers = case, stated, numbers
        self._memories = case.memories if isinstance(case, MemoriesCase) else ()
        self._quotable = list(map(_plain, _quotable(case)))
        self._subject = _plain(_subject(case))
        self._sought = frozenset(
            keywords(" ".join(case.old) if isinstance(case, StaleCase) else _subject(case))
        )

    @cached_property
    def verdict(self) -> Verdict:
        stated = self._stated
        if isinstance(stated, Invalid):
            return Verdict(unscored=excerpt(stated.reason))
        sources: list[int] = []
        if self._memories and stated.label not in _ABSENT:
            if self._looks_elsewhere(stated):
                return Verdict(unscored=_NOT_ITS_MEMORIES)
            sources = self._sources(stated)
            if not sources and stated.label in _NEED_SOURCES:
                return Verdict(unscored=NO_SOURCES)
        # Only text that is really there is shown as evidence.
        first_source = self._memories[sources[0]] if sources else ""
        return Verdict(
            label=stated.label,
            confidence=stated.confidence,
            quote=stated.quote if self._has(stated.quote) else first_source,
            sources=tuple(sources) if stated.label in _FOUND else (),
            on_target=stated.on_target,
            declines=stated.declines,
        )

    def is_in_place(self, items: Sequence["_Item"]) -> bool | None:
        """Whether the verdict is about this item and not about one of the others. None if nothing tells."""
        stated, others = self._stated, [item for item in items if item is not self]
        if isinstance(stated, Invalid):
            is_for_another_task = stated.label not in LABELS[self._case.task] and any(
                stated.label in LABELS[other._case.task] for other in others
            )
            return False if is_for_another_task else None
        about = _plain(stated.about)
        signs = [
            _tells(about in self._subject, (about in other._subject for other in others)) if about else None,
            _tells(self._has(stated.quote), (other._has(stated.quote) for other in others))
            if stated.quote
            else None,
            False if self.verdict.unscored == _NOT_ITS_MEMORIES else None,
        ]
        return _all_agree(signs)

    def has_nearest_evidence(self, items: Sequence["_Item"], lead: float) -> bool | None:
        return _all_agree([self._is_nearest(words, items, lead) for words in self._evidence])

    @cached_property
    def _evidence(self) -> tuple[frozenset[str], ...]:
        """The words of the quote and those of the sources, if the verdict says that they state something."""
        if self.verdict.label not in _FOUND or isinstance(self._case, AnswerCase):
            return ()
        cited = " ".join(split_stamp(self._memories[at])[1] for at in self.verdict.sources)
        return tuple(frozenset(keywords(text)) for text in (split_stamp(self.verdict.quote)[1], cited))

    def _is_nearest(self, evidence: frozenset[str], others: Sequence["_Item"], lead: float) -> bool | None:
        """Whether the evidence has this item's words rather than another's, of those that they don't share."""
        leads = []
        for other in others:
            ours, theirs = self._sought - other._sought, other._sought - self._sought
            if not (ours and theirs and other._case.task == self._case.task):
                continue
            leads.append(len(ours & evidence) / len(ours) - len(theirs & evidence) / len(theirs))
            # One memory may well settle two items. A verdict that has slipped is missing from its own.
            is_missed = not any(theirs & evidence <= words for words in other._evidence)
            if leads[-1] <= -lead and not ours & evidence and is_missed:
                return False
        return True if leads and min(leads) >= lead else None

    def _has(self, quote: str) -> bool:
        return bool(quote := _plain(quote)) and any(quote in text for text in self._quotable)

    def _looks_elsewhere(self, stated: StatedVerdict) -> bool:
        foreign = {text: number for text, number in self._numbers.items() if text not in self._memories}
        if not set(stated.sources).isdisjoint(foreign.values()):
            return True
        quote = _plain(stated.quote)
        telling = len(quote) >= _SHORTEST_TELLING_QUOTE and not self._has(quote)
        return telling and any(quote in _plain(text) for text in foreign)

    def _sources(self, stated: StatedVerdict) -> list[int]:
        """The positions of the memories cited, or else of the one memory that the quote can be from."""
        memories, quote = list(enumerate(self._memories)), _plain(stated.quote)
        cited = [at for n in dict.fromkeys(stated.sources) for at, m in memories if self._numbers[m] == n]
        written = [at for at, text in memories if text.strip()]
        holders = [at for at in written if quote in self._quotable[at]] or written
        if len({split_stamp(self._memories[at])[1] for at in holders}) != 1:
            return cited
        # Words are copied more surely than numbers, which a model may count from 0.
        return holders if set(holders).isdisjoint(cited) else cited


def _tells(fits_own: bool, fits_others: Iterable[bool]) -> bool | None:
    return None if fits_own == any(fits_others) else fits_own


def _all_agree(signs: Sequence[bool | None]) -> bool | None:
    return False if False in signs else True if True in signs else None


def _subject(case: Case) -> str:
    if isinstance(case, CoverageCase):
        return case.point
    if isinstance(case, SupportCase):
        return case.memory
    return case.question if isinstance(case, AnswerCase) else case.new


def _quotable(case: Case) -> Iterable[str]:
    if isinstance(case, SupportCase):
        return (case.memory, *case.points, *(turn.content for turn in case.dialogue))
    return (case.response, case.reference, *case.evidence) if isinstance(case, AnswerCase) else case.memories


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
