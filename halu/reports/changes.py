"""The items that went differently in two runs, and what that did to the causes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from halu.analysis.changes import CauseShift, ChangedItem, Changes, Result
from halu.analysis.comparison import Comparison
from halu.diagnosis.checks import IN_PLAIN_WORDS, Check
from halu.reports.diagnosis import short_id
from halu.reports.document import Block, Heading, Paragraph, Table
from halu.reports.links import to_changes
from halu.reports.meanings import meaning_of
from halu.reports.wording import listed, shortened, stage_name

CHANGE_NAMES = {"worse": "worse", "better": "better", "cause": "cause changed"}
_TITLES = {"worse": "got worse", "better": "got better", "cause": "are wrong in both, for another cause"}
_QUESTIONS_BY = {
    "qa.correct": "Questions are compared by their answers.",
    "qa.ceiling": "Unless both runs have a full reader (the system's own or an LLM), questions are compared by "
    "qa.ceiling and not by their answers.",
}


def changes_summary(comparison: Comparison, changes: Changes) -> Iterator[Block]:
    yield Heading(f"What changed in {changes.run}")
    counts = Counter[tuple[str, str, str]]((each.group, each.by, each.change) for each in changes.items)

    def cell(group: str, by: str, change: str) -> str:
        count = counts[group, by, change]
        return to_changes(f"{count:,}", run=changes.run, group=group, by=by, change=change) if count else "0"

    rows = [
        (by, f"{group}s", *(cell(group, by, change) for change in CHANGE_NAMES))
        for group, by in dict.fromkeys((each.group, each.by) for each in _by_group(changes.items))
    ]
    if rows:
        notes = {by: meaning_of(by) or IN_PLAIN_WORDS[Check(by)].lower() for by, *_ in rows}
        yield Table(("by", "items", *CHANGE_NAMES.values()), rows, text_columns=2, notes=notes)
    else:
        yield Paragraph("No question, update or fact went differently.")
    if caveats := list(_caveats(comparison, changes)):
        yield Paragraph(" ".join(caveats), "quiet")
    if changes.causes:
        yield Heading(f"Questions lost, from {comparison.baseline} to {changes.run}")
        header = ("cause", "before", "got better", "got worse", "cause changed", "after")
        yield Table(header, [_cause_row(changes.run, shift) for shift in changes.causes])
        if any(shift.moved_in for shift in changes.causes):
            yield Paragraph("A question whose cause changed is lost in both runs, and is no gain.", "quiet")


def _caveats(comparison: Comparison, changes: Changes) -> Iterator[str]:
    names = (comparison.baseline, changes.run)
    if changes.questions_by:
        yield _QUESTIONS_BY[changes.questions_by]
    if any(comparison.reports[name].settings["repeats"] > 1 for name in names):
        yield "The items are those of the first repeat."
    if files := [name for name in names if name in comparison.files]:
        yield f"A baseline file ({listed(files)}) has no text and no stories, and does not say why an update failed."


def _cause_row(run: str, shift: CauseShift) -> tuple[str, ...]:
    def cell(sign: str, count: int, change: str, side: str) -> str:
        filters = {"run": run, "group": "question", "change": change, side: shift.cause}
        return to_changes(f"{sign}{count:,}", **filters) if count else ""

    moves = (cell("-", shift.moved_out, "cause", "before"), cell("+", shift.moved_in, "cause", "after"))
    both_ways = to_changes(" ".join(moves), run=run, group="question", change="cause")
    return (
        stage_name(shift.cause),
        f"{shift.before:,}",
        cell("-", shift.better, "better", "before") or "0",
        cell("+", shift.worse, "worse", "after") or "0",
        both_ways if all(moves) else moves[0] or moves[1] or "0",
        f"{shift.after:,}",
    )


def _by_group(items: Sequence[ChangedItem]) -> list[ChangedItem]:
    return sorted(items, key=lambda each: ("question", "update", "fact").index(each.group))


def changed_items(comparison: Comparison, changes: Changes, limit: int | None) -> Iterator[Block]:
    """`limit` is for each list."""
    lists, whose = defaultdict(list), f", in {changes.run}" * (len(comparison.reports) > 2)
    for each in changes.items:
        lists[each.change, each.group].append(each)
    for (change, group), items in lists.items():
        shown = items[:limit]
        cut = f" ({len(shown):,} of {len(items):,})" * (len(shown) < len(items))
        yield Heading(f"{group.capitalize()}s that {_TITLES[change]}{whose}{cut}")
        yield Table(
            ("item", comparison.baseline, changes.run),
            [(short_id(each.item), _in_words(each.before), _in_words(each.after)) for each in shown],
            text_columns=3,
            notes={short_id(each.item): shortened(each.text, 74) for each in shown if each.text},
        )
    if lists:
        more = "--limit 0 lists all. " * any(len(items[:limit]) < len(items) for items in lists.values())
        yield Paragraph(f"{more}`halu explain RUN ITEM` tells an item's story in either run.", "quiet")


def _in_words(result: Result) -> str:
    if result.right:
        return "right"
    return ": ".join(filter(None, (result.cause and stage_name(result.cause), result.kind))) or "wrong"
