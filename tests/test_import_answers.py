"""Files of answers, in the shapes that evaluation scripts give them."""

import csv
import json
from pathlib import Path

import pytest
from support import EXAMPLE, cli, halumem_point, halumem_user, write_lines

import halu
from halu.api.exchange import import_run
from halu.benchmarks.result_values import failure_of
from halu.inputs.answers.fields import AnswerFields

ASKED = [
    ("Which bird does Wim keep?", "A finch", "A finch", True),
    ("Where is Wim's stall?", "On the quay", "In the market hall", False),
]


def conversation(id, speaker, asked):
    turns = ["I keep a finch.", "My stall is down on the quay, by the cranes."]
    said = [{"speaker": speaker, "dia_id": f"D1:{n}", "text": text} for n, text in enumerate(turns, 1)]
    return {
        "sample_id": id,
        "conversation": {"speaker_a": speaker, "session_1_date_time": "2023-04-03", "session_1": said},
        "qa": [
            {"question": text, "answer": gold, "category": 4, "evidence": [f"D1:{n}"]}
            for n, (text, gold, *_) in enumerate(asked, 1)
        ],
    }


def saved(value, name="results.json"):
    Path(name).write_text(json.dumps(value, indent=1))
    return Path(name)


@pytest.fixture
def data():
    wim = conversation("conv-7", "Wim", ASKED)
    wim["qa"].insert(0, {"question": ASKED[0][0], "category": 5, "adversarial_answer": "A finch"})
    return saved([wim], "data.json")


def imported(results, data, verdicts=None, **fields):
    file = results if isinstance(results, Path) else saved(results)
    verdicts = verdicts and saved(verdicts, "verdicts.json")
    fields = AnswerFields(**fields)
    return import_run(
        file, out=Path("run"), dataset=data, verdicts=verdicts, fields=fields, fresh=True
    ).report


def counts(report, name="qa.correct"):
    return report[name].value, report[name].n, report[name].unscored


def rows(shape):
    return [shape(*asked) for asked in ASKED]


def plain(q, gold, said, ok):
    return {"question": q, "answer": gold, "response": said}


SHAPES = {
    "mem0": {"0": rows(lambda *a: plain(*a) | {"f1_score": 1.0, "llm_score": int(a[3])})},
    "zep": {
        "user_0": rows(lambda q, g, s, ok: {"question": q, "answer": s, "golden_answer": g, "grade": ok})
    },
    "three judgments": {
        "correct": 1,
        "detailed_results": {
            "u0": rows(lambda *a: plain(*a) | {"llm_judgments": {"j_1": not a[3], "j_2": a[3], "j_3": a[3]}})
        },
    },
    "listed twice": dict.fromkeys(
        ("by_type", "all"), rows(lambda *a: plain(*a) | {"evaluation": {"is_correct": a[3], "error": None}})
    ),
    "camel case and words": rows(
        lambda q, g, s, ok: (
            {"Question": f" {q.lower()[:-1]}", "groundTruth": g, "modelAnswer": s}
            | {"judgment": "CORRECT" if ok else "Wrong. It names another place."}
        )
    ),
    "inside the data set": [
        {"sample_id": "conv-7", "qa": rows(lambda *a: plain(*a) | {"score": float(a[3])})}
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_answers_are_matched_by_their_questions_text(data, shape):
    report = imported(SHAPES[shape], data)
    assert counts(report) == counts(report, "qa.correct[answerable=true]") == (0.5, 2, 0)
    assert "Category 5 (adversarial) is not counted" in report.settings["notes"][0]


def test_a_sheet_with_odd_names_takes_flags(data):
    with Path("results.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([("Frage", "Soll", "Ist", "OK"), *ASKED])
    command = ["import", "results.csv", "--dataset", data, "--out", "run", "--question-field", "Frage"]
    assert "--answer-field names their field, one of frage, soll" in cli(*command, expect=2).stderr
    cli(*command, "--answer-field", "Ist", "--verdict-field", "OK")
    assert counts(halu.report("run")) == (0.5, 2, 0)


def test_one_of_several_answers_must_be_chosen_and_brings_its_own_verdict(data):
    def shape(q, gold, said, ok):
        at = {
            "top_5": {"generated_answer": "No idea", "score": 0},
            "top_50": {"generated_answer": said, "score": ok},
        }
        return {"question": q, "ground_truth": gold, "cutoffs": at}

    with pytest.raises(halu.InputError, match=r"several answers.*top_5\.generated_answer"):
        imported(rows(shape), data)
    assert counts(imported(rows(shape), data, answer="cutoffs.top_50.generated_answer")) == (0.5, 2, 0)


@pytest.mark.parametrize(
    "context",
    [
        {
            "speaker_1_memories": [],
            "speaker_2_memories": [{"memory": "Wim keeps a finch.", "timestamp": "2023-04-03"}],
        },
        {
            "context": "Facts follow.\n<FACTS>\n  - Wim keeps a finch. (event_time: 2023-04-03T09:00:00Z)\n</FACTS>"
        },
        {"speaker_1_memories": "## Past Events:\n- Wim keeps a finch. [mention 2023/04/03]"},
        {"retrieval": {"search_results": [{"text": "Wim keeps a finch.", "created_at": "2023-04-03"}]}},
    ],
)
@pytest.mark.slow
def test_retrieved_context_is_kept_and_can_be_judged(data, context):
    imported([row | context | {"search_ms": 250} for row in rows(plain)], data)
    report = halu.judge("run", "lexical").report
    assert (counts(report, "retrieval.recall"), report["latency.search.p50"].value) == ((0.5, 2, 0), 0.25)
    assert "[2023" in cli("explain", "run", "conv-7/question/1.2").stdout


@pytest.mark.parametrize(
    "verdicts",
    [
        [{"qid": "a0", "llm_judge_correct": True}, {"qid": "a1", "llm_judge_correct": False}],
        [
            {"qid": "a0", "answer": "A finch", "label": "yes"},
            {"qid": "a1", "answer": "On the quay", "label": "no"},
        ],
        {"a0": {"autoeval_label": {"model": "m", "label": True}}, "a1": {"autoeval_label": {"label": False}}},
        {"judge": "m", "labels": {"a0": 1, "a1": 0}},
        {"0": rows(lambda *a: plain(*a) | {"llm_score": a[3]})},
    ],
)
def test_verdicts_may_have_a_file_of_their_own(data, verdicts):
    answers = [row | {"qid": f"a{n}"} for n, row in enumerate(rows(plain))]
    assert counts(imported(answers, data, verdicts)) == (0.5, 2, 0)


@pytest.mark.parametrize(
    ("extra", "warning"),
    [
        (
            [{"label": True}, {"label": "perhaps"}, {"label": True, "question": "Who?"}],
            "neither right nor wrong",
        ),
        (
            [{"label": True}, {"label": False}, {"label": True, "question": "Who?"}],
            "1 rows are on no question",
        ),
        ([{"label": [True, False]}, {"label": [True, True]}], "tied"),
        ([{"grade": 0.5}, {"grade": 1}], "no verdicts were read. If grade"),
        ([{"gut": True}, {"gut": False}], "no verdicts were read. If gut"),
        ([{"grade": 1, "judge_2": 0}, {"grade": 0, "judge_2": 0}], "Those in judge_2 differ on 1"),
    ],
)
def test_no_verdict_is_dropped_silently(data, caplog, extra, warning):
    imported([row | more for row, more in zip(rows(plain) * 2, extra, strict=False)], data)
    assert warning in caplog.text


def test_failed_answers_are_unscored_whatever_their_verdict_and_no_key_is_kept(data, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-test-0123456789abcdefghij")
    good, failed = rows(lambda *a: plain(*a) | {"llm_score": a[3]})
    results = saved([good, failed | {"response": f"Error: 401, the key {key} is wrong"}])
    done = cli("import", results, "--dataset", data, "--out", "run", expect=3)
    assert "1 of the 2 answers" in done.stderr
    report = halu.report("run")
    assert counts(report) == counts(halu.judge("run", "lexical").report) == (1, 1, 1)
    assert "With them, 1 of 2 answers are right." in report.settings["notes"][-1]
    assert not [file for file in Path("run").rglob("*.json*") if key in file.read_text()]


@pytest.mark.parametrize("answer", [{}, {"system_response": None}, {"system_response": "[ERROR] overloaded"}])
def test_a_failed_answer_in_a_halumem_file_is_unscored(answer):
    user = halumem_user([halumem_point("Ana has a cat")])
    asked = {"question": "What has Ana?", "answer": "A cat", "context": "Ana has a cat"}
    user["sessions"][0]["questions"] = [asked | answer]
    record = {"uuid": "u-1", "ssession_id": 0, "result_type": "Omission"} | asked | answer
    scores = saved({"question_answering_records": [record]}, "scores.json")
    cli("import", write_lines("results.jsonl", [user]), "--verdicts", scores, "--out", "run", expect=3)
    assert counts(halu.report("run")) == (None, 0, 1)


def test_an_error_message_is_told_from_an_answer():
    errors = [" ", "ERROR", "Error code: 429 - {}", "openai.RateLimitError: slow down", "Request timed out."]
    errors += ["HTTP 503", '{"error": "overloaded"}', "Error generating response", "An error occurred."]
    answers = [
        "I don't know.",
        "Errors in her thesis",
        "Trial and error.",
        "500 euros",
        "Timeout magazine",
        "0",
    ]
    assert [text for text in errors + answers if failure_of(text, None, "Porto")] == errors
    assert failure_of("I don't know.", "timeout", "Porto") and not failure_of(
        "Porto", "judge is down", "Porto"
    )
    assert not failure_of("Error: disk full", None, "The error 'disk full'")


def test_a_question_that_two_users_are_asked_goes_to_the_right_one():
    data = saved([conversation(id, "Wim", ASKED[:1]) for id in ("conv-7", "conv-9")], "data.json")
    row = plain(*ASKED[0]) | {"label": True}
    for results in ({"speaker_set_1": [row]}, [row | {"sample_id": "conv-9"}]):
        imported(results, data)
        assert list(json.loads(Path("run/manifest.json").read_text())["data"]["users"]) == ["conv-9"]
    with pytest.raises(halu.InputError, match="both asked"):
        imported([row], data)


@pytest.mark.parametrize(
    ("results", "reason"),
    [
        (Path("data.json"), "If this is a data set"),
        ([{"question": ASKED[0][0], "correct": True}], "has verdicts, but no answers"),
        (
            {"user_0": [{"context": "Wim keeps a finch", "duration_ms": 5}]},
            "no file of answers.*context, duration",
        ),
        ({"accuracy": 0.9, "by_type": {"1": 0.8}}, "answers no question|no file of answers"),
    ],
)
def test_another_kind_of_file_is_refused_with_the_reason(data, results, reason):
    with pytest.raises(halu.InputError, match=reason):
        imported(results, data)


def test_answers_to_another_data_set_are_refused():
    with pytest.raises(halu.InputError, match=r"answers no question of .*example"):
        imported(rows(plain), EXAMPLE)


@pytest.mark.slow
def test_zeps_published_grades_give_its_figure(public_data):
    report = imported(public_data / "locomo" / "zep-grades.json.gz", public_data / "locomo" / "locomo10.json")
    assert counts(report) == (1157 / 1540, 1540, 0)


def test_a_row_that_does_not_say_what_was_retrieved_is_no_failure_of_retrieval(data):
    found, failed = rows(plain)
    imported([found | {"memories": ["Wim keeps a finch."]}, failed | {"response": "", "memories": []}], data)
    assert counts(halu.judge("run", "lexical").report, "retrieval.recall") == (1, 1, 1)
