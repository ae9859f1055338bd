"""Moves runs in and out of HaluMem's result and score files."""

import json
import logging
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TextIO

from halu.errors import InputError
from halu.files import sha256_of
from halu.formats import halumem_results, halumem_scores, native
from halu.records.events import Finished
from halu.records.manifest import IMPORTED, DataInfo, JudgeInfo
from halu.records.verdicts import Verdict
from halu.runs.folder import RunFolder
from halu.runs.journal import Journal

log = logging.getLogger("halu")


def survey(results: Path) -> tuple[DataInfo, dict[str, int]]:
    """Checks a whole result file. Gives what it is, and the place of each user's last line in it."""
    places, digests, english = {}, {}, True
    for place, (history, _) in enumerate(halumem_results.read(results)):
        if history.id in places:
            log.warning("%s has the user %s more than once. The last one counts.", results, history.id)
        places[history.id], digests[history.id] = place, native.digest(history)
        english = english and history.is_english
    if not places:
        raise InputError(f"{results}: the file is empty.")
    return DataInfo(name=results.name, sha256=sha256_of(results), users=digests, english=english), places


def import_results(folder: RunFolder, results: Path, places: Mapping[str, int]) -> None:
    users = {user.id: user for user in folder.unfinished}
    for place, (history, events) in enumerate(halumem_results.read(results) if users else ()):
        if history.id in users and places[history.id] == place:
            users[history.id].write_gold(history)
            with Journal(users[history.id].new_attempt().events) as journal:
                for event in [*events, Finished(time=datetime.now(UTC))]:
                    journal.write(event)


def import_scores(folder: RunFolder, path: Path, scores: halumem_scores.Scores) -> None:
    digest = sha256_of(path)
    judge = JudgeInfo(
        name=IMPORTED,
        description={"file": path.name, "sha256": digest},
        tasks=tuple(listing.task for listing in halumem_scores.LISTINGS),
        verdicts=f"{IMPORTED}-{digest[:12]}",
        finished=datetime.now(UTC),
    )
    for user in folder.users:
        if attempt := user.counted():
            attempt.verdicts(judge).unlink(missing_ok=True)
            line = halumem_results.user_fields(user.read_gold(), attempt.read_trace())
            with Journal(attempt.verdicts(judge)) as journal:
                for listing, (item, task, scope), record in halumem_scores.items_of(line):
                    ruling = scores.take(listing, record)
                    journal.write(Verdict(item=item, task=task, scope=scope, judge=IMPORTED, **dict(ruling)))
    if scores.left == scores.total:
        raise InputError(f"{path}: none of its {scores.total} verdicts is on an item of this result file.")
    if scores.left:
        log.warning(
            "%d of the %d verdicts in %s repeat another or match no item.", scores.left, scores.total, path
        )
    folder.save_judge(judge)


def export_results(folder: RunFolder, file: TextIO) -> None:
    for user in folder.users:
        if attempt := user.counted():
            line = halumem_results.user_fields(user.read_gold(), attempt.read_trace())
            file.write(json.dumps(line, ensure_ascii=False) + "\n")


def export_scores(
    folder: RunFolder, judge: JudgeInfo, metrics: Mapping[str, float | None], file: TextIO
) -> None:
    document: dict[str, Any] = {"overall_score": halumem_scores.overall_score(metrics)}
    document |= {listing.name: [] for listing in halumem_scores.LISTINGS}
    for user in folder.users:
        if attempt := user.counted():
            verdicts = attempt.read_verdicts(judge)
            line = halumem_results.user_fields(user.read_gold(), attempt.read_trace())
            for listing, key, record in halumem_scores.items_of(line):
                document[listing.name].append(halumem_scores.with_verdict(listing, record, verdicts.get(key)))
    json.dump(document, file, ensure_ascii=False, indent=2)
    file.write("\n")
