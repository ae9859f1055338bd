"""A judge's agreement with labels or with another judge."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from halu.checks.judge.agreement import Agreement
from halu.checks.judge.audit import Audit
from halu.judges.fitting import FittedAgreement, TaskCalibration
from halu.reports.document import Block, Heading, Paragraph, Table
from halu.reports.wording import NOT_MEASURED, counted, shortened


def audit_document(audit: Audit) -> Iterator[Block]:
    for name, found in audit.sets.items():
        yield Heading(f"{name}: {audit.judge} against {audit.against}")
        yield Table((), list(_figures(found)), text_columns=2)
        if found.confusion:
            labels = list(next(iter(found.confusion.values())))
            rows = [(expected, *map(str, row.values())) for expected, row in found.confusion.items()]
            yield Table(("expected \\ given", *labels), rows)
        if found.disagreements:
            worst = [
                (
                    d.id,
                    f"{d.label}, not {d.expected}",
                    "" if d.confidence is None else f"{d.confidence:.2f}",
                    shortened(d.quote, 70),
                )
                for d in found.disagreements
            ]
            yield Table(("worst cases", "given", "sure", "decided by"), worst, text_columns=4)


def _figures(found: Agreement) -> Iterator[tuple[str, str]]:
    others = [
        f"{count:,} {what}"
        for what, count in (("unscored", found.unscored), ("with no label", found.unlabelled))
        if count
    ]
    yield "compared", ", ".join([counted(found.n, "case"), *others])
    if found.accuracy is None:
        return
    two_way = (
        "" if found.two_way_accuracy is None else f" ({found.two_way_accuracy:.1%} on best label or not)"
    )
    yield "accuracy", f"{found.accuracy:.1%}{two_way}"
    if found.kappa is None:
        yield "kappa", f"{NOT_MEASURED}: the labels are all on one side"
    else:
        interval = (
            f" (95% interval {found.kappa_low:.2f} to {found.kappa_high:.2f}, by {found.resampled})"
            if found.resampled
            else ""
        )
        yield "kappa", f"{found.kappa:.2f}{interval}"
    if found.accepted is not None:
        yield "wrongly accepted", f"{found.accepted:.1%}"


def calibration_document(results: Sequence[TaskCalibration], judge: str, weights: Path) -> Iterator[Block]:
    def cell(measured: FittedAgreement | None) -> str:
        if measured is None:
            return "too few cases"
        return f"{measured.accuracy:.1%}" + (
            "" if measured.kappa is None else f", kappa {measured.kappa:.2f}"
        )

    rows = [
        (r.task, "refitted" if r.adopted else "shipped", f"{r.before.n:,}", cell(r.before), cell(r.after))
        for r in results
    ]
    yield Heading(f"Agreement of the {judge} judge with your labels")
    yield Table(("task", "weights kept", "cases", "before", "after (cross-validated)"), rows, text_columns=2)
    yield Paragraph(
        f"Use them with --judge {judge} --judge-weights {weights}, or as `weights` under [judge] in halu.toml."
    )
