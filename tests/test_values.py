from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from halu.judges.rules.value_comparison import ValueCounts, compare
from halu.text.english.dates import anchor_dates
from halu.text.english.values import find_values, is_negated

SAME, VAGUER, DIFFERENT, ABSENT = (
    ValueCounts(same=1),
    ValueCounts(vaguer=1),
    ValueCounts(different=1),
    ValueCounts(absent=1),
)


def days(text):
    return [(period.first.isoformat(), period.last.isoformat()) for period in find_values(text).dates]


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14",
        "2026/3/14",
        "2026-03-14T09:30:00Z",
        "14.03.2026",
        "3/14/26",
        "14 March 2026",
        "14th of March, 2026",
        "Mar. 14, 2026",
        "March the fourteenth, 2026",
        "14-Mar-2026",
        "the day after 13 March 2026",
        "the Saturday before 17 March 2026",
    ],
)
def test_one_day_in_any_spelling(text):
    assert days(f"It is on {text} at the hall") == [("2026-03-14", "2026-03-14")]


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("February 2024", "2024-02-01", "2024-02-29"),
        ("in 2019", "2019-01-01", "2019-12-31"),
        ("the summer of 2021", "2021-06-01", "2021-08-31"),
        ("Q2 2025", "2025-04-01", "2025-06-30"),
        ("the 1990s", "1990-01-01", "1999-12-31"),
        ("early April 2025", "2025-04-01", "2025-04-12"),
        ("the last week of April 2025", "2025-04-24", "2025-04-30"),
        ("April 3-5, 2025", "2025-04-03", "2025-04-05"),
        ("between 3 May and 9 June 2025", "2025-05-03", "2025-06-09"),
        ("the weekend before 17 March 2026", "2026-03-14", "2026-03-15"),
        ("two months before 17 March 2026", "2026-01-01", "2026-01-31"),
    ],
)
def test_a_vague_date_is_an_interval(text, first, last):
    assert days(text) == [(first, last)]


@pytest.mark.parametrize("text", ["She may fall", "April's cat", "for $2024", "2000 steps", "version 1.2.3"])
def test_what_only_looks_like_a_date(text):
    assert days(text) == []


def test_two_dates_are_no_range():
    assert len(days("in 2019 and 2021")) == 2
    assert len(days("moved from 9 March 2026 to 14 March 2026")) == 2


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("yesterday", "2026-03-16", "2026-03-16"),
        ("three days ago", "2026-03-14", "2026-03-14"),
        ("last Friday", "2026-03-13", "2026-03-13"),
        ("next month", "2026-04-01", "2026-04-30"),
        ("last year", "2025-01-01", "2025-12-31"),
    ],
)
def test_dates_relative_to_a_known_day(text, first, last):
    assert days(anchor_dates(f"I went {text}.", date(2026, 3, 17))) == [(first, last)]


@pytest.mark.parametrize(
    ("wanted", "found", "outcome"),
    [
        ("3 May 2021", "May 3rd", SAME),
        ("May 2021", "3 May 2021", SAME),
        ("3 April 2021", "03/04/2021", SAME),
        ("3 May 2021", "spring 2021", VAGUER),
        ("3 May 2021", "4 May 2021", DIFFERENT),
        ("3 May 2021", "3 May 2022", DIFFERENT),
        ("3 May 2021", "a while ago", ABSENT),
    ],
)
def test_comparing_dates(wanted, found, outcome):
    assert compare(wanted, found).dates == outcome


@pytest.mark.parametrize(
    ("wanted", "found", "outcome"),
    [
        ("11,800", "eleven thousand eight hundred", SAME),
        ("$12k", "12,000 dollars", SAME),
        ("1.5 million", "1500000", SAME),
        ("24 eggs", "two dozen eggs", SAME),
        ("40%", "forty percent", SAME),
        ("3rd place", "the third place", SAME),
        ("two weeks", "14 days", SAME),
        ("18 months", "a year and a half", SAME),
        ("260 minutes", "4 hours and 20 minutes", SAME),
        ("5 km", "3.1 miles", SAME),
        ("twice a week", "2 times a week", SAME),
        ("7:30 pm", "19:30", SAME),
        ("7:30 pm", "at 7:30", SAME),
        ("7:30 pm", "7:30 am", DIFFERENT),
        ("11,800", "12,800", DIFFERENT),
        ("$50", "€50", DIFFERENT),
        ("18 months", "18 years", DIFFERENT),
        ("-5 degrees", "5 degrees", DIFFERENT),
        ("$50", "50 days", ABSENT),
        ("1 dog", "one of the dogs", ABSENT),
    ],
)
def test_comparing_quantities(wanted, found, outcome):
    assert compare(wanted, found).quantities == outcome


def test_names():
    assert find_values("Yesterday I met Ines Duarte in Porto. Bo's dog barked.").names == (
        "ines",
        "duarte",
        "porto",
        "bo",
    )
    assert compare("Lives in Porto", "city: porto").names == SAME
    assert compare("Lives in Porto", "Lives in Braga").names == DIFFERENT
    assert compare("Lives in Porto", "Lives by the sea").names == ABSENT


def test_ignored_values_are_neither_wanted_nor_rivals():
    agreement = compare("In 2024 Ines had 3 cats", "By 2024 Ines had cats", ignore="What had Ines in 2024?")
    assert agreement.total == agreement.quantities == ABSENT


def test_negation():
    assert all(map(is_negated, ["I don’t swim", "She no longer swims", "Never again"]))
    assert not any(map(is_negated, ["I swim", "Not only tea but coffee", "I can't wait to swim"]))
    assert compare("I swim", "I cannot swim").negation_differs


PIECES = """0 1 29 31 99 1900 2024 999999999999999999999 a the one twenty first fırst half dozen May Feb winter
    week years before of between and to from late last ago few - / . , : $ % k pm ſix"""


@given(st.text() | st.lists(st.sampled_from([*PIECES.split(), " ", " ", " "])).map(" ".join))
def test_any_text_agrees_with_itself(text):
    total = compare(text, text).total
    assert total.same == total.wanted
    assert len(find_values(text).rest) == len(text)
