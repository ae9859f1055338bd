"""Fitting a task's weights to labelled cases, and measuring them by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from halu.encoders.local import LocalModels
from halu.judges.cases import Case
from halu.judges.fitting import PRIOR_CASES, FittedAgreement, folds_of
from halu.judges.rules.evidence import Features
from halu.judges.rules.judge import conclude, examine
from halu.judges.rules.tasks import examiner
from halu.judges.rules.weighing import Weights
from halu.records.verdicts import LABELS, Verdict

_FREEDOM = 3.0  # scikit-learn's C, for features of the order of 1
_UNPENALISED = 30.0  # a feature scaled up by this much all but escapes the penalty


@dataclass(frozen=True)
class Example:
    """A labelled case that has been examined."""

    case: Case
    best: bool  # whether its label is the task's best one
    finding: Features | Verdict


@dataclass(frozen=True)
class Fitted:
    weights: Weights  # from all the cases
    verdicts: list[Verdict]  # on each case, by weights fitted without its group


def examples_of(labelled: Sequence[tuple[Case, str]], models: LocalModels | None) -> list[Example]:
    """The label `wrong` stands for any but the best."""
    findings = examine([case for case, _ in labelled], models)
    return [
        Example(case, label == LABELS[case.task][0], finding)
        for (case, label), finding in zip(labelled, findings, strict=True)
    ]


def fit_examples(examples: Sequence[Example], prior: Weights) -> Fitted:
    """The weights move away from the `prior` only as far as the examples justify."""
    folds = folds_of([example.case for example in examples])
    without = {
        left_out: train([each for each, fold in zip(examples, folds, strict=True) if fold != left_out], prior)
        for left_out in set(folds)
    }
    verdicts = [
        conclude(each.case, each.finding, without[fold]) for each, fold in zip(examples, folds, strict=True)
    ]
    return Fitted(train(examples, prior), verdicts)


def train(examples: Sequence[Example], prior: Weights) -> Weights:
    rows = [(each.finding, each.best) for each in examples if isinstance(each.finding, Features)]
    if not rows:
        return prior
    # Which part of a case is the weakest depends on the weights, so the two are found in turn.
    weights = prior
    signs = getattr(examiner(examples[0].case.task), "SIGNS", None)
    for _ in range(3 if any(evidence.parts for evidence, _ in rows) else 1):
        deciding = [weights.weakest(each) for each, _ in rows]
        names = {name for each in deciding for name in each.features if signs is None or name in signs}
        weights = _regress(deciding, sorted(names), [best for _, best in rows], prior)
    return weights


def _regress(evidence: list[Features], names: list[str], best: list[bool], prior: Weights) -> Weights:
    from sklearn.linear_model import LogisticRegression

    table = np.array([[each.features.get(name, 0.0) for name in names] for each in evidence], dtype=float)
    # The prior's own log odds are a free feature, so the penalty pulls towards it and not towards
    # zero. Its opinion of each case is added as soft labels, so that one-sided labels can be fitted.
    odds, chances = (np.array([*map(each, evidence)]) for each in (prior.log_odds, prior.chance))
    table = np.tile(np.column_stack([table, odds * _UNPENALISED]), (3, 1))
    best = [*best, *[True] * len(evidence), *[False] * len(evidence)]
    counts = [*[1.0] * len(evidence), *np.concatenate([chances, 1 - chances]) * PRIOR_CASES / len(evidence)]
    model = LogisticRegression(C=_FREEDOM, solver="newton-cholesky").fit(table, best, sample_weight=counts)
    trust = model.coef_[0][-1] * _UNPENALISED
    intercept = model.intercept_[0] + trust * prior.intercept
    coefficients = dict(zip(names, model.coef_[0], strict=False))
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
    wanted = [example.best for example in examples]
    given = [
        verdict.label == LABELS[each.case.task][0] for each, verdict in zip(examples, verdicts, strict=True)
    ]
    return FittedAgreement.of(name, wanted, given, method)
