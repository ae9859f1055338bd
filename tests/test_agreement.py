import random

import pytest
from sklearn.metrics import cohen_kappa_score

from halu.checks.judge.agreement import (
    ComparedCase,
    agreement,
    agreement_by_task,
    cascade_bound,
    rows_of_cases,
    rows_of_verdicts,
)
from halu.checks.judge.cases import LabelledCase
from halu.judges.cases import CoverageCase
from halu.records.verdicts import LABELS, ItemVerdict, Verdict


def row(expected, label, confidence=None, group="", id="x"):
    return ComparedCase(id, "coverage", expected, Verdict(label=label, confidence=confidence), group)


def test_counts_accuracy_and_confusion():
    pairs = [("full", "full"), ("none", "partial"), ("wrong", "none"), ("wrong", "full")]
    result = agreement([row(*pair) for pair in [*pairs, ("full", None), (None, "full")]])
    assert (result.n, result.unscored, result.unlabelled) == (4, 1, 1)
    assert (result.accuracy, result.two_way_accuracy, result.accepted) == (0.5, 0.75, 1 / 3)
    assert result.confusion == {
        "full": {"full": 1, "partial": 0, "none": 0},
        "none": {"full": 0, "partial": 1, "none": 0},
        "wrong": {"full": 1, "partial": 0, "none": 1},
    }


def test_kappa_is_scikit_learns_and_its_interval_is_seeded():
    chance = random.Random(1)
    expected = chance.choices(LABELS["coverage"], k=200)
    given = [label if chance.random() < 0.7 else chance.choice(LABELS["coverage"]) for label in expected]
    rows = [row(*pair, group=str(at % 20)) for at, pair in enumerate(zip(expected, given, strict=True))]
    result = agreement(rows)
    two_way = ([label == "full" for label in labels] for labels in (expected, given))
    assert result.kappa == pytest.approx(cohen_kappa_score(*two_way))
    assert result.kappa_low < result.kappa < result.kappa_high
    assert agreement(rows) == result != agreement(rows, seed=1)


def test_errors_that_come_by_group_widen_the_interval():
    pairs = [("full", "none"), ("none", "full")] * 20 + [("full", "full"), ("none", "none")] * 80
    grouped = agreement([row(*pair, group=str(at // 20)) for at, pair in enumerate(pairs)])
    alone = agreement([row(*pair) for pair in pairs])
    assert (grouped.resampled, alone.resampled) == ("groups", "cases")
    assert grouped.kappa_high - grouped.kappa_low > 2 * (alone.kappa_high - alone.kappa_low)


def test_a_few_cases_without_error_do_not_prove_a_judge_perfect():
    result = agreement([row("full", "full"), row("none", "none")] * 5)
    assert result.kappa == result.kappa_high == 1
    assert result.kappa_low < 0.7


def test_what_cannot_be_measured_is_none():
    wrong = agreement([row("wrong", "full"), *[row("wrong", "none")] * 3])
    assert (wrong.accepted, wrong.kappa, wrong.kappa_low) == (0.25, None, None)
    assert agreement([row("full", "full")]).accepted is None
    assert agreement([]).accuracy is None


def test_the_most_confident_two_way_errors_come_first():
    rows = [
        row("none", "partial", 1.0, id="slight"),
        row("full", "none", 0.6, id="doubtful"),
        row("none", "full", 0.9, id="sure"),
        row("full", "full", 1.0, id="right"),
    ]
    assert [each.id for each in agreement(rows).disagreements] == ["sure", "doubtful", "slight"]
    assert len(agreement(rows, worst=1).disagreements) == 1


def test_rows_from_a_case_file():
    case = CoverageCase(point="p", memories=(), group="g")
    cases = [LabelledCase(name, case, "none", "f") for name in "ab"]
    first, second = rows_of_cases(cases, [(1, Verdict(label="none"))])
    assert (first.id, first.verdict.label, second.group, second.agrees) == ("a", None, "g", True)


def test_two_judges_of_a_run_are_paired_by_item_task_and_scope():
    def verdict(task, scope, label):
        return ItemVerdict(item="u/1", task=task, scope=scope, label=label, judge="j")

    one = [verdict("coverage", "extracted", "full"), verdict("update", None, "omission")]
    other = [verdict("coverage", "context", "none"), one[0], verdict("update", None, "correct")]
    rows = rows_of_verdicts(one, other, group_of=lambda item: item[0])
    assert {each.group for each in rows} == {"u"}
    assert {task: (each.n, each.accuracy) for task, each in agreement_by_task(rows).items()} == {
        "coverage": (1, 1.0),
        "update": (1, 0.0),
    }


def test_the_cascade_bound_mends_only_what_is_passed_on():
    rows = [
        row("full", "full", 0.95),
        row("wrong", "full", 0.6),
        row("full", "none", 0.9),
        row("none", "none", 1),
    ]
    points = cascade_bound(rows, [0, 0.8, 1])
    assert [(each.passed_on, each.agreement.accuracy) for each in points] == [
        (0, 0.5),
        (0.25, 0.75),
        (0.75, 1),
    ]
