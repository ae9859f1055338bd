"""How a run was made, as reports and baselines state it."""

from typing import Any

from typing_extensions import TypedDict  # pydantic refuses typing's own before Python 3.12

from halu.analysis.tables import Tables
from halu.judges.measured import measured
from halu.records.events import PROBE_K
from halu.records.manifest import JudgeInfo, Manifest


class RunSummary(TypedDict):
    """A mapping, since programs read it as `report.settings["judge"]`."""

    dataset: str
    dataset_sha256: str
    benchmark: str | None
    errata_sha256: str | None
    notes: list[str]
    users: int
    shard: str | None
    users_finished: int
    sessions: int | None
    system: str
    options: dict[str, Any]
    system_version: str | None
    system_description: dict[str, Any]
    reader: str
    reader_description: dict[str, Any]
    k: int | None
    max_k: int | None  # the most results that the system can give, if it says so
    context_chars: int | None
    stages: list[str]
    sweep: list[str]
    jobs: int
    judge: str | None
    judge_version: int | None
    judge_description: dict[str, Any]
    judge_agreement: dict[str, dict[str, float]]
    recorded: str | None
    versions: dict[str, str]
    repeats: int


def summary_of(tables: Tables, repeats: int) -> RunSummary:
    manifest, setup, judge = tables.manifest, tables.manifest.setup, tables.judge
    recorded = max(tables.totals.finished.values(), default=None)
    max_k = manifest.system.description.get("max_k")
    summary: RunSummary = {
        "dataset": manifest.data.name,
        "dataset_sha256": manifest.data.sha256,
        "benchmark": manifest.data.benchmark,
        "errata_sha256": manifest.data.errata_sha256,
        "notes": list(manifest.data.notes),
        "users": len(manifest.data.users),
        "shard": _shard_note(manifest),
        "users_finished": len(tables.totals.finished),
        "sessions": manifest.data.sessions,
        "system": manifest.system.name,
        "options": manifest.system.options,
        "system_version": manifest.system.version,
        "system_description": manifest.system.description,
        "reader": setup.reader,
        "reader_description": setup.reader_description,
        "k": setup.k,
        "max_k": max_k if type(max_k) is int and max_k > 0 else None,
        "context_chars": setup.context_chars,
        "stages": list(setup.stages),
        "sweep": list(setup.sweep),
        "jobs": manifest.jobs,
        "judge": judge.name if judge else None,
        "judge_version": judge.version if judge else None,
        "judge_description": judge.description if judge else {},
        "judge_agreement": _agreement(judge) if judge else {},
        "recorded": recorded.isoformat(timespec="seconds") if recorded else None,
        "versions": manifest.versions,
        "repeats": repeats,
    }
    summary["notes"] += filter(None, [cap_note(summary)])
    return summary


def cap_note(run: RunSummary) -> str | None:
    """Only if some search of the run asked for more than the system can give."""
    asked = [PROBE_K] if "update" in run["stages"] else []
    if {"retrieval", "qa"} & set(run["stages"]):
        swept = (setting.partition("=") for setting in run["sweep"])
        asked += [run["k"] or 0, *(int(value) for name, _, value in swept if name == "k")]
    most, cap = max(asked, default=0), run["max_k"]
    if cap is None or most <= cap:
        return None
    return (
        f"{run['system']} caps k at {cap:,}: this run asked for {most:,}, and no search could give so many."
    )


def _agreement(judge: JudgeInfo) -> dict[str, dict[str, float]]:
    """For a built-in judge, today's: older runs store figures from cases that it was fitted on."""
    if not (kappa := measured(judge.name, judge.version).kappa):
        return judge.agreement
    return kappa | {task: judge.agreement.get(task, {}) for task in judge.description.get("calibrated", ())}


def _shard_note(manifest: Manifest) -> str | None:
    if not manifest.shard_of or len(manifest.shard_of) == len(manifest.data.users):
        return None
    share = f"{len(manifest.data.users)} of {len(manifest.shard_of)}"
    return f"This is one shard, with {share} users. `halu merge` joins shards."
