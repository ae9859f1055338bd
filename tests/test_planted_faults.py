"""The proof that blame is right: plant one bug in a memory that paraphrases, and see which stage is named."""

import os
from functools import cache
from itertools import combinations

import planted
import pytest

import halu
from halu.adapters.baselines.demo import NotebookV2
from halu.api.demo import DATASET, K
from halu.config import Config
from halu.diagnosis.checks import Check
from halu.diagnosis.traits import Trait, Way

JUDGE = "local"
WEAKER, STRONGER = 0, 1

STAGE_OF = {
    planted.Truncates: "extraction",
    planted.DropsOtherPeople: "extraction",
    planted.BelievesTheAssistant: "extraction",
    planted.Invents: "extraction",
    planted.SkipsNearDuplicates: "update",
    planted.OnlyAppends: "update",
    planted.ForgetsWhose: "update",
    planted.StaleIndex: "retrieval",
    planted.ScoreThreshold: "retrieval",
    planted.Leaks: "isolation",
    planted.Misreads: "reasoning",
}
EVERYTHING = pytest.mark.skipif(os.environ.get("HALU_TEST_SLOW") != "all", reason="set HALU_TEST_SLOW=all")

pytestmark = pytest.mark.slow


def name(value):
    return getattr(value, "__name__", None)


@pytest.fixture(scope="module")
def verdict_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("verdicts")


@pytest.fixture(autouse=True)
def one_cache_for_all(isolated, verdict_cache, monkeypatch):
    """Most cases are the same under every bug."""
    monkeypatch.setenv("HALU_CACHE_DIR", str(verdict_cache))


@pytest.fixture(scope="module")
def run_of(fetched, tmp_path_factory):
    """Tests that ask for the same run share it."""
    judge = fetched(JUDGE)

    @cache
    def recorded(system, stages, **options):
        out = tmp_path_factory.mktemp(system.__name__)
        return halu.run(
            DATASET, system, out=out, options=options, stages=stages, k=K, judge=judge, config=Config()
        )

    def run(system, level=STRONGER, *, action=True, stages=None):
        options = {"strength": system.STRENGTHS[level]} if hasattr(system, "STRENGTHS") else {}
        return recorded(system, stages, **options, **({} if action else {"action": False}))

    return run


@pytest.mark.parametrize(
    "style",
    [
        planted.Sound,
        planted.answering(planted.Sound),
        *(pytest.param(each, marks=EVERYTHING) for each in (planted.Terse, planted.KeepsHistory)),
    ],
    ids=name,
)
def test_a_sound_memory_has_nothing_to_fix(run_of, style):
    found = run_of(style).report.diagnosis
    assert found.traced >= 70
    assert (found.fix_first, found.too_close) == (None, ()), found.findings[:3]


@pytest.mark.parametrize(
    "level", [pytest.param(WEAKER, marks=EVERYTHING), STRONGER], ids=["weaker", "stronger"]
)
@pytest.mark.parametrize("bug", STAGE_OF, ids=name)
def test_the_planted_stage_is_named(run_of, bug, level):
    found = run_of(bug, level).report.diagnosis
    assert found.fix_first == STAGE_OF[bug], found.findings[:3]


@pytest.mark.parametrize("bug", [planted.Truncates, planted.SkipsNearDuplicates], ids=name)
def test_a_missed_change_is_placed_with_no_action_too(run_of, bug):
    found = run_of(bug, action=False).report.diagnosis
    assert found.fix_first == STAGE_OF[bug], found.findings[:3]


def test_the_demos_bug_is_named(run_of):
    assert run_of(NotebookV2).report.diagnosis.fix_first == "update"


@pytest.mark.parametrize(
    ("one", "other"),
    [pair for pair in combinations(STAGE_OF, 2) if len(set(map(STAGE_OF.get, pair))) == 1],
    ids=name,
)
def test_two_bugs_of_one_stage_do_not_read_the_same(run_of, one, other):
    def reading(bug):
        found = run_of(bug).report.diagnosis
        check = found.findings[0].check
        return check, {pattern.trait for pattern in found.patterns if pattern.check == check}

    assert reading(one) != reading(other)


@pytest.mark.parametrize(
    ("bug", "sign"),
    [
        (planted.Truncates, Trait.LATE),
        (planted.DropsOtherPeople, Trait.OTHER_PERSON),
        (planted.BelievesTheAssistant, Check.FALSE_CLAIM_STORED),
        (planted.Invents, Check.FALSE_MEMORY),
        (planted.SkipsNearDuplicates, Way.SKIPPED),
        (planted.OnlyAppends, Way.DATED),
        (planted.ForgetsWhose, Way.OVERWRITTEN),
        (planted.StaleIndex, Way.RETIRED_ROW),
        (planted.ScoreThreshold, Way.NO_RESULTS),
    ],
    ids=name,
)
def test_a_finding_or_a_pattern_points_at_the_root(run_of, bug, sign):
    found = run_of(bug).report.diagnosis
    checks = [finding.check for finding in found.findings if finding.clear]
    assert sign in checks + [pattern.trait for pattern in found.patterns]


@pytest.mark.parametrize("bug", [planted.StaleIndex, planted.ScoreThreshold], ids=name)
def test_stages_that_were_not_run_do_not_take_retrievals_blame(run_of, bug):
    lost = {failure.item for failure in run_of(bug).failures(stage="qa", cause="retrieval")}
    partial = run_of(bug, stages="retrieval,qa")
    causes = {failure.item: failure.cause for failure in partial.failures(stage="qa") if failure.item in lost}
    assert len(causes) >= 10
    assert set(causes.values()) <= {"retrieval", "undetermined"}, causes
    assert partial.report.diagnosis.fix_first in ("retrieval", None)


@pytest.mark.parametrize("measure", ["qa.ceiling", "qa.correct"])
@pytest.mark.parametrize(
    "bug", [planted.Truncates, planted.SkipsNearDuplicates, planted.ScoreThreshold], ids=name
)
def test_whatif_comes_near_to_what_removing_the_bug_wins(run_of, bug, measure):
    sound, broken = (
        planted.answering(each) if measure == "qa.correct" else each for each in (planted.Sound, bug)
    )

    def right(system):
        metric = run_of(system).report[measure]
        return round(metric.value * metric.n)

    really, told = right(sound) - right(broken), halu.whatif(run_of(broken), system=broken)
    assert told.measure == measure
    assert really >= 10
    assert abs(told.stages[STAGE_OF[bug]].won_back - really) <= max(2, 0.2 * really), (really, told)
