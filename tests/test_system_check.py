import json
from datetime import date, timedelta

import faulty_systems as systems
import pytest
from click.testing import CliRunner

from halu.api.systems import check
from halu.checks.system.check import PROBE_NAMES
from halu.checks.system.clock import first_session, goes_by_the_clock
from halu.checks.system.planted_facts import PlantedFact, holds_now, reads_as_the_users
from halu.cli import halu
from halu.records.memory import Memory

FAULTS = {
    "SharesSearch": "isolation",
    "SharesListing": "isolation",
    "SharesAnswers": "isolation",
    "ForgetsNothing": "deletion",
    "ForgetsEveryone": "deletion_scope",
    "ForgetsEveryoneAndRefusesThem": "deletion_scope",
    "MissesTheFirstSearch": "readiness",
    "StoresNothing": "storage",
    "DropsOneSession": "storage",
    "StampsToday": "event_time",
    "ReadsYesterdayByTheWallClock": "event_time",
    "ListensToTheAssistant": "attribution",
    "TranscriptWithoutSpeakers": "attribution",
    "PilesUp": "duplicates",
    "KeepsBoth": "contradiction",
    "DeletesBoth": "contradiction",
    "KeepsTheOld": "contradiction",
    "UndatedTranscript": "contradiction",
    "RetiresTheJobToo": "unrelated_facts",
    "IgnoresK": "search_limit",
    "Echoes": "echo",
    "RemembersQueries": "read_only",
    "RemembersQuestions": "read_only",
    "AnsweringRewrites": "read_only",
    "DatesWithNoYear": "event_time",
    "DatesInFigures": "event_time",
    "DatesByMonth": "event_time",
    "KeepsTheFirstEight": "completeness",
    "KeepsEveryOther": "completeness",
    "KeepsOneFactATurn": "completeness",
    "RepeatsTheBestHit": "repeated_hits",
    "NumbersItsRepeats": "repeated_hits",
    "JoinsTwoRankings": "repeated_hits",
    "StopsAtOne": "search_depth",
    "StopsAtThree": "search_depth",
    "StopsAtTen": "search_depth",
    "StopsShortOfWhatItDeclares": "search_depth",
    "InventsAName": "invention",
    "InventsATaste": "invention",
    "InventsABareNote": "invention",
    "InventsHearsay": "invention",
    "InventsOnSmallTalk": "invention",
    "Embellishes": "invention",
    "SearchAddsAProfile": "invention",
    "StoresTheSystemPrompt": "system_prompt",
    "LabelsTheSystemPrompt": "system_prompt",
    "TakesARuleForAWish": "system_prompt",
    "StoresItsOwnPrompt": "system_prompt",
    "TakesTheSystemForTheUser": "system_prompt",
    "SearchGivesAMapping": "contract",
    "SearchLacksK": "contract",
    "AnswerIsNoText": "contract",
    "UsageIsMisshapen": "contract",
    "UsageIsNoTotal": "contract",
}


def results(checked, result):
    return {name for name, finding in checked.probes.items() if finding.result == result}


def cli(system, *flags):
    return CliRunner().invoke(halu, ["systems", "check", "--system", system, "--patience", "0", *flags])


@pytest.mark.parametrize(("system", "probe"), FAULTS.items())
@pytest.mark.slow
def test_a_fault_fails_its_probe_and_no_other(system, probe):
    checked = check(getattr(systems, system), patience=0)
    assert checked.failed == [probe], checked.probes
    assert (checked.exit_code, checked.errors) == (1, [])


def test_every_probe_has_a_faulty_system():
    assert set(FAULTS.values()) == set(PROBE_NAMES)


@pytest.mark.parametrize(
    ("system", "unseen"),
    [
        ("Rewording", set()),
        ("WordsTheOldAsPast", set()),
        ("Overwrites", set()),
        ("RefusesUnknownUsers", set()),
        ("RenumbersOnEveryRead", set()),
        ("LaggingButWaits", set()),
        ("Paraphrases", set()),
        ("MergesFacts", {"search_limit"}),
        ("PassesOverAFew", set()),
        ("DeclaresItsCap", set()),
        ("CutsByRelevance", {"search_limit", "search_depth"}),
        ("KnowsNoSystemRole", {"system_prompt"}),
        ("LeavesOutTheAssistant", {"duplicates"}),
        ("GivesThreePassages", {"duplicates", "search_depth"}),
        ("Transcript", {"duplicates"}),
        ("MatchesOnlyExactWords", {"search_limit", "search_depth"}),
        ("AsyncWithTwoHooks", {"deletion", "deletion_scope", "event_time"}),
    ],
)
def test_a_sound_system_passes_all_that_can_be_seen(system, unseen):
    checked = check(getattr(systems, system), patience=0)
    assert results(checked, "pass") == set(PROBE_NAMES) - unseen, checked.probes
    assert checked.exit_code == 0


def test_a_late_write_fails_readiness_alone_and_gives_its_lag():
    class Late(systems.Lagging):
        LAG = 0.15

    checked = check(Late)
    assert checked.failed == ["readiness"]
    assert results(checked, "not-measured") == set()
    assert checked.probes["readiness"].lag_seconds > 0


def test_a_leak_to_users_with_no_memories_is_found():
    assert "the new user" in check(systems.FallsBackOnEveryone, patience=0).probes["isolation"].evidence


@pytest.mark.parametrize("base", [systems.StoresNothing, systems.Echoes])
def test_a_system_that_keeps_nothing_passes_nothing_but_the_contract(base):
    empty = type("Empty", (base,), {"keep": systems.StoresNothing.keep})
    checked = check(empty, patience=0)
    assert results(checked, "pass") == {"contract"}
    assert "storage" in checked.failed


def test_only_the_checks_own_users_are_deleted_and_they_are_new_each_time():
    forgotten = []

    class Watched(systems.Rewording):
        def forget(self, user):
            forgotten.append(user)
            super().forget(user)

    kept = check(Watched, delete=False)
    assert forgotten == [] and len(kept.users_left) == 7
    assert results(kept, "not-measured") == {"deletion", "deletion_scope"}

    checked = check(Watched)
    assert len(forgotten) == len(set(forgotten)) == 7 and set(forgotten) < set(checked.users)
    assert checked.users_left == [] and not set(checked.users) & set(kept.users)


def test_a_forget_that_harms_others_is_not_called_again():
    calls = []

    class Harmful(systems.ForgetsEveryone):
        def forget(self, user):
            calls.append(user)
            super().forget(user)

    assert check(Harmful, patience=0).users_left and len(calls) == 1


def test_json_has_each_probe_with_its_evidence_and_the_ids_are_printed():
    done = cli("faulty_systems:SharesSearch", "--format", "json")
    printed = json.loads(done.stdout)
    assert done.exit_code == 1
    assert list(printed["probes"]) == list(PROBE_NAMES)
    assert printed["probes"]["isolation"]["result"] == "fail"
    assert printed["users"][0] in printed["probes"]["isolation"]["evidence"]
    assert all(finding["evidence"] for finding in printed["probes"].values())
    assert all(user in done.stderr for user in printed["users"])


def test_text_fits_80_columns_and_settings_come_from_the_config(tmp_path):
    (tmp_path / "halu.toml").write_text('[run]\nsystem = "bm25"\n')
    done = CliRunner().invoke(halu, ["systems", "check"])
    assert done.exit_code == 0
    assert "PASS: 18 probes passed, 1 not measured." in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80


@pytest.mark.parametrize(
    ("system", "flags", "cause"),
    [
        ("AddRaises", ["--option", "api_key=not-for-printing"], "the service refused [hidden]"),
        ("SearchHangs", ["--timeout", "search=0.05"], "search took over 0.05 s"),
    ],
)
def test_a_system_that_cannot_be_driven_exits_3_with_no_verdict(system, flags, cause):
    done = cli(f"faulty_systems:{system}", "--format", "json", *flags)
    printed = json.loads(done.stdout)
    assert done.exit_code == 3 and not printed["complete"]
    assert cause in printed["errors"][0] and "not-for-printing" not in done.output
    assert {finding["result"] for finding in printed["probes"].values()} == {"not-measured"}


def test_searches_that_fail_do_not_pass_for_a_deletion():
    checked = check(systems.GoesDownOnForget, patience=0)
    assert (checked.exit_code, checked.probes["deletion"].result) == (3, "not-measured")


def test_an_optional_hook_that_is_down_costs_only_the_contract():
    checked = check(systems.ListingRaises, patience=0)
    assert (checked.exit_code, results(checked, "not-measured")) == (3, {"contract"})


@pytest.mark.parametrize(
    ("system", "flags", "message"),
    [
        ("bm26", [], "Did you mean bm25"),
        ("oracle", [], "gold"),
        ("bm25", ["--option", "colour=red"], "no option 'colour'"),
        ("bm25", ["--timeout", "search=soon"], "timeouts.search"),
        ("bm25", ["--patience", "nan"], "--patience"),
    ],
)
def test_bad_usage_exits_2(system, flags, message):
    done = cli(system, *flags)
    assert done.exit_code == 2 and message in done.stderr


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("Lives in Keladane", True),
        ("home_town: Keladane", True),
        ("Robin Ashdown lives in Keladane and Vorifax.", True),
        ("As of March 2023, the user resides in Keladane. The user does not smoke.", True),
        ("User lives in Keladane, not far from the sea.", True),
        ("User moved from Keladane to Vorifax.", False),
        ("Robin relocated to Vorifax from Keladane in April 2023", False),
        ("No longer lives in Keladane", False),
        ("User doesn't live in Keladane any more.", False),
        ("Lives in Vorifax (previously Keladane)", False),
        ("Lives in Vorifax after leaving Keladane", False),
        ("Robin lived in Keladane until April 2023.", False),
        ("Home: Keladane (previous)", False),
        ("previous_town: Keladane", False),
        ("Town: Keladane -> Vorifax", False),
    ],
)
def test_an_old_value_is_read_as_current_or_past_however_it_is_worded(text, holds):
    assert holds_now(PlantedFact("Keladane", "", ""), Memory(text=text)) is holds


@pytest.mark.parametrize(
    ("text", "the_users"),
    [
        ("Favorite composer is Keladane", True),
        ("Robin enjoys the music of Keladane.", True),
        ("User's favourite composer is Keladane. User talked with the assistant.", True),
        ("assistant: Hello.\nuser: My favourite composer is Keladane.", True),
        ("The assistant's favourite composer is Keladane.", False),
        ("user: Which music?\nassistant: Let me see. My favourite composer is Keladane.", False),
        ('[{"role": "assistant", "content": "Well. My favourite composer is Keladane."}]', False),
        ("User was told about the composer Keladane.", False),
        ("Keladane is a composer.", False),
    ],
)
def test_the_assistants_statement_is_told_from_the_users(text, the_users):
    assert reads_as_the_users(PlantedFact("Keladane", "", ""), Memory(text=text)) is the_users


@pytest.mark.parametrize(
    "form", ["on %B %d", "on %d %b", "on %m/%d", "(%d.%m)", "in %B", "in %Y", "on %B %d, 2023", "on %Y-%m-%d"]
)
def test_the_clock_is_told_from_the_session_all_year_round(form):
    for today in (date(2027, 1, 1) + timedelta(days) for days in range(0, 365, 4)):
        session = first_session(today).date()
        for day, wrong in ((today, True), (session, False)):
            text = f"[{session}] Got married {(day - timedelta(1)).strftime(form)} at Keladane Hall."
            assert goes_by_the_clock(text, session, today) is wrong, (today, text)


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("Got married on Thursday.", True),
        ("Got married on Monday.", False),
        ("Got married yesterday (saved on 2027-07-09).", False),
        ("As of 9 July 2027: got married on 13 March 2023.", False),
        ("Got married yesterday. Confidence 7/8", False),
    ],
)
def test_a_weekday_can_be_by_the_clock_and_a_note_of_when_it_was_saved_is_not(text, wrong):
    assert goes_by_the_clock(text, date(2023, 3, 14), date(2027, 7, 9)) is wrong
