"""Adapters for `--python`. Like a user's, they import nothing of halu, and they run on Python 3.9."""

import asyncio
import collections
import ctypes
import dataclasses
import enum
import json
import os
import re
import resource
import subprocess
import sys
import time
import types
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from pathlib import Path

NOON = datetime(2024, 5, 1, 12)


class Row:
    def __init__(self, number, message):
        self.id, self.time, self._message = uuid.UUID(int=number), message.time, message
        self.outdated, self.images = False, message.images

    @property
    def text(self):
        return self._message.content


class Full:
    """Has every hook, and reports all that it is given."""

    durable, version = True, "7"

    def __init__(self, workdir, label="plain", api_key=None):
        self.workdir, self.label, self.api_key = workdir, label, api_key
        self.rows, self.calls = collections.defaultdict(list), 0
        self.loop = asyncio.get_event_loop()

    async def add(self, user, session):
        assert asyncio.get_running_loop() is self.loop and dataclasses.asdict(session)["user_name"]
        self.calls += 1
        (self.workdir / f"{user}.user").touch()
        rows = self.rows[user]
        made = [Row(len(rows) + n, each) for n, each in enumerate(session.messages) if each.role == "user"]
        rows += made
        return iter(made)

    def wait(self, user):
        return "ok"

    async def search(self, user, query, k, time=None, images=()):
        self.calls += 1
        if "blood" in query:
            raise KeyError(query)
        yield {"text": f"Asked on {time}", "images": images, "embedding": object()}
        for row in self.rows[user][::-1]:
            yield row

    def memories(self, user):
        return collections.deque(self.rows[user])

    def answer(self, user, question, context):
        return f"{question} {question.time} {context[1]} {context[1].dated_text} {context[1].sources}"

    def usage(self):
        return {
            "tokens": {"m": collections.Counter(input=10 * self.calls)},
            "units": {"c": Decimal(self.calls)},
        }

    def describe(self):
        return {"label": self.label, "key_length": len(self.api_key or ""), "client": self, "home": Path("a")}

    def forget(self, user):
        (self.workdir / f"{user}.user").unlink(missing_ok=True)

    def close(self):
        (self.workdir / "closed").touch()


class Action(str, enum.Enum):  # noqa: UP042
    UPDATED = "updated"


class Status(enum.Enum):
    QUEUED = 1


class Zone(tzinfo):
    def utcoffset(self, _):
        return timedelta(hours=5, minutes=30)

    def tzname(self, _):
        return "IST"


class Key:
    def __str__(self):
        return "key-1"


class Refused(ConnectionError):
    def __str__(self):
        raise RuntimeError


def _raise(error):
    raise error


def _ring():
    ring = {"version": 1}
    ring["itself"] = ring
    return ring


VALUES = {
    "none": lambda: None,
    "text": lambda: "I moved to Porto \ud83d\0",
    "one object": lambda: types.SimpleNamespace(text="tea", id=Key(), sources=iter([Key(), 2])),
    "named tuple": lambda: [collections.namedtuple("Hit", "text score")("tea", 0.5)],
    "pairs": lambda: [("tea", 0.5)],
    "mapping": lambda: (
        types.MappingProxyType({"text": "tea", "action": Action.UPDATED, "images": Path("a")}),
    ),
    "no text": lambda: {"results": [Key()]},
    "object": Key,
    "bytes": lambda: [b"tea", bytearray(b"tea")],
    "status": lambda: Status.QUEUED,
    "ids": lambda: [uuid.UUID(int=5)],
    "true": lambda: True,
    "number": lambda: float("nan"),
    "times": lambda: [
        {"text": "tea", "time": when}
        for when in (
            *(NOON, NOON.replace(tzinfo=Zone()), NOON.replace(tzinfo=timezone(timedelta(seconds=-17762)))),
            *(type("Stamp", (datetime,), {})(2024, 5, 1), date(2024, 5, 1), "1 May 2024", 1714564800),
        )
    ],
    "bad time": lambda: [{"text": "tea", "time": Status.QUEUED}],
    "bad flag": lambda: [{"text": "tea", "outdated": "perhaps"}],
    "future": lambda: ThreadPoolExecutor(1).submit(lambda: ["tea"]),
    "ring": _ring,
    "error": lambda: json.loads("{"),
    "outage": lambda: _raise(Refused()),
    "unwritten": lambda: _raise(NotImplementedError("later")),
    "cancelled": lambda: _raise(asyncio.CancelledError()),
    "exit": lambda: sys.exit(0),
}


class Odd:
    """Gives the value that the user id names."""

    def add(self, user, *_):
        return VALUES[user]()

    search = answer = add


class Unruly:
    """`search` does what the option says, unless there is a file `mended`."""

    def __init__(self, does="nothing", login=None):
        self.does, self.login = does, login

    def add(self, user, session):
        return [message.content for message in session.messages]

    def search(self, user, query, k):
        return [] if Path("mended").exists() else getattr(self, self.does)()

    def nothing(self):
        return []

    def dawdle(self):
        return (time.sleep(0.05) or "tea" for _ in "1")

    def chatter(self):
        print("env:", self.login)
        os.write(1, b"\xff raw " * 50_000 + b"\n")
        subprocess.run(["sh", "-c", "cat; echo child"], check=True)
        ctypes.CDLL(None).puts(b"from C")
        if not os.fork():
            return ["forked"]
        os.wait()
        sys.stdout.close()
        return [f"read {sys.stdin.read()!r}"]

    def _start_children(self):
        children = [subprocess.Popen(["sleep", "60"], start_new_session=apart) for apart in (False, True)]
        Path(f"{os.getpid()}.tmp").write_text(" ".join(map(str, [os.getpid(), *(c.pid for c in children)])))
        Path(f"{os.getpid()}.tmp").rename(f"{os.getpid()}.pids")

    def hang(self):
        self._start_children()
        re.match(r"(a+)+$", "a" * 60 + "b")

    def crash_later(self):
        self._start_children()
        time.sleep(3)
        os._exit(0)

    def crash(self):
        print(f"\x1b[31mthe index is corrupt, logged in as {self.login}")
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.abort()
