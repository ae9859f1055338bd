import json
import re
import shutil

import pytest
from compared_runs import (
    LATER,
    PRIVATE,
    USERS,
    Appends,
    CannotFindTwo,
    MissesTheDentist,
    ReadsTheFirst,
    ReadsTheLast,
    Sound,
    questions_on,
    run_of,
)
from drawn_runs import Forgetful, Listed, recorded
from support import ROOT, cli

import halu


def changes(before, after):
    (found,) = halu.compare(run_of(before), run_of(after)).changes
    return found


def items(found, group, change):
    return {each.item for each in found.items if (each.group, each.change) == (group, change)}


def printed(*arguments):
    return cli("compare", *(getattr(each, "path", each) for each in arguments)).stdout


def test_a_bug_lists_what_it_spoils_and_its_fix_lists_the_same():
    broken, mended = changes(Sound, Appends), changes(Appends, Sound)
    assert items(broken, "question", "worse") == items(mended, "question", "better") == questions_on(*LATER)
    assert len(items(broken, "update", "worse")) == len(USERS) * len(LATER)
    assert {(each.change, each.before.cause, each.after.cause) for each in broken.items} == {
        ("worse", None, "update")
    }
    assert items(changes(Sound, MissesTheDentist), "fact", "worse") == {f"{user}/point/1.8" for user in USERS}
    assert changes(Sound, Sound).items == ()


def test_a_fact_that_left_the_store_got_worse():
    (found,) = halu.compare(recorded(Listed), recorded(Forgetful)).changes
    lost = {each.text: each.after.cause for each in found.items if each.by == "update.retention"}
    assert lost["Ana has a cat named Pixel."] == "update"


def test_a_changed_cause_is_no_changed_result():
    found = changes(MissesTheDentist, CannotFindTwo)
    assert items(found, "question", "cause") == questions_on("dentist")
    assert items(found, "question", "worse") == questions_on("employer")
    assert not items(found, "question", "better")
    text = printed(run_of(MissesTheDentist), run_of(CannotFindTwo))
    assert re.search(r"cause +before +got better +got worse +cause changed +after\n", text)
    assert re.search(r"extraction +5 +0 +0 +-5 +0\n +retrieval +0 +0 +\+5 +\+5 +10\n", text)


def test_questions_go_by_their_answers_only_if_both_runs_have_a_reader():
    readers = changes(ReadsTheFirst, ReadsTheLast)  # their contexts are the same
    assert (readers.questions_by, items(readers, "question", "better")) == (
        "qa.correct",
        questions_on(*LATER),
    )
    mixed = changes(Appends, ReadsTheLast)
    assert (mixed.questions_by, items(mixed, "question", "better")) == ("qa.ceiling", set())


def test_the_terminal_lists_a_few_and_limit_0_and_json_list_all():
    runs = run_of(Sound), run_of(Appends)
    few, whole = printed(*runs), printed(*runs, "--limit", "0")
    assert "Questions that got worse (5 of 30)" in few
    assert re.search(r"1a5e7c3d/update/2.1 +right +update: old value kept\n +Quillon's town is Yokohama", few)
    assert (few.count("/question/"), whole.count("/question/")) == (5, 30)
    assert max(map(len, whole.splitlines())) <= 80
    (listed,) = json.loads(printed(*runs, "--format", "json"))["changes"]
    assert len(listed["items"]) == 60


def test_long_names_of_many_runs_leave_room_for_the_figures():
    copies = [shutil.copytree(run_of(Sound).path, f"a-rather-long-name-for-run-{n}") for n in range(4)]
    assert re.search(r"\n  extraction.recall( +100.0%){4}\n", printed(*copies))


def test_a_baseline_file_gives_the_same_items_and_says_what_it_lacks():
    cli("export", run_of(MissesTheDentist).path, "--format", "baseline", "--out", "before.json")
    (found,) = halu.compare("before.json", run_of(CannotFindTwo)).changes
    whole = changes(MissesTheDentist, CannotFindTwo)
    assert [(e.item, e.change, e.before.cause) for e in found.items] == [
        (e.item, e.change, e.before.cause) for e in whole.items
    ]
    text = " ".join(printed("before.json", run_of(CannotFindTwo)).split())
    assert "A baseline file (before.json) has no text and no stories" in text


def test_a_baseline_of_the_first_release_keeps_its_causes():
    stored = ROOT / "tests" / "stored" / "20e62cd"
    comparison = halu.compare(stored / "baseline.json", stored / "baseline.json")
    causes = json.loads((stored / "report.json").read_text())["causes"]
    assert {shift.cause: shift.after for shift in comparison.changes[0].causes} == {
        cause: count for cause, count in causes.items() if count
    }
    assert comparison.reports[comparison.baseline].diagnosis.lost == sum(causes.values()) > 0


def test_runs_on_other_data_have_counts_and_no_items():
    text = printed(run_of(Appends), recorded(Listed))
    assert "Questions lost, by cause" in text
    assert "got worse" not in text


@pytest.mark.parametrize("format", ["text", "markdown", "json", "html"])
def test_redact_leaves_the_items_and_no_text(format):
    arguments = run_of(ReadsTheLast), run_of(ReadsTheFirst), "--format", format

    def shown(*flags):
        return re.sub(r"base64,[^\"]+", "", printed(*arguments, *flags))

    assert re.search(PRIVATE, shown())
    redacted = shown("--redact")
    assert "question/2.1" in redacted
    assert not re.findall(rf"\b(?:{PRIVATE})\b", redacted)
