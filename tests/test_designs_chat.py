"""`llm-facts` and `gam`, through a scripted server."""

import pytest
from designs_support import asked, chat, replies, texts
from llm_server import says, serving

from halu.adapters.designs.gam import Gam
from halu.adapters.designs.llm_facts import LlmFacts


@pytest.fixture
def server(monkeypatch, local_models):
    with serving(monkeypatch) as server:
        yield server


def facts(*stated):
    return {"facts": [{"text": text, "turns": [0, 99]} for text in stated]}


def decisions(*rows):
    return {"decisions": [dict(zip(("fact", "action", "memory", "text"), row, strict=True)) for row in rows]}


def test_facts_are_added_updated_deleted_and_skipped(server):
    server.then = replies(
        Facts=[
            facts("Ivo lives in Turku.", "Ivo owns a van.", "Ivo plays chess."),
            facts("Ivo moved to Ghent.", "Ivo sold the van.", "Ivo likes chess.", "Ivo keeps bees."),
        ],
        Decisions=decisions(
            (0, "update", 0, "Ivo lives in Ghent."),
            (1, "delete", 1, ""),
            (2, "skip", 2, ""),
            (3, "add", None, ""),
        ),
    )
    design, first, second = LlmFacts("m"), chat("About me."), chat("News.", day=9)
    before = design.add("u", first)
    assert not asked(server, "Decisions")
    made = design.add("u", second)
    assert texts(made) == ["Ivo lives in Ghent.", "Ivo keeps bees."]
    assert (made[0].id, made[0].time) == (before[0].id, second.time)
    assert made[0].sources == (first.messages[0].id, second.messages[0].id)
    assert texts(design.memories("u")) == ["Ivo plays chess.", "Ivo lives in Ghent.", "Ivo keeps bees."]
    assert len({memory.id for memory in design.memories("u")}) == 3
    assert texts(design.search("u", "Does he live in Turku?", 1)) == ["Ivo lives in Ghent."]


def test_a_decision_about_nothing_loses_no_fact(server):
    server.then = replies(
        Facts=[facts("Ivo owns a van."), facts("Ivo keeps bees.", "Ivo rows.")],
        Decisions=decisions((0, "delete", 7, ""), (5, "delete", 0, ""), (1, "update", None, "?")),
    )
    design = LlmFacts("m")
    design.add("u", chat("One."))
    design.add("u", chat("Two."))
    assert texts(design.memories("u")) == ["Ivo owns a van.", "Ivo keeps bees.", "Ivo rows."]


def test_one_bad_reply_is_repaired(server):
    server.then = replies(Facts=[facts("Ivo rows."), facts("Ivo keeps bees.")])
    design = LlmFacts("m")
    design.add("u", chat("One."))
    server.script.append(says('{"facts": "bees"}'))
    assert texts(design.add("u", chat("Two."))) == ["Ivo keeps bees."]


def plan(**lists):
    tools = {"keyword_collection": "keyword", "vector_queries": "vector", "page_index": "page_index"}
    return {"info_needs": [], "tools": [tools[name] for name in lists]} | dict.fromkeys(tools, ()) | lists


def library(server, **options):
    server.then = replies(Abstract=lambda document: {"abstract": f"Abstract {len(document['earlier'])}."})
    design = Gam("m", **options)
    made = [
        design.add("u", chat(text)) for text in ("I keep bees.", "My sister Runa rows.", "I sold the van.")
    ]
    assert [texts(each) for each in made] == [["Abstract 0."], ["Abstract 1."], ["Abstract 2."]]
    return design


def test_gam_researches_until_it_has_enough(server):
    design = library(server)
    server.then = replies(
        Plan=[plan(keyword_collection=["Runa"]), plan(page_index=[2, 40, -1])],
        Result=[{"content": "Runa rows.", "sources": [1]}, {"content": "Both.", "sources": [1, 2, 0, 40]}],
        Check=[{"enough": False}, {"enough": True}],
        FollowUp={"new_requests": ["What was sold?"]},
    )
    found = texts(design.search("u", "Who rows, and what went?", 10))
    assert [text.splitlines()[-1] for text in found] == [
        "Both.",
        "user: My sister Runa rows.",
        "user: I sold the van.",
    ]
    assert [each["request"] for each in asked(server, "Plan")] == [
        "Who rows, and what went?",
        "What was sold?",
    ]
    last = asked(server, "Result")[-1]
    assert last["question"] == "Who rows, and what went?"
    assert (last["result"]["content"], list(last["pages"])) == ("Runa rows.", ["2"])


def test_gam_stops_after_its_rounds_and_keeps_its_result_through_an_empty_one(server):
    design = library(server, rounds=2, cited_pages=False)
    server.then = replies(
        Plan=plan(vector_queries=["honey and hives"]),
        Result=[{"content": "Bees.", "sources": [0]}, {"content": " ", "sources": []}],
        Check={"enough": False},
        FollowUp={"new_requests": ["More."]},
    )
    assert texts(design.search("u", "Which animals?", 10)) == ["Bees."]
    assert len(asked(server, "Plan")) == 2
    assert next(iter(asked(server, "Result")[0]["pages"])) == "0"
