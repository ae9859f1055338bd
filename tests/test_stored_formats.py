"""What users stored under format version 1 must open in every later version. Never regenerate `stored/v1`."""

import json
import shutil

import pytest
from support import ROOT, cli, run

import halu

V1 = ROOT / "tests" / "stored" / "v1"


@pytest.fixture
def old_run(tmp_path):
    return shutil.copytree(V1 / "run", tmp_path / "old")


def test_the_run_gives_the_figures_it_gave_when_it_was_made(old_run):
    then, now = json.loads((V1 / "report.json").read_text()), halu.report(old_run)
    assert (now.complete, now.causes) == (True, then["causes"])
    assert {name: now[name].value for name in then["values"]} == pytest.approx(then["values"])
    assert "Porto" in cli("explain", old_run, "ana/update/2.1").stdout


def test_it_can_be_judged_again_and_exported(old_run):
    assert halu.judge(old_run, "lexical").report.complete
    assert "Porto" in cli("export", old_run, "--format", "halumem-results").stdout


def test_the_baseline_pairs_with_its_run_and_the_data_set_with_both(old_run):
    check = halu.gate(old_run, baseline=V1 / "baseline.json", max_drop={"update.accuracy": 0}).checks[0]
    assert (check.outcome, check.figure.n) == ("pass", 4)
    today = run("oracle", V1 / "dataset.jsonl", out="today")
    gains = {delta.metric: delta.value for delta in halu.compare(V1 / "baseline.json", today).deltas}
    assert gains["update.accuracy"] == 0.75


def test_a_newer_baseline_is_refused(old_run, tmp_path):
    newer = tmp_path / "newer.json"
    newer.write_text(json.dumps(json.loads((V1 / "baseline.json").read_text()) | {"version": 2}))
    with pytest.raises(halu.InputError, match="Upgrade halu"):
        halu.gate(old_run, baseline=newer, max_drop={"update.accuracy": 0})


def test_a_run_with_packed_listings_gives_the_figures_it_gave_when_it_was_made(tmp_path):
    stored = V1.with_name("v2")
    then, now = (
        json.loads((stored / "report.json").read_text()),
        halu.report(shutil.copytree(stored / "run", tmp_path / "r")),
    )
    assert json.loads((stored / "run" / "manifest.json").read_text())["version"] == 2
    assert (now.complete, now.causes) == (True, then["causes"])
    assert {name: now[name].value for name in then["values"]} == pytest.approx(then["values"])
