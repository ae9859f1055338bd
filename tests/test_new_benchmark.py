"""A benchmark is one module and a line in the registry. These add one to a copy of the package."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import MY_MEMORY, command_line, write_lines

import halu

QUIZ = """
import polars as pl
from halu.benchmarks.contract import Benchmark
from halu.benchmarks.scoring import BenchmarkMetric
from halu.memory_points.history import History, Message, Question, Session

class Quiz(Benchmark):
    name, k = "quiz", 3
    columns = {"exact": bool}
    metrics = (BenchmarkMetric("quiz.exact", pl.col("exact")),)

    def recognises(self, first):
        return "quiz" in first

    def read(self, lines, on_problem):
        for line in lines:
            row = line.value
            asked = Question(text=row["ask"], answer=row["answer"], evidence=row["cites"])
            session = Session("s1", messages=(Message(content=row["said"]),), questions=(asked,))
            yield line, History(row["quiz"], sessions=(session,))

    recipe = "TOWN"

    def generate(self, recipe, users, seed):
        for number in range(1, (users or 2) + 1):
            said, asked = Message(content=f"I live in {recipe}."), Question(text="Where do I live?", answer=recipe)
            yield History(f"{seed}-{number}", sessions=(Session("s1", messages=(said,), questions=(asked,)),))

    def score(self, result):
        return {"exact": result.question.answer in result.response}
"""
ROWS = [
    {"quiz": "a", "said": "I live in Porto.", "ask": "Where do I live?", "answer": "Porto", "cites": "s1.m1"},
    {"quiz": "b", "said": "I live in Rome.", "ask": "Where do I live?", "answer": "Roma", "cites": "s1.m1"},
]


@pytest.fixture
def halu_with_quiz(tmp_path):
    package = shutil.copytree(Path(halu.__file__).parent, tmp_path / "source" / "halu")
    registry = package / "benchmarks" / "registry.py"
    listed = "from halu.benchmarks.quiz import Quiz\nBENCHMARKS: tuple[Benchmark, ...] = (Quiz(),"
    registry.write_text(registry.read_text().replace("BENCHMARKS: tuple[Benchmark, ...] = (", listed))

    def call(*arguments, source=QUIZ):
        (package / "benchmarks" / "quiz.py").write_text(source)
        environment = os.environ | {"PYTHONPATH": str(package.parent)}
        return subprocess.run(command_line(*arguments), capture_output=True, text=True, env=environment)

    return call


def run_on(dataset, out):
    return "run", "--dataset", dataset, "--system", MY_MEMORY, "--judge", "lexical", "--out", out


@pytest.mark.slow
def test_it_is_run_scored_reported_converted_and_gated(halu_with_quiz):
    write_lines("quiz.jsonl", ROWS)
    report = json.loads(halu_with_quiz(*run_on("quiz.jsonl", "first"), "--format", "json").stdout)
    assert (report["settings"]["k"], report["metrics"]["quiz.exact"]["value"]) == (3, 0.5)
    halu_with_quiz("data", "convert", "quiz.jsonl", "--out", "converted.jsonl")
    assert "quiz.exact" in halu_with_quiz(*run_on("converted.jsonl", "second")).stdout
    assert (
        halu_with_quiz("gate", "second", "--baseline", "first", "--max-drop", "quiz.exact=0").returncode == 0
    )


@pytest.mark.slow
def test_it_can_generate_its_data(halu_with_quiz):
    report = json.loads(
        halu_with_quiz(*run_on("quiz:Porto:7", "run"), "--users", 3, "--format", "json").stdout
    )
    assert (report["metrics"]["quiz.exact"]["value"], report["metrics"]["quiz.exact"]["n"]) == (1, 3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('{"exact": bool}', '{"exact": bool, "score": bool}', "is already a"),
        ('"quiz.exact"', '"qa.correct"', "two metrics are named qa.correct"),
        ('return {"exact"', 'return {"exakt"', "exakt is not among the `columns`"),
        ('row["cites"]', '"s9.m9"', "line 1: field evidence"),
    ],
)
@pytest.mark.slow
def test_its_authors_mistakes_are_named(halu_with_quiz, old, new, message):
    done = halu_with_quiz(*run_on(write_lines("quiz.jsonl", ROWS), "run"), source=QUIZ.replace(old, new))
    assert done.returncode
    assert message in done.stderr
