import gzip
import json
from pathlib import Path

import jsonschema
import pytest
from support import EXAMPLE, ROOT, read_lines, write_lines

from halu.errors import InputError
from halu.formats import native
from halu.inputs.datasets import read_histories

HEAD = [
    {"kind": "halu", "version": 1},
    {"kind": "user", "id": "u"},
    {"kind": "session", "time": "2025-01-01"},
]


def test_what_is_written_reads_back_the_same():
    histories = list(read_histories(EXAMPLE))
    with Path("copy.jsonl").open("w", encoding="utf-8") as file:
        native.write(histories, file)
    assert list(read_histories(Path("copy.jsonl"))) == histories


def test_the_published_schema_is_current_and_tells_good_lines_from_bad():
    schema = json.loads((ROOT / "docs" / "dataset.schema.json").read_text())
    assert schema == native.schema(), "run: halu data schema --out docs/dataset.schema.json"
    validator = jsonschema.Draft202012Validator(schema)
    assert all(map(validator.is_valid, read_lines(EXAMPLE)))
    assert not validator.is_valid({"kind": "point", "txt": "a typo"})


def accented():
    return EXAMPLE.read_text(encoding="utf-8").replace("Lyon", "Orléans")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: gzip.compress(text.encode()),
        lambda text: json.dumps([json.loads(line) for line in text.splitlines() if line], indent=2).encode(),
        lambda text: text.replace("true", '"Yes"').replace('"kind": "point"', '"kind": "Point"').encode(),
        lambda text: (
            text.replace("2025-01-10", "10 January 2025").replace("2025-03-02", "2025-03-02T00:00Z").encode()
        ),
    ],
    ids=["bom", "utf-16", "windows-1252", "crlf", "gzip", "array", "letter case", "dates"],
)
def test_a_file_as_people_save_it_equals_the_clean_one(saved):
    Path("clean").write_text(accented(), encoding="utf-8")
    Path("saved").write_bytes(saved(accented()))
    assert list(read_histories(Path("saved"))) == list(read_histories(Path("clean")))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"kind": "point"}, "field text: is missing"),
        ({"kind": "point", "text": "x", "supercedes": "a"}, "field supercedes: .* Did you mean supersedes"),
        (
            {"kind": "point", "text": "x", "supersedes": "a"},
            "field supersedes: no earlier point has the id 'a'",
        ),
        ({"kind": "point", "text": "x", "importance": 7}, "field importance: .* less than or equal to 1"),
        (
            {"kind": "point", "text": "x", "valid_from": "03/04/2025"},
            "field valid_from: .* day first or month first",
        ),
        ({"kind": "point", "text": "x", "valid_from": "March"}, "field valid_from: .* lacks a year"),
        ({"kind": "question", "text": "x"}, "field answer: is missing"),
        ({"kind": "question", "text": "x", "answer": "y", "evidence": ["z"]}, "field evidence: no point"),
        ({"kind": "session", "id": "s1"}, "field id: this user already has a session"),
        ({"kind": "fact"}, "field kind: 'fact' is not one of"),
        ({"kind": "halu", "version": 2}, "field version: .* Upgrade halu"),
        (17, "expected a JSON object"),
    ],
)
def test_a_mistake_is_named_by_file_line_and_field(line, message):
    with pytest.raises(InputError, match=f"data.jsonl, line 4: {message}"):
        list(read_histories(write_lines("data.jsonl", [*HEAD, line])))


@pytest.mark.parametrize(
    "broken",
    ['{"kind": "point", "text": "x"', '{"kind": "point", "text": "x', '{"kind": "point",', "{kind: 1}"],
)
@pytest.mark.parametrize("rest", ["", '\n{"kind": "session"}\n'])
def test_broken_json_is_blamed_on_its_own_line(broken, rest):
    path = write_lines("data.jsonl", HEAD)
    path.write_text(path.read_text() + broken + rest)
    with pytest.raises(InputError, match=r"data\.jsonl, line 4: not valid JSON"):
        list(read_histories(path))


def test_a_value_longer_than_the_read_buffer_and_half_an_emoji_are_read():
    long = "ab\\" * 900_000
    lines = [{"kind": "message", "content": long}, {"kind": "message", "content": "cut \ud83d"}]
    (history,) = read_histories(write_lines("data.jsonl", HEAD + lines))
    assert [message.content for message in history.messages.values()] == [long, "cut \ufffd"]
