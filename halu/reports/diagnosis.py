"""The diagnosis in plain sentences, and the lists of failures behind it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from halu.analysis.failure_counts import Diagnosis, Failure
from halu.analysis.summary import Report
from halu.diagnosis.kind import FailureKind
from halu.reports.document import Block, Heading, Paragraph, Table
from halu.reports.wording import counted, shortened

CAUSE_MEANINGS = {
    "extraction": "never captured, distorted, or a false memory repeated",
    "update": "a change missed, an old value kept, or a fact lost",
    "retrieval": "stored, but not delivered",
    "reasoning": "delivered, but answered wrongly",
    "system_error": "the search or answer call failed",
    "dataset": "the gold is faulty, or was never said",
    "undetermined": "what was seen cannot tell",
}
KIND_TITLES = {"extraction": "Extraction", "update": "Updates", "qa": "Answers"}


def diagnosis(report: Report, title: str = "Diagnosis") -> Iterator[Block]:
    if not (lines := list(sentences(report))):
        return
    yield Heading(title)
    yield Paragraph(lines[0], "strong")
    yield from map(Paragraph, lines[1:])
    if wrong := report.diagnosis.wrong:
        rows = [
            (cause, CAUSE_MEANINGS[cause], f"{n:,}", f"{n / wrong:.0%}")
            for cause, n in report.causes.items()
            if n
        ]
        yield Table(("cause", "", "answers", "share"), rows, text_columns=2)


def sentences(report: Report) -> Iterator[str]:
    found, causes = report.diagnosis, report.causes
    if found.answers:
        yield from _about_answers(report)
    if (undetermined := causes.get("undetermined")) and found.still_possible:
        stages = " or ".join(next(iter(found.still_possible)).rsplit(", ", 1))
        others = ", for the most part" * (len(found.still_possible) > 1)
        yield f"{undetermined:,} cannot be placed, and could be {stages}{others}. {_what_would_tell(report, stages)}."
    if found.right_without_evidence:
        yield f"{counted(found.right_without_evidence, 'right answer')} had none of the evidence in the context."
    yield from _about_extraction(report)
    if report["update.accuracy"].value is not None:
        yield from _about_updates(found)


def _about_extraction(report: Report) -> Iterator[str]:
    """Faults that no question happened to meet are faults too."""
    faults = [
        f"{verb} {wrong:,} of {counted(figure.n, noun)}"
        for name, verb, noun in (
            ("recall", "missed all or part of", "fact"),
            ("false_memory_resistance", "stored all or part of", "false claim"),
        )
        if (figure := report[f"extraction.{name}"]).value is not None
        and (wrong := round((1 - figure.value) * figure.n))
    ]
    if faults:
        yield f"Extraction {', and '.join(faults)}."


def _about_updates(found: Diagnosis) -> Iterator[str]:
    failed = Counter(found.updates) - Counter(
        {
            FailureKind.REPLACED: found.updates.get(FailureKind.REPLACED, 0),
            FailureKind.OLD_VALUE_KEPT: found.old_but_dated,
        }
    )
    if failed:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in failed.most_common())
        yield f"Of {counted(sum(found.updates.values()), 'update')}, {failed.total():,} went wrong: {kinds}."
    if found.old_but_dated:
        yield f"After {counted(found.old_but_dated, 'update')}, only their dates tell the old value from the new."


def _what_would_tell(report: Report, stages: str) -> str:
    if report.settings["judge"] == "imported":
        return "`halu judge` narrows that down"
    if "reasoning" in stages:
        return "There is no evidence to follow into the context"
    if report.settings["reader"] == "imported":
        return "An imported run has no store to look into"
    return "A `memories` hook would tell"


def _about_answers(report: Report) -> Iterator[str]:
    found, causes = report.diagnosis, report.causes
    if not found.wrong:
        yield f"All {counted(found.answers, 'answer')} that were judged are right."
        return
    total = f"{counted(found.wrong, 'wrong answer')} (of {found.answers:,})"
    if not (stage := found.fix_first):
        yield f"No stage of the memory is shown to cause the {total}."
    elif causes["undetermined"] > causes[stage]:
        yield f"Too little was seen to name a stage. Of the {total}, {causes[stage]:,} can be laid on {stage}."
    else:
        yield f"Fix {stage} first: it costs {causes[stage]:,} of the {total}."
        parts = []
        if worst := found.worst_question_type:
            parts.append(
                f"It is worst on {worst.name} questions, where it costs {worst.count:,} of {worst.of:,}"
            )
        if (common := found.commonest_evidence_type) and 2 * common.count > common.of:
            parts.append(f"What goes missing is mostly of the type {common.name} ({common.count:,})")
        if parts:
            yield ". ".join(parts) + "."
    if stage != "reasoning" and causes["reasoning"] > causes.get(stage or "", 0):
        reader = report.settings["reader"]
        yield f"The {causes['reasoning']:,} reasoning errors are those of the {reader} reader, not of the memory."


def kinds(report: Report) -> Iterator[Block]:
    if not report.diagnosis.kinds:
        return
    yield Heading("Kinds of failure")
    rows, last = [], None
    for kind in report.diagnosis.kinds:
        example = kind.examples[0]
        title = "" if kind.stage == last else KIND_TITLES[kind.stage]
        rows.append(
            (
                title,
                kind.kind,
                shortened(example.text, 30) if example.text else short_id(example.item),
                f"{kind.count:,}",
            )
        )
        last = kind.stage
    yield Table(("", "kind", "example", "count"), rows, text_columns=3)
    yield Paragraph(
        "`halu report RUN --failures` lists them, and `halu explain RUN ITEM` explains one.", "quiet"
    )


def short_id(item: str) -> str:
    """An id that `halu explain` still takes: a UUID's first eight characters tell users apart."""
    user, kind, place = item.rsplit("/", 2)
    return f"{user[:8] if len(user) == 36 and user.count('-') == 4 else user}/{kind}/{place}"


def failure_list(failures: Sequence[Failure], limit: int | None) -> Iterator[Block]:
    if not failures:
        yield Paragraph("No failures match.")
    for failure in failures[:limit]:
        yield Heading(
            f"{short_id(failure.item)}: {failure.kind}" + (f" ({failure.type})" if failure.type else "")
        )
        cause = failure.cause and ": ".join(filter(None, (failure.cause, failure.why)))
        fields = {
            failure.item.rsplit("/", 2)[1]: failure.text,
            "expected": failure.expected,
            "got": failure.got,
            "cause": cause,
            "possible": failure.possible,
        }
        if rows := [(name, text) for name, text in fields.items() if text]:
            yield Table((), rows, text_columns=2)
    if limit is not None and len(failures) > limit:
        yield Paragraph(f"These are {limit:,} of {len(failures):,}. --limit 0 shows all.", "quiet")
