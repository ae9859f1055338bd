"""The real Hindsight, Cognee and Mem0 with its graph, each behind a scripted LLM.

Each is skipped unless a variable names the interpreter of an environment that has the product:
HALU_TEST_HINDSIGHT_PYTHON, HALU_TEST_COGNEE_PYTHON and HALU_TEST_MEM0_GRAPH_PYTHON.
"""

import json
import os
import subprocess
import sys
import uuid
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from llm_server import status
from products import graph_models, hindsight_server
from products.driving import Driver, conversation
from products.hosted_server import KEY
from products.model_server import ModelServer

import halu
from halu.adapters.failures import HookError
from halu.adapters.host import Host
from halu.adapters.registry import find_adapter

MARCH = datetime(2023, 3, 4, 9, 30, tzinfo=UTC)
MAY = MARCH.replace(month=5)
MODELS = {"model": "scripted", "embedder": "minilm"}
# What each prompt begins with or holds, for the model call whose failure the product itself passes over.
LATER_CALL = {"hindsight": "### New facts", "cognee": "Subject [", "mem0-graph": "The new retrieved facts"}

FAULTS = {"hindsight": {"contradiction", "duplicates"}, "cognee": set(), "mem0-graph": {"attribution"}}


def only(*systems):
    return pytest.mark.parametrize("product", systems, indirect=True)


each = only(*LATER_CALL)


class DriverUnder(Driver):
    def __init__(self, system, options, workdir, python):
        self.host = Host(find_adapter(system, options, python=python), workdir, {})
        self.hooks, self.close = self.host.hooks, self.host.close


@pytest.fixture(scope="module")
def product(request, tmp_path_factory):
    """One instance for all tests, as these take long to start."""
    name, code = request.param, request.param.replace("-", "_")
    if not (python := os.environ.get(variable := f"HALU_TEST_{code.upper()}_PYTHON")):
        pytest.skip(f"set {variable}")
    script = getattr(graph_models, code)
    with ExitStack() as stack:
        models = stack.enter_context(ModelServer(script))
        if name == "hindsight":
            options = {"base_url": stack.enter_context(hindsight_server.running(python, models.url))}
            python = None
        else:
            options = MODELS
        workdir = tmp_path_factory.mktemp("work")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("OPENAI_API_KEY", KEY)
            patch.setenv("HALU_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
            models.point_at(patch)
            system = stack.enter_context(closing(DriverUnder(name, options, workdir, python)))
        yield SimpleNamespace(
            name=name, python=python, options=options, models=models, script=script, system=system
        )


@pytest.fixture
def system(product, monkeypatch):
    product.models.point_at(monkeypatch)
    yield product.system
    product.models.then = product.script
    product.models.refuse_to_embed(lambda texts: False)


def new_user():
    return str(uuid.uuid4())


def about(word, memories):
    return [memory for memory in memories if word in memory.text.lower()]


@each
def test_users_are_kept_apart_and_forgotten_apart(system):
    ada, ben = new_user(), new_user()
    assert system.search(ada, "Where do I live?") == system.memories(ada) == ()
    system.add(ada, conversation("I live in Tromso.", "I play the oboe.", time=MARCH))
    system.add(ben, conversation("I live in Valparaiso."))

    for memories in (system.search(ada, "I live in Tromso or Valparaiso & #where?"), system.memories(ada)):
        assert about("tromso", memories) and not about("valparaiso", memories)
    assert [len(system.search(ada, "I live in Tromso and play the oboe.", k)) for k in (1, 3)] == [1, 3]
    assert {memory.time for memory in system.memories(ben)} == {None}

    for not_ours in ("", "*", ben[:8], None):
        with pytest.raises((halu.InputError, HookError), match="nothing is deleted"):
            system.forget(not_ours)
    system.forget(new_user())
    system.forget(ada)
    assert system.search(ada, "I live in Tromso.") == system.memories(ada) == ()
    assert about("valparaiso", system.search(ben, "I live in Valparaiso."))


@each
def test_a_move_is_dated_and_ends_the_old_home_as_the_product_has_it(product, system):
    ada = new_user()
    system.add(ada, conversation("I live in Tromso.", "I play the oboe.", time=MARCH))
    asked = len(product.models.seen)
    made = system.add(ada, session := conversation("I live in Bergen.", time=MAY))

    assert any("2023-05-04" in seen.text for seen in product.models.seen[asked:])
    if product.name == "cognee":  # of the edges to its passages, only an entity's description is a memory
        assert {memory.text for memory in system.memories(ada) if not memory.sources} == {
            *("User lives in Tromso.", "User plays the oboe.", "User lives in Bergen."),
            *("User: The person who speaks.", "The user has moved house."),
        }
    assert made is None or (about("bergen", made) and not about("oboe", made))
    for memories in (system.memories(ada), system.search(ada, "The user lives in Tromso or Bergen.", k=20)):
        new = [memory for memory in memories if memory.text == "User lives in Bergen."]
        assert {(memory.time.date(), memory.outdated) for memory in new} == {(MAY.date(), False)}
        assert (session.id,) in [memory.sources for memory in about("bergen", memories)]
        old = [(memory.time.date(), memory.outdated) for memory in about("user lives in tromso", memories)]
        kept = {"hindsight": [(MARCH.date(), False)], "cognee": [(MARCH.date(), True)], "mem0-graph": []}
        assert old == kept[product.name]


@each
def test_all_tokens_are_counted_by_model(product, system):
    system.add(ada := new_user(), conversation("I live in Tromso.", time=MARCH))
    before, asked = system.usage(), len(product.models.seen)
    system.add(ada, conversation("I live in Bergen.", time=MAY))

    spent = (system.usage() - before).tokens
    billed = [product.script(seen).body["usage"] for seen in product.models.seen[asked:]]
    assert len(billed) > 1
    assert spent["scripted"].input == sum(usage["prompt_tokens"] for usage in billed)
    assert spent["scripted"].output == sum(usage["completion_tokens"] for usage in billed)
    assert spent["minilm"].input > 0


@each
@pytest.mark.parametrize("first", [True, False], ids=["extraction", "later"])
def test_an_llm_that_fails_is_an_error_and_not_a_poor_memory(product, system, first):
    def failing(seen):
        fails = first or LATER_CALL[product.name] in graph_models.asked(seen)
        return status(401, "The key has expired.") if fails else product.script(seen)

    system.add(ada := new_user(), conversation("I live in Tromso.", time=MARCH))
    product.models.then = failing
    with pytest.raises(HookError, match=r"(?i)expired|401|authentic|ended as failed"):
        system.add(ada, conversation("I live in Bergen.", time=MAY))


@each
def test_an_embedder_that_fails_is_an_error(product, system):
    system.add(ada := new_user(), conversation("I own a goat.", time=MARCH))
    product.models.refuse_to_embed(lambda texts: True)

    with pytest.raises(HookError, match=r"(?i)400|embed"):
        system.search(ada, "What do I own?")
    with pytest.raises(HookError, match=r"(?i)400|embed"):
        system.add(ada, conversation("I own a cow.", time=MAY))


@only("mem0-graph")
def test_mem0_gives_relations_within_k_and_lists_and_forgets_past_its_limit_of_100(system):
    ada = new_user()
    first = system.add(ada, conversation("I live in Tromso.", time=MARCH))
    second = system.add(ada, conversation("I live in Bergen.", time=MAY))
    assert [(memory.text, memory.action) for memory in (*first, *second)] == [
        ("User lives in Tromso.", "added"),
        ("User lives in tromso", "added"),
        ("User lives in Bergen.", "updated"),
        ("User lives in tromso", "deleted"),
        ("User lives in bergen", "added"),
    ]

    system.add(ada, conversation(*(f"I gave {number} cheers for Oslo." for number in range(110))))

    assert len(system.memories(ada)) == 2 * 111
    found = system.search(ada, "I gave cheers for Oslo.", k=8)
    assert [memory.text.endswith("oslo") for memory in found] == [False] * 6 + [True] * 2
    system.forget(ada)
    assert system.memories(ada) == ()


@each
def test_a_run_completes_and_leaves_nothing_outside_its_folder(product, system, tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("LLM_MODEL=openai/another\nTELEMETRY_DISABLED=\n")
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    said = [(MARCH, "I live in Tromso.", "Ada lives in Tromso."), (MAY, "I own a goat.", "Ada owns a goat.")]
    sessions = [
        {
            "start_time": time.isoformat(),
            "end_time": time.isoformat(),
            "dialogue": [
                {"role": "user", "content": turn, "timestamp": time.isoformat(), "dialogue_turn": 0}
            ],
            "memory_points": [
                {"index": 1, "memory_content": fact, "is_update": "False", "original_memories": []}
            ],
        }
        for time, turn, fact in said
    ]
    (data := tmp_path / "data.jsonl").write_text(
        json.dumps({"uuid": "ada", "persona_info": "Name: Ada;", "sessions": sessions})
    )

    run = halu.run(
        data, product.name, options=product.options, python=product.python, judge="lexical", out="run"
    )

    report = halu.report(run)
    assert report.complete and report.metrics["system.errors"].value == 0
    assert report.metrics["extraction.recall"].value == 1
    assert report.metrics["cost.add.tokens"].value > 0
    assert json.loads((tmp_path / "run" / "manifest.json").read_text())["system"]["version"]
    assert not list(home.iterdir())
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]
    assert {seen.body["model"] for seen in product.models.seen} == {"scripted"}


@each
def test_the_health_check_finds_the_products_own_faults_and_no_others(product, system):
    command = [sys.executable, "-m", "halu", "systems", "check", "--system", product.name, "--format", "json"]
    command += [f"--option={name}={value}" for name, value in product.options.items()]
    command += ["--python", product.python] if product.python else []

    done = subprocess.run(command, capture_output=True, text=True, check=False)

    print(done.stdout, done.stderr)  # shown on a failure, or with -rP
    check = json.loads(done.stdout)
    assert check["complete"] and not check["users_left"]
    assert {name for name, probe in check["probes"].items() if probe["result"] == "fail"} == FAULTS[
        product.name
    ]
