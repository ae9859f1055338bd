"""What a benchmark is. Subclass `Benchmark`, override what yours has, and add it to `registry.py`."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from halu.benchmarks.result_files import ExportedRun, Recordings
from halu.benchmarks.scoring import AnswerTerms, BenchmarkMetric, Breakdown, QuestionResult, Scores
from halu.benchmarks.sources import Source
from halu.files import Located
from halu.formats.problems import OnProblem
from halu.memory_points.history import History, Question
from halu.records.verdicts import Verdict

Users = Iterator[tuple[Located, History]]  # each with the place to name when something is wrong with it


@dataclass(frozen=True)
class DatasetWriter:
    write: Callable[[Iterable[History], TextIO], None]
    losses: Callable[[History], Iterable[str]]  # each thing about a user that the format cannot hold


class Benchmark:
    """Only `name`, `recognises` and `read` are needed. The defaults are those of a team's own data.

    `read` gives the `History` of `halu.memory_points.history`. halu then fills in ids and intervals, checks
    the links, and marks history and questions as this benchmark's. The marks survive `halu data convert`.
    """

    name = ""

    # The data set

    how_to_tell = ""  # how its files are told, for the error about a file that is no data set
    sources: Mapping[str, Source] = {}  # its editions, by their names for `halu data fetch`
    spans_files = False  # one file is only a part, so the file's hash does not identify the data
    reads_whole = False  # `read` does all of that itself, and its histories are taken as they are
    writer: DatasetWriter | None = None  # for `halu data convert --format NAME`
    recipe = ""  # if it can `generate`, what follows `NAME:` in --dataset, such as LENGTH

    def recognises(self, first: Mapping[str, Any]) -> bool:
        """Whether a file that starts with this JSON object, or Parquet row, is surely one of its data sets."""
        return False

    def resembles(self, first: Mapping[str, Any]) -> bool:
        """Asked when nothing recognises a file, so that `read` can say what is wrong with it."""
        return False

    def read(self, lines: Iterator[Located], on_problem: OnProblem) -> Users:
        """`line.parse(Model)` stops at a fault. `on_problem` lets `halu data check` list them all."""
        raise NotImplementedError

    def generate(self, recipe: str, users: int | None, seed: int) -> Iterator[History]:
        """The histories of `--dataset NAME:RECIPE[:SEED]`: as many as `users`, or else its usual number.

        An id ends in `-N`, its place from 1, so that ids tell how many must be made to get them again.
        """
        raise NotImplementedError

    def file_in(self, folder: Path) -> Path | None:
        """The file to read when `--dataset` is this folder, if the folder is one of its data sets."""
        return None

    def cited_turns(self, citations: Iterable[str], known: Container[str]) -> tuple[str, ...]:
        """The ids that errata mean by these citations."""
        return tuple(dict.fromkeys(id for id in citations if id in known))

    # How it is run

    k = 20
    context_chars = 20_000

    def notes(self, questions: int, unanswerable: int) -> Iterable[str]:
        """What every report of a run with so many questions must say."""
        return ()

    # Its own scores

    columns: Mapping[str, type] = {}  # what `score` gives. Benchmarks that share a name share its type
    metrics: Sequence[BenchmarkMetric] = ()
    headline = "qa.correct"  # the one metric by which its authors rank systems
    breakdowns: Sequence[Breakdown] = ()
    one_question_a_user = False  # then figures by user would say nothing new
    paper_table: Mapping[str, str] = {}  # for `halu compare --table NAME`: each column's title and metric

    def owns(self, question: Question) -> bool:
        """Whether this benchmark scores the question."""
        return question.scorer == self.name

    def scorer_fault(self, question: Question) -> str | None:
        """What is wrong with the `scorer` field of a question that it owns."""
        return None

    def answer_terms(self, question: Question, response: str, reference: str) -> AnswerTerms | Verdict:
        """What a judge is to hold this response to, or the verdict where the rules need no judge."""
        return AnswerTerms(reference)

    def score(self, result: QuestionResult) -> Scores:
        """One question's values for `columns`. None is a value that cannot be told yet."""
        return {}

    # Its result files

    results_format: str | None = None  # for `halu import --format`
    exports: Mapping[str, Callable[[ExportedRun, TextIO], None]] = {}  # by name for `halu export --format`

    def recognises_results(self, first: Mapping[str, Any]) -> bool:
        """Only for result files that hold their own gold. Files of answers alone are read for every data set."""
        return False

    def read_results(self, path: Path, verdicts: Path | None) -> Recordings | None:
        """None if its result files hold answers alone."""
        return None
