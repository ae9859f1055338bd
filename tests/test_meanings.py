from itertools import pairwise

import pytest
from compared_runs import Appends, Sound, run_of
from support import cli

from halu.analysis.definitions import DEFINITIONS
from halu.reports.meanings import meaning_of


def test_every_metric_has_a_definition_that_fits_one_line():
    names = [*DEFINITIONS, *run_of(Sound).report.metrics, "gain.qa.correct", "control.qa.correct"]
    assert [name for name in names if not 0 < len(meaning_of(name)) <= 74] == []


def test_the_terminal_has_each_definition_under_its_metric():
    run = run_of(Appends)
    lines = cli("report", run.path).stdout.splitlines()
    under = {
        line.split()[0]: following.strip() for line, following in pairwise(lines) if line.startswith("  ")
    }
    measured = [
        name for name in DEFINITIONS if name in run.report.metrics and run.report[name].value is not None
    ]
    names = [name for name in measured if not name.startswith(("latency.", "system."))]
    assert len(names) > 20
    assert [under[name] for name in names] == list(map(meaning_of, names))
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
@pytest.mark.slow
def test_a_gap_between_accuracy_and_correct_is_explained(format):
    def report(system):
        return " ".join(cli("report", run_of(system).path, "--format", format).stdout.split())

    text = report(Appends)
    assert "update.accuracy is 100.0 points under update.correct" in text
    assert "the old value comes back too, and nothing tells a reader which is current." in text
    assert meaning_of("update.accuracy") in text
    assert "under update.correct" not in report(Sound)
