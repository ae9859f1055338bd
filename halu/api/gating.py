"""Gating a release, and comparing runs."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from halu.analysis import margins
from halu.analysis.against_baseline import AgainstBaseline, Tested
from halu.analysis.baseline import read_baseline
from halu.analysis.comparison import Comparison, compare_runs
from halu.analysis.default_rules import GATED
from halu.analysis.definitions import HEADLINES
from halu.analysis.gate import GateResult, RuleKind, WayOn, check_limit, parse_rule, resolve
from halu.analysis.margins import Plan, Plans
from halu.analysis.run_data import RunData
from halu.analysis.run_summary import cap_note
from halu.analysis.summary import Report, summarise
from halu.api.results import Reviews, Run, RunLike, load
from halu.config import ConfigLike, load_config
from halu.errors import IncompleteError, InputError
from halu.files import read_json_values
from halu.progress import Progress, silent
from halu.reports import terminal
from halu.reports.gate import gate_document
from halu.runs.folder import RunFolder

Limits = Mapping[str, float | str]
_KINDS: tuple[RuleKind, ...] = ("min", "max", "max_drop", "min_gain")


def gate(
    run: RunLike,
    *,
    min: Limits | None = None,
    max: Limits | None = None,
    baseline: RunLike | None = None,
    max_drop: Limits | None = None,
    min_gain: Limits | None = None,
    plan: str | Path | None = None,
    allow_inconclusive: bool | None = None,
    judge: str | None = None,
    config: ConfigLike = None,
    redact: bool = False,
    reviews: Reviews = None,
    progress: Progress = silent,
) -> GateResult:
    """Hold a run to limits, as in `min={"update.accuracy": 0.8}`, or to a baseline run or file.

    The rules add to those of `[gate]` in halu.toml. A baseline with no rule gets the default ones, whose margins
    may come from a saved `plan`. The result is true only if the exit code would be 0.
    """
    opened = load(run, judge=judge, config=config, redact=redact, reviews=reviews)
    settings = opened.config.gate.override(
        min=min,
        max=max,
        max_drop=max_drop,
        min_gain=min_gain,
        plan=plan,
        allow_inconclusive=allow_inconclusive,
    )
    source, has_rules = baseline or settings.baseline, any(getattr(settings, kind) for kind in _KINDS)
    compares = bool(settings.max_drop or settings.min_gain or not has_rules)
    if compares and not source:
        raise InputError(
            "--max-drop and --min-gain need --baseline: a run folder or a baseline file."
            if has_rules
            else "A gate needs a rule, such as --min update.accuracy=0.8, or a --baseline, or [gate] in halu.toml."
        )
    if baseline and not compares:
        raise InputError(
            "--baseline needs a rule that uses it, such as --max-drop update.accuracy=0.02, or no rule at all."
        )
    if plan and has_rules:
        raise InputError(
            "A saved plan gives the margins of the default rules, so it goes with no other rule."
        )
    before, ways_on = None, list[WayOn]()
    if source and compares:
        before = _baseline(source, opened)
        if before.settings["judge_version"] != opened.data.settings["judge_version"]:
            from halu.api.judge_versions import across_versions, under_the_judge_of  # and so all of judging

            ways_on += across_versions(Path(source), before, opened)
            opened = under_the_judge_of(before, opened, progress)
    report = opened.report
    rules = [
        parse_rule(kind, name, limit, report.metrics)
        for kind in _KINDS
        for name, limit in getattr(settings, kind).items()
    ]
    changes = [rule for rule in rules if rule.kind in ("max_drop", "min_gain")]
    limits = [
        check_limit(rule, report[rule.metric], report.incomplete_because)
        for rule in rules
        if rule not in changes
    ]
    found = Tested()
    if before:
        against = AgainstBaseline(before, opened.data, report.metrics, opened.config.prices)
        found = against.under(changes) if changes else against.under_the_default_rules(_saved(settings.plan))
    return GateResult(
        checks=[*limits, *found.checks],
        fell=found.fell,
        notes=[
            *_notes_on(report, against_a_file=bool(before) and Path(source or "").is_file()),
            *found.notes,
        ],
        ways_on=ways_on,
        allow_inconclusive=settings.allow_inconclusive,
        settings=report.settings,
    )


def assert_gate(run: RunLike, **rules: Any) -> GateResult:
    """`gate` for a test: raises an AssertionError that says which rule broke, and on which items."""
    __tracebackhide__ = True
    result = gate(run, **rules)
    if not result:
        raise AssertionError(f"halu gate: {result.outcome}\n{terminal.render(gate_document(result))}")
    return result


def plan_gate(first: Run, second: Run, max_drop: Limits | None = None) -> list[Plan]:
    """From two runs of an unchanged system: its noise, and the margins that this data can hold."""
    if first.path.resolve() == second.path.resolve():
        raise InputError("--plan needs two separate runs: one run always agrees with itself.")
    against = AgainstBaseline(first.data, second.data, second.report.metrics, second.config.prices)
    if against.obstacle:
        raise IncompleteError(f"The two runs cannot be paired: {against.obstacle}.")
    given = second.config.gate.override(max_drop=max_drop).max_drop
    rules = [parse_rule("max_drop", name, limit, second.report.metrics) for name, limit in given.items()]
    wanted: dict[str, float | None] = {rule.metric: rule.limit for rule in rules}
    wanted = wanted or dict.fromkeys((*HEADLINES, *GATED))
    plans = [
        found for name, margin in wanted.items() if (found := margins.plan(name, against.pair(name), margin))
    ]
    if not plans:
        raise IncompleteError(f"None of these is measured in both runs: {', '.join(wanted)}.")
    return plans


def compare(
    baseline: RunLike,
    *runs: RunLike,
    metrics: Sequence[str] = (),
    judge: str | None = None,
    config: ConfigLike = None,
    redact: bool = False,
    reviews: Reviews = None,
) -> Comparison:
    """Runs side by side, each paired with the baseline, which may also be a baseline file."""
    given = to_compare((baseline, *runs), judge=judge, config=config, redact=redact, reviews=reviews)
    data, reports, files = {}, {}, []
    for name, source in zip(labels(given), given, strict=True):
        if isinstance(source, Run):
            data[name], reports[name] = source.data, source.report
        else:
            data[name] = read_baseline(source)
            reports[name] = summarise(data[name], load_config(config).prices)
            files.append(name)
    known = {name: figure for report in reports.values() for name, figure in report.metrics.items()}
    names = [
        resolve(name, {key: known[key] for key in known if not key.startswith("cost.")}) for name in metrics
    ]
    return compare_runs(data, reports, names or HEADLINES, files)


def to_compare(
    given: Sequence[RunLike],
    *,
    judge: str | None = None,
    config: ConfigLike = None,
    redact: bool = False,
    reviews: Reviews = None,
) -> list[Run | Path]:
    """Each run loaded, and each baseline file as its path."""
    return [
        Path(source)
        if Path(source).is_file()
        else load(source, judge=judge, config=config, redact=redact, reviews=reviews)
        for source in given
    ]


def labels(runs: Sequence[RunLike]) -> list[str]:
    """A short name for each run that no other of them has."""
    paths = [Path(run).resolve() for run in runs]
    for depth in (1, 2):
        if len(set(names := ["/".join(path.parts[-depth:]) for path in paths])) == len(paths):
            return names
    return [f"{path.name} ({number})" for number, path in enumerate(paths, 1)]


def _baseline(source: RunLike, run: Run) -> RunData:
    if Path(source).is_file():
        return read_baseline(Path(source))
    if not Path(source).exists():
        raise InputError(
            f"The baseline {Path(source)} does not exist. `halu export RUN --format baseline` makes one."
        )
    # If it lacks the run's judge, the gate gives that as its reason.
    name, known = run.data.settings["judge"], RunFolder(Path(source)).manifest.judge_named
    judge = next(filter(known, (f"{name}@{run.data.settings['judge_version']}", str(name))), None)
    return load(source, judge=judge, config=run.config, reviews=run.reviews).data


def _notes_on(report: Report, *, against_a_file: bool) -> Iterator[str]:
    yield from filter(None, (report.settings.get("shard"), cap_note(report.settings)))
    if report.reviews:
        yield f"Reviewed labels changed {report.reviews.changed:,} of the run's verdicts."
        if against_a_file:
            yield "A baseline file has only the labels that `halu export --reviews` put into it."


def _saved(path: Path | None) -> Mapping[str, Plan]:
    if path is None:
        return {}
    try:
        return next(read_json_values(path, data=False)).parse(Plans).metrics
    except (InputError, StopIteration) as error:
        raise InputError(
            f"{path} is not a saved plan. `halu gate --plan RUN RUN --format json --out FILE` makes one."
            + (f" {error}" if str(error) else "")
        ) from error
