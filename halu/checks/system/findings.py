"""What halu finds out about a system: from its class, and from the health check."""

from typing import Literal

from pydantic import BaseModel, computed_field

from halu.redaction import scrub

ProbeOutcome = Literal["pass", "fail", "not-measured"]


class SystemEntry(BaseModel):
    name: str
    summary: str = ""
    extra: str | None = None
    installed: bool = False  # in halu's own environment
    install: str | None = None  # the command, for a product that needs an environment of its own
    untested: str | None = None  # why the adapter has never met the real product
    hooks: tuple[str, ...] = ()
    problem: str | None = None  # why its entry point cannot be loaded


class SystemList(BaseModel):
    systems: list[SystemEntry]


class Finding(BaseModel):
    result: ProbeOutcome
    """`pass`, `fail` or `not-measured`."""
    evidence: str
    """What was seen, or why nothing could be."""
    lag_seconds: float | None = None
    """For `readiness` alone: the longest that a write took to become searchable."""


class SystemCheck(BaseModel):
    version: int = 1
    """The version of this format."""
    system: str
    """The system's name."""
    probes: dict[str, Finding]
    """The finding of each probe, by its name."""
    errors: list[str]
    """The calls that raised or timed out. The field `complete` is true if there are none."""
    users: list[str]
    """The user ids that the check used."""
    users_left: list[str]
    """Those of them that may still be in the system."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def complete(self) -> bool:
        return not self.errors

    @property
    def failed(self) -> list[str]:
        return [name for name, finding in self.probes.items() if finding.result == "fail"]

    @property
    def exit_code(self) -> int:
        return 1 if self.failed else 0 if self.complete else 3


def passed(evidence: str, lag_seconds: float | None = None) -> Finding:
    return Finding(result="pass", evidence=scrub(evidence), lag_seconds=lag_seconds)


def failed(evidence: str, lag_seconds: float | None = None) -> Finding:
    return Finding(result="fail", evidence=scrub(evidence), lag_seconds=lag_seconds)


def not_measured(reason: str) -> Finding:
    return Finding(result="not-measured", evidence=scrub(reason))


NOTHING_FOUND = not_measured("Search did not give back the facts that this probe builds on.")
