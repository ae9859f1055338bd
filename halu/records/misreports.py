"""What a system can report that halu cannot use. The run goes on, and says what it left out."""

from collections.abc import Mapping

STATUS, TOKENS, UNITS, WAITS, DESCRIPTION = "status", "tokens", "units", "wait_seconds", "description"

Misreports = dict[str, str]  # for each of those topics, what was wrong the first time

_CONSEQUENCES = {
    STATUS: "`add` returned a status or ids in place of the memories that it made, "
    "so only a `memories` hook can show what it extracted",
    TOKENS: "The tokens from `usage` cannot be right, so the system's tokens and cost are not measured",
    UNITS: "The billed units from `usage` cannot be right, so the system's cost is not measured",
    WAITS: "Some waiting times from `usage` cannot be right, so those calls' latency is the time as measured",
    DESCRIPTION: "Some of what `describe` returned cannot be stored, and is left out",
}


def warnings_from(misreports: Mapping[str, str], *, redact: bool = False) -> list[str]:
    """What was wrong may quote the system, so it is what `redact` leaves out."""
    return [
        f"{consequence}." if redact else f"{consequence}: {misreports[topic].rstrip('.')}."
        for topic, consequence in _CONSEQUENCES.items()
        if topic in misreports
    ]
