"""HotpotQA's four file formats and its scorer, on invented paragraphs."""

from pathlib import Path

import polars as pl
import pytest
from benchmark_samples import answering, write_json
from support import cli, run

from halu.benchmarks.documents import PAGE
from halu.benchmarks.hotpotqa import scorer
from halu.errors import InputError
from halu.inputs.datasets import read_histories

PARAGRAPHS = [
    ["Velm Bridge", ["Velm Bridge crosses the Oster.", " It was designed by Ilse Marrow in her last year."]],
    ["Oster", ["The Oster is a slow river.", " Barges use it in summer."]],
    ["Ilse Marrow", ["Ilse Marrow grew up at Dunhollow among quarry workers.", " She built six towers."]],
]
BRIDGE = {
    "_id": "5a8b",
    "question": "Where was the architect of Velm Bridge born?",
    "answer": "Dunhollow",
    "type": "bridge",
    "level": "hard",
    "supporting_facts": [["Velm Bridge", 1], ["Ilse Marrow", 0], ["Ilse Marrow", 902]],
    "context": PARAGRAPHS,
}
COMPARISON = BRIDGE | {
    "_id": "5a8c",
    "question": "Is the Oster slow?",
    "answer": "yes",
    "type": "comparison",
    "supporting_facts": [["Oster", 0]],
}
TEXTS = [f"{title}\n{''.join(sentences)}" for title, sentences in PARAGRAPHS]


def documents(texts):
    return "\n\n".join(f"Document {number}:\n{text}" for number, text in enumerate(texts, 1))


LONG = {
    "context": documents(TEXTS),
    "input": BRIDGE["question"],
    "answers": ["Dunhollow"],
    "num_docs": 3,
    "index": 7,
}
TRAINING = {
    "data_source": "hotpotqa",
    "prompt": [{"role": "user", "content": BRIDGE["question"]}],
    "context": LONG["context"],
    "reward_model": {"style": "rule", "ground_truth": ["Dunhollow"]},
    "extra_info": {"index": 7, "num_docs": 3},
}


def on_the_hub(row):
    def columns(pairs, *names):
        return dict(zip(names, map(list, zip(*pairs, strict=True)), strict=True))

    return {name.lstrip("_"): value for name, value in row.items()} | {
        "context": columns(row["context"], "title", "sentences"),
        "supporting_facts": columns(row["supporting_facts"], "title", "sent_id"),
    }


def parquet(rows, name="rows[1].data"):
    pl.DataFrame(rows).write_parquet(name)
    return Path(name)


def as_json(rows):
    return write_json("rows.json", rows)


def only(path):
    (history,) = read_histories(Path(path))
    return history, history.sessions[-1].questions[0]


@pytest.mark.parametrize(
    ("save", "row"), [(as_json, BRIDGE), (as_json, on_the_hub(BRIDGE)), (parquet, on_the_hub(BRIDGE))]
)
def test_supporting_facts_are_the_evidence(save, row):
    history, question = only(save([row]))
    assert [message.content for message in history.messages.values()] == TEXTS
    assert (history.id, question.type, question.answer, question.faulty) == (
        "5a8b",
        "bridge",
        "Dunhollow",
        None,
    )
    assert list(map(history.text_of, question.evidence)) == [PARAGRAPHS[0][1][1].strip(), PARAGRAPHS[2][1][0]]


@pytest.mark.parametrize(
    ("save", "row"), [(as_json, LONG), (parquet, LONG), (parquet, TRAINING), (as_json, TRAINING)]
)
def test_the_long_forms_give_the_same_paragraphs(save, row):
    history, question = only(save([row]))
    assert [message.content for message in history.messages.values()] == TEXTS
    assert (history.id, question.text, question.answer, question.evidence) == (
        "q7",
        LONG["input"],
        "Dunhollow",
        (),
    )


def test_a_long_context_comes_a_page_at_a_time_and_is_asked_about_last():
    texts = [f"Title {n}\nSee Document 3: it says so.\n\n{'More words. ' * 40}End." for n in range(400)]
    history, _ = only(as_json([LONG | {"context": documents(texts)}]))
    assert [message.content for message in history.messages.values()] == texts
    sizes = [sum(len(message.content) for message in session.messages) for session in history.sessions]
    assert all(PAGE - 600 < size <= PAGE for size in sizes[:-1])
    assert not any(session.questions for session in history.sessions[:-1])


def test_a_missing_supporting_paragraph_is_the_datas_fault():
    assert "Ilse Marrow" in only(as_json([BRIDGE | {"context": PARAGRAPHS[:2]}]))[1].faulty


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([LONG | {"context": [4, 9]}], "field context: it holds the numbers of paragraphs"),
        ([LONG | {"answers": []}], "field answers"),
        ([{name: BRIDGE[name] for name in ("_id", "question", "context")}], "field answer: is missing"),
        ([BRIDGE | {"context": {"title": ["a"], "sentences": []}}], "lists of the same length"),
        ([BRIDGE | {"context": []}], "has no sessions"),
        ([LONG, "text"], "expected a JSON object"),
        ([{"dataset": "narrativeqa", "context": "a", "input": "b", "answers": ["c"]}], "not a data set"),
    ],
)
def test_a_bad_row_is_named(rows, message):
    with pytest.raises(InputError, match=message):
        list(read_histories(as_json(rows)))


def test_every_row_of_a_parquet_file_is_read_and_other_files_are_refused():
    file = parquet([LONG | {"index": n} for n in range(300)])
    assert [history.id for history in read_histories(file)] == [f"q{n}" for n in range(300)]
    file.write_bytes(file.read_bytes()[:-50])
    with pytest.raises(InputError, match="cut off"):
        only(file)
    with pytest.raises(InputError, match="Save it as JSON Lines"):
        only(parquet([{"role": "user", "content": "Hello"}]))


@pytest.mark.parametrize(
    ("response", "reference", "f1", "exact"),
    [
        ("The Velm Bridge!", "velm bridge", 1, True),
        ("at Dunhollow quarry", "Dunhollow", 0.5, False),
        ("salt and pepper", "salt pepper", 0.8, False),
        ("towers", "tower", 0, False),
        ("Yes, it is.", "yes", 0, False),
        ("no", "No Man's Land", 0, False),
        ("I think \\boxed{Yes}.", "yes", 1, True),
        ("", "The The", 0, False),
    ],
)
def test_the_official_scores(response, reference, f1, exact):
    assert (scorer.f1(response, reference), scorer.exact_match(response, reference)) == (
        pytest.approx(f1),
        exact,
    )


def test_a_run_is_scored_by_type_after_conversion_too():
    cli("data", "convert", parquet([on_the_hub(BRIDGE), on_the_hub(COMPARISON)]), "--out", "own.jsonl")
    system = answering({BRIDGE["question"]: "at Dunhollow quarry", COMPARISON["question"]: "Yes."})
    report = run(system, "own.jsonl").report
    assert (report["hotpotqa.f1"].value, report["hotpotqa.exact_match"].value) == (0.75, 0.5)
    assert report["hotpotqa.f1[type=bridge]"].value == 0.5
    # The second paragraph shares no word with the question, so one keyword search misses it.
    assert (report["retrieval.recall[type=bridge]"].value, report["retrieval.recall"].value) == (0, 0.5)


@pytest.mark.slow
def test_the_oracle_is_perfect_and_the_best_reference_counts():
    report = run("oracle", as_json([BRIDGE, LONG])).report
    assert [report[name].value for name in ("hotpotqa.f1", "retrieval.recall")] == [1, 1]
    two = as_json([LONG | {"answers": ["Dunhollow village", "Dunhollow"]}])
    assert (
        run(answering({LONG["input"]: "Dunhollow"}), two, out="two").report["hotpotqa.exact_match"].value == 1
    )
