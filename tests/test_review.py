"""Choosing cases, and what their labels do to a run."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from llm_server import serving, status, verdicts
from reviewed_runs import Careful, Dates, Flags, KeepsMore, KeepsSome, fill, filled, read, run_of, write
from support import cli, values

import halu
from halu.judges.cases import AnswerCase
from halu.reviews.cases import case_id


def corrected(run, sheets, metric="update.accuracy"):
    return halu.report(run, reviews=sheets)[metric].corrected


@pytest.mark.slow
def test_a_random_sheet_is_seeded_blind_and_has_every_case_of_an_item():
    cli("review", run_of().path, "--metric", "update.accuracy", "--sample", 12, "--out", "a.csv")
    rows = read("a.csv")
    assert [row["task"] for row in rows] == ["update", "stale"] * 12
    assert {row["label"] for row in rows} == {""} and "judge" not in rows[0]
    halu.review(run_of(judge=Careful), "other-judge.csv", sample=12)
    assert Path("other-judge.csv").read_bytes() == Path("a.csv").read_bytes()
    halu.review(run_of(), "seed.csv", sample=12, seed=1)
    assert {row["item"] for row in read("seed.csv")} != {row["item"] for row in rows}


@pytest.mark.parametrize(
    ("system", "metric"),
    [
        (KeepsSome, "update.accuracy"),
        (KeepsSome, "qa.correct"),
        (KeepsSome, "qa.ceiling"),
        (Dates, "update.accuracy"),  # the label `stale` is not enough: it takes the memory, for its time
        (Flags, "update.accuracy"),
    ],
)
@pytest.mark.slow
def test_labels_on_every_item_give_the_figure_of_a_flawless_judge(system, metric):
    run, truth = run_of(system), run_of(system, Careful).report[metric]
    figure = halu.report(run, reviews=filled(run, metric=metric, sample=100))[metric]
    assert figure.value == pytest.approx(truth.value) == figure.corrected.value
    assert (figure.corrected.low, figure.corrected.high) == pytest.approx((truth.low, truth.high))
    assert figure.corrected.reviewed == 60


@pytest.mark.slow
def test_a_sample_corrects_a_biased_judge_and_leaves_the_run_as_it_was():
    run = run_of()
    files = {path: path.read_bytes() for path in run.path.rglob("*") if path.is_file()}
    sheet = filled(run, sample=30)
    report = json.loads(cli("report", run.path, "--reviews", sheet, "--format", "json").stdout)
    figure = report["metrics"]["update.accuracy"]["corrected"]
    assert run.report["update.accuracy"].value == 0.8
    assert figure["low"] < 0.6 < figure["high"] and figure["high"] < 0.8 and figure["reviewed"] == 30
    assert "corrected" in report["metrics"]["update.unretired"]  # it rests on the same labels
    assert "corrected" not in report["metrics"]["qa.correct"]
    wrong = sum(
        row["task"] == "stale" and row["item"][-2:] in (".1", ".2", ".3", ".4") for row in read(sheet)
    )
    assert {each["task"]: each["agreed"] for each in report["reviews"]["agreement"]} == {
        "update": 30,
        "stale": 30 - wrong,
    }
    assert f"{30 - wrong} of 30" in cli("report", run.path, "--reviews", sheet).stdout
    assert "corrected_low" in cli("report", run.path, "--reviews", sheet, "--format", "csv").stdout
    assert files == {path: path.read_bytes() for path in run.path.rglob("*") if path.is_file()}


def test_a_report_without_reviews_neither_imports_nor_mentions_them():
    code = (
        "import sys, halu.cli; print(halu.report(sys.argv[1]).model_dump_json());"
        "assert not [name for name in sys.modules if name.startswith('halu.reviews')]"
    )
    done = subprocess.run([sys.executable, "-c", code, run_of().path], capture_output=True, check=True)
    assert b'"corrected"' not in done.stdout and b'"reviews"' not in done.stdout


@pytest.mark.slow
def test_picked_labels_replace_verdicts_and_never_enter_the_correction():
    run = run_of()
    picked, sample = (
        filled(run, "picked.csv", unsure=True, metric="update.accuracy", sample=18),
        filled(run, sample=20),
    )
    assert {row["judge"] for row in read(picked)} == {"clear (Careless, confidence 0.60)"}
    alone = halu.report(run, reviews=picked)["update.accuracy"]
    assert (alone.value, alone.corrected) == (0.5, None)
    assert corrected(run, [sample, picked]) == corrected(run, sample)
    halu.review(run, "both.csv", sample=20, reviews=picked)
    assert not any(row["label"] for row in read("both.csv") if row["sample"])


@pytest.mark.slow
def test_a_sheet_filled_from_the_top_is_a_smaller_sample_and_one_filled_by_choice_is_none():
    run = run_of()
    for name in ("top.csv", "chosen.csv", "gap.csv"):
        halu.review(run, name, sample=40)
    assert corrected(run, "top.csv") is None
    assert corrected(run, fill("top.csv", lambda n, row: n < 31)) == corrected(run, filled(run, sample=15))
    report = halu.report(
        run,
        reviews=fill("chosen.csv", lambda n, row: "town" not in row["claim"] and "dog" not in row["claim"]),
    )
    assert report["update.accuracy"].corrected is None and "no random sample" in report.reviews.notes[0]
    gap, whole = (
        corrected(run, fill("gap.csv", lambda n, row: n != 3)),
        corrected(run, filled(run, sample=40)),
    )
    assert (
        gap.reviewed == 39
        and gap.low <= whole.low
        and gap.high >= whole.high
        and gap.high - gap.low > whole.high - whole.low
    )


@pytest.mark.slow
def test_labels_carry_to_a_later_run_but_correct_it_only_once_the_changed_cases_are_labelled():
    sheet, later = filled(run_of(), sample=40), run_of(KeepsMore)
    assert corrected(run_of(name="-again"), sheet) == corrected(run_of(), sheet)
    report = halu.report(later, reviews=sheet)
    assert report.reviews.changed and report.reviews.unused and report["update.accuracy"].corrected is None
    assert halu.review(later, sheet, sample=40).unlabelled == report.reviews.unused
    assert corrected(later, fill(sheet)) == corrected(later, filled(later, "fresh.csv", sample=40))
    assert corrected(run_of(), sheet).reviewed == 40


@pytest.mark.slow
def test_samples_with_other_seeds_join_and_a_sheet_given_twice_counts_once():
    run = run_of()
    one, other = filled(run, "1.csv", sample=15, seed=1), filled(run, "2.csv", sample=15, seed=2)
    assert corrected(run, [one, other]).reviewed == len({row["item"] for row in read(one) + read(other)}) > 15
    twice = halu.report(run, reviews=[one, write("copy.csv", read(one))])
    assert twice == halu.report(run, reviews=one)


def test_a_sample_of_a_slice_corrects_that_slice_only():
    name = "qa.correct[user=user-b]"
    report = halu.report(run_of(), reviews=filled(run_of(), metric=name))
    assert (report[name].corrected.value, report["qa.correct"].corrected) == (0.6, None)


@pytest.mark.slow
def test_a_verdict_that_followed_from_an_overruled_one_is_asked_about():
    run, name = run_of(), "update.stale_in_store"
    report = halu.report(run, reviews=filled(run, metric=name))
    assert report[name].unscored == 6 and report.complete  # the banks, which were never stale
    assert halu.review(run, "sheet.csv", metric=name).unlabelled == 6
    figure = halu.report(run, reviews=fill("sheet.csv"))[name]
    assert figure.value == pytest.approx(0.4) == figure.corrected.value and not figure.unscored


@pytest.mark.slow
def test_labels_apply_to_every_repeat():
    run = run_of(name="-twice", repeats=2)
    figure = halu.report(run, reviews=filled(run))["update.accuracy"]
    assert [each.value for each in figure.repeats] == [0.6, 0.6]


@pytest.mark.slow
def test_explain_shows_the_label_and_the_verdict_that_it_replaced():
    told = cli("explain", run_of().path, "user-a/update/2.4", "--reviews", filled(run_of())).stdout
    assert "clear (reviewed; Careless said stale)" in " ".join(told.split())


@pytest.mark.slow
def test_labels_on_the_cases_that_decide_a_gate_turn_it():
    class Blind(KeepsSome):
        kept = ()

    before, after = run_of(Blind), run_of()  # the judge overlooks three of the four topics that got worse
    rules = ("--baseline", before.path, "--max-drop", "update.accuracy=0.25")
    cli("gate", after.path, *rules)
    cli("review", after.path, "--baseline", before.path, "--metric", "update.accuracy", "--out", "gate.csv")
    assert {row["item"].split("/", 1)[1] for row in read("gate.csv")} == {"update/2.6"}
    assert len(read("gate.csv")) == 6 * 2 * 2  # for each user, both verdicts of both runs
    sheets = [filled(before, "before.csv"), filled(after, "after.csv")]
    flags = [word for sheet in sheets for word in ("--reviews", sheet)]
    cli("gate", after.path, *rules, *flags, expect=1)
    (delta,) = json.loads(
        cli(
            "compare", before.path, after.path, "--metric", "update.accuracy", *flags, "--format", "json"
        ).stdout
    )["deltas"]
    assert delta["value"] == pytest.approx(-0.4)


@pytest.mark.slow
def test_a_model_fills_the_sample_and_a_person_overrules_it(monkeypatch):
    run = run_of()
    with serving(monkeypatch) as server:
        server.then = verdicts(lambda item: {"label": "correct"})
        sheet = halu.review(run, "model.csv", metric="qa.correct", sample=20, by="llm:strong")
        assert sum(len(seen.items) for seen in server.seen) == 20 and len(server.seen) <= 6
        assert (
            halu.review(run, "model.csv", metric="qa.correct", sample=20, by="llm:strong").model_labelled == 0
        )
    assert sheet.usage.tokens["strong"].total and {row["reviewer"] for row in read(sheet)} == {
        "llm:strong (model-labelled)"
    }
    figure = corrected(run, sheet, "qa.correct")
    assert (figure.value, figure.model_labelled) == (pytest.approx(1), 20)
    assert "model-labelled" in cli("report", run.path, "--reviews", "model.csv").stdout
    own = filled(run, metric="qa.correct", sample=20)
    assert corrected(run, [sheet, own], "qa.correct") == corrected(run, own, "qa.correct")


def test_what_a_model_labelled_before_an_outage_is_kept(monkeypatch):
    Path("halu.toml").write_text("[judge]\ncache = false\nconcurrency = 1\n")
    with serving(monkeypatch) as server:
        server.script, server.then = [server.then], status(401)
        with pytest.raises(halu.HaluError):
            halu.review(run_of().path, "model.csv", metric="qa.correct", sample=20, by="llm:strong")
    assert sum(bool(row["label"]) for row in read("model.csv")) == len(server.seen[0].items)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metric": "update.acuracy"}, "Did you mean update.accuracy"),
        ({"metric": "latency.add.p50"}, "no mean over items"),
        ({"metric": "retrieval.foreign"}, "nothing to review"),
        ({"unsure": True, "baseline": "x"}, "different cases"),
    ],
)
def test_what_cannot_be_reviewed_is_refused(settings, message):
    with pytest.raises(halu.InputError, match=message):
        halu.review(run_of(), "sheet.csv", **settings)
    assert not Path("sheet.csv").exists()


def test_an_empty_sheet_changes_no_figure():
    halu.review(run_of(), "sheet.csv")
    assert values(halu.report(run_of(), reviews="sheet.csv")) == values(run_of().report)


def test_a_case_keeps_its_id_since_users_commit_them():
    case = AnswerCase(question="Where?", reference="Porto", response="In Porto.", group="any")
    assert case_id(case) == "case-6d56e70d9e7cc305"
