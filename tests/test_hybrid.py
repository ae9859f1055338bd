from datetime import UTC, datetime

import pytest
from designs_support import asked, chat, replies, texts, trajectory
from llm_server import serving

from halu.adapters.designs.entities import entities
from halu.adapters.designs.hybrid import Hybrid
from halu.recording.protocol import within_budget

pytestmark = pytest.mark.usefixtures("local_models")

SMALL_TALK = ["The train was late again.", "Trains do that.", "I must file my taxes.", "Good luck with them."]


def hybrid_over(*sessions, **options):
    design = Hybrid(**options)
    for session in sessions:
        design.add("u", session)
    return design


def test_it_finds_by_meaning_and_brings_the_neighbours_of_the_same_session():
    session = chat("We adopted a beagle.", "How sweet.", "Anyway.", day=2)
    [found] = hybrid_over(chat(*SMALL_TALK), session).search("u", "Which dog lives with us?", 1)
    assert found.text == "user: We adopted a beagle.\nassistant: How sweet."
    assert (found.time, found.sources) == (session.time, tuple(m.id for m in session.messages[:2]))


def test_it_finds_what_the_assistant_said_by_its_words():
    design = hybrid_over(chat(*SMALL_TALK), chat("Any ideas?", "Try a quince tart."))
    assert "quince" in design.search("u", "Which tart did you suggest?", 1)[0].text


@pytest.mark.parametrize(("name", "sport"), [("Runa", "rowing"), ("Ivo", "fencing")])
def test_the_person_named_comes_first(name, sport):
    talk = chat("My sport is rowing, Ivo.", "My sport is fencing, Runa.", speakers=["Runa", "Ivo Maes"])
    design = hybrid_over(talk, neighbours=False)
    assert sport in design.search("u", f"What is {name}'s sport?", 1)[0].text


@pytest.mark.parametrize(("when", "dish"), [("on 2 March 2025", "soup"), ("yesterday", "curry")])
def test_the_date_named_comes_first(when, dish):
    design = hybrid_over(chat("I cooked soup.", day=2), chat("I cooked curry.", day=20))
    found = design.search("u", f"What did I cook {when}?", 1, time=datetime(2025, 3, 21, tzinfo=UTC))
    assert dish in found[0].text


@pytest.mark.parametrize("k", [1, 3, 100])
@pytest.mark.parametrize("budget", [60, 150, 5000])
def test_the_harness_has_nothing_to_cut_and_the_best_turn_survives(k, budget):
    design = hybrid_over(chat(*SMALL_TALK), chat("Hello.", "Hi. " * 100, "My kayak is red.", "Fine. " * 100))
    found = design.search("u", "What colour is my kayak?", k, context_chars=budget)
    assert list(within_budget(found, k, budget)) == found
    assert "My kayak is red." in found[0].text
    sources = [source for memory in found for source in memory.sources]
    assert len(sources) == len(set(sources))


def test_a_page_too_long_for_the_budget_gives_its_matching_part():
    rows = "\n".join(f"cell 'Crate {n}'" for n in range(400))
    design = hybrid_over(trajectory("Count stock", f"{rows}\nalert 'Forklift is charging'\n{rows}"))
    [found] = design.search("u", "Why is the forklift away?", 5, context_chars=1000)
    assert "Forklift is charging" in found.text and len(found.text) <= 1000


def test_a_rewrite_finds_what_the_question_alone_does_not(monkeypatch):
    sessions = [chat("The train was late."), chat("Any ideas?", "Use zorbic wax.", day=2), chat("It rains.")]
    assert "zorbic" not in str(texts(hybrid_over(*sessions).search("u", "What was advised?", 1)))
    with serving(monkeypatch) as server:
        server.then = replies(Rewrites={"queries": ["", "ideas: zorbic wax"]})
        assert "zorbic" in hybrid_over(*sessions, model="m").search("u", "What was advised?", 1)[0].text
    assert asked(server, "Rewrites") == [{"question": "What was advised?", "count": 6}]


def test_entities_are_names_numbers_and_titles():
    assert entities("Today I met Runa in Ghent. She's read 'salt roads' 3 times.") == {
        *("runa", "ghent", "salt", "road", "3")
    }
