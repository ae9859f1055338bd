"""Writing a sheet of cases for a person, or a stronger model, to label."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from halu.analysis.baseline import read_baseline
from halu.analysis.default_rules import GATED
from halu.analysis.definitions import DEFINITIONS, HEADLINES
from halu.analysis.pairing import pair
from halu.api.keywords import checked_keywords
from halu.api.results import Reviews, Run, RunLike, load
from halu.config import ConfigLike
from halu.errors import InputError, suggest
from halu.formats.problems import Problem
from halu.judges.contract import Judge, JudgeLike, verdicts_on
from halu.judges.registry import open_judge
from halu.progress import Progress, silent
from halu.records.usage import Usage
from halu.reviews.by_model import to_label, with_label_from
from halu.reviews.cases import item_of
from halu.reviews.choosing import Picked, distinct_rows, least_sure, random_rows, unlabelled
from halu.reviews.dependence import is_mean_rate
from halu.reviews.merging import merged, with_whole_cases
from halu.reviews.samples import RandomSample
from halu.reviews.sheet import ReviewSheet, Row, read_sheets, write_sheet
from halu.runs.folder import RunFolder

log = logging.getLogger("halu")

_SAMPLED_BY_DEFAULT = ("update.accuracy", *HEADLINES)  # the first that the judge had a say in


@checked_keywords
def review(
    run: RunLike,
    out: str | Path,
    *,
    metric: str | Sequence[str] = (),
    sample: int = 100,
    seed: int = 0,
    unsure: bool = False,
    baseline: RunLike | None = None,
    by: JudgeLike | None = None,
    reviews: Reviews = None,
    judge: str | None = None,
    config: ConfigLike = None,
    progress: Progress = silent,
) -> ReviewSheet:
    """Write a sheet with a random `sample` of each metric's items. `halu.load(run, reviews=out)` applies it.

    With `unsure`, or with a `baseline`, it has that many cases instead: those that the judge was least sure
    of, or those on which the two runs differ. `by` is a judge that fills in the labels. What was filled in
    before, in `out` or in `reviews`, is kept.
    """
    if unsure and baseline:
        raise InputError("--unsure and --baseline pick different cases. Give one, and then the other.")
    if sample < 0 or seed < 0:
        raise InputError("--sample and --seed cannot be negative.")
    out, opened = Path(out), load(run, judge=judge, config=config, reviews=reviews)
    names = [_rate(opened, name) for name in ([metric] if isinstance(metric, str) else metric)]
    model = _model(opened, by) if by else None
    if _holds_work(out):
        opened = load(opened, reviews=[*opened.reviews, out])
    folder = RunFolder(opened.path)
    known = with_whole_cases(opened.review_rows, folder, opened.reviewed_judge)
    if not sample:
        new = []
    elif baseline:
        names = names or _gated(opened)
        new = distinct_rows(_deciding(baseline, opened, names), sample)
    elif unsure:
        items = {name: opened.unreviewed.data.items(name)["item"].to_list() for name in names}
        new = least_sure(_unlabelled(opened, items if names else None), sample)
    else:
        new = _random(opened, names, sample, seed)
        names = list(dict.fromkeys(row.sample.metric for row in new if row.sample))
    rows = merged(known, new)
    write_sheet(out, rows)  # before anything is paid for, in case it cannot be written
    empty, undecided = sum(not row.label for row in rows), Counter[str]()
    if model:
        undecided = _fill(model, rows, out, progress)
    left = sum(not row.label for row in rows)
    return ReviewSheet(
        path=out,
        metrics=tuple(names),
        chosen=len(new),
        rows=len(rows),
        unlabelled=left,
        model_labelled=empty - left,
        undecided=undecided,
        usage=model.usage() if model else Usage(),
    )


def _holds_work(out: Path) -> bool:
    """Whether somebody has filled in anything. A file that is no sheet is an error, and is left alone."""
    if out.suffix.lower() in (".xls", ".ods", ".json", ".jsonl") or str(out) == "-":
        raise InputError(f"--out {out}: a sheet is a .csv, .tsv or .xlsx file.")
    if not out.is_file() or not out.stat().st_size:
        return False

    def refuse(problem: Problem) -> None:
        raise InputError(f"{problem.place}: this is no review sheet, and writing the workbook would lose it.")

    try:
        return any(row.filled_in for row in read_sheets([out], refuse))
    except InputError as error:
        raise InputError(f"{error} The file was left as it is: mend it, or choose another --out.") from None


def _rate(run: Run, name: str) -> str:
    """The metric or slice as reports spell it."""
    figures = run.unreviewed.report.metrics
    rates = {
        each.casefold(): each
        for each in figures
        if (definition := DEFINITIONS.get(each.partition("[")[0])) and is_mean_rate(definition)
    }
    if not (found := rates.get(name.strip().casefold())):
        problem = "is no mean over items, so it has none to review" if name in figures else "is no metric"
        raise InputError(f"{name!r} {problem}.{suggest(name, rates.values())}")
    if reason := run.unreviewed.data.why_unmeasured(DEFINITIONS[found.partition("[")[0]]):
        raise InputError(f"{found} is not measured in {run.path}: {reason}.")
    return found


def _random(run: Run, names: Sequence[str], size: int, seed: int) -> list[Row]:
    def drawn(name: str) -> list[Row]:
        sample = RandomSample(name, seed)
        rows = random_rows(RunFolder(run.path), run.reviewed_judge, sample, size, run.review_rows)
        if 0 < (items := len({item_of(row.key) for row in rows})) < size:
            log.info("The judge decided only %d items of %s, so the sample has them all.", items, name)
        return rows

    samples = {name: drawn(name) for name in names}
    if not names:
        measured = (
            name for name in _SAMPLED_BY_DEFAULT if not run.unreviewed.data.why_unmeasured(DEFINITIONS[name])
        )
        samples["the headline metrics"] = next(filter(None, map(drawn, measured)), [])
    if lacking := [name for name, rows in samples.items() if not rows]:
        raise InputError(
            f"There is nothing to review: no item of {lacking[0]} rests on a judge's label in {run.path}. "
            "The items are unscored, or comparing texts settled them."
        )
    return [row for rows in samples.values() for row in rows]


def _gated(run: Run) -> list[str]:
    """The rates that halu.toml holds to a baseline, or else those of the default rules."""
    named = [*run.config.gate.max_drop, *run.config.gate.min_gain] or GATED
    return [name for name in named if (own := DEFINITIONS.get(name.partition("[")[0])) and is_mean_rate(own)]


def _deciding(baseline: RunLike, run: Run, names: Sequence[str]) -> list[Picked]:
    """Items that got worse come first. A wrong verdict in the baseline makes a change too, if it has its cases."""
    sides = [run]
    if not Path(baseline).is_file():
        sides.append(
            load(baseline, judge=run.reviewed_judge.versioned, config=run.config, reviews=run.reviews)
        )
    before = sides[1].data if sides[1:] else read_baseline(Path(baseline))
    pairs = {name: pair(before, run.data, name) for name in names}
    if all(each.difference is None for each in pairs.values()):
        raise InputError(
            f"{run.path} and {Path(baseline)} share no items of {', '.join(names) or 'any rate'}."
        )
    worse = {item for each in pairs.values() for item in each.worse}
    moved = {name: (*each.worse, *each.better) for name, each in pairs.items()}
    picked = [each for side in sides for each in _unlabelled(side, moved)]
    return sorted(picked, key=lambda each: (item_of(each.key) not in worse, each.sureness))


def _unlabelled(run: Run, items: Mapping[str, Collection[str]] | None) -> Iterator[Picked]:
    whole: defaultdict[str, list[str]] = defaultdict(list)
    for name, own in (items or {}).items():
        whole[name.partition("[")[0]] += own
    return unlabelled(RunFolder(run.path), run.reviewed_judge, run.review_rows, items and whole)


def _model(run: Run, by: JudgeLike) -> Judge:
    # Weights in halu.toml are for the run's own judge.
    model = open_judge(run.config.judge.model_copy(update={"weights": None}), by)
    if (model.name, model.version) == (run.reviewed_judge.name, run.reviewed_judge.version):
        raise InputError(
            f"{model.name} judged this run, and cannot review itself. Give --by a stronger model."
        )
    model.prepare()
    return model


def _fill(model: Judge, rows: list[Row], out: Path, progress: Progress) -> Counter[str]:
    """Gives the reasons for the labels that it could not get. Those that it got are kept, whatever happens."""
    cases, undecided = to_label(rows), Counter[str]()
    positions = list(cases)
    try:
        with progress(f"Labelling ({model.name})", len(cases)) as advance:
            for index, verdict in verdicts_on(model, list(cases.values())):
                rows[positions[index]] = with_label_from(model.name, verdict, rows[positions[index]])
                undecided.update([] if verdict.label else [verdict.unscored or "no reason was given"])
                advance(1)
    finally:
        write_sheet(out, rows)
    return undecided
