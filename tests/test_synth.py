"""The generator as a caller sees it: presets, sizes and reproducible bytes."""

import io
import os
import subprocess
import sys
from collections import Counter
from hashlib import sha256

import pytest

from halu.errors import InputError
from halu.formats import native
from halu.inputs.datasets import read_histories
from halu.synth.generate import PRESETS, VERSION, generate

# A change of output needs a new VERSION, so that runs on different data are never compared.
DEMO_HASHES = {1: "d7cdb813513cbc387b4c1e6afd29f81cb1443a3710e93f4c542b6c5b7f96d069"}


def written(histories):
    file = io.StringIO()
    native.write(histories, file)
    return file.getvalue()


def tokens(sessions):
    return sum(len(message.content) for session in sessions for message in session.messages) / 4


@pytest.fixture(scope="module")
def medium():
    return next(generate("medium"))


def test_the_demo_is_pinned_to_its_version():
    assert sha256(written(generate("demo")).encode()).hexdigest() == DEMO_HASHES[VERSION]


def test_another_process_hash_seed_and_locale_give_the_same_bytes(medium):
    script = (
        "import sys; from halu.formats import native; from halu.synth.generate import generate;"
        "sys.stdout.reconfigure(encoding='utf-8', newline=''); native.write(generate('medium', 1), sys.stdout)"
    )
    env = os.environ | {"PYTHONHASHSEED": "7", "LC_ALL": "C", "PYTHONUTF8": "0", "TZ": "Pacific/Chatham"}
    result = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, check=True)
    assert sha256(result.stdout).digest() == sha256(written([medium]).encode()).digest()


def test_a_user_is_the_same_however_many_there_are():
    assert list(generate("demo", users=2)) == list(generate("demo", users=7))[:2]
    assert len(list(generate("demo"))) == PRESETS["demo"].users


def test_users_and_seeds_differ():
    histories = [*generate("demo"), *generate("demo", seed=1)]
    assert len({history.name for history in histories}) == len(histories)


def test_users_are_made_one_at_a_time():
    assert next(generate("demo", users=10**9)).id == "user-1"


def test_bad_arguments_are_refused_at_once():
    with pytest.raises(InputError, match="Did you mean medium"):
        generate("meduim")
    with pytest.raises(InputError, match="at least 1"):
        generate("demo", users=0)


def test_the_native_format_reads_back_the_same_histories(medium, tmp_path):
    histories = [medium, *list(generate("demo"))[1:]]
    path = tmp_path / "data.jsonl"
    path.write_text(written(histories), encoding="utf-8")
    assert list(read_histories(path)) == histories


def test_medium_has_its_promised_size_and_every_kind_of_fact(medium):
    points = list(medium.points.values())
    questions = [question for session in medium.sessions for question in session.questions]
    assert tokens(medium.sessions) == pytest.approx(160_000, rel=0.01)
    assert sum(point.is_update for point in points) == 150
    assert len(questions) == 170
    assert len({point.attribute for point in points}) >= 40
    assert {point.type for point in points} == {"persona", "event", "relationship"}
    assert {point.metadata["kind"] for point in points} == {
        *("new", "change", "return", "correction", "announcement", "retraction", "refinement"),
        *("approved", "rejected", "claim"),
    }
    assert {question.type for question in questions} == {
        *("Basic Fact Recall", "Multi-hop Inference", "Dynamic Update", "Memory Boundary", "Memory Conflict"),
        *("Generalization & Application", "As Of"),
    }
    ended = {old for point in points for old in point.supersedes}
    assert any(point.valid_until and point.id not in ended for point in points), "nothing expires"


def test_no_long_message_comes_twice(medium):
    counts = Counter(message.content for message in medium.messages.values() if len(message.content) > 300)
    assert max(counts.values()) == 1


def test_long_is_medium_with_noise_between(medium):
    long = next(generate("long"))
    noise = [session for session in long.sessions if not session.scored]
    assert tuple(session for session in long.sessions if session.scored) == medium.sessions
    assert tokens(long.sessions) == pytest.approx(1_000_000, rel=0.01)
    assert not any(session.points or session.questions or session.metadata for session in noise)
    times = [session.time for session in long.sessions]
    assert times == sorted(set(times))
