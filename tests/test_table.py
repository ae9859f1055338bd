import csv
import io
import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from support import EXAMPLE, cli, run

import halu
from halu.analysis.results_table import results_table
from halu.api.tables import Table, entries_of
from halu.config import Config
from halu.reports.latex import latex_text

ODD = ["a_b & 50% #1 {x} $y$ ~^\\", "[x] | *y* <b>", "=1+1", "*Müller ąþ α 記憶 🙂"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    given = {
        "none": ("none", {}),
        "k20": ("bm25", {"sweep": "k=1"}),
        "k3": ("bm25", {"k": 3, "sweep": "k=1"}),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HALU_CACHE_DIR", str(folder / "cache"))
        return {
            name: run(system, "synthetic:demo", folder / name, sessions=3, stages="retrieval,qa", **settings)
            for name, (system, settings) in given.items()
        }


def column(table, metric):
    return {cell.system: cell for cell in table.cells if cell.metric == metric}


def marks(table, metric):
    return {system: cell.mark for system, cell in column(table, metric).items()}


def renamed(runs, names, datasets=("d_1 & é",)):
    entry, *_ = entries_of([runs["k3"]], None, Config()).values()
    entries = [replace(entry, system=name, dataset=dataset) for dataset in datasets for name in names]
    return Table(**dict(results_table(entries)))


@pytest.mark.slow
def test_figures_are_the_reports_and_marks_follow_the_paired_test(runs):
    table = halu.table(list(runs.values()))
    assert [each.metric for each in table.columns] == ["qa.correct", "retrieval.recall", "qa.ceiling"]
    assert marks(table, "retrieval.recall") == {"none": None, "bm25 (k=20)": "best", "bm25 (k=3)": "tied"}
    cell, figure = column(table, "retrieval.recall")["bm25 (k=3)"], runs["k3"].report["retrieval.recall"]
    assert (cell.value, cell.low, cell.high, cell.n) == (figure.value, figure.low, figure.high, figure.n)
    compared = halu.compare(runs["k20"], runs["none"], runs["k3"], metrics=["retrieval.recall"])
    assert [column(table, "retrieval.recall")[name].p for name in ("none", "bm25 (k=3)")] == pytest.approx(
        [delta.p for delta in compared.deltas]
    )
    assert "k differs" in table.warnings[0] and "3 for bm25 (k=3)" in table.warnings[0]


def test_lower_is_better_equal_values_and_what_is_not_measured(runs):
    asked = ["retrieval.context_chars", "retrieval.recall[k=1]", "update.accuracy"]
    table = halu.table(*runs.values(), metrics=asked)
    assert marks(table, asked[0]) == {"none": "best", "bm25 (k=20)": None, "bm25 (k=3)": None}
    assert marks(table, asked[1]) == {"none": None, "bm25 (k=20)": "best", "bm25 (k=3)": "best"}
    assert column(table, asked[1])["none"].status == "not measured"
    assert {(c.value, c.mark, c.reason) for c in column(table, asked[2]).values()} == {
        (None, None, "--stages left out update")
    }
    with pytest.raises(halu.InputError, match=r"Did you mean qa\.correct"):
        halu.table(runs["none"], metrics="qa.corect")


def test_a_users_own_metric_is_marked_too(runs):
    def got_something(items):
        return [
            bool(context) if kind == "question" else None for kind, context in items["kind", "context"].rows()
        ]

    table = halu.table(runs["none"], runs["k3"], metrics=got_something)
    assert marks(table, "got_something") == {"none": None, "bm25": "best"}
    assert column(table, "got_something")["none"].p < 0.001


@pytest.mark.slow
def test_runs_on_other_users_or_under_other_judges_are_not_ranked():
    class Kind:
        def decide(self, cases):
            return enumerate(halu.LABELS[case.task][0] for case in cases)

    plain = run("bm25", out="a", stages="qa")
    for other, why in (
        (run("none", out="b", stages="qa", users=1), "the data differs"),
        (run("none", out="c", stages="qa", judge=Kind()), "the judge differs"),
    ):
        table = halu.table(plain, other)
        assert why in table.warnings[0] and not any(cell.mark for cell in table.cells)
        assert all(why in table.render(format) for format in ("text", "markdown", "latex"))
    shutil.copytree("a", "twin")
    assert halu.table("a", "twin", "./a").systems == ("bm25 (a)", "bm25 (twin)")


def test_locomo_has_its_headline_without_category_5_too_and_the_note(runs):
    turn = {"speaker": "Ana", "dia_id": "D1:1", "text": "I live in Porto."}
    questions = [
        {"question": "Where does Ana live?", "answer": "Porto", "evidence": ["D1:1"], "category": 4},
        {
            "question": "Where does Bo live?",
            "adversarial_answer": "Porto",
            "evidence": ["D1:1"],
            "category": 5,
        },
    ]
    talk = {
        "speaker_a": "Ana",
        "speaker_b": "Bo",
        "session_1": [turn],
        "session_1_date_time": "4:12 pm on 3 March, 2024",
    }
    Path("lo.json").write_text(json.dumps([{"sample_id": "c", "conversation": talk, "qa": questions}]))
    both = run("none", "lo.json"), runs["none"]
    table = halu.table(both)
    assert [each.metric for each in table.columns[:2]] == ["locomo.f1", "locomo.f1[answerable=true]"]
    assert all("Category 5" in table.render(format) for format in ("text", "markdown", "latex", "methods"))
    assert halu.table(both, metrics="locomo.f1").datasets == ["lo.json"]


def test_names_stay_text_in_every_format(runs):
    table = renamed(runs, ODD)
    rows = [line for line in table.render("markdown").splitlines() if line.startswith("|")]
    assert len({line.replace("\\\\", "").replace("\\|", "").count("|") for line in rows}) == 1
    systems = {row["system"] for row in csv.DictReader(io.StringIO(table.render("csv")))}
    assert systems == {*ODD[:2], "'=1+1", ODD[3]}
    assert r"a\_b \& 50\% \#1" in table.render("latex")
    assert "&lt;b&gt;" in table._repr_html_() and len(table._repr_html_()) < 3000
    assert repr(table) == "<Table: 4 systems, 1 data set, 3 columns>"


@pytest.mark.slow
def test_the_methods_state_the_set_up():
    done = run("bm25", "synthetic:demo:7", users=4, sample=1, seed=9, sessions=1, k=6, repeats=2, stages="qa")
    text, settings = halu.table(done).render("methods"), done.report.settings
    assert text.count("\n") == 1
    for fact in (
        f"halu {halu.__version__}",
        "generated with seed 7",
        settings["dataset_sha256"][:12],
        "1 user drawn at random from the first 4 with seed 9",
        "first 1 session",
        "k=6 memories",
        "extractive reader",
        "lexical (version 1",
        "2 times",
    ):
        assert fact in text


def test_the_command(runs):
    cli("table", runs["k3"].path, "--metric", "qa.correct", "--out", "table.json")
    (cell,) = json.loads(Path("table.json").read_text())["cells"]
    assert (cell["system"], cell["dataset"], cell["mark"]) == ("bm25", "synthetic:demo", None)
    assert "not a run folder" in cli("table", EXAMPLE.parent, expect=2).stderr


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("options", ["twocolumn", "onecolumn"])
def test_a_large_table_of_odd_names_compiles_and_fits_the_page(runs, options):
    table = renamed(runs, [*ODD, *(f"system {n}" for n in range(20))], [f"data_{n}" for n in range(6)])
    Path("table.tex").write_text(table.render("latex"), encoding="utf-8")
    every = "\\par ".join(latex_text(chr(point)) for point in (*range(33, 0x400), *range(0x2010, 0x2030)))
    Path("paper.tex").write_text(
        rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{every}"
        r"\begin{table*}\input{table}\caption{Results}\end{table*}\end{document}",
        encoding="utf-8",
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], capture_output=True, stdin=subprocess.DEVNULL
    )
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0 and "Overfull" not in log and "too large" not in log, log[-1500:]
