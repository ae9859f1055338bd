from pathlib import Path

import pytest
from pydantic import TypeAdapter
from support import run

from halu.errors import InputError
from halu.files.journal import Journal, read_journal
from halu.records.base import Record
from halu.runs.folder import RunFolder

PATH = Path("journal.jsonl")


class Note(Record):
    text: str
    count: int = 0
    source: str | None = None


def texts():
    return [note.text for note in read_journal(PATH, TypeAdapter(Note))]


def test_a_record_is_in_the_file_when_write_returns():
    with Journal(PATH) as journal:
        journal.write(Note(text="é\u2028\r"))
        assert PATH.read_bytes() == '{"text":"é\u2028\\r"}\n'.encode()
        assert texts() == ["é\u2028\r"]


@pytest.mark.parametrize("before", [[], ["a"], ["a" * 200_000, "b"]], ids=len)
@pytest.mark.parametrize(
    "torn", [b"", b'{"text":"x"}', b'{"text":"\xc3', b'{"text":"' + b"x" * 200_000], ids=len
)
def test_a_torn_last_line_is_passed_over_and_then_replaced(before, torn):
    with Journal(PATH) as journal:
        journal.write_all(Note(text=text) for text in before)
    PATH.write_bytes(PATH.read_bytes() + torn)
    assert texts() == before
    with Journal(PATH) as journal:
        journal.write(Note(text="next"), durable=True)
    assert texts() == [*before, "next"]


@pytest.mark.parametrize("damaged", [b'{"text":', b'{"count":1}', b"null", b'{"text":"\xff"}'])
def test_a_damaged_line_is_named(damaged):
    PATH.write_bytes(b'{"text":"a"}\n\n' + damaged + b'\n{"text":"b"}\n')
    with pytest.raises(InputError, match=r"journal\.jsonl, line 3 is damaged"):
        texts()


@pytest.mark.parametrize("damaged", [b'{"kind":', b'{"kind": "point"}', b"[]", b"\xff"])
@pytest.mark.slow
def test_a_damaged_line_of_gold_is_named(damaged):
    run("none", users=1)
    (user,) = RunFolder("run").users
    lines = user.gold.read_bytes().splitlines()
    user.gold.write_bytes(b"\n".join([*lines[:4], damaged, *lines[5:]]))
    with pytest.raises(InputError, match=r"gold\.jsonl is damaged .*line 5"):
        user.read_gold()
