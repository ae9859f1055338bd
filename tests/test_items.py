import csv
import json
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from drawn_runs import Forgetful, recorded
from support import cli

import halu

ANSWER = '=1+1, "Porto"\n\u2028ü'


class Answering(Forgetful):
    def search(self, user, query, k):
        if "blood type" in query:
            raise RuntimeError(f"no index for {query}")
        return super().search(user, query, k)

    def answer(self, user, question, context):
        return ANSWER


@pytest.mark.parametrize("system", [Answering, "bm25"])
@pytest.mark.slow
def test_the_rows_add_up_to_the_report(system):
    run = recorded(system)
    items, report = halu.load(run.path).items, run.report
    assert items["item"].is_unique().all() and items["metric"].n_unique() == 5
    for name, mean, count in items.group_by("metric").agg(pl.mean("score"), n=pl.count("score")).rows():
        assert (mean, count) == (pytest.approx(report[name].value), report[name].n)
    assert Counter(items.filter(kind="question")["cause"].drop_nulls()) == +Counter(report.causes)
    assert items["retained"].mean() == pytest.approx(report["update.retention"].value)


def test_a_row_has_its_verdict_and_texts():
    items = recorded(Answering).items
    asked = items.filter(question="Where does Ana live?", session=2).row(0, named=True)
    assert (asked["answer"], asked["judge"], asked["delivered"]) == (ANSWER, "lexical", True)
    assert "Porto" in asked["reference"] and any("Porto" in text for text in asked["context"])
    update = items.filter(text="Ana lives in Porto.").row(0, named=True)
    assert (update["kind"], update["verdict"], update["stale"]) == ("update", "correct", False)
    assert "Porto" in update["quote"] and 0.5 <= update["confidence"] <= 1
    failed = items.drop_nulls("error").select("verdict", "cause", "context")
    assert failed.rows() == [("omission", "system_error", None)]


def test_each_repeat_has_its_rows():
    counts = recorded(Answering, repeats=2).items.group_by("repeat").agg(pl.count("score")).sort("repeat")
    assert counts.rows() == [(number, len(recorded(Answering).items)) for number in (1, 2)]


def test_each_format_holds_the_same_table():
    run = recorded(Answering)
    for name in ("i.csv", "i.jsonl", "i.parquet"):
        cli("export", run.path, "--format", "items", "--out", name)
    assert pl.read_parquet("i.parquet").equals(run.items)
    assert pl.read_ndjson("i.jsonl", schema=run.items.schema).equals(run.items)
    assert cli("export", run.path, "--format", "items").stdout == Path("i.jsonl").read_text("utf-8")
    rows = list(csv.DictReader(Path("i.csv").read_text("utf-8").splitlines()))
    assert [json.loads(row["context"] or "null") for row in rows] == run.items["context"].to_list()
    assert {row["answer"] for row in rows} == {"", '\'=1+1, "Porto" ü'}
    assert ".parquet" in cli("export", run.path, "--format", "items", "--out", "i.xlsx", expect=2).stderr


def test_redacting_leaves_the_labels_and_no_text():
    run = recorded(Answering)
    printed = cli("export", run.path, "--format", "items", "--redact").stdout
    assert not [word for word in ("Ana", "Porto", "blood") if word in printed]
    assert [json.loads(line)["verdict"] for line in printed.splitlines()] == run.items["verdict"].to_list()
    assert "--redact" in cli("export", run.path, "--format", "halumem-results", "--redact", expect=2).stderr
