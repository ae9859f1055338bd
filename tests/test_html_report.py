import base64
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from drawn_runs import MARKUP, Listed, awkward_data, recorded
from support import cli

import halu
from halu.adapters.baselines.demo import NotebookV1, NotebookV2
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

    def open_page(html, width=1100):
        path = Path("page.html").resolve()
        path.write_text(html, encoding="utf-8")
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda r: r.url.startswith(("data:", path.as_uri())) or problems.append(r.url))
        page.goto(path.as_uri())
        if page.locator("#rows").count():
            page.locator("#rows tr").first.wait_for()
        return page

    yield open_page
    context.close()
    assert not problems


@pytest.fixture(scope="module")
def demo():
    run = recorded(NotebookV2, "synthetic:demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("halu.reports.html.pages.LONGEST_PLAIN_DATA", 0)  # packed, as a large run's data is
        return run, report_page(run)


def listed(page):
    labels = page.locator("#rows button").evaluate_all("all => all.map(button => button.ariaLabel)")
    return [label.removeprefix("Explain ") for label in labels]


def test_the_diagnosis_comes_first_and_every_chart_loads(show, demo):
    run, html = demo
    page = show(html, width=375)
    assert page.locator("section h2").all_inner_texts() == ["Diagnosis", "Charts", "Figures", "Failures"]
    assert f"Fix {run.report.diagnosis.fix_first} first" in page.locator("#diagnosis").inner_text()
    assert page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth > 0)") == [True] * 9
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_filters_and_search_find_what_the_command_line_does(show, demo):
    run, html = demo
    page, every = show(html), run.failures()
    assert listed(page) == [failure.item for failure in every[:50]]
    page.get_by_role("button", name="Show more").click()
    assert len(listed(page)) == 100
    example = next(failure for failure in every if failure.cause == "update")
    chosen = {}
    for name in ("user", "stage", "cause", "kind", "type"):
        chosen[name] = getattr(example, name)
        expected = [failure.item for failure in run.failures(**chosen)]
        page.get_by_label(name.capitalize(), exact=True).select_option(
            label=f"{chosen[name]} ({len(expected)})"
        )
        assert listed(page) == expected[:50]
    page.get_by_role("button", name="Clear the filters").click()
    page.get_by_role("searchbox").fill(example.text.upper())
    assert example.item in listed(page)
    assert len(listed(page)) < 10
    page.get_by_role("searchbox").fill(every[-1].item)
    assert every[-1].item in listed(page)
    page.get_by_role("searchbox").fill("no such words qqq")
    assert page.get_by_role("status").inner_text() == "No failures match."


def test_the_keyboard_opens_a_rows_explanation_and_comes_back(show, demo):
    run, html = demo
    page = show(html)
    page.get_by_label("User", exact=True).focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.get_by_role("dialog").wait_for()
    item = run.failures()[0].item
    told = [
        cell for block in explain(run, item) if isinstance(block, Table) for row in block.rows for cell in row
    ]
    assert page.locator("dialog[open]").locator("th, td").all_text_contents() == told
    page.keyboard.press("Escape")
    assert not page.get_by_role("dialog").is_visible()
    assert page.evaluate("document.activeElement.ariaLabel") == f"Explain {item}"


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


def test_redact_leaves_no_conversation_in_the_file():
    html = cli("report", recorded(Listed, awkward_data()).path, "--format", "html", "--redact").stdout
    pictures = [base64.b64decode(data).decode() for data in re.findall(r"svg\+xml;base64,([^\"]+)", html)]
    assert len(pictures) == 9
    everything = re.sub(r"base64,[^\"]+", "", html) + "".join(pictures)
    assert not re.findall("Quillon|Zanzibar|Yokohama|Xanthi|axolotl|motto|Seventeen", everything)
    assert "[redacted]" in html


def test_a_comparison_needs_only_a_baseline_file(show):
    with Path("before.json").open("w", encoding="utf-8") as file:
        write_baseline(recorded(NotebookV1, "synthetic:demo").data, file)
    comparison = halu.compare("before.json", recorded(NotebookV2, "synthetic:demo"))
    page = show(comparison_page(comparison))
    real = [delta.metric for delta in comparison.deltas if not delta.within_noise]
    assert real
    assert all(name in " ".join(page.locator("#runs .good, #runs .bad").all_inner_texts()) for name in real)
    assert page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth > 0)") == [True] * 6
    assert {"Latency and cost", "Not measured"} <= set(page.locator("h3").all_inner_texts())


class Down(Listed):
    def add(self, user, session):
        raise ConnectionError("the store is down")


def test_a_run_with_nothing_recorded_says_so(show):
    page = show(report_page(recorded(Down)))
    text = page.locator("main").inner_text()
    assert "Incomplete: only 0 of 2 users" in text
    assert text.count("is not drawn: no user was recorded to the end") == 9
    assert "%" not in text
