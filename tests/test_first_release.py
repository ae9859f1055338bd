"""What a user of release 20e62cd has keeps working. That release made all of `stored/20e62cd`: never regenerate it."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, cli

import halu
from halu.adapters.registry import find_adapter
from halu.judges.rules.judge import RulesJudge

EXPORTED = """Comparison Failure GateResult HaluError IncompleteError InputError Memory MemorySystem Message Metric
Question Report Run Session __version__ assert_gate compare gate judge load report run"""


@pytest.fixture(autouse=True)
def their_folder(tmp_path):
    shutil.copytree(ROOT / "tests" / "stored" / "20e62cd", tmp_path, dirs_exist_ok=True)


def stored(name):
    return json.loads(Path(name).read_text(encoding="utf-8"))


def figures(run):
    metrics = halu.report(run).metrics
    return {name: metrics[name].value for name in stored("report.json")["values"]}


def untimed(values):
    return {name: value for name, value in values.items() if not name.startswith("latency.")}


@pytest.mark.slow
def test_their_program_prints_what_it_did():
    assert set(re.findall(r"\bhalu\.(\w+)", Path("program.py").read_text())) >= set(EXPORTED.split())
    done = subprocess.run([sys.executable, "program.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    now, then = json.loads(done.stdout), stored("program-output.json")
    assert now.pop("accuracy") == pytest.approx(then.pop("accuracy"))
    assert now == then


def test_their_run_reports_explains_and_gates():
    assert figures("run") == pytest.approx(stored("report.json")["values"])
    assert halu.report("run").causes == stored("report.json")["causes"]
    assert "verdict" in cli("explain", "run", "user-1/question/2.1").stdout
    cli("gate", "run")


def test_their_run_is_complete_and_judging_it_again_only_adds_what_newer_metrics_need():
    def verdicts():
        return {
            (path, line)
            for path in Path("run").rglob("verdicts-*")
            for line in path.read_bytes().splitlines()
        }

    before, report = verdicts(), halu.report("run")
    assert report.complete and report["qa.ceiling"].value is None
    cli("judge", "run")
    after = verdicts()
    assert after > before and halu.report("run")["qa.ceiling"].value is not None
    assert figures("run") == pytest.approx(stored("report.json")["values"])
    assert "Nothing to judge" in cli("judge", "run").stderr
    for path in Path("run").rglob("verdicts-*"):
        path.unlink()
    cli("judge", "run")
    assert verdicts() == after


def test_their_unfinished_run_of_a_built_in_system_resumes():
    shutil.rmtree("run/users/0002")
    assert halu.run(out="run").recorded == ("user-2",)
    assert untimed(figures("run")) == pytest.approx(untimed(stored("report.json")["values"]))


def test_a_built_in_system_is_still_the_one_that_their_runs_name_unless_it_records_something_else():
    hashes = stored("adapter-hashes.json")
    changed = {name for name in hashes if find_adapter(name, {}, to_build=False).source_hash != hashes[name]}
    assert changed == {"letta", "mem0", "mem0-platform", "memobase", "memos", "supermemory"}


@pytest.mark.parametrize(
    ("baseline", "flags"),
    [
        ("baseline.json", ()),
        ("run", ()),
        ("baseline-weights.json", ("--judge-weights", "weights.json")),
        ("baseline-local.json", ("--judge", "local")),
    ],
)
@pytest.mark.slow
def test_their_baseline_gates_a_new_run(baseline, flags, request):
    if "local" in flags:
        request.getfixturevalue("local_models")
    cli("run", "--out", "same", *flags)
    cli("gate", "same", "--baseline", baseline)
    cli("run", "--out", "worse", "--system", "none", *flags)
    checks = halu.gate("worse", baseline=baseline).checks
    assert [check.outcome for check in checks if check.rule.metric == "update.accuracy"] == ["fail"]


def test_another_version_of_the_judge_is_not_compared(monkeypatch):
    monkeypatch.setattr(RulesJudge, "version", 2)
    result = halu.gate(halu.run(out="newer"))
    assert result.exit_code == 3
    assert "has changed its version" in result.checks[-1].reason


@pytest.mark.slow
def test_a_gate_against_their_local_baseline_judges_by_that_version_and_says_how_to_move_on(local_models):
    cli("run", "--out", "new", "--judge", "local")
    before = figures("new")
    printed = " ".join(cli("gate", "new", "--baseline", "baseline-local.json").stdout.split())
    assert "local@1" in printed
    assert "halu export new --judge local --format baseline --out baseline-local.json" in printed
    assert figures("new") == before
    assert [halu.report("new", judge=name).settings["judge_version"] for name in (None, "local@1")] == [2, 1]

    cli("export", "new", "--judge", "local", "--format", "baseline", "--out", "baseline-local.json")
    assert "local@1" not in cli("gate", "new", "--baseline", "baseline-local.json").stdout


@pytest.mark.slow
def test_judging_by_the_new_version_keeps_the_verdicts_of_the_old(local_models):
    old = halu.judge("run", "local@1").report
    assert halu.report("run", judge="local") == old
    assert halu.judge("run", "local").report.settings["judge_version"] == 2
    assert halu.report("run", judge="local@1") == old


@pytest.mark.slow
def test_weights_that_were_fitted_for_the_first_local_judge_select_it(local_models):
    cases = ROOT / "datasets" / "cases" / "stale-second-fit.jsonl"
    cli("calibrate", cases, "--judge", "local@1", "--out", "w.json")
    assert stored("w.json")["version"] == stored("weights.json")["version"]
    cli("run", "--out", "new", "--judge", "local", "--judge-weights", "w.json")
    settings = halu.report("new").settings
    assert (settings["judge_version"], settings["judge_description"]["calibrated"]) == (1, ["stale"])


def test_their_runs_quote_no_agreement_with_cases_that_the_judge_was_fitted_on():
    assert "halumem-update" in Path("run/manifest.json").read_text(encoding="utf-8")
    assert "halumem-update" not in str(halu.report("run").settings["judge_agreement"])
