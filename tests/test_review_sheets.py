"""Sheets as people save them, and what else they can be used for."""

import csv
import json
from pathlib import Path

import openpyxl
import pytest
from reviewed_runs import KeepsSome, fill, filled, read, run_of, write
from support import cli

import halu
from halu.judges.cases import AnswerCase
from halu.reviews.case_files import labelled_cases
from halu.reviews.sheet import new_row, read_sheets, write_sheet


@pytest.mark.slow
def test_a_sheet_reads_alike_however_it_was_saved_again():
    run = run_of()
    rows = read(filled(run, sample=12))
    typed = [
        {name.title(): text for name, text in reversed(row.items())}
        | {"Label": f" {row['label'].upper()}. ", "": "mine"}
        for row in reversed(rows)
    ]
    book = openpyxl.Workbook()
    for cells in (["Our review"], [], list(rows[0]), *(list(row.values()) for row in rows), ["total", 24]):
        book.active.append(cells)
    book.save("saved.xlsx")
    saved = [
        "saved.xlsx",
        write("semicolons.csv", typed, "cp1252", delimiter=";", quoting=csv.QUOTE_ALL),
        write("unicode.txt", rows, "utf-16", delimiter="\t"),
        write(
            "bare.csv",
            [{name: row[name] for name in ("item", "task", "label", "sample", "case")} for row in rows],
        ),
    ]
    expected = halu.report(run, reviews="sheet.csv")
    assert expected["update.accuracy"].corrected
    assert [sheet for sheet in saved if halu.report(run, reviews=sheet) != expected] == []


@pytest.mark.parametrize(
    ("column", "text", "message"),
    [
        ("label", "corect", "Did you mean correct"),
        ("label", "stale", "Choose from correct, hallucination"),
        ("case", "1.2E+15", "not what halu wrote"),
        ("sample", "yes", "not what halu wrote"),
        ("memories", "the first", "as in `m1 m3`"),
        ("memories", "m9", "the evidence ends at m"),
    ],
)
@pytest.mark.slow
def test_a_bad_cell_is_an_error_that_names_its_row(column, text, message):
    rows = read(filled(run_of(), sample=4))
    rows[4][column] = text
    with pytest.raises(
        halu.InputError, match=rf"sheet.csv, row 6 \(line \d+\), column {column}: .*{message}"
    ):
        halu.report(run_of(), reviews=write("sheet.csv", rows))


def test_two_labels_on_one_case_must_agree():
    rows = read(filled(run_of(), sample=4))
    other = write("other.csv", [rows[0] | {"label": "other"}])
    assert (
        "other.csv, row 2"
        in cli("report", run_of().path, "--reviews", "sheet.csv", "--reviews", other, expect=2).stderr
    )


def test_writing_a_sheet_again_loses_nothing_that_was_filled_in():
    halu.review(run_of(), "sheet.csv", sample=5)
    before = read(fill("sheet.csv", lambda n, row: n < 4))
    write("sheet.csv", [row | {"ticket": f"T-{n}"} for n, row in enumerate(before)])
    halu.review(run_of(), "sheet.csv", sample=8)
    halu.review(run_of(), "sheet.csv", unsure=True, sample=3)
    after = read("sheet.csv")
    assert len(after) == 16 + 3
    assert [(row["case"], row["label"], row["ticket"]) for row in after[:10]] == [
        (row["case"], row["label"], f"T-{n}") for n, row in enumerate(before)
    ]


def test_a_file_that_holds_something_else_is_not_written_over():
    Path("notes.csv").write_text("a,b\n1,2\n")
    halu.review(run_of(), "book.xlsx", sample=2)
    book = openpyxl.load_workbook("book.xlsx")
    book.create_sheet("mine").append(["my own sums"])
    book.save("book.xlsx")
    for path in map(Path, ("notes.csv", "book.xlsx")):
        before = path.read_bytes()
        with pytest.raises(halu.InputError, match="left as it is"):
            halu.review(run_of(), path)
        assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_formulas_stay_text_and_a_long_case_comes_back_whole(name):
    long = " ".join(f"{n * 7919 % 100_003:x}" for n in range(20_000))
    case = AnswerCase(question="=1+1", reference="\x1b[31m é", response=f"@SUM(A1)\n{long}")
    write_sheet(Path(name), [new_row(("=cmd/question/1.1", "answer", None), case, label="correct")])
    if name.endswith(".xlsx"):
        tab = openpyxl.load_workbook(name).active
        assert {cell.data_type for row in tab for cell in row if cell.value} == {"s"}
        assert tab.data_validations.dataValidation[0].formula1 == '"correct,hallucination,omission"'
    else:
        assert not [
            text for text in read(name)[0].values() if text.startswith(tuple("=+-@")) or len(text) > 32_767
        ]
    assert read_sheets([Path(name)])[0].key[0] == "=cmd/question/1.1"
    assert labelled_cases(Path(name))[0][1:] == (case, "correct")


@pytest.mark.slow
def test_a_named_memory_decides_over_the_likeliest():
    class SaysItTwice(KeepsSome):
        def search(self, user, query, k):
            found = [
                {"text": text, "time": f"2025-0{1 + ('new' in text)}-01"}
                for text in super().search(user, query, k)
            ]
            return [*found, {"text": "And it is still the same as ever.", "time": "2025-03-01"}]

    run = run_of(SaysItTwice, users=1)
    rows = read(filled(run))
    assert halu.report(run, reviews="sheet.csv")["update.accuracy"].value == 1
    named = [row | {"memories": "M1, 3"} if row["label"] == "stale" else row for row in rows]
    assert halu.report(run, reviews=write("sheet.csv", named))["update.accuracy"].value == 0.6


def test_reviewed_cases_go_to_audit_and_calibrate():
    sheet, judge = filled(run_of()), f"{Path(__file__).with_name('reviewed_runs.py')}:Careless"
    sets = json.loads(cli("audit", sheet, "--judge", judge, "--format", "json").stdout)["sets"]
    assert {name: (found["n"], found["accuracy"]) for name, found in sets.items()} == {
        "sheet.csv (update)": (60, 1.0),
        "sheet.csv (stale)": (60, 0.6),
    }
    assert "stale" in cli("calibrate", sheet, "--judge", "lexical", "--out", "weights.json").stdout
    assert Path("weights.json").exists()
