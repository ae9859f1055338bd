"""Systems down, data sets and metrics across, with the best of each column and those as good within noise."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from halu.analysis.comparison import SIGNIFICANT
from halu.analysis.definitions import DEFINITIONS
from halu.analysis.gate import resolve
from halu.analysis.pairing import pair
from halu.analysis.run_summary import RunSummary
from halu.analysis.statistics import holm
from halu.analysis.table_entries import Entry, Finished, Progress, incomparable, uneven, unlike_itself
from halu.benchmarks.registry import benchmark_named
from halu.errors import InputError
from halu.records.base import Record
from halu.records.metric import Better, Metric, Unit

Mark = Literal["best", "tied"]

# It stands beside extraction.recall, which a verbatim store gets for free. Storing nothing would win it.
_COMPRESSION = "extraction.compression"
_ROUNDING = 1e-12  # sums taken in another order


class Column(Record):
    dataset: str
    metric: str
    unit: Unit = "rate"
    better: Better = "higher"


class TableCell(Record):
    """One system's figure in one column. Unless `status` is `measured`, `value` is None and `reason` says why."""

    system: str
    dataset: str
    metric: str
    value: float | None = None
    low: float | None = None  # the 95% interval
    high: float | None = None
    n: int = 0
    status: Literal["measured", "not measured", "unfinished", "failed", "not run"]
    reason: str | None = None
    mark: Mark | None = None  # `tied`: a paired test cannot tell it from the best
    p: float | None = None  # of that test, Holm-corrected within the column


class TableRun(Record):
    """How one system was run on one data set."""

    system: str
    dataset: str
    status: Progress
    reason: str | None = None
    settings: RunSummary | None = None
    adapter_hash: str | None = None
    users: tuple[str, ...] = ()  # their ids
    given: dict[str, Any] = {}  # the selection and its seed, as far as the run keeps them


class ResultsTable(Record):
    """What `halu table --format json` prints."""

    version: int = 1
    systems: tuple[str, ...]
    columns: tuple[Column, ...]
    cells: tuple[TableCell, ...]  # one for each system in each column
    runs: tuple[TableRun, ...]
    notes: tuple[str, ...] = ()  # what a reader of these figures must be told
    warnings: tuple[str, ...] = ()  # runs that are not finished, or not alike

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(column.dataset for column in self.columns))

    def cells_in(self, column: Column) -> list[TableCell]:
        """In the order of `systems`."""
        return [cell for cell in self.cells if (cell.dataset, cell.metric) == (column.dataset, column.metric)]


def results_table(entries: Sequence[Entry], metrics: Sequence[str] = ()) -> ResultsTable:
    systems = tuple(dict.fromkeys(entry.system for entry in entries))
    datasets = {entry.dataset: [e for e in entries if e.dataset == entry.dataset] for entry in entries}
    asked = _resolved(metrics, entries)
    columns, cells, notes = list[Column](), list[TableCell](), list[str]()
    warnings = [f"{e.system} on {e.dataset}: {e.status}: {e.reason}." for e in entries if not e.run]
    unlike: dict[str, list[str]] = {}  # each difference in set-up, with the data sets that have it
    for dataset, own in datasets.items():
        obstacles = list(incomparable(own))
        for why in (*obstacles, *uneven(own)):
            unlike.setdefault(why, []).append(dataset)
        by_system = {entry.system: entry for entry in own}
        runs = {entry.system: entry.run for entry in own if entry.run}
        names = list(_offered(asked, own) if asked else _default_metrics(own))
        for column in (_column(dataset, name, own) for name in names):
            found = {system: _cell(system, column, by_system.get(system)) for system in systems}
            if not obstacles and (asked or column.metric != _COMPRESSION):
                notes += _mark(found, column, runs)
            columns.append(column)
            cells += found.values()
        if names:
            notes += _notes(dataset, runs)
        else:
            warnings.append(f"{dataset} is left out: it has none of these metrics.")
    warnings += [f"On {' and '.join(some)}, {why}" for why, some in unlike.items()]
    for system in systems:
        warnings += [f"{system} {why}" for why in unlike_itself([e for e in entries if e.system == system])]
    return ResultsTable(
        systems=systems,
        columns=tuple(columns),
        cells=tuple(cells),
        runs=tuple(map(_run, entries)),
        notes=tuple(dict.fromkeys(notes)),
        warnings=tuple(warnings),
    )


def _known(entries: Sequence[Entry]) -> dict[str, Metric]:
    """Every metric that some run reports, with a measured figure if there is one."""
    figures = [each for entry in entries if entry.run for each in entry.run.report.metrics.items()]
    return dict(figures) | {name: figure for name, figure in figures if figure.value is not None}


def _resolved(metrics: Sequence[str], entries: Sequence[Entry]) -> list[str]:
    known = _known(entries)
    names = []
    for name in metrics:
        try:
            names.append(resolve(name, known))
        except InputError:
            # It may be the own metric of a benchmark on which no run has finished.
            if name.partition("[")[0] not in DEFINITIONS or all(entry.run for entry in entries):
                raise
            names.append(name)
    return list(dict.fromkeys(names))


def _offered(asked: Sequence[str], entries: Sequence[Entry]) -> Iterator[str]:
    """One benchmark's own metric gets no column under another."""
    known = _known(entries)
    own = {metric.name for metric in benchmark_named(entries[0].benchmark).metrics}
    for name in asked:
        whole = name.partition("[")[0]
        if whole in known or whole in own or not (whole in DEFINITIONS and DEFINITIONS[whole].optional):
            yield name


def _default_metrics(entries: Sequence[Entry]) -> Iterator[str]:
    """The headline in any case, and each stage's figure where some system has one."""
    benchmark, known = benchmark_named(entries[0].benchmark), _known(entries)
    measured = {name for name, figure in known.items() if figure.value is not None}
    slices = [each for own in benchmark.metrics if own.name == benchmark.headline for each in own.shown]
    has_reader = all(entry.run.manifest.setup.has_reader for entry in entries if entry.run)
    stages = (
        *(f"{benchmark.headline}[{each}]" for each in slices if each),
        "extraction.recall",
        _COMPRESSION if "extraction.recall" in measured else "",
        "update.accuracy" if "update.accuracy" in measured else "update.correct",
        "retrieval.recall",
        "qa.correct" if has_reader else "qa.ceiling",
        *(f"qa.correct[{each}]" for each in slices if each == "answerable=true" and has_reader),
    )
    yield from dict.fromkeys((benchmark.headline, *(name for name in stages if name in measured)))


def _column(dataset: str, metric: str, entries: Sequence[Entry]) -> Column:
    kind = _known(entries).get(metric) or DEFINITIONS.get(metric.partition("[")[0])
    if not kind:
        return Column(dataset=dataset, metric=metric)
    return Column(dataset=dataset, metric=metric, unit=kind.unit, better=kind.better)


def _cell(system: str, column: Column, entry: Entry | None) -> TableCell:
    fields: dict[str, Any] = {"system": system, "dataset": column.dataset, "metric": column.metric}
    if not entry:
        return TableCell(**fields, status="not run", reason="there is no such run")
    if not entry.run:
        return TableCell.model_validate(fields | {"status": entry.status, "reason": entry.reason})
    figures = entry.run.report.metrics
    figure = figures.get(column.metric)
    if figure and figure.value is not None:
        return TableCell(
            **fields, status="measured", **figure.model_dump(include={"value", "low", "high", "n"})
        )
    whole = figure or figures.get(column.metric.partition("[")[0])
    return TableCell(
        **fields, status="not measured", reason=(whole and whole.reason) or "the run has no such items"
    )


def _mark(cells: dict[str, TableCell], column: Column, runs: dict[str, Finished]) -> list[str]:
    """Puts the marks on one column's cells. Gives the notes that they need."""
    sign = 1 if column.better == "higher" else -1
    scores = {system: sign * cell.value for system, cell in cells.items() if cell.value is not None}
    if len(scores) < 2:  # the best of one says nothing
        return []
    top = max(scores.values())
    best = [system for system, score in scores.items() if top - score <= _ROUNDING]
    notes, tests = [], {}
    where = f"{column.metric} on {column.dataset}"
    for system in (system for system in scores if system not in best):
        if found := [each for leader in best if (each := _test(runs[system], runs[leader], column))]:
            tests[system], cut_off = max(found)  # several may share the best value, on different items
            if cut_off:
                notes.append(
                    f"In the tests of {where}, gains that come only from returning fewer results do not count."
                )
        else:
            notes.append(f"{where} allows no paired test, so others may be as good as its best.")
    for system in best:
        cells[system] = cells[system].model_copy(update={"mark": "best"})
    for system, p in zip(tests, holm(list(tests.values())), strict=True):
        cells[system] = cells[system].model_copy(
            update={"mark": "tied" if p >= SIGNIFICANT else None, "p": p}
        )
    return notes


def _test(run: Finished, best: Finished, column: Column) -> tuple[float, bool] | None:
    """The p of the best's lead, and whether some of that lead was set aside."""
    if not best.data.definition(column.metric):
        return None
    paired = pair(run.data, best.data, column.metric)
    if not paired.difference:
        return None
    leads = (paired.difference.value > 0) == (column.better == "higher")
    return paired.difference.p if leads else 1.0, bool(paired.cut_off)


def _notes(dataset: str, runs: dict[str, Finished]) -> Iterator[str]:
    """The benchmark's notes, and what the runs' own reports warn of. What holds for all is said once."""
    systems: dict[str, list[str]] = {}
    for system, run in runs.items():
        settings = run.report.settings
        for note in filter(None, (*settings["notes"], settings["shard"], *run.report.warnings)):
            systems.setdefault(note, []).append(system)
    for note, some in systems.items():
        yield f"{dataset}: {note}" if len(some) == len(runs) else f"{', '.join(some)} on {dataset}: {note}"


def _run(entry: Entry) -> TableRun:
    fields = {
        "system": entry.system,
        "dataset": entry.dataset,
        "status": entry.status,
        "reason": entry.reason,
    }
    if run := entry.run:
        origin = run.manifest.origin.run if run.manifest.origin else {}
        return TableRun.model_validate(
            fields
            | {"settings": run.report.settings, "adapter_hash": run.manifest.system.source_hash}
            | {"users": tuple(run.manifest.data.users)}
            | {"given": {key: origin[key] for key in ("users", "sample", "seed") if key in origin}}
        )
    return TableRun.model_validate(fields)
