"""Adapters that return nonsense, or that disturb the process which they run in."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from http import HTTPStatus
from itertools import count, repeat
from pathlib import Path
from uuid import uuid4

import pytest
from support import EXAMPLE, Notes, cli, command_line, run

import halu
from halu.adapters.contract import Message, Session, as_memories
from halu.adapters.failures import HookError
from halu.adapters.host import hosted
from halu.adapters.registry import find_adapter
from halu.adapters.statuses import status_in

PAUSE, HALF = 0.02, "\udc80"
SESSION = Session("s", [Message("m", "user", "I moved to Porto with my cat.")], user_name="Ana")


def slowly(text="tea"):
    time.sleep(PAUSE)
    return text


class QuerySet(Sequence):
    def __len__(self):
        return 1

    def __getitem__(self, position):
        return slowly(["tea"][position])


class Pages:
    async def __aiter__(self):
        yield slowly()


class Row:
    text = property(lambda self: slowly())


async def later(value):
    await asyncio.sleep(0)
    return value


LAZY = {
    "map": lambda: map(slowly, ["tea"]),
    "sequence": QuerySet,
    "async iterable": Pages,
    "awaitable of an iterator": lambda: later(map(slowly, ["tea"])),
    "awaitable of an awaitable": lambda: later(later(Pages())),
    "future": lambda: ThreadPoolExecutor(1).submit(lambda: [slowly()]),
    "lazy field": lambda: [Row()],
}


def host_of(**hooks):
    return hosted(find_adapter(type("System", (Notes,), hooks), {}), None, {})


@pytest.mark.parametrize("hook", ["add", "wait", "search", "memories"])
@pytest.mark.parametrize("kind", LAZY)
def test_a_lazy_result_is_timed_until_it_is_consumed(kind, hook):
    with host_of(**{hook: lambda *_: LAZY[kind]()}) as host:
        result = host.call(hook, as_memories, "user", SESSION)
    assert [memory.text for memory in result.value] == ["tea"]
    assert result.seconds >= PAUSE


def test_an_endless_iterator_is_an_error():
    with host_of(search=lambda *_: repeat("tea")) as host, pytest.raises(HookError, match="had not ended"):
        host.call("search", as_memories)


@pytest.mark.parametrize(
    "returned",
    [
        *("ok", "OK.", "Stored 3 memories", '{"status": "queued"}', "Got it, noted!", str(uuid4())),
        *(True, False, 3, HTTPStatus.CREATED, uuid4()),
        *(["id-1", "id-2"], [17, 18], [uuid4()], ["mem_9f2c"], ["VaStGXR_ZjdHiB-myTqq"], ["ok", "ok"]),
    ],
    ids=lambda returned: type(returned).__name__,
)
def test_a_status_is_told_from_memories(returned):
    assert status_in(returned, SESSION)


@pytest.mark.parametrize(
    "returned",
    [
        None,
        [],
        "Ana lives in Porto.",
        "The user relocated.",
        "住在波尔图",
        ["vegetarian"],
        ["age:34"],
        ["id-1", "Has a cat"],
    ],
)
def test_a_short_memory_is_no_status(returned):
    assert not status_in(returned, SESSION)


def test_a_turn_that_reads_like_a_status_is_a_memory():
    assert not status_in(["ok"], Session("s", [Message("m", "user", "ok")]))


@pytest.mark.parametrize("lists_store", [False, True])
@pytest.mark.slow
def test_a_status_from_add_is_a_warning_in_the_stored_run_and_no_recall_of_zero(lists_store):
    class Brief(Notes):
        memories = (lambda self, user: self.notes[user]) if lists_store else None

        def add(self, user, session):
            return (f"row-{number}" for number, _ in enumerate(super().add(user, session)))

    run(Brief)
    report = halu.report("run")
    expected = run(Notes, out="plain").report["extraction.recall"].value if lists_store else None
    assert report["extraction.recall"].value == expected
    assert "`add` returned a status" in report.warnings[0] and "row-0" in report.warnings[0]
    assert "row-0" not in halu.report("run", redact=True).warnings[0]


def failing_after_a_while(calls):
    return {"tokens": {"m": 100 * calls}} if calls < 9 else {}["usage"]


@pytest.mark.parametrize(
    ("totals", "warning", "unmeasured"),
    [
        (lambda n: {"tokens": {"m": n}, "units": {"c": float("nan")}}, "nan for the unit c", ["money"]),
        (lambda n: {"tokens": {"m": n}, "wait_seconds": float("inf")}, "inf for wait_seconds", []),
        (lambda n: {"tokens": {"m": n * 10**19}}, "a huge number", ["tokens", "money"]),
        (lambda n: {"tokens": {"m": {"input": 1000 - n % 2}}}, "went down", ["tokens", "money"]),
        (lambda n: {"tokens": {"m": n} if n < 9 else {}}, "went down", ["tokens", "money"]),
        (lambda n: {"tokens": {"m": -n}}, "returned -1", ["tokens", "money"]),
        (lambda n: {"tokens": {"m": "many"}}, "a bad field tokens", ["tokens", "money"]),
        (failing_after_a_while, "raised KeyError", ["tokens", "money"]),
    ],
)
@pytest.mark.slow
def test_nonsense_from_usage_leaves_that_figure_unmeasured(totals, warning, unmeasured):
    calls = count(1)
    Path("halu.toml").write_text("[prices.m]\ninput = 1\n[prices.c]\nunit = 1\n")
    run(type("Metered", (Notes,), {"usage": lambda self: totals(next(calls))}))
    report = halu.report("run")
    assert report.complete
    assert [warning in each for each in report.warnings] == [True]
    for hook in ("add", "search"):
        assert [u for u in ("tokens", "money") if report[f"cost.{hook}.{u}"].value is None] == unmeasured


def test_more_waiting_than_the_call_took_is_not_taken_off():
    class Slow(Notes):
        waited = 0

        def search(self, user, query, k):
            self.waited += 20
            return [slowly()]

        def usage(self):
            return {"wait_seconds": self.waited}

    run(Slow, users=1, sweep="k=1")
    report = halu.report("run")
    assert report["latency.search.p50"].value >= PAUSE
    assert "20 s of waiting" in report.warnings[0]


def test_what_describe_gives_that_cannot_be_stored_is_left_out_and_the_run_resumes():
    circle = {}
    circle["self"] = circle
    odd = {"version": HALF, "t": float("nan"), "n": 10**5000, "c": circle, f"k{HALF}": [1]}
    described = type("Described", (Notes,), {"describe": lambda self: odd})
    assert run(described, users=1).recorded
    report = run(described, users=1).report
    kept = {"version": None, "t": None, "n": None, "c": {"self": None}, "k\ufffd": [1]}
    assert report.settings["system_description"] == kept
    assert "version is not valid Unicode" in report.warnings[0]


def test_text_and_times_that_a_file_cannot_hold_as_they_are_do_not_stop_a_run():
    old = datetime(1890, 1, 1, tzinfo=timezone(timedelta(seconds=-17762)))

    class Unprintable(Exception):
        def __str__(self):
            raise RuntimeError

    class Odd(Notes):
        def __init__(self, name):
            super().__init__()

        def search(self, user, query, k):
            if "blood type" in query:
                raise Unprintable
            fields = {"text": f"tea{HALF}", "id": HALF, "sources": (HALF,), "images": (HALF,), "time": old}
            return [fields, halu.Memory(**fields)]

        def memories(self, user):
            return {HALF: 1} if len(self.notes) > 1 else self.search(user, "", 1)

        def usage(self):
            return {"tokens": {HALF: 1}}

    report = run(Odd, options={"name": HALF}).report
    assert report.complete and report["system.errors"].value == 3
    assert "1890-01-01T04:56:02Z" in Path("run/users/0001/attempt-1/events.jsonl").read_text("utf-8")


def adapter(top="", init="pass", add="pass", close="pass"):
    Path("odd.py").write_text(
        f"import atexit, io, os, signal, sys, threading\n{top}\nclass Odd:\n"
        f"    def __init__(self): {init}\n"
        f"    def add(self, user, session): {add}\n"
        f"    def search(self, user, query, k): print('searching'); return []\n"
        f"    def close(self): {close}\n"
    )
    shutil.copy(EXAMPLE, "data.jsonl")
    return "run", "--dataset", "data.jsonl", "--system", "odd.py:Odd", "--judge", "lexical", "--out", "run"


@pytest.mark.parametrize(
    "code",
    [
        {"top": "os.chdir('away')", "add": "open('theirs').close()"},
        {"init": "os.chdir('away')", "add": "open('theirs').close()"},
        {"add": "os.chdir(os.sep)"},
        {"close": "os.mkdir('gone'); os.chdir('gone'); os.rmdir('../gone')"},
        {"add": "[each.close() for each in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__)]"},
        {"init": "sys.stdout = io.TextIOWrapper(sys.stdout.detach()); sys.stderr = io.StringIO()"},
        {"init": "os.close(1); os.close(2)", "add": "os.write(1, b'noise')"},
        {"add": "os.waitpid(child, 0) and None if (child := os.fork()) else os._exit(0)"},
    ],
)
@pytest.mark.slow
def test_a_changed_folder_or_closed_stream_costs_nothing(code):
    Path("away").mkdir()
    Path("away/theirs").touch()
    report = json.loads(cli(*adapter(**code), "--format", "json").stdout)
    assert (report["complete"], report["metrics"]["system.errors"]["value"]) == (True, 0)
    assert halu.report("run").complete and os.listdir("away") == ["theirs"]  # noqa: PTH208


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ({"top": "os._exit(0)"}, "os._exit(0) ended the process (odd.py, line 2)"),
        ({"top": "from posix import _exit", "init": "_exit(256)"}, "(odd.py, line 4)"),
        ({"add": "t = threading.Thread(target=lambda: os._exit(0)); t.start(); t.join()"}, "line 5"),
        ({"close": "os._exit(0)"}, "line 7"),
        (
            {
                "top": "signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))",
                "add": "os.kill(os.getpid(), 15)",
            },
            "called sys.exit(0)",
        ),
    ],
)
def test_an_exit_in_the_systems_code_is_never_a_success(code, cause):
    assert cause in cli(*adapter(**code), expect=3).stderr


def test_other_exit_codes_and_signals_stay_as_they_are():
    assert "os._exit(7)" in cli(*adapter(add="os._exit(7)"), expect=7).stderr
    cli(*adapter(add="os.kill(os.getpid(), signal.SIGTERM)"), expect=-15)
    assert "Interrupted" in cli(*adapter(add="os.kill(os.getpid(), signal.SIGINT)"), expect=3).stderr


def test_an_exit_handler_cannot_turn_a_failed_run_into_a_success():
    arguments = adapter(top="atexit.register(os._exit, 0)", add="1 / 0")
    assert subprocess.run(command_line(*arguments), capture_output=True).returncode == 3


def test_a_run_from_python_is_guarded_too_and_leaves_the_process_as_it_was():
    real, home = os._exit, Path.cwd()
    moving = type("Moving", (Notes,), {"wait": lambda self, user: os.chdir(os.sep)})
    assert run(moving, jobs=2).report.complete
    assert (os._exit, Path.cwd()) == (real, home)
    adapter(add="os._exit(0)")
    code = "import halu; halu.run('data.jsonl', 'odd.py:Odd', out='other', judge='lexical')"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 3
