"""Find the stage at which an AI memory system fails. The names here are public; all else is internal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from halu.errors import HaluError, IncompleteError, InputError
from halu.version import __version__

if TYPE_CHECKING:
    from halu.adapters.contract import MemorySystem, Message, Question, Session
    from halu.analysis.comparison import Comparison
    from halu.analysis.failure_counts import Failure
    from halu.analysis.gate import GateResult
    from halu.analysis.own_metrics import metric
    from halu.analysis.summary import Report
    from halu.analysis.trend import Trend
    from halu.api.gating import assert_gate, compare, gate
    from halu.api.judging import judge
    from halu.api.plotting import plot
    from halu.api.repairing import whatif
    from halu.api.results import Run, load, report
    from halu.api.reviewing import review
    from halu.api.running import run
    from halu.api.scanning import scan
    from halu.api.studying import Study, study
    from halu.api.tables import Table, table
    from halu.api.trends import trend
    from halu.checks.store.findings import Finding, Scan
    from halu.judges.cases import Case
    from halu.readers.contract import ReaderRequest
    from halu.records.memory import Memory
    from halu.records.metric import Metric
    from halu.records.verdicts import LABELS, Verdict
    from halu.repairs.wins import WhatIf

# Imported on first use, so that `halu --help`, or an adapter that wants one type, does not wait for polars.
_HOMES = {
    "halu.adapters.contract": ("MemorySystem", "Message", "Question", "Session"),
    "halu.analysis.comparison": ("Comparison",),
    "halu.analysis.failure_counts": ("Failure",),
    "halu.analysis.gate": ("GateResult",),
    "halu.analysis.own_metrics": ("metric",),
    "halu.records.metric": ("Metric",),
    "halu.analysis.summary": ("Report",),
    "halu.api.gating": ("assert_gate", "compare", "gate"),
    "halu.api.judging": ("judge",),
    "halu.api.plotting": ("plot",),
    "halu.api.repairing": ("whatif",),
    "halu.repairs.wins": ("WhatIf",),
    "halu.api.results": ("Run", "load", "report"),
    "halu.api.reviewing": ("review",),
    "halu.api.running": ("run",),
    "halu.analysis.trend": ("Trend",),
    "halu.api.trends": ("trend",),
    "halu.api.scanning": ("scan",),
    "halu.api.studying": ("Study", "study"),
    "halu.api.tables": ("Table", "table"),
    "halu.checks.store.findings": ("Finding", "Scan"),
    "halu.judges.cases": ("Case",),
    "halu.readers.contract": ("ReaderRequest",),
    "halu.records.memory": ("Memory",),
    "halu.records.verdicts": ("LABELS", "Verdict"),
}

__all__ = [
    "LABELS",
    "Case",
    "Comparison",
    "Failure",
    "Finding",
    "GateResult",
    "HaluError",
    "IncompleteError",
    "InputError",
    "Memory",
    "MemorySystem",
    "Message",
    "Metric",
    "Question",
    "ReaderRequest",
    "Report",
    "Run",
    "Scan",
    "Session",
    "Study",
    "Table",
    "Trend",
    "Verdict",
    "WhatIf",
    "__version__",
    "assert_gate",
    "compare",
    "gate",
    "judge",
    "load",
    "metric",
    "plot",
    "report",
    "review",
    "run",
    "scan",
    "study",
    "table",
    "trend",
    "whatif",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'halu' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
