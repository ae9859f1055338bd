"""A gate's result."""

from collections.abc import Iterator

from halu.analysis.gate import Check, GateResult, Outcome
from halu.reports.document import Block, Paragraph, Tone
from halu.reports.wording import figure, number

_TONES: dict[Outcome, Tone] = {"pass": "good", "fail": "bad", "inconclusive": "warning"}


def gate_document(result: GateResult) -> Iterator[Block]:
    for check in result.checks:
        yield Paragraph(f"{check.outcome.upper()}: {sentence(check)}", _TONES[check.outcome])


def sentence(check: Check) -> str:
    rule = check.rule
    if check.reason:
        return f"{rule.metric}: {check.reason}."
    bound = "at least" if rule.kind == "min" else "at most"
    return f"{rule.metric} is {figure(check.figure)}, and must be {bound} {number(rule.limit, check.figure.unit)}."
