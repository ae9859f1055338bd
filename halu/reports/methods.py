"""The exact set-up of a table's runs, as a paragraph for a paper's methods."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from halu.analysis.results_table import ResultsTable, TableRun
from halu.analysis.run_summary import RunSummary
from halu.analysis.statistics import FEWEST_USERS_AS_CLUSTERS
from halu.config import STAGES
from halu.recording.selection import is_generated
from halu.records.manifest import EXTRACTIVE_READER, IMPORTED, SYSTEM_READER
from halu.reports.overview import judge_agreement
from halu.reports.wording import counted, inert, listed

_ELSEWHERE = "the harness that recorded the run"
_MOST_NAMED = 5  # users
_STATISTICS = (
    "Intervals are at 95% and allow for items that fail together: the cluster is the user where there are "
    f"{FEWEST_USERS_AS_CLUSTERS} or more, and else the session. Shares have Wilson intervals on the effective count, "
    "and other figures a cluster bootstrap with a fixed seed. Where all of a metric's items lie in one session, they "
    "are taken as independent, and a mean score has a Wilson interval too."
)
_TESTS = (
    "Each system was tested against the best of its column, paired item by item and two-sided, "
    "with Holm's correction within the column and a level of 0.05."
)


@dataclass(frozen=True)
class _Run:
    names: TableRun
    settings: RunSummary


def methods(table: ResultsTable) -> str:
    return inert(" ".join(_sentences(table))) + "\n"


def _sentences(table: ResultsTable) -> Iterator[str]:
    runs = [_Run(run, run.settings) for run in table.runs if run.settings]
    datasets = list(dict.fromkeys(run.names.dataset for run in runs))
    systems = list(dict.fromkeys(run.names.system for run in runs))
    if runs:
        versions = listed(list(dict.fromkeys(run.settings["versions"].get("halu", "?") for run in runs)))
        days = sorted({recorded[:10] for run in runs if (recorded := run.settings["recorded"])})
        when = f", recorded {' to '.join(dict.fromkeys((days[0], days[-1])))}" if days else ""
        distinct = len({run.settings["system"] for run in runs})
        set_ups = f" in {len(systems)} set-ups" * (len(systems) > distinct)
        yield (
            f"We evaluated {counted(distinct, 'memory system')}{set_ups} on {counted(len(datasets), 'data set')} "
            f"with halu {versions}{when}."
        )
    alike: dict[str, list[str]] = {}
    for system in systems:
        alike.setdefault(_each([run for run in runs if run.names.system == system], _system), []).append(
            system
        )
    for what, names in alike.items():
        if names[1:]:
            yield f"The systems {listed(names)} are {what}."
        elif what.startswith(f"{names[0]} "):
            yield f"We ran {what}."
        else:
            yield f"The system {names[0]} is {what}."
    for dataset in datasets:
        own = [run for run in runs if run.names.dataset == dataset]
        data = _each(own, _data)
        yield (
            f"The data was {data}."
            if data.startswith(f"{dataset} ")
            else f"The data set {dataset} is {data}."
        )
        yield f"On it, a question's context had {_each(own, _memories)}."
        yield f"Its size was {_each(own, _characters)}."
        yield from dict.fromkeys(note for run in own for note in run.settings["notes"])
    if runs:
        yield f"Questions were answered by {_each(runs, _reader)}."
        yield f"The judge was {_each(runs, _judge)}."
        yield from dict.fromkeys(filter(None, (judge_agreement(run.settings) for run in runs)))
        yield f"Each run was recorded {_each(runs, _passes)}."
        yield _STATISTICS
    if any(cell.p is not None for cell in table.cells):
        yield _TESTS
    for run in table.runs:
        if not run.settings:
            yield f"There is no result for {run.system} on {run.dataset} ({run.status})."


def _each(runs: Sequence[_Run], spell: Callable[[_Run], str]) -> str:
    """What most runs have, and then the exceptions by name."""
    groups: dict[str, list[_Run]] = {}
    for run in runs:
        groups.setdefault(spell(run), []).append(run)
    usual, *others = sorted(groups, key=lambda text: -len(groups[text]))
    return "; ".join([usual, *(f"{_named(groups[text], runs)}, {text}" for text in others)])


def _named(some: Sequence[_Run], runs: Sequence[_Run]) -> str:
    """By system or by data set, where that picks out exactly these."""
    for word, key in (("for", "system"), ("on", "dataset")):
        names = list(dict.fromkeys(getattr(run.names, key) for run in some))
        if sum(getattr(run.names, key) in names for run in runs) == len(some):
            return f"{word} {listed(names)}"
    return "for " + listed([f"{run.names.system} on {run.names.dataset}" for run in some])


def _pairs(values: Mapping[str, Any]) -> list[str]:
    """Nested settings as `a.b=1`, without those that are not set."""
    found = []
    for key, value in values.items():
        if isinstance(value, Mapping):
            found += [f"{key}.{inner}" for inner in _pairs(value)]
        elif value not in (None, "", []):
            found.append(
                f"{key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            )
    return found


def _details(*parts: object) -> str:
    return f" ({', '.join(map(str, given))})" if (given := list(filter(None, parts))) else ""


def _system(run: _Run) -> str:
    settings, adapter = run.settings, run.names.adapter_hash
    version, options = settings["system_version"], _pairs(settings["options"])
    described = _pairs(
        {key: value for key, value in settings["system_description"].items() if key != "version"}
    )
    details = _details(
        version and f"version {version}",
        adapter and f"adapter hash {adapter}",
        *(each for each in described if each not in options),
    )
    return settings["system"] + (f" with {listed(options)}" if options else "") + details


def _data(run: _Run) -> str:
    settings, given = run.settings, run.names.given
    name, users = settings["dataset"], counted(settings["users"], "user")
    last = name.rpartition(":")[2] if name.count(":") > 1 else ""
    seed = is_generated(name) and f"generated with seed {last if last.isdecimal() else 0}"
    errata = settings["errata_sha256"] and f"errata with SHA-256 {settings['errata_sha256'][:12]}"
    details = _details(settings["benchmark"], seed, f"SHA-256 {settings['dataset_sha256'][:12]}", errata)
    if given.get("sample") == settings["users"]:
        among = f" from the first {given['users']:,}" if "users" in given else ""
        users += f" drawn at random{among} with seed {given['seed']}"
    elif given.get("users") == settings["users"]:
        users = f"the first {users.removeprefix('1 ')}"
    users += f" ({listed(ids)})" if (ids := run.names.users) and len(ids) <= _MOST_NAMED else ""
    sessions = (
        f", each cut to its first {counted(settings['sessions'], 'session')}" if settings["sessions"] else ""
    )
    return f"{name}{details}, of which we used {users}{sessions}"


def _memories(run: _Run) -> str:
    k, sweep = run.settings["k"], run.settings["sweep"]
    again = f", and each question was asked again at {listed(sweep)}" if sweep else ""
    return f"at most k={k} memories{again}" if k else f"the memories chosen by {_ELSEWHERE}"


def _characters(run: _Run) -> str:
    most = run.settings["context_chars"]
    return f"at most {most:,} characters" if most else f"chosen by {_ELSEWHERE}"


def _reader(run: _Run) -> str:
    name = run.settings["reader"]
    if "qa" not in run.settings["stages"]:
        return "no reader"
    known = {
        SYSTEM_READER: "the system itself",
        EXTRACTIVE_READER: "halu's extractive reader, which uses no LLM",
        IMPORTED: _ELSEWHERE,
    }
    return known.get(name) or f"the reader {name}{_details(*_pairs(run.settings['reader_description']))}"


def _judge(run: _Run) -> str:
    settings = run.settings
    described = {key: value for key, value in settings["judge_description"].items() if key != "name"}
    return f"{settings['judge']}{_details('version ' + str(settings['judge_version']), *_pairs(described))}"


def _passes(run: _Run) -> str:
    repeats, stages, jobs = run.settings["repeats"], run.settings["stages"], run.settings["jobs"]
    text = "once" if repeats == 1 else f"{repeats} times and averaged per item"
    text += "" if len(stages) == len(STAGES) else f", with only {listed(stages)} of the stages"
    return text + (f", with up to {jobs} users side by side" if jobs > 1 else "")
