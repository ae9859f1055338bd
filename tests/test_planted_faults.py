"""The proof that blame is right: plant one fault in a sound memory, and see which stage is named."""

import os
from pathlib import Path

import pytest
from free_text import free_text_user
from planted import STAGE_OF, asking_about_distractors, planted
from support import write_lines

import halu
from halu.config import Config
from halu.formats import native
from halu.recording.selection import histories_of

LEAST_SHARE = {"synthetic": 0.95, "free text": 0.9}
USERS = 3

pytestmark = pytest.mark.skipif(
    not os.environ.get("HALU_TEST_SLOW"), reason="takes minutes; set HALU_TEST_SLOW"
)


@pytest.fixture(scope="module")
def shared_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("planted")


@pytest.fixture(params=LEAST_SHARE)
def gold(request):
    return request.param


@pytest.fixture
def diagnose(gold, local_models, shared_folder, monkeypatch):
    # One verdict cache for them all: most cases are the same under every fault.
    monkeypatch.setenv("HALU_CACHE_DIR", str(shared_folder))
    dataset = Path("gold.jsonl")
    if gold == "free text":
        write_lines(dataset, map(free_text_user, ("Isaure", "Tobiah", "Wenna")))
    else:
        with dataset.open("w", encoding="utf-8") as file:
            native.write(map(asking_about_distractors, histories_of("synthetic:demo", USERS)), file)

    def run(fault=None, rate=0.0):
        system = planted(histories_of(dataset, USERS), fault, rate)
        return halu.run(dataset, system, out=Path("run"), users=USERS, k=5, judge="local", config=Config())

    return run


def test_the_sound_memory_is_blamed_for_nothing(diagnose):
    run = diagnose()
    assert run.report.diagnosis.answers >= 60
    assert run.failures(stage="qa") == []
    assert set(run.report.causes.values()) == {0}


@pytest.mark.parametrize("rate", [0.1, 0.5])
@pytest.mark.parametrize("fault", STAGE_OF)
def test_the_planted_stage_gets_the_blame(diagnose, gold, fault, rate):
    run = diagnose(fault, rate)
    causes, stage = run.report.causes, STAGE_OF[fault]
    misplaced = [failure for failure in run.failures(stage="qa") if failure.cause not in (stage, None)]
    assert causes[stage] >= LEAST_SHARE[gold] * sum(causes.values()) > 0, misplaced
    assert run.report.diagnosis.fix_first == stage
