import io
import shutil
from itertools import combinations
from pathlib import Path
from urllib.parse import parse_qs
from xml.etree import ElementTree

import matplotlib
import pytest
from drawn_runs import TYPES, Flagging, Forgetful, Listed, Opaque, awkward_data, recorded
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imread
from matplotlib.text import Text
from support import Notes, cli
from test_html_report import browser, show  # noqa: F401

import halu
from halu.api.pages import report_page
from halu.api.plotting import charts
from halu.reports.charts.catalogue import CHARTS, Skipped, draw
from halu.reports.charts.charted_run import ChartedRun
from halu.reports.charts.lettering import SMALL, own_settings
from halu.reports.charts.rendering import figure_of
from halu.reports.charts.sheets import PHONE, SIZES
from halu.reports.wording import interval, number, stage_name


class Answering(Forgetful):
    def answer(self, user, question, context):
        return "Seventeen."


class Dating(Listed):
    """Keeps old values too, but with their dates."""

    def made_from(self, session):
        return [{"text": text, "time": session.time} for text in super().made_from(session)]


class Leaking(Listed):
    def search(self, user, query, k):
        return next(iter(self.notes.values()))[::-1][:k]


def drawn(*runs, names=(), size="page"):
    return {chart.name: chart for chart in charts(runs, names=names, size=size)}


def one(name, *runs):
    return drawn(*runs, names=[name])[name]


def rows(chart, table=0):
    return {row[0]: list(row[1:]) for row in chart.tables[table].rows}


def figures(chart):
    with own_settings():
        return [figure_of(sheet, chart.size) for sheet in chart.sheets]


def words(chart):
    return " ".join(text.get_text() for figure in figures(chart) for text in figure.findobj(Text))


def assert_legible(chart):
    for figure in figures(chart):
        with own_settings():
            renderer = FigureCanvasAgg(figure).get_renderer()
            boxes = [
                (t.get_text(), t.get_window_extent(renderer).padded(-0.5).extents)
                for t in figure.findobj(Text)
                if t.get_visible() and t.get_text()
            ]
        for text, (left, bottom, right, top) in boxes:
            assert 0 <= left < right <= figure.bbox.width, f"{chart.name}: {text!r} is clipped"
            assert 0 <= bottom < top <= figure.bbox.height, f"{chart.name}: {text!r} is clipped"
        for (text, a), (other, b) in combinations(boxes, 2):
            apart = a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
            assert apart, f"{chart.name}: {text!r} overlaps {other!r}"


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.slow
def test_no_label_is_clipped_or_overlaps_with_six_awkward_runs(size):
    source = recorded(Listed, awkward_data()).path
    names = [f"$记忆$ a very long name for a nightly run of the system, variant {n}" for n in range(6)]
    found = drawn(*(halu.load(shutil.copytree(source, name)) for name in names), size=size)
    assert list(found) == list(CHARTS)
    for chart in found.values():
        assert_legible(chart)
    # Names that differ only at the end stay apart when they are cut short.
    assert all(f"variant {n}" in words(found["latency"]) for n in range(6))


@pytest.mark.parametrize(
    ("size", "width", "heights", "points"), [("slide", 40 / 3, (7.5, 7.5), 14), ("column", 3.3, (1, 8.5), 7)]
)
@pytest.mark.slow
def test_a_size_has_its_measures_and_keeps_every_figure(size, width, heights, points):
    runs = recorded(Answering), recorded(Leaking)
    found = drawn(*runs, size=size)
    assert max(len(chart.sheets) for chart in found.values()) > 1
    for name, chart in found.items():
        assert_legible(chart)
        for figure in figures(chart):
            assert figure.get_figwidth() == pytest.approx(width)
            assert heights[0] <= round(figure.get_figheight(), 6) <= heights[1]
            assert min(text.get_fontsize() for text in figure.findobj(Text)) >= points
        written = words(chart)
        if name not in ("history-length", "validity"):  # whose tables say more than the picture writes
            assert all(cell in written for table in chart.tables for row in table.rows for cell in row[-2:])


def test_names_that_differ_only_in_the_middle_are_numbered():
    names = [
        f"a nightly run of the system with {option} as its option, on all of the data" for option in "xy"
    ]
    chart = one("latency", *(halu.load(shutil.copytree(recorded().path, name)) for name in names))
    assert f"1: {names[0]} 2: {names[1]}" in words(chart)


def test_one_runs_charts_are_legible_and_agree_with_its_report():
    run = recorded(Answering)
    report, found = run.report, drawn(run)
    for chart in found.values():
        assert_legible(chart)
        assert_legible(chart.resized(PHONE))
        assert "reasoning" not in words(chart)
    blamed = rows(found["errors-by-stage"])
    assert report.causes["update"] > 0
    for cause in ("extraction", "update", "retrieval", "reasoning"):
        assert blamed[stage_name(cause)][0] == f"{report.causes[cause]} of {report.diagnosis.answers}"
    correct = report["qa.correct"]
    flow = rows(found["question-flow"])
    assert flow["correct"][1:] == [number(correct.value, "rate"), interval(correct)]
    assert sum(int(row[0].replace("−", "-")) for row in flow.values()) == 2 * int(flow["correct"][0])
    recall = report["qa.correct[type=recall]"]
    assert rows(found["qa-by-type"])["recall"][1:] == [number(recall.value, "rate"), interval(recall)]
    assert rows(found["update-outcomes"], -1)["update.accuracy"][2] == interval(report["update.accuracy"])
    assert rows(found["latency"], 1)["p95"][1] == number(report["latency.search.p95"].value, "seconds")
    by_length = found["history-length"].tables[0].rows
    assert sum(int(row[2]) for row in by_length if row[0] == "qa.correct") == correct.n
    kinds = rows(found["hallucination-kinds"]).values()
    wrong = report["qa.hallucination"]
    assert sum(int(row[0].split()[0]) for row in kinds) == round(wrong.value * wrong.n)


def test_with_the_extractive_reader_charts_are_of_the_ceiling():
    run = recorded(Forgetful)
    report, found = run.report, drawn(run)
    diagnosis, ceiling = report.diagnosis, report["qa.ceiling"]
    assert 0 < diagnosis.lost < diagnosis.traced < diagnosis.answers
    blamed = rows(found["errors-by-stage"])
    assert "answering" not in blamed
    assert blamed["update"][0] == f"{report.causes['update']} of {diagnosis.traced}"
    flow = rows(found["question-flow"])
    assert flow["qa.ceiling"] == [
        f"{diagnosis.traced - diagnosis.lost}",
        number(ceiling.value, "rate"),
        interval(ceiling),
    ]
    assert sum(int(row[0].replace("−", "-")) for row in flow.values()) == 2 * int(flow["qa.ceiling"][0])
    by_type = rows(found["qa-by-type"])
    assert list(by_type) == [*(each.name for each in diagnosis.question_types), "all questions"]
    assert by_type["all questions"][1] == number(ceiling.value, "rate")
    for name in ("history-length", "accuracy-latency"):
        assert "qa.ceiling" in words(found[name])
        assert "qa.correct" not in words(found[name])


def test_a_leak_is_drawn_as_isolation():
    run = recorded(Leaking)
    chart, foreign = one("errors-by-stage", run), run.report["retrieval.foreign"]
    assert run.report.causes["isolation"] > 0
    assert rows(chart)["isolation"][0].startswith(f"{run.report.causes['isolation']} of")
    assert rows(chart, 1)["another user's memory"][1] == number(foreign.value, "rate")
    assert "isolation" not in words(one("errors-by-stage", recorded()))


@pytest.mark.parametrize("with_data", [True, False])
def test_an_old_value_that_its_date_tells_apart_is_not_drawn_as_a_stale_one(with_data):
    runs = {"dated": recorded(Dating), "undated": recorded(Listed)}
    kept = {run.report.diagnosis.updates["old value kept"] for run in runs.values()}
    assert len(kept) == 1  # which is all that the kinds tell
    charted = [ChartedRun(name, run.report, run.data if with_data else None) for name, run in runs.items()]
    (chart,) = draw(charted, {"update-outcomes": CHARTS["update-outcomes"]})
    right = {
        name: sum(int(row[2].split()[0]) for row in chart.tables[0].rows if row[1] == name) for name in runs
    }
    accuracy = {name: run.report["update.accuracy"] for name, run in runs.items()}
    assert right == {name: round(metric.value * metric.n) for name, metric in accuracy.items()}
    assert right["dated"] > right["undated"]
    stale = {row[1]: int(row[2].split()[0]) for row in chart.tables[1].rows if "stale" in row[0]}
    assert stale == {"dated": 0, "undated": kept.pop()}


def test_a_link_finds_what_its_bar_counts():
    run = recorded(Forgetful)
    found, failures = drawn(run), [failure.model_dump() for failure in run.failures()]

    def listed(link):
        filters = parse_qs(link.address.removeprefix("#failures?"))
        return sum(all(failure[key] in values for key, values in filters.items()) for failure in failures)

    counts = {name: {str(link): listed(link) for link in chart.links} for name, chart in found.items()}
    assert [name for name in counts if not counts[name]] == ["hallucination-kinds", "latency"]  # it has none
    assert all(count for links in counts.values() for count in links.values())
    assert counts["question-flow"]["questions lost to update"] == run.report.causes["update"]
    assert counts["qa-by-type"] == {t.name: t.count for t in run.report.diagnosis.question_types if t.count}
    assert not drawn(run, recorded(), names=["question-flow"])["question-flow"].links


@pytest.mark.slow
def test_on_a_phone_the_charts_fit_follow_the_scheme_and_lead_to_their_failures(show):  # noqa: F811
    run = recorded(Answering)
    html = report_page(run)
    for scheme in ("light", "dark"):
        page = show(html, width=390, scheme=scheme)
        image = page.locator("#errors-by-stage img")
        pixels = imread(io.BytesIO(image.screenshot()))[10:-10, :, :3]
        card = page.locator("#errors-by-stage").evaluate("card => getComputedStyle(card).backgroundColor")
        assert card == "rgb({:.0f}, {:.0f}, {:.0f})".format(*pixels[0, 3] * 255)
        assert (pixels.mean() < 0.5) == (scheme == "dark")
        assert pixels.mean(axis=2).max() - pixels.mean(axis=2).min() > 0.7
    # A unit of the drawing is more than a pixel, so its smallest type has 10.
    assert image.evaluate("image => image.currentSrc != image.src")
    assert image.bounding_box()["width"] / PHONE.width * SMALL > 10
    page.locator("#charts details").evaluate_all("all => all.forEach(each => each.open = true)")
    too_wide = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
    assert page.locator("html, #charts figure, #charts .scroll").evaluate_all(too_wide) == 0
    for chart, name, count in [
        ("errors-by-stage", "questions lost to update", run.report.causes["update"]),
        ("hallucination-kinds", "answers: fabricated", len(run.failures(stage="qa", kind="fabricated"))),
    ]:
        page.locator(f"#{chart}").get_by_role("link", name=name).click()
        assert page.locator("#rows tr").count() == count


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
@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_plot_numbers_its_slides_and_names_those_that_are_left_over():
    command = ("plot", recorded().path, recorded(Forgetful).path, "--out", "charts", "--chart", "latency")
    done = cli(*command, "--size", "slide")
    assert done.stdout.split() == ["charts/latency.png", "charts/latency-2.png"]
    picture = imread("charts/latency-2.png")
    assert picture.shape[:2] == (1080, 1920)
    assert (picture[0, 0] == 1).all()
    assert "still has latency-2.png" in cli(*command).stderr
    cli(*command, "--size", "column", "--format", "pdf", "--format", "svg")
    assert b"/Type3" not in Path("charts/latency.pdf").read_bytes()
    assert "prefers-color-scheme" not in Path("charts/latency.svg").read_text()


def test_an_unknown_user_or_chart_is_an_error():
    with pytest.raises(halu.InputError, match=r"fits no finished user\. Did you mean ana"):
        charts([recorded()], "anna")
    with pytest.raises(halu.InputError, match="Did you mean latency"):
        charts([recorded()], names=["latencies"])
