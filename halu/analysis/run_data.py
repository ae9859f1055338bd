"""What was seen of a system, whether in one run, in its repeats together, or in a baseline file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from halu.analysis.across_users import settled
from halu.analysis.columns import TEXT_COLUMNS
from halu.analysis.definitions import DEFINITIONS, Definition
from halu.analysis.run_summary import RunSummary, summary_of
from halu.analysis.tables import Frames, Tables
from halu.config import STAGES
from halu.records.manifest import CHECKLIST, IMPORTED
from halu.records.metric import Metric
from halu.records.misreports import TOKENS, UNITS

ECHOES = "search echoes its query, so a probe proves nothing"


def own_table(metric: str) -> str:
    """The key of a user's metric among the frames, and among the obstacles."""
    return f"own:{metric}"


@dataclass(frozen=True)
class RunData:
    settings: RunSummary
    frames: Frames  # those of `Tables`, with a column `repeat`
    obstacles: dict[str, str]  # for each of a metric's needs that is not met, why
    gold: dict[str, str]  # a hash of each finished user's data
    incomplete_because: str | None = None
    measured: dict[str, Metric] | None = None  # its figures, if they were kept
    traced_by_ceiling: bool = False
    diagnosed: str | None = None  # its diagnosis as JSON, if that was kept
    sweep: Mapping[str, "RunData"] = field(default_factory=dict)  # its finished child runs, by setting
    own: Mapping[str, Definition] = field(default_factory=dict)  # a user's metrics. See `own_table`

    @classmethod
    def of(cls, repeats: Sequence[Tables]) -> "RunData":
        first = repeats[0]
        each = [settled(tables.frames, has_actions=tables.totals.has_actions) for tables in repeats]
        frames = {
            table: pl.concat(
                own[table].with_columns(repeat=pl.lit(n, pl.Int64)) for n, own in enumerate(each)
            )
            for table in each[0]
        }
        gold = {
            user: digest
            for user, digest in first.manifest.data.users.items()
            if user in first.totals.finished
        }
        obstacles = {need: why for tables in repeats for need, why in _obstacles(tables)}
        reasons = (reason for tables in repeats if (reason := _why_incomplete(tables)))
        missing = f"only {len(repeats)} of {first.manifest.repeats} repeats were started; the same `halu run` adds them"
        incomplete = next(reasons, missing if len(repeats) < first.manifest.repeats else None)
        return cls(
            summary_of(first, len(repeats)),
            frames,
            obstacles,
            gold,
            incomplete,
            first.measured if len(repeats) == 1 else None,
            first.totals.traced_by_ceiling,
            first.diagnosed if len(repeats) == 1 else None,
        )

    @property
    def repeats(self) -> int:
        return self.settings["repeats"]

    def redacted(self) -> "RunData":
        """Without any text from the conversations, the questions or the system."""
        blanked = self.frames["failures"].with_columns(
            *(pl.lit(None, pl.String).alias(name) for name in TEXT_COLUMNS),
            why=pl.when(pl.col("cause").is_in(["system_error", "dataset"])).then(None).otherwise("why"),
        )
        strangers = self.frames["strangers"].drop(TEXT_COLUMNS, strict=False)
        frames = self.frames | {"failures": blanked, "strangers": strangers}
        sweep = {setting: child.redacted() for setting, child in self.sweep.items()}
        return replace(self, frames=frames, diagnosed=None, sweep=sweep)

    def why_unmeasured(self, definition: Definition) -> str | None:
        if not self.gold:
            return "no user was recorded to the end"
        needs = (*definition.needs, own_table(definition.name))
        return next((self.obstacles[need] for need in needs if need in self.obstacles), None)

    def definition(self, name: str) -> Definition | None:
        """Of a metric or a slice. None for a figure that has no items, such as a cost."""
        whole = name.partition("[")[0]
        return DEFINITIONS.get(whole) or self.own.get(whole)

    def items(self, name: str) -> pl.DataFrame:
        """The observations behind a metric or a slice, with repeats averaged."""
        whole, _, wanted = name.partition("[")
        definition = self.own.get(whole) or DEFINITIONS[whole]
        frame = self.averaged(definition, definition.observe(self.frames))
        return dict(slices(definition, frame)).get(wanted[:-1], frame.clear()) if wanted else frame

    def averaged(self, definition: Definition, frame: pl.DataFrame) -> pl.DataFrame:
        """Repeats never multiply the count. Items that don't pair up stay apart, in the same clusters."""
        if self.repeats == 1 or not definition.paired:
            return frame
        rest = pl.exclude("value", "error").first()
        return frame.group_by("item", maintain_order=True).agg(
            rest, pl.col("value").mean(), pl.col("error").any()
        )


def slices(definition: Definition, frame: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    for column in definition.slices:
        if column in frame.columns:
            for (value,), part in frame.partition_by(column, as_dict=True).items():
                yield f"{column}={str(value).lower() if isinstance(value, bool) else value}", part


def _obstacles(tables: Tables) -> Iterator[tuple[str, str]]:
    totals = tables.totals
    if totals.finished and not totals.sees_extraction:
        yield "extraction", "the system shows neither what `add` extracted nor its `memories`"
    if totals.finished and not totals.sees_store:
        yield "store", "the store was not listed, which takes a `memories` hook and more stages than update"
    if tables.judge and "stale" not in tables.judge.tasks:
        yield "stale", "imported verdicts do not say what is stale; `halu judge` does"
    if tables.judge and tables.judge.checklist < CHECKLIST:
        made = "verdicts were imported" if tables.judge.imported else "run was judged by an earlier release"
        yield "checklist", f"the {made}; `halu judge` adds what this needs"
    if len(totals.finished) < 2:
        yield "users", "that takes two users"
    if tables.manifest.setup.reader == IMPORTED:
        yield "users", "an imported run does not show whether its users shared a store"
    if totals.echoes:
        yield "update", ECHOES
    if totals.lacks_last_probes:
        made = "imported" if tables.manifest.setup.reader == IMPORTED else "recorded by an earlier release"
        yield "lasting", f"the run was {made}, with no probes at the end of each history"
    for part in totals.misreports.keys() & {TOKENS, UNITS}:
        yield part, f"the {part} from `usage` cannot be right"
    for need, gold in tables.manifest.data.lacks.items():
        yield need, f"the data has no {gold}"
    for stage in STAGES:
        if stage not in tables.manifest.setup.stages:
            imported = tables.manifest.setup.reader == IMPORTED
            yield stage, "the imported file has only answers" if imported else f"--stages left out {stage}"


def _why_incomplete(tables: Tables) -> str | None:
    finished, users, pending = (
        len(tables.totals.finished),
        len(tables.manifest.data.users),
        tables.totals.pending,
    )
    if finished < users:
        how = (
            "give the same `halu merge` again if it was stopped; "
            "else merge it with the missing shards, or `halu run` without --shard"
            if tables.manifest.merged
            else "give the same `halu run` again"
        )
        return f"only {finished} of {users} users were recorded to the end; to finish it, {how}"
    if pending and not tables.judge:
        return "the run has not been judged; `halu judge` does that"
    if pending and tables.judge and tables.manifest.merged:
        name = tables.judge.name
        return (
            f"{pending} answers or verdicts are missing; `halu judge` with `--judge {name}` adds the verdicts"
        )
    if pending:
        return f"{pending} answers or verdicts are missing; the command that was stopped finishes them"
    return None
