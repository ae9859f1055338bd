"""RULER's generated problems, solved again from their text alone, and files shaped like its own."""

import hashlib
import re
from collections import Counter
from pathlib import Path

import pytest
from benchmark_samples import answering
from support import cli, run, write_lines

from halu.adapters.baselines.bm25 import Bm25
from halu.benchmarks.ruler.tasks import GROUP_OF
from halu.errors import InputError
from halu.formats import native
from halu.inputs.datasets import read_histories


def histories(name, users=None):
    return list(read_histories(Path(name), users))


def question_of(history):
    return history.sessions[-1].questions[0]


def text_of(history):
    return "\n".join(message.content for message in history.messages.values())


def solved(text, question):
    if "secret" in question:
        keys = re.split(", | and ", question.rpartition(" for ")[2].rstrip("?"))
        return [value for key, value in re.findall(r"for (\S+) is (\S+)\.", text) if key in keys]
    if "variables" in question:
        holders = re.findall(r"\d+", question)
        for name, source in re.findall(r"LET (\w+) = (\w+)", text):
            holders += [name] * (source in holders)
        return holders[1:]
    wanted = int(re.search(r"\d+", question)[0])
    ranked = Counter(re.findall("[a-z]+", text)).most_common()
    assert ranked[wanted - 1][1] > ranked[wanted][1]
    return [word for word, _ in ranked[:wanted]]


@pytest.mark.parametrize(("length", "tokens"), [("1k", 1024), ("5000", 5000), ("8K", 8192)])
def test_every_problem_has_its_length_and_follows_from_its_text(length, tokens):
    made = histories(f"ruler:{length}", 22)
    assert [question_of(history).type for history in made] == [*GROUP_OF] * 2
    sizes = {"niah_multivalue": 4, "niah_multiquery": 4, "vt": 5, "cwe": 10, "fwe": 3}
    for history in made:
        question, text = question_of(history), text_of(history)
        outputs = question.metadata["outputs"]
        assert sorted(solved(text, question.text)) == sorted(outputs)
        assert len(outputs) == sizes.get(question.type, 1)
        assert 0.93 < len(text) / (4 * tokens) <= 1
        assert len(question.evidence) == (0 if question.type in ("cwe", "fwe") else len(outputs))
        assert history.is_english


def test_needles_lie_at_every_depth():
    made = histories("ruler:2k:niah_single_2", 40)
    assert {4 * text.index("secret") // len(text) for text in map(text_of, made)} == {0, 1, 2, 3}


def test_a_problem_depends_only_on_its_task_length_seed_and_number():
    among_all, alone = histories("ruler:1k:7", 9)[8], histories("ruler:1024:tracing:7")
    assert (len(alone), alone[8], among_all.id) == (10, among_all, "vt-1024-7-9")
    assert text_of(histories("ruler:1k:vt")[8]) != text_of(among_all)
    # Baselines pair with a later run only while the data stays the same.
    whole = "".join(map(native.as_text, histories("ruler:4k", 11)))
    assert hashlib.sha256(whole.encode()).hexdigest()[:12] == "040e3b3c1fec"


def test_a_generated_file_is_the_named_data_set():
    cli("data", "generate", "--preset", "ruler:1k:vt,cwe", "--seed", 3, "--users", 24, "--out", "made.jsonl")
    assert histories("made.jsonl") == histories("ruler:1k:vt,cwe:3", 24)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ruler", "ruler:LENGTH"),
        ("ruler:long", "from 1k to 4m"),
        ("ruler:32", "from 1k to 4m"),
        ("ruler:4k:retreival", "Did you mean retrieval"),
    ],
)
def test_a_bad_name_is_explained(name, message):
    with pytest.raises(InputError, match=message):
        histories(name)


def test_the_score_is_the_share_of_strings_with_every_task_weighing_the_same():
    first, words, second = map(question_of, histories("ruler:1k:vt,cwe", 3))
    answers = {
        first.text: f"They are {first.answer.lower()}.",
        second.text: " ".join(second.metadata["outputs"][:2]),
        words.text: "apples",
    }
    report = run(answering(answers), "ruler:1k:vt,cwe", users=3).report
    assert report["ruler.score[type=vt]"].value == pytest.approx(0.7)
    assert report["ruler.score[task_group=aggregation]"].value == 0
    assert report["ruler.score"].value == pytest.approx(0.35)
    for name in ("ruler.accuracy", "qa.correct", "qa.omission", "qa.hallucination"):
        assert report[name].value == pytest.approx(1 / 3)


class Watched(Bm25):
    seen = []

    def add(self, user, session):
        self.seen.append(repr((user, session)))
        return super().add(user, session)


def test_keyword_search_finds_needles_but_no_chain_and_sees_no_gold():
    report = run(Watched, "ruler:4k", users=11).report
    recall = {task: report[f"retrieval.recall[type={task}]"].value for task in list(GROUP_OF)[:9]}
    assert recall == dict.fromkeys(recall, 1) | {"vt": 0}
    assert Watched.seen
    assert not re.search(r"niah|'vt|cwe'|ruler|outputs|evidence|'s\d", "".join(Watched.seen))


def test_the_oracle_is_perfect():
    report = run("oracle", "ruler:1k", users=11).report
    assert [report[name].value for name in ("ruler.score", "retrieval.recall", "qa.correct")] == [1, 1, 1]


NEEDLE = "The special magic number for red-fox is 1234567."
ASKED = "What is the special magic number for red-fox?"
CHAIN = "Find all variables that hold 11111."


@pytest.mark.parametrize(
    ("row", "task", "text", "question"),
    [
        (
            {"input": f"[INST] I ask afterwards.\nIt rains. {NEEDLE} It clears.\n{ASKED} [/INST] It is"},
            "niah_single_2",
            f"It rains. {NEEDLE} It clears.",
            ASKED,
        ),
        (
            {"question": ASKED, "context": f"{'Rain. ' * 9}{NEEDLE}"},
            "niah_single_1",
            f"{'Rain. ' * 9}{NEEDLE}",
            ASKED,
        ),
        (
            {
                "input": "A chain is hidden in the following text.\nVAR X = 2\nQuestion: Find all variables of 2. X\n"
                f"A chain is hidden in the following text.\nVAR ABCDE = 11111\nQuestion: {CHAIN}"
            },
            "vt",
            "VAR ABCDE = 11111",
            CHAIN,
        ),
        (
            {"input": "Who rows?", "context": "Document 1:\nAna rows."},
            "qa",
            "Document 1:\nAna rows.",
            "Who rows?",
        ),
    ],
)
def test_a_prompt_is_parted_into_text_and_question(row, task, text, question):
    one, two = histories(write_lines("validation.jsonl", [{"index": 0, "outputs": ["1234567"], **row}] * 2))
    assert (question_of(one).type, text_of(one), question_of(one).text) == (task, text, question)
    assert list(map(one.text_of, question_of(one).evidence)) == [NEEDLE] * task.startswith("niah")
    assert one.id != two.id


def test_any_wording_answers_a_qa_problem_and_an_unknown_prompt_is_refused():
    row = {"input": "Who rows?", "context": "Document 1:\nAna Reis rows.", "outputs": ["Ana Reis", "Reis"]}
    assert (
        run(answering({"Who rows?": "Ms Reis"}), write_lines("qa.jsonl", [row])).report["ruler.score"].value
        == 1
    )
    with pytest.raises(InputError, match="line 1: field input: it is not worded as any"):
        histories(write_lines("odd.jsonl", [{"index": 0, "input": "Hello", "outputs": ["a"]}]))


def test_made_up_words_do_not_pass_for_another_language():
    """A long message is sampled, and the "se" or "da" at which the sample ends is no word."""
    assert all(history.is_english for history in histories("ruler:4k:cwe", 30))
