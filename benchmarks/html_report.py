"""How long the HTML report of a run takes to write, to open and to use.

    halu run --dataset synthetic:medium --system bm25 --judge lexical --out runs/medium
    python benchmarks/html_report.py runs/medium

Needs playwright, and chromium on PATH. Exits 1 if the page takes over 2 seconds to open.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import process_time

from playwright.sync_api import Browser, sync_playwright

import halu
from halu.api.pages import report_page

MOST_SECONDS_TO_OPEN = 2.0
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

# Each step ends when its result has been painted. Opening counts from the start of navigation
# until the failure table has its rows.
STEPS = """async () => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const timed = async (step) => {
    const start = performance.now();
    await step();
    await painted();
    return performance.now() - start;
  };
  const until = async (selector) => {
    while (!document.querySelector(selector)) await painted();
  };
  await until("#rows tr");
  await painted();
  const open = performance.now();
  const explanation = await timed(() => {
    document.querySelector("#rows button").click();
    return until("dialog[open]");
  });
  document.getElementById("explanation").close();
  const box = document.getElementById("search");
  const search = await timed(() => {
    box.value = "the new";
    box.dispatchEvent(new Event("input"));
  });
  return { open, explanation, search };
}"""


def visit(browser: Browser, file: Path) -> dict[str, float]:
    page = browser.new_page()  # in a context of its own, so nothing is cached
    page.goto(file.as_uri())
    milliseconds = page.evaluate(STEPS)
    page.close()
    return {step: value / 1000 for step, value in milliseconds.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", type=Path, help="a run folder, or a report that is already written")
    parser.add_argument("--visits", type=int, default=5)
    arguments = parser.parse_args()
    if not (chromium := shutil.which("chromium")):
        parser.error("chromium is not on PATH")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        file = arguments.run.resolve()
        if file.is_dir():
            start, run = process_time(), halu.load(file)
            file = Path(folder) / "report.html"
            file.write_text(report_page(run), encoding="utf-8")
            print(f"{len(run.failures()):,} failures, written in {process_time() - start:.0f} CPU seconds")
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        visits = [visit(browser, file) for _ in range(arguments.visits)]
        print(f"{file.stat().st_size / 1e6:.1f} MB, Chromium {browser.version}, {os.cpu_count()} cores")
    for step in visits[0]:
        seconds = [each[step] for each in visits]
        print(f"{step}: median {median(seconds):.2f} s, slowest {max(seconds):.2f} s")
    return int(median(each["open"] for each in visits) > MOST_SECONDS_TO_OPEN)


if __name__ == "__main__":
    sys.exit(main())
