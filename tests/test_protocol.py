import asyncio
import dataclasses
import threading
import time
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import Notes, read_lines, run, values

import halu


def events(user=1, attempt=1):
    return read_lines(f"run/users/{user:04}/attempt-{attempt}/events.jsonl")


def test_each_session_is_added_awaited_asked_and_then_probed_and_no_gold_leaks():
    calls, shown = [], []

    class Spy(Notes):
        def add(self, user, session):
            assert events()[-1]["event"] == "adding"
            calls.append("add")
            shown.append((user, session))

        def wait(self, user):
            calls.append("wait")

        def search(self, user, query, k, time):
            calls.append((query, k, time.date().isoformat()))
            return []

    assert run(Spy, users=1, sessions=2, k=7).report.complete
    decoys = [call for call in calls if call[0].startswith("Ana lives in") and "Porto" not in call[0]]
    assert len(decoys) == 2
    assert [call for call in calls[4:] if call not in decoys] == [
        "add",
        "wait",
        ("Where does Ana live?", 7, "2025-03-02"),
        ("Ana lives in Porto.", 10, "2025-03-02"),
    ]
    user, session = shown[0]
    assert events()[0]["user"] == str(uuid.UUID(user))
    assert set(dataclasses.asdict(session)) == {"id", "time", "user_name", "metadata", "messages"}
    assert all(uuid.UUID(thing.id) for thing in (session, *session.messages))


def test_k_and_the_context_budget_bind_a_system_that_ignores_them():
    contexts = []

    class Flood(Notes):
        def search(self, user, query, k):
            return ["x" * 30] * 50

        def answer(self, user, question, context):
            contexts.append([len(memory.text) for memory in context])
            return "x"

    run(Flood, users=1, sessions=1, k=3, out="by-k")
    run(Flood, users=1, k=9, context_chars=70)
    assert (contexts[0], contexts[-1]) == ([30, 30, 30], [30, 30, 10])
    assert {len(e["memories"]) for e in events() if e.get("purpose") == "update"} == {10}


def test_async_hooks_share_one_loop_and_thread_and_any_shape_of_memory_is_read():
    places = set()

    class Async(Notes):
        async def add(self, user, session):
            places.add((asyncio.get_running_loop(), threading.get_ident()))
            return [{"text": text, "id": 7} for text in super().add(user, session)]

        async def search(self, user, query, k):
            places.add((asyncio.get_running_loop(), threading.get_ident()))
            for text in super().search(user, query, k):
                yield SimpleNamespace(text=text, id=None)

    assert values(run(Async).report) == values(run(Notes, out="plain").report)
    assert len(places) == 1


def test_extraction_is_the_stores_difference_when_add_cannot_tell():
    class Rewriting(Notes):
        def add(self, user, session):
            self.notes[user] = [
                {"id": "kept", "text": "Never changes."},
                {"id": "profile", "text": str(session.time)},
            ]

        def memories(self, user):
            return self.notes[user]

    assert run(Rewriting, users=1).report["extraction.precision"].n == 2 + 1 + 1
    listings = [(len(e["new"]), e.get("gone", [])) for e in events() if e["event"] == "listed"]
    assert listings == [(2, []), (1, [1]), (1, [2])]


def test_what_cannot_be_seen_is_not_measured():
    class Opaque(Notes):
        def add(self, user, session):
            super().add(user, session)

    report = run(Opaque).report
    hidden = (
        "extraction.recall",
        "extraction.false_memory_resistance",
        "update.retention",
        "cost.add.tokens",
    )
    assert [report[name].value for name in hidden] == [None] * 4
    assert report["update.correct"].value == 1


def test_stages_update_asks_and_judges_nothing_else():
    report = run(Notes, stages="update").report
    assert {e["purpose"] for e in events() if e["event"] == "searched"} == {"update", "lasting", "echo"}
    (verdicts,) = Path("run/users/0001/attempt-1").glob("verdicts-*")
    assert {verdict["task"] for verdict in read_lines(verdicts)} == {"update", "stale"}
    assert report.complete
    assert (report["update.accuracy"].n, report["qa.correct"].value, report["extraction.recall"].value) == (
        4,
        None,
        None,
    )


def test_a_failed_search_is_an_omission_and_an_empty_one_is_no_error():
    class Flaky(Notes):
        def search(self, user, query, k):
            if "blood type" in query:
                raise RuntimeError("index is down")
            return []

    report = run(Flaky).report
    assert report.complete
    assert (report["system.errors"].value, report["qa.correct[answerable=false]"].value) == (1, 0.5)
    assert "RuntimeError: index is down (test_protocol.py" in report.warnings[0]


@pytest.mark.parametrize(
    "fault", ["add raises", "add exits", "add returns nonsense", "search is down", "search hangs"]
)
@pytest.mark.slow
def test_a_broken_history_is_unfinished_and_its_id_is_not_used_again(fault):
    users, instances, broken = [], [], [True]

    class Breaks(Notes):
        def __init__(self):
            super().__init__()
            instances.append(self)

        def failing(self, user):
            return broken and user == users[0]

        def add(self, user, session):
            users.append(user)
            if self.failing(user) and fault.startswith("add"):
                if "nonsense" in fault:
                    return {"status": "queued"}
                raise SystemExit if "exits" in fault else OSError("disk")
            return super().add(user, session)

        def search(self, user, query, k):
            if self.failing(user):
                time.sleep(3) if "hangs" in fault else 1 / 0
            return super().search(user, query, k)

    first = run(Breaks, timeouts={"search": 1})
    assert (first.recorded, first.report.complete) == (("ben",), False)
    assert len(instances) == (2 if "hangs" in fault else 1)
    assert halu.gate(first, min={"qa.correct": 0}).exit_code == 3

    calls_before = users.count(users[0])
    broken.clear()
    second = run(Breaks)
    assert (second.recorded, second.report.complete) == (("ana",), True)
    assert users.count(users[0]) == calls_before


def test_usage_is_charged_to_its_hook_and_priced_and_waits_are_no_latency():
    class Metered(Notes):
        totals = {"input": 5000, "output": 0}
        waited = 0

        def add(self, user, session):
            self.totals = {"input": self.totals["input"] + 1000, "output": self.totals["output"] + 100}
            time.sleep(0.05)
            self.waited += 0.05
            return super().add(user, session)

        def usage(self):
            return {"tokens": {"small": self.totals}, "wait_seconds": self.waited}

    assert "small" in run(Metered).report["cost.add.money"].reason
    Path("halu.toml").write_text("[prices.small]\ninput = 2\noutput = 10\n")
    report = halu.report("run")
    assert (report["cost.add.tokens"].value, report["cost.search.tokens"].value) == (5500, 0)
    assert report["cost.add.money"].value == pytest.approx(0.015)
    assert report["latency.add.p50"].value < 0.05


@pytest.mark.slow
def test_workers_have_an_instance_each_unless_it_is_shared():
    built, both = [], threading.Barrier(2, timeout=20)

    class Counted(Notes):
        def __init__(self, workdir):
            super().__init__()
            built.append(workdir)

        def add(self, user, session):
            if not self.notes and not getattr(self, "shared", False):
                both.wait()
            return super().add(user, session)

    class Shared(Counted):
        shared = True

    assert values(run(Counted, jobs=2).report) == values(run(Shared, jobs=2, out="shared").report)
    assert len(set(built)) == 3
    assert all(folder.is_dir() for folder in built)
