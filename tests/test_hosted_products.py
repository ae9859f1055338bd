"""What every hosted adapter does about queues, pages, rate limits and faults, through its real SDK."""

import json
import math
import socket
import sys
import uuid
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import pytest
from products import letta, mem0_platform, memobase, memos, memos_cloud, supermemory, zep
from products.driving import Driver, conversation, require
from products.hosted_server import HANG_UP, KEY

from halu.adapters.contract import Message, Session
from halu.adapters.failures import HookError
from halu.errors import IncompleteError, InputError

HOSTED = [mem0_platform, zep, memos, memos_cloud, memobase, supermemory, letta]
MARCH = datetime(2023, 3, 4, 9, 30, tzinfo=UTC)
ADA = str(uuid.uuid4())


def only(*products):
    return pytest.mark.parametrize("product", products, ids=lambda module: module.__name__.split(".")[-1])


each = only(*HOSTED)


@pytest.fixture
def server(product, monkeypatch):
    require(product.SYSTEM)
    with product.Server.running(monkeypatch) as server:
        yield server


@pytest.fixture
def start(server, tmp_path):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            closing(Driver(server.system, server.options | options, tmp_path / "work"))
        )


def texts(memories):
    return [memory.text for memory in memories]


def sent(server):
    return json.dumps([request.body for request in server.calls(server.add_path)], ensure_ascii=False)


@each
def test_it_waits_for_the_queue_and_reads_every_page(server, start):
    server.polls = 3
    said = [f"I own {number} goats." for number in range(8)]
    system = start()

    extracted = system.add(ADA, conversation(*said))

    assert sorted(texts(system.memories(ADA))) == said
    assert extracted is None or sorted(texts(extracted)) == said


@each
def test_the_sessions_time_is_sent_and_superseded_memories_are_flagged(server, start):
    system = start()
    system.add(ADA, conversation("I live in Tromso.", time=MARCH))
    assert any(form in sent(server) for form in ("2023-03-04", "2023/03/04", f"{MARCH.timestamp():.0f}"))
    system.add(ADA, conversation("I live in Bergen.", time=MARCH.replace(month=5)))

    for memories in (system.memories(ADA), system.search(ADA, "Where do I live?")):
        old, new = ([row for row in memories if town in row.text][-1] for town in ("Tromso", "Bergen"))
        assert (old.outdated, new.outdated) == (server.flags_superseded, False)
        assert old.time == (MARCH if server.keeps_time else None)  # and never the service's own clock


@each
def test_a_job_that_fails_or_never_ends_is_an_error(server, start):
    server.jobs_fail = True
    with pytest.raises(HookError, match=r"wait raised .* ended as (?i:failed)"):
        start().add(ADA, conversation("I play the oboe."))

    server.polls = math.inf
    system = start(wait_timeout=0.02)
    with pytest.raises(HookError, match=r"did not finish in 0\.02 s .*wait_timeout"):
        system.add(str(uuid.uuid4()), conversation("I play the oboe."))


@each
def test_rate_limits_are_waited_out_and_counted(server, start):
    system = start()
    server.fail_next(server.add_path, 429, headers={"Retry-After": "0.01"})
    server.fail_next(server.search_path, 429, times=3)

    system.add(ADA, conversation("I play the oboe."))

    assert texts(system.search(ADA, "oboe")) == ["I play the oboe."]
    assert system.usage().wait_seconds == pytest.approx(0.01 + 0.002 + 0.004 + 0.008)
    assert system.usage().units["search_requests"] == 1


@each
def test_an_add_that_may_have_been_applied_is_not_sent_again(server, start):
    system = start()
    for number, (fault, words) in enumerate([(503, "answered 503"), (HANG_UP, "lost its connection")], 1):
        server.fail_next(server.add_path, fault, applied=True)
        with pytest.raises(HookError, match=words):
            system.add(str(uuid.uuid4()), conversation("I play the oboe."))
        assert len(server.calls(server.add_path)) == number


@each
def test_a_failed_search_is_tried_again_and_is_never_an_empty_result(server, start):
    system = start()
    system.add(ADA, conversation("I play the oboe."))
    assert system.search(ADA, "zebras") == ()

    server.fail_next(server.search_path, HANG_UP)
    server.fail_next(server.search_path, 502)
    assert system.search(ADA, "oboe")

    server.fail_next(server.search_path, 502, times=3)
    with pytest.raises(HookError, match=r"answered 502.*unwell"):
        system.search(ADA, "oboe")
    server.fail_next(server.search_path, 429, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"})
    with pytest.raises(HookError, match="answered 429"):
        system.search(ADA, "oboe")


@each
def test_a_new_instance_forgets_by_user_id_alone(server, start):
    ben = str(uuid.uuid4())
    first, second = start(), start()
    for user in (ADA, ben):
        first.add(user, conversation("I play the oboe."))

    second.forget(ADA)
    second.forget(ADA)

    assert list(server.users) == [ben]
    requests = len(server.requests)
    with pytest.raises(InputError):
        second.forget("")
    assert len(server.requests) == requests


@each
def test_long_and_unusual_sessions_arrive_whole(server, start):
    system = start()
    system.add(ADA, Session("silent", [Message("0", "user", " ")]))
    assert not server.calls(server.add_path)

    words = [f"w{number}語" for number in range(6000)]
    messages = [
        Message("1", "user", " ".join(words)),
        Message("2", "user", "Hello & welcome.", speaker="Benedikt"),
        Message("3", "tool", "The page shows a cart."),
        *conversation(*(f"Turn {number}." for number in range(16))).messages,
    ]
    system.add(ADA, Session("long", messages, MARCH))

    arrived = sent(server)
    assert all(part in arrived for part in [*words, "Benedikt", "tool", "a cart", "Turn 15."])
    assert system.search(ADA, "turn & #welcome " * 40)


@each
def test_a_missing_or_wrong_key_is_named_and_not_shown(server, start, monkeypatch):
    assert KEY not in json.dumps(start().host.describe())
    monkeypatch.setenv(server.key_variable, "a-key-that-is-wrong")
    with pytest.raises(InputError, match=f"refused: check {server.key_variable}") as refused:
        start()
    assert "a-key-that-is-wrong" not in str(refused.value)
    monkeypatch.delenv(server.key_variable)
    with pytest.raises(InputError, match=server.key_variable):
        start()


@each
def test_a_service_that_is_down_stops_the_run_at_its_start(product, monkeypatch, tmp_path):
    require(product.SYSTEM)
    with product.Server.running(monkeypatch) as server, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        options = server.options | {"base_url": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        with pytest.raises(IncompleteError, match="cannot be reached"):
            Driver(server.system, options, tmp_path)


@only(zep)
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"base_url": "127.0.0.1"}, "must start with http"),
        ({"wait_timeout": "soon"}, "number of seconds"),
        ({"search_options": "mmr"}, "JSON object"),
        ({"search_options": {"rerank": "mmr"}}, "Did you mean reranker"),
        ({"search_options": {"graph_uuid": "another"}}, "halu sets it"),
    ],
)
def test_bad_options_are_refused(start, options, words):
    with pytest.raises(InputError, match=words):
        start(**options)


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
    system.add(ADA, conversation("I live in Tromso.", *(f"Goat {number}." for number in range(250))))

    found = system.search(ADA, "R&D #7 at 100%+?", k=2)

    assert texts(found) == ["basic_info: home - I live in Tromso.", "Goat 7."]
    assert server.calls(server.search_path)[0].query["query"] == "R&D #7 at 100%+?"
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


@only(memos)
def test_memos_ranks_preferences_within_k_and_reports_a_failed_delete(server, start):
    system = start()
    system.add(ADA, conversation("I sell tea.", "I like green tea.", "Tea grows."))

    assert texts(system.search(ADA, "I want green tea", k=2)) == ["I like green tea.", "I sell tea."]
    assert system.host.describe()["version"] == "1.0.1"
    server.deletes_fail = True
    with pytest.raises(HookError, match="did not delete"):
        system.forget(ADA)


@only(memos_cloud)
def test_memos_sees_a_fault_inside_a_good_reply(server, start):
    server.out_of_quota = True
    with pytest.raises(HookError, match="code 40300: out of quota"):
        start().search(ADA, "oboe")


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
