"""Fitting a task's weights to labelled cases, and measuring them by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from halu.encoders.local import LocalModels
from halu.judges.cases import Case
from halu.judges.kappa import kappa
from halu.judges.rules.evidence import Features
from halu.judges.rules.judge import conclude, examine
from halu.judges.rules.tasks import examiner
from halu.judges.rules.weighing import FittedAgreement, Weights
from halu.records.verdicts import LABELS, Verdict

_FOLDS = 10
_FREEDOM = 3.0  # scikit-learn's C, for features of the order of 1
_PRIOR_CASES = 20  # how many labelled cases the shipped weights count for, in calibration
_UNPENALISED = 30.0  # a feature scaled up by this much all but escapes the penalty


@dataclass(frozen=True)
class Example:
    """A labelled case that has been examined."""

    case: Case
    best: bool  # whether its label is the task's best one
    finding: Features | Verdict
    weight: float = 1.0


@dataclass(frozen=True)
class Fitted:
    weights: Weights  # from all the cases
    verdicts: list[Verdict]  # on each case, by weights fitted without its group


def fit(
    labelled: Sequence[tuple[Case, str]],
    models: LocalModels | None,
    sample_weights: Sequence[float] | None = None,
) -> Fitted:
    """Fit to cases of one task. The label `wrong` stands for any but the best."""
    return fit_examples(examples_of(labelled, models, sample_weights))


def examples_of(
    labelled: Sequence[tuple[Case, str]],
    models: LocalModels | None,
    sample_weights: Sequence[float] | None = None,
) -> list[Example]:
    findings = examine([case for case, _ in labelled], models)
    weights = [1.0] * len(labelled) if sample_weights is None else sample_weights
    return [
        Example(case, label == LABELS[case.task][0], finding, weight)
        for (case, label), finding, weight in zip(labelled, findings, weights, strict=True)
    ]


def fit_examples(examples: Sequence[Example], prior: Weights | None = None) -> Fitted:
    """With a `prior`, the weights move away from it only as far as the examples justify."""
    # A case with no group is one of its own.
    groups = [example.case.group or f"#{position}" for position, example in enumerate(examples)]
    fold_of = {group: number % _FOLDS for number, group in enumerate(sorted(set(groups)))}
    if prior and len(fold_of) == 1:  # one session's cases: leaving them all out would measure nothing
        folds = [position % _FOLDS for position in range(len(examples))]
    else:
        folds = [fold_of[group] for group in groups]
    without = {
        left_out: train([each for each, fold in zip(examples, folds, strict=True) if fold != left_out], prior)
        for left_out in set(folds)
    }
    verdicts = [
        conclude(each.case, each.finding, without[fold]) for each, fold in zip(examples, folds, strict=True)
    ]
    return Fitted(train(examples, prior), verdicts)


def train(examples: Sequence[Example], prior: Weights | None = None) -> Weights:
    rows = [(each.finding, each.best, each.weight) for each in examples if isinstance(each.finding, Features)]
    if prior and not rows:
        return prior
    # Which part of a case is the weakest depends on the weights, so the two are found in turn.
    weights = prior
    signs = getattr(examiner(examples[0].case.task), "SIGNS", None)
    for _ in range(3 if any(evidence.parts for evidence, _, _ in rows) else 1):
        deciding = [weights.weakest(each) if weights else (*each.parts, each)[0] for each, _, _ in rows]
        names = {name for each in deciding for name in each.features if signs is None or name in signs}
        while True:
            weights = _regress(
                deciding, sorted(names), [row[1] for row in rows], [row[2] for row in rows], prior
            )
            # A weight against its feature's meaning fits a quirk of these cases, and misleads on others.
            against = {n: weights.coefficients[n] * signs[n] for n in names} if signs and not prior else {}
            if min(against.values(), default=0) >= 0:
                break
            names.remove(min(sorted(against), key=against.__getitem__))
    assert weights
    return weights


def _regress(
    evidence: list[Features], names: list[str], best: list[bool], counts: list[float], prior: Weights | None
) -> Weights:
    from sklearn.linear_model import LogisticRegression

    table = np.array([[each.features.get(name, 0.0) for name in names] for each in evidence], dtype=float)
    if prior:
        # The prior's own log odds are a free feature, so the penalty pulls towards it and not towards
        # zero. Its opinion of each case is added as soft labels, so that one-sided labels can be fitted.
        odds, chances = (np.array([*map(each, evidence)]) for each in (prior.log_odds, prior.chance))
        table = np.tile(np.column_stack([table, odds * _UNPENALISED]), (3, 1))
        best = [*best, *[True] * len(evidence), *[False] * len(evidence)]
        counts = [*counts, *np.concatenate([chances, 1 - chances]) * _PRIOR_CASES / len(evidence)]
    model = LogisticRegression(C=_FREEDOM, solver="newton-cholesky").fit(table, best, sample_weight=counts)
    intercept, coefficients = model.intercept_[0], dict(zip(names, model.coef_[0], strict=False))
    if prior:
        trust = model.coef_[0][-1] * _UNPENALISED
        intercept += trust * prior.intercept
        for name, value in prior.coefficients.items():
            coefficients[name] = coefficients.get(name, 0.0) + trust * value
    return Weights(
        intercept=round(intercept, 4),
        coefficients={name: round(value, 4) for name, value in sorted(coefficients.items())},
    )


def agreement(
    name: str,
    examples: Sequence[Example],
    verdicts: Sequence[Verdict],
    method: Literal["cross-validated", "held out"] = "cross-validated",
) -> FittedAgreement:
    from sklearn.metrics import accuracy_score

    wanted = [example.best for example in examples]
    given = [
        verdict.label == LABELS[each.case.task][0] for each, verdict in zip(examples, verdicts, strict=True)
    ]
    measured = kappa(wanted, given)
    accuracy = round(accuracy_score(wanted, given), 3)
    return FittedAgreement(
        cases=name, n=len(examples), accuracy=accuracy, kappa=measured and round(measured, 3), method=method
    )
