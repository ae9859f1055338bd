"""What was seen of a system, whether in one run, in its repeats together, or in a baseline file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from halu.analysis.definitions import DEFINITIONS, Definition, Frames
from halu.config import STAGES
from halu.records.manifest import IMPORTED, Manifest
from halu.runs.rows import TEXT_COLUMNS
from halu.runs.tables import Tables


@dataclass(frozen=True)
class Observed:
    settings: dict[str, Any]
    frames: Frames  # those of `Tables`, with a column `repeat`
    obstacles: dict[str, str]  # for each of a metric's needs that is not met, why
    gold: dict[str, str]  # a hash of each finished user's data
    incomplete_because: str | None = None

    @classmethod
    def of(cls, repeats: Sequence[Tables]) -> "Observed":
        first = repeats[0]
        frames = {
            table: pl.concat(
                tables.frames[table].with_columns(repeat=pl.lit(n, pl.Int64))
                for n, tables in enumerate(repeats)
            )
            for table in first.frames
        }
        gold = {
            user: digest for user, digest in first.manifest.data.users.items() if user in first.facts.finished
        }
        obstacles = {need: why for tables in repeats for need, why in _obstacles(tables)}
        reasons = (reason for tables in repeats if (reason := _why_incomplete(tables)))
        missing = f"only {len(repeats)} of {first.manifest.repeats} repeats were started; the same `halu run` adds them"
        incomplete = next(reasons, missing if len(repeats) < first.manifest.repeats else None)
        return cls(_settings(first) | {"repeats": len(repeats)}, frames, obstacles, gold, incomplete)

    @property
    def repeats(self) -> int:
        return int(self.settings.get("repeats", 1))

    def redacted(self) -> "Observed":
        """Without any text from the conversations, the questions or the system."""
        blanked = self.frames["failures"].with_columns(
            *(pl.lit(None, pl.String).alias(name) for name in TEXT_COLUMNS),
            why=pl.when(pl.col("cause").is_in(["system_error", "dataset"])).then(None).otherwise("why"),
        )
        return replace(self, frames=self.frames | {"failures": blanked})

    def why_unmeasured(self, definition: Definition) -> str | None:
        if not self.gold:
            return "no user was recorded to the end"
        return next((self.obstacles[need] for need in definition.needs if need in self.obstacles), None)

    def items(self, name: str) -> pl.DataFrame:
        """The observations behind a metric or a slice, with repeats averaged."""
        whole, _, wanted = name.partition("[")
        definition = DEFINITIONS[whole]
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
    facts = tables.facts
    if facts.finished and not facts.sees_extraction:
        yield "extraction", "the system shows neither what `add` extracted nor its `memories`"
    if facts.finished and not facts.sees_store:
        yield "store", "the store was not listed, which takes a `memories` hook and more stages than update"
    if tables.judge and "stale" not in tables.judge.tasks:
        yield "stale", "imported verdicts do not say what is stale; `halu judge` does"
    if facts.echoes:
        yield "update", "search echoes its query, so a probe proves nothing"
    for need, gold in tables.manifest.data.lacks.items():
        yield need, f"the data has no {gold}"
    for stage in STAGES:
        if stage not in tables.manifest.setup.stages:
            imported = tables.manifest.setup.reader == IMPORTED
            yield stage, "the imported file has only answers" if imported else f"--stages left out {stage}"


def _why_incomplete(tables: Tables) -> str | None:
    finished, users, pending = (
        len(tables.facts.finished),
        len(tables.manifest.data.users),
        tables.facts.pending,
    )
    if finished < users:
        how = (
            "merge it with the missing shards, or `halu run` without --shard"
            if tables.manifest.merged
            else "give the same `halu run` again"
        )
        return f"only {finished} of {users} users were recorded to the end; to finish it, {how}"
    if pending and not tables.judge:
        return "the run has not been judged; `halu judge` does that"
    if pending:
        return f"{pending} answers or verdicts are missing; the command that was stopped finishes them"
    return None


def _shard_note(manifest: Manifest) -> str | None:
    if not manifest.shard_of or len(manifest.shard_of) == len(manifest.data.users):
        return None
    share = f"{len(manifest.data.users)} of {len(manifest.shard_of)}"
    return f"This is one shard, with {share} users. `halu merge` joins shards."


def _settings(tables: Tables) -> dict[str, Any]:
    manifest, judge = tables.manifest, tables.judge
    recorded = max(tables.facts.finished.values(), default=None)
    return {
        "dataset": manifest.data.name,
        "dataset_sha256": manifest.data.sha256,
        "benchmark": manifest.data.benchmark,
        "errata_sha256": manifest.data.errata_sha256,
        "notes": list(manifest.data.notes),
        "users": len(manifest.data.users),
        "shard": _shard_note(manifest),
        "users_finished": len(tables.facts.finished),
        "sessions": manifest.data.sessions,
        "system": manifest.system.name,
        "options": manifest.system.options,
        "system_version": manifest.system.version,
        "system_description": manifest.system.description,
        **manifest.setup.model_dump(mode="json"),
        "jobs": manifest.jobs,
        "judge": judge.name if judge else None,
        "judge_description": judge.description if judge else {},
        "judge_agreement": judge.agreement if judge else {},
        "recorded": recorded.isoformat(timespec="seconds") if recorded else None,
        "versions": manifest.versions,
    }
