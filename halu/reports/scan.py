"""A scan of a store as a document, and its findings as CSV."""

from collections.abc import Iterator, Sequence

from halu.checks.store.findings import ANY, KINDS, Finding, Scan, UserFindings
from halu.records.metric import Metric
from halu.reports.document import Block, Heading, Paragraph, Table
from halu.reports.markup import as_csv
from halu.reports.wording import counted, figure, interval, listed, number, shortened

MOST_FINDINGS = 20
MOST_USERS = 10
_LONGEST_TEXT = 200
_QUOTE_IS = {
    "outdated": "later row",
    "contradiction": "other row",
    "duplicate": "earlier row",
    "unanchored": "the words",
    "not_a_fact": "the words",
    "unsaid": "nearest turn",
    "assistant_said": "assistant",
    "other_user": "their turn",
}


def scan_document(scan: Scan, most_findings: int = MOST_FINDINGS) -> Iterator[Block]:
    """`most_findings` of 0 lists them all."""
    yield Heading(f"Scan of {scan.store}")
    yield from opening(scan)
    yield Heading("Rates")
    yield from rates_table(scan)
    if len(scan.users) > 1 and scan.findings:
        yield Heading("Worst users")
        yield from users_table(scan, MOST_USERS)
    shown = scan.findings[: most_findings or None]
    if shown:
        yield Heading("Findings")
        yield from map(_finding_table, shown)
    if rest := len(scan.findings) - len(shown):
        yield Paragraph(f"And {rest:,} more. --limit 0 lists all, and so do the other formats.", "quiet")
    if scan.checks:
        yield Heading("Limits")
        yield from limits(scan)


def opening(scan: Scan) -> Iterator[Paragraph]:
    overall = scan.rates[ANY]
    drawn = f", drawn at random from {scan.stored:,}" if scan.memories < scan.stored else ""
    retired = f" The store has retired {scan.retired:,} of them, which are left out." if scan.retired else ""
    yield Paragraph(
        f"{counted(scan.memories, 'row')} of {counted(len(scan.users), 'user')}{drawn}, "
        f"read by the judge {scan.judge}.{retired}",
        "quiet",
    )
    if overall.value:
        yield Paragraph(
            f"{_count(overall):,} of {counted(overall.n, 'row')} {'has' if _count(overall) == 1 else 'have'} "
            f"a finding: {figure(overall, count=False)}.",
            "strong",
        )
    elif overall.n:
        yield Paragraph(f"Nothing was found in {counted(overall.n, 'row')}.", "strong")
    for note in scan.notes:
        yield Paragraph(note, "warning")


def rates_table(scan: Scan) -> Iterator[Block]:
    def cells(rate: Metric) -> tuple[str, ...]:
        found = f"{_count(rate):,} of {rate.n:,}" if rate.n else ""
        return found, number(rate.value, "rate"), interval(rate)

    rows = [(kind, about.stage, *cells(scan.rates[kind])) for kind, about in KINDS.items()]
    notes: dict[str, str] = {kind: about.meaning for kind, about in KINDS.items() if scan.rates[kind].n}
    yield Table(("kind", "stage", "rows", "rate", "95% interval"), rows, 2, notes)
    unmeasured: dict[str, list[str]] = {}
    for kind in KINDS:
        if reason := scan.rates[kind].reason:
            unmeasured.setdefault(reason, []).append(kind)
    for reason, kinds in unmeasured.items():
        yield Paragraph(f"Not measured: {listed(kinds)}, as {reason}.", "quiet")


def users_table(scan: Scan, most: int) -> Iterator[Block]:
    def cells(user: UserFindings) -> tuple[str, ...]:
        rate, commonest = user.flagged, max(user.kinds, key=user.kinds.__getitem__)
        found = f"{_count(rate):,} of {rate.n:,}"
        return user.user or "(no user)", commonest, found, number(rate.value, "rate"), interval(rate)

    flagged = [user for user in scan.users if user.kinds]
    yield Table(("user", "most often", "rows", "rate", "95% interval"), list(map(cells, flagged[:most])), 2)
    if flagged[most:]:
        yield Paragraph(f"And {len(flagged) - most:,} more with a finding. The JSON has them all.", "quiet")


def limits(scan: Scan) -> Iterator[Paragraph]:
    for check in scan.checks:
        name, limit = check.rule.metric, number(check.rule.limit, "rate")
        if check.outcome == "invalid":
            yield Paragraph(f"CANNOT TELL whether {name} is at most {limit}: {check.reason}.", "warning")
        elif check.outcome == "pass":
            yield Paragraph(f"PASS: {name} is {figure(check.figure)}, and the limit is {limit}.", "good")
        else:
            yield Paragraph(f"FAIL: {name} is {figure(check.figure)}, and the limit is {limit}.", "bad")


def evidence(finding: Finding) -> Sequence[tuple[str, str]]:
    """The row at fault and what shows it, each with a label."""

    def line(text: str | None, *about: object) -> str:
        shown = "[redacted]" if text is None else shortened(text, _LONGEST_TEXT)
        known = ", ".join(str(each) for each in about if each is not None)
        return f"{shown} ({known})" if known else shown

    lines = [("row", line(finding.text, finding.time and finding.time.date()))]
    if finding.related is not None or finding.quote != finding.text:
        day = finding.related_time and finding.related_time.date()
        lines.append(
            (_QUOTE_IS[finding.kind], line(finding.quote, finding.related_user, finding.related, day))
        )
    return lines


def _finding_table(finding: Finding) -> Table:
    whose = f" of {finding.user}" if finding.user else ""
    rows = [
        (finding.kind, f"{finding.memory}{whose}, confidence {finding.confidence:.2f}"),
        *evidence(finding),
    ]
    return Table((), rows, 2)


def findings_csv(scan: Scan) -> str:
    return as_csv(
        list(Finding.model_fields),
        (list(finding.model_dump(mode="json").values()) for finding in scan.findings),
    )


def _count(rate: Metric) -> int:
    return round((rate.value or 0) * rate.n)
