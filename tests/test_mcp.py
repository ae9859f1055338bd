"""The `mcp` adapter on a server made with the SDK, and on the reference server if HALU_TEST_MCP_MEMORY starts it."""

import json
import os
import sys
import uuid
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import psutil
import pytest
from support import ROOT, cli, run

from halu.adapters.contract import Message, Session, as_memories, hooks_of
from halu.adapters.mcp import Mcp
from halu.adapters.mcp.mapping import ToolMapping, filled
from halu.adapters.products.common import ProductError
from halu.errors import InputError

pytest.importorskip("mcp")
from mcp_server import over_http

SCRIPT = [sys.executable, str(ROOT / "tests" / "mcp_server.py")]
ANA, BEN = str(uuid.uuid4()), str(uuid.uuid4())
MARCH = datetime(2023, 3, 4, 9, 30, tzinfo=UTC)
ODD = 'I wrote {user} and {store}, "quoted" \\1 $(echo hi) %s\n東京 🙂'
FIELDS = {"text": "memory", "id": "key", "time": "at"}


def tools(**user):
    def mapped(tool, path, **arguments):
        return {"tool": tool, "arguments": arguments | user, "path": path, "fields": FIELDS}

    return {
        "add": mapped("remember", "made", content="{text}", at="{time}"),
        "search": mapped("recall", "data.hits", query="{query}", limit="{k}"),
        "memories": mapped("everything", "rows", start="{cursor}") | {"cursor": "next"},
    }


BY_ARGUMENT = tools(user_id="{user}") | {"forget": {"tool": "erase", "arguments": {"user_id": "{user}"}}}


def said(*texts, time=MARCH):
    return Session("s", [Message(str(uuid.uuid4()), "user", text) for text in texts], time, "Ana")


def texts(rows):
    return [memory.text for memory in as_memories(rows)]


def servers():
    return [child for child in psutil.Process().children(recursive=True) if SCRIPT[1] in child.cmdline()]


@pytest.fixture(scope="module")
def served():
    rows = []
    with over_http(rows) as (url, _):
        yield url, rows


@pytest.fixture
def url(served):
    served[1].clear()
    return served[0]


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_memories_go_in_and_come_back_for_their_own_user_alone(transport, url):
    address = {"command": SCRIPT} if transport == "stdio" else {"url": url}
    with closing(Mcp(**address, **BY_ARGUMENT)) as system:
        assert system.describe()["version"] == "1.2.3"
        told = ["I live in Porto.", "I like tea.", ODD, "{query}", "I row."]
        assert texts(system.add(ANA, said(*told, " "))) == told
        system.add(BEN, said("I live in Rome.", time=None))
        (found,) = as_memories(system.search(ANA, "live?", 5))
        assert (found.text, found.id, found.time) == ("I live in Porto.", "0", MARCH)
        assert len(system.search(ANA, "i", 2)) == 2
        assert texts(system.memories(ANA)) == told  # three pages
        with pytest.raises(ProductError, match=r"remember failed: .*the quota is used up"):
            system.add(ANA, said("over quota"))
        with pytest.raises(ProductError, match="read-only today"):
            system.add(ANA, said("softly refused"))
        with pytest.raises(InputError, match="nothing is deleted"):
            system.forget("")
        system.forget(ANA)
        assert (system.memories(ANA), texts(system.memories(BEN))) == ([], ["I live in Rome."])
        if transport == "stdio":
            with pytest.raises(ProductError, match="Its last stderr: out of disk space"):
                system.add(BEN, said("crash"))
    assert not servers()


@pytest.mark.slow
def test_each_user_can_have_a_process_and_a_store_that_forget_removes():
    Path("work").mkdir()
    Path("work/mine.json").write_text("[]")
    with closing(Mcp([*SCRIPT, "{store}/rows.json"], workdir=Path("work"), **tools())) as system:
        system.add(ANA, said("I live in Porto."))
        system.add(BEN, said("I live in Rome."))
        assert texts(system.search(ANA, "live", 5)) == ["I live in Porto."]
        system.forget(ANA)
        assert len(servers()) == 1
    assert {str(file) for file in Path("work").rglob("*.json")} == {
        "work/mine.json",
        f"work/user-{BEN}/rows.json",
    }
    assert not servers()


def test_a_header_can_name_the_user_and_then_nothing_can_be_deleted(url):
    with closing(Mcp(url=url, headers={"X-User": "{user}"}, **tools())) as system:
        system.add(ANA, said("I live in Porto."))
        system.add(BEN, said("I live in Rome."))
        assert texts(system.search(BEN, "live", 5)) == ["I live in Rome."]
        assert "forget" not in hooks_of(system)


def test_nothing_is_written_to_a_server_that_overlooks_the_user(url, served):
    served[1].append(theirs := {"owner": "", "key": 0, "memory": "Someone's own note."})
    with (
        closing(Mcp(url=url, headers={"X-Unknown": "{user}"}, **tools())) as system,
        pytest.raises(ProductError, match="does not keep users apart"),
    ):
        system.add(ANA, said("I live in Porto."))
    assert served[1] == [theirs]


def test_a_session_can_go_in_whole_and_a_search_word_by_word(url):
    add = {"tool": "remember", "arguments": {"user_id": "{user}", "content": "{dialogue}"}}
    search = {"tool": "grep", "arguments": {"user_id": "{user}", "needle": "{word}"}}
    with closing(Mcp(url=url, add=add, search=search)) as system:
        assert "memories" not in hooks_of(system)
        assert system.add(ANA, said("My bicycle is green.", "It is old.")) is None
        for colour in ("door", "coat"):
            system.add(ANA, said(f"My {colour} is green."))
        first, second = texts(system.search(ANA, "Is my bicycle green?", 2))
        assert first.endswith("Ana (user): My bicycle is green.\nAna (user): It is old.")
        assert "coat" in second
        assert system.search(ANA, "Any zebras?", 2) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"add": None, "search": None}, "Say which tools to call"),
        ({"search": None}, "Say which tools to call"),
        ({"search": BY_ARGUMENT["search"] | {"tool": "find"}}, "calls find, which the server does not have"),
        (
            {"add": {"tool": "remember", "arguments": {"text": "{text}"}}},
            "must give remember the argument content",
        ),
        (tools(user="{user}"), "the argument user, which it does not take"),
        (tools(), "All users would share one store"),
        ({"forget": {"tool": "erase", "arguments": {"user_id": "me"}}}, "forget needs {user}"),
        ({"add": {"tool": "remember", "arguments": {"content": "{txet}"}}}, "no placeholder {txet}"),
        ({"add": "remember"}, "--option add takes JSON"),
    ],
)
def test_a_wrong_mapping_is_told_with_the_servers_tools(url, change, message):
    with pytest.raises(InputError) as raised:
        Mcp(url=url, **BY_ARGUMENT | change)
    assert message in str(raised.value)
    assert "recall(query, [user_id], [limit])" in str(raised.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs either"),
        ({"command": "no-such-server --flag"}, "no-such-server is not on PATH"),
        ({"command": "a 'b"}, "no closing quotation"),
        ({"url": "localhost/mcp"}, "starts with http"),
        ({"command": SCRIPT, "env": "A=1"}, "takes a JSON object"),
        ({"command": SCRIPT, "headers": {}}, "headers with `url`"),
    ],
)
def test_a_wrong_address_is_named(options, message):
    with pytest.raises(InputError, match=message):
        Mcp(**options)


def test_a_server_that_cannot_start_shows_why(monkeypatch):
    with pytest.raises(ConnectionError, match="Its last stderr: set NOTES_DB first"):
        Mcp([sys.executable, "-c", "raise SystemExit('set NOTES_DB first')"])
    monkeypatch.setattr("halu.adapters.mcp.connection._PATIENCE", 0.2)
    with pytest.raises(ConnectionError, match="did not answer"):
        Mcp([sys.executable, "-c", "import sys; sys.stdin.read()"])


def test_a_refused_key_and_an_outage_are_failures():
    with over_http([], key="Bearer right") as (url, stop):
        with pytest.raises(ConnectionError, match="HTTP 401"):
            Mcp(url=url, **BY_ARGUMENT)
        with closing(Mcp(url=url, headers={"Authorization": "Bearer right"}, **BY_ARGUMENT)) as system:
            assert system.search(ANA, "live", 5) == []
            stop()
            with pytest.raises(ProductError, match="recall failed"):
                system.search(ANA, "live", 5)


@pytest.mark.parametrize(
    ("mapping", "result", "found"),
    [
        ({}, {"result": ["a", "b"]}, ["a", "b"]),
        ({}, {"text": "a"}, ["a"]),
        ({}, "a", ["a"]),
        ({"path": "hits"}, {"hits": None}, []),
        ({"path": "people.notes"}, {"people": [{"notes": ["a", "b"]}, {"notes": ["c"]}]}, ["a", "b", "c"]),
        ({"fields": {"text": "body.lines"}}, [{"body": {"lines": ["a", "b"]}}], ["a\nb"]),
    ],
)
def test_memories_are_found_in_results_of_many_shapes(mapping, result, found):
    assert texts(ToolMapping(tool="t", **mapping).rows(result)) == found


@pytest.mark.parametrize(
    ("mapping", "result"),
    [({"path": "hits"}, {"results": []}), ({"path": "hits"}, "Try later"), ({}, [{"memory": "a"}]), ({}, {})],
)
def test_a_result_of_another_shape_is_not_an_empty_store(mapping, result):
    with pytest.raises(ProductError, match="t gave"):
        ToolMapping(tool="t", **mapping).rows(result)


def test_a_template_is_filled_once_and_keeps_types():
    template = {"a": "{k}", "b": ["{time}", "<{text}> {k}"], "c": "{time}", "d": None}
    values = {"k": 3, "time": None, "text": "{k} \\g<0>"}
    assert filled(template, values) == {"a": 3, "b": ["<{k} \\g<0>> 3"], "d": None}


def test_a_run_counts_a_tools_error_and_keeps_the_key_out_of_its_files(monkeypatch):
    monkeypatch.setenv("NOTES_LOGIN", "Bearer q7Zk29xLm4Pw")
    lines = [
        {"kind": "halu", "version": 1},
        {"kind": "user", "id": "ana"},
        {"kind": "session", "time": "2025-03-04"},
        {"kind": "message", "id": "m", "content": "I live in Porto."},
        {"kind": "question", "text": "Where do I live?", "answer": "Porto", "evidence": "m"},
        {"kind": "question", "text": "What is forbidden?", "answer": "Nothing"},
    ]
    Path("data.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with over_http([], key=os.environ["NOTES_LOGIN"]) as (url, _):
        options = {"url": url, "headers": {"Authorization": "env:NOTES_LOGIN"}, **BY_ARGUMENT}
        report = run("mcp", "data.jsonl", options=options).report
    assert (report["qa.correct"].value, report["system.errors"].value) == (0.5, 1)
    assert not [
        file for file in Path("run").rglob("*.*") if file.is_file() and b"q7Zk29x" in file.read_bytes()
    ]


@pytest.mark.skipif(
    not os.environ.get("HALU_TEST_MCP_MEMORY"), reason="set HALU_TEST_MCP_MEMORY to its command"
)
def test_the_reference_server_needs_only_its_command(monkeypatch):
    command = os.environ["HALU_TEST_MCP_MEMORY"]
    mine = Path("mine.jsonl").resolve()
    mine.write_text(
        own := '{"type": "entity", "name": "Me", "entityType": "person", "observations": ["Mine"]}'
    )
    monkeypatch.setenv("MEMORY_FILE_PATH", str(mine))
    with closing(Mcp(command)) as system:
        system.add(ANA, session := said("I live in Porto.", ODD))
        system.add(BEN, said("I live in Rome.", time=None))
        (found,) = as_memories(system.search(ANA, "Where do I live?", 5))
        assert (found.text, found.time, found.sources) == (
            "Ana: I live in Porto.",
            MARCH,
            (session.messages[0].id,),
        )
        assert texts(system.search(ANA, "東京はどこ", 5)) == [f"Ana: {ODD}"]
        assert texts(system.memories(BEN)) == ["Ana: I live in Rome."]
    report = run("mcp", options={"command": command}, users=1).report
    assert (report["system.errors"].value, report["retrieval.recall"].value > 0.5) == (0, True)
    assert list(Path("run").rglob("memory.jsonl"))
    cli("systems", "clean", "run")
    assert not list(Path("run").rglob("memory.jsonl"))
    with pytest.raises(InputError, match="All users would share one store"):
        Mcp(command, env={"MEMORY_FILE_PATH": str(mine)})
    assert mine.read_text() == own
