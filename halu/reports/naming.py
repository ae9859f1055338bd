"""Telling runs of one system apart by their options."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from halu.analysis.run_summary import RunSummary
from halu.files import short_hash
from halu.reports.wording import inert, shortened

_LONGEST_VALUE, _MOST_OPTIONS = 30, 4


def options_of(run: RunSummary, among: Sequence[RunSummary] = ()) -> str:
    """Such as ` (most=2)`, or nothing. Among other runs of its system, only those in which they differ."""
    rivals = [other["options"] for other in among if other["system"] == run["system"] and other is not run]
    options = run["options"]
    differing = {
        key: value for key, value in options.items() if any(r.get(key, ...) != value for r in rivals)
    }
    return _spelt(differing if rivals else options)


def system_name(run: RunSummary, among: Sequence[RunSummary] = ()) -> str:
    return run["system"] + options_of(run, among)


def _spelt(options: Mapping[str, Any]) -> str:
    """What is cut short gets a hash, so that options that differ never read the same."""
    values = {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for key, value in options.items()
    }
    shown = {key: shortened(value, _LONGEST_VALUE) for key, value in list(values.items())[:_MOST_OPTIONS]}
    parts = [f"{inert(key)}={value}" for key, value in shown.items()]
    if shown != values:
        parts.append(f"options {short_hash(dict(options))[:6]}")
    return f" ({', '.join(parts)})" if parts else ""
