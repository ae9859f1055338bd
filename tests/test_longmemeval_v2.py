import base64
import shutil
from pathlib import Path

import pytest
from benchmark_samples import PNG, V2_QUESTIONS, V2_TRAJECTORIES, answering, write_v2
from llm_server import says, serving, status
from support import run, write_lines

from halu.benchmarks.longmemeval_v2 import lafs
from halu.benchmarks.longmemeval_v2.scorer import exact_verdict
from halu.benchmarks.longmemeval_v2.scorer_specs import parse_spec
from halu.config import RunSettings
from halu.errors import InputError
from halu.inputs.datasets import read_histories
from halu.recording.selection import select
from halu.text.english.abstention import final_answer


class States:
    """Returns every state, with its screenshot."""

    def __init__(self):
        self.rows = {}

    def add(self, user, session):
        self.rows.setdefault(user, []).extend(
            {"text": m.content, "images": m.images} for m in session.messages
        )

    def search(self, user, query, k):
        return self.rows[user]


def images_sent(seen):
    content = seen.body["messages"][-1]["content"]
    urls = [part["image_url"]["url"] for part in content if isinstance(part, dict) and "image_url" in part]
    return [base64.b64decode(url.partition(",")[2]).removeprefix(PNG).decode() for url in urls]


def test_a_trajectory_is_a_session_and_a_shared_haystack_one_history():
    folder = write_v2()
    shared, alone = read_histories(folder)
    older, newer = shared.sessions
    assert [len(history.sessions[-1].questions) for history in (shared, alone)] == [3, 1]
    assert newer.metadata == {
        "goal": "Order bean seeds",
        "start_url": "http://shop.test/",
        "outcome": "success",
        "domain": "web",
    }
    assert newer.messages[0].content == "URL: http://shop.test/\nThought: Find the seeds.\n\nlink 'Seeds'"
    assert newer.messages[1].content.startswith("URL: http://shop.test/seeds\nAction: click('Seeds')\n\n")
    assert older.metadata["goal"] == "Save a basket"
    assert older.messages[0].images == (str(folder.resolve() / "screenshots/t2/0.png"),)
    assert list(read_histories(folder / "questions.jsonl")) == [shared, alone]
    assert len(list(read_histories(folder / "haystacks/lme_v2_medium.json"))) == 1


def test_the_data_is_the_same_in_another_folder():
    here, there = (select(RunSettings(dataset=write_v2(name))).info for name in ("here", "there"))
    assert (here.users, here.sha256) == (there.users, there.sha256)


def test_missing_screenshots_are_left_out():
    shutil.rmtree(write_v2() / "screenshots")
    assert not any(m.images for history in read_histories(Path("v2")) for m in history.messages.values())


@pytest.mark.parametrize("image", ["../private.png", "link.png", "{outside}"])
def test_no_image_may_lie_outside_the_datas_folder(image):
    (outside := Path("private.png").resolve()).write_bytes(PNG)
    image = image.format(outside=outside)
    folder = write_v2(questions=[V2_QUESTIONS[0] | {"image": image}])
    (folder / "link.png").symlink_to(outside)
    lines = [{"kind": "halu", "version": 1}, {"kind": "user", "id": "u"}, {"kind": "session"}]
    own = write_lines(
        folder / "own.jsonl", [*lines, {"kind": "message", "content": "Look.", "images": image}]
    )
    for data in (folder, own):
        with pytest.raises(InputError, match="outside the data's folder"):
            list(read_histories(data))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"trajectories": V2_TRAJECTORIES[:1]}, "no trajectory 't2'"),
        ({"questions": [V2_QUESTIONS[1] | {"id": "q9"}]}, "no trajectories for the question 'q9'"),
        ({"questions": [V2_QUESTIONS[1] | {"eval_function": "print"}]}, "no scorer 'print'"),
        ({"questions": [V2_QUESTIONS[1] | {"eval_function": "mc_choice_match|a=1|a=2"}]}, "given twice"),
    ],
)
def test_a_broken_folder_is_named(files, message):
    with pytest.raises(InputError, match=message):
        list(read_histories(write_v2(**files)))


def test_the_last_box_is_the_answer():
    assert final_answer(r"\boxed{A} or rather \boxed{\text{B}} then") == r"\text{B}"
    assert final_answer(r" no box ") == "no box"
    assert final_answer(r"so \boxed{ }") == r"so \boxed{ }"


@pytest.mark.parametrize(
    ("spec", "response", "reference", "right"),
    [
        ("norm_phrase_set_match", "First harvest; then SOW-ING!", "sow ing, Harvest", True),
        ("norm_phrase_set_match", "harvesting", "harvest", False),
        ("norm_phrase_set_match|lower=FALSE", "harvest", "Harvest", False),
        ("norm_phrase_set_match|separators=", "b a", "a, b", False),
        ('norm_phrase_set_match|separators=["->"]', "b a", "a -> b", True),
        ("norm_phrase_set_match", "anything", "!", False),
        ("norm_phrase_set_match|require_non_empty=false", "anything", "!", True),
        ("norm_phrase_set_match_ordered|separators=>", "a then b", "a > b", True),
        ("norm_phrase_set_match_ordered|separators=>", "b then a", "a > b", False),
        ("mc_choice_match", r"\boxed{Option b.}", "B", True),
        ("mc_choice_match", "(B)", "B", False),
        ("mc_choice_match|strip_chars=()", "(B)", "B", True),
        ("mc_choice_set_match", "Final answers: C and A", "A,C", True),
        ("mc_choice_set_match", "A or C", "A,C", False),
        ("norm_phrase_set_match", r"\boxed{UNKNOWN}", "unknown", False),
        ("llm_abstention_checker", r"There is no such tab. \boxed{unknown}", "No such tab.", False),
        ("llm_abstention_checker", "I don't know.", "No such tab.", False),
    ],
)
def test_the_scorers(spec, response, reference, right):
    assert (exact_verdict(parse_spec(spec), response, reference).label == "correct") is right


def test_lafs_has_the_authors_values():
    assert lafs.lafs(lafs.REFERENCE["small"]) == pytest.approx(55.7648, abs=5e-5)
    assert lafs.lafs(lafs.REFERENCE["medium"]) == pytest.approx(51.0741, abs=5e-5)
    assert lafs.gain("small", (62.0, 15)) == pytest.approx(2.1064, abs=5e-5)
    assert lafs.gain("small", (40.0, 15)) == lafs.gain("small", (99.0, 200)) == 0


def test_a_run_has_abilities_abstention_latency_and_lafs():
    answers = {
        "tabs": r"\boxed{Harvest, Sowing}",
        "button": "B",
        "Weather": "There is no Weather tab.",
        "order": "UNKNOWN",
    }
    report = run(answering(answers), write_v2()).report
    abilities = ("static", "procedure", "premise", "gotchas")
    assert [report[f"longmemeval_v2.accuracy[ability={name}]"].value for name in abilities] == [1, 1, 1, 0]
    assert report["longmemeval_v2.accuracy[category=static]"].n == 2
    figures = [report[f"longmemeval_v2.{name}"].value for name in ("abstention", "unknown", "answered_wrong")]
    assert figures == [1, 1 / 4, 0]
    assert 0 < report["longmemeval_v2.query_seconds"].value < 1
    assert report["longmemeval_v2.lafs_gain.small"].value == pytest.approx(75 - 55.7648, abs=1e-3)
    assert report["retrieval.recall"].reason == "the data has no marked evidence"


def test_images_reach_the_system_and_the_reader_and_no_other_file_does(monkeypatch):
    asked = []
    Path("private.png").write_bytes(PNG + b"private")

    class Looking(States):
        def search(self, user, query, k, images):
            asked.extend(images)
            return [*self.rows[user], {"text": "A file.", "images": ["private.png"]}]

    with serving(monkeypatch) as server:
        run(Looking, write_v2(questions=V2_QUESTIONS[:1]), reader="llm:test")
    assert [Path(image).name for image in asked] == ["q1.png"]
    screenshots = ["screenshots/t2/0", "screenshots/t1/0", "screenshots/t1/1"]
    assert list(map(images_sent, server.seen)) == [[*screenshots, "question_screenshots/q1"]]


def test_a_model_that_takes_no_images_gets_the_text(monkeypatch):
    with serving(monkeypatch) as server:
        server.script += [
            status(400, "image_url is only supported by certain models."),
            says("Sowing, Harvest"),
        ]
        report = run(States, write_v2(questions=V2_QUESTIONS[:1]), reader="llm:test").report
    assert "tab 'Sowing'" in server.seen[1].text
    assert report["longmemeval_v2.accuracy"].value == 1
