"""`halu demo`, its data and its memory. The planted-fault tests have its diagnosis under the default judge."""

import json
import re
import shlex
from collections import Counter
from pathlib import Path

import pytest
from planted import slot_of
from support import EXAMPLE, cli, read_lines, run

import halu
from halu.adapters.baselines.demo import NotebookV1, NotebookV2, recorded_replies
from halu.api.demo import DATASET, K
from halu.runs.folder import RunFolder


def recorded_users(system, dataset=DATASET):
    return [user for _, user in RunFolder(run(system, dataset, k=K).path).recorded()]


def notes_by_point():
    """A point's note is the reply for its slot to the turn that says it."""
    notes = {}
    for user in recorded_users(NotebookV1):
        for point in user.history.points.values():
            turn = user.history.messages[point.turns[0]].content
            (notes[user.history.id, point.id],) = (
                text
                for phrase, (slot, text) in recorded_replies().items()
                if phrase in turn and slot == slot_of(point.id)
            )
    return notes


@pytest.mark.slow
def test_the_demo_catches_its_bug_and_its_commands_work():
    Path("halu.toml").write_text('[run]\nusers = 1\nstages = ["qa"]\n', encoding="utf-8")  # not the demo's
    printed = cli("demo", "--judge", "lexical", "--out", "demo").stdout
    Path("halu.toml").unlink()
    first, second = printed.split("Diagnosis of version 2")
    assert "qa.ceiling" in first and "qa.correct" not in printed.partition("Gate on")[0]
    assert "Diagnosis of version 1" in first and "Fix update first" not in first
    assert "Fix update first" in second and "FAIL: update.accuracy" in second
    assert len(printed.splitlines()) <= 80

    before, after = (halu.report(f"demo/{name}")["qa.ceiling"] for name in ("v1", "v2"))
    really = (before.value - after.value) * after.n
    told = int(re.search(r"perfect updates +\d+ +(\d+)", second)[1])
    assert really >= 20 and abs(told - really) <= 0.2 * really

    commands = [shlex.split(line) for line in printed.splitlines() if line.startswith("  halu ")]
    assert [words[1] for words in commands] == ["report", "explain", "compare", "whatif", "systems", "run"]
    for words in commands[:-1]:
        cli(*words[1:])


def test_its_data_passes_the_check():
    checked = json.loads(cli("data", "check", DATASET, "--format", "json").stdout)
    assert [problem["code"] for problem in checked["errors"] + checked["warnings"]] == ["few-updates"]


@pytest.mark.slow
def test_each_reply_is_to_one_turn_and_in_words_of_its_own():
    lines = read_lines(DATASET)
    turns = [line["content"] for line in lines if line["kind"] == "message"]
    assert {sum(phrase in turn for turn in turns) for phrase in recorded_replies()} == {1}
    notes = notes_by_point()
    assert len(notes) == len(recorded_replies())
    written = " ".join(line.get("content") or line.get("text", "") for line in lines)
    assert [note for note in notes.values() if note.removeprefix("User") in written] == []
    assert [note for note, users in Counter(notes.values()).items() if users > 1] == [
        "User has a penicillin allergy"
    ]


@pytest.mark.slow
def test_version_1_holds_what_is_true_and_finds_nearly_all_evidence():
    notes, found = notes_by_point(), []
    for user in recorded_users(NotebookV1):
        id, last = user.history.id, len(user.history.sessions) - 1
        true = {notes[id, point.id] for point in user.timeline.valid(last)}
        stored = {
            note for (owner, _), note in notes.items() if owner == id and user.trace.store.holds(note, last)
        }
        assert stored == true
        for item in user.questions:
            context = [memory.text for memory in item.search.memories]
            assert len(context) == K
            found += [notes[id, evidence.gold] in context for evidence in item.evidence]
    assert sum(found) >= 0.95 * len(found) > 70


def test_version_2_serves_an_old_value_with_the_date_of_the_new():
    probe = next(item.probe for item in recorded_users(NotebookV2)[0].updates if "rent is" in item.point.text)
    times = {memory.text: memory.time for memory in probe.current}
    assert times["User pays £950 monthly in rent"] == times["User pays £1,020 monthly in rent"]


def test_on_other_data_it_keeps_the_users_turns_as_they_were_said():
    for user in recorded_users(NotebookV1, EXAMPLE):
        for number, session in enumerate(user.history.sessions):
            said = [message.content for message in session.messages if message.role == "user"]
            assert [memory.text for memory in user.extracted[number]] == said
