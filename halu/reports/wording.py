"""Figures and users' text as every report spells them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from halu.records.metric import Metric, Unit

NOT_MEASURED = "not measured"

# Terminal escapes, and the marks that reorder text around them.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def inert(text: object) -> str:
    """Text from data or a system, on one line and with nothing that a terminal or XML would act on."""
    line = str(text)
    if line.isprintable() and "  " not in line:  # as nearly all are
        return line.strip()
    line = " ".join(line.split())
    return _CONTROLS.sub(lambda match: ascii(match.group())[1:-1], line)


def shortened(text: object, width: int) -> str:
    line = inert(text)
    return line if len(line) <= width else line[: width - 3].rstrip() + "..."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], link: str = "and") -> str:
    return f" {link} ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def stage_name(stored: str) -> str:
    """The last stage is stored as `qa` and as `reasoning`, and is shown under one name."""
    return "answering" if stored in ("qa", "reasoning") else stored


def number(value: float | None, unit: Unit) -> str:
    if value is None:
        return NOT_MEASURED
    if unit == "rate":
        return f"{value:.1%}"
    if unit == "ratio":
        return f"{value:.2f}"
    if unit == "number":
        return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"
    if unit == "money":
        return f"{value:,.2f}" if abs(value) >= 1 else f"{value:.4f}"
    if unit != "seconds":
        return f"{value:,.0f}"
    if abs(value) >= 600:
        return f"{value / 60:,.0f} min"
    if abs(value) >= 0.9995:
        return f"{value:.3g} s"
    return f"{value * 1000:.3g} ms" if abs(value) >= 1e-3 else f"{value * 1000:.2f} ms"


def amount(value: float, unit: Unit, *, signed: bool = False) -> str:
    """A difference. One between rates is in percentage points, which a % sign would blur."""
    text = f"{value * 100:.1f} points" if unit == "rate" else number(value, unit)
    return f"+{text}" if signed and value > 0 else text


def interval(metric: Metric) -> str:
    if metric.low is None or metric.high is None:
        return ""
    return f"{number(metric.low, metric.unit).removesuffix('%')} to {number(metric.high, metric.unit)}"


def figure(metric: Metric, *, count: bool = True) -> str:
    """Such as `71.0% (63.0 to 78.0%, n=145)`."""
    if metric.value is None:
        return NOT_MEASURED
    details = ", ".join(filter(None, (interval(metric), f"n={metric.n:,}" * count)))
    return f"{number(metric.value, metric.unit)} ({details})"


def judge_name(settings: Mapping[str, Any]) -> str | None:
    """As `--judge` takes it. The first local judge is stored under the name that its successor now has."""
    name: str | None = settings["judge"]
    return "local@1" if (name, settings["judge_version"]) == ("local", 1) else name
