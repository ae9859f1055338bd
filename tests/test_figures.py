"""The chart of a sweep, and charts as matplotlib figures."""

import io
import re
import shutil
from pathlib import Path

import matplotlib
import pytest
from drawn_runs import Forgetful, Listed, recorded
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.text import Text
from support import cli, run
from test_charts import assert_legible, drawn, words

import halu
from halu.reports.charts.sheets import PHONE, SIZES
from halu.studies.folder import Cell, StudyFolder, StudyRecord

SWEEP = ("k=1,2,50", "context_chars=40")


class Capped(Listed):
    def __init__(self, most=3, order="latest"):
        super().__init__()
        self.most = most

    def search(self, user, query, k):
        return super().search(user, query, k)[: self.most]


def capped(name, **options):
    return run(Capped, out=name, options=options, stages=("retrieval",))


def curves(figure, metric):
    (axes,) = (each for each in figure.axes if each.get_label() == metric)
    return {line.get_label(): line.get_xydata().tolist() for line in axes.get_legend_handles_labels()[0]}


def texts(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text))


def fonts(pdf):
    return set(re.findall(rb"/Subtype /(Type3|CIDFontType2)", pdf))


def test_a_runs_sweep_is_drawn_with_its_own_k_and_the_reports_intervals():
    swept = recorded(sweep=SWEEP)
    figure, report = halu.plot(swept), swept.report
    expected = {k: report[f"retrieval.recall[k={k}]"] for k in (1, 2)}
    expected |= {20: report["retrieval.recall"], 50: report["retrieval.recall[k=50]"]}
    assert isinstance(figure, Figure)
    assert curves(figure, "retrieval.recall") == {"Listed": [[k, m.value] for k, m in expected.items()]}
    assert expected[1].value < expected[50].value
    whiskers = [line.get_xydata().tolist() for line in figure.axes[0].lines if line.get_marker() == "_"]
    assert whiskers == [[[k, m.low], [k, m.high]] for k, m in expected.items()]
    by_budget = curves(halu.plot(swept, chart="sweep-context_chars"), "retrieval.recall")
    assert [x for x, _ in by_budget["Listed"]] == [40, 20_000]


@pytest.mark.slow
def test_runs_that_differ_in_k_make_a_curve_and_another_system_is_a_point():
    runs = [recorded(k=2), recorded(), recorded(Forgetful)]
    figure = halu.plot(runs, metrics="QA.correct")
    two, twenty, other = (each.report["qa.correct"].value for each in runs)
    assert curves(figure, "qa.correct") == {"Listed": [[2, two], [20, twenty]], "Forgetful": [[20, other]]}
    assert len(figure.axes) == 1


@pytest.mark.slow
def test_an_option_is_swept_with_the_others_held():
    runs = [capped(f"{most}{order}", most=most, order=order) for order in ("a", "b") for most in (10, 2)]
    found = drawn(*runs, capped("plain", order="a"), recorded(), names=["sweep"])
    assert list(found) == ["sweep-most", "sweep-order"]
    recall = {tuple(row[:2]): row[3] for row in found["sweep-most"].tables[0].rows}
    assert list(recall) == [
        *(("Capped, order=a", most) for most in ("2", "10", "default")),
        *(("Capped, order=b", most) for most in ("2", "10")),
    ]
    assert recall["Capped, order=b", "2"] == f"{runs[3].report['retrieval.recall'].value:.1%}"
    assert "Not drawn, as no run differs from them in most alone" in words(found["sweep-most"])


@pytest.mark.slow
def test_a_second_run_at_the_same_value_is_not_hidden():
    again = halu.load(shutil.copytree(recorded(sweep=SWEEP).path, "again"))
    lines = curves(halu.plot(recorded(sweep=SWEEP), again), "retrieval.recall")
    assert list(lines) == ["Listed (run)", "Listed (again)"]


@pytest.mark.slow
def test_awkward_values_stay_legible_in_every_size():
    orders = ["$x^$ <b>", "a very long name of some model, 2025-01-01", None, 0.5, {"a": [1]}, "W" * 40]
    runs = [capped(f"run{n}", order=order) for n, order in enumerate(orders)]
    for chart in drawn(*runs, recorded(sweep=SWEEP), names=["sweep"]).values():
        for size in (*SIZES.values(), PHONE):
            assert_legible(chart.resized(size))


@pytest.mark.slow
def test_with_nothing_varied_the_sweep_says_what_it_takes():
    assert "Errors by stage" in texts(halu.plot(recorded()))
    with pytest.raises(halu.IncompleteError, match="nothing was varied"):
        halu.plot(recorded(), recorded(Forgetful), chart="sweep")
    with pytest.raises(halu.InputError, match=r"Did you mean qa\.correct"):
        halu.plot(recorded(), metrics="qa.corect")
    with pytest.raises(halu.InputError, match="not for latency"):
        halu.plot(recorded(), chart="latency", metrics="qa.correct")
    with pytest.raises(halu.InputError, match="at least one run"):
        halu.plot([])


def test_a_figure_is_saved_with_true_type_and_changes_no_setting():
    with matplotlib.rc_context({"pdf.fonttype": 3, "text.usetex": True, "font.size": 30}):
        before = matplotlib.rcParams.copy(), matplotlib.get_backend(auto_select=False)
        figure, pdf = halu.plot(recorded(sweep=SWEEP), size="column"), io.BytesIO()
        figure.savefig(pdf, format="pdf")
        shown, _ = figure._repr_mimebundle_()
        assert dict.items(matplotlib.rcParams) == dict.items(before[0])
        assert matplotlib.get_backend(auto_select=False) == before[1]
    assert fonts(pdf.getvalue()) == {b"CIDFontType2"}
    assert shown["image/png"].startswith("iVBOR")
    with matplotlib.rc_context({"pdf.fonttype": 3}), PdfPages("pages.pdf") as pages:
        pages.savefig(figure)
    assert fonts(Path("pages.pdf").read_bytes()) == {b"Type3"}


@pytest.mark.slow
def test_a_figure_holds_all_of_a_chart_that_takes_several_slides():
    figure = halu.plot(recorded(), recorded(Forgetful), chart="latency", size="slide")
    assert figure.get_figheight() > 7.5
    assert [text.get_text() for text in figure.findobj(Text)].count("p99") == 2


@pytest.mark.slow
def test_without_the_title_a_chart_still_says_that_its_runs_differ():
    written = texts(halu.plot(recorded(), recorded(k=2), chart="latency", title=False))
    assert "Add and search latency" not in written
    assert "The runs differ in k" in written


@pytest.mark.slow
def test_the_command_draws_a_sweep_for_a_paper():
    odd = shutil.copytree(recorded(sweep=SWEEP).path, "\U0010fffd")  # which no font has
    flags = ("--chart", "sweep-k", "--chart", "latency", "--format", "pdf", "--format", "svg", "--no-title")
    cli("plot", odd, recorded().path, "--out", "figures", "--metric", "qa.correct", *flags)
    for name in ("sweep-k", "latency"):
        assert fonts(Path(f"figures/{name}.pdf").read_bytes()) == {b"CIDFontType2"}
    picture = Path("figures/sweep-k.svg").read_text()
    assert ">qa.correct<" in picture
    assert "Quality against" not in picture


@pytest.mark.slow
def test_a_study_is_drawn_under_its_own_names_and_by_data_set(caplog):
    folder, cells = StudyFolder("study"), []
    for dataset, users in (("small", 1), ("large", 2)):
        for k in (2, 20):
            cells.append(Cell(dataset=dataset, system=f"notes-k={k}", family="notes", state="started"))
            shutil.copytree(recorded(k=k, users=users).path, folder.run_of(cells[-1]))
    cells.append(Cell(dataset="small", system="down", family="down", state="failed"))
    folder.save(StudyRecord(name="study", home=".", halu="1", judge="lexical", cells=cells))
    figure = halu.plot("study", metrics="retrieval.recall")
    assert [axes.get_legend_handles_labels()[1] for axes in figure.axes] == [["notes"], ["notes"]]
    assert {"small", "large"} <= set(texts(figure).split())
    assert "down on small is not drawn" in caplog.text
    assert "notes-k=20" in texts(halu.plot("study", chart="latency", dataset="large"))
    with pytest.raises(halu.InputError, match="Choose it with dataset=: small, large"):
        halu.plot("study", chart="latency")
    written = cli("plot", "study", "--out", "new", "--chart", "validity", "--format", "svg").stdout.split()
    assert written == ["new/small-validity.svg", "new/large-validity.svg"]
