"""The generator's grammar and catalogue, and the sums in its chat."""

import re

import pytest

from halu.synth import catalogue, grammar, number_problems, text_problems
from halu.synth.grammar import HE, SECOND, SHE, Voice, fill
from halu.synth.seeded_random import SeededRandom
from halu.synth.words import Words


@pytest.mark.parametrize(
    ("template", "voice", "expected"),
    [
        ("I study~ at my desk", Voice(SHE, "Ada"), "Ada studies at her desk"),
        ("my job suits me", Voice(HE, "my cousin Ivo"), "my cousin Ivo's job suits him"),
        ("I've moved and I'm glad", Voice(HE), "he has moved and he is glad"),
        ("I was born there and I go~ back", Voice(SECOND), "you were born there and you go back"),
        ("what do~ I watch", Voice(SHE, "Ada"), "what does Ada watch"),
        (grammar.no_longer("I play~ squash"), Voice(SHE, "Ada"), "Ada no longer plays squash"),
        (grammar.not_any_more("I play~ squash"), Voice(HE), "he doesn't play squash any more"),
        (grammar.future("my rent is low"), Voice(SHE, "Ada"), "Ada's rent will be low"),
        (grammar.still("I am learning Greek"), Voice(SHE, "Ada"), "is Ada still learning Greek"),
        (grammar.past("where do~ I live"), Voice(SHE, "Ada"), "where did Ada live"),
    ],
)
def test_a_fact_can_be_said_of_anyone(template, voice, expected):
    assert voice(template) == expected


@pytest.mark.parametrize(
    "phrase", ["an oboe", "a ukulele", "an hourglass", "a OnePlus", "a 13-inch", "an 18-inch"]
)
def test_the_article_follows_the_sound(phrase):
    assert fill("a {v}", SeededRandom(), v=phrase.split()[1]) == phrase


def test_choices_nest():
    rng = SeededRandom()
    assert {fill("[a|b[c|]]!", rng) for _ in range(50)} == {"a!", "bc!", "b!"}


def test_every_attribute_can_take_every_form_that_it_allows():
    assert len(catalogue.attributes()) >= 40
    for attribute in catalogue.attributes():
        assert attribute.say
        assert all("{v}" in template for template in (attribute.fact, *attribute.say, *attribute.change))
        assert not attribute.planned or "will" in grammar.future(attribute.fact)
        assert not attribute.ends or "no longer" in grammar.no_longer(attribute.fact)
        assert len(set(attribute.values)) == len(attribute.values)
    assert set(catalogue.read("requests")) <= {attribute.name for attribute in catalogue.attributes()}


def test_the_user_says_nothing_of_themselves_in_chat():
    conversations = [*(scene.turns for scene in catalogue.scenes().values()), *catalogue.explanations()]
    assert all(len(turns) % 2 == 0 for turns in conversations)
    said = [turn.replace("my misery", "") for turns in conversations for turn in turns[::2]]
    assert [turn for turn in said if re.search(r"\b(I|[Mm]y|[Oo]ur|mine)\b", turn)] == []


def test_nobody_in_the_chat_shares_a_name_with_anyone_in_a_life():
    people = catalogue.people()
    assert not set(catalogue.phrases("words")["character"]) & {*people.women, *people.men}


def test_the_assistants_sums_are_right():
    def cents(text):
        return int(re.sub(r"\D", "", text))

    rng = SeededRandom()
    words = Words(rng)
    for _ in range(20):
        invoice = number_problems.invoice(rng, words)
        lines = re.findall(r": (\d+) at (\S+) each", invoice["order"])
        assert sum(int(count) * cents(price) for count, price in lines) == cents(invoice["total"])
        loan = number_problems.loan(rng, words)
        paid = sum(cents(row.split("|")[2]) for row in loan["table"].splitlines()[2:])
        assert paid == cents(loan["amount"]) + cents(loan["cost"])
        proof = text_problems.proofreading(rng, words)
        fixed = proof["draft"]
        for typo, word in re.findall(r'"(\w+)" should be "(\w+)"', proof["fixes"]):
            fixed = fixed.replace(typo, word)
        assert fixed == proof["clean"] != proof["draft"]
