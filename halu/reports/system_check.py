"""A system's health check, and the list of systems."""

from collections import Counter
from collections.abc import Iterator

from halu.adapters.failures import OWN_ENVIRONMENT
from halu.checks.system.findings import ProbeOutcome, SystemCheck, SystemEntry, SystemList
from halu.reports.document import Block, Heading, Paragraph, ShellCommand, Table
from halu.reports.wording import NOT_MEASURED, counted

_RESULTS: dict[ProbeOutcome, str] = {"pass": "pass", "fail": "FAIL", "not-measured": NOT_MEASURED}
_OBSERVED = {"memories": "store", "answer": "answers", "wait": "lag", "usage": "cost"}


class _AsWritten(ShellCommand):
    """A command that comes quoted already."""

    @property
    def line(self) -> str:
        return " ".join(self.words)


def check_document(check: SystemCheck) -> Iterator[Block]:
    yield Heading(f"Health check of {check.system}")
    rows = [(name, _RESULTS[finding.result], finding.evidence) for name, finding in check.probes.items()]
    yield Table(("probe", "result", "evidence"), rows, text_columns=3)
    for error in check.errors:
        yield Paragraph(f"The system could not be driven: {error}", "warning")
    if check.users_left:
        yield Paragraph(f"These users may still be in the system: {', '.join(check.users_left)}", "quiet")
    elif check.users:
        yield Paragraph("The users that the check wrote to were deleted.", "quiet")
    counts = Counter(finding.result for finding in check.probes.values())
    tally = f"{counted(counts['pass'], 'probe')} passed, {counts['not-measured']} {NOT_MEASURED}."
    if check.failed:
        yield Paragraph(f"FAIL: {', '.join(check.failed)}. {tally}", "bad")
    else:
        yield (
            Paragraph(f"PASS: {tally}", "good")
            if check.complete
            else Paragraph(f"INCOMPLETE: {tally}", "warning")
        )


def list_document(listed: SystemList) -> Iterator[Block]:
    rows = [
        (entry.name, _state(entry), _observed(entry), entry.problem or _summary(entry))
        for entry in listed.systems
    ]
    yield Table(("system", "installed", "shows", "what it is"), rows, text_columns=4)
    yield Paragraph(
        "Every system shows what its search returns. Besides: store, all that it holds; answers, its own; "
        "lag, the time until a write is searchable; cost, tokens or billed units.",
        "quiet",
    )
    if missing := [entry.extra for entry in listed.systems if entry.extra and not entry.installed]:
        yield Paragraph(f'To add one, in halu\'s source folder: pip install ".[{missing[0]}]"', "quiet")
    if apart := [entry for entry in listed.systems if entry.install]:
        yield Paragraph(f"Each of these needs an environment of its own. {OWN_ENVIRONMENT}")
        for entry in apart:
            yield from (Paragraph(f"{entry.name}:"), _AsWritten([str(entry.install)]))
    for entry in listed.systems:
        if entry.untested:
            yield Paragraph(f"{entry.name} is untested: {entry.untested}", "warning")


def _summary(entry: SystemEntry) -> str:
    return f"(untested) {entry.summary}" if entry.untested else entry.summary


def _state(entry: SystemEntry) -> str:
    if entry.problem:
        return "broken"
    if entry.installed:
        return "yes"
    if entry.install:
        return "--python"
    return "no" if entry.extra in (None, entry.name) else f"no [{entry.extra}]"


def _observed(entry: SystemEntry) -> str:
    return ", ".join(word for hook, word in _OBSERVED.items() if hook in entry.hooks)
