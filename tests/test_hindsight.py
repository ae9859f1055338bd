"""What is particular to Hindsight, against its stand-in."""

import pytest
from products import hindsight
from products.driving import conversation
from products.hosted_fixtures import ADA, MARCH, only, server, start, texts

from halu.adapters.failures import HookError
from halu.errors import InputError
from halu.records.usage import Tokens

__all__ = ["server", "start"]  # fixtures
pytestmark = only(hindsight)


def test_k_ends_the_list_and_not_the_token_budget(server, start):
    system = start()
    system.add(ADA, conversation(*(f"Goat {number} " + "is white. " * 50 for number in range(60))))

    assert len(system.search(ADA, "goat", k=55)) == 55
    assert len(system.search(ADA, "goat", k=2)) == 2
    assert len(start(search_options={"max_tokens": 250}).search(ADA, "goat", k=55)) == 2


def test_times_and_sources_reach_it_and_come_back(server, start):
    system = start()
    system.add(ADA, session := conversation("I play the oboe.", time=MARCH))

    [found] = system.search(ADA, "oboe", time=MARCH.replace(month=6))

    assert (found.time, found.sources) == (MARCH, (session.id,))
    assert server.calls(server.search_path)[0].body["query_timestamp"] == "2023-06-04T09:30:00+00:00"


def test_an_undated_session_does_not_get_the_servers_clock(server, start):
    system = start()
    system.add(ADA, conversation("I play the oboe."))

    assert server.calls(server.add_path)[0].body["items"][0]["timestamp"] == "unset"
    assert [memory.time for memory in (*system.memories(ADA), *system.search(ADA, "oboe"))] == [None, None]


def test_invalidated_facts_are_listed_as_outdated(server, start):
    server.invalidated = {"I have a cold."}
    system = start()
    system.add(ADA, conversation("I have a cold.", "I have a goat."))

    assert {row.text: row.outdated for row in system.memories(ADA)} == {
        "I have a cold.": True,
        "I have a goat.": False,
    }


def test_a_query_without_a_word_finds_nothing_and_is_no_error(server, start):
    system = start()
    system.add(ADA, conversation("I play the oboe."))
    assert system.search(ADA, " ?! ") == ()


def test_every_model_call_is_counted_once(server, start):
    system = start()
    for said in ("I play the oboe.", "I own a goat.", "I sell tea."):
        system.add(ADA, conversation(said))
        system.search(ADA, said)

    assert system.usage().tokens == {"large": Tokens(input=3000, output=165), "embedder": Tokens(input=21)}


def test_a_server_that_keeps_no_log_and_makes_no_observations_still_runs(server, start):
    server.features |= {"llm_trace": False, "observations": False}
    system = start(wait_timeout=1)
    system.add(ADA, conversation("I play the oboe."))

    assert texts(system.memories(ADA)) == ["I play the oboe."]
    assert (system.usage().tokens, system.usage().units) == ({}, {"add_requests": 1})
    assert system.host.describe()["observations"] is False


def test_a_failed_job_gives_its_reason(server, start):
    server.jobs_fail, server.job_error = True, "the embedder is down"
    with pytest.raises(HookError, match="ended as failed: the embedder is down"):
        start().add(ADA, conversation("I play the oboe."))


def test_options_reach_the_bank_and_the_manifest(server, start):
    system = start(bank_options={"enable_observations": False}, search_options={"budget": "high"})
    system.add(ADA, conversation("I play the oboe."))
    system.search(ADA, "oboe")

    assert server.calls("PUT")[0].body == {"enable_observations": False}
    assert server.calls(server.search_path)[0].body["budget"] == "high"
    described = system.host.describe()
    assert (described["version"], described["observations"]) == ("1.2.0", False)
    with pytest.raises(InputError, match="Did you mean enable_observations"):
        start(bank_options={"enable_observation": False})
    with pytest.raises(InputError, match="halu sets it"):
        start(search_options={"bank_id": "another"})
