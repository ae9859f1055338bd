"""A-Mem, MemoryOS and LightMem: their real code and models, under `--python`, with a scripted LLM.

Each is tested if its variable names the interpreter that has it: HALU_TEST_A_MEM_PYTHON,
HALU_TEST_MEMORYOS_PYTHON, HALU_TEST_LIGHTMEM_PYTHON. The tests at the end need none.
"""

import json
import os
import sys
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest
from llm_server import LlmServer, Response, says, status
from products.driving import Driver
from products.paper_llm import SCRIPTS, is_update
from support import EXAMPLE, cli

from halu.adapters.contract import Message, Session
from halu.adapters.failures import HookError
from halu.adapters.host import Host
from halu.adapters.registry import find_adapter
from halu.errors import InputError

MARCH = datetime(2023, 3, 4, 9, 30, tzinfo=timezone(timedelta(hours=9)))
MAY = datetime(2023, 5, 4, 9, 30, tzinfo=UTC)
FACTS = ("I live in Tromso.", "I play the oboe.", "I work as a glazier.", "I own a kayak.")
HOT = ("I like plums.",) * 4  # MemoryOS draws facts from a topic at its fourth page
NO_WAIT = {"retry-after-ms": "1"}


def python_of(name):
    variable = f"HALU_TEST_{name.upper().replace('-', '_')}_PYTHON"
    return os.environ.get(variable) or pytest.skip(f"set {variable}")


class Product(Driver):
    def __init__(self, name, python, server, workdir):
        self.name, self.server, self.workdir = name, server, workdir
        self.host = Host(find_adapter(name, {"embedder": "local"}, python=python), workdir, {})
        self.hooks, self.close = self.host.hooks, self.host.close


@pytest.fixture(scope="module", params=SCRIPTS)
def started(request, tmp_path_factory):
    """One instance for all the tests of a product, as its models are slow to load."""
    name, folder = request.param, tmp_path_factory.mktemp("product")
    python = python_of(name)
    with LlmServer(then=SCRIPTS[name]) as server:
        with pytest.MonkeyPatch.context() as patch:
            server.point_at(patch)
            patch.delenv("OPENAI_API_KEY", raising=False)
            patch.setenv("HALU_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
            patch.chdir(folder)
            product = Product(name, python, server, folder / "work")
        with closing(product):
            yield product
    assert {path.name for path in folder.iterdir()} <= {"work"}


@pytest.fixture
def system(started):
    started.server.script, started.server.seen, started.server.then = [], [], SCRIPTS[started.name]
    return started


def only(name):
    return pytest.mark.parametrize("started", [name], indirect=True)


def new_user():
    return str(uuid.uuid4())


def dialogue(*turns, time=MARCH):
    """Each turn is a role, a speaker and a text."""
    messages = [Message(str(uuid.uuid4()), role, text, speaker, time) for role, speaker, text in turns]
    return Session(str(uuid.uuid4()), messages, time)


def monologue(*said, time=None):
    """With no replies, since LightMem runs a large model over each message."""
    return dialogue(*(("user", None, text) for text in said), time=time)


def busy(system, time=None):
    """A session that reaches each of the product's kinds of memory."""
    return monologue(FACTS[0], FACTS[3], *(HOT if system.name == "memoryos" else ()), time=time)


def about(word, memories):
    return [memory for memory in memories if word in memory.text.lower()]


def test_users_are_kept_apart_and_forgotten_alone(system):
    ada, ben = new_user(), new_user()
    assert system.search(ada, "Where do I live?") == system.memories(ada) == ()
    system.add(ada, busy(system, MARCH))
    system.add(ben, monologue("I live in Valparaiso.", time=MARCH))

    for user, own, foreign in ((ada, "tromso", "valparaiso"), (ben, "valparaiso", "tromso")):
        for memories in (system.search(user, "I live in Tromso or Valparaiso"), system.memories(user)):
            assert about(own, memories) and not about(foreign, memories)
    assert not about("took notes", system.memories(ben))  # MemoryOS's assistant is one for all users

    system.forget(new_user())
    system.forget(ada)
    assert system.search(ada, FACTS[0]) == system.memories(ada) == ()
    assert not list(system.workdir.rglob(f"*{ada}*"))
    assert about("valparaiso", system.search(ben, "Where do I live?"))


def test_a_session_reports_what_it_made_with_its_time_and_source(system):
    user, first, second = (
        new_user(),
        busy(system, MARCH),
        monologue("I keep bees.", time=MAY),
    )
    made, made_later = system.add(user, first), system.add(user, second)

    assert about("bees", made_later) and not about("kayak", made_later)
    for session, memories in ((first, made), (second, made_later)):
        ids = {session.id, *(message.id for message in session.messages)}
        assert all(timedelta() <= each.time - session.time < timedelta(seconds=10) for each in memories)
        assert all(each.sources and set(each.sources) <= ids for each in memories)
    assert {each.id for each in made + made_later} == {each.id for each in system.memories(user)}
    assert any("2023-03-04" in seen.text for seen in system.server.seen)


def test_an_undated_session_gets_no_date(system):
    user = new_user()
    assert about("tromso", system.add(user, busy(system)))
    assert {memory.time for memory in system.memories(user)} == {None}


def test_no_turn_is_lost_whatever_the_order_of_speakers(system):
    user = new_user()
    session = dialogue(
        ("system", None, "Always answer like a pirate."),
        ("user", "Ada", "I live in Tromso."),
        ("user", "Ben", "My trumpet is made of silver."),
        ("user", "Ben", "My garden grows artichokes."),
        ("user", "Ada", " "),
        ("user", "Ada", "My kayak is yellow."),
    )
    system.add(user, session)
    system.add(
        user, dialogue(("user", "Ben", "My parrot speaks Welsh."), ("user", "Ada", "How nice."), time=MAY)
    )

    said = {"tromso": "Ada", "trumpet": "Ben", "artichokes": "Ben", "kayak": "Ada", "parrot": "Ben"}
    for word, speaker in said.items():
        lines = [line for each in system.search(user, word) for line in each.text.splitlines()]
        lines = [line for line in lines if word in line.lower()]
        assert lines and all(speaker in line for line in lines), (word, lines)
    assert not about("pirate", system.memories(user))
    assert system.add(user, dialogue()) == ()


def test_search_gives_k_results_best_first_and_changes_nothing(system):
    user = new_user()
    system.add(user, monologue(*(f"I own {n} red bicycles." for n in range(2, 9)), FACTS[1], time=MARCH))
    store, system.server.seen = system.memories(user), []

    for k in (1, 3, 6):
        found = system.search(user, "How many bicycles do I own?", k)
        assert len({memory.id for memory in found}) == len(found) == k
    assert about("oboe", system.search(user, "Do I play the oboe?", 1))
    assert system.search(user, " ") == ()
    assert system.memories(user) == store and not system.server.seen


def test_tokens_are_counted_and_waits_and_silent_servers_noted(system):
    script, before = SCRIPTS[system.name], system.usage()
    system.server.then = lambda seen: says(
        script(seen).body["choices"][0]["message"]["content"], usage=(7, 3)
    )
    system.server.script = [
        status(429, headers={"retry-after-ms": "200"}),
        lambda seen: Response(script(seen).body | {"usage": None}),
    ]
    user = new_user()
    assert about("tromso", system.add(user, monologue(FACTS[0], time=MARCH)))
    system.add(user, monologue(FACTS[2], time=MAY))

    spent, counted = system.usage() - before, len(system.server.seen) - 2
    tokens = spent.tokens["gpt-4o-mini"]
    assert counted and (tokens.input, tokens.output) == (7 * counted, 3 * counted)
    assert spent.units == {"uncounted_requests": 1} and spent.wait_seconds >= 0.2


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        (status(503, "Overloaded.", NO_WAIT), "Overloaded"),
        (status(401, "Wrong key."), "Wrong key"),
        (Response({"error": "quota exceeded"}), "quota exceeded"),
        (says("", "length"), "no text"),
    ],
    ids=["down", "refused", "error-as-success", "empty"],
)
def test_an_outage_raises_and_leaves_nothing_behind(system, reply, named):
    ada, ben = new_user(), new_user()
    system.server.then = reply
    with pytest.raises(HookError, match=named):
        system.add(ada, monologue(FACTS[0], time=MARCH))
    assert system.memories(ada) == ()

    system.server.then = SCRIPTS[system.name]
    made = system.add(ben, monologue(FACTS[3], time=MARCH))
    assert about("kayak", made) and not about("tromso", made)


def test_an_outage_in_a_sessions_last_call_raises_too(system):
    """That is A-Mem's evolution, MemoryOS's analysis on a thread, and LightMem's offline update."""
    session = monologue(*HOT[: 4 if system.name == "memoryos" else 2], time=MARCH)
    system.add(new_user(), session)
    system.server.script = [SCRIPTS[system.name]] * (len(system.server.seen) - 1)
    system.server.then = status(400, "Too late.")
    with pytest.raises(HookError, match="Too late"):
        system.add(new_user(), session)


@only("a-mem")
def test_a_mem_consolidates_within_the_users_collection(system):
    ada, ben = new_user(), new_user()
    system.add(ben, monologue(*FACTS[:2], time=MARCH))
    system.add(ada, monologue(*(f"I own {n} bicycles." for n in range(104)), time=MARCH))  # 100 evolutions
    assert (len(system.memories(ada)), len(system.memories(ben))) == (104, 2)
    assert not about("more small talk", system.memories(ada))  # as the adapter's docstring says


@only("memoryos")
def test_memoryos_draws_facts_from_hot_topics_and_a_search_heats_none(system):
    user = new_user()
    system.add(user, monologue(HOT[0], time=MARCH))
    for _ in range(6):
        assert system.search(user, HOT[0])
    assert len(system.add(user, monologue(HOT[1], time=MARCH))) == 1  # the page alone

    made = system.add(user, monologue(*HOT[2:], time=MAY))
    assert {each.time for each in about("likes plums", made)} == {MAY}
    assert about("openness", system.search(user, HOT[0], 3)[-1:])


@only("lightmem")
def test_lightmem_updates_older_facts_and_compares_each_pair_once(system):
    user = new_user()
    first = system.add(user, monologue("I live in Tromso, Norway.", *FACTS[1:], time=MARCH))
    said = ("I live in Tromso, northern Norway.", "I play the oboe now.", FACTS[3])
    second = system.add(user, monologue(*said, time=MAY))

    changes = {each.id: each.action for each in second if each.action}
    assert changes == {about("tromso", first)[0].id: "deleted", about("oboe", first)[0].id: "updated"}
    assert about("in a band", system.memories(user)) and len(about("tromso", system.memories(user))) == 1
    system.server.seen = []
    system.add(user, monologue("I keep bees.", time=MAY.replace(month=6)))
    assert not any(map(is_update, system.server.seen))


@only("lightmem")
def test_lightmem_keeps_what_the_last_turn_pushes_out_of_its_buffer(system):
    long = " ".join(f"Then we counted {n} yellow tractors." for n in range(100, 160))
    session = monologue(f"Zanzibar was lovely. {long}", f"Kathmandu was lovely. {long}", time=MARCH)
    made = system.add(new_user(), session)
    assert about("zanzibar", made) and about("kathmandu", made)


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_run_completes_and_records_the_version(name, monkeypatch):
    given = ("--system", name, "--python", python_of(name), "--dataset", EXAMPLE, "--judge", "lexical")
    with LlmServer(then=SCRIPTS[name]) as server:
        server.point_at(monkeypatch)
        done = cli("run", *given, "--out", "run", "--format", "json")

    metrics = json.loads(done.stdout)["metrics"]
    assert metrics["system.errors"]["value"] == 0
    assert metrics["extraction.recall"]["value"] > 0 and metrics["cost.add.tokens"]["value"] > 0
    assert json.loads(Path("run/manifest.json").read_text())["system"]["version"] not in (None, "unknown")
    assert "Lyon" not in done.stderr


@pytest.mark.parametrize(
    ("name", "options", "problem"),
    [
        *((name, {}, "set OPENAI_API_KEY") for name in SCRIPTS),
        ("a-mem", {"max_chars": 0}, "max_chars takes a whole number"),
        ("memoryos", {"threshold": "high"}, "threshold takes a number"),
        ("lightmem", {"rate": 1.0}, "rate takes a number above 0 and below 1"),
    ],
)
@pytest.mark.slow
def test_bad_settings_are_refused_before_a_model_is_loaded(name, options, problem, tmp_path):
    with pytest.raises(InputError, match=problem):
        Host(find_adapter(name, options, python=sys.executable), tmp_path, {})
