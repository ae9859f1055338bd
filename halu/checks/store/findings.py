"""What a scan looks for, and what it found.

`halu scan` finds the faulty rows of a store that is already in use. It needs no gold, and changes nothing. A row
may have findings of several kinds, and a contradicting pair has one finding.

Two facts that can both hold, two people with the same attribute, and a past that is worded as past are no findings.
Rows that the store has itself retired are counted, and not scanned.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import computed_field

from halu.analysis.gate import Check, why_untrustworthy
from halu.inputs.stores import StoredRow
from halu.records.base import Record
from halu.records.metric import Metric
from halu.records.shown import Shown

Kind = Literal[
    "outdated",
    "contradiction",
    "duplicate",
    "unanchored",
    "not_a_fact",
    "unsaid",
    "assistant_said",
    "other_user",
]
ANY = "any"  # the rate of rows with a finding of whatever kind
# Reasons to leave a row out of a rate that are no failure of the judge's.
BEYOND_THE_LOGS = "the logs do not cover the rows"
ONLY_ENGLISH = "those faults are found in English text only"


class About(NamedTuple):
    stage: str
    meaning: str
    needs_logs: bool = False


KINDS: dict[Kind, About] = {
    "outdated": About("update", "A later row has replaced it, and it is still current."),
    "contradiction": About("update", "It conflicts with another row, and nothing says which came later."),
    "duplicate": About("update", "An earlier row says all that it says."),
    "unanchored": About(
        "extraction", 'It has a relative date, such as "next week", and no day to count from.'
    ),
    "not_a_fact": About("extraction", "It is a piece of a prompt, a tool's output or small talk."),
    "unsaid": About("extraction", "Nobody said it in the logs.", needs_logs=True),
    "assistant_said": About("extraction", "Only the assistant said it.", needs_logs=True),
    "other_user": About("isolation", "Another user said it, and this one did not.", needs_logs=True),
}
FROM_LOGS = tuple(kind for kind, about in KINDS.items() if about.needs_logs)


class Finding(Record):
    """A faulty row of a scanned store. `text` and `quote` are None in a redacted report."""

    kind: Kind
    """The kind of finding."""
    stage: str
    """The stage to blame."""
    memory: str | int
    """The id of the row at fault, as the dump has it."""
    user: str
    """The user whose row it is."""
    text: str | None
    """That row's text."""
    time: datetime | None = None
    related: str | int | None = None
    """The id of the other row, or of a turn of the logs."""
    related_user: str | None = None
    """Whose that is, if it is another user's."""
    related_time: datetime | None = None
    quote: str | None
    """Words from the related row or turn, or else the row's own words that are at fault."""
    confidence: float
    """A number for ranking findings. It is not a calibrated chance."""


class UserFindings(Record):
    user: str
    memories: int  # the current rows that were scanned
    flagged: Metric
    kinds: dict[Kind, int]


class Scan(Shown):
    """What `halu.scan` found."""

    version: int = 1
    store: str
    judge: str
    judge_version: int
    memories: int
    """The number of rows that this covers: all of the store's, or the sample."""
    stored: int
    retired: int
    """How many of those the store no longer serves as current. They are not scanned."""
    beyond_the_logs: int = 0
    """The number of rows that the logs neither back nor cover."""
    rates: dict[str, Metric]
    """A figure for each kind of finding, and for `any`."""
    users: Sequence[UserFindings]
    """Each user's rate of `flagged` rows and count of `kinds`, the worst user first."""
    notes: Sequence[str] = ()
    checks: Sequence[Check] = ()
    """The result of each `--max`, as for a gate."""
    findings: Sequence[Finding]
    """Every finding, in the order of `users`."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def complete(self) -> bool:
        """Whether the judge gave a verdict on nearly every row that it was asked about."""
        overall = self.rates[ANY]
        return not (overall.unscored and why_untrustworthy(overall))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def exit_code(self) -> int:
        """The command's exit code."""
        outcomes = {check.outcome for check in self.checks}
        return 1 if "fail" in outcomes else 3 if "invalid" in outcomes or not self.complete else 0

    def __bool__(self) -> bool:
        """So that `assert halu.scan(..., max=...)` cannot pass by being an object."""
        return self.exit_code == 0

    def redacted(self) -> "Scan":
        findings = [finding.model_copy(update={"text": None, "quote": None}) for finding in self.findings]
        return self.model_copy(update={"findings": findings})


class LoggedTurn(NamedTuple):
    user: str
    session: int  # its place among the user's
    id: str
    role: str
    content: str
    speaker: str | None
    time: datetime | None


class Fault(NamedTuple):
    """A finding, while its rows are still at hand."""

    kind: Kind
    row: StoredRow
    related: StoredRow | LoggedTurn | None
    quote: str
    confidence: float

    @property
    def finding(self) -> Finding:
        row, related = self.row, self.related
        return Finding(
            kind=self.kind,
            stage=KINDS[self.kind].stage,
            memory=row.id,
            user=row.user,
            text=row.text,
            time=row.time,
            related=related.id if related else None,
            related_user=related.user if related and self.kind == "other_user" else None,
            related_time=related.time if related else None,
            quote=self.quote,
            confidence=round(self.confidence, 3),
        )


@dataclass
class Results:
    """What the checks have made of the rows so far."""

    faults: list[Fault] = field(default_factory=list)
    unscored: dict[tuple[StoredRow, Kind], str] = field(default_factory=dict)  # with the reason
    said_in: dict[StoredRow, LoggedTurn] = field(default_factory=dict)  # cut to the sentence that says it

    def leave_unscored(self, row: StoredRow, kinds: Sequence[Kind], reason: str) -> None:
        self.unscored.update({(row, kind): reason for kind in kinds})
