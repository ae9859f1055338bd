"""What is particular to Mem0, Graphiti and LangMem. test_product_contract.py has what all products share."""

import os
import subprocess
import sys
import uuid
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from llm_server import Response, says, status
from products import graphiti_local, langmem_local, mem0_local
from products.driving import Driver, conversation, require
from products.model_server import serving

from halu.adapters.contract import Message, Session
from halu.adapters.failures import HookError
from halu.adapters.products.in_process import chat_turn, parts
from halu.api.systems import check
from halu.errors import InputError

CHATS = {module.SYSTEM: module.chat for module in (mem0_local, graphiti_local, langmem_local)}
KEYLESS = {"infer": False, "embedder": "local"}
ADA = str(uuid.uuid4())
MARCH, MAY = datetime(2023, 3, 4, 9, 30, tzinfo=UTC), datetime(2023, 5, 4, 9, 30, tzinfo=UTC)


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Gives the product, and its model server."""
    with ExitStack() as stack:

        def start(name, **options):
            require(name)
            server = stack.enter_context(serving(CHATS[name], monkeypatch))
            return stack.enter_context(closing(Driver(name, options, tmp_path / "work"))), server

        yield start


def texts(memories):
    return sorted(memory.text for memory in memories)


@pytest.mark.parametrize("name", CHATS)
@pytest.mark.slow
def test_the_date_reaches_the_model_long_sessions_are_split_and_tokens_are_counted(start, name, monkeypatch):
    for page in ("mem0._FIRST_PAGE", "graphiti._PAGE", "langmem._PAGE"):
        monkeypatch.setattr(f"halu.adapters.products.{page}", 2)
    system, server = start(name, model="tiny", embedder="minilm", max_chars=50)
    server.script.append(status(429, headers={"retry-after-ms": "20"}))
    said = ["I keep bees in Tromso.", "I play the oboe.", "I work as a glazier.", "I own a kayak."]

    made = system.add(ADA, conversation(*said, time=MARCH))

    assert len(made) == 4 and texts(system.memories(ADA)) == texts(made)
    assert "2023-03-04" in server.seen[0].text and "kayak" not in server.seen[0].text
    assert "kayak" in system.search(ADA, "Do I have a small boat?", k=1)[0].text
    usage = system.usage()
    assert usage.tokens["tiny"].input == 100 * (len(server.seen) - 1)
    assert usage.tokens["minilm"].input == sum(len(text.split()) for text in server.embedded)
    assert usage.wait_seconds > 0


@pytest.mark.parametrize("name", CHATS)
def test_missing_variables_and_mistyped_options_are_named(name, tmp_path):
    require(name)
    with pytest.raises(InputError, match="OPENAI_API_KEY, or OPENAI_BASE_URL"):
        Driver(name, {}, tmp_path / "work")
    with pytest.raises(InputError, match="--option max_chars takes a whole number"):
        Driver(name, {"max_chars": 0}, tmp_path / "work")


@pytest.mark.parametrize(("name", "fails"), [("mem0", ["contradiction"]), ("langmem", [])])
@pytest.mark.slow
def test_the_health_check_finds_that_mem0_only_adds(name, fails, monkeypatch):
    require(name)
    with serving(CHATS[name], monkeypatch):
        checked = check(name)
    assert (checked.failed, checked.errors) == (fails, [])


@pytest.mark.slow
def test_in_a_new_process_mem0_needs_no_server_sends_nothing_and_writes_only_to_its_folder(
    tmp_path, local_models
):
    require("mem0")
    script = f"""
import os, sys
from huggingface_hub import constants  # finds the models before the home folder is moved
os.environ["HOME"] = os.getcwd()
sent = []
def forbid(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        sent.append(arguments)
        raise OSError("no network")
sys.addaudithook(forbid)
from halu.adapters.contract import Message, Session
from halu.adapters.products.mem0 import Mem0
system = Mem0(os.path.abspath("work"), **{KEYLESS})
system.add("{ADA}", Session("s", [Message("m", "user", "I keep bees.")]))
assert system.search("{ADA}", "beekeeping", 1)[0].text == "I keep bees."
system.close()
assert not sent, sent
"""
    (home := tmp_path / "home").mkdir()
    subprocess.run(
        [sys.executable, "-c", script], cwd=home, env=os.environ | {"MEM0_TELEMETRY": "True"}, check=True
    )
    assert not (home / ".mem0").exists() and (home / "work" / "qdrant").is_dir()


def test_mem0_verbatim_keeps_each_messages_time_and_id_and_can_be_reopened(tmp_path, local_models):
    require("mem0")
    messages = [Message("a", "user", "I keep bees.", time=MAY), Message("b", "tool", "200 OK")]
    with closing(Driver("mem0", KEYLESS, tmp_path / "work")) as system:
        made = system.add(ADA, Session("s", messages))
    with closing(Driver("mem0", KEYLESS, tmp_path / "work")) as system:
        assert set(system.memories(ADA)) == set(made)
    assert [(row.text, row.time, row.sources) for row in made] == [
        ("I keep bees.", MAY, ("a",)),
        ("tool: 200 OK", None, ("b",)),
    ]


def test_mem0_keeps_the_users_config_and_tells_of_lost_output(start, caplog, monkeypatch):
    monkeypatch.setattr("logging.Logger.handle", lambda _, record: caplog.handler.emit(record))
    system, server = start("mem0", config={"custom_instructions": "Prefer hobbies."})
    server.script += [says('{"memory": [{"text": "User kee', "length"), status(400, "No such model.")]

    assert system.add(ADA, conversation("I keep bees.", time=MARCH)) == ()
    assert "ran out of output tokens" in caplog.text
    assert "Prefer hobbies." in server.seen[0].text and "temperature" not in server.seen[0].body
    with pytest.raises(HookError, match="No such model"):
        system.add(ADA, conversation("I keep bees."))
    server.script.append(says('{"memory": []}', usage=None))
    system.add(ADA, conversation("I keep bees."))
    assert system.usage().units == {"uncounted_requests": 1}


def test_mem0_learns_that_a_model_takes_no_temperature(start):
    system, server = start("mem0", model="gpt-6-astra")
    server.script.append(
        status(400, "Unsupported parameter: 'temperature' is not supported with this model.")
    )

    assert system.add(ADA, conversation("I keep bees.")) and system.add(ADA, conversation("I play the oboe."))

    sampled = [bool({"temperature", "top_p", "max_tokens"} & seen.body.keys()) for seen in server.seen]
    assert sampled == [True, False, False]


def test_mem0_counts_thinking_and_takes_no_outage_for_nothing_to_remember(start):
    system, server = start("mem0", model="thinker")
    usage = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 900}
    server.script.append(Response(says('{"memory": []}').body | {"usage": usage}))
    system.add(ADA, conversation("Hello."))
    tokens = system.usage().tokens["thinker"]
    assert (tokens.input, tokens.output) == (10, 890)

    server.script.append(Response(says('{"memory": [{"te', "error").body, headers={"retry-after-ms": "1"}))
    assert len(system.add(ADA, conversation("I keep bees."))) == 1

    server.refuse_to_embed(lambda texts: "User play" in texts[0])
    with pytest.raises(HookError, match="could not embed"):
        system.add(ADA, conversation("I play the oboe."))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"infer": "False"}, "true or false"), ({"config": {"graph_store": {}}}, "no graph")],
)
def test_mem0_refuses_settings_that_would_be_ignored(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        Driver("mem0", options, tmp_path / "work")


def test_graphiti_flags_what_has_ended_by_the_conversations_clock(start, tmp_path):
    system, _ = start("graphiti", embedder="local", threshold=1)  # so that only keywords match
    first = conversation("I live in Tromso.", "I rent a Volvo until 2025.", time=MARCH)
    system.add(ADA, first)
    assert texts(system.add(ADA, conversation("I live in Bergen.", time=MAY))) == ["User lives in Bergen."]

    store = {row.text.split()[3].strip("."): row for row in system.memories(ADA)}
    assert {name: row.outdated for name, row in store.items()} == {
        "Tromso": True,
        "Bergen": False,
        "Volvo": False,
    }
    assert (store["Tromso"].time, store["Tromso"].sources) == (MARCH, (first.id,))
    assert system.search(ADA, "Which Volvo?", k=1, time=MAY.replace(year=2025))[0].outdated
    assert os.environ["GRAPHITI_TELEMETRY_ENABLED"] == "false"

    assert list((tmp_path / "work").iterdir())
    system.forget(ADA)
    assert list((tmp_path / "work").iterdir()) == []


def test_langmem_reports_a_rewrite_and_a_write_that_was_lost(start, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "unset")
    system, server = start("langmem")
    assert os.environ["LANGSMITH_TRACING"] == "false"
    (old,) = system.add(ADA, conversation("I live in Tromso."))
    (new,) = system.add(ADA, conversation("I live in Bergen."))
    assert (new.id, system.memories(ADA)) == (old.id, (new,))

    server.refuse_to_embed(lambda texts: "User keep" in texts[0])
    with pytest.raises(HookError, match="its store does not have"):
        system.add(ADA, conversation("I keep bees."))


def test_parts_keep_all_the_text_in_order_and_people_keep_their_names():
    session = conversation("One two three. " * 20, " ", "Four.")
    cut = list(parts(session, 100))
    assert all(sum(len(turn.content) for turn in part.messages) <= 100 for part in cut)
    assert (
        "".join(turn.content for part in cut for turn in part.messages)
        == "One two three. " * 20 + "Noted.Noted.Four.Noted."
    )

    ada, ben = Message("1", "user", "Hello.", "Ada"), Message("2", "user", "Hello.", "Ben")
    assert chat_turn(ada, replace(session, messages=[ada]))["content"] == "Hello."
    assert chat_turn(ada, replace(session, messages=[ada, ben]))["content"] == "Ada: Hello."
