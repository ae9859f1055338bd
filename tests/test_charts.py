import shutil
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import pytest
from drawn_runs import TYPES, Flagging, Forgetful, Listed, Opaque, awkward_data, recorded
from matplotlib.backends.backend_agg import FigureCanvasAgg
from support import Notes, cli

import halu
from halu.api.plotting import charts
from halu.reports.charts.canvas import own_settings
from halu.reports.charts.catalogue import CHARTS, Skipped
from halu.reports.wording import interval, number


def drawn(*runs, names=()):
    return {chart.name: chart for chart in charts(runs, names=names)}


def one(name, *runs):
    return drawn(*runs, names=[name])[name]


def rows(chart, table=0):
    return {row[0]: list(row[1:]) for row in chart.tables[table].rows}


def words(chart):
    return " ".join(text.get_text() for text in chart.figure.texts)


def assert_legible(chart):
    figure = chart.figure
    with own_settings():
        renderer = FigureCanvasAgg(figure).get_renderer()
        ticks = [label for axes in figure.axes for label in axes.get_xticklabels() + axes.get_yticklabels()]
        texts = [text for text in [*figure.texts, *ticks] if text.get_text()]
        boxes = [(text.get_text(), text.get_window_extent(renderer).padded(-0.5).extents) for text in texts]
    for text, (left, bottom, right, top) in boxes:
        assert 0 <= left < right <= figure.bbox.width, f"{chart.name}: {text!r} is clipped"
        assert 0 <= bottom < top <= figure.bbox.height, f"{chart.name}: {text!r} is clipped"
    for (text, a), (other, b) in combinations(boxes, 2):
        apart = a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
        assert apart, f"{chart.name}: {text!r} overlaps {other!r}"


def test_no_label_is_clipped_or_overlaps_with_six_awkward_runs():
    source = recorded(Listed, awkward_data()).path
    names = [f"$记忆$ a very long name for a nightly run of the system, variant {n}" for n in range(6)]
    found = drawn(*(halu.load(shutil.copytree(source, name)) for name in names))
    assert list(found) == list(CHARTS)
    for chart in found.values():
        assert_legible(chart)
    # Names that differ only at the end stay apart when they are cut short.
    assert all(f"variant {n}" in words(found["latency"]) for n in range(6))


def test_names_that_differ_only_in_the_middle_are_numbered():
    names = [
        f"a nightly run of the system with {option} as its option, on all of the data" for option in "xy"
    ]
    chart = one("latency", *(halu.load(shutil.copytree(recorded().path, name)) for name in names))
    assert f"1: {names[0]} 2: {names[1]}" in words(chart)


def test_one_runs_charts_are_legible_and_agree_with_its_report():
    run = recorded(Forgetful)
    report, found = run.report, drawn(run)
    for chart in found.values():
        assert_legible(chart)
    blamed = rows(found["errors-by-stage"])
    assert report.causes["update"] > 0
    for cause in ("extraction", "update", "retrieval", "reasoning"):
        assert blamed[cause][0] == f"{report.causes[cause]} of {report.diagnosis.answers}"
    correct = report["qa.correct"]
    flow = rows(found["question-flow"])
    assert flow["correct"][1:] == [number(correct.value, "rate"), interval(correct)]
    assert sum(int(row[0].replace("−", "-")) for row in flow.values()) == 2 * int(flow["correct"][0])
    recall = report["qa.correct[type=recall]"]
    assert rows(found["qa-by-type"])["recall"][1:] == [number(recall.value, "rate"), interval(recall)]
    assert rows(found["update-outcomes"], 1)["update.accuracy"][2] == interval(report["update.accuracy"])
    assert rows(found["latency"], 1)["p95"][1] == number(report["latency.search.p95"].value, "seconds")
    by_length = [row[3] for row in rows(found["history-length"]).values() if row[3] != "-"]
    assert sum(int(cell.split("n=")[1][:-1]) for cell in by_length) == correct.n
    kinds = rows(found["hallucination-kinds"]).values()
    wrong = report["qa.hallucination"]
    assert sum(int(row[0].split()[0]) for row in kinds) == round(wrong.value * wrong.n)


def test_what_was_not_measured_is_not_drawn_as_zero():
    opaque = one("errors-by-stage", recorded(Opaque))
    assert rows(opaque, 1)["facts not fully extracted"] == rows(opaque)["retrieval"] == ["", "", ""]
    partial = recorded(stages=("extraction",))
    found = drawn(partial, names=["question-flow", "update-outcomes", "errors-by-stage"])
    assert found["question-flow"] == Skipped("question-flow", "From asked to correct", "--stages left out qa")
    assert isinstance(found["update-outcomes"], Skipped)
    assert "not measured" in words(found["errors-by-stage"])
    assert "--stages left out qa" in words(one("question-flow", recorded(), partial))


@pytest.mark.parametrize(
    ("system", "old_home", "cat"),
    [
        (Listed, "1: held; 2 to 3: still held, no longer true", "1 to 3: held"),
        (Forgetful, "1: held", "1: held; 2 to 3: still true, but gone or flagged"),
        (Flagging, "1: held; 2 to 3: flagged outdated", "1: held; 2 to 3: still true, but gone or flagged"),
        (Notes, "1: held; 2: still held, no longer true; 3: not seen", "1: held; 2 to 3: not seen"),
    ],
)
def test_validity_follows_the_store(system, old_home, cat):
    chart = one("validity", recorded(system))
    facts = rows(chart)
    assert list(facts)[:2] == ["Ana lives in Lyon.", "Ana lives in Porto."]
    assert facts["Ana lives in Lyon."] == ["1", old_home]
    assert facts["Ana has a cat named Pixel."] == ["1 to 3", cat]
    assert ("store was not seen" in words(chart)) == (system is Notes)


def test_text_stays_text_and_the_callers_settings_are_kept():
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black"}):
        before = dict(matplotlib.rcParams)
        chart = one("qa-by-type", recorded(Listed, awkward_data()))
        picture = chart.render("svg")
        assert dict(matplotlib.rcParams) == before
    assert {TYPES[0], TYPES[4]} <= set(ElementTree.fromstring(picture).itertext())
    assert chart.render("svg") == picture


def test_plot_writes_each_format_and_says_what_it_skips():
    run = recorded(stages=("extraction",))
    formats = ("--format", "png", "--format", "svg", "--format", "pdf")
    chosen = ("--chart", "latency", "--chart", "qa-by-type", "--chart", "validity")
    done = cli("plot", run.path, "--out", "new/charts", *formats, *chosen, "--user", "b", "--redact")
    assert "Skipped qa-by-type: --stages left out qa." in done.stderr
    assert sorted(map(Path, done.stdout.splitlines())) == sorted(Path("new/charts").iterdir())
    assert Path("new/charts/latency.png").read_bytes().startswith(b"\x89PNG")
    assert Path("new/charts/latency.pdf").read_bytes().startswith(b"%PDF")
    validity = " ".join(ElementTree.parse("new/charts/validity.svg").getroot().itertext())
    assert "The facts of ben" in validity
    assert "euros" not in validity


def test_an_unknown_user_or_chart_is_an_error():
    with pytest.raises(halu.InputError, match=r"fits no finished user\. Did you mean ana"):
        charts([recorded()], "anna")
    with pytest.raises(halu.InputError, match="Did you mean latency"):
        charts([recorded()], names=["latencies"])
