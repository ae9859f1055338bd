"""Drafting a data set from raw conversations, and the sheet in which a person reviews it."""

import logging
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from halu.api.data import read_data, refuse_overwriting
from halu.checks.dataset_summary import Annotation, Tally
from halu.errors import IncompleteError, InputError
from halu.files import replacing, sha256_of
from halu.formats import native, sheets, tables
from halu.formats.inputs import Inputs
from halu.judges.llm.estimate import Estimate
from halu.memory_points.history import History, Point
from halu.models.llm import LlmClient
from halu.models.llm_errors import LlmError
from halu.models.llm_pool import in_parallel
from halu.models.prompts import rough_tokens
from halu.records.base import Record
from halu.runs.journal import Journal, read_journal
from halu.runs.progress import Progress, silent
from halu.synth.annotate.annotator import Annotator
from halu.synth.annotate.ledger import Ledger
from halu.synth.annotate.reply import Draft

log = logging.getLogger("halu")


@dataclass(frozen=True)
class AnnotateSettings:
    model: str
    out: Path | None = None  # an estimate needs none
    review: Path | None = None
    prompt: Path | None = None
    users: int | None = None
    concurrency: int = 4
    requests_per_minute: float | None = None

    def client(self) -> LlmClient:
        if not (model := self.model.strip().removeprefix("llm:")):
            raise InputError("--model needs a model's name, as in gpt-4o-mini.")
        return LlmClient(model, requests_per_minute=self.requests_per_minute)


class _Saved(Record):
    key: str = ""
    draft: Draft | None = None
    sheet: str | None = None  # the hash of a review sheet that was written


class _Replies:
    """Each reply is on disk when it arrives, so that running the command again pays for nothing twice."""

    def __init__(self, out: Path | None) -> None:
        self._path = out and _beside(out, "replies.jsonl")
        saved = list(read_journal(self._path, TypeAdapter(_Saved))) if self._path else []
        self._drafts = {each.key: each.draft for each in saved if each.key}
        self.sheets = {each.sheet for each in saved}
        self._lock = threading.Lock()
        self._journal: Journal | None = None

    @contextmanager
    def saving(self) -> Iterator[None]:
        assert self._path
        with Journal(self._path) as self._journal:
            yield

    def save(self, record: _Saved) -> None:
        assert self._journal
        with self._lock:
            self._journal.write(record, durable=True)

    def __contains__(self, key: str) -> bool:
        return key in self._drafts

    def __getitem__(self, key: str) -> Draft | None:
        return self._drafts[key]

    def __setitem__(self, key: str, draft: Draft | None) -> None:
        self.save(_Saved(key=key, draft=draft))
        self._drafts[key] = draft


def _beside(out: Path, ending: str) -> Path:
    return out.with_name(f"{out.stem}.{ending}")


def _conversations(inputs: Inputs, users: int | None) -> list[History]:
    histories = list(islice(read_data(inputs), users))
    if any(session.points or session.questions for history in histories for session in history.sessions):
        log.warning("The input has points or questions already. Only its conversations are used.")
    return histories


def estimate_annotation(inputs: Inputs, settings: AnnotateSettings) -> Estimate:
    annotator = Annotator(settings.client(), _Replies(settings.out), settings.prompt)
    total = Estimate()
    for history in _conversations(inputs, settings.users):
        for request in annotator.requests(history):
            text = "".join(message["content"] for message in request)
            total += Estimate(requests=1, prompt_characters=len(text), prompt_tokens=rough_tokens(text))
    return total


def annotate(inputs: Inputs, settings: AnnotateSettings, progress: Progress = silent) -> Annotation:
    if not (out := settings.out) or str(out) == "-" or out.is_dir():
        raise InputError("`halu data annotate` needs --out FILE. Its replies are saved beside that file.")
    review = settings.review or _beside(out, "review.csv")
    refuse_overwriting(inputs, out, review)
    if review.resolve() == out.resolve() or review.is_dir():
        raise InputError(f"--review {review}: the sheet needs a file of its own.")
    histories, client = _conversations(inputs, settings.users), settings.client()
    out.parent.mkdir(parents=True, exist_ok=True)
    with _alone(out), (replies := _Replies(out)).saving():
        if review.is_file() and sha256_of(review) not in replies.sheets:
            raise InputError(
                f"{review} is not as halu wrote it, and a review in it would be lost. `halu data convert {out} "
                f"{review} --out FILE` applies it. To draft again, give another --review, or delete it."
            )
        ledgers = _draft(
            Annotator(client, replies, settings.prompt), histories, settings.concurrency, progress
        )
        drafted, tally = [ledger.finish() for ledger in ledgers], Tally()
        with replacing(out) as file:
            native.write(drafted, file, f"Model-labelled by {client.model}, and not reviewed.")
        _write_review(review, ledgers)
        if review.is_file():
            replies.save(_Saved(sheet=sha256_of(review)))
    for history in drafted:
        tally.add(history)
    return Annotation(
        dataset=out,
        review=review,
        statistics=tally.statistics,
        rejected=sum(not entry.accepted for ledger in ledgers for entry in ledger.entries),
        failed_sessions=[
            f"user {ledger.history.id}, session {id}: {why}"
            for ledger in ledgers
            for id, why in ledger.failed.items()
        ],
        usage=client.usage(),
    )


@contextmanager
def _alone(out: Path) -> Iterator[None]:
    try:
        with FileLock(out.with_name(f".{out.name}.lock"), timeout=0):
            yield
    except Timeout:
        raise InputError(f"Another halu is writing {out}. Wait for it, or give another --out.") from None


def _draft(
    annotator: Annotator, histories: Sequence[History], width: int, progress: Progress
) -> list[Ledger]:
    done: dict[str, Ledger] = {}
    lock = threading.Lock()
    with progress("Annotating sessions", sum(len(history.sessions) for history in histories)) as advance:

        def session_done() -> None:
            with lock:
                advance(1)

        stopped = []
        for history, outcome in in_parallel(
            lambda history, stop: annotator.annotate(history, stop, session_done), deque(histories), width
        ):
            if isinstance(outcome, LlmError):
                stopped.append(outcome)
            else:
                done[history.id] = outcome
    if stopped:
        raise IncompleteError(
            f"{len(stopped)} of {len(histories)} users are not finished: {stopped[0]}\n"
            "The replies so far are kept, and the same command continues."
        )
    return [done[history.id] for history in histories]


def _write_review(path: Path, ledgers: Sequence[Ledger]) -> None:
    rows: dict[str, list[dict[str, object]]] = {"points": [], "questions": []}
    for ledger in ledgers:
        for entry in ledger.entries:
            kind = "point" if isinstance(entry.record, Point) else "question"
            note = (
                entry.note if entry.accepted else f"Not kept: {entry.note}. To keep it, make its kind {kind}."
            )
            shown = kind if entry.accepted else sheets.REJECTED
            rows[f"{kind}s"].append(sheets.review_row(shown, ledger.history.id, ledger.current(entry), note))
    tables.write_tables(path, rows, sheets.REVIEW_COLUMNS)
