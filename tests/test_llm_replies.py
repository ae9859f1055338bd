"""Replies that fit the schema and still can't be taken at their word."""

import json
import re
import shlex
from pathlib import Path

import pytest
from llm_server import gives, serving, verdicts
from support import cli

import halu
from halu.config import JudgeSettings
from halu.judges.cases import AnswerCase, CoverageCase, StaleCase, SupportCase, Turn, UpdateCase
from halu.judges.llm.judge import LlmJudge

FACTS = ("Ana lives in Lyon.", "Ana works as a nurse.", "Ana keeps two ferrets.", "Ana drives a Fiat.")
UNSAID = ("Ana plays the oboe.", "Ana was born in 1988.")
CLAIMS = (FACTS[0], UNSAID[0], *FACTS[1:3], UNSAID[1], FACTS[3])
DIALOGUE = tuple(Turn(role="user", content=fact) for fact in FACTS)
STORE = ("Lives in Lyon these days.", "Lives in Porto these days.", "Has a cat.")
MOVE = {"new": "Ana lives in Porto.", "old": ("Ana lives in Lyon.",), "memories": STORE}
BATCHES = {
    "coverage": [CoverageCase(point=claim, memories=FACTS) for claim in CLAIMS],
    "pair": [CoverageCase(point=claim, memories=FACTS) for claim in CLAIMS[:2]],
    "own memories": [CoverageCase(point=FACTS[0], memories=(fact, "Hello.")) for fact in FACTS],
    "support": [SupportCase(memory=claim, dialogue=DIALOGUE) for claim in CLAIMS],
    "stale": [StaleCase(new="That has changed.", old=(claim,), memories=FACTS) for claim in CLAIMS],
    "mixed": [
        *(CoverageCase(point=claim, memories=FACTS) for claim in CLAIMS[:2]),
        *(kind(new=FACTS[1], old=(FACTS[3],), memories=FACTS) for kind in (UpdateCase, StaleCase)),
    ],
    "answer": [
        AnswerCase(question=f"Where in {year}?", reference=reference, response=response)
        for year, reference, response in [
            (2021, "Lyon", "Lyon."),
            (2022, "Oslo", "Bern."),
            (2023, "Rome", "Rome!"),
        ]
    ],
    "chinese": [
        CoverageCase(point=claim, memories=("安娜住在里昂。", "安娜是护士。"))
        for claim in ("安娜住在里昂。", "安娜会弹琴。", "安娜是护士。")
    ],
}
MOVES = """\
{"kind": "halu", "version": 1}
{"kind": "user", "id": "ana", "name": "Ana"}
{"kind": "session", "time": "2025-01-10"}
{"kind": "message", "content": "Ana lives in Lyon."}
{"kind": "point", "id": "lyon", "text": "Ana lives in Lyon."}
{"kind": "session", "time": "2025-03-02"}
{"kind": "message", "content": "Ana lives in Porto."}
{"kind": "point", "id": "porto", "text": "Ana lives in Porto.", "supersedes": "lyon"}
"""


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as server:
        yield server


def rule(cases):
    decided = dict(LlmJudge("m", JudgeSettings()).decide(cases))
    return [decided[position] for position in range(len(cases))]


def by_exact_text(item, document):
    if item["task"] == "answer":
        label = "correct" if item["reference"] in item["response"] else "hallucination"
        return {"label": label, "quote": item["response"]}
    if item["task"] == "support":
        said = any(item["memory"] in turn.values() for turn in document["dialogue"])
        return {"label": "full" if said else "none", "quote": item["memory"], "on_target": said}
    wanted, *labels = {
        "coverage": (item.get("point"), "none", "full"),
        "update": (item.get("new"), "omission", "correct"),
        "stale": (item.get("old", [""])[0], "clear", "stale"),
    }[item["task"]]
    found = [n for n in item["memories"].split(",") if wanted in document["memories"][n]]
    quote = document["memories"][found[0]] if found else ""
    return {"label": labels[bool(found)], "sources": list(map(int, found)), "quote": quote}


def honest(spoil=list):
    """`spoil` takes the right verdicts, in order, and gives those to send."""

    def step(seen):
        right = [by_exact_text(item, seen.document) for item in seen.items.values()]
        return gives(seen, dict(zip(seen.items, spoil(right), strict=False)))

    return step


@pytest.mark.parametrize("batch", BATCHES)
@pytest.mark.parametrize(
    "spoil",
    [
        lambda right: right[1:] + right[:1],
        lambda right: right[-1:] + right[:-1],
        lambda right: right[::-1],
        lambda right: right[1:] or right,
        lambda right: right[:-2] + right[-2:][::-1],
    ],
    ids=["early", "late", "reversed", "first skipped", "last two swapped"],
)
@pytest.mark.slow
def test_verdicts_under_the_wrong_id_are_asked_again(server, batch, spoil):
    server.then = honest()
    right = rule(BATCHES[batch])
    assert len(server.seen) == 1
    server.then = honest(spoil)
    assert rule(BATCHES[batch]) == right


def test_a_verdict_with_no_evidence_is_placed_by_the_words_that_it_is_about(server):
    stated = [("ferrets", "none"), ("the OBOE", "hallucination"), ("Fiat", "omission")]
    cases = [
        CoverageCase(point=FACTS[2], memories=STORE),
        *(UpdateCase(new=new, old=("No hobby.",), memories=STORE) for new in (FACTS[3], UNSAID[0])),
    ]
    reply = {f"i{n}": {"about": about, "label": label} for n, (about, label) in enumerate(stated, 1)}
    server.script = [lambda seen: gives(seen, reply)]
    server.then = honest()
    assert [verdict.label for verdict in rule(cases)] == ["none", "omission", "omission"]
    assert [len(seen.items) for seen in server.seen] == [3, 2]


def test_one_memory_may_settle_an_item_in_words_that_another_item_has(server):
    cases = [CoverageCase(point=point, memories=FACTS) for point in ("Ana has a job.", FACTS[1])]
    server.then = verdicts(lambda item: {"about": "", "sources": [2]})
    assert [verdict.sources for verdict in rule(cases)] == [(1,), (1,)]
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    ("sources", "quote"),
    [([], STORE[1]), ([], "porto"), (None, "in  Porto"), ([99], "Porto"), ("two", "Porto"), ([1], "Porto")],
)
def test_sources_are_recovered_from_a_quote_that_one_memory_holds(server, sources, quote):
    server.then = verdicts(lambda item: {"sources": sources, "quote": quote})
    assert rule([UpdateCase(**MOVE)])[0].sources == (1,)
    assert len(server.seen) == 1


@pytest.mark.parametrize("quote", ["", "days.", "Lives in", "these days.", "She has moved to Portugal"])
@pytest.mark.parametrize(
    ("case", "label"),
    [
        (UpdateCase(**MOVE), "correct"),
        (StaleCase(**MOVE), "stale"),
        (CoverageCase(point=MOVE["new"], memories=STORE), "full"),
    ],
)
def test_sources_that_cannot_be_recovered_are_asked_for(server, case, label, quote):
    server.script = [verdicts(lambda item: {"label": label, "sources": [], "quote": quote})]
    server.then = verdicts(lambda item: {"label": label, "sources": [2]})
    assert rule([case])[0].sources == (1,)
    assert ['left "sources" empty' in seen.text for seen in server.seen] == [False, True]


def test_a_model_that_never_gives_sources_is_reminded_once(server):
    server.then = verdicts(lambda item: {"sources": []})
    assert all("which memories" in verdict.unscored for verdict in rule(BATCHES["coverage"]))
    assert len(server.seen) == 2


def test_a_verdict_that_rests_partly_on_another_items_memory_is_asked_again(server):
    cases = [CoverageCase(point="A nurse in Lyon.", memories=own) for own in (FACTS[:2], FACTS[1:])]
    server.script = [verdicts(lambda item: {"sources": [2, 1]})]
    server.then = verdicts(lambda item: {"label": "partial"})
    assert [verdict.label for verdict in rule(cases)][1] == "partial"
    assert any(FACTS[0] not in seen.text for seen in server.seen[1:])  # in whatever order they arrive


@pytest.mark.parametrize(("quoted", "accuracy"), [(slice(None), 1), (slice(-6, None), 1), (slice(0), None)])
@pytest.mark.slow
def test_right_labels_with_no_sources_do_not_lower_a_figure(server, quoted, accuracy):
    Path("moves.jsonl").write_text(MOVES)
    server.then = honest(lambda right: [v | {"sources": [], "quote": v["quote"][quoted]} for v in right])
    run = halu.run("moves.jsonl", "bm25", judge="llm:m", out="run")
    assert run.report["update.accuracy"].value == accuracy


def test_a_request_explains_only_what_it_holds_and_spells_out_short_ranges(server):
    store = tuple(f"Note {n}." for n in range(1, 16))
    rule([CoverageCase(point="p", memories=own) for own in (store, (*store[:3], store[7]))])
    rule([CoverageCase(point="p", memories=store, values=("Lyon",))])
    rule(BATCHES["answer"])
    assert [item["memories"] for item in server.seen[0].items.values()] == ["1-15", "1,2,3,8"]
    for words, expected in {'"old_values"': [0, 1, 0], "A key part": [1, 1, 0], '"about"': [1, 0, 1]}.items():
        assert [seen.text.count(words) for seen in server.seen] == expected


@pytest.mark.parametrize(
    ("older", "baseline", "way"),
    [("old run", "old run", 0), ("old run", "b.json", 0), ("old run", "b.json", 1), ("new", "b.json", 0)],
)
@pytest.mark.slow
def test_a_gate_across_versions_prints_commands_that_lead_on(server, monkeypatch, older, baseline, way):
    Path("moves.jsonl").write_text(MOVES)
    server.then = honest()
    for out in ("old run", "new"):
        with monkeypatch.context() as patch:
            patch.setattr(LlmJudge, "version", LlmJudge.version - (out == older))
            halu.run("moves.jsonl", "bm25", judge="llm:m", out=out)
    cli("export", "old run", "--format", "baseline", "--out", "b.json")
    gate = ("gate", "new", "--baseline", baseline, "--max-drop", "update.accuracy=1")
    paid = len(server.seen)
    printed = re.findall(r"^  (halu .*)", cli(*gate, expect=3).stdout, re.MULTILINE)
    ways = json.loads(cli(*gate, "--format", "json", expect=3).stdout)["ways_on"]
    assert list(map(shlex.split, printed)) == [command for each in ways for command in each["commands"]]
    assert len(server.seen) == paid

    for _, *words in ways[way]["commands"]:
        cli(*("old run" if word == "BASELINE_RUN" else word for word in words))
    assert "halu judge" not in cli(*gate, "--allow-inconclusive").stdout
