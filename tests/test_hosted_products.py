"""What every hosted adapter does about queues, pages, rate limits and faults, through its real SDK."""

import json
import math
import socket
import uuid

import pytest
from products import zep
from products.driving import Driver, conversation, require
from products.hosted_fixtures import ADA, MARCH, each, only, sent, server, start, texts
from products.hosted_server import HANG_UP, KEY

from halu.adapters.contract import Message, Session
from halu.adapters.failures import HookError
from halu.benchmarks.contract import Benchmark
from halu.benchmarks.registry import BENCHMARKS
from halu.errors import IncompleteError, InputError

__all__ = ["server", "start"]  # fixtures


@each
@pytest.mark.slow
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
@pytest.mark.slow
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


@each
def test_an_address_that_serves_something_else_stops_the_run_at_its_start(server, start):
    server.routes_are_strict = False
    with pytest.raises(InputError, match="check base_url"):
        start(base_url=server.options["base_url"] + "/elsewhere")
    assert not server.users


@each
def test_every_benchmarks_k_is_served_up_to_the_stated_cap(server, start):
    system = start()
    system.add(ADA, conversation("I own a goat."))
    server.remember(ADA, [f"I own {number} goats." for number in range(119)])

    assert system.host.describe().get("max_k") == server.max_k
    for k in {Benchmark.k, *(benchmark.k for benchmark in BENCHMARKS)}:
        assert len(system.search(ADA, "What do I own?", k)) == min(k, server.max_k or k, 120)


@each
@pytest.mark.slow
def test_a_trajectory_of_over_a_megabyte_and_a_long_question_are_within_the_limits(server, start):
    server.polls = 0
    system = start()
    states = [Message(str(n), "tool", f"State {n}: " + "a cart, 一辆车. " * 3000) for n in range(18)]
    system.add(ADA, Session("long", [Message("goal", "user", "I want a cart."), *states], MARCH))

    arrived = sent(server)
    assert arrived.count("一") == 18 * 3000 and all(f"State {n}:" in arrived for n in range(18))
    assert "I want a cart." in texts(system.search(ADA, "Do I want a cart? " + "语 why " * 14_000, k=200))
