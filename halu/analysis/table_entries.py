"""What goes into a table of results: a run of one system on one data set, and whether it is like the others."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from halu.analysis.own_metrics import Asked, with_own_figures
from halu.analysis.run_data import RunData
from halu.analysis.summary import Report
from halu.files import short_hash
from halu.records.manifest import Manifest

Progress = Literal["finished", "unfinished", "failed", "not run"]


@dataclass(frozen=True)
class Finished:
    manifest: Manifest
    report: Report
    data: RunData
    items: Callable[[], pl.DataFrame]  # for a user's own metric


@dataclass(frozen=True)
class Entry:
    system: str
    dataset: str
    benchmark: str | None
    status: Progress
    reason: str | None = None  # why it is not finished
    run: Finished | None = None  # None unless it is: part of a run is no score
    varied: tuple[str, ...] = ()  # the settings that its study varies on purpose


def with_own_metrics(entries: Sequence[Entry], asked: Asked) -> list[Entry]:
    added = iter(asked.added_to([(entry.run.data, entry.run.items) for entry in entries if entry.run]))

    def measured(run: Finished, data: RunData) -> Finished:
        return replace(run, data=data, report=with_own_figures(run.report, data))

    return [replace(entry, run=measured(entry.run, next(added))) if entry.run else entry for entry in entries]


def _judge(run: Finished) -> str:
    return f"{run.report.settings['judge']}@{run.report.settings['judge_version']}"


def _judge_in_full(run: Finished) -> str:
    return f"{_judge(run)}, set-up {short_hash(run.report.settings['judge_description'])[:6]}"


def _data(run: Finished) -> str:
    data = run.manifest.data
    sessions = f" with {data.sessions} sessions" if data.sessions else ""
    return (
        f"{len(data.users)} user{'s' * (len(data.users) != 1)}{sessions} (hash {short_hash(data.users)[:6]})"
    )


def _reader_in_full(run: Finished) -> str:
    setup = run.manifest.setup
    return f"{setup.reader}, set-up {short_hash(setup.reader_description)[:6]}"


def _adapter(run: Finished) -> str:
    system = run.manifest.system
    return f"adapter {system.source_hash}, version {system.version or 'not declared'}"


Spelling = Callable[[Finished], object]

# Each with its spellings, the plainest first. Figures that differ in one of these are of different things.
_INCOMPARABLE: dict[str, Sequence[Spelling]] = {"the data": [_data], "the judge": [_judge, _judge_in_full]}
# These move the figures too, and an ablation varies them on purpose.
_SETUP: dict[str, Sequence[Spelling]] = {
    "the reader": [lambda run: run.manifest.setup.reader, _reader_in_full],
    "k": [lambda run: run.manifest.setup.k],
    "context_chars": [lambda run: run.manifest.setup.context_chars],
    "the number of repeats": [lambda run: run.manifest.repeats],
}


def _differing(runs: Sequence[tuple[str, Finished]], spellings: Sequence[Spelling]) -> str | None:
    """Such as `5 for a; 20 for b, c`."""
    for spell in spellings:
        names: dict[object, list[str]] = {}
        for name, run in runs:
            names.setdefault(spell(run), []).append(name)
        if len(names) > 1:
            return "; ".join(f"{value or 'not known'} for {', '.join(each)}" for value, each in names.items())
    return None


def _by_system(entries: Sequence[Entry]) -> list[tuple[str, Finished]]:
    return [(entry.system, entry.run) for entry in entries if entry.run]


def incomparable(entries: Sequence[Entry]) -> Iterator[str]:
    """Why one data set's entries cannot be ranked."""
    for what, spellings in _INCOMPARABLE.items():
        if found := _differing(_by_system(entries), spellings):
            yield f"{what} differs, so no best is marked: {found}."


def uneven(entries: Sequence[Entry]) -> Iterator[str]:
    """What else differs among one data set's entries. An ablation need only include the value that the rest have."""
    for what, spellings in _SETUP.items():
        ablated, rest = (
            {spellings[-1](e.run) for e in entries if e.run and (what.split()[-1] in e.varied) == varies}
            for varies in (True, False)
        )
        if len(rest) <= 1 and rest <= ablated:
            continue
        if found := _differing(_by_system(entries), spellings):
            yield f"{what} differs, so differences are not the system's alone: {found}."


def unlike_itself(entries: Sequence[Entry]) -> Iterator[str]:
    """What differs along one system's row."""
    runs = [(entry.dataset, entry.run) for entry in entries if entry.run]
    if found := _differing(runs, [_adapter]):
        yield f"is not the same system on every data set: {found}."
