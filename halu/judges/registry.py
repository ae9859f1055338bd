"""From what `--judge` names to the judge."""

from pathlib import Path

from halu.config import JudgeSettings
from halu.errors import InputError
from halu.judges.cache import CachedJudge
from halu.judges.contract import Judge, JudgeLike
from halu.judges.own import OwnJudge
from halu.plugins.own import Plugin

JUDGES = ("local", "lexical", "llm:MODEL", "cascade:MODEL")


def open_judge(settings: JudgeSettings, given: JudgeLike | None = None) -> Judge:
    """`given`, or else the judge that the settings name. Nothing is downloaded or sent until it is prepared or used."""

    def cached(judge: Judge) -> Judge:
        return CachedJudge(judge) if settings.cache else judge

    given = settings.name if given is None else given
    if given in ("local", "lexical"):
        return cached(_by_rules(settings.weights, with_models=given == "local"))
    kind, _, model = (part.strip() for part in (given if isinstance(given, str) else "").partition(":"))
    if kind not in ("llm", "cascade"):
        plugin = Plugin("judge", given, "decide", JUDGES)
        # Only a version promises that nothing which we cannot see, such as an imported module, has changed.
        return OwnJudge(plugin) if plugin.version is None else cached(OwnJudge(plugin))
    if not model:
        raise InputError(f"The judge {kind!r} needs a model's name, as in {kind}:gpt-4o-mini.")

    from halu.judges.cascade import CascadeJudge
    from halu.judges.llm.judge import LlmJudge

    llm = cached(LlmJudge(model, settings))
    if kind == "llm":
        return llm
    # Each half is cached by itself, so a new threshold pays only for the cases that it adds.
    local = cached(_by_rules(settings.weights, with_models=True))
    return CascadeJudge(f"cascade:{model}", local, llm, settings.escalate_below)


def _by_rules(weights: Path | None, *, with_models: bool) -> Judge:
    from halu.judges.rules.judge import RulesJudge

    if not with_models:
        return RulesJudge(None, weights)
    from halu.encoders.local import LocalModels

    return RulesJudge(LocalModels(), weights)
