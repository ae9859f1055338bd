"""Results as Python prints them, and as a notebook shows them."""

from xml.etree import ElementTree

import pytest
from compared_runs import Appends, CannotFindTwo, Sound, data, run_of
from support import run, write_lines

import halu

MARKUP = "<img src=x onerror=1> & $a$"


def text_of(result):
    """It must be well-formed, and hold nothing but halu's own elements."""
    root = ElementTree.fromstring(result._repr_html_())
    tags = {"div", "h4", "p", "code", "pre", "table", "thead", "tbody", "tr", "th", "td"}
    assert {each.tag for each in root.iter()} <= tags
    return " ".join(root.itertext())


def scanned():
    rows = [{"id": n, "user_id": "ana", "memory": "Ana has a cat named Pixel."} for n in range(2)]
    return halu.scan(write_lines("store.jsonl", rows), judge="lexical")


RESULTS = {
    "Fix update first": lambda: run_of(Appends).report,
    "25.0% (-75.0, worse)": lambda: halu.compare([run_of(Sound), run_of(Appends)]),
    "FAIL: qa.ceiling": lambda: halu.gate(run_of(Appends), min={"qa.ceiling": 0.9}),
    "first moved in Appends": lambda: halu.trend(run_of(Sound), run_of(Appends), order="given"),
    "With perfect updates": lambda: halu.whatif(run(Appends, data(), users=1)),
    "1 of 2 rows has a finding": scanned,
}


@pytest.mark.parametrize("gist", RESULTS)
def test_a_result_is_short_and_says_what_matters(gist):
    result = RESULTS[gist]()
    assert repr(result).startswith(f"<{type(result).__name__} ")
    assert len(repr(result)) < 120
    assert gist in str(result)
    assert gist in text_of(result)
    assert len(str(result)) < 2000
    assert len(result._repr_html_()) < 6000


def test_a_run_shows_its_report_and_text_stays_text():
    class Named(CannotFindTwo):
        def __init__(self, label):
            super().__init__()

    mine = run(Named, data(), out=MARKUP, options={"label": MARKUP}, users=1)
    assert repr(mine) == f"Run(path={mine.path!r}, judge='lexical', redact=False, reviews=())"
    assert f"Named on topics.jsonl (label={MARKUP})" in text_of(mine)
    assert "retrieval.recall 75.0%" in text_of(mine)
    assert f"{MARKUP} is Named" in text_of(halu.compare(run_of(Sound), mine))


@pytest.mark.slow
def test_a_report_shows_your_own_metric_and_that_it_is_incomplete():
    class Breaks(Sound):
        def add(self, user, session):
            raise RuntimeError("x" * 5000)

    own = halu.metric(lambda items: items["delivered"], name="mine")
    assert "mine 100.0%" in text_of(halu.report(run_of(Sound), metrics=own))
    broken = run(Breaks, data(), users=1).report
    assert repr(broken).endswith("incomplete>")
    assert "Incomplete: only 0 of 1 users" in text_of(broken)
    assert len(str(broken)) < 2000


def test_in_a_notebook_the_text_is_returned_and_not_displayed(monkeypatch):
    monkeypatch.setattr("builtins.get_ipython", type("ZMQInteractiveShell", (), {}), raising=False)
    assert "Fix update first" in str(run_of(Appends).report)
