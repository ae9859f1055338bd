import json
from pathlib import Path

import pytest
from support import ROOT, cli, read_lines, run, write_lines

import halu

CASES = ROOT / "datasets" / "cases"


def coverage(id, memory, label=None):
    return {
        "id": id,
        "task": "coverage",
        "point": "Ana lives in Porto.",
        "memories": [memory],
        "label": label,
    }


def test_audit_counts_agreement_and_predicts_cases_with_no_label():
    cause = {
        "id": "e",
        "task": "cause",
        "question": "Where does Ana live?",
        "reference": "Porto",
        "response": "I don't know.",
        "evidence": ["Ana: Lovely day! I live in Porto."],
        "extracted": ["Ana lives in Porto."],
        "stored": ["Ana lives in Porto."],
        "retrieved": ["Ana has a cat."],
        "label": "retrieval",
    }
    cases = [
        coverage("a", "Ana lives in Porto.", "full"),
        coverage("b", "Ana has a cat.", "none"),
        coverage("c", "Ana has a cat.", "full"),
        coverage("d", "I live in Porto."),
        cause,
    ]
    write_lines("cases.jsonl", cases)
    printed = cli(
        "audit", "cases.jsonl", "--judge", "lexical", "--predictions", "out.jsonl", "--format", "json"
    ).stdout
    sets = json.loads(printed)["sets"]
    found = sets["cases.jsonl (coverage)"]
    assert (found["n"], found["unlabelled"], found["confusion"]["full"]["none"]) == (3, 1, 1)
    assert [worst["id"] for worst in found["disagreements"]] == ["c"]
    assert sets["cases.jsonl (cause)"]["accuracy"] == 1
    labels = {row["id"]: row["label"] for row in read_lines("out.jsonl")}
    assert labels == {"a": "full", "b": "none", "c": "none", "d": "full", "e": "retrieval"}


@pytest.mark.slow
def test_two_judges_of_a_run_are_audited_and_one_can_teach_the_other():
    run("bm25")
    cli("export", "run", "--format", "halumem-results", "--out", "results.jsonl")
    scores = json.loads(cli("export", "run", "--format", "halumem-scores").stdout)
    scores["question_answering_records"][0]["result_type"] = "Hallucination"
    Path("scores.json").write_text(json.dumps(scores))
    cli("import", "results.jsonl", "--verdicts", "scores.json", "--out", "both")
    halu.judge("both", "lexical")
    audit = json.loads(cli("audit", "both", "--format", "json").stdout)
    assert (audit["judge"], audit["against"], audit["sets"]["answer"]["accuracy"]) == (
        "lexical",
        "imported",
        7 / 8,
    )
    assert "coverage" in cli("calibrate", "both", "--judge", "lexical", "--labels-from", "imported").stdout


@pytest.mark.slow
def test_calibrated_weights_make_another_judge_whose_own_agreement_is_reported():
    cli("calibrate", CASES / "coverage-held-out.jsonl", "--judge", "lexical", "--out", "mine.json")
    shipped = run("bm25").report.settings
    own = halu.judge("run", "lexical", weights="mine.json").report.settings
    assert own["judge_description"] != shipped["judge_description"]
    assert list(own["judge_agreement"]["coverage"]) == ["coverage-held-out.jsonl"]
    assert own["judge_agreement"]["stale"] == shipped["judge_agreement"]["stale"] != {}
