"""Puts labels in the place of a user's verdicts. The run's own files stay as they are.

`--reviews SHEET` puts your labels in the place of the verdicts, and leaves the run folder as it is. A label is tied
to its case's content: the fact or question, and the texts and days of the memories in their order. It applies
wherever that case comes up, in any run and under any judge. The report counts the labels that fit no case.

- A person's label goes before a model's. Two people's labels on one item's case must agree, or halu stops and names
  both rows.
- Some verdicts follow from others. For example, an old value that was served from the store is stale in the store.
  If you overrule the first, the second is unscored until it has a label too, and the same `halu review` adds its
  case to the sheet.
- A baseline file has no cases, so export it with the same `--reviews` that you gate with. Otherwise a label on an
  unchanged item looks like a change.
- A gate tests the figures with the labels applied. It does not use the corrected rates.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from halu.errors import InputError
from halu.judges.cases import Case, ChangeCase, CoverageCase, MemoriesCase, StaleCase, obvious
from halu.judging.judged_user import JudgedUser
from halu.records.manifest import JudgeInfo
from halu.records.verdicts import ItemVerdict, Verdict, VerdictKey
from halu.reviews.cases import UserCases, case_id, follow_ups, item_of
from halu.reviews.page_ids import PAGE_PREFIX, PageIds
from halu.reviews.samples import as_read
from halu.reviews.sheet import Row
from halu.text.words import keywords

CITING = ("full", "correct", "stale")  # the labels that say that some memory states something
_LEFT_OPEN = Verdict(unscored="it followed from a verdict that a label replaced; `halu review` asks about it")


class Labels:
    """The labelled rows of some sheets, and the verdicts that they fit."""

    def __init__(self, rows: Iterable[Row], gold: Mapping[str, str]) -> None:
        self._gold = gold
        self._by_case: defaultdict[str, list[Row]] = defaultdict(list)
        self._from_pages: defaultdict[VerdictKey, list[Row]] = defaultdict(list)
        for row in rows:
            if row.label and row.case.startswith(PAGE_PREFIX):
                self._from_pages[row.key].append(row)
            elif row.label:
                self._by_case[row.case].append(row)
        self._tasks = {rows[0].key[1] for rows in self._by_case.values()}

    def found_in(self, cases: UserCases) -> dict[VerdictKey, list[Row]]:
        """The rows that fit each of a user's verdicts."""
        recorded, found = cases.judged.recorded, {}
        items = (*recorded.points, *recorded.memories, *recorded.updates, *recorded.questions)
        page = PageIds(recorded, self._gold[recorded.history.id], {item.id: item for item in items})
        for key in filter(cases.judged.verdicts.__contains__, cases.needed):
            marked = [row for row in self._from_pages.get(in_sheet(key), ()) if row.case == page.of(key)]
            if rows := marked + (self._on(cases.made(key)) if key[1] in self._tasks else []):
                found[key] = rows
        return found

    def applied(
        self, cases: UserCases, judge: JudgeInfo, found: dict[VerdictKey, list[Row]] | None = None
    ) -> JudgedUser:
        """`found` is from `found_in`. It gains the rows that fit a case which only the labels brought up."""
        rows, verdicts = self.found_in(cases) if found is None else found, cases.judged.verdicts

        def label_of(key: VerdictKey, case: Case | Verdict) -> ItemVerdict | None:
            if key not in rows and (fitting := self._on(case)):
                rows[key] = fitting
            row = last_word(key, rows.get(key, ()))
            return _in_place_of(verdicts.get(key), key, row, case) if row else None

        labelled = {key: verdict for key in rows if (verdict := label_of(key, cases.made(key)))}
        return with_verdicts(cases, judge, labelled, label_of)

    def _on(self, case: Case | Verdict) -> list[Row]:
        return [] if isinstance(case, Verdict) else self._by_case.get(case_id(case), [])


def in_sheet(key: VerdictKey) -> VerdictKey:
    return as_read(key[0]), key[1], key[2]


def last_word(key: VerdictKey, rows: Sequence[Row]) -> Row | None:
    """A person's label before a model's, and the item's own before that of another with the same case."""
    rows = [row for row in rows if not row.by_model] or rows
    own = [row for row in rows if row.key == in_sheet(key)]
    if other := next((row for row in own if row.label != own[0].label), None):
        raise InputError(
            f"The {key[1]} case of {key[0]} is labelled {own[0].label} in {own[0].place}, and "
            f"{other.label} in {other.place}. Make the two agree, or empty one."
        )
    rows = own or rows
    # Where the rows of other items disagree, the judge's verdict stands.
    return max(rows, key=lambda row: len(row.sources)) if len({row.label for row in rows}) == 1 else None


def with_verdicts(
    cases: UserCases,
    judge: JudgeInfo,
    new: Mapping[VerdictKey, ItemVerdict],
    label_of: Callable[[VerdictKey, Case | Verdict], ItemVerdict | None] = lambda key, case: None,
) -> JudgedUser:
    """The user with these verdicts replaced, and with those that followed from the old ones worked out again."""
    before, recorded = cases.judged.verdicts, cases.judged.recorded
    verdicts = {**before, **new}
    moved = {
        item_of(key)
        for key, verdict in new.items()
        if (verdict.label, verdict.sources) != (before[key].label, before[key].sources)
    }
    if not moved or judge.imported:
        return JudgedUser(recorded, verdicts, judge)
    for key, make in follow_ups(JudgedUser(recorded, verdicts, judge), cases.maker):
        if item_of(key) not in moved or (case := make()) == (
            cases.made(key) if key in cases.needed else None
        ):
            continue
        was_read = key in cases.needed and cases.to_read(key)
        if key in new and not (was_read and isinstance(case, Verdict)):
            continue  # its own label stands, unless that was on a case which no longer arises
        if settled := case if isinstance(case, Verdict) else obvious(case):
            verdicts[key] = settled.on(key, judge.name)
        elif labelled := label_of(key, case):
            verdicts[key] = labelled
        elif key in before and not was_read:
            verdicts[key] = _LEFT_OPEN.on(key, judge.name)
    return JudgedUser(recorded, verdicts, judge)


def _in_place_of(old: ItemVerdict | None, key: VerdictKey, row: Row, case: Case | Verdict) -> ItemVerdict:
    same = old is not None and old.label == row.label
    memories = case.memories if isinstance(case, MemoriesCase) else ()
    if memories and any(source >= len(memories) for source in row.sources):
        raise InputError(f"{row.place}, column memories: the evidence ends at m{len(memories)}.")
    if memories and row.sources:
        sources = row.sources
    elif old and same:
        sources = old.sources
    else:
        sources = likeliest_source(case) if row.label in CITING else ()
    who = f"reviewed by {row.reviewer}" if row.reviewer else "reviewed"
    if old and not same:
        who += f"; {old.judge} said {old.label or 'nothing'}"
    quote = memories[sources[0]] if memories and sources else old.quote if old and same else ""
    rest = {"on_target": old.on_target, "declines": old.declines} if old else {}
    return Verdict(label=row.label, sources=sources, quote=quote, **rest).on(key, who)


def likeliest_source(case: Case | Verdict) -> tuple[int, ...]:
    """Where the reviewer named no memory: the one with most of the words that set the fact apart.

    Some figures ask which memory it is, since its time tells a reader what is current.
    """
    if isinstance(case, CoverageCase):
        fact, rival = case.point, ""
    elif isinstance(case, ChangeCase):
        old = " ".join(case.old)
        fact, rival = (old, case.new) if isinstance(case, StaleCase) else (case.new, old)
    else:
        return ()
    wanted, unwanted = set(keywords(fact)), set(keywords(rival))
    fits = {
        position: (len((wanted - unwanted) & words), -len((unwanted - wanted) & words), len(wanted & words))
        for position, words in enumerate(set(keywords(text)) for text in case.memories)
        if case.memories[position].strip()
    }
    return (max(fits, key=fits.__getitem__),) if fits else ()
