"""Limits, odd spellings, and what fuzz_readers.py has found."""

import gzip
import tracemalloc
import zipfile
from datetime import datetime
from pathlib import Path

import pytest
from data_commands import OWN, data
from support import read_lines, run, write_lines

from halu.errors import InputError
from halu.files import read_json_values
from halu.files.toml import read_toml
from halu.text.stamps import parse_time, reading_times, split_stamp

CHATS = OWN / "chats.jsonl"
MB = 1 << 20


def saved(content):
    Path("file").write_bytes(content.encode() if isinstance(content, str) else content)
    return Path("file")


def values(content):
    return [(line.line, line.value) for line in read_json_values(saved(content))]


@pytest.mark.parametrize(
    ("variable", "content"),
    [
        ("HALU_MAX_LINE_MB", lambda: '{"a": "' + "x" * 2 * MB + '"}'),
        ("HALU_MAX_UNPACKED_MB", lambda: gzip.compress(b"\n" * 3 * MB + b"{}")),
        ("HALU_MAX_DEPTH", lambda: '{"a": [[1]]}'),
    ],
)
def test_a_limit_names_the_variable_that_raises_it(monkeypatch, variable, content):
    monkeypatch.setenv(variable, "1")
    with pytest.raises(InputError, match=f"raise {variable}"):
        values(content())
    monkeypatch.setenv(variable, "4")
    assert len(values(content())) == 1
    monkeypatch.setenv(variable, "lots")
    with pytest.raises(InputError, match=f"{variable} must be a whole number"):
        values(content())


def test_a_packed_sheet_is_measured_before_its_rows_are_read(monkeypatch):
    monkeypatch.setenv("HALU_MAX_UNPACKED_MB", "1")
    sheet = saved(gzip.compress(b'user,text\nteo,"a"b\n' + b"\n" * 2 * MB))
    assert "HALU_MAX_UNPACKED_MB" in data("check", CHATS, sheet, expect=2).stderr


def test_a_text_in_place_of_a_list_is_a_problem_like_any_other():
    path = write_lines("file", [{"uuid": "u", "sessions": "{none}"}])
    assert "field sessions: 'str' instances are not allowed" in data("check", path, expect=1).stdout


def test_a_workbook_that_unpacks_to_too_much_is_refused_unread(monkeypatch):
    monkeypatch.setenv("HALU_MAX_UNPACKED_MB", "1")
    with zipfile.ZipFile("bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", " " * 2 * MB)
    assert "HALU_MAX_UNPACKED_MB" in data("check", CHATS, "bomb.xlsx", expect=2).stderr


@pytest.mark.parametrize(
    ("start", "row"),
    [
        ('{"kind": "halu\n', '{"kind": "session"}\n'),
        ('user,session,text\nteo,c2,"Open\n', "teo,c2," + "x" * 200 + "\n"),
    ],
)
def test_a_broken_quote_early_in_a_large_file_does_not_load_the_file(monkeypatch, start, row):
    monkeypatch.setenv("HALU_MAX_CELL_MB", "1")
    data("check", CHATS)  # so that imports are not counted
    path = saved(start + row * (40 * MB // len(row)))
    tracemalloc.start()
    try:
        assert "quote" in data("check", path, expect=2).stderr
        assert tracemalloc.get_traced_memory()[1] < 20 * MB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[" * 100_000, "nested too deeply"),
        ('{"a": ' + "9" * 5000 + "}", "thousands of digits"),
        ('{"a": 1,}', "no comma before }"),
        ("{“a”: 1}", "plain double quotes"),
        ("user,text\n", "looks like a sheet"),
        (b"PK\x03\x04", "a workbook"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (gzip.compress(b"{}")[:-4], "cannot be read"),
        ("{}".encode("utf-16")[:-1], "cannot be read"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_what_is_not_json_is_refused_with_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        values(content)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\n\n", "\n# note\n"])
@pytest.mark.parametrize("lines_after", [0, 1, 3])
def test_a_line_that_is_cut_at_any_byte_is_the_one_named(end, lines_after):
    line = r'{"a": "Zoë \"Я\" \u00e9", "b": [1.5e3, true, {"c": null}, ["d"]], "e": {"f": -2}}'.encode()
    for size in range(1, len(line)):
        content = (line + b"\n") * 6 + line[:size] + (end.encode() + line) * lines_after
        if size > 1 or "#" not in end:  # a lone { above a comment may as well start a pretty-printed object
            with pytest.raises(InputError, match="file, line 7: "):
                values(content)


@pytest.mark.parametrize(
    "content",
    [
        '{\n  "a": 1,\n  b: 2\n}',
        '{"a": [\n{"b": 1},\n{"b": 2}\n{"b": 3}\n]}',
        '[\n{"a": 1},\n{"a": \n',
        '{"a": 1,\n "b": 2,\n # no\n "c": 3}',
    ],
)
def test_a_fault_in_a_value_of_several_lines_is_named_where_it_is(content):
    with pytest.raises(InputError, match="file, line 3: "):
        values(content)


def test_an_array_holds_whatever_python_writes():
    (_, nan), *rest = values(r"[NaN, 1e400," + "\n" + r'123456789012345678901234567890, "\ud83d\u0041"]')
    assert nan != nan and rest == [(1, float("inf")), (2, 123456789012345678901234567890), (2, "\ufffdA")]


def test_comments_fences_and_split_accents_are_read():
    content = '```json\n// people\n{"a": "e\\u0301"}\n# more\n{"a": "e\u0301"}\n```'
    assert values(content) == [(3, {"a": "é"}), (5, {"a": "é"})]


@pytest.mark.parametrize(
    "spelt",
    [
        *("2025-03-14 10:30+01:00", "14.03.2025 09:30", "3/14/2025 9:30 AM", "1741944600", "1741944600000"),
        *(
            "Fri, 14 Mar 2025 09:30:00 GMT",
            "Fri Mar 14 2025 10:30:00 GMT+0100 (Central European Standard Time)",
        ),
        "14 March 2025 11:30 UTC+2",
    ],
)
def test_spellings_of_one_time(spelt):
    assert parse_time(spelt) == datetime.fromisoformat("2025-03-14T09:30Z")


@pytest.mark.parametrize(
    ("spelt", "message"),
    [
        ("Mon 03/04/2025", "--date-order"),
        ("09:30 3.4.25", "--date-order"),
        ("4 March 2025 09:30 CST", "zone, CST, that is ambiguous"),
        ("4 March 2025 09:30 +99:00", "not a time"),
    ],
)
def test_an_ambiguous_time_is_refused(spelt, message):
    with pytest.raises(ValueError, match=message):
        parse_time(spelt)


def test_a_date_order_settles_data_but_not_the_stamps_of_memories():
    with reading_times("dmy"):
        assert (parse_time("03/04/2025").month, parse_time("2025/03/04").month) == (4, 3)
        assert split_stamp("[03/04/2025] likes tea") == (None, "likes tea")
        with pytest.raises(ValueError, match="does not fit --date-order dmy"):
            parse_time("3/14/2025")


def test_toml_as_people_type_it():
    typed = "```toml\r\n[judge]\r\ncache = Yes # no\r\nname =\u00a0“a, True”\r\nlow = 0,75\r\nt = { a = False }\r\n```"
    meant = {"judge": {"cache": True, "name": "a, True", "low": 0.75, "t": {"a": False}}}
    assert read_toml(saved(typed.encode("utf-16"))) == meant
    for text, message in [
        ("k = 1,000", "line 1"),
        ('a = "C:\\data"', "single quotes"),
        ("a = " + "[" * 9999, "nested"),
    ]:
        with pytest.raises(InputError, match=message):
            read_toml(saved(text))


def test_ids_never_become_paths(tmp_path):
    ids = ["../../escaped", str(tmp_path / "escaped"), "CON", "x" * 300]
    chats = [chat | {"user": id, "session_id": id} for chat, id in zip(read_lines(CHATS), ids, strict=True)]
    data("convert", write_lines("chats.jsonl", chats), "--out", "data.jsonl")
    assert run("bm25", "data.jsonl", out="a/b/run").report.complete
    assert not list(tmp_path.rglob("escaped*"))
