"""The stage to fix first, on a memory whose words leave the judge nothing to get wrong."""

import pytest
import slots
from slots import THINGS, Slots, thing_in, write_people
from support import cli, read_lines, run, write_lines

import halu


def diagnosed(system, out="run", **settings):
    return run(system, write_people(), out, **settings).report


def printed(*arguments):
    return " ".join(cli(*arguments).stdout.split())


@pytest.mark.parametrize("actions", [False, True])
@pytest.mark.parametrize(
    ("system", "stage", "check", "pattern"),
    [
        (slots.Truncates, "extraction", "fact missed", "said late in the session"),
        (slots.Appends, "update", "old value kept", "with nothing to tell it from the new value"),
        (slots.AppendsWithDates, "update", "old value kept", "told from the new value only by its date"),
        (slots.WipesNeighbours, "update", "fact lost", "removed from the store"),
        (slots.StaleIndex, "retrieval", "search out of step", "served from a row that the store had retired"),
    ],
)
@pytest.mark.slow
def test_each_bug_is_laid_on_its_own_stage_alone(system, stage, check, pattern, actions):
    report = diagnosed(system, options={"actions": actions})
    found = report.diagnosis
    assert (found.fix_first, found.findings[0].check) == (stage, check)
    assert {finding.stage for finding in found.findings if finding.count} == {stage}
    assert pattern in [each.trait for each in found.patterns]
    assert {cause for cause, count in report.causes.items() if count} <= {stage}


def test_a_sound_memory_is_told_to_fix_nothing_whatever_the_extractive_reader_does():
    report = diagnosed(Slots)
    assert (report.diagnosis.fix_first, report["qa.ceiling"].value, report["retrieval.foreign"].value) == (
        None,
        1,
        0,
    )
    assert set(report.causes.values()) == {0}
    assert "Nothing stands out" in printed("report", "run")


def test_one_failure_is_not_a_finding():
    class MissesOne(Slots):
        def extract(self, session):
            return [text for text in super().extract(session) if "Ana's kayak" not in text]

    report = diagnosed(MissesOne)
    assert (report.causes["extraction"], report.diagnosis.fix_first) == (1, None)


@pytest.mark.parametrize(
    ("system", "actions", "stage"),
    [
        (slots.SkipsChanges, True, "update"),
        (slots.MissesChanges, True, "extraction"),
        (slots.SkipsChanges, False, "update"),
    ],
)
@pytest.mark.slow
def test_a_missed_change_is_placed_by_its_action_or_else_by_the_new_facts(system, actions, stage):
    report = diagnosed(system, options={"actions": actions})
    assert (report.diagnosis.fix_first, report.causes[stage]) == (stage, 12)


def test_what_add_says_it_deleted_is_not_extracted_and_an_unknown_action_is_ignored():
    class Reports(Slots):
        def add(self, user, session):
            made = [{"text": text, "action": "ADD"} for text in super().add(user, session)]
            return [*made, halu.Memory(text="Owns a yacht in Monaco.", action="deleted")]

    report = diagnosed(Reports)
    assert (report["extraction.precision"].value, report["extraction.precision"].n) == (1, 36)


def test_two_stages_that_fail_alike_are_too_close_to_call():
    class Both(Slots):
        def extract(self, session):
            return [text for text in super().extract(session) if thing_in(text) not in THINGS[:4]]

        def search(self, user, query, k):
            return (
                []
                if query.endswith("?") and thing_in(query) in THINGS[-4:]
                else super().search(user, query, k)
            )

    found = diagnosed(Both).diagnosis
    assert (found.fix_first, set(found.too_close)) == (None, {"extraction", "retrieval"})
    assert f"too close to call. About {found.times_the_data} times as much data" in printed("report", "run")


class OpaqueLeak(slots.Leaks):
    memories = None

    def add(self, user, session):
        super().add(user, session)


class SharedListing(slots.Leaks):
    def add(self, user, session):
        super().add(user, session)

    def memories(self, user):
        return self.searched(user)


@pytest.mark.parametrize("system", [slots.Leaks, OpaqueLeak, SharedListing])
@pytest.mark.slow
def test_another_users_memory_comes_before_any_other_headline(system):
    class AlsoTruncates(slots.Truncates, system):
        pass

    report = diagnosed(AlsoTruncates)
    assert report.diagnosis.fix_first == "isolation"
    assert report["retrieval.foreign[user=ana]"].value == 0 < report["retrieval.foreign[user=ben]"].value
    assert "a memory of the user ana" in printed("explain", "run", "ben/question/2.1")


@pytest.mark.parametrize("shows_writes", [True, False])
@pytest.mark.slow
def test_two_users_who_share_a_fact_are_no_leak(shows_writes):
    class Nameless(Slots):
        def extract(self, session):
            return [f"Has a {thing_in(text)}" for text in super().extract(session)]

        def add(self, user, session):
            made = super().add(user, session)
            return made if shows_writes else None

    assert diagnosed(Nameless)["retrieval.foreign"].value == 0


def test_with_one_user_a_leak_is_not_measured():
    assert diagnosed(slots.Leaks, users=1)["retrieval.foreign"].value is None


def test_a_stage_that_was_not_run_takes_no_blame():
    causes = diagnosed(slots.StaleIndex, stages=["retrieval", "qa"]).causes
    assert {cause: count for cause, count in causes.items() if count} == {"retrieval": 12}


@pytest.mark.parametrize(("system", "ceiling"), [(slots.Appends, 0.5), (slots.AppendsWithDates, 1)])
@pytest.mark.slow
def test_the_ceiling_falls_for_an_old_value_unless_its_date_tells(system, ceiling):
    report = diagnosed(system, stages=["retrieval"])
    assert (report["retrieval.recall"].value, report["qa.ceiling"].value) == (1, ceiling)


def test_the_ceiling_falls_for_a_false_claim_in_the_context():
    rows, false = read_lines(write_people("Ana")), "Ana's cat is called Zed."
    claim = [
        {"kind": "message", "role": "assistant", "content": false},
        {"kind": "point", "text": false, "distractor": True},
    ]
    write_lines("false.jsonl", [*rows[:3], *claim, *rows[3:]])
    (failure,) = run(slots.Appends, "false.jsonl", sessions=2).failures(cause="extraction")
    assert failure.text == "What is Ana's cat called?"


def test_question_types_are_ranked_by_their_rate_of_loss():
    changed, plain = diagnosed(slots.Appends).diagnosis.question_types
    assert (changed.name, changed.count, changed.of, plain.count) == ("changed", 12, 12, 0)
    assert 0 < changed.low < 1 and 0 < plain.high < 1


def test_the_systems_own_reader_can_be_the_stage_to_fix():
    class Misreads(Slots):
        def answer(self, user, question, context):
            return context[-1].text

    assert diagnosed(Misreads).diagnosis.fix_first == "reasoning"
    assert "Fix answering first" in printed("report", "run")


@pytest.mark.slow
def test_a_story_says_what_the_store_did_and_marks_the_fault():
    diagnosed(slots.StaleIndex)
    told = printed("explain", "run", "ana/question/2.1")
    for part in (
        "fault of retrieval",
        "session 2 (2025-02-01), turn 1 of 6",
        "written in session 1, and overwritten in session 2",
        "not among the 3 returned",
        "Aobalok. fault: the old value",
    ):
        assert part in told
