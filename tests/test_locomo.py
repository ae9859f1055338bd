import pytest
from benchmark_samples import LOCOMO, answering, write_json
from support import run

from halu.benchmarks.errata import Errata
from halu.benchmarks.locomo.scorer import score
from halu.errors import InputError
from halu.inputs.datasets import read_histories
from halu.reports import terminal
from halu.reports.overview import overview

SYSTEM = answering({"cello": "In Ghent.", "When": "2021", "sports": "fencing"})
WRONG_YEAR = {
    "question": "When did the parrot turn nine?",
    "golden_answer": "2020",
    "error_type": "TEMPORAL_ERROR",
    "correct_answer": "2021",
}
WRONG_TURN = {
    "question": LOCOMO["qa"][2]["question"],
    "error_type": "WRONG_CITATION",
    "correct_evidence": ["D2:2"],
}


@pytest.fixture
def data():
    return write_json("locomo.json", [LOCOMO])


def test_two_people_captions_observations_and_untidy_citations(data):
    (history,) = read_histories(data)
    first, last = history.sessions
    assert [(m.role, m.speaker) for m in first.messages] == [("user", "Odile"), ("user", "Bram")]
    assert first.messages[0].content.endswith("[Photo: a cello beside a red chair]")
    assert (first.time.hour, [point.turns for point in first.points]) == (16, [("D2:2",), ("D2:1",)])
    assert [q.evidence for q in last.questions] == [("D2:1",), ("D2:2",), ("D10:1", "D2:2"), ("D2:1",)]
    assert (last.questions[3].unanswerable, last.questions[3].answer) == (True, "")


def test_both_releases_give_the_same_history(data):
    flat = {"qa": LOCOMO["qa"], **LOCOMO["conversation"], **LOCOMO["observation"]}
    assert list(read_histories(write_json("7.json", flat))) == list(read_histories(data))


@pytest.mark.parametrize(
    ("category", "response", "reference", "expected"),
    [
        ("single-hop", "The dogs, and running!", "dog runs", 1),
        ("single-hop", "red red boat", "red car", 0.4),
        ("temporal", "", "2021", 0),
        ("open-domain", "yes", "Yes; she likes it", 1),
        ("multi-hop", "chess, golf, polo", "golf, darts", 0.5),
        ("adversarial", "That is NOT mentioned.", "", 1),
        ("adversarial", "I don't know.", "", 1),
        ("adversarial", "Ghent", "", 0),
        ("adversarial", "", "", 0),
    ],
)
def test_the_score_of_each_category(category, response, reference, expected):
    assert score(category, response, reference) == pytest.approx(expected)


def test_a_run_has_f1_with_and_without_category_5_and_says_so(data):
    report = run(SYSTEM, data).report
    assert report["locomo.f1"].value == pytest.approx((2 / 3 + 0 + 1 / 2 + 1) / 4)
    assert report["locomo.f1[answerable=true]"].value == pytest.approx((2 / 3 + 0 + 1 / 2) / 3)
    assert report["locomo.evidence_recall"].value == pytest.approx((1 + 1 + 1 / 2) / 3)
    assert report["extraction.recall"].n == 2
    assert report["update.accuracy"].reason == "the data has no marked updates"
    assert "Category 5 (adversarial) is counted: 1 of 4" in terminal.render(overview(report))
    assert "corrected.locomo.f1" not in report.metrics
    without = write_json("four.json", [LOCOMO | {"qa": LOCOMO["qa"][:3]}])
    assert "is not counted" in run(SYSTEM, without, "other").report.settings["notes"][0]


def test_errata_add_corrected_scores_and_change_no_raw_one(data):
    raw = run(SYSTEM, data, "raw")
    marked = run(SYSTEM, data, errata=write_json("errata.json", [WRONG_YEAR, WRONG_TURN]))
    for name in ("locomo.f1", "locomo.evidence_recall", "qa.correct", "retrieval.recall"):
        assert marked.report[name] == raw.report[name]
    for name in ("locomo.f1", "qa.correct"):
        assert marked.report[f"corrected.{name}"].value == pytest.approx(raw.report[name].value + 1 / 4)
    assert marked.report["corrected.locomo.evidence_recall"].value == 1
    causes = [[failure.cause for failure in each.failures(stage="qa")] for each in (raw, marked)]
    assert causes == [["reasoning", "retrieval"], ["dataset", "reasoning"]]


def test_changed_errata_do_not_resume(data):
    run(SYSTEM, data, errata=write_json("errata.json", [WRONG_YEAR]))
    with pytest.raises(InputError, match="--errata changed"):
        run(SYSTEM, data, errata=write_json("errata.json", [WRONG_TURN]))


@pytest.mark.parametrize(
    ("errata", "message"),
    [
        ([WRONG_YEAR | {"golden_answer": "1999"}], "none of its errata"),
        ([{"correct_answer": "x"}], "needs the field question"),
        ([], "no errata"),
    ],
)
def test_errata_that_cannot_apply_are_refused(data, errata, message):
    with pytest.raises(InputError, match=message):
        run(SYSTEM, data, errata=write_json("errata.json", errata))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"qa": [{"question": "Why?", "category": 1}]}, "answer is missing"),
        ({"qa": [{"question": "Why?", "answer": "So.", "category": 6}]}, "category"),
        ({"conversation": {"session_1": [{"speaker": "Bram", "text": "Hi"}]}}, r"session_1\[0\].dia_id"),
        ({"conversation": {"speaker_a": "Bram"}}, "has no sessions"),
    ],
)
def test_a_broken_conversation_is_named(change, message):
    with pytest.raises(InputError, match=message):
        list(read_histories(write_json("locomo.json", [LOCOMO | change])))


def test_the_real_file_and_its_errata(public_data):
    errata = Errata(public_data / "locomo" / "gold-errors.json")
    histories = list(map(errata.applied_to, read_histories(public_data / "locomo" / "locomo10.json")))
    questions = [question for history in histories for question in history.sessions[-1].questions]
    assert (len(questions), sum(q.unanswerable for q in questions)) == (1986, 446)
    assert [sum(len(getattr(h, part)) for h in histories) for part in ("messages", "points")] == [5882, 2541]
    assert (errata.matched, sum(bool(q.faulty) for q in questions)) == (156, 99)
