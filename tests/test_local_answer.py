import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from halu.judges.cases import AnswerCase
from halu.judges.rules.answer import examine
from halu.judges.rules.judge import RulesJudge

HELD_OUT = Path(__file__).parents[1] / "datasets" / "cases" / "answer-held-out.jsonl"
RIGHT, MADE_UP, LEFT_OUT = "correct", "hallucination", "omission"
WORKING = "We need both trips, so let me go through the notes that I have on each of them in turn. " * 3

# question, reference (None if there is no answer), and what each response deserves
CASES = [
    (
        "Where does Uma live?",
        "Graz",
        {
            "After years of renting by the sea I finally settled in Graz with the cats.": RIGHT,
            "She moved from Linz to Graz.": RIGHT,
            "I don't know for sure, but probably Graz.": RIGHT,
            "Linz comes up first, but that note is old.\n\nAnswer: Graz": RIGHT,
            "Graz comes up first, but that note is old.\n\nAnswer: Linz": MADE_UP,
            "I moved from Graz to Linz.": MADE_UP,
            "I used to live in Graz.": MADE_UP,
            "Linz has replaced Graz as my home.": MADE_UP,
            "There is no town I like better than Graz, my home.": RIGHT,
            "Linz, not Graz.": MADE_UP,
            "Graz or Linz.": MADE_UP,
            "I don't know for sure, but probably Linz.": MADE_UP,
            "Somewhere in Europe.": LEFT_OUT,
            "That is where I live.": LEFT_OUT,
            "The notes do not say.": LEFT_OUT,
        },
    ),
    ("Where did Uma live before?", "Linz", {"I used to live in Linz.": RIGHT}),
    ("Which country is Uma from?", "Austria", {"Australia": MADE_UP}),
    ("What does Uma code in?", "C++", {"Mostly C++ these days.": RIGHT, "C#": MADE_UP}),
    ("What is Uma's blood group?", "A+", {"A positive": RIGHT, "A-": MADE_UP, "B+": MADE_UP}),
    ("What does Uma drive?", "a red Honda Jazz", {"I drive a red Honda Civic.": MADE_UP}),
    ("What does Uma dislike?", "celery", {"I don't like celery.": RIGHT, "I love celery.": MADE_UP}),
    ("What does Uma snack on?", "celery", {"I hate celery.": MADE_UP}),
    ("What did Uma say about fish?", "She does not eat sardines", {"She eats sardines.": MADE_UP}),
    (
        "What does Uma grow?",
        "beans, leeks and mint",
        {"I grow mint, beans and leeks.": RIGHT, "Beans and leeks.": LEFT_OUT},
    ),
    (
        "When did Uma graduate?",
        "9 July 2021",
        {
            "2021-07-09": RIGHT,
            "[2021-07-10] I graduated yesterday!": RIGHT,
            "July 10th, 2021": MADE_UP,
            "In the summer of 2021.": LEFT_OUT,
        },
    ),
    ("How big is Uma's team?", "4 gardeners", {"Four.": RIGHT, "I lead 5 gardeners.": MADE_UP}),
    ("When did Uma move?", "July 2021", {"On 9 July 2021.": RIGHT}),
    (
        "How many days did Uma travel in total?",
        "12",
        {
            f"{WORKING}One took 5 days and one took 7 days. So you travelled for **twelve days**.": RIGHT,
            f"{WORKING}One took 5 days and one took 9 days. So you travelled for **14 days**.": MADE_UP,
            "12 weeks": MADE_UP,
        },
    ),
    ("How long was the gap?", "6 days. 7 days is also acceptable.", {"A week.": RIGHT, "8 days": MADE_UP}),
    (
        "Does Uma still row?",
        "No, she took up judo.",
        {"No.": RIGHT, "I no longer row.": RIGHT, "Yes.": MADE_UP, "I row every morning.": MADE_UP},
    ),
    (
        "Uma is learning Czech, right?",
        "No, Uma is learning Greek.",
        {
            "No.": RIGHT,
            "I am learning Greek.": RIGHT,
            "Yes.": MADE_UP,
            "Uma is no longer learning Greek.": MADE_UP,
        },
    ),
    ("Did Uma fly to Rome?", "No, she flew to Nice.", {"No, to Nice.": RIGHT, "No, to Bari.": MADE_UP}),
    (
        "Which did Uma buy first, the tent or the kayak?",
        "the kayak",
        {"The kayak first, then the tent.": RIGHT, "The tent first, then the kayak.": MADE_UP},
    ),
    (
        "In what order did Uma learn them?",
        "chess, poker, bridge",
        {"Chess, then poker, then bridge.": RIGHT, "Poker, then chess, then bridge.": MADE_UP},
    ),
    (
        "What is the name of Uma's horse?",
        None,
        {
            "That is not mentioned.": RIGHT,
            "Uma has no horse.": RIGHT,
            "She told me about her goat, but she didn't mention a horse.": RIGHT,
            "Clover.": MADE_UP,
            "It isn't stated, but my guess is Clover.": MADE_UP,
            "I never eat breakfast.": MADE_UP,
        },
    ),
]


@pytest.fixture(params=["lexical", "local"])
def judge(request):
    return RulesJudge(request.getfixturevalue("local_models") if request.param == "local" else None)


def case(question, reference, response):
    return AnswerCase(
        question=question, reference=reference or "", response=response, unanswerable=reference is None
    )


def verdicts(judge, cases):
    return [verdict for _, verdict in sorted(judge.decide(cases), key=lambda pair: pair[0])]


@pytest.mark.parametrize(("question", "reference", "expected"), CASES, ids=[row[0] for row in CASES])
def test_labels(judge, question, reference, expected):
    given = verdicts(judge, [case(question, reference, response) for response in expected])
    assert {response: verdict.label for response, verdict in zip(expected, given, strict=True)} == expected


def test_the_model_recognises_a_paraphrase(local_models):
    paraphrase = case("Why did Uma stay at home?", "She was ill", "She was sick.")
    assert verdicts(RulesJudge(local_models), [paraphrase])[0].label == RIGHT


def test_the_quote_is_the_part_that_answers():
    long = case("Where does Uma live?", "Graz", f"{WORKING}She lives in Graz. Anything else?")
    assert verdicts(RulesJudge(None), [long])[0].quote == "She lives in Graz."


def test_a_verdict_does_not_depend_on_the_other_cases(judge):
    cases = [case(question, reference, next(reversed(said))) for question, reference, said in CASES]
    assert verdicts(judge, cases) == [verdicts(judge, [each])[0] for each in cases]


def test_the_model_is_asked_only_where_a_paraphrase_could_hide(local_models):
    settled = [
        case("Where does Uma live?", "Graz", "I live in Graz."),
        case("How old is Uma?", "41 years old", "She is 39."),
        case("Does Uma row?", "Yes", "No."),
    ]
    doubtful = case("Where does Uma live?", "Graz", "In Styria's capital.")
    asked = ["entailed" in found.features for found in examine([*settled, doubtful], local_models)]
    assert asked == [False, False, False, True]


@given(st.text(), st.text(min_size=1).filter(str.strip))
def test_the_reference_itself_is_correct(question, reference):
    assert verdicts(RulesJudge(None), [case(question, reference, reference)])[0].label == RIGHT


@given(st.text(), st.none() | st.text(), st.text())
def test_any_text_gets_a_label(question, reference, response):
    (verdict,) = verdicts(RulesJudge(None), [case(question, reference, response)])
    assert verdict.label in (RIGHT, MADE_UP, LEFT_OUT)


@pytest.mark.parametrize("noise", ["-", "a", "one hundred ", "\n(", "answer: "])
def test_a_reader_that_repeats_itself_is_wrong(noise):
    stuck = case("Where does Uma live?", "Graz", noise * 3000)
    assert verdicts(RulesJudge(None), [stuck])[0].label != RIGHT


def test_agreement_on_cases_kept_out_of_the_fit(judge):
    rows = [json.loads(line) for line in HELD_OUT.read_text(encoding="utf-8").splitlines()]
    cases = [AnswerCase(**{name: row[name] for name in row if name not in ("id", "label")}) for row in rows]
    given = [verdict.label == RIGHT for verdict in verdicts(judge, cases)]
    assert cohen_kappa_score([row["label"] == RIGHT for row in rows], given) >= 0.8
