"""HaluMem's score file: four lists of verdicts, in no order, that name their items by text.

halu gives the official metrics in their `(valid)` form, which leaves failed verdicts out. It differs from the
official scorer on purpose in three ways:

- halu's `update` verdict judges only the new fact. What became of the old one is a separate verdict, `stale`.
- The official scorer leaves out an update whose search returns nothing. halu counts it as an omission.
- The official table by memory type counts a stored distractor as a success. halu's leaves distractors out.
"""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from halu.benchmarks.halumem.results import user_fields
from halu.benchmarks.result_files import ExportedRun
from halu.errors import InputError
from halu.files import read_json_values
from halu.files.field_names import keyword
from halu.memory_points.history import History
from halu.records.trace import Trace
from halu.records.verdicts import LABELS, ItemVerdict, Scope, Task, Verdict, VerdictKey, item_id
from halu.text.stamps import stamp_in_front

log = logging.getLogger("halu")

SESSION = "ssession_id"  # spelt so in their files
ON_TARGET = "is_included_in_golden_memories"
_BY_SCORE = ("none", "partial", "full")


@dataclass(frozen=True)
class ScoreList:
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


COVERAGE = ScoreList(
    "memory_integrity_records",
    "memory_integrity_score",
    "memory_content",
    ("index",),
    "point",
    "coverage",
    "extracted",
)
SUPPORT = ScoreList(
    "memory_accuracy_records", "memory_accuracy_score", "memory_content", (), "memory", "support"
)
UPDATE = ScoreList(
    "memory_update_records", "memory_update_type", "memory_content", ("index",), "update", "update"
)
ANSWER = ScoreList(
    "question_answering_records", "result_type", "question", ("system_response",), "question", "answer"
)
SCORE_LISTS = (COVERAGE, SUPPORT, UPDATE, ANSWER)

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


def _items_of(user: Mapping[str, Any]) -> Iterator[tuple[ScoreList, VerdictKey, dict[str, Any]]]:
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
        for score_list, records in parts.items():
            for position, record in records:
                key = (
                    item_id(user["uuid"], score_list.kind, number, position),
                    score_list.task,
                    score_list.scope,
                )
                yield score_list, key, {**record, "uuid": user["uuid"], SESSION: number}


class ScoreFile:
    """A score file, from which each record is handed out at most once."""

    tasks = tuple(score_list.task for score_list in SCORE_LISTS)

    def __init__(self, path: Path) -> None:
        self.path = path
        self._records: defaultdict[tuple[str, ...], list[dict[str, Any]]] = defaultdict(list)
        self._sessions: set[tuple[str, ...]] = set()
        document = next(read_json_values(path), None)
        if (
            not document
            or not isinstance(document.value, dict)
            or not any(x.name in document.value for x in SCORE_LISTS)
        ):
            raise InputError(
                f"{path}: this is not a HaluMem score file: it has no list such as {COVERAGE.name}."
            )
        for score_list in SCORE_LISTS:
            records = document.value.get(score_list.name) or []
            if not isinstance(records, list):
                raise InputError(f"{path}: field {score_list.name}: should be a list")
            for number, record in enumerate(records):
                for name in ("uuid", SESSION, score_list.text_field):
                    if not isinstance(record, dict) or name not in record:
                        raise InputError(f"{path}: field {score_list.name}[{number}].{name}: is missing")
                self._records[_address(score_list, record)].append(record)
                self._sessions.add(_address(score_list, record)[:2])
        self._total = sum(map(len, self._records.values()))

    def verdicts_on(self, history: History, trace: Trace) -> Iterator[tuple[VerdictKey, Verdict]]:
        for score_list, key, record in _items_of(user_fields(history, trace)):
            yield key, self._take(score_list, record)

    def check_used(self) -> None:
        left, total = sum(map(len, self._records.values())), self._total
        if left == total:
            raise InputError(f"{self.path}: none of its {total} verdicts is on an item of this result file.")
        if left:
            log.warning(
                "%d of the %d verdicts in %s repeat another or match no item.", left, total, self.path
            )

    def _take(self, score_list: ScoreList, item: Mapping[str, Any]) -> Verdict:
        """The verdict on an item. Of several, as when a user was scored twice, the last usable one."""
        address = _address(score_list, item)
        records = self._records[address]
        fitting = [
            position
            for position, record in enumerate(records)
            if "reader_error" in item  # what stood in place of a failed answer is not kept
            or all(_same(record.get(name, item[name]), item[name]) for name in score_list.tie_breakers)
        ]
        if fitting:
            best = max(
                fitting, key=lambda position: (_label(score_list, records[position]) is not None, position)
            )
            return _verdict(score_list, records.pop(best))
        # Their scorer leaves out an update whose search found nothing. For us that is an omission.
        if score_list is UPDATE and not item["memories_from_system"] and address[:2] in self._sessions:
            return Verdict(label="omission")
        return Verdict(unscored="the score file has no verdict on it")


def _address(score_list: ScoreList, record: Mapping[str, Any]) -> tuple[str, ...]:
    # A memory's stamp was moved when the result file was read.
    text = " ".join(stamp_in_front(str(record[score_list.text_field]))[1].split())
    return keyword(record["uuid"]), keyword(record[SESSION]).removesuffix(".0"), score_list.name, text


def _same(one: Any, other: Any) -> bool:
    return str(one or "").split() == str(other or "").split()


def _label(score_list: ScoreList, record: Mapping[str, Any]) -> str | None:
    given = str(record.get(score_list.verdict_field)).strip().lower().removesuffix(".0")
    if score_list.scored_by_number:
        return _BY_SCORE[int(given)] if given in ("0", "1", "2") else None
    return given if given in LABELS[score_list.task] else None


def _verdict(score_list: ScoreList, record: Mapping[str, Any]) -> Verdict:
    if (label := _label(score_list, record)) is None:
        return Verdict(
            unscored=f"the score file has {record.get(score_list.verdict_field)!r:.60} for a verdict"
        )
    on_target = {"true": True, "false": False}.get(str(record.get(ON_TARGET)).strip().lower())
    return Verdict(label=label, on_target=on_target)


def _with_verdict(
    score_list: ScoreList, record: dict[str, Any], verdict: ItemVerdict | None
) -> dict[str, Any]:
    label = verdict.label if verdict else None
    if record.get("search_error") or record.get("answer_error"):
        label = "omission"
    given: int | str | None = None
    if label:
        given = _BY_SCORE.index(label) if score_list.scored_by_number else label.capitalize()
    record = record | {score_list.verdict_field: given, "is_valid": label is not None}
    if score_list is SUPPORT:
        on_target = verdict.on_target if verdict else None
        record[ON_TARGET] = None if on_target is None else str(on_target).lower()
    return record


def export(run: ExportedRun, file: TextIO) -> None:
    if not run.judged:
        raise InputError(f"{run.path} has no verdicts to export. `halu judge {run.path}` adds them.")
    overall: dict[str, Any] = {"memory_extraction_f1": run.figure("extraction.f1")}
    for (group, name), metric in _OVERALL.items():
        overall.setdefault(group, {})[f"{name}(valid)"] = run.figure(metric)
    records: dict[str, list[dict[str, Any]]] = {score_list.name: [] for score_list in SCORE_LISTS}
    for history, trace, verdicts in run.users:
        for score_list, key, record in _items_of(user_fields(history, trace)):
            records[score_list.name].append(_with_verdict(score_list, record, verdicts.get(key)))
    json.dump({"overall_score": overall, **records}, file, ensure_ascii=False, indent=2)
    file.write("\n")
