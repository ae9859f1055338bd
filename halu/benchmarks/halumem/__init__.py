"""HaluMem (Chen et al.). Its metrics are halu's own, so it has no scorer, and its histories need no mark."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from halu.benchmarks.contract import Benchmark, DatasetWriter, Users
from halu.benchmarks.halumem import dataset, results, scores
from halu.benchmarks.result_files import Recordings
from halu.benchmarks.sources import HUB, Publication, Source
from halu.files import Located
from halu.files.field_names import field_name
from halu.formats import problems
from halu.formats.problems import OnProblem

_PUBLICATION = Publication(
    "halumem",
    HUB,
    "datasets/IAAR-Shanghai/HaluMem/resolve/main",
    "HaluMem (Chen et al.)",
    "CC BY-NC-ND 4.0: no commercial use, and no sharing of changed copies",
    {"HaluMem-Medium.jsonl": "486fbc130a5c8781a2af27ffa508a1d7855245137aa449c193ac4d29c45634e7"},
)


class HaluMem(Benchmark):
    """Long conversations with gold for each stage of a memory: extraction, update and answering.

    halu's `extraction.*`, `update.correct` and `qa.*` metrics are those of this benchmark (Chen et al., arXiv
    2511.03506), so it has no metrics of its own here. `halu compare --table halumem` lays runs out as the paper's
    table does.

    Most of HaluMem's superseding updates only reword the old text, and a memory that is not contradicted is not
    stale. So `update.stale` cannot come near 100% here, as it can on synthetic data.
    """

    name = "halumem"
    how_to_tell = "HaluMem's has the fields uuid and sessions"
    reads_whole = True
    sources = {
        "halumem-medium": Source(_PUBLICATION, "HaluMem-Medium.jsonl"),
        "halumem-long": Source(_PUBLICATION, "HaluMem-Long.jsonl"),
    }
    writer = DatasetWriter(dataset.write, dataset.losses)
    paper_table = {
        "R": "extraction.recall",
        "Weighted R": "extraction.weighted_recall",
        "Target P": "extraction.target_precision",
        "Acc.": "extraction.precision",
        "FMR": "extraction.false_memory_resistance",
        "F1": "extraction.f1",
        "Update C": "update.correct",
        "Update H": "update.hallucination",
        "Update O": "update.omission",
        "QA C": "qa.correct",
        "QA H": "qa.hallucination",
        "QA O": "qa.omission",
        "Add (min)": "latency.add.total",
        "Search (min)": "latency.search.total",
    }
    results_format = "halumem-results"
    exports = {"halumem-results": results.export, "halumem-scores": scores.export}

    def recognises(self, first: Mapping[str, Any]) -> bool:
        names = set(map(field_name, first))
        return names >= {"uuid", "sessions"} or "persona_info" in names

    def resembles(self, first: Mapping[str, Any]) -> bool:
        has_a_list = any(isinstance(value, list) for value in first.values())
        return has_a_list and not {"uuid", "sessions"}.isdisjoint(map(field_name, first))

    def read(self, lines: Iterator[Located], on_problem: OnProblem) -> Users:
        for line in lines:
            if user := problems.parse(line, dataset.RawUser, on_problem):
                yield line, dataset.to_history(user)

    def recognises_results(self, first: Mapping[str, Any]) -> bool:
        names = set(map(field_name, first))
        is_a_user = "sessions" in names or names >= {"uuid", "user_name"}
        is_scores = any(each.name in names for each in scores.SCORE_LISTS)
        return is_scores or (is_a_user and names.isdisjoint(("question", "question_id", "qa", "results")))

    def read_results(self, path: Path, verdicts: Path | None) -> Recordings:
        # HaluMem's scripts name the file after the system.
        system, named, _ = path.name.partition("_eval_results")
        score_file = scores.ScoreFile(verdicts) if verdicts else None
        return Recordings(system if named else None, partial(results.read, path), score_file)
