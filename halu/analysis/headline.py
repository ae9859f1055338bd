"""Names the stage to fix first, where the findings allow it.

The report opens with one of these headlines:

- **Fix isolation first**, if there is any leak between users.
- **Fix a stage first**, if its worst finding, less the judge's error, is worse than every other stage's at 95%
  confidence.
- **Too close to call**, if several stages have findings and none leads. The report says how much more data would
  tell.
- **Nothing stands out**, if there is no finding.
- **Too little was seen**, if questions are lost at a stage that the adapter does not show.

In JSON, `diagnosis.fix_first` names the stage or `isolation`, and is null for the last three.
"""

from collections.abc import Sequence
from math import ceil, hypot
from typing import NamedTuple

from halu.analysis.findings import Finding

_Z = 1.645  # one-sided 95%
MOST_TIMES_THE_DATA = 20


class Headline(NamedTuple):
    fix_first: str | None = None
    too_close: tuple[str, ...] = ()
    times_the_data: int | None = None  # that would tell them apart. None: more than `MOST_TIMES_THE_DATA`


def headline_of(findings: Sequence[Finding]) -> Headline:
    """`findings` has the strongest first. A stage is as bad as its worst check, less the judge's error."""
    worst: dict[str, Finding] = {}
    for finding in findings:
        if finding.clear and finding.stage != "undetermined":
            worst.setdefault(finding.stage, finding)
    if "isolation" in worst:
        return Headline("isolation")
    if not worst:
        return Headline()
    first, *others = worst.values()
    leads = {other.stage: _lead(first, other) for other in others}
    if not (close := {stage: lead for stage, lead in leads.items() if lead < _Z}):
        return Headline(first.stage)
    least = min(close.values())
    times = ceil((_Z / least) ** 2) if least > _Z / MOST_TIMES_THE_DATA**0.5 else None
    return Headline(None, (first.stage, *close), times)


def _lead(first: Finding, other: Finding) -> float:
    """In standard errors. A check that fails on every item still has some."""
    errors = (max(each.error, 0.5 / each.of) for each in (first, other))
    return (first.excess - other.excess) / hypot(*errors)
