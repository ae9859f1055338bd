"""From a judge's name to the judge."""

from collections.abc import Sequence
from pathlib import Path

from halu.config import JudgeSettings
from halu.errors import InputError, suggest
from halu.judges.cache import CachedJudge
from halu.judges.cases import Case, obvious
from halu.judges.contract import Judge
from halu.judges.llm.estimate import Estimate, estimate_of

__all__ = ["JUDGES", "Estimate", "estimate", "open_judge"]

JUDGES = ("local", "lexical", "llm:MODEL", "cascade:MODEL")


def open_judge(settings: JudgeSettings) -> Judge:
    """The judge that the settings name. Nothing is downloaded or sent until it is prepared or used."""

    def cached(judge: Judge) -> Judge:
        return CachedJudge(judge) if settings.cache else judge

    kind, _, model = (part.strip() for part in settings.name.partition(":"))
    if settings.name in ("local", "lexical"):
        return cached(_local(settings.weights, with_models=kind == "local"))
    if kind not in ("llm", "cascade"):
        meant = [f"{name}:{model or 'MODEL'}" for name in ("llm", "cascade")]
        hint = suggest(settings.name.lower(), ["local", "lexical", *meant])
        raise InputError(f"There is no judge {settings.name!r}. Choose from {', '.join(JUDGES)}.{hint}")
    if not model:
        raise InputError(f"The judge {kind!r} needs a model's name, as in {kind}:gpt-4o-mini.")

    from halu.judges.cascade import CascadeJudge
    from halu.judges.llm.judge import LlmJudge

    llm = cached(LlmJudge(model, settings))
    if kind == "llm":
        return llm
    # Each half is cached by itself, so a new threshold pays only for the cases that it adds.
    local = cached(_local(settings.weights, with_models=True))
    return CascadeJudge(f"cascade:{model}", local, llm, settings.escalate_below)


def estimate(judge: Judge, cases: Sequence[Case]) -> Estimate:
    """What `decide(judge, cases)` would send. This sends nothing, and needs no key."""
    return estimate_of(judge, [case for case in cases if obvious(case) is None])


def _local(weights: Path | None, *, with_models: bool) -> Judge:
    from halu.judges.local.judge import LocalJudge
    from halu.models.local import LocalModels

    return LocalJudge(LocalModels() if with_models else None, weights)
