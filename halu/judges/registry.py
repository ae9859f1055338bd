"""From what `--judge` names to the judge.

- `local`, the default, reads English with two small trained models on your CPU. Use it for reports and gates.
- `multilingual` reads many languages with one such model. Use it for data that is not all English.
- `lexical` compares English words, and downloads nothing. It takes a synonym that it does not know ("fireman"
  for "firefighter") for a missing fact, and so understates recall. Use it for smoke tests, and for stores that
  keep the words that were said.
- `local@1` is the first release's default, for gating against a baseline that it judged. Like `lexical`, it is
  a frozen set of English rules, weighed by a logistic model.
- `llm:MODEL` asks a model on any OpenAI-compatible server.
- `cascade:MODEL` runs `local`, and asks the model where `local` is unsure.

`--judge` also takes a judge of your own, as `file.py:Class`, `module:Class` or a name from the entry-point
group `halu.judges`. From Python it may be a class or an object.
"""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from halu.config import JudgeSettings
from halu.errors import InputError
from halu.judges.cache import CachedJudge
from halu.judges.contract import Judge, JudgeLike
from halu.judges.fitting import FittedFile, Labelled, TaskCalibration
from halu.judges.own import OwnJudge
from halu.plugins.own import Plugin

log = logging.getLogger("halu")

JUDGES = ("local", "local@1", "multilingual", "lexical", "llm:MODEL", "cascade:MODEL")
# The judges that run here, by name and version. A plain name means the latest.
_FREE = ("lexical@1", "local@1", "local@2", "multilingual@2")


def is_free(name: str) -> bool:
    """Whether judging with it costs nothing but time."""
    return any(name in (each, each.partition("@")[0]) for each in _FREE)


def open_judge(settings: JudgeSettings, given: JudgeLike | None = None) -> Judge:
    """`given`, or else the judge that the settings name. Nothing is downloaded or sent until it is prepared or used."""

    def cached(judge: Judge) -> Judge:
        return CachedJudge(judge) if settings.cache else judge

    given = settings.name if given is None else given
    if isinstance(given, str) and is_free(given):
        return cached(_free(given, settings.weights))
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
    local = cached(_free("local", settings.weights))
    return CascadeJudge(f"cascade:{model}", local, llm, settings.escalate_below)


def _free(given: str, weights: Path | None) -> Judge:
    from halu.encoders.local import LocalModels
    from halu.judges.rules.judge import RulesJudge
    from halu.judges.trained.judge import TrainedJudge

    name = given.partition("@")[0]
    by_rules = name == "lexical" or given == "local@1"
    if weights and (FittedFile.read(weights, name).version == 1) != by_rules:
        if given != "local":
            raise InputError(
                f"{weights}: these weights were not fitted for {given}. `halu calibrate` makes new ones."
            )
        log.info("%s was fitted for local@1, which is therefore the judge.", weights)
        by_rules = True
    if by_rules:
        return RulesJudge(LocalModels() if name == "local" else None, weights)
    return TrainedJudge(name, weights)


def calibrate(
    labelled: Sequence[Labelled], judge: str, out: Path, *, name: str, advance: Callable[[int], None]
) -> list[TaskCalibration]:
    """Fit a free judge to labelled cases, which reports call `name`, and write its weights to `out`."""
    from halu.encoders.local import LocalModels
    from halu.judges.rules.calibrate import calibrate as fit_rules
    from halu.judges.trained.calibrate import calibrate as fit_trained

    if judge in ("lexical", "local@1"):
        return fit_rules(
            labelled, None if judge == "lexical" else LocalModels(), out, name=name, advance=advance
        )
    return fit_trained(labelled, open_judge(JudgeSettings(name=judge)), out, name=name, advance=advance)
