"""Reading a run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from halu.analysis.child_runs import control_metrics, sweep_metrics
from halu.analysis.failure_counts import Failure, answers_first, failures_of
from halu.analysis.items import items_of
from halu.analysis.run_data import RunData
from halu.analysis.summary import Report, summarise, warnings_about
from halu.analysis.table_cache import load_tables
from halu.analysis.tables import Tables
from halu.api.keywords import several
from halu.config import STAGES, Config, ConfigLike, load_config
from halu.diagnosis.causes import CAUSES
from halu.errors import InputError, suggest
from halu.records.manifest import JudgeInfo
from halu.runs.folder import RunFolder

if TYPE_CHECKING:  # imported when they are used, so that a plain report need not wait for them
    from halu.analysis.own_metrics import Metrics
    from halu.reviews.reviewed_run import ReviewedRun
    from halu.reviews.sheet import Row

Reviews = str | PathLike[str] | Sequence[str | PathLike[str]] | None


@dataclass(frozen=True)
class Run:
    """A run folder, as seen through one judge's verdicts."""

    path: Path
    judge: str | None = None  # None: the one that finished last
    config: Config = field(default_factory=Config, repr=False)
    recorded: tuple[str, ...] = field(default=(), repr=False)  # the users, by the call that returned this
    redact: bool = False  # keep the conversations' text out of everything shown
    reviews: tuple[Path, ...] = ()  # sheets whose labels take the place of verdicts

    def __fspath__(self) -> str:
        return str(self.path)

    def _repr_html_(self) -> str:
        from halu.reports.short import run_as_html

        return run_as_html(str(self.path), self.report)

    @cached_property
    def report(self) -> Report:
        whole = summarise(
            self.data, self.config.prices, list(warnings_about(self.repeats, redact=self.redact))
        )
        folder, metrics, gaps = RunFolder(self.path), dict(whole.metrics), []
        for name in [*folder.manifest.setup.sweep, *["control"] * folder.manifest.control]:
            data = self._finished(folder.control) if name == "control" else self.data.sweep.get(name)
            if not data:
                gaps.append(f"its child run ({name}) is unfinished; the same `halu run` finishes it")
            elif name == "control":
                metrics.update(control_metrics(self.data, data))
            else:
                metrics.update(sweep_metrics(name, data))
        gap = whole.incomplete_because or next(iter(gaps), None)
        stopped = [
            f"User {user.id} stopped in session {failure.session + 1}: "
            + (f"{failure.hook} failed" if self.redact else failure.error)
            for user in folder.unfinished[:3]
            if (failure := user.last_failure())
        ]
        whole = whole.model_copy(update={"warnings": (*stopped, *whole.warnings)})
        if self.reviews:
            whole = whole.model_copy(update={"reviews": self._reviewed.summary})
            for name, figure in self._reviewed.corrected.items():
                if name in metrics:
                    metrics[name] = metrics[name].model_copy(update={"corrected": figure})
        return whole.model_copy(update={"metrics": metrics, "complete": not gap, "incomplete_because": gap})

    @cached_property
    def items(self) -> pl.DataFrame:
        """A row for each item, with its verdict and cause.

        `kind` is point, distractor, memory, update or question. A question's row has the `question`, the
        `reference`, the `answer` and the `context`, which is a list of texts. `to_pandas()` converts the frame.
        """
        return items_of(RunFolder(self.path), self.judge, self.data, redact=self.redact)

    def failures(
        self,
        *,
        stage: str | None = None,
        cause: str | None = None,
        kind: str | None = None,
        type: str | None = None,
        user: str | None = None,
    ) -> list[Failure]:
        """The items that went wrong, wrong answers first. Each filter is a name in any letter case."""
        every = chosen = failures_of(self.data)
        for column, wanted in {
            "stage": stage,
            "cause": cause,
            "kind": kind,
            "type": type,
            "user": user,
        }.items():
            if wanted is None:
                continue
            known = {"stage": STAGES, "cause": CAUSES}.get(column) or every[
                column
            ].drop_nulls().unique().sort().to_list()
            if wanted.lower() not in {name.lower() for name in known}:
                raise InputError(
                    f"No failure has the {column} {wanted!r}.{suggest(wanted, known)} "
                    f"There are: {', '.join(known[:12]) or 'none'}."
                )
            chosen = chosen.filter(pl.col(column).str.to_lowercase() == wanted.lower())
        return list(map(Failure.model_validate, answers_first(chosen).to_dicts()))

    # The rest is for halu's own use.

    @cached_property
    def repeats(self) -> list[Tables]:
        return list(map(self._tables, RunFolder(self.path).repeats))

    @cached_property
    def sweep(self) -> dict[str, "Run"]:
        """The child runs that have this judge's verdicts, by settings such as `k=5`."""
        folder = RunFolder(self.path)
        judge, found = folder.judge(self.judge), {}
        for setting in folder.manifest.setup.sweep:
            child = folder.sweep(setting)
            if judge and child.started and (own := child.judge_like(judge)):
                found[setting] = replace(self, path=child.path, judge=child.manifest.name_of(own))
        return found

    def _tables(self, folder: RunFolder) -> Tables:
        judge = RunFolder(self.path).judge(self.judge)
        if not (own := judge and folder.judge_like(judge)) or not self.reviews:
            return load_tables(folder, own)
        from halu.reviews.reviewed_run import reviewed_run

        if folder.path == self.path:
            return self._reviewed.tables
        return reviewed_run(folder, own, self.review_rows, correct=False).tables

    @cached_property
    def data(self) -> RunData:
        folder = RunFolder(self.path)
        children = {each: self._finished(folder.sweep(each)) for each in folder.manifest.setup.sweep}
        data = replace(RunData.of(self.repeats), sweep={key: each for key, each in children.items() if each})
        return data.redacted() if self.redact else data

    def _finished(self, child: RunFolder) -> RunData | None:
        data = RunData.of([self._tables(child)]) if child.started else None
        return data if data and not data.incomplete_because else None

    def items_with_texts(self) -> pl.DataFrame:
        """For a user's metric, whose figures show none of them."""
        return (
            items_of(RunFolder(self.path), self.judge, self.data, redact=False) if self.redact else self.items
        )

    @cached_property
    def review_rows(self) -> list["Row"]:
        from halu.reviews.sheet import read_sheets

        return read_sheets(dict.fromkeys(self.reviews))

    @cached_property
    def reviewed_judge(self) -> JudgeInfo:
        if judge := RunFolder(self.path).judge(self.judge):
            return judge
        raise InputError(f"{self.path} has no verdicts to review. `halu judge {self.path}` adds them.")

    @cached_property
    def unreviewed(self) -> "Run":
        return replace(self, reviews=()) if self.reviews else self

    @cached_property
    def _reviewed(self) -> "ReviewedRun":
        from halu.reviews.reviewed_run import reviewed_run

        return reviewed_run(RunFolder(self.path), self.reviewed_judge, self.review_rows, correct=True)


RunLike = Run | str | Path


def load(
    run: RunLike,
    *,
    judge: str | None = None,
    config: ConfigLike = None,
    redact: bool = False,
    reviews: Reviews = None,
) -> Run:
    """Open a run folder. `judge` chooses among its verdicts, and the labels in `reviews` replace them."""
    sheets = tuple(map(Path, [reviews] if isinstance(reviews, str | PathLike) else reviews or ()))
    if isinstance(run, Run):
        if judge is config is None and redact <= run.redact and sheets in ((), run.reviews):
            return run
        return load(
            run.path,
            judge=judge or run.judge,
            config=config or run.config,
            redact=redact or run.redact,
            reviews=sheets or run.reviews,
        )
    RunFolder(run).judge(judge)  # fails now, and not at the first use
    opened = Run(Path(run), judge, load_config(config), redact=redact, reviews=sheets)
    if sheets:
        _ = opened.review_rows, opened.reviewed_judge  # and so do these
    return opened


def report(
    run: RunLike,
    *,
    metrics: "Metrics" = (),
    judge: str | None = None,
    config: ConfigLike = None,
    redact: bool = False,
    reviews: Reviews = None,
) -> Report:
    """A run's diagnosis and metrics, with intervals and slices.

    It always has every built-in metric. Functions in `metrics` add your own: see `halu.metric`.
    """
    opened = load(run, judge=judge, config=config, redact=redact, reviews=reviews)
    if not (wanted := several(metrics)):
        return opened.report
    from halu.analysis.own_metrics import Asked, with_own_figures

    asked = Asked(wanted)
    (data,) = asked.added_to([(opened.data, opened.items_with_texts)])
    found = with_own_figures(opened.report, data)
    asked.resolved([found])
    return found


def too_many_unscored(run: Run) -> int:
    """The number of unscored verdicts if that leaves the run incomplete, and else 0."""
    from halu.analysis.gate import MOST_DOUBTFUL  # which `halu report` need not wait for

    unscored = sum(tables.totals.unscored_reasons.total() for tables in run.repeats)
    verdicts = sum(tables.totals.verdict_count for tables in run.repeats)
    return unscored if unscored > MOST_DOUBTFUL * verdicts else 0
