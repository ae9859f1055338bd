import io
import json
from pathlib import Path

import pytest
from benchmark_samples import LONGMEMEVAL, answering, instance, turn, write_json
from llm_server import serving
from support import EXAMPLE, Notes, cli, read_lines, run, write_lines

import halu
from halu.adapters.baselines.bm25 import Bm25
from halu.api.exchange import export_run, import_run
from halu.benchmarks.longmemeval.scorer import forgiving_one_off, ranking_scores
from halu.errors import InputError
from halu.formats import native
from halu.inputs.datasets import read_histories

ANSWERS = {"beehives": "7", "kiln": "13 days", "dinghy": "Albatross"}


@pytest.fixture
def data():
    return write_json("lme.json", LONGMEMEVAL)


def test_sessions_are_put_in_time_order_and_the_later_evidence_supersedes(data):
    hives, kiln, _, absent = read_histories(data)
    old, new = hives.points.values()
    assert [session.time.day for session in hives.sessions] == [1, 8, 15]
    assert (old.text, new.supersedes) == ("I keep 4 beehives behind the barn.", (old.id,))
    (question,) = hives.sessions[-1].questions
    assert (question.answer, question.evidence, question.traced) == ("7", (old.id, new.id), (new.id,))
    assert kiln.sessions[-1].questions[0].time < kiln.sessions[-1].time
    assert absent.sessions[-1].questions[0].unanswerable


def test_a_question_about_the_old_value_is_traced_by_both():
    asks_back = LONGMEMEVAL[0] | {"question": "How many beehives did I keep in early March?", "answer": 4}
    (history,) = read_histories(write_json("lme.json", [asks_back]))
    assert not history.sessions[-1].questions[0].traced


def test_the_system_sees_no_gold(data):
    seen = []

    class Spy(Notes):
        def add(self, user, session):
            seen.append(repr(session))

    run(Spy, data)
    assert len(seen) == 8
    assert not any(word in text for text in seen for word in ("answer", "_abs", "knowledge-update"))


def test_a_run_has_the_official_averages_and_causes(data):
    done = run(answering(ANSWERS), data)
    report = done.report
    assert (report.settings["k"], report.settings["context_chars"]) == (1000, 60_000)
    assert report["longmemeval.accuracy"].value == 3 / 4
    assert report["longmemeval.task_average"].value == pytest.approx((1 + 1 + 1 / 2) / 3)
    assert report["longmemeval.abstention"].value == 1
    assert report["longmemeval.accuracy[type=temporal-reasoning]"].value == 1  # off by one
    assert report["retrieval.recall"].value == report["longmemeval.turn.recall_all@5"].value == 2 / 3
    assert [(failure.user, failure.cause) for failure in done.failures(stage="qa")] == [("boat", "retrieval")]
    assert "memory points" in report["extraction.precision"].reason
    assert report["update.correct"].n == 1


def test_repeating_the_old_value_is_the_fault_of_the_update():
    data = write_json("lme.json", LONGMEMEVAL[:1])
    (failure,) = run(answering({"beehives": "You keep 4 beehives."}, Notes), data).failures(stage="qa")
    assert (failure.cause, failure.kind) == ("update", "stale value")


@pytest.mark.parametrize("layout", ["{}", "[2024-03-08 10:30] user: {}"])
@pytest.mark.slow
def test_another_turn_that_sounds_like_the_evidence_is_not_the_evidence(layout):
    lookalike = "My brother said that I should plant twelve plum trees along the north fence of the orchard."
    evidence = turn("I did plant twelve plum trees along the north fence.", has_answer=True)
    asked = instance(
        "q",
        "single-session-user",
        "How many plum trees did I plant?",
        "twelve",
        {8: [turn(lookalike), evidence]},
    )

    def returning(text):
        return type("Fixed", (Notes,), {"search": lambda self, user, query, k: [layout.format(text)]})

    data = write_json("lme.json", [asked])
    texts = (lookalike, evidence["content"], "The user planted twelve plum trees along the north fence.")
    recalls = [
        run(returning(text), data, f"run{n}").report["retrieval.recall"].value for n, text in enumerate(texts)
    ]
    assert recalls == [0, 1, 1]


def test_sessions_are_ranked_by_their_first_gold_turn():
    filler = [turn(f"Remark number {n} is about nothing.") for n in range(4)]
    sessions = {1: filler, 8: [turn("My canoe is painted dark green.", has_answer=True)]}
    data = write_json("lme.json", [instance("q", "multi-session", "What colour?", "green", sessions)])
    everything = type("InOrder", (Bm25,), {"search": lambda self, user, query, k: self.memories(user)})
    report = run(everything, data).report
    assert [report[f"longmemeval.turn.recall_all@{k}"].value for k in (3, 5)] == [0, 1]
    assert [report[f"longmemeval.session.recall_all@{k}"].value for k in (1, 3)] == [0, 1]


def test_ranking_scores_use_the_benchmarks_discount():
    assert ranking_scores([2])["ndcg_any@3"] == 1
    scores = ranking_scores([4, None])
    assert (scores["recall_any@3"], scores["recall_any@5"], scores["recall_all@50"]) == (0, 1, 0)
    assert scores["ndcg_any@5"] == 0.5 / 2


@pytest.mark.parametrize(
    ("reference", "response", "judged_against"),
    [
        ("Six weeks", "It was 7 weeks.", "7 weeks"),
        ("12 days", "14 days", "12 days"),
        ("12 days", "13 weeks", "12 days"),
        ("12 days", "Either 13 days or 40 days.", "12 days"),
        ("12 hours", "13 hours", "12 hours"),
    ],
)
def test_only_one_count_that_is_off_by_one_is_forgiven(reference, response, judged_against):
    assert forgiving_one_off(reference, response) == judged_against


def test_an_llm_judge_is_told_each_types_rule(data, monkeypatch):
    with serving(monkeypatch) as server:
        run(answering(ANSWERS | {"yacht": "You have no yacht."}), data, judge="llm:test", stages="qa")
    rules = [item["rule"] for seen in server.seen for item in seen.items.values() if item["task"] == "answer"]
    assert rules == ["latest_value", "off_by_one", "contains_answer", "cannot_be_answered"]
    assert all(f"- {rule}:" in seen.text for rule, seen in zip(rules, server.seen, strict=True))


@pytest.mark.slow
def test_its_metrics_gate_against_a_baseline_file_and_stay_out_of_other_reports(data):
    with Path("baseline.json").open("w") as file:
        export_run(run(answering(ANSWERS), data), "baseline", file)
    limits = dict.fromkeys(
        ("longmemeval.accuracy", "longmemeval.task_average", "longmemeval.turn.ndcg_any@5"), 0.02
    )
    assert halu.gate("run", baseline="baseline.json", max_drop=limits)
    assert not halu.gate("run", min={"longmemeval.accuracy[type=single-session-user]": 0.9})
    assert not [name for name in run("bm25", EXAMPLE, "other").report.metrics if name.startswith("lo")]


def test_a_converted_file_runs_the_same(data):
    with Path("native.jsonl").open("w") as file:
        native.write(read_histories(data), file)
    assert list(read_histories(Path("native.jsonl"))) == list(read_histories(data))


@pytest.mark.slow
def test_hypotheses_go_out_and_come_back_with_the_official_verdicts(data):
    export_run(run(answering(ANSWERS), data), "longmemeval", text := io.StringIO())
    rows = [json.loads(line) for line in text.getvalue().splitlines()]
    assert rows[1] == {"question_id": "kiln", "hypothesis": "13 days"}
    labelled = [row | {"autoeval_label": {"model": "m", "label": row is rows[0]}} for row in rows[:3]]
    printed = cli("import", write_lines("h.jsonl", labelled), "--dataset", data, "--out", "back").stdout
    assert "1 of 4 questions have no answer" in printed
    report = halu.report("back")
    assert report.complete
    assert (report["longmemeval.accuracy"].value, report["retrieval.recall"].value) == (1 / 3, None)
    assert halu.judge("back", judge="lexical").report["longmemeval.accuracy"].value == 2 / 3
    assert read_lines("h.jsonl") == labelled


def test_an_import_needs_the_right_data_set(data):
    answers = write_lines("h.jsonl", [{"question_id": "other", "hypothesis": "x"}])
    with pytest.raises(InputError, match="--dataset"):
        import_run(answers, out=Path("run"))
    with pytest.raises(InputError, match="answers no question"):
        import_run(answers, out=Path("run"), dataset=data)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"haystack_dates": []}, "haystack_dates has 0 entries"),
        ({"question_date": "soon"}, "field question_date"),
        ({"haystack_sessions": [[{"role": "user"}]] * 3}, r"haystack_sessions\[0\]\[0\].content"),
    ],
)
def test_a_broken_instance_is_named(change, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        list(read_histories(write_json("lme.json", [LONGMEMEVAL[0] | change])))


def test_the_real_sample_is_read_whole(public_data):
    histories = list(read_histories(public_data / "longmemeval" / "s-sample.json.gz"))
    questions = [history.sessions[-1].questions[0] for history in histories]
    assert (len(questions), sum(q.unanswerable for q in questions)) == (32, 2)
    assert sum(len(q.evidence) for q in questions) == 50
