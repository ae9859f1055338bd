"""Exports of chat products, traces, and pairs of input and output."""

import csv
import json
import zipfile
from pathlib import Path

import pytest
from data_commands import data, histories

from halu.inputs.own_words import own_words

SAID = [
    ("user", "I keep bees."),
    ("assistant", "How many hives?"),
    ("user", "Four."),
    ("assistant", "Noted."),
]
MEMORIES = "Relevant memories:\n- Lives in Ghent\n- Has a dog"
DAY = "2025-03-03T10:0{}:00Z"


def saved(value, name="log.json"):
    Path(name).write_text(json.dumps(value))
    return name


def converted(*arguments):
    data("convert", *arguments, "--out", "out.jsonl")
    return {
        user.id: {s.id: [(m.role, m.content) for m in s.messages] for s in user.sessions}
        for user in histories("out.jsonl")
    }


def refusal(*arguments):
    return data("convert", *arguments, expect=2).stderr


def chatgpt(id="c1", **changes):
    def node(parent, role, text, kind="text", time=1741000000, **more):
        content = {"content_type": kind, "parts": [{"asset_pointer": "file-service://x"}, text]}
        return {
            "parent": parent,
            "message": {"author": {"role": role}, "content": content, "create_time": time, **more},
        }

    mapping = {
        "root": {"parent": None, "message": None},
        "profile": node("root", "user", "Lives in Ghent", "user_editable_context"),
        "hidden": node(
            "profile", "user", "Has a dog", metadata={"is_visually_hidden_from_conversation": True}
        ),
        "edited": node("hidden", "user", "I keep wasps."),
        "a": node("hidden", *SAID[0], "multimodal_text"),
        "call": node("a", "assistant", "Keeps bees", recipient="bio"),
        "result": node("call", "tool", "Saved."),
        "b": node("result", *SAID[1], time=1740999999),
        "c": node("b", *SAID[2]),
        "d": node("c", *SAID[3], time=1741000009),
    }
    return {"id": id, "create_time": 1741000000, "current_node": "d", "mapping": mapping} | changes


def test_a_chatgpt_chat_is_read_by_its_current_branch():
    assert (
        converted(saved([chatgpt()]))
        == converted(saved([chatgpt(current_node=None)]))
        == {"user": {"c1": SAID}}
    )
    assert converted(saved([chatgpt(current_node="edited")])) == {"user": {"c1": [("user", "I keep wasps.")]}}


def test_a_claude_chat_is_read_by_its_latest_branch_without_thinking():
    def message(id, parent, minute, role, text):
        blocks = [
            {"type": "thinking", "thinking": "Hm."},
            {"type": "tool_result", "content": [{"text": "Ghent"}]},
        ]
        return {
            "uuid": id,
            "parent_message_uuid": parent,
            "sender": "human" if role == "user" else role,
            "text": f"Hm. {text}",
            "content": [*blocks, {"type": "text", "text": text}],
            "created_at": DAY.format(minute),
        }

    messages = [message(f"m{n}", f"m{n - 1}", 2 * n, *turn) for n, turn in enumerate(SAID)]
    messages.insert(2, message("first try", "m1", 3, "user", "Forty."))
    chat = {"uuid": "c1", "account": {"uuid": "acc"}, "created_at": DAY.format(0), "chat_messages": messages}
    assert converted(saved([chat | {"uuid": "empty", "chat_messages": []}, chat])) == {"acc": {"c1": SAID}}


def packed(name, **files):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for file, value in files.items():
            archive.writestr(file, json.dumps(value))
    return name


def test_an_export_is_read_packed_or_unpacked_and_several_keep_their_users():
    files = {"conversations-000.json": [chatgpt()], "conversations-001.json": [chatgpt("c2")]}
    one = packed("one.zip", **files, **{"user.json": {"id": "ida"}, "shared_conversations.json": [{"id": 1}]})
    zipfile.ZipFile(one).extractall("folder")
    assert converted(one) == converted("folder") == {"user": {"c1": SAID, "c2": SAID}}
    other = packed("two.zip", **{"x/conversations.json": [chatgpt()], "x/user.json": {"id": "max"}})
    assert converted(one, other) == {"ida": {"c1": SAID, "c2": SAID}, "max": {"c1": SAID}}


def test_another_zip_is_called_what_it_is(monkeypatch):
    assert "this is a zip archive, with 'data/a.json' in it" in refusal(packed("a", **{"data/a.json": []}))
    assert "a Word document" in refusal(packed("b", **{"word/document.xml": ""}))
    Path("cut").write_bytes(Path("a").read_bytes()[:40])
    assert "cut off or damaged" in refusal("cut")
    monkeypatch.setenv("HALU_MAX_UNPACKED_MB", "1")
    assert "HALU_MAX_UNPACKED_MB" in refusal(packed("c", **{"conversations.json": " " * (2 << 20)}))


def prompt(turn):
    """What a model is sent for the user's turn 0 or 2: the conversation so far, with memories in two places."""
    history = [{"role": role, "content": text} for role, text in SAID[:turn]]
    said = {"role": "user", "content": f"{MEMORIES}\n\nUser message: {SAID[turn][1]}"}
    return [{"role": "system", "content": f"Turn {turn}. {MEMORIES}"}, *history, said]


def langfuse(turn):
    def call(id, given, made):
        return {
            "id": f"{id}{turn}",
            "type": "GENERATION",
            "startTime": DAY.format(turn),
            "input": given,
            "output": made,
        }

    extraction = call("x", [{"role": "user", "content": "Input: Has a dog"}], '{"facts": ["Has a dog"]}')
    search = call("s", {"query": "What pets?"}, "Has a dog") | {"type": "RETRIEVER"}
    chat = call("g", json.dumps(prompt(turn)), {"role": "assistant", "content": SAID[turn + 1][1]})
    trace = {
        "id": f"t{turn}",
        "timestamp": DAY.format(turn),
        "userId": "ida",
        "sessionId": "c1",
        "input": None,
    }
    return trace | {"observations": [search, chat, extraction]}


def langsmith(turn):
    def serialised(message):
        kind = {"user": "Human", "assistant": "AI", "system": "System"}[message["role"]]
        return {"lc": 1, "id": ["langchain", f"{kind}Message"], "kwargs": {"content": message["content"]}}

    run = {"trace_id": f"r{turn}", "session_id": "the project", "start_time": DAY.format(turn)}
    root = {"id": f"r{turn}", "run_type": "chain", "inputs": {"question": SAID[turn][1]}, "outputs": None}
    root["extra"] = {"metadata": {"thread_id": "c1", "user_id": "ida"}}
    call = {"id": f"l{turn}", "parent_run_id": f"r{turn}", "run_type": "llm"}
    call["inputs"] = {"messages": [list(map(serialised, prompt(turn)))]}
    call["outputs"] = {"generations": [[{"text": SAID[turn + 1][1], "type": "ChatGeneration"}]]}
    return [run | call, run | root]


def otlp(turn, attributes, **more):
    def listed(values):
        return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]

    span = {"traceId": f"t{turn}", "spanId": "1", "startTimeUnixNano": f"174099600{turn}000000000", **more}
    span["attributes"] = listed(attributes | {"gen_ai.conversation.id": "c1"})
    resource = {"attributes": listed({"user.id": "ida"})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [span]}]}]}


def genai(turn):
    def parts(messages):
        return json.dumps(
            [{"role": m["role"], "parts": [{"type": "text", "content": m["content"]}]} for m in messages]
        )

    reply = [{"role": "assistant", "content": SAID[turn + 1][1]}]
    return otlp(turn, {"gen_ai.input.messages": parts(prompt(turn)), "gen_ai.output.messages": parts(reply)})


def spread(turn):
    given = {f"gen_ai.prompt.{n}.{key}": m[key] for n, m in enumerate(prompt(turn)) for key in m}
    return otlp(turn, given | {"gen_ai.completion.0.content": SAID[turn + 1][1]})


def console(turn):
    events = [{"name": f"gen_ai.{m['role']}.message", "attributes": m} for m in prompt(turn)]
    events.append({"name": "gen_ai.choice", "attributes": {"message": SAID[turn + 1][1]}})
    return {
        "context": {"trace_id": f"0x{turn}", "span_id": "0x1"},
        "start_time": DAY.format(turn),
        "attributes": {"enduser.id": "ida", "session.id": "c1"},
        "events": events,
    }


def pair(turn):
    said = {"prompt": SAID[turn][1], "response": SAID[turn + 1][1], "time": DAY.format(turn)}
    return said | {"user_id": "ida", "session_id": "c1", "usage": {"input": 3, "output": 2}}


def request(turn):
    reply = {"choices": [{"message": {"role": "assistant", "content": SAID[turn + 1][1]}}]}
    return {"request": {"messages": prompt(turn), "user": "x"}, "response": reply} | {
        name: pair(turn)[name] for name in ("user_id", "session_id", "time")
    }


def chain(turn):
    given = {"messages": prompt(turn)[:-1], "question": SAID[turn][1], "memories": MEMORIES}
    return pair(turn) | {"prompt": given, "response": list(SAID[turn + 1][1])}


@pytest.mark.parametrize("record", [langfuse, langsmith, genai, spread, console, pair, request, chain])
def test_traces_give_each_turn_once_and_no_memories(record):
    newest_first = [record(2), record(0)]
    assert converted(saved(newest_first)) == converted(saved({"data": newest_first})) == {"ida": {"c1": SAID}}


def test_traces_and_their_observations_may_come_apart_twice_and_as_sheets():
    traces = [langfuse(0), langfuse(2)]
    observations = [each | {"traceId": trace["id"]} for trace in traces for each in trace.pop("observations")]
    with Path("traces.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, [*traces[0], "projectId"])
        writer.writeheader()
        writer.writerows(traces)
    assert converted(saved(observations * 2), "traces.csv") == {"ida": {"c1": SAID}}


def test_a_tool_loop_a_second_try_and_a_short_window_add_nothing_but_a_repeated_word_does():
    def call(turns, reply):
        messages = [{"role": role, "content": text} for role, text in turns]
        return {"input": messages, "output": reply}

    result = ("user", [{"type": "tool_result", "content": "Has a dog"}])
    again = [("user", "Four."), ("assistant", "Yes.")]
    calls = [
        call(SAID[:1], {"role": "assistant", "content": None, "tool_calls": [{}]}),
        call([SAID[0], result], SAID[1][1]),
        call(SAID[:3], SAID[3][1]),
        call(SAID[:3], SAID[3][1]),
        call([*SAID[2:], again[0]], again[1][1]),
    ]
    assert converted(saved(calls)) == {"user": {"s1": SAID + again}}


def test_a_log_of_requests_adds_only_what_is_new_though_its_system_prompt_changes():
    requests = [{"id": "c1", "messages": prompt(turn)} for turn in (0, 2)]
    assert converted(saved(requests))["user"]["c1"][1:] == SAID[:3]
    assert "taken out of 2 of the users' messages" in data("convert", "log.json").stderr


def test_a_traces_user_may_be_named_by_flag_and_traces_with_no_content_are_called_so():
    traces = [langfuse(turn) | {"metadata": {"tenant": "acme"}} for turn in (0, 2)]
    assert converted(saved(traces), "--user-field", "metadata.tenant") == {"acme": {"c1": SAID}}
    assert "--user-field tenant: no such value" in refusal("log.json", "--user-field", "tenant")
    silent = otlp(4, {"gen_ai.request.model": "m"})
    assert "records content only where that is turned on" in refusal(saved(silent))
    assert "1 of 2 traces" in data("convert", saved([silent, genai(0)])).stderr


@pytest.mark.parametrize(
    "template",
    [
        "<memories>\nLives in Ghent\n</memories>\n{}",
        "{}\n\n<relevant_context source='store'>Lives in Ghent</relevant_context>",
        "Here is what you know about the user:\nLives in Ghent.\nHas a dog.\n\n{}",
        "## User memories\n\n- Lives in Ghent\n{}",
        "[Memory: lives in Ghent] {}",
        "Relevant memories: Lives in Ghent. User: {}",
        "{} Retrieved memories: lives in Ghent",
        "Things you remember about Ida:\n- Lives in Ghent\n\n{}",
        "Known facts: lives in Ghent\n{}",
        "You are a helpful friend.\nContext:\nLives in Ghent\nQuestion: {}\nAnswer:",
        "User: {}\n\nMemories:\n1. Lives in Ghent",
        "System: Be kind. Lives in Ghent\nHuman: Hello\nAI: Hi\nHuman: {}",
        "[Memory]\nLives in Ghent\n[/Memory]\n<user_message>{}</user_message>",
    ],
)
def test_memories_in_a_prompt_are_not_the_users_words(template):
    assert own_words(template.format("I keep bees."), templated=True) == "I keep bees."


@pytest.mark.parametrize(
    "text",
    [
        "My best memories from past trips:\n- Rome\n- Oslo",
        "Please remember the following facts:\n- allergic to nuts",
        "Memory: 16 GB\nCPU: slow",
        "Childhood memories:\n- the farm",
        "Context: I keep bees.\nQuestion: when do they swarm?",
        "Fix this: <context> is never closed",
    ],
)
def test_what_a_person_typed_stays(text):
    assert own_words(text, templated=False) == text
