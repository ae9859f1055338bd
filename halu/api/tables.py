"""A table of results over studies and runs."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Literal, get_args

from halu.analysis.own_metrics import Asked, Metrics
from halu.analysis.results_table import ResultsTable, results_table
from halu.analysis.table_entries import Entry, Finished, with_own_metrics
from halu.api.gating import labels
from halu.api.keywords import checked_keywords, several
from halu.api.results import Run, load, too_many_unscored
from halu.config import Config, ConfigLike, load_config
from halu.errors import InputError
from halu.plugins.loading import stored_name
from halu.reports import terminal
from halu.reports.latex import table_latex
from halu.reports.methods import methods
from halu.reports.naming import system_name
from halu.reports.results_table import table_csv, table_document, table_markdown
from halu.reports.wording import counted
from halu.runs.folder import RunFolder
from halu.studies.folder import Cell, StudyFolder

Source = str | PathLike[str]  # a study, a run, or the folder of either
Format = Literal["text", "json", "markdown", "csv", "latex", "methods"]

_SETUP = ("k", "context_chars", "reader")


class Table(ResultsTable):
    """Systems down, data sets and metrics across. `cells` has the figures, and `print` shows them."""

    def render(self, format: Format = "text") -> str:
        """As `halu table --format` prints it."""
        renderers: dict[str, Callable[[Table], str]] = {
            "text": lambda table: terminal.render(table_document(table)),
            "json": lambda table: table.model_dump_json(indent=2, ensure_ascii=True) + "\n",
            "markdown": table_markdown,
            "csv": table_csv,
            "latex": table_latex,
            "methods": methods,
        }
        if format not in renderers:
            raise InputError(f"format is one of {', '.join(get_args(Format))}, not {format!r}.")
        return renderers[format](self)

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        sizes = (("system", self.systems), ("data set", self.datasets), ("column", self.columns))
        return f"<Table: {', '.join(counted(len(each), noun) for noun, each in sizes)}>"

    def _repr_html_(self) -> str:
        from halu.reports.html.study import table_display

        return table_display(self)


@checked_keywords
def table(
    *sources: Source | Sequence[Source],
    metrics: Metrics = (),
    judge: str | None = None,
    config: ConfigLike = None,
) -> Table:
    """Studies or runs as one table, with intervals. It marks each column's best, and those as good within noise.

    `metrics` are names or functions (see `halu.metric`): by default each benchmark's own headline and the stage
    metrics. `judge` chooses among the runs' verdicts. A run that failed or is unfinished has no figures, and its
    cells say so. The result's `render` gives text, Markdown, CSV, JSON, LaTeX or a paragraph of methods.
    """
    given = [one for each in sources for one in several(each)]
    if not given:
        raise InputError("A table needs a study's folder, or run folders.")
    wanted = several(metrics)
    asked = Asked(wanted)
    entries = with_own_metrics(list(entries_of(given, judge, load_config(config)).values()), asked)
    return Table(**dict(results_table(entries, list(asked.by_name(dict.fromkeys(wanted))))))


def why_unfinished(run: Run) -> str | None:
    """What would make `halu run` exit with 3."""
    if reason := run.report.incomplete_because:
        failures = (user.last_failure() for each in RunFolder(run.path).repeats for user in each.unfinished)
        failure = next(filter(None, failures), None)
        cause = f" ({failure.hook if run.redact else failure.error})" if failure else ""
        return reason.partition(";")[0] + cause
    if unscored := too_many_unscored(run):
        return f"{unscored:,} items are unscored"
    return None


def entries_of(sources: Sequence[Source], judge: str | None, config: Config) -> dict[Path, Entry]:
    """By run folder, and named so that no two share a place in the table."""
    entries: dict[Path, Entry] = {}
    plain: dict[Path, Run] = {}
    for source in sources:
        if not isinstance(source, Run) and (cells := dict(_study_entries(Path(source), judge, config))):
            entries |= cells
        else:
            opened = source if isinstance(source, Run) else load(Path(source), config=config)
            plain[opened.path.resolve()] = load(opened, judge=judge)
    named = {entry.run.manifest.data.sha256: entry.dataset for entry in entries.values() if entry.run}
    entries.update(_named(plain, named))
    places = Counter((entry.dataset, entry.system) for entry in entries.values())
    doubled = [path for path, entry in entries.items() if places[entry.dataset, entry.system] > 1]
    for path, label in zip(doubled, _folder_labels(doubled), strict=True):
        entries[path] = replace(entries[path], system=f"{entries[path].system} ({label})")
    return entries


def _folder_labels(paths: Sequence[Path]) -> list[str]:
    """The studies' names, for the same cells of several studies."""
    studies = [path.parents[1].name if len(path.parents) > 1 else "" for path in paths]
    cells = {(study, *path.parts[-2:]) for study, path in zip(studies, paths, strict=True)}
    in_studies = len(cells) == len(paths) and all(StudyFolder(path.parent.parent).started for path in paths)
    return studies if in_studies else labels(paths)


def _study_entries(path: Path, judge: str | None, config: Config) -> Iterator[tuple[Path, Entry]]:
    """The cells at or under this folder, if it is a study's or lies in one."""
    path = path.resolve()
    for study in map(StudyFolder, (path, path.parent, path.parent.parent)):
        if study.started:
            record = study.read()
            priced = config.model_copy(update={"prices": record.prices | config.prices})
            for cell in record.cells:
                if (folder := study.run_of(cell)).is_relative_to(path):
                    yield folder, _cell_entry(cell, RunFolder(folder), judge or record.judge, priced)
            return


def _cell_entry(cell: Cell, folder: RunFolder, judge: str, config: Config) -> Entry:
    blank = Entry(cell.system, cell.dataset, cell.benchmark, "not run", "the same `halu study` runs it")
    if cell.state == "failed":
        return replace(blank, status="failed", reason=(cell.error or "").rstrip("."))
    if cell.state == "waiting" or not folder.started:
        return blank
    try:
        judged = folder.manifest.judge_named(stored_name(judge))
        entry = _entry(Run(folder.path, judge if judged else None, config))
    except InputError as error:  # one damaged run must not hide the others
        return replace(blank, status="failed", reason=str(error).rstrip("."))
    if entry.run and not judged:
        return replace(blank, status="unfinished", reason=f"it has no verdicts from {judge}")
    return replace(entry, system=cell.system, dataset=cell.dataset, varied=tuple(cell.varied))


def _entry(run: Run) -> Entry:
    manifest = RunFolder(run.path).manifest
    entry = Entry(manifest.system.name, manifest.data.name, manifest.data.benchmark, "finished")
    if reason := why_unfinished(run):
        return replace(entry, status="unfinished", reason=reason)
    return replace(entry, run=Finished(manifest, run.report, run.data, run.items_with_texts))


def _named(runs: dict[Path, Run], in_studies: dict[str, str]) -> Iterator[tuple[Path, Entry]]:
    """Runs of no study go by their data's and system's names, and by whatever tells those of one name apart.

    `in_studies` has the studies' own names for data, by its hash, so that a rerun stands under its cell.
    """
    every = [run.report.settings for run in runs.values()]
    datasets = {each["dataset_sha256"]: each["dataset"] for each in reversed(every)} | in_studies
    namesakes = Counter(datasets.values())
    places = [(each["dataset_sha256"], system_name(each, every)) for each in every]
    for (path, run), own, (sha256, system) in zip(runs.items(), every, places, strict=True):
        # k has a default by data set, and so tells runs apart only within one.
        rivals = [other for other, place in zip(every, places, strict=True) if place == (sha256, system)]
        setup = [f"{key}={own.get(key)}" for key in _SETUP if any(r.get(key) != own.get(key) for r in rivals)]
        dataset = datasets[sha256] + f" ({sha256[:6]})" * (namesakes[datasets[sha256]] > 1)
        yield (
            path,
            replace(_entry(run), system=system + f" ({', '.join(setup)})" * bool(setup), dataset=dataset),
        )
