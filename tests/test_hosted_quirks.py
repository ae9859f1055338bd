"""What is particular to each hosted product. test_hosted_products.py has what they share."""

import sys
import time
from datetime import UTC, datetime

import pytest
from products import letta, mem0_platform, memobase, memos, memos_cloud, supermemory, zep
from products.driving import conversation
from products.hosted_fixtures import ADA, MARCH, only, sent, server, start, texts
from products.memos_cloud import fault

from halu.adapters.failures import HookError
from halu.errors import InputError

__all__ = ["server", "start"]  # fixtures


@only(mem0_platform)
def test_mem0_takes_options_and_sends_no_telemetry(server, start):
    system = start(add_options={"infer": False}, search_options={"rerank": True})
    session = conversation("I play the oboe.")
    system.add(ADA, session)

    [found] = system.search(ADA, "oboe", time=MARCH)

    assert found.sources == (session.id,)
    body = server.calls(server.search_path)[0].body
    assert (body["rerank"], body["threshold"], body["reference_date"]) == (True, 0, MARCH.timestamp())
    assert system.host.describe()["search_options"]["rerank"] is True
    assert sys.modules["mem0.memory.telemetry"].client_telemetry.posthog is None


@only(mem0_platform)
def test_mem0_marks_results_from_a_listing_that_is_taken_once_after_each_write(server, start):
    system = start()
    for town, flags in (("Tromso", [False]), ("Bergen", [True, False])):
        system.add(ADA, conversation(f"I live in {town}."))
        for _ in range(2):
            assert [memory.outdated for memory in system.search(ADA, "live")] == flags
    assert len(server.calls("POST /v3/memories/$")) == 2
    latest = start(search_options={"latest_only": True})
    assert texts(latest.search(ADA, "live")) == ["I live in Bergen."]


@only(mem0_platform)
def test_mem0_settles_before_a_search_and_tells_of_the_pause(start):
    system = start(settle=0.5)
    began = time.monotonic()
    system.add(ADA, conversation("I play the oboe."))
    assert system.usage().wait_seconds == 0

    assert system.search(ADA, "oboe")

    assert time.monotonic() - began >= 0.5 >= system.usage().wait_seconds > 0
    with pytest.raises(InputError, match="settle must be"):
        start(settle="a while")


@only(supermemory)
def test_supermemory_does_not_take_a_lost_namespace_for_an_empty_one(server, start):
    system = start()
    system.add(ADA, conversation("I play the oboe."))
    del server.users[ADA]
    for read in (lambda: system.search(ADA, "oboe"), lambda: system.memories(ADA)):
        with pytest.raises(HookError, match="answered 404"):
            read()


@only(zep)
def test_zep_pages_a_large_k_and_ends_facts_by_the_conversations_clock(server, start):
    server.ends = {"I rent flat 0.": "2023-01-01T00:00:00Z", "I rent flat 1.": "2024-01-01T00:00:00Z"}
    system = start()
    system.add(ADA, conversation(*(f"I rent flat {number}." for number in range(56)), time=MARCH))

    found = system.search(ADA, "rent", k=55)

    assert len(found) == 55
    assert [memory.text for memory in found if memory.outdated] == ["I rent flat 0."]
    system.search(ADA, "rent", k=5)
    assert len(server.calls(server.search_path)) == 3


@only(zep)
def test_zep_does_not_take_a_partial_task_for_done(server, start):
    server.jobs_fail, server.failure = True, "partial"
    with pytest.raises(HookError, match="ended as partial: extraction broke"):
        start().add(ADA, conversation("I play the oboe."))


@only(supermemory)
def test_supermemory_lists_forgotten_memories_and_reads_chunks(server, start):
    server.forgotten = {"I have a cold."}
    system = start(search_options={"search_mode": "hybrid"})
    system.add(ADA, conversation("I have a cold."))

    assert [memory.outdated for memory in system.memories(ADA)] == [True]
    chunk = system.search(ADA, "cold")[-1]
    assert (chunk.text, chunk.outdated) == ("the raw text", False)
    assert server.calls(server.add_path)[0].body["dreaming"] == "instant"


@only(memobase)
def test_memobase_gives_the_profile_first_and_escapes_the_query(server, start):
    system = start()
    system.add(ADA, conversation("I live in Tromso."))
    server.remember(ADA, [f"Goat {number}." for number in range(250)])

    found = system.search(ADA, "R&D #7 at 100%+?", k=2)

    assert texts(found) == ["basic_info: home - I live in Tromso.", "Goat 7."]
    assert server.calls(server.search_path)[-1].query["query"] == "R&D #7 at 100%+?"
    assert len(system.memories(ADA)) == 252


@only(memobase)
def test_memobase_reads_the_day_that_an_event_line_notes(server, start):
    system = start()
    system.add(ADA, conversation("Ada sold a goat. [mention 2023/03/04, sold in 2023/02/01]"))
    for [memory] in (system.memories(ADA), system.search(ADA, "goat")):
        assert memory.time == datetime(2023, 3, 4, tzinfo=UTC)


@only(memobase)
def test_memobase_does_not_take_a_fault_for_a_missing_user(server, start):
    system = start()
    server.lookup_fault = "the database is down"
    with pytest.raises(HookError, match="the database is down"):
        system.search(ADA, "oboe")


@only(memobase)
def test_memobase_defuses_special_tokens_and_takes_off_only_the_closing_tag(start):
    system = start()
    system.add(ADA, conversation("I typed <|endoftext|> and <|endofprompt|>", "I host a // b at http://oboe"))

    assert texts(system.search(ADA, "<|endoftext|>")) == ["I typed <| endoftext |> and <| endofprompt |>"]
    assert texts(system.memories(ADA))[0] == "I host a // b at http://oboe"


@only(memobase)
@pytest.mark.parametrize(
    ("fault", "words"), [("embedder_fails", "embedder fails"), ("jobs_fail", "as failed")]
)
def test_memobase_fails_the_add_that_met_a_fault_and_no_later_one(server, start, fault, words):
    system = start()
    system.add(ADA, conversation("I keep bees."))
    setattr(server, fault, True)
    with pytest.raises(HookError, match=words):
        system.add(ADA, conversation("I play the oboe."))

    setattr(server, fault, False)
    for later in (system, start()):
        later.add(ADA, conversation("I own a kayak."))
    assert len(system.search(ADA, "kayak")) == 2


@only(memos)
def test_memos_does_not_take_a_fault_of_its_models_for_success(server, start):
    system = start()
    system.add(ADA, conversation("I keep bees."))
    server.fail_next(server.search_path, 200, body={"code": 200, "data": {"text_mem": []}})
    assert texts(system.search(ADA, "bees")) == ["I keep bees."]

    server.embedder_fails = True
    for call in (lambda: system.search(ADA, "bees"), lambda: system.add(ADA, conversation("I sing."))):
        with pytest.raises(HookError, match="embedder or search has failed"):
            call()
    assert start(search_options={"filter": {"tags": "none"}}).search(ADA, "bees") == ()

    server.embedder_fails, server.llm_fails = False, True
    with pytest.raises(HookError, match="stored the transcript itself"):
        system.add(ADA, conversation("I play the oboe."))
    start(add_options={"mode": "fast"}).add(ADA, conversation("I sing."))  # which stores it on purpose


@only(memos)
def test_memos_ranks_preferences_within_k_and_reports_a_failed_delete(server, start):
    system = start()
    system.add(ADA, conversation("I sell tea.", "I like green tea.", "Tea grows."))

    assert texts(system.search(ADA, "I want green tea", k=2)) == ["I like green tea.", "I sell tea."]
    assert system.host.describe()["version"] == "server API 1.0.1"
    server.deletes_fail = True
    with pytest.raises(HookError, match="did not delete"):
        system.forget(ADA)


@only(memos_cloud)
@pytest.mark.parametrize("status", [200, 403])
def test_memos_goes_by_the_code_in_a_reply_whatever_its_status(server, start, status):
    system = start()
    server.fail_next(server.add_path, status, times=2, body=fault(40300, "Rate limit exceeded"))
    server.fail_next(server.search_path, status, times=2, body=fault(50005, "Unavailable"))
    system.add(ADA, conversation("I play the oboe."))
    assert texts(system.search(ADA, "oboe")) == ["I play the oboe."]
    assert system.usage().wait_seconds == pytest.approx(0.002 + 0.004)

    for code in (40304, 50004):  # no quota is left; a write that may have been applied
        server.fail_next(server.add_path, status, body=fault(code, "No."))
        with pytest.raises(HookError, match=f"code {code}: No"):
            system.add(ADA, conversation("I sing."))
    for code in (40100, 40130, 40132):
        server.fail_next("/get/memory", status, body=fault(code, "Who?"))
        with pytest.raises(InputError, match="check MEMOS_API_KEY"):
            start()


@only(memos_cloud)
def test_memos_reads_events_and_profile_fields(start):
    said = ["I sell tea.", "My name is Tea.", "Yesterday I had tea."]
    system = start()
    system.add(ADA, conversation(*said))
    assert sorted(texts(system.memories(ADA))) == sorted(texts(system.search(ADA, "tea"))) == said


@only(letta)
def test_letta_refuses_an_agent_that_cannot_search_and_leaves_none_behind(server, start):
    with pytest.raises(HookError, match="--option embedding="):
        start(embedding=None).add(ADA, conversation("I play the oboe."))
    assert not server.agents


@only(letta)
def test_letta_allows_many_steps_and_fails_a_run_that_has_too_few(server, start):
    session = conversation(*(f"I own {number} goats." for number in range(60)))
    system = start()
    system.add(ADA, session)
    assert len(server.users[ADA]) == 60
    described = system.host.describe()
    assert described["server_version"] == "0.16.8" and "retired" in described["api"]

    with pytest.raises(HookError, match=r"max_steps \(50; --option max_steps"):
        start(max_steps=50).add(ADA, session)


@only(letta)
def test_letta_counts_tokens_and_dates_every_part(server, start):
    system = start()
    system.add(ADA, conversation("goats " * 3000, "sheep " * 3000, time=MARCH))

    assert sent(server).count("[2023-03-04 09:30 UTC]") == len(server.calls(server.add_path)) == 2
    tokens = system.usage().tokens["test/small"]
    assert (tokens.input, tokens.output) == (1400, 60)
    assert "answer" not in system.hooks  # asking an agent changes it

    server.stop_reason = "insufficient_credits"
    with pytest.raises(HookError, match="insufficient_credits"):
        system.add(ADA, conversation("I play the oboe."))


@only(letta)
def test_letta_leaves_an_agent_with_a_similar_name_alone(server, start):
    start().add(f"{ADA}-copy", conversation("I play the oboe."))
    start().forget(ADA)
    assert len(server.agents) == 1
