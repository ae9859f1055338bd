import json
from pathlib import Path

import pytest
from support import cli, halumem_point, halumem_user, run, values, write_lines

import halu
from halu.api.exchange import import_run
from halu.benchmarks.result_values import split_context


def result_line(response="Porto", found=("Ana lives in Porto", "Ana lives in Lyon")):
    user = halumem_user(
        [halumem_point("Ana lives in Lyon"), halumem_point("Ana has a cat")],
        [halumem_point("Ana lives in Porto", "Ana lives in Lyon") | {"memories_from_system": list(found)}],
    )
    for session in user["sessions"]:
        session["extracted_memories"] = [session["memory_points"][0]["memory_content"]]
        session["add_dialogue_duration_ms"] = 1500
    user["sessions"][1]["questions"] = [
        {
            "question": "Where does Ana live?",
            "answer": "Porto",
            "context": "- Porto",
            "system_response": response,
        }
    ]
    user["sessions"].append({"is_generated_qa_session": True, "add_dialogue_duration_ms": "error: timeout"})
    return user


def scores(**lists):
    records = {name: [{"uuid": "u-1", **record} for record in rows] for name, rows in lists.items()}
    return write_lines("scores.json", [records])


def test_an_untidy_pair_of_files_imports_with_the_last_line_and_the_usable_verdicts():
    results = write_lines("results.jsonl", [result_line("Lyon"), result_line("Porto")])
    question = {"ssession_id": 1, "question": "Where does Ana live?"}
    verdicts = scores(
        memory_integrity_records=[
            {"ssession_id": 0, "memory_content": "Ana has a cat", "memory_integrity_score": "parse_error"},
            {"ssession_id": "0", "memory_content": "Ana lives in Lyon", "memory_integrity_score": "2"},
        ],
        memory_update_records=[
            {"ssession_id": 1, "memory_content": "Ana lives in Porto", "memory_update_type": "correct"}
        ],
        question_answering_records=[
            question | {"system_response": "Porto", "result_type": "Correct"},
            question | {"system_response": "Lyon", "result_type": "Hallucination"},
        ],
    )
    report = import_run(results, verdicts=verdicts, out=Path("run")).report
    recall = report["extraction.recall"]
    assert (recall.value, recall.n, recall.unscored) == (1, 1, 1)
    assert (
        report["qa.correct"].value,
        report["update.correct"].value,
        report["latency.add.total"].value,
    ) == (1, 1, 3)
    assert report["update.accuracy"].value is None
    assert halu.gate("run", min={"extraction.recall": 0.5}).exit_code == 3
    assert halu.gate("run", min={"qa.correct": 0.5}).exit_code == 0

    assert halu.judge("run", "lexical").report["update.accuracy"].value == 0
    assert halu.report("run").settings["judge"] == "lexical"
    assert values(halu.report("run", judge="imported")) == values(report)


def test_an_update_whose_search_found_nothing_is_an_omission():
    # HaluMem's scorer files such an update with the plain points.
    misfiled = {"ssession_id": 1, "memory_content": "Ana lives in Porto", "memory_integrity_score": 2}
    point = {"ssession_id": 0, "memory_content": "Ana has a cat", "memory_integrity_score": 0}
    results = write_lines("results.jsonl", [result_line(found=())])
    report = import_run(
        results, verdicts=scores(memory_integrity_records=[misfiled, point]), out=Path("run")
    ).report
    assert (report["update.omission"].value, report["extraction.recall"].value) == (1, 0)


def test_the_wrong_file_is_named():
    results = write_lines("results.jsonl", [result_line()])
    stranger = scores(memory_update_records=[{"ssession_id": 0, "memory_content": "Other", "uuid": "u-9"}])
    with pytest.raises(halu.InputError, match="none of its 1 verdicts"):
        import_run(results, verdicts=stranger, out=Path("run"))
    with pytest.raises(halu.InputError, match="this is a score file"):
        import_run(stranger, out=Path("other"))
    with pytest.raises(halu.InputError, match="If this is a data set"):
        import_run(
            write_lines("data.jsonl", [halumem_user([halumem_point("Ana has a cat")])]), out=Path("other")
        )


@pytest.mark.parametrize(
    "context",
    ["- likes tea\n- [x] has a cat", 'Memories for user ana:\n\n[\n "likes tea",\n "[x] has a cat"\n]\n'],
)
def test_a_context_is_split_into_its_memories(context):
    assert split_context(context) == ["likes tea", "[x] has a cat"]


@pytest.mark.slow
def test_an_exported_run_imports_with_the_same_figures():
    original = run("bm25").report
    cli("export", "run", "--format", "halumem-results", "--out", "results.jsonl")
    Path("scores.json").write_text(cli("export", "run", "--format", "halumem-scores").stdout)
    cli("import", "results.jsonl", "--verdicts", "scores.json", "--out", "back")
    names = [name for name in values(original) if name.startswith(("extraction.", "qa.", "update.correct"))]
    names = [
        name for name in names if not name.startswith("qa.ceiling")
    ]  # those files have no verdicts on contexts
    back = values(halu.report("back"))
    assert {name: back[name] for name in names} == {name: original[name].value for name in names}
    overall = json.loads(Path("scores.json").read_text())["overall_score"]
    assert overall["memory_accuracy"]["weighted_accuracy(valid)"] == original["extraction.precision"].value


@pytest.mark.slow
def test_the_real_run_gives_the_figures_of_halumems_own_scorer(public_data):
    files = public_data / "halumem"
    imported = import_run(
        files / "run-results.jsonl", verdicts=files / "run-scores-even-sessions.json", out=Path("run")
    )
    expected = {
        "extraction.recall": 0.525097,
        "extraction.weighted_recall": 0.710425,
        "extraction.target_precision": 0.936842,
        "extraction.precision": 0.812632,
        "extraction.false_memory_resistance": 0.507463,
        "extraction.f1": 0.672987,
        "update.correct": 0.735294,
        "update.hallucination": 0.029412,
        "update.omission": 0.235294,
        "qa.correct": 0.586667,
        "qa.hallucination": 0.186667,
        "qa.omission": 0.226667,
    }
    assert {name: round(imported.report[name].value, 6) for name in expected} == expected
