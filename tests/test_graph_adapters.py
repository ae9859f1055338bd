"""What the Cognee and Mem0 graph adapters do without their products. test_graph_products.py has the rest."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from products.driving import Driver

from halu.adapters.contract import Message, Session
from halu.adapters.products import cognee, mem0_graph
from halu.errors import InputError

MARCH = datetime(2023, 3, 4, 9, 30, tzinfo=UTC)
ADA = "15cb4af0-9912-45ed-8172-a74d8fcdb9a0"


@pytest.mark.parametrize(
    ("system", "options", "words"),
    [
        ("cognee", {}, r"environment of its own.*--python.*pip install cognee=="),
        ("mem0-graph", {}, r"environment of its own.*--python.*pip install mem0ai==1"),
        ("cognee", {"embedder": "local"}, "embedder takes the name of a model on the server"),
        ("cognee", {"config": "fast"}, "config takes a JSON object"),
        ("mem0-graph", {"max_chars": 0}, "max_chars takes a whole number above 0"),
        ("mem0-graph", {"relation_share": 5}, "relation_share takes a number from 0 to 1"),
    ],
)
def test_a_missing_product_or_a_bad_option_is_named(system, options, words, tmp_path):
    with pytest.raises(InputError, match=words):
        Driver(system, options, tmp_path)


@given(st.lists(st.text(alphabet="ab \n語", max_size=60), max_size=4), st.integers(1, 25))
def test_mem0_is_given_all_that_was_said_in_parts_that_fit(said, limit):
    session = Session("s", [Message(str(n), "user", text) for n, text in enumerate(said)], MARCH)
    parts = ["".join(turn["content"] for turn in turns) for _, turns in mem0_graph._parts(session, limit)]

    assert "".join("".join(parts).split()) == "".join("".join(said).split())
    assert all(0 < len(part) <= limit for part in parts)


def test_both_are_told_who_spoke_and_when():
    noon = MARCH.replace(hour=12, minute=0)
    messages = [
        Message("1", "user", "Hello.", speaker="Ada"),
        Message("2", "assistant", " "),
        Message("3", "user", "Lunch?", speaker="Ben", time=noon),
        Message("4", "tool", "A menu.", time=noon),
    ]
    session = Session("s", messages, MARCH, "Ada")

    assert [(when, turn["role"], turn["content"]) for when, [turn] in mem0_graph._parts(session, 7)] == [
        (MARCH, "user", "Ada: Hello."),
        (noon, "user", "Ben: Lunch?"),
        (noon, "assistant", "tool: A menu."),
    ]
    assert cognee._dialogue(session).splitlines() == [
        "[2023-03-04 09:30 UTC]",
        "Ada (user): Hello.",
        "[2023-03-04 12:00 UTC]",
        "Ben (user): Lunch?",
        "tool: A menu.",
    ]


@pytest.mark.parametrize("node", [ADA, f"user_id:_{ADA}", ADA.replace("-", "_")])
def test_a_relation_reads_as_words_and_comes_once(node):
    ends = {"source": node, "relationship": "lives_in"}
    rows = [ends | {"target": "new_york"}, ends | {"destination": "new_york"}]
    assert [row["text"] for row in mem0_graph._relations(rows, ADA)] == ["User lives in new york"]


@pytest.mark.parametrize(
    ("label", "kept", "time", "outdated"),
    [
        ("", "", None, False),
        (" [as of 2023-03-04]", "", "2023-03-04", False),
        (" [superseded; as of 2023-03-04]", "", "2023-03-04", True),
        (" [superseded]", "", None, True),
        (" [conflicting; as of 2023-03-04]", " [conflicting; as of 2023-03-04]", "2023-03-04", False),
    ],
)
def test_cognees_verdict_on_a_statement_becomes_its_time_and_flag(label, kept, time, outdated):
    plain = cognee._statement("Ada lives in Oslo.")
    expected = plain | {"text": plain["text"] + kept, "time": time, "outdated": outdated}
    assert cognee._statement(f"Ada lives in Oslo.{label}") == expected
