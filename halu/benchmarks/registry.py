"""Every benchmark. Nothing else outside a benchmark's own package names it."""

from pathlib import Path

from halu.benchmarks.contract import Benchmark
from halu.benchmarks.halumem import HaluMem
from halu.benchmarks.hotpotqa import HotpotQA
from halu.benchmarks.locomo import Locomo
from halu.benchmarks.longmemeval import LongMemEval
from halu.benchmarks.longmemeval_v2 import LongMemEvalV2
from halu.benchmarks.ruler import Ruler
from halu.errors import InputError
from halu.memory_points.history import History, Question

BENCHMARKS: tuple[Benchmark, ...] = (
    HaluMem(),
    Locomo(),
    LongMemEval(),
    LongMemEvalV2(),
    HotpotQA(),
    Ruler(),
)

OWN_DATA = Benchmark()
SOURCES = {name: source for each in BENCHMARKS for name, source in each.sources.items()}
EXPORTS = {name: export for each in BENCHMARKS for name, export in each.exports.items()}


def benchmark_named(name: str | None) -> Benchmark:
    return next((each for each in BENCHMARKS if each.name == name), OWN_DATA)


def benchmark_of(history: History) -> Benchmark:
    return benchmark_named(history.metadata.get("benchmark"))


def benchmark_scoring(question: Question) -> Benchmark:
    if not question.scorer:
        return OWN_DATA
    return next((each for each in BENCHMARKS if each.owns(question)), OWN_DATA)


def benchmark_generating(dataset: str | Path) -> Benchmark | None:
    """Whose `NAME:RECIPE` this is."""
    benchmark = benchmark_named(str(dataset).partition(":")[0].lower())
    return benchmark if benchmark.recipe and not Path(dataset).is_file() else None


def path_of(dataset: Path) -> Path:
    """Where a public data set's name leads. Any other path stays, as does a data set of that name."""
    name = str(dataset).lower()
    if dataset.is_file() or any(each.file_in(dataset) for each in BENCHMARKS):
        return dataset
    if name in SOURCES:
        if not SOURCES[name].path.is_file():
            raise InputError(f"{name} has not been downloaded. `halu data fetch {name}` does that.")
        return SOURCES[name].path
    if not dataset.exists() and (editions := [each for each in SOURCES if each.startswith(f"{name}-")]):
        raise InputError(f"{dataset}: no such file. As a data set's name, write {' or '.join(editions)}.")
    return dataset
