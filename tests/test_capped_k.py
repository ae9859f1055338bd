"""A system that cannot give k results says so, and so does every report of a run that asked for more."""

import json

import pytest
from support import cli, run


class Capped:
    def __init__(self, max_k=12):
        self.max_k = max_k

    def add(self, user, session):
        return []

    def search(self, user, query, k):
        return []

    def describe(self):
        return {"max_k": self.max_k}


def record(out, max_k=12, **settings):
    return run(Capped, out=out, options={"max_k": max_k}, users=1, **settings)


def printed(*arguments):
    done = cli(*arguments)
    return " ".join((done.stdout + done.stderr).split())


@pytest.mark.slow
def test_every_form_of_the_report_and_of_a_comparison_tells_of_the_cap(tmp_path):
    wide, other = record(tmp_path / "wide", k=50).path, record(tmp_path / "uncapped", None, k=50).path
    printed("export", wide, "--format", "baseline", "--out", "baseline.json")
    note = "caps k at 12: this run asked for 50"

    assert json.loads((wide / "manifest.json").read_text())["system"]["description"]["max_k"] == 12
    for format in ("text", "json", "markdown", "csv", "html"):
        assert note in printed("report", wide, "--format", format), format
        assert note in printed("compare", other, wide, "--format", format), format
    assert note in printed("compare", "baseline.json", other)
    assert note in printed("gate", wide, "--max", "system.errors=0")
    assert "caps k" not in printed("report", other)


@pytest.mark.parametrize(
    ("max_k", "settings", "asked"),
    [
        (12, {"k": 12}, None),
        (12, {"k": 5, "sweep": "k=3,30"}, 30),
        (12, {"k": 50, "stages": "extraction,update"}, None),
        (5, {"k": 5}, 10),  # for the update probes
        ("a few", {"k": 50}, None),
    ],
)
@pytest.mark.slow
def test_the_note_goes_by_what_the_runs_searches_asked_for(tmp_path, max_k, settings, asked):
    notes = record(tmp_path / "run", max_k, **settings).report.settings["notes"]
    assert [f"asked for {asked}," in note for note in notes] == ([True] if asked else [])
