import csv
import json
import random
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

import polars as pl
import pytest
from drawn_runs import recorded
from support import Notes, cli, run

import halu
from halu.analysis.baseline import write_baseline
from halu.analysis.moves import LabelledRun
from halu.analysis.trend import natural_order, trend_of

RECALL = "extraction.recall"


@cache
def demo():
    return recorded("bm25", "synthetic:demo", stages="extraction")


def catching(share, seed=0, **settings):
    """The demo's facts, of which about this share is caught. One seed gives each fact the same luck."""
    data, luck = demo().data, random.Random(seed)
    points = data.frames["points"]
    caught = points.with_columns(score=pl.Series([float(luck.random() < share) for _ in range(len(points))]))
    return replace(
        data, frames=data.frames | {"points": caught}, settings=data.settings | settings, measured=None
    )


def moves(*series):
    runs = [LabelledRun(str(number), data, demo().report.metrics) for number, data in enumerate(series)]
    return [(m.release, m.since, m.kind, m.direction) for m in trend_of(runs, [RECALL], "given").moves]


def baseline(name, data):
    with Path(name).open("w", encoding="utf-8") as file:
        write_baseline(data, file)
    return name


def test_noise_is_no_move():
    assert moves(*(catching(0.8, seed) for seed in range(25))) == []


def test_a_drop_and_its_mending_are_marked_where_they_happened():
    shares = [0.9] * 5 + [0.4] * 4 + [0.9] * 3
    found = moves(*(catching(share, seed) for seed, share in enumerate(shares)))
    assert found == [("5", "4", "step", "worse"), ("9", "8", "step", "better")]


def test_a_slow_drift_is_marked_once():
    ((_, *move),) = moves(*(catching(0.95 - 0.03 * number) for number in range(16)))
    assert move == ["0", "drift", "worse"]


def test_releases_in_which_nothing_changed_do_not_hide_a_move():
    assert moves(*[catching(0.9)] * 38, *[catching(0.55)] * 2) == [("38", "37", "step", "worse")]


def test_nothing_is_compared_across_a_change_of_setup_or_with_an_incomplete_run():
    good, bad = catching(0.95), catching(0.2)
    assert moves(good, catching(0.2, k=3), replace(bad, incomplete_because="it stopped"), good) == []
    assert moves(good, catching(0.2, k=3), bad) == [("2", "0", "step", "worse")]


def test_labels_are_ordered_as_versions():
    ordered = [
        "0.9",
        "1.2",
        "v1.9",
        "1.10.dev1",
        "1.10b2",
        "1.10-rc.1",
        "1.10rc10",
        "V1.10",
        "1.10.1",
        "2",
        "2b",
    ]
    assert sorted(ordered[5:] + ordered[4::-1], key=natural_order) == ordered


@pytest.fixture
def history():
    return [
        baseline("v1.10.json", catching(0.2, recorded="2025-01-01T10:00:00+00:00")),
        baseline("v1.9.json", catching(0.9, recorded="2025-01-01T11:00:00+02:00")),
        baseline("=<b>v2.json", catching(0.2, recorded="2025-03-01T00:00:00+00:00", k=3)),
    ]


def test_baselines_and_folders_are_ordered_and_changes_of_setup_are_named(history):
    shutil.copytree(demo().path, "v1.2")
    found = halu.trend([*history, "v1.2", "./v1.2"], metrics="Extraction.Recall")
    assert [each.label for each in found.releases] == ["v1.9", "v1.10", "=<b>v2", "v1.2"]
    assert found.first_moved == {RECALL: "v1.10"}
    assert [each.comparable for each in found.releases] == [True, True, False, False]
    assert "--k is 3" in found.releases[2].setup_changes[0]
    assert found.releases[3].metrics[RECALL] == demo().report[RECALL]
    by_label = halu.trend(*history[:2], "v1.2", order="label")
    assert [each.label for each in by_label.releases] == ["v1.2", "v1.9", "v1.10"]


def test_other_data_and_fewer_users_are_changes_of_setup():
    runs = run(Notes, out="a/run"), run(Notes, out="b/run", users=1), demo()
    found = halu.trend(runs, order="given", metrics=[RECALL, "qa.correct[user=ben]", "cost.add.tokens"])
    assert [each.label for each in found.releases[:2]] == ["a", "b"]
    assert (found.releases[1].comparable, found.releases[1].setup_changes) == (
        True,
        ("the number of users went from 2 to 1",),
    )
    assert "the data is not that of b" in found.releases[2].setup_changes
    assert found.untested == ("qa.correct[user=ben]", "cost.add.tokens")


@pytest.mark.slow
def test_the_table_in_each_format(history):
    printed = cli("trend", *history).stdout
    assert "extraction.recall first moved in v1.10" in printed and "new set-up" in printed
    assert max(map(len, printed.splitlines())) <= 80
    for name in ("t.json", "t.csv", "t.md"):
        assert not cli("trend", *history, "--metric", RECALL, "--out", name).stdout
    assert json.loads(Path("t.json").read_text())["first_moved"] == {RECALL: "v1.10"}
    rows = list(csv.DictReader(Path("t.csv").read_text().splitlines()))
    assert [(row["release"], row["moved"]) for row in rows] == [
        ("v1.9", ""),
        ("v1.10", "worse"),
        ("'=<b>v2", ""),
    ]
    assert "| v1.10 |" in Path("t.md").read_text() and "<b>" not in Path("t.md").read_text()


@pytest.mark.parametrize(
    ("name", "mark"),
    [("t.PNG", b"\x89PNG"), ("t.pdf", b"%PDF"), ("t.svg", b"First moved in v1.10"), ("t.html", b"<picture>")],
)
@pytest.mark.slow
def test_the_chart_goes_by_the_files_ending(history, name, mark):
    cli("trend", *history, "--out", name)
    assert mark in Path(name).read_bytes()
    assert name not in ("t.svg", "t.html") or b"<b>v2" not in Path(name).read_bytes()


def test_bad_input_is_named(history):
    assert ".png, .svg" in cli("trend", *history, "--out", "t.jpg", expect=2).stderr
    Path("notes.json").write_text("{}")
    with pytest.raises(halu.InputError, match=r"notes\.json is neither"):
        halu.trend(*history, "notes.json")
    with pytest.raises(halu.InputError, match=r"Did you mean update\.accuracy"):
        halu.trend(history, metrics="update.acuracy")
    with pytest.raises(halu.IncompleteError, match="left out update"):
        halu.trend(history, metrics="update.accuracy")
