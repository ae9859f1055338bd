"""What `--python` adds to each call of a hook. Run it on an idle machine.

    python benchmarks/worker_overhead.py [--python PATH] [--calls 1000]

Each call is timed from outside, as halu waits for it, in process and in a worker. The system does no work.
It has `usage`, so each call is two exchanges. None of this time is in a run's latency, which the worker measures.
"""

import argparse
import statistics
import sys
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import psutil

from halu.adapters.contract import Message, Question, Session, as_answer, as_memories, as_rows
from halu.adapters.host import hosted
from halu.adapters.registry import find_adapter

SYSTEM = """
from datetime import datetime, timezone

ROWS = [
    {"text": f"Ana's fact number {n} is about this long. " * 3, "id": str(n), "time": datetime.now(timezone.utc)}
    for n in range(1000)
]

class Idle:
    def add(self, user, session): return ROWS[:10]
    def search(self, user, query, k): return ROWS[:k]
    def answer(self, user, question, context): return "Porto"
    def memories(self, user): return ROWS[:int(user)]
    def usage(self): return {"tokens": {"model": {"input": 1, "output": 1}}}
"""


def calls():
    now = datetime.now(UTC)
    messages = [Message(str(n), "user", f"Turn {n} of the chat. " * 15, "Ana", now, []) for n in range(40)]
    context = as_memories([{"text": f"Ana's fact number {n}. " * 5, "time": now} for n in range(20)])
    return {
        "add, 40 messages": ("add", as_memories, "user", Session("s", messages, now, "Ana")),
        "search, 20 hits": ("search", as_memories, "user", "Where does Ana live?", 20),
        "answer, 20 memories": ("answer", as_answer, "user", Question("Where?", now), list(context)),
        "memories, 100 rows": ("memories", as_rows, "100"),
        "memories, 1,000 rows": ("memories", as_rows, "1000"),
    }


def cpu_seconds():
    return sum(sum(each.cpu_times()[:2]) for each in (psutil.Process(), *psutil.Process().children()))


def milliseconds(host, call, count):
    """The median wait, then two that a busy machine changes less: the shortest, and all processes' CPU time."""
    waits, before = [], cpu_seconds()
    for _ in range(count):
        start = perf_counter()
        host.call(*call)
        waits.append(perf_counter() - start)
    return statistics.median(waits) * 1000, min(waits) * 1000, (cpu_seconds() - before) / count * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--calls", type=int, default=1000)
    flags = parser.parse_args()
    with TemporaryDirectory() as folder:
        (file := Path(folder) / "idle.py").write_text(SYSTEM)
        adapters = [find_adapter(f"{file}:Idle", {}, python=python) for python in (None, flags.python)]
        with hosted(adapters[0], None, {}) as here, hosted(adapters[1], None, {}) as there:
            print(f"{'ms added to a call':22}{'median':>10}{'fastest':>10}{'CPU':>10}")
            for name, call in calls().items():
                without, within = (milliseconds(host, call, flags.calls) for host in (here, there))
                print(f"{name:22}" + "".join(f"{b - a:10.2f}" for a, b in zip(without, within, strict=True)))


if __name__ == "__main__":
    main()
