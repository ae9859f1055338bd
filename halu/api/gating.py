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
from halu.analysis.gate import GateResult, RuleKind, WayOn, check_limit, parse_rule
from halu.analysis.margins import Plan, Plans
from halu.analysis.own_metrics import Asked, Metrics, Source, with_own_figures
from halu.analysis.run_data import RunData
from halu.analysis.run_summary import cap_note
from halu.analysis.summary import Report, summarise
from halu.api.keywords import several
from halu.api.results import Reviews, Run, RunLike, load
from halu.config import ConfigLike, load_config
from halu.errors import IncompleteError, InputError
from halu.files import read_json_values
from halu.progress import Progress, silent
from halu.reports import terminal
from halu.reports.gate import gate_document
from halu.reports.wording import inert
from halu.runs.folder import RunFolder

Limits = Mapping[Any, float | str]  # by a metric's name, or by a function that is one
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

    A function may stand in place of a metric's name: see `halu.metric`. Against a baseline file, which has no
    texts, such a rule gives no verdict.
    """
    opened = load(run, judge=judge, config=config, redact=redact, reviews=reviews)
    given = dict(zip(_KINDS, (min, max, max_drop, min_gain), strict=True))
    asked = Asked(key for limits in given.values() if isinstance(limits, Mapping) for key in limits)
    settings = opened.config.gate.override(
        **{kind: asked.by_name(limits) for kind, limits in given.items()},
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
    baselines, ways_on = list[Source](), list[WayOn]()
    if source and compares:
        baselines.append(_baseline(source, opened))
        before = baselines[0][0]
        if before.settings["judge_version"] != opened.data.settings["judge_version"]:
            from halu.api.judge_versions import across_versions, under_the_judge_of  # and so all of judging

            ways_on += across_versions(Path(source), before, opened)
            opened = under_the_judge_of(before, opened, progress)
    data, *earlier = asked.added_to([(opened.data, opened.items_with_texts), *baselines])
    report = with_own_figures(opened.report, data)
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
    if earlier:
        against = AgainstBaseline(earlier[0], data, report.metrics, opened.config.prices)
        found = against.under(changes) if changes else against.under_the_default_rules(_saved(settings.plan))
    return GateResult(
        checks=[*limits, *found.checks],
        fell=found.fell,
        notes=[
            *_notes_on(report, against_a_file=bool(earlier) and Path(source or "").is_file()),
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
    baseline: RunLike | Sequence[RunLike],
    *runs: RunLike | Sequence[RunLike],
    metrics: Metrics = (),
    judge: str | None = None,
    config: ConfigLike = None,
    redact: bool = False,
    reviews: Reviews = None,
) -> Comparison:
    """Runs side by side, each paired with the first, which may also be a baseline file.

    `metrics` are names or functions (see `halu.metric`): by default the headline ones and the benchmark's own.
    Each gives one of the `deltas` for each run, or else `untested` says why not.
    """
    if not (every := [run for each in (baseline, *runs) for run in several(each)]):
        raise InputError("There is nothing to compare: give the runs.")
    given = to_compare(every, judge=judge, config=config, redact=redact, reviews=reviews)
    asked = Asked(several(metrics))
    found = dict(zip(names := labels(given), measured(given, asked, config), strict=True))
    reports = {name: report for name, (_, report) in found.items()}
    files = [name for name, source in zip(names, given, strict=True) if isinstance(source, Path)]
    runs_data = {name: data for name, (data, _) in found.items()}
    return compare_runs(runs_data, reports, asked.resolved(reports.values()), files)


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


def measured(
    given: Sequence[Run | Path], asked: Asked, config: ConfigLike = None
) -> list[tuple[RunData, Report]]:
    """Each run or baseline file, with the user's own metrics added."""
    sources: list[Source] = [
        (each.data, each.items_with_texts) if isinstance(each, Run) else (read_baseline(each), None)
        for each in given
    ]
    reports = [
        each.report if isinstance(each, Run) else summarise(data, load_config(config).prices)
        for each, (data, _) in zip(given, sources, strict=True)
    ]
    return [
        (data, with_own_figures(report, data))
        for data, report in zip(asked.added_to(sources), reports, strict=True)
    ]


def labels(runs: Sequence[RunLike]) -> list[str]:
    """A short name for each run that reads unlike every other: as much of the end of its path as that takes."""
    paths = [Path(run).resolve() for run in runs]
    for depth in range(1, max((len(path.parts) for path in paths), default=0)):
        names = ["/".join(path.parts[1:][-depth:]) for path in paths]
        if len(set(map(inert, names))) == len(paths):
            return names
    return [f"{path.name} ({number})" for number, path in enumerate(paths, 1)]


def _baseline(source: RunLike, run: Run) -> Source:
    if Path(source).is_file():
        return read_baseline(Path(source)), None
    if not Path(source).exists():
        raise InputError(
            f"The baseline {Path(source)} does not exist. `halu export RUN --format baseline` makes one."
        )
    # If it lacks the run's judge, the gate gives that as its reason.
    name, known = run.data.settings["judge"], RunFolder(Path(source)).manifest.judge_named
    judge = next(filter(known, (f"{name}@{run.data.settings['judge_version']}", str(name))), None)
    opened = load(source, judge=judge, config=run.config, reviews=run.reviews)
    return opened.data, opened.items_with_texts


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
