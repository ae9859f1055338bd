import json
from pathlib import Path

import pytest
from data_commands import OWN, data
from support import EXAMPLE, cli, halumem_point, halumem_user, write_lines

HEAD = [{"kind": "halu", "version": 1}, {"kind": "user", "id": "u", "name": "Ines"}]


def session(time):
    return {"kind": "session", "time": time}


def says(content, role="user"):
    return {"kind": "message", "role": role, "content": content}


def point(id, text="Ines keeps bees.", **fields):
    return {"kind": "point", "id": id, "text": text, **fields}


def asks(*evidence, **fields):
    return {"kind": "question", "text": "What?", "answer": "That.", "evidence": evidence, **fields}


def checked(*inputs, expect=0):
    return json.loads(data("check", *inputs, "--format", "json", expect=expect).stdout)


def found(problems):
    return [(problem["line"], problem["code"]) for problem in problems if problem["line"]]


def test_every_error_is_listed_with_its_line_and_none_causes_another():
    lines = [
        (session("2025-01-01"), None),
        (says("I keep bees."), None),
        (point("a", importance=7), "invalid-field"),
        (point("a"), "duplicate-id"),
        (point("b", supersedes="nobody"), "dangling-reference"),
        (point("c", supersedes="d"), "circular-link"),
        (point("d", supersedes="c"), None),
        (point("e", refines="e"), "circular-link"),
        (point("f", valid_from="2025-05-01", valid_until="2025-04-01"), "backward-interval"),
        (point("g", valid_until="2024-01-01"), "backward-interval"),
        (point("h", valid_until="2026-01-01"), "overlapping-intervals"),
        (point("i"), "backward-interval"),
        (asks("a", "j"), "later-reference"),
        ({"kind": "fact"}, "invalid-line"),
        (session("03/04/2025"), "invalid-field"),
        (session("2025-06-01"), None),
        (says("I keep bees."), None),
        (point("j", supersedes="h"), None),
        (point("k", supersedes="i", valid_from="2020-01-01"), None),
        (HEAD[1], "duplicate-id"),
        (session("2025-06-01"), None),
    ]
    path = write_lines("data.jsonl", HEAD + [line for line, _ in lines])
    result = checked(path, expect=1)
    assert found(result["errors"]) == [(number, code) for number, (_, code) in enumerate(lines, 3) if code]
    assert not result["passed"]
    text = cli("data", "check", path, expect=1).stdout
    assert "data.jsonl, line 8, user u: field supersedes: the links go in a circle: c > d > c" in text


def test_warnings_alone_pass():
    lines = [
        (session("2025-02-01"), None),
        (says("I keep bees in Graz. I earn three thousand euros."), None),
        (says("You surely own a sailing boat.", "assistant"), None),
        (point("bees", valid_until="2025-02-15"), None),
        (point("pay", "Ines earns 3,000 euros."), None),
        (point("more", "Ines earns 3,500 euros."), "unsupported-point"),
        (point("boat", "Ines owns a sailing boat."), "unsupported-point"),
        (point("lie", "Ines owns a sailing boat.", distractor=True), None),
        (point("graz", "Ines lives in Graz.", attribute="city", value="Graz"), None),
        (asks("lie"), "invalid-evidence"),
        (session("2025-01-01"), "session-order"),
        (says("Hello."), None),
        (session("2025-03-01"), None),
        (says("I earn 4000 euros, and live in Linz."), None),
        (
            point("raise", "Ines's pay rose from 3,000 to 4,000 euros, which she earns.", supersedes="pay"),
            None,
        ),
        (point("linz", "Ines lives in Linz.", attribute="city", value="Linz"), "overlapping-intervals"),
        (asks("pay"), "superseded-evidence"),
        (asks("bees"), "invalid-evidence"),
        (asks("pay", "bees", as_of="2025-02-02"), None),
    ]
    result = checked(write_lines("data.jsonl", HEAD + [line for line, _ in lines]))
    assert found(result["warnings"]) == [(number, code) for number, (_, code) in enumerate(lines, 3) if code]
    counts = {name: result["statistics"][name] for name in ("sessions", "points", "updates", "questions")}
    assert (result["errors"], counts) == ([], {"sessions": 3, "points": 8, "updates": 1, "questions": 4})


@pytest.mark.parametrize(("updates", "warned"), [(0, True), (342, True), (343, False)])
def test_too_few_updates_to_gate_on_are_warned_of(updates, warned):
    points = [point(f"p{number + 1}", refines="p0") for number in range(updates)]
    path = write_lines(
        "data.jsonl", [*HEAD, session("2025-01-01"), says("I keep bees."), point("p0"), *points]
    )
    assert ("few-updates" in [warning["code"] for warning in checked(path)["warnings"]]) == warned


def test_sheets_and_halumem_files_have_all_their_errors_listed_too():
    Path("p.csv").write_text(
        "user,session,text,importance,supersedes\nteo,c2,Van,9,\nteo,c9,Van,1,\nteo,c4,Van,1,x\n"
    )
    places = [error["place"] for error in checked(OWN / "chats.jsonl", "p.csv", expect=1)["errors"]]
    assert places == ["p.csv, line 2", "p.csv, line 3", "p.csv, line 4"]
    broken = halumem_user([halumem_point("A.") | {"importance": 2, "is_update": "maybe"}])
    users = [broken, halumem_user([halumem_point("B.")], uuid="2"), {"uuid": "3", "sessions": "none"}]
    result = checked(write_lines("h.jsonl", users), expect=1)
    assert ([error["line"] for error in result["errors"]], result["statistics"]["users"]) == ([1, 1, 3], 1)


def test_a_file_that_cannot_be_read_exits_2():
    Path("cut.jsonl").write_bytes(EXAMPLE.read_bytes()[:500])
    assert "not valid JSON" in data("check", "cut.jsonl", expect=2).stderr
    assert "no such file" in data("check", "absent.jsonl", expect=2).stderr


@pytest.mark.parametrize("dataset", [EXAMPLE, "synthetic:demo"])
def test_our_own_data_has_no_errors_and_its_dialogue_supports_every_point(dataset):
    result = checked(dataset)
    assert result["statistics"]["updates"] and "unsupported-point" not in json.dumps(result["warnings"])


@pytest.mark.parametrize(
    "name",
    [
        "halumem/medium-user.jsonl",
        "locomo/locomo10.json",
        "longmemeval/oracle.json.gz",
        "longmemeval/s-sample.json.gz",
    ],
)
@pytest.mark.slow
def test_public_data_has_no_errors(public_data, name):
    result = checked(public_data / name)
    assert result["statistics"]["questions"] and not result["errors"]
