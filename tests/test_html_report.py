import base64
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
import reviewed_runs
from compared_runs import (
    USERS,
    Appends,
    AppendsAndMisses,
    CannotFindTwo,
    MissesTheDentist,
    ReadsTheFirst,
    Sound,
    run_of,
)
from drawn_runs import MARKUP, Listed, awkward_data, recorded
from support import cli

import halu
from halu.analysis.baseline import write_baseline
from halu.api.explaining import explain
from halu.api.pages import comparison_page, report_page
from halu.reports.document import Table

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    missing = pytest.fail if os.environ.get("HALU_TEST_REQUIRE_BROWSER") else pytest.skip
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("playwright is not installed")
    if not chromium:
        missing("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@pytest.fixture
def show(browser):
    """Opens a page from a file. It must ask for nothing, and nothing in it may fail or be blocked."""
    context, problems = browser.new_context(offline=True), []

    def open_page(html, width=1100, address="", scheme="light"):
        path = Path("page.html").resolve()
        path.write_text(html, encoding="utf-8")
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda r: r.url.startswith(("data:", path.as_uri())) or problems.append(r.url))
        page.goto(path.as_uri() + address)
        if page.locator("#rows").count():
            page.locator("#count:not(:empty)").wait_for()
        return page

    yield open_page
    context.close()
    assert not problems


@pytest.fixture(scope="module")
def faulty():
    run = run_of(AppendsAndMisses)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("halu.reports.html.pages.LONGEST_PLAIN_DATA", 0)  # packed, as a large run's data is
        return run, report_page(run)


def listed(page):
    labels = page.locator("#rows button").evaluate_all("all => all.map(button => button.ariaLabel)")
    return [label.removeprefix("Explain ") for label in labels]


def matching(page):
    return int(page.get_by_role("status").inner_text().split()[0].replace("No", "0"))


def open_story(page, row=0):
    page.locator("#rows tr").nth(row).click()
    page.get_by_role("dialog").wait_for()
    return page.get_by_role("dialog")


def compared(*sources, **limits):
    return comparison_page(halu.compare(*sources), sources, **limits)


def all_charts_load(page):
    return page.locator("img").evaluate_all(
        "all => Promise.all(all.map(image => ((image.loading = 'eager'), image.decode()))).then(done => done.length)"
    )


@pytest.mark.slow
def test_the_diagnosis_comes_first_and_every_chart_loads(show, faulty):
    page = show(faulty[1])
    assert page.locator("section > h2").all_inner_texts() == ["Diagnosis", "Charts", "Figures", "Failures"]
    assert "Fix update first" in page.locator("#diagnosis").inner_text()
    assert "qa.correct" not in page.locator("#diagnosis").inner_text()  # the extractive reader's errors
    assert all_charts_load(page)


@pytest.mark.slow
def test_a_phone_shows_every_column_of_every_table(show, faulty):
    for html in (faulty[1], compared(run_of(Sound), run_of(Appends), run_of(CannotFindTwo))):
        page = show(html, width=390)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        cut = (
            "all => all.filter(cell => cell.getBoundingClientRect().right > 390).map(cell => cell.innerText)"
        )
        assert page.locator("td:visible").evaluate_all(cut) == []


@pytest.mark.slow
def test_dark_mode_follows_the_system(show, faulty):
    def brightness(page, selector, property):
        colour = page.locator(selector).first.evaluate(f"each => getComputedStyle(each).{property}")
        return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3

    for scheme, sign in (("light", 1), ("dark", -1)):
        page = show(faulty[1], scheme=scheme)
        open_story(page)
        for part in ("body", ".card", "select", "dialog", "dialog .fault"):
            assert sign * (brightness(page, part, "backgroundColor") - brightness(page, part, "color")) > 150


@pytest.mark.slow
def test_filters_find_what_the_command_line_does(show, faulty):
    run, html = faulty
    page, left = show(html), run.failures()
    assert listed(page) == [failure.item for failure in left[:50]]
    page.get_by_role("button", name="Show more").click()
    assert listed(page) == [failure.item for failure in left[:100]]
    example = next(failure for failure in left if failure.stage == "update")
    menus = {"Stage at fault": "fault", "Verdict": "verdict", "Kind": "kind", "Type": "type", "User": "user"}
    for label, name in menus.items():
        if value := getattr(example, name):
            left = [failure for failure in left if getattr(failure, name) == value]
            page.get_by_label(label, exact=True).select_option(label=f"{value} ({len(left)})")
            assert listed(page) == [failure.item for failure in left[:50]]
    page.get_by_role("button", name="Clear the filters").click()
    assert matching(page) == len(run.failures())


@pytest.mark.slow
def test_search_takes_verdicts_printed_ids_and_curly_apostrophes(show):
    run = run_of(ReadsTheFirst)
    page = show(report_page(run))

    def found(words):
        page.get_by_role("searchbox").fill(words)
        return listed(page)

    false = [failure.item for failure in run.failures() if failure.verdict == "hallucination"]
    assert found("Hallucination") == false != []
    printed = cli("report", run.path, "--failures").stdout.split()[0]
    assert (printed, found(printed)) == ("1a5e7c3d/question/2.1:", [f"{USERS[0]}/question/2.1"])
    assert found("“QUILLON’S dog is Waffles”") == found("quillon's dog is waffles") != []
    assert found("no such words qqq") == []


@pytest.mark.slow
def test_a_row_shows_what_the_system_had_and_a_story_points_at_the_fault(show, faulty):
    page = show(faulty[1], address="#failures?stage=update&q=town")
    row = page.locator("#rows tr").first.inner_text()
    assert "new fact Quillon's town is Yokohama.\nold value My town is Zanzibar." in row
    first, memory = open_story(page).locator(".fault").all_inner_texts()
    assert first.startswith("fault of update")
    assert "My town is Zanzibar.\nfault: the old value" in memory
    page = show(faulty[1], address="#failures?kind=missed")
    assert "nearest extracted My " in page.locator("#rows tr").first.inner_text()


@pytest.mark.slow
def test_the_address_survives_a_reload_and_back_closes_the_story(show, faulty):
    page = show(faulty[1])
    page.get_by_label("Stage at fault").select_option("update")
    page.get_by_role("searchbox").fill("quillon town")
    rows, filtered = listed(page), page.url
    assert filtered.endswith("#failures?fault=update&q=quillon%20town")
    story = open_story(page).inner_text()
    assert page.url == f"{filtered}&item={rows[0]}"
    page.reload()
    assert page.get_by_role("dialog").inner_text() == story
    page.go_back()
    page.get_by_role("dialog").wait_for(state="hidden")
    assert (page.url, listed(page), page.get_by_role("searchbox").input_value()) == (
        filtered,
        rows,
        "quillon town",
    )
    page.get_by_role("link", name="Figures").click()
    page.reload()
    page.locator("#rows tr").first.wait_for()
    assert listed(page) == rows


def test_a_link_that_was_sent_opens_its_story_and_closing_stays_on_the_page(show, faulty):
    page = show(faulty[1], address="#failures?cause=update&item=1a5e7c3d/question/2.2")
    assert "What is Quillon's dog?" in page.get_by_role("dialog").inner_text()
    page.get_by_role("button", name="Close").click()
    page.wait_for_url("**/page.html#failures?cause=update")
    assert matching(page) == 30
    page.get_by_role("button", name="Questions lost to: update").click()
    assert matching(page) == len(faulty[0].failures())


def test_an_address_from_another_run_says_so(show, faulty):
    page = show(faulty[1], address="#failures?kind=<i>%&item=constructor")
    assert "does not list that item" in page.get_by_role("dialog").inner_text()
    assert (matching(page), page.locator(".chip").inner_text()) == (0, "Kind: <i>%")


@pytest.mark.slow
def test_each_link_finds_as_many_failures_as_its_line_counts(show, faulty):
    page = show(faulty[1])
    links = page.locator(":is(#diagnosis, #figures) a[href^='#failures?']:not([href*='item='])").all()
    assert len(links) > 10
    for link in links:
        line = link.evaluate("link => link.closest('p, tr').innerText")
        link.click()
        assert re.search(rf"\b{matching(page)} of |\t{matching(page)}(\t|$)", line)
        assert abs(page.locator("#failures").bounding_box()["y"]) < 100
    example = page.locator("#diagnosis a[href*='item=']").first
    example.click()
    assert page.get_by_role("dialog").inner_text().split()[0].endswith(example.inner_text()[8:])


@pytest.mark.slow
def test_missed_facts_take_in_the_changes_that_extraction_missed(show):
    class MissesTwo(Sound):
        def extract(self, session):
            return [text for text in super().extract(session) if "town" not in text and "dentist" not in text]

    page = show(report_page(run_of(MissesTwo)))
    assert "15 of 70 facts were not extracted" in page.locator(".strong").inner_text()
    page.locator(".strong a").click()
    assert matching(page) == 15
    assert sum("/update/" in item for item in listed(page)) == 5


@pytest.mark.slow
def test_keys_scroll_the_story_and_a_selection_does_not_close_it(show, faulty):
    page = show(faulty[1])
    page.set_viewport_size({"width": 1100, "height": 400})
    dialog = open_story(page)
    behind = page.evaluate("scrollY")
    for key in ("PageDown", "Tab", "End", "End"):
        page.keyboard.press(key)
    page.wait_for_timeout(400)  # scrolling is animated
    assert dialog.evaluate("each => each.scrollTop") > 0
    assert page.evaluate("scrollY") == behind
    page.mouse.move(700, 200)
    page.mouse.down()
    page.mouse.move(50, 250)
    page.mouse.up()
    assert dialog.is_visible()
    page.mouse.click(50, 250)
    assert not dialog.is_visible()


def test_the_keyboard_opens_a_rows_explanation_and_comes_back(show, faulty):
    run, html = faulty
    page = show(html)
    page.get_by_label("User", exact=True).focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.get_by_role("dialog").wait_for()
    item = run.failures()[0].item
    told = ["".join(row) for block in explain(run, item) if isinstance(block, Table) for row in block.rows]
    assert page.locator("dialog[open]").locator("tr").all_text_contents() == told
    page.keyboard.press("Escape")
    assert not page.get_by_role("dialog").is_visible()
    assert page.evaluate("document.activeElement.ariaLabel") == f"Explain {item}"


@pytest.mark.slow
def test_text_stays_text_and_a_explanation_left_out_names_its_command(show):
    run = recorded(Listed, awkward_data())
    page = show(report_page(run, most_explanations=12), width=375)
    shown = " ".join(MARKUP.split())
    assert shown in page.locator("#rows tr").first.text_content()
    page.locator("#rows tr").first.click()
    assert shown in page.locator("dialog table").first.text_content()
    page.get_by_role("button", name="Close").click()
    assert page.evaluate("window.ran") is None
    assert page.locator("img[src=x], main i, #figures b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    assert "without their explanations" in page.locator("#untold").inner_text()
    page.locator("#rows tr").nth(30).click()
    page.get_by_role("dialog").wait_for()
    assert "left out" in page.get_by_role("dialog").inner_text()
    command = shlex.split(page.locator("dialog pre").inner_text())
    assert "Seventeen" in cli(*command[1:]).stdout


@pytest.mark.slow
def test_redact_leaves_no_conversation_in_the_file():
    html = cli("report", recorded(Listed, awkward_data()).path, "--format", "html", "--redact").stdout
    pictures = [base64.b64decode(data).decode() for data in re.findall(r"svg\+xml;base64,([^\"]+)", html)]
    assert pictures
    everything = re.sub(r"base64,[^\"]+", "", html) + "".join(pictures)
    assert not re.findall("Quillon|Zanzibar|Yokohama|Xanthi|axolotl|motto|Seventeen", everything)
    assert "[redacted]" in html


@pytest.mark.parametrize("width", [1280, 390])
@pytest.mark.slow
def test_a_changed_item_opens_both_stories(show, width):
    page = show(compared(run_of(Sound), run_of(Appends)), width=width)
    assert "update.accuracy (-100.0 points)" in page.locator("#runs .bad").inner_text()
    page.locator("#runs tr", has_text="updates").get_by_role("link").click()
    assert listed(page)[0] == f"{USERS[0]}/update/2.1"
    assert matching(page) == 30
    before, after = open_story(page).locator("section").all()
    assert (before.locator(".fault").count(), after.locator(".fault").count()) == (0, 2)
    assert "My town is Yokohama" in before.inner_text()
    assert (before.bounding_box()["y"] == after.bounding_box()["y"]) == (width == 1280)


@pytest.mark.slow
def test_of_several_runs_an_item_opens_the_one_of_its_row(show):
    html = compared(run_of(Sound), run_of(MissesTheDentist), run_of(CannotFindTwo))
    page = show(html, address=f"#changes?q={USERS[0]}/question/2.8")
    open_story(page, row=1)
    page.reload()
    assert page.locator("dialog .fault th").inner_text() == "fault of retrieval"


@pytest.mark.slow
def test_a_large_comparison_lists_every_item_and_leaves_stories_out(show):
    page = show(compared(run_of(Sound), run_of(Appends), most_explanations=8))
    assert matching(page) == 60
    assert "56 items" in page.locator("#untold").inner_text()
    assert open_story(page, row=20).inner_text().count("left out") == 2


@pytest.mark.slow
def test_a_comparison_needs_only_a_baseline_file(show):
    with Path("before.json").open("w", encoding="utf-8") as file:
        write_baseline(run_of(Appends).data, file)
    page = show(compared(Path("before.json"), run_of(Sound)))
    assert page.locator("#runs").inner_text().count("Nothing stands out") == 1  # the file cannot tell
    assert all_charts_load(page)
    assert {"Latency and cost", "Not measured"} <= set(page.locator("h3").all_inner_texts())
    assert matching(page) == 60
    before, after = open_story(page).locator("section").all_inner_texts()
    assert "baseline file, which has no stories" in before
    assert "My town is Yokohama" in after


class Down(Listed):
    def add(self, user, session):
        raise ConnectionError("the store is down")


def test_a_run_with_nothing_recorded_says_so(show):
    page = show(report_page(recorded(Down)))
    text = page.locator("main").inner_text()
    assert "Incomplete: only 0 of 2 users" in text
    assert text.count("is not drawn: no user was recorded to the end") == 9
    assert "%" not in text


def mark(page, item, ask, label):
    page.evaluate("item => (location.hash = `#failures?item=${item}`)", item)
    page.get_by_role("heading", name=item).wait_for()
    page.get_by_role("group", name=ask).last.get_by_role("button", name=label, exact=True).click()


def saved(page):
    with page.expect_download() as download:
        page.get_by_role("dialog").get_by_role("button", name="Save").click()
    download.value.save_as("marks.csv")
    return reviewed_runs.read("marks.csv")


@pytest.mark.slow
def test_marks_outlive_a_reload_and_are_saved_as_a_sheet_that_carries_to_later_runs(show):
    run = reviewed_runs.run_of()
    page = show(report_page(run))
    mark(page, "user-a/update/2.4", "old value", "clear")
    mark(page, "user-b/update/2.4", "old value", "clear")
    mark(page, "user-b/update/2.4", "old value", "clear")  # which takes it back
    page.reload()
    mark(page, "user-a/question/2.10", "response", "correct")
    assert page.get_by_role("button", pressed=True).get_attribute("value") == "correct"
    rows = saved(page)
    assert [(row["item"], row["label"]) for row in rows] == [
        ("user-a/update/2.4", "clear"),
        ("user-a/question/2.10", "correct"),
    ]
    assert "Bankanew" in rows[0]["evidence"] and "Bankaold" in rows[0]["claim"]
    report = halu.report(run, reviews="marks.csv")
    assert (report["update.accuracy"].value, report["qa.correct"].value) == (49 / 60, 31 / 60)
    assert report["update.accuracy"].corrected is None
    assert (
        halu.report(reviewed_runs.run_of(reviewed_runs.KeepsMore), reviews="marks.csv").reviews.changed == 2
    )
    # This one returns other memories for the bank, and gives the same answer.
    assert halu.report(reviewed_runs.run_of(reviewed_runs.Flags), reviews="marks.csv").reviews.unused == 1

    halu.review(run, "whole.csv", reviews="marks.csv", sample=0)
    assert [row["case"][:5] for row in reviewed_runs.read("whole.csv")] == ["case-"] * 2
    assert halu.report(run, reviews="whole.csv")["update.accuracy"] == report["update.accuracy"]
    page = show(report_page(halu.load(run, reviews="whole.csv")), address="#failures?q=user-a/update/2.4")
    assert matching(page) == 0 and "2 labels changed" in page.locator("#figures").inner_text()


@pytest.mark.slow
def test_a_mark_on_the_store_holds_for_that_recording_only(show):
    run = reviewed_runs.run_of()
    page = show(report_page(run), address="#failures?item=user-a/update/2.6")
    page.get_by_role("row", name="in the store at the end").get_by_role("button", name="none").click()
    saved(page)
    assert halu.report(run, reviews="marks.csv")["update.retention"].value == 59 / 60
    assert halu.report(reviewed_runs.run_of(name="-again"), reviews="marks.csv").reviews.unused == 1


@pytest.mark.slow
def test_a_redacted_page_offers_no_marks(show):
    page = show(report_page(halu.load(reviewed_runs.run_of(), redact=True)))
    assert open_story(page).get_by_role("button").all_inner_texts() == ["Close"]
