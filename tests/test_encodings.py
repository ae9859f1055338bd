"""Bytes into text: what chardet finds, what is said about it, and `--encoding`."""

import gzip
import json
import os
import threading
from pathlib import Path

import pytest
from support import EXAMPLE, ROOT, cli, halumem_point, halumem_user, run

from halu.errors import InputError
from halu.files import open_text, reading_as
from halu.llm.prompts import read_prompt

RUSSIAN = "Я живу в Москве и работаю учителем."
POLISH = "Mieszkam w Łodzi i lubię żurek."
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
LEGACY = [
    ("cp1251", RUSSIAN),
    ("cp1252", "Vivo in una piccola città del nord e lavoro come insegnante."),
    ("shift_jis", "私は東京に住んでいて、教師として働いています。"),
    ("gbk", "我住在北京，是一名中学老师。"),
    ("euc_kr", "저는 서울에 살고 있고 교사로 일합니다."),
    *(
        ("cp1252", f"I like {word} a lot.")
        for word in ("Malmö", "Århus", "Peña", "crème", "£40", "€5", "Jo’s")
    ),
]
ASCII_LINE = '{"role": "user", "content": "Nothing special was said."}\n'


def log(text):
    return (
        json.dumps({"user": "u", "messages": [{"role": "user", "content": text}]}, ensure_ascii=False) + "\n"
    )


def saved(content, name="file"):
    Path(name).write_bytes(content)
    return Path(name)


def text_of(path):
    with open_text(path) as file:
        return file.read()


@pytest.fixture
def warnings(caplog):
    return lambda: [record.getMessage() for record in caplog.records]


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize(
    "text", ["Plain.", "Malmö 🙂", '<meta charset="koi8-r"> é', RUSSIAN * 20_000], ids=len
)
def test_unicode_is_read_without_a_word(encoding, text, warnings):
    assert text_of(saved(log(text).replace("\n", "\r\n").encode(encoding))) == log(text)
    assert warnings() == []


@pytest.mark.parametrize(
    "text", ["", "{}\x1a", "a\0b\n", "a,b\n\0\0\0\0", "\x1b[32mgreen\x1b[0m", "+AOk- ~{a~}"]
)
def test_odd_ascii_is_read_without_a_word(text, warnings):
    assert (text_of(saved(text.encode())), warnings()) == (text, [])


@pytest.mark.parametrize(("encoding", "text"), LEGACY)
@pytest.mark.parametrize("lines_before", [0, 40, 60_000])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_code_page_is_found_however_late_it_shows(encoding, text, lines_before, pack):
    whole = ASCII_LINE * lines_before + log(text)
    assert text_of(saved(pack(whole.encode(encoding)))) == whole


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("encoding", ["cp1251", "utf-8", "utf-16-le"])
def test_a_pipe_is_read_like_a_file(encoding):
    whole = ASCII_LINE * 20_000 + log(RUSSIAN)
    os.mkfifo("pipe")
    threading.Thread(target=saved, args=(whole.encode(encoding), "pipe"), daemon=True).start()
    assert text_of(Path("pipe")) == whole


def test_a_code_page_is_told_once_for_each_file():
    for name in ("a.jsonl", "b.jsonl"):
        saved(log(RUSSIAN).encode("cp1251"), name)
    done = cli("data", "convert", "a.jsonl", "b.jsonl")
    assert done.stdout.count(RUSSIAN) == 2
    told = [line for line in done.stderr.splitlines() if "cp1251" in line and "--encoding" in line]
    assert [line.split()[1] for line in told] == ["a.jsonl", "b.jsonl"]


def test_the_flag_overrules_and_says_when_it_seems_wrong():
    done = cli("data", "convert", saved(log(POLISH).encode("cp1250")), "--encoding", "Windows-1250")
    assert POLISH in done.stdout and "--encoding" not in done.stderr
    done = cli("data", "convert", saved(log("Malmö").encode()), "--encoding", "latin-1")
    assert "MalmÃ¶" in done.stdout and "file looks like utf-8" in done.stderr


@pytest.mark.parametrize("name", ["klingon", "hex", ""])
def test_an_unknown_encoding_is_refused(name):
    assert "no such encoding" in cli("data", "check", EXAMPLE, "--encoding", name, expect=2).stderr


@pytest.mark.parametrize("lines_before", [6, 60_000])
@pytest.mark.parametrize(
    ("encoding", "bad"),
    [("utf-8", b"\xff\n"), ("utf-8-sig", b"\xd0"), ("utf-16", b"\0\xdc\n\0"), ("shift_jis", b"\x81\n")],
)
def test_bytes_that_do_not_fit_are_named_by_line(encoding, bad, lines_before):
    path = saved((ASCII_LINE * lines_before).encode(encoding) + bad)
    message = f"file, line {lines_before + 1}: cannot be read as {encoding} .* --encoding"
    with reading_as(encoding), pytest.raises(InputError, match=message):
        text_of(path)


@pytest.mark.parametrize(
    "command",
    [
        ("run", "--system", "bm25", "--judge", "lexical", "--out", "run", "--dataset"),
        ("run", "--estimate", "--dataset"),
        ("data", "check"),
        ("data", "convert"),
        ("data", "annotate", "--model", "m", "--estimate"),
        ("import", "--out", "run"),
        ("audit", "--judge", "lexical"),
        ("calibrate", "--judge", "lexical"),
    ],
    ids=" ".join,
)
def test_each_command_that_reads_data_takes_the_flag(command):
    done = cli(*command, saved(log(RUSSIAN).encode("cp1251")), "--encoding", "utf-8", expect=2)
    assert "file, line 1: cannot be read as utf-8" in done.stderr


@pytest.mark.parametrize("way", ["keyword", "halu.toml", "flag"])
def test_a_run_takes_the_encoding_of_its_data_and_of_nothing_else(way):
    user = json.dumps(halumem_user([halumem_point(POLISH)]), ensure_ascii=False)
    dataset = saved(user.encode("utf-16-be"))
    in_file = {"keyword": "ascii", "halu.toml": "utf-16-be", "flag": "ascii"}[way]
    weights = ROOT / "tests" / "stored" / "20e62cd" / "weights.json"
    saved(f"[run]\nencoding = '{in_file}' # é\n[judge]\nweights = '{weights}'".encode(), "halu.toml")
    if way == "flag":
        flags = ("--system", "bm25", "--judge", "lexical", "--out", "run", "--encoding", "utf-16-be")
        cli("run", "--dataset", dataset, *flags)
    else:
        run("bm25", dataset, encoding="utf-16-be" if way == "keyword" else None)
    assert POLISH in Path("run/users/0001/gold.jsonl").read_text(encoding="utf-8")


def test_a_prompt_is_not_data():
    with reading_as("cp1250"):
        assert read_prompt(saved(POLISH.encode())) == POLISH
