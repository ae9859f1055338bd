"""A user's own metric gets the intervals, the pairing and the gate of a built-in one."""

import numpy as np
import polars as pl
import pytest
from compared_runs import Appends, CannotFindTwo, Sound, data, run_of
from drawn_runs import recorded
from matplotlib.text import Text
from support import cli, read_lines, run, write_lines

import halu


def found(items):
    return items["delivered"]


@halu.metric(better="lower")
def context_size(items):
    return [
        len(row["context"]) * 10 if row["kind"] == "question" else None for row in items.iter_rows(named=True)
    ]


def figures(record, *keys):
    return [getattr(record, key) for key in keys]


@pytest.mark.parametrize(
    "function",
    [
        found,
        lambda items: pl.col("delivered"),
        lambda items: items.select("delivered"),
        lambda items: items["delivered"].cast(pl.Int8).to_list(),
        lambda items: items["delivered"].cast(pl.Float64).fill_null(np.nan).to_numpy(),
    ],
)
def test_a_copy_of_a_built_in_metric_has_its_figures(function):
    report = halu.report(run_of(CannotFindTwo), metrics=halu.metric(function, name="mine"))
    assert report["mine"].value == 0.75
    for part in ("", "[type=plain]"):
        assert report[f"mine{part}"] == report[f"retrieval.recall{part}"]
    assert "mine" not in run_of(CannotFindTwo).report.metrics


def test_it_is_paired_and_gated_as_the_built_in_one_is():
    before, after = run_of(Sound), run_of(CannotFindTwo)
    own, built_in = halu.compare(before, after, metrics=[found, "retrieval.recall"]).deltas
    assert own.model_copy(update={"metric": "retrieval.recall"}) == built_in
    own, built_in = halu.gate(after, baseline=before, max_drop={found: 0.02, "retrieval.recall": 0.02}).checks
    assert (own.outcome, own.change) == ("fail", built_in.change)
    assert halu.gate(after, min={found: 0.75})
    with pytest.raises(AssertionError, match=r"found is 75\.0%"):
        halu.assert_gate(after, min={found: "80%"})
    assert halu.trend(before, after, metrics=found, order="given").first_moved == {"found": "CannotFindTwo"}


def test_lower_can_be_better_and_a_number_is_no_rate():
    small, large = run_of(Sound), run_of(Appends)
    figure = halu.report(large, metrics=context_size)["context_size"]
    assert figures(figure, "value", "n", "unit", "better") == [17.5, 40, "number", "lower"]
    assert halu.gate(large, baseline=small, max_drop={context_size: 1}).outcome == "fail"
    assert halu.gate(small, baseline=large, min_gain={context_size: 5}).outcome == "pass"
    assert "17.5 (+7.5, worse)" in str(halu.compare(small, large, metrics=context_size))
    below_zero = halu.metric(lambda items: -pl.Series(context_size(items)), name="negative")
    assert halu.gate(small, min={below_zero: -10})
    written = [text.get_text() for text in halu.plot(small, large, metrics=[below_zero]).findobj(Text)]
    assert {"-10", "-17.5", "negative: higher is better"} <= set(written)


@pytest.mark.slow
def test_the_unit_is_one_for_all_runs():
    def memories(items):
        return pl.when(kind="question").then(pl.col("context").list.len())

    comparison = halu.compare(run_of(Sound), run_of(Appends), metrics=memories)
    assert [figures(each["memories"], "value", "unit") for each in comparison.reports.values()] == [
        [1, "number"],
        [1.75, "number"],
    ]


@pytest.mark.slow
def test_a_sweep_draws_it():
    swept = recorded(sweep=("k=1,2,50", "context_chars=40"))
    (line,) = halu.plot(swept, metrics=found).axes[0].get_legend_handles_labels()[0]
    assert line.get_ydata()[0] == swept.report["retrieval.recall[k=1]"].value < line.get_ydata()[-1]


@pytest.mark.slow
def test_it_pairs_on_what_is_unchanged_when_the_data_has_changed():
    rows = read_lines(data())
    first = next(n for n, row in enumerate(rows) if row["kind"] == "question")
    after = run(CannotFindTwo, write_lines("fewer.jsonl", rows[:first] + rows[first + 1 :]))

    def supported(items):
        return pl.when(kind="memory").then("score")

    names = [found, "retrieval.recall", supported, "extraction.precision"]
    deltas = [figures(d, "value", "n") for d in halu.compare(run_of(Sound), after, metrics=names).deltas]
    assert deltas == [[-10 / 39, 39], [-10 / 39, 39], [0, 70], [0, 70]]


def test_an_outage_does_not_pass_for_items_left_out():
    class Failing(Sound):
        def answer(self, user, question, context):
            if "dog" in question.text:
                raise RuntimeError("down")
            return "Short."

    (check,) = halu.gate(run(Failing, data(), users=1), min={lambda i: i["answer"] == "Short.": 0.9}).checks
    assert figures(check.figure, "value", "n", "unscored", "errors") == [1, 7, 1, 1]
    assert check.outcome == "invalid"


def test_redaction_hides_no_text_from_it():
    def names_the_dentist(items):
        return items["answer"].str.contains("Okafor")

    assert (
        halu.report(run_of(Sound), metrics=names_the_dentist, redact=True)["names_the_dentist"].value == 1 / 8
    )


@pytest.mark.slow
def test_a_baseline_file_says_that_it_has_no_items():
    cli("export", run_of(Sound).path, "--format", "baseline", "--out", "before.json")
    result = halu.gate(run_of(Sound), baseline="before.json", max_drop={found: 0.1})
    assert result.exit_code == 3
    assert "a baseline file has no questions" in result.checks[0].reason
    (untested,) = halu.compare("before.json", run_of(Sound), metrics=found).untested
    assert untested.reason.startswith("in before.json, a baseline file has no questions")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda items: 1 / 0, "raised ZeroDivisionError"),
        (lambda items: pl.col("answers"), "raised ColumnNotFoundError"),
        (lambda items: items.filter(kind="question")["score"], "gave 40. To leave a row out"),
        (lambda items: items["score"].mean(), "gave one float"),
        (lambda items: None, "gave one NoneType"),
        (lambda items: items["answer"], "gave a str"),
        (lambda items: items["score"] / 0, "gave infinity for"),
        (5, "5 is neither"),
        ([lambda items: items["score"], lambda items: items["stale"]], "Two metrics are named lambda"),
    ],
)
def test_a_faulty_function_gets_a_clear_error(function, message):
    with pytest.raises(halu.InputError, match=message):
        halu.report(run_of(Sound), metrics=function)


def test_no_value_is_not_measured_and_built_in_names_are_taken():
    assert halu.gate(run_of(Sound), min={lambda items: [None] * len(items): 0}).outcome == "invalid"
    with pytest.raises(halu.InputError, match="cannot be named"):
        halu.metric(found, name="qa.correct")
    with pytest.raises(halu.InputError, match="better is one of higher, lower"):
        halu.metric(found, better="less")
