"""What a fix would win, against what removing the bug really wins."""

import json
from pathlib import Path

import pytest
import slots
from slots import Answers, Slots, write_people
from support import cli, run

import halu

ADAPTER = """
import slots

class Mine(slots.Answers, slots.SkipsChanges):
    def __getattribute__(self, name):
        if name in ("add", "search", "answer"):
            return lambda *given: print(name, file=open("calls", "a")) or getattr(super(Mine, self), name)(*given)
        return super().__getattribute__(name)
"""


@pytest.mark.parametrize("measure", ["qa.ceiling", "qa.correct"])
@pytest.mark.parametrize(
    ("bug", "stage"),
    [
        (slots.Truncates, "extraction"),
        (slots.SkipsChanges, "update"),
        (slots.Appends, "update"),
        (slots.WipesNeighbours, "update"),
        (slots.StaleIndex, "retrieval"),
    ],
)
@pytest.mark.slow
def test_a_repair_wins_what_removing_the_bug_wins(bug, stage, measure):
    reader = (Answers,) if measure == "qa.correct" else ()
    broken, sound = (type(base.__name__, (*reader, base), {}) for base in (bug, Slots))
    before, after = (run(system, write_people(), system.__name__) for system in (broken, sound))
    really = round(24 * (after.report[measure].value - before.report[measure].value))

    result = halu.whatif(before, system=broken)
    assert (result.measure, result.complete, result.need_two) == (measure, True, {})
    assert {name: wins.won_back for name, wins in result.stages.items() if wins.tried} == {stage: really}
    assert result.stages[stage].low < really < result.stages[stage].high


def test_a_question_with_two_faults_is_won_by_neither_repair_alone():
    class Both(slots.Truncates, slots.Appends):
        def extract(self, session):
            return Slots.extract(self, session) if session.time.month == 1 else super().extract(session)

    result = halu.whatif(run(Both, write_people(), options={"actions": True}))
    assert (result.stages["update"].won_back, result.stages["extraction"].won_back) == (6, 0)
    assert result.need_two == {"extraction + update": 6}


@pytest.mark.slow
def test_the_system_is_built_again_from_the_manifest_and_only_answers_once():
    Path("mine.py").write_text(ADAPTER)
    run("mine.py:Mine", write_people())
    Path("calls").unlink()
    for _ in range(2):
        found = json.loads(cli("whatif", "run", "--format", "json").stdout)["stages"]["update"]
        assert (found["tried"], found["won_back"]) == (12, 12)
        assert Path("calls").read_text().split() == ["answer"] * 12

    Path("mine.py").rename("moved.py")
    assert "Say where it is, with --system" in cli("whatif", "run", expect=2).stderr
    assert "12 of those would be right" in cli("whatif", "run", "--system", "moved.py:Mine").stdout


def test_an_answer_that_fails_is_unscored_and_tried_again():
    class Flaky(Answers, slots.SkipsChanges):
        down = False

        def answer(self, user, question, context):
            if self.down and "boat" in question.text:
                raise ConnectionError("down")
            return super().answer(user, question, context)

    recorded = run(Flaky, write_people())
    Flaky.down = True
    result = halu.whatif(recorded, system=Flaky)
    assert (result.complete, result.stages["update"].unscored) == (False, 2)
    Flaky.down = False
    assert halu.whatif(recorded, system=Flaky).stages["update"].won_back == 12


def test_an_estimate_counts_an_llm_readers_requests_and_sends_none():
    run(slots.SkipsChanges, write_people())
    manifest = json.loads(Path("run/manifest.json").read_text())
    manifest["setup"]["reader"] = "llm:m"
    Path("run/manifest.json").write_text(json.dumps(manifest))
    wrong = halu.judge("run", "lexical").report.diagnosis.wrong
    assert (
        json.loads(cli("whatif", "run", "--estimate", "--format", "json").stdout)["requests"] == wrong == 12
    )
    assert not Path("run/whatif").exists()


def test_a_run_with_no_contexts_is_refused():
    run(Slots, write_people(), stages=["update"])
    assert "without the retrieval stage" in cli("whatif", "run", expect=2).stderr
