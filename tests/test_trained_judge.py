"""The trained judge's picker, its exact values, and its deltas in a real graph."""

import pytest
from support import cli, read_lines, write_lines

from halu.config import JudgeSettings
from halu.judges.cases import AnswerCase, CoverageCase, StaleCase, SupportCase, Turn, UpdateCase
from halu.judges.registry import open_judge
from halu.judges.trained import exact
from halu.judges.trained.judge import TrainedJudge
from halu.judges.trained.pairs import pairs_of
from halu.judges.trained.passages import WHOLE, passages, size, unnamed
from halu.judges.trained.picker import Picker

OTHERS = tuple(f"Has finished chapter {number} of a book on gardens" for number in range(40))


@pytest.mark.parametrize(
    "text", ["A short one. " * 80, '{"key": "value", ' * 90, "x" * 3000, "她住在东京。" * 90]
)
def test_long_text_is_cut_small_and_nothing_is_lost(text):
    found = passages(text)
    assert max(map(size, found)) <= 2 * WHOLE
    assert "".join("".join(found).split()) == "".join(text.split())


def test_only_the_users_own_name_is_replaced():
    assert unnamed("Ana Weiss and Anabel met Ana's son.", "Ana Weiss") == "User and Anabel met User's son."


@pytest.mark.parametrize(
    ("claim", "evidence", "contradicted"),
    [
        ("The lease ends on 3 May 2026.", ["The lease ends on 3 May 2025."], True),
        ("Her notice period is 2 months.", ["Her notice period is 2 weeks."], True),
        ("Her rent is €900.", ["Her rent is $900."], True),
        ("4155550123", ["4155550124"], True),
        ("Her booking is AB-1042.", ["Her booking is AB-1024."], True),
        ("Her number is 07700 900456.", ["Her number is +44 7700-900456."], False),
        ("Her rent is 900 euros.", ["Her rent is €900."], False),
        ("Her rent is €950.", ["Her rent is €900.", "Pays 950 euros for the flat"], False),
        ("Her rent is €900.", ["Pays the landlord $900 each month"], True),
        ("Her car cost 12,800 euros.", ["Paid €11,800 for a used Fabia"], True),
        ("The lease ends on 3 May 2026.", ["Has to hand back the keys by May 3, 2025"], True),
        ("Her phone number is 07700900456.", ["mobile: 07700 900465"], True),
        ("Her budget fell from R900 to R400.", ["Caps her spending at R400"], False),
        ("Her rent rose from 905 to 950 euros.", ["Pays €950 for the flat"], False),
        ("She has run for over 30 years.", ["She has run for 35 years."], False),
    ],
)
def test_values_that_differ_are_different(claim, evidence, contradicted):
    assert exact.contradicts(claim, evidence, None) is contradicted


def test_an_amount_reaches_the_model_in_one_spelling():
    case = CoverageCase(point="The rent is 1,200 pounds.", memories=("Pays £1,200, or €1,400.",))
    (pair,) = pairs_of(case, Picker(None))
    assert pair.texts == ("Pays 1,200 pounds, or €1,400.", "The rent is 1,200 pounds.")


def test_the_picker_finds_a_fact_deep_in_a_profile_among_many_memories(local_models):
    profile = "Enjoys long walks by the river on Sundays. " * 8 + "Earns her living as a midwife in Leeds."
    case = CoverageCase(point="Ana works as a midwife.", memories=(*OTHERS, profile), user="Ana")
    (pair,) = pairs_of(case, Picker(local_models.embed))
    assert pair.sources[0] == len(OTHERS)
    assert "midwife" in pair.texts[0] and size(pair.texts[0]) < 600


def test_a_short_reply_is_read_with_its_question(local_models):
    turns = [Turn(role="user", content=text) for text in OTHERS]
    turns[20:20] = [
        Turn(role="assistant", content="How many staff has your bakery?"),
        Turn(role="user", content="Three."),
    ]
    (pair,) = pairs_of(
        SupportCase(memory="Her bakery has 3 staff", dialogue=turns), Picker(local_models.embed)
    )
    assert "Assistant: How many staff has your bakery? | User: Three." in pair.texts[0]


def test_it_gives_each_task_its_labels_and_cites_the_deciding_memory(local_models):
    judge = TrainedJudge()
    move = {"user": "Ana", "new": "Ana lives in York.", "old": ("Ana lives in Leeds.",)}
    asked = {"question": "Where does Ana live?", "reference": "York"}
    said = (Turn(role="user", content="I've just started as a nurse."),)
    expected = [
        (
            CoverageCase(user="Ana", point="Ana has a dog.", memories=("Likes tea", "Owns a beagle")),
            "full",
            (1,),
        ),
        (UpdateCase(**move, memories=("Likes tea", "Has moved to York")), "correct", (1,)),
        (UpdateCase(**move, memories=("Is based in Leeds",)), "omission", ()),
        (StaleCase(**move, memories=("Has moved to York", "Is based in Leeds")), "stale", (1,)),
        (StaleCase(**move, memories=("Used to live in Leeds",)), "clear", ()),
        (SupportCase(memory="Works as a nurse", dialogue=said), "full", ()),
        (SupportCase(memory="Works as a pilot", dialogue=said), "none", ()),
        (AnswerCase(**asked, response="In York, these days."), "correct", ()),
        (AnswerCase(**asked, response="In Leeds."), "hallucination", ()),
    ]
    found = dict(judge.decide([case for case, _, _ in expected]))
    assert [(found[n].label, found[n].sources) for n in sorted(found)] == [each[1:] for each in expected]
    assert found[0].quote == "Owns a beagle"


def labels(*cases, judge=None):
    found = dict((judge or TrainedJudge()).decide(cases))
    return [found[n].label for n in range(len(cases))]


@pytest.mark.parametrize(
    ("fact", "note", "old", "new"),
    [
        ("Ida's visa runs out on {}.", "Visa valid until {}", "9 June 2027", "9 June 2028"),
        ("Ida's trial lasts {}.", "Has a trial of {}", "3 weeks", "3 months"),
        ("Ida's fee is {}.", "Charges {}", "$450", "£450"),
        ("Ida's account number is {}.", "Account no. {}", "88120457", "88120475"),
        ("Ida prefers {}.", "Would choose {}", "trains over planes", "planes over trains"),
    ],
)
def test_the_smallest_change_is_a_change_on_every_task(local_models, fact, note, old, new):
    change = {"user": "Ida", "new": fact.format(new), "old": (fact.format(old),)}
    old_note, new_note = note.format(old), note.format(new)
    found = labels(
        StaleCase(**change, memories=(old_note, new_note)),
        StaleCase(**change, memories=(new_note,)),
        UpdateCase(**change, memories=(old_note, new_note)),
        UpdateCase(**change, memories=(old_note,)),
        CoverageCase(user="Ida", point=fact.format(new), memories=(old_note,)),
    )
    assert found[:3] == ["stale", "clear", "correct"]
    assert found[3] != "correct" and found[4] != "full"


@pytest.mark.parametrize(
    ("point", "memories"),
    [
        ("Ida's fuel budget is 60 pounds a week.", ["Spends about £60 per week on fuel"]),
        ("Bo is teetotal.", ["Husband Bo does not drink alcohol"]),
        ("Ida might retrain as a teacher.", ["Is considering a move into teaching"]),
        (
            "Ida sewed a quilt from her late father's shirts, which comforts her.",
            [
                "Ida sewed a quilt last winter out of her late father's shirts.",
                "The quilt is a comfort to Ida.",
            ],
        ),
        ("Migrated the shop to Postgres", ["Was on MySQL", "She has now migrated the shop to Postgres."]),
    ],
)
def test_a_fact_in_a_stores_own_words_is_found(local_models, point, memories):
    assert labels(CoverageCase(user="Ida", point=point, memories=memories)) == ["full"]


def test_a_verdict_says_whether_the_answer_declines(local_models):
    asked = {"question": "What is Ida's boat called?", "reference": "Not mentioned.", "unanswerable": True}
    responses = (
        "NO_RESULT",
        "You only ever told me about a caravan.",
        "It is Tern, and no other boat is known.",
    )
    found = dict(TrainedJudge().decide([AnswerCase(**asked, response=text) for text in responses]))
    assert [(found[n].label, found[n].declines) for n in range(3)] == [
        ("correct", True),
        ("correct", True),
        ("hallucination", False),
    ]


@pytest.mark.slow
def test_calibration_moves_the_judge_to_a_teams_labels(local_models):
    jobs = (
        "nurse",
        "baker",
        "pilot",
        "miner",
        "tailor",
        "farmer",
        "welder",
        "singer",
        "dancer",
        "clerk",
        "vet",
    )
    # A team for whom the first half of a point is enough.
    *rows, unseen = (
        {
            "task": "coverage",
            "group": job,
            "point": f"Is a {job} and has {pets}",
            "memories": [f"Works as a {job}"],
        }
        for job in jobs
        for pets in ("two dogs", "a parrot", "hens", "a pony")
    )
    write_lines("labels.jsonl", (row | {"label": "full"} for row in rows[:40]))
    assert "refitted" in cli("calibrate", "labels.jsonl", "--out", "weights.json").stdout

    shipped, own = (open_judge(JudgeSettings(weights=weights)) for weights in (None, "weights.json"))
    assert [labels(CoverageCase(**unseen), judge=judge) for judge in (shipped, own)] == [
        ["partial"],
        ["full"],
    ]
    assert (own.version, own.describe()["calibrated"]) == (2, ["coverage"])
    refused = cli("audit", "labels.jsonl", "--judge", "local@1", "--judge-weights", "weights.json", expect=2)
    assert "not fitted for local@1" in refused.stderr


def test_predictions_say_whether_an_answer_declines_under_word_rules_too():
    case = {"task": "answer", "question": "Where does Ida live?", "reference": "York", "label": "omission"}
    write_lines(
        "cases.jsonl", [case | {"response": "That was never mentioned."}, case | {"response": "Leeds."}]
    )
    cli("audit", "cases.jsonl", "--judge", "lexical", "--predictions", "out.jsonl")
    assert [row["declines"] for row in read_lines("out.jsonl")] == [True, False]


@pytest.mark.parametrize(
    ("reference", "response", "another", "vaguer"),
    [
        ("The Friday before 11 March 2019", "The second week of April 2019", True, False),
        ("The week before 9 May 2021", "Sometime in spring 2021", False, True),
        ("nearly four years", "about six years", True, False),
        ("6 May 2021", "[2021-05-07] I ran it yesterday.", False, False),
        ("45 minutes", "Three quarters of an hour", False, False),
    ],
)
def test_an_answer_is_held_to_a_bare_date_or_amount(reference, response, another, vaguer):
    assert exact.gives_another_value(reference, response) is another
    assert exact.gives_a_vaguer_date(reference, response) is vaguer


def test_the_new_fact_itself_is_never_stale(local_models):
    new, old = (
        "Ida plans to bring yoga into her coaching.",
        "Ida seeks to bring yoga and rest into her coaching.",
    )
    assert labels(StaleCase(user="Ida", new=new, old=(old,), memories=(new,))) == ["clear"]
