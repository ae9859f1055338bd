"""Gating a release."""

from collections.abc import Mapping

from halu.analysis.gate import GateResult, check_limit, parse_rule
from halu.api.results import RunLike, load
from halu.config import ConfigLike
from halu.errors import InputError

Limits = Mapping[str, float | str]


def gate(
    run: RunLike,
    *,
    min: Limits | None = None,
    max: Limits | None = None,
    judge: str | None = None,
    config: ConfigLike = None,
) -> GateResult:
    """Hold a run's figures to limits, such as `min={"update.accuracy": 0.8}`."""
    opened = load(run, judge=judge, config=config)
    settings, report = opened.config.gate.override(min=min, max=max), opened.report
    rules = [
        *(parse_rule("min", name, limit, report.metrics) for name, limit in settings.min.items()),
        *(parse_rule("max", name, limit, report.metrics) for name, limit in settings.max.items()),
    ]
    if not rules:
        raise InputError("A gate needs a rule, such as --min update.accuracy=0.8, or [gate] in halu.toml.")
    checks = [check_limit(rule, report[rule.metric], report.incomplete_because) for rule in rules]
    return GateResult(checks=checks, settings=report.settings)
