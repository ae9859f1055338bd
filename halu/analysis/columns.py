"""The tables that a run is turned into, and the parts that their rows share."""

from collections.abc import Iterable, Iterator
from typing import Any

from halu.analysis import benchmark_rows
from halu.config import Stage
from halu.diagnosis.checks import Check, Outcome
from halu.diagnosis.kind import FailureKind
from halu.runs.items import Item

Row = dict[str, Any]
Rows = Iterator[tuple[str, Row]]  # with the name of the table

# `error`: the system failed on this item. A null label, score or flag: the item is unscored.
_ITEM = {"item": str, "user": str, "session": int, "error": bool}
# What a probe gave. `returned` counts the results, and `above_old` those that came before the old value.
_SERVED = {
    "type": str,
    "current": bool,
    "stale": bool,
    "stale_in_store": bool,
    "returned": int,
    "above_old": int,
}
COLUMNS: dict[str, dict[str, type]] = {
    "points": _ITEM | {"type": str, "importance": float, "distractor": bool, "score": float},
    "memories": _ITEM | {"score": float, "on_target": bool},
    "updates": _ITEM | _SERVED | {"label": str, "supersedes": bool, "kind": str, "unretired": bool},
    "lasting": _ITEM | _SERVED,
    "kept": _ITEM | {"type": str, "score": float},
    "questions": _ITEM
    | {"type": str, "answerable": bool, "label": str, "abstained": bool, "search_error": bool}
    | {"has_evidence": bool, "delivered": bool, "context_chars": int, "unearned": bool, "ceiling": bool}
    # `traced`: it counts towards the causes, by its answer, or with no reader by its ceiling.
    | {"traced": bool, "cause": str},
    "searches": _ITEM | {"foreign": bool, "unsupported": bool, "misdated": bool},
    "benchmark": _ITEM | benchmark_rows.COLUMNS,
    "sessions": _ITEM
    | {"said_chars": int, "extracted_chars": int, "scored": bool, "store_size": int}
    | {
        "texts": int,
        "reworded": int,
    },  # its points and memories; those that are not in the words that were said
    "calls": _ITEM
    | {"hook": str, "seconds": float, "by_system": bool, "metered": bool, "characters": int}
    | {"store_size": int},
    "hashes": {"item": str, "user": str, "session": int, "hash": str},
    "spending": {"hook": str, "name": str, "input": int, "output": int, "unsplit": int, "units": float},
    "checks": _ITEM | {"check": str, "failed": bool, "read": bool, "traits": str, "stage": str},
    # For finding one user's memory in another's results: what each has, and what each got that may not be theirs.
    "owned": {"user": str, "mark": str, "written": bool},
    "strangers": _ITEM | {"mark": str, "unwritten": bool, "unsaid": bool, "text": str, "got": str},
    # What a list of failures shows. `check` is one that the item failed, and `fault` the stage to blame for that.
    "failures": _ITEM
    | {"stage": str, "kind": str, "type": str, "evidence_type": str, "verdict": str}
    | {
        "cause": str,
        "possible": str,
        "why": str,
        "missed_change": bool,
        "check": str,
        "fault": str,
        "traits": str,
    }
    | {"text": str, "expected": str, "got": str},
}
TEXT_COLUMNS = ("text", "expected", "got")
FOR_DIAGNOSIS = ("checks", "owned", "strangers", "failures")  # no metric reads these tables
BETWEEN_TRAITS = "; "
_LONGEST_EXCERPT = 400


def item_row(user: str, item: Item, error: object = False) -> Row:
    return {"item": item.id, "user": user, "session": item.session, "error": bool(error)}


def failure_row(user: str, item: Item, stage: Stage, kind: FailureKind, **texts: str | None) -> Row:
    cut = {name: text and text[:_LONGEST_EXCERPT] for name, text in texts.items()}
    return item_row(user, item) | {"stage": stage, "kind": kind} | cut


def check_rows(user: str, item: Item, outcomes: Iterable[Outcome]) -> Rows:
    for each in outcomes:
        fields = {
            "check": each.check,
            "failed": each.failed,
            "read": each.read,
            "traits": BETWEEN_TRAITS.join(each.traits),
        }
        yield "checks", item_row(user, item) | fields


def first_failed(outcomes: Iterable[Outcome]) -> Check | None:
    return next((each.check for each in outcomes if each.failed), None)
