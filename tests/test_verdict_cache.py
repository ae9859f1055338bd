import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from llm_server import serving, verdicts

from halu.config import JudgeSettings
from halu.files import cache_folder
from halu.judges.cases import CoverageCase
from halu.judges.registry import open_judge

CASE = CoverageCase(point="Ines has hives.", memories=("Ines keeps bees.",), group="one")


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as server:
        yield server


def rule(*cases, name="llm:m", **settings):
    return dict(open_judge(JudgeSettings(name=name, **settings)).decide(cases))


def test_the_key_is_content_model_and_prompt_but_not_group(server, tmp_path):
    server.then = verdicts(lambda item: {"sources": [1], "quote": "bees"})
    first = rule(CASE)
    assert rule(CASE.model_copy(update={"group": "two"}), concurrency=3) == first
    assert len(server.seen) == 1

    (tmp_path / "common.txt").write_text("Grade.")
    rule(CASE.model_copy(update={"user": "Ines"}))
    rule(CASE, name="llm:other")
    rule(CASE, prompts=tmp_path)
    rule(CASE, cache=False)
    assert len(server.seen) == 5


def test_a_repeated_case_is_asked_once(server):
    assert [verdict.label for verdict in rule(CASE, CASE).values()] == ["full", "full"]
    assert len(server.seen[0].items) == 1


def test_unscored_verdicts_are_not_kept(server):
    server.then = verdicts(lambda item: None)
    assert rule(CASE)[0].unscored
    server.then = verdicts(lambda item: {})
    assert rule(CASE)[0].label == "full"


def test_a_damaged_row_is_judged_again_and_replaced(server):
    rule(CASE)
    with closing(sqlite3.connect(next(cache_folder().glob("*.sqlite")))) as database, database:
        database.execute("UPDATE rulings SET ruling = '{\"lab'")
    assert rule(CASE)[0].label == rule(CASE)[0].label == "full"
    assert len(server.seen) == 2


@pytest.mark.parametrize("fault", ["damaged", "unwritable"])
def test_a_cache_that_cannot_be_used_is_one_warning(server, caplog, fault):
    if fault == "damaged":
        cache_folder().mkdir()
        (cache_folder() / "verdicts-1.sqlite").write_text("not a database" * 100)
    else:
        cache_folder().write_text("a file where the folder should be")
    assert rule(CASE)[0].label == "full"
    [record] = caplog.records
    assert (record.name, record.levelname) == ("halu", "WARNING")
    assert str(cache_folder()) in record.message


@pytest.mark.slow
def test_processes_share_one_cache(server):
    program = (
        "import sys; from halu.config import JudgeSettings; from halu.judges.cases import CoverageCase;"
        "from halu.judges.registry import open_judge;"
        "cases = [CoverageCase(point=sys.argv[1] + str(n), memories=('m',)) for n in range(200)];"
        "list(open_judge(JudgeSettings(name='llm:m')).decide(cases))"
    )
    writers = [
        subprocess.Popen([sys.executable, "-c", program, name], stderr=subprocess.PIPE) for name in "ab"
    ]
    assert [(writer.communicate()[1], writer.returncode) for writer in writers] == [(b"", 0)] * 2
    cases = [CoverageCase(point=f"{name}{n}", memories=("m",)) for name in "ab" for n in range(200)]
    assert open_judge(JudgeSettings(name="llm:m")).estimate(cases).requests == 0
