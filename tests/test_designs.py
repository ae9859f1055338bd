"""What holds for every design that consults a model."""

import pytest
from designs_support import chat, replies, texts, trajectory
from llm_server import says, serving, status
from support import run

from halu.adapters.contract import Message, Session
from halu.adapters.designs.transcript import clipped, pages
from halu.adapters.registry import find_adapter
from halu.errors import IncompleteError, InputError

WITH_A_MODEL = ["hybrid", "llm-facts", "gam", "rag-slices", "runbook-r", "runbook-c"]


@pytest.fixture
def server(monkeypatch, local_models):
    with serving(monkeypatch) as server:
        yield server


def build(name, **options):
    return find_adapter(name, {}).build(**options)


@pytest.mark.parametrize("name", ["llm-facts", "gam", "runbook-r", "runbook-c"])
def test_without_a_model_the_error_says_what_to_pass(name):
    with pytest.raises(InputError, match=f"{name} needs a model: pass --option model=NAME"):
        build(name)


@pytest.mark.parametrize(
    ("name", "option"),
    [("gam", {"rounds": 0}), ("rag-slices", {"notes": "yes"}), ("hybrid", {"neighbours": 1.5})],
)
def test_a_bad_option_is_named(server, name, option):
    with pytest.raises(InputError, match=f"--option {next(iter(option))} takes"):
        build(name, model="m", **option)


@pytest.mark.parametrize("name", WITH_A_MODEL)
@pytest.mark.slow
def test_a_whole_run_reports_its_tokens(server, name):
    server.then = replies(
        Step={"thought": "", "tool": "finish", "path": "", "text": "", "start": 1, "spans": []}
    )
    report = run(name, options={"model": "m"}, users=1).report
    assert report.metrics["system.errors"].value == 0
    assert (report.metrics["cost.add.tokens"].value or 0) + (
        report.metrics["cost.search.tokens"].value or 0
    ) > 0


@pytest.mark.parametrize("name", WITH_A_MODEL)
def test_nonsense_from_the_model_is_survived_and_paid_for(server, name, caplog):
    server.then = says("Sorry, what?")
    design = build(name, model="m")
    design.add("u", trajectory("Order pallets", "button 'Order'", "alert 'Ordered 12 pallets'"))
    found = design.search("u", "How many pallets were ordered?", 10)
    # With no facts and no investigation, these two have nothing to fall back on.
    assert any("12 pallets" in text for text in texts(found)) == (name not in ("llm-facts", "runbook-c"))
    assert design.usage().tokens["m"].total == 110 * len(server.seen)
    assert "goes on without the model's" in caplog.text
    assert "could not be used" in server.seen[-1].text


@pytest.mark.parametrize("name", WITH_A_MODEL)
def test_an_outage_is_raised_and_not_papered_over(server, name):
    server.then = status(503)
    design = build(name, model="m")
    with pytest.raises(IncompleteError):
        design.add("u", chat("I keep bees.", "Lovely."))
        design.search("u", "What do I keep?", 5)


@pytest.mark.parametrize("name", WITH_A_MODEL)
def test_users_are_apart_and_can_be_forgotten(server, name):
    server.then = replies(Facts={"facts": [{"text": "The user keeps bees.", "turns": [0]}]})
    design = build(name, model="m")
    assert design.add("u", Session("empty", [])) == []
    design.add("u", chat("I keep bees.", "Lovely."))
    assert design.memories("u")
    assert design.memories("other") == design.search("other", "bees", 5) == []
    design.forget("u")
    assert design.memories("u") == design.search("u", "bees", 5) == []
    assert design.describe()["model"] == "m"


def test_pages_lose_nothing_of_a_long_turn():
    session = Session(
        "s", [Message("a", "user", "x" * 450), Message("b", "user", " "), Message("c", "user", "y")]
    )
    found = list(pages(session, 200))
    assert [page.sources for page in found] == [("a",), ("a",), ("a", "c")]
    assert "".join(page.text for page in found).count("x") == 450


@pytest.mark.parametrize("size", [-1, 0, 3, 6, 7, 20, 26, 99])
def test_clipping_keeps_to_its_size(size):
    assert len(clipped("abcdefghijklmnopqrstuvwxyz", size)) == min(max(size, 0), 26)
