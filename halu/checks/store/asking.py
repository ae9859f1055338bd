"""How the checks put their questions to a judge."""

from collections.abc import Sequence

from halu.judges.cases import Case, obvious
from halu.judges.contract import Judge, verdicts_on
from halu.judges.registry import is_free
from halu.judges.trained.calibration import log_odds
from halu.llm.estimate import Estimate
from halu.progress import Progress
from halu.records.verdicts import Verdict

_UNSTATED = 0.8  # the confidence of a judge that gives none
_MOST = 3.0  # no reading counts for more log odds than this


class Asker:
    def __init__(self, judge: Judge, progress: Progress) -> None:
        self.judge, self.progress = judge, progress
        # Alone, halu's own judges miss too many changes and see too many, so the wording is weighed beside them.
        self.is_small = is_free(judge.name) or judge.name.startswith("cascade:")

    def __call__(self, label: str, cases: Sequence[Case]) -> list[Verdict]:
        verdicts: dict[int, Verdict] = {}
        with self.progress(label, len(cases)) as advance:
            for position, verdict in verdicts_on(self.judge, cases):
                verdicts[position] = verdict
                advance(1)
        return [verdicts[position] for position in range(len(cases))]


class Estimator(Asker):
    """Adds up what would be sent. It gives no verdicts, so what depends on one is not counted."""

    total = Estimate()

    def __call__(self, label: str, cases: Sequence[Case]) -> list[Verdict]:
        self.total += self.judge.estimate([case for case in cases if not obvious(case)])
        return [Verdict(unscored="nothing was sent")] * len(cases)


def chance_of(label: str, verdict: Verdict) -> float:
    """`label` is the task's best, or `stale`. An unscored verdict says nothing either way."""
    confidence = _UNSTATED if verdict.confidence is None else max(verdict.confidence, 0.5)
    return 0.5 if verdict.label is None else confidence if verdict.label == label else 1 - confidence


def odds_of(label: str, verdict: Verdict) -> float:
    """`chance_of` as log odds."""
    return min(max(log_odds(chance_of(label, verdict)), -_MOST), _MOST)
