"""HaluMem's score file: four lists of verdicts, in no order, that name their items by text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from halu.errors import InputError
from halu.files import read_json_values
from halu.files.spelling import keyword
from halu.records.verdicts import LABELS, Ruling, Scope, Task, Verdict, VerdictKey, item_id

SESSION = "ssession_id"  # spelt so in their files
ON_TARGET = "is_included_in_golden_memories"
_BY_SCORE = ("none", "partial", "full")


@dataclass(frozen=True)
class Listing:
    """One of the four lists, and how its records correspond to our verdicts."""

    name: str
    verdict_field: str
    text_field: str
    tie_breakers: tuple[str, ...]  # tell apart items of one session that have the same text
    kind: str
    task: Task
    scope: Scope | None = None

    @property
    def scored_by_number(self) -> bool:
        return LABELS[self.task][0] == "full"


COVERAGE = Listing(
    "memory_integrity_records",
    "memory_integrity_score",
    "memory_content",
    ("index",),
    "point",
    "coverage",
    "extracted",
)
SUPPORT = Listing(
    "memory_accuracy_records", "memory_accuracy_score", "memory_content", (), "memory", "support"
)
UPDATE = Listing(
    "memory_update_records", "memory_update_type", "memory_content", ("index",), "update", "update"
)
ANSWER = Listing(
    "question_answering_records", "result_type", "question", ("system_response",), "question", "answer"
)
LISTINGS = (COVERAGE, SUPPORT, UPDATE, ANSWER)

# Their names for our metrics. "(valid)" leaves failed verdicts out, as we do.
_OVERALL = {
    ("memory_integrity", "recall"): "extraction.recall",
    ("memory_integrity", "weighted_recall"): "extraction.weighted_recall",
    ("memory_accuracy", "target_accuracy"): "extraction.target_precision",
    ("memory_accuracy", "weighted_accuracy"): "extraction.precision",
    ("memory_accuracy", "interference_accuracy"): "extraction.false_memory_resistance",
    **{("memory_update", f"{label}_update_memory_ratio"): f"update.{label}" for label in LABELS["update"]},
    **{("question_answering", f"{label}_qa_ratio"): f"qa.{label}" for label in LABELS["answer"]},
}


def items_of(user: Mapping[str, Any]) -> Iterator[tuple[Listing, VerdictKey, dict[str, Any]]]:
    """Each item of a result file's line: its list, our key for it, and its record without a verdict."""
    for number, session in enumerate(user["sessions"]):
        scored = not session.get("is_generated_qa_session")
        points = list(enumerate(session.get("memory_points", ())))
        parts = {
            COVERAGE: [(n, point) for n, point in points if point["is_update"] != "True" and scored],
            SUPPORT: list(
                enumerate({"memory_content": text} for text in session.get("extracted_memories", ()))
            ),
            UPDATE: [(n, point) for n, point in points if "memories_from_system" in point],
            ANSWER: [
                (n, question)
                for n, question in enumerate(session.get("questions", ()))
                if "context" in question
            ],
        }
        for listing, records in parts.items():
            for position, record in records:
                key = (item_id(user["uuid"], listing.kind, number, position), listing.task, listing.scope)
                yield listing, key, {**record, "uuid": user["uuid"], SESSION: number}


class Scores:
    """A score file, from which each record is handed out at most once."""

    def __init__(self, path: Path) -> None:
        self._records: defaultdict[tuple[str, ...], list[dict[str, Any]]] = defaultdict(list)
        self._sessions: set[tuple[str, ...]] = set()
        document = next(read_json_values(path), None)
        if (
            not document
            or not isinstance(document.value, dict)
            or not any(x.name in document.value for x in LISTINGS)
        ):
            raise InputError(
                f"{path}: this is not a HaluMem score file: it has no list such as {COVERAGE.name}."
            )
        for listing in LISTINGS:
            records = document.value.get(listing.name) or []
            if not isinstance(records, list):
                raise InputError(f"{path}: field {listing.name}: should be a list")
            for number, record in enumerate(records):
                for name in ("uuid", SESSION, listing.text_field):
                    if not isinstance(record, dict) or name not in record:
                        raise InputError(f"{path}: field {listing.name}[{number}].{name}: is missing")
                self._records[_address(listing, record)].append(record)
                self._sessions.add(_address(listing, record)[:2])
        self.total = self.left

    @property
    def left(self) -> int:
        return sum(map(len, self._records.values()))

    def take(self, listing: Listing, item: Mapping[str, Any]) -> Ruling:
        """The verdict on an item. Of several, as when a user was scored twice, the last usable one."""
        address = _address(listing, item)
        records = self._records[address]
        fitting = [
            position
            for position, record in enumerate(records)
            if all(_same(record.get(name, item[name]), item[name]) for name in listing.tie_breakers)
        ]
        if fitting:
            best = max(
                fitting, key=lambda position: (_label(listing, records[position]) is not None, position)
            )
            return _ruling(listing, records.pop(best))
        # Their scorer leaves out an update whose search found nothing. For us that is an omission.
        if listing is UPDATE and not item["memories_from_system"] and address[:2] in self._sessions:
            return Ruling(label="omission")
        return Ruling(unscored="the score file has no verdict on it")


def _address(listing: Listing, record: Mapping[str, Any]) -> tuple[str, ...]:
    text = " ".join(str(record[listing.text_field]).split())
    return keyword(record["uuid"]), keyword(record[SESSION]).removesuffix(".0"), listing.name, text


def _same(one: Any, other: Any) -> bool:
    return str(one or "").split() == str(other or "").split()


def _label(listing: Listing, record: Mapping[str, Any]) -> str | None:
    given = str(record.get(listing.verdict_field)).strip().lower().removesuffix(".0")
    if listing.scored_by_number:
        return _BY_SCORE[int(given)] if given in ("0", "1", "2") else None
    return given if given in LABELS[listing.task] else None


def _ruling(listing: Listing, record: Mapping[str, Any]) -> Ruling:
    if (label := _label(listing, record)) is None:
        return Ruling(unscored=f"the score file has {record.get(listing.verdict_field)!r:.60} for a verdict")
    on_target = {"true": True, "false": False}.get(str(record.get(ON_TARGET)).strip().lower())
    return Ruling(label=label, on_target=on_target)


def with_verdict(listing: Listing, record: dict[str, Any], verdict: Verdict | None) -> dict[str, Any]:
    label = verdict.label if verdict else None
    if record.get("search_error") or record.get("answer_error"):
        label = "omission"
    given: int | str | None = None
    if label:
        given = _BY_SCORE.index(label) if listing.scored_by_number else label.capitalize()
    record = record | {listing.verdict_field: given, "is_valid": label is not None}
    if listing is SUPPORT:
        on_target = verdict.on_target if verdict else None
        record[ON_TARGET] = None if on_target is None else str(on_target).lower()
    return record


def overall_score(values: Mapping[str, float | None]) -> dict[str, Any]:
    overall: dict[str, Any] = {"memory_extraction_f1": values["extraction.f1"]}
    for (group, name), metric in _OVERALL.items():
        overall.setdefault(group, {})[f"{name}(valid)"] = values[metric]
    return overall
