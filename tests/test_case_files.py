import json
from pathlib import Path

import pytest

from halu.checks.judge.cases import read_cases
from halu.errors import InputError

GOOD = {"id": "a", "task": "coverage", "point": "Ines has hives.", "memories": ["bees"], "label": "FULL"}


def read(*rows):
    Path("cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return read_cases(["cases.jsonl"])


def test_cases_are_read_as_people_write_them():
    year = {
        "task": "Answer",
        "question": "When?",
        "reference": 2021,
        "response": "",
        "group": 3,
        "user": None,
    }
    first, second, third = read(GOOD, year, GOOD | {"id": 7, "memories": "bees", "label": "Wrong"})
    assert (first.id, first.label, first.source) == ("a", "full", "cases.jsonl")
    assert (second.id, second.label, second.case.reference) == ("cases.jsonl:2", None, "2021")
    assert (third.id, third.label, third.case) == ("7", "wrong", first.case)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": "a"}, "field id: 'a' is already on line 1"),
        ({"task": None}, "field task: is missing"),
        ({"task": "covrage"}, "field task: .*Did you mean coverage"),
        ({"task": "cause"}, "field question: is missing"),
        ({"label": "correct"}, "field label: 'correct' is not a coverage label"),
        ({"point": None}, "field point: is missing"),
        ({"memories": ["x", 5]}, r"field memories\[1\]"),
    ],
)
def test_errors_name_file_line_and_field(change, message):
    with pytest.raises(InputError, match=f"cases.jsonl, line 2: {message}"):
        read(GOOD, GOOD | {"id": "b"} | change)


def test_an_empty_file_is_refused():
    with pytest.raises(InputError, match="holds no cases"):
        read()
