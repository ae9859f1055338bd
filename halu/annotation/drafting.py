"""Drafting a data set from raw conversations, and the sheet in which a person reviews it.

```sh
halu data annotate chats.jsonl --model gpt-4o-mini --out drafted.jsonl
halu data convert drafted.jsonl drafted.review.csv --out gold.jsonl  # after you have edited the sheet
```

The review sheet shows each point beside its quote and the points that it changes. Edit, add and delete rows, or
change a `kind` from `rejected` to keep that row. A sheet with the column `labelled_by` **replaces** the points and
questions of the data set that it is converted with, so a deleted row stays deleted. `annotate` refuses to overwrite
a sheet that you have changed.

Each reply is saved in `drafted.replies.jsonl` as it arrives, so the same command resumes, and `--estimate` with
`--out` leaves out what is saved. The command exits 3 in three cases:

- The endpoint is down. No data set is written.
- The model refuses or garbles a session twice. That session is written with `scored: false`, and is tried again
  next time.
- No point is kept at all.
"""

import logging
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from halu.annotation.annotator import Annotator
from halu.annotation.drafted_user import DraftedUser
from halu.annotation.saved_replies import SavedReplies, SavedReply, beside
from halu.errors import IncompleteError, InputError
from halu.files import replacing, sha256_of
from halu.formats import native
from halu.inputs import sheets, tables
from halu.inputs.contents import DataCounter, Statistics
from halu.llm.client import LlmClient
from halu.llm.errors import LlmError
from halu.llm.estimate import Estimate
from halu.llm.pool import in_parallel
from halu.memory_points.history import History, Point
from halu.progress import Progress
from halu.records.base import Record
from halu.records.usage import Usage
from halu.text.tokens import rough_tokens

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

    def files(self) -> tuple[Path, Path]:
        """The draft, and the sheet to review it in."""
        if not (out := self.out) or str(out) == "-" or out.is_dir():
            raise InputError("`halu data annotate` needs --out FILE. Its replies are saved beside that file.")
        review = self.review or beside(out, "review.csv")
        if review.resolve() == out.resolve() or review.is_dir():
            raise InputError(f"--review {review}: the sheet needs a file of its own.")
        return out, review

    def client(self) -> LlmClient:
        if not (model := self.model.strip().removeprefix("llm:")):
            raise InputError("--model needs a model's name, as in gpt-4o-mini.")
        return LlmClient(model, requests_per_minute=self.requests_per_minute)


class Annotation(Record):
    dataset: Path
    review: Path
    statistics: Statistics
    rejected: int  # drafts that failed a check. They are in the sheet only
    failed_sessions: list[str]
    usage: Usage  # of this command, without the replies that it found saved


def estimate_drafting(histories: Sequence[History], settings: AnnotateSettings) -> Estimate:
    annotator = Annotator(settings.client(), SavedReplies(settings.out), settings.prompt)
    total = Estimate()
    for history in histories:
        for request in annotator.requests(history):
            text = "".join(message["content"] for message in request)
            total += Estimate(requests=1, prompt_characters=len(text), prompt_tokens=rough_tokens(text))
    return total


def draft_gold(histories: Sequence[History], settings: AnnotateSettings, progress: Progress) -> Annotation:
    (out, review), client = settings.files(), settings.client()
    out.parent.mkdir(parents=True, exist_ok=True)
    with _alone(out), (replies := SavedReplies(out)).saving():
        if review.is_file() and sha256_of(review) not in replies.sheets:
            raise InputError(
                f"{review} is not as halu wrote it, and a review in it would be lost. `halu data convert {out} "
                f"{review} --out FILE` applies it. To draft again, give another --review, or delete it."
            )
        drafted_users = _draft(
            Annotator(client, replies, settings.prompt), histories, settings.concurrency, progress
        )
        drafted, counter = [drafted_user.finish() for drafted_user in drafted_users], DataCounter()
        with replacing(out) as file:
            native.write(drafted, file, f"Model-labelled by {client.model}, and not reviewed.")
        _write_review(review, drafted_users)
        if review.is_file():
            replies.save(SavedReply(sheet=sha256_of(review)))
    for history in drafted:
        counter.add(history)
    if shared := [f"user {user.history.id}, {each}" for user in drafted_users for each in user.shared_ids]:
        log.warning(
            "The model gave the same id to several drafts (%s%s). The points are kept. Links to such an id are "
            "dropped, and questions that rest on one are rejected; %s notes each.",
            *("; ".join(shared[:3]), f"; and {len(shared) - 3} more" if len(shared) > 3 else "", review),
        )
    return Annotation(
        dataset=out,
        review=review,
        statistics=counter.statistics,
        rejected=sum(not entry.accepted for drafted_user in drafted_users for entry in drafted_user.entries),
        failed_sessions=[
            f"user {drafted_user.history.id}, session {id}: {why}"
            for drafted_user in drafted_users
            for id, why in drafted_user.failed.items()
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
) -> list[DraftedUser]:
    done: dict[str, DraftedUser] = {}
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


def _write_review(path: Path, drafted_users: Sequence[DraftedUser]) -> None:
    rows: dict[str, list[dict[str, object]]] = {"points": [], "questions": []}
    for drafted_user in drafted_users:
        for entry in drafted_user.entries:
            kind = "point" if isinstance(entry.record, Point) else "question"
            note = (
                entry.note if entry.accepted else f"Not kept: {entry.note}. To keep it, make its kind {kind}."
            )
            shown = kind if entry.accepted else sheets.REJECTED
            rows[f"{kind}s"].append(
                sheets.review_row(shown, drafted_user.history.id, drafted_user.current(entry), note)
            )
    tables.write_tables(path, rows, sheets.REVIEW_COLUMNS)
