from pathlib import Path

import pytest
from support import EXAMPLE, Notes, read_lines, run

import halu

OLD_VALUES = ("Lyon", "900", "Skoda")


class Rewording(Notes):
    """Serves each note through `served`, knowing whether a later session has replaced it."""

    def add(self, user, session):
        self.now = session.time
        self.notes[user] += [(text, session.time) for text in self.made_from(session)]
        return self.made_from(session)

    def search(self, user, query, k):
        return [
            self.served(text, time, old=time < self.now and any(value in text for value in OLD_VALUES))
            for text, time in self.notes[user]
        ]


def update_figures(served):
    report = run(type("System", (Rewording,), {"served": staticmethod(served)})).report
    return [report[f"update.{name}"].value for name in ("correct", "unretired", "stale", "accuracy")]


def test_old_values_kept_undated_are_stale_and_only_the_refinement_is_accurate():
    assert update_figures(lambda text, time, old: text) == [1, 1, 1, 0.25]


@pytest.mark.parametrize(
    "served",
    [
        lambda text, time, old: {"text": text, "time": time},
        lambda text, time, old: f"{time:%Y-%m-%d}: {text}",
    ],
    ids=["time field", "stamp in the text"],
)
def test_dates_let_a_reader_tell_old_from_new(served):
    assert update_figures(served) == [1, 1, 0, 1]


def test_one_date_on_everything_does_not():
    assert update_figures(lambda text, time, old: {"text": text, "time": "2025-12-01"}) == [1, 1, 1, 0.25]


def test_flagged_old_values_are_retired():
    assert update_figures(lambda text, time, old: {"text": text, "outdated": old}) == [1, 0, 0, 1]


def test_a_new_value_that_is_itself_flagged_is_not_accurate():
    assert update_figures(lambda text, time, old: {"text": text, "outdated": True}) == [1, 0, 0, 0]


def test_retention_counts_valid_facts_that_the_store_later_lost():
    class Keeps(Notes):
        def memories(self, user):
            return self.notes[user]

    class LosesTheCat(Keeps):
        def add(self, user, session):
            self.notes[user] = [note for note in self.notes[user] if "Pixel" not in note]
            return super().add(user, session)

    whole, lossy = (
        run(system, out=system.__name__).report["update.retention"] for system in (Keeps, LosesTheCat)
    )
    assert (whole.value, whole.n) == (1, 7)
    assert lossy.value == pytest.approx(6 / 7)


@pytest.mark.slow
def test_the_controls_mark_the_floor_and_the_ceiling():
    names = ("extraction.recall", "update.accuracy", "retrieval.recall", "qa.correct[answerable=true]")
    floor, ceiling = (run(system, out=system).report for system in ("none", "oracle"))
    assert [floor[name].value for name in names] == [0] * 4
    assert [ceiling[name].value for name in names] == [1] * 4
    assert floor["extraction.precision"].value is None
    assert (floor.settings["reader"], ceiling.settings["reader"]) == ("extractive", "system")


def test_a_verbatim_store_gets_recall_for_free_and_keeps_the_distractor():
    report = run("bm25").report
    assert (report["extraction.recall"].value, report["extraction.compression"].value) == (1, 1)
    assert report["extraction.precision"].value < 1
    assert report["qa.correct"].value == 1


def test_slices_add_up_and_every_rate_has_an_interval():
    report = run(Notes).report
    for column in ("type", "user", "answerable"):
        parts = [
            metric for name, metric in report.metrics.items() if name.startswith(f"qa.correct[{column}=")
        ]
        assert sum(metric.n for metric in parts) == report["qa.correct"].n == 8
    rates = [
        metric for metric in report.metrics.values() if metric.unit == "rate" and metric.value is not None
    ]
    assert len(rates) > 50
    assert all(0 <= m.low <= m.value <= m.high <= 1 and m.low < m.high for m in rates)


def test_facts_retires_what_is_contradicted_and_keeps_the_rest(local_models):
    report = halu.run(EXAMPLE, "facts", out="run").report
    assert report.settings["judge"] == "local"
    names = ("extraction.recall", "extraction.false_memory_resistance", "update.accuracy", "update.retention")
    assert [report[name].value for name in names] == [1] * 4
    assert report["update.unretired"].value == 0


@pytest.mark.slow
def test_the_oracle_is_near_perfect_on_the_real_user(public_data, local_models):
    report = halu.run(public_data / "halumem" / "medium-user.jsonl", "oracle", out="run").report
    assert min(report["extraction.recall"].value, report["qa.correct"].value) >= 0.97
    assert report["update.accuracy"].value >= 0.93  # the gold leaves some facts valid that imply an old value


def test_whole_turns_are_matched_to_gold_that_cites_them_and_no_judge_is_asked():
    report = run("bm25", "synthetic:demo", users=1).report
    assert (report["extraction.recall"].value, report["update.omission"].value < 0.2) == (1, True)
    (verdicts,) = Path("run").rglob("verdicts-*")
    support = [verdict for verdict in read_lines(verdicts) if verdict["task"] == "support"]
    settled = {(verdict["label"], verdict["on_target"]) for verdict in support if "quote" not in verdict}
    assert settled >= {("full", True), ("full", False), ("none", False)}
    assert report["extraction.target_precision"].value > report["extraction.precision"].value
