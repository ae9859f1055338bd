"""Feeds damaged files to the readers for a while: python tests/fuzz_readers.py [SECONDS [SEED]].

Each must be read or refused with a `HaluError`, and what `convert` writes must read back the same.
It is not part of the test suite. What it finds belongs in test_hostile_files.py.
"""

import csv
import gzip
import io
import json
import logging
import random
import sys
import tempfile
import time
import traceback
import zipfile
from pathlib import Path

import openpyxl
from data_commands import OWN, histories
from support import EXAMPLE, read_lines

from halu.api.data import check_data, convert_data, read_data
from halu.checks.judge.cases import read_cases
from halu.errors import HaluError
from halu.files.toml import read_toml
from halu.formats import native
from halu.inputs.reading import Inputs
from halu.reports.data_check import check_text

CHATS, POINTS, QUESTIONS = (OWN / name for name in ("chats.jsonl", "points.csv", "questions.csv"))
ODD_TEXTS = [
    *(
        "",
        " ",
        "?",
        "\0",
        "\ud83d",
        "../../x",
        "a\nb",
        "=1",
        "[",
        "[1, [2]]",
        "[null]",
        "²",
        "-1",
        "1e999",
        "NaN",
    ),
    *(
        "0001-01-01T00:00+14:00",
        "9999-12-31T23:59-12:00",
        "2025-01-01 10:00 +99:00",
        "9999999999999",
        "79999",
    ),
    *(
        "2024-01-01",
        "2030-01-01",
        "s1",
        "s1.p1",
        "c1",
        "c3",
        "lyon",
        "porto",
        "malmo",
        "arhus",
        "point",
        "user",
    ),
    "9" * 5000,
]
ODD_VALUES = [
    *ODD_TEXTS,
    None,
    True,
    0,
    -1,
    1.5,
    1e400,
    10**30,
    9.9e13,
    [],
    {},
    [[]],
    [None],
    {"a": {}},
    ["lyon", 1],
]
KEYS = [*native.Point.model_fields, *native.Question.model_fields, *native.Message.model_fields]
KEYS += ["kind", "Kind", "ID", "messages", "user", "data", "name"]
SCRAPS = [
    b'"',
    b",",
    b";",
    b"\n",
    b"\r",
    b"{",
    b"}",
    b"[",
    b"]",
    b"\\",
    b"\0",
    b"\xff\xfe",
    b"\xed\xa0\x80",
    b"#",
]


def damaged_bytes(dice, data):
    data = bytearray(data)
    for _ in range(dice.randint(1, 3)):
        at = dice.randrange(len(data) + 1)
        data[at : at + dice.choice([0, 0, 1, 9, 10**6])] = dice.choice([*SCRAPS, b"", dice.randbytes(2)])
    return bytes(data)


def damaged_json(dice, rows):
    rows = json.loads(json.dumps(rows))
    for _ in range(dice.randint(1, 3)):
        holder, key = rows, dice.randrange(len(rows))
        while isinstance(inner := holder[key], dict | list) and inner and dice.random() < 0.9:
            holder, key = inner, dice.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
        if isinstance(holder, dict) and dice.random() < 0.5:
            key = dice.choice(KEYS)
        holder[key] = json.loads(json.dumps(dice.choice([*ODD_VALUES, *rows[:8]])))
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def damaged_table(dice, rows):
    rows = [list(row) for row in rows]
    for _ in range(dice.randint(1, 3)):
        row = dice.choice(rows)
        row[dice.randrange(len(row))] = dice.choice(KEYS if row is rows[0] else ODD_TEXTS)
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode(errors="replace")


def damaged_workbook(dice, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(whole := io.BytesIO())
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(changed := io.BytesIO(), "w") as new:
        victim = dice.choice([*old.namelist(), *["xl/worksheets/sheet1.xml"] * 5])
        for name in old.namelist():
            new.writestr(name, damaged_bytes(dice, old.read(name)) if name == victim else old.read(name))
    return changed.getvalue()


def exercise(*paths):
    inputs = Inputs(paths)
    check = check_data(inputs)
    check_text(check)
    check.model_dump_json()
    if check.passed:
        convert_data(inputs, "halumem", io.StringIO())
        with (copy := FILE.with_name("copy")).open("w", encoding="utf-8") as file:
            convert_data(inputs, "native", file)
        try:
            again = list(read_data(Inputs([copy])))
            histories(copy)
        except HaluError as error:
            raise AssertionError(error) from error
        assert [h.points for h in again] == [h.points for h in read_data(inputs)]


def main(seconds=60, seed=0):
    convert_data(Inputs([EXAMPLE]), "halumem", halumem := io.StringIO())
    halumem = list(map(json.loads, halumem.getvalue().splitlines()))
    points, questions = (list(csv.reader(p.read_text("utf-8").splitlines())) for p in (POINTS, QUESTIONS))
    cases = [read_lines(path)[0] for path in sorted((OWN.parent / "cases").glob("*-held-out.jsonl"))]
    settings = b'[run]\nk = 5\nstages = ["qa"]\n[judge]\ncache = True\nescalate_below = 0,5\n'
    targets = [
        (damaged_json, read_lines(EXAMPLE), lambda: exercise(FILE)),
        (damaged_json, halumem, lambda: exercise(FILE)),
        (damaged_json, read_lines(CHATS), lambda: exercise(FILE)),
        (damaged_json, cases, lambda: read_cases([FILE])),
        (damaged_table, points, lambda: exercise(CHATS, FILE, QUESTIONS)),
        (damaged_table, questions, lambda: exercise(CHATS, POINTS, FILE)),
        (damaged_workbook, points, lambda: exercise(CHATS, FILE)),
        (damaged_bytes, POINTS.read_bytes(), lambda: exercise(CHATS, FILE)),
        (damaged_bytes, EXAMPLE.read_bytes(), lambda: exercise(FILE)),
        (damaged_bytes, EXAMPLE.read_text("utf-8").encode("utf-16"), lambda: exercise(FILE)),
        (damaged_bytes, gzip.compress(CHATS.read_bytes()), lambda: exercise(FILE)),
        (damaged_bytes, settings, lambda: read_toml(FILE)),
    ]
    dice, end, found, count = random.Random(seed), time.monotonic() + seconds, set(), 0
    while time.monotonic() < end:
        damage, sound, read = dice.choice(targets)
        FILE.write_bytes(damage(dice, sound))
        count += 1
        try:
            read()
        except HaluError:
            pass
        except Exception as error:
            ours = [
                frame
                for frame in traceback.extract_tb(error.__traceback__)
                if "site-packages" not in frame[0]
            ]
            if (fault := (type(error).__name__, ours[-1].filename, ours[-1].lineno)) not in found:
                found.add(fault)
                print(
                    FILE.rename(FILE.with_name(f"found-{len(found)}")),
                    *fault,
                    ascii(str(error)[:300]),
                    flush=True,
                )
    print(f"{count:,} files, {len(found)} faults")
    return bool(found)


if __name__ == "__main__":
    logging.disable()
    FILE = Path(tempfile.mkdtemp(prefix="halu-fuzz-")) / "damaged"
    sys.exit(main(*map(int, sys.argv[1:])))
