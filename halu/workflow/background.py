"""Scores finished users while others are still being recorded."""

import logging
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from halu.errors import HaluError
from halu.recording.workers import in_background
from halu.runs.folder import UserFolder
from halu.workflow.scoring import Scoring

log = logging.getLogger("halu")


class _Interrupted(Exception):
    """Recording was stopped by an error or by Ctrl-C."""


@contextmanager
def scoring_meanwhile(
    scoring: Scoring, users: int, *, here_too: bool
) -> Iterator[Callable[[UserFolder], None]]:
    """Gives the function to call with each of the finished users. Whatever is left undone, `Scoring.finish` does.

    One user is scored at a time. Unless `here_too`, that is only ever in another process, with a core to spare.
    """
    waiting: queue.SimpleQueue[UserFolder | None] = queue.SimpleQueue()
    interrupted = threading.Event()

    def check(_: float) -> None:
        if interrupted.is_set():
            raise _Interrupted

    def work() -> None:
        try:
            while not ended.is_set() and (user := waiting.get()):
                if scoring.start_processes([user], users) or here_too:
                    scoring.score([user], check)
        except HaluError as error:  # the recording is worth finishing, and `finish` will meet this again
            log.warning("Judging waits until recording ends: %s", error)

    ended = threading.Event()
    worker = in_background(work)
    try:
        yield waiting.put
    except BaseException:
        interrupted.set()
        raise
    finally:
        ended.set()
        waiting.put(None)
    worker.result()  # the user in hand is finished, so that no request in flight is paid for twice
