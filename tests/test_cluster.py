"""A Dask scheduler and workers on loopback, each a process of its own, and what halu says when they go."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from support import EXAMPLE, MY_MEMORY, ROOT, cli, command_line, run, values

import halu

if not os.environ.get("HALU_TEST_REQUIRE_PRODUCTS"):
    pytest.importorskip("distributed")

# While the file `hold` is there, the second user stays in its first `add`.
HELD = """
class Held(MyMemory):
    def add(self, user, session):
        import os, time
        if not os.path.exists("first"):
            open("first", "x").write(user)
        while os.path.exists("hold") and open("first").read() != user:
            open("held", "w").close()
            time.sleep(0.02)
        return super().add(user, session)
"""
RUN = ("run", "--dataset", EXAMPLE, "--system", "held.py:Held", "--judge", "lexical", "--out", "run")
_SECONDS = 120


def until(condition):
    for _ in range(_SECONDS * 20):
        with suppress(OSError, ValueError):
            if found := condition():
                return found
        time.sleep(0.05)
    pytest.fail("it never happened")


class Cluster:
    def __init__(self):
        self.processes = []

    def _start(self, command, **streams):
        self.processes.append(subprocess.Popen(command, stdout=subprocess.DEVNULL, **streams))
        return self.processes[-1]

    def _dask(self, kind, *arguments):
        local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *local, *arguments]
        return self._start(command, stderr=subprocess.DEVNULL)

    def scheduler(self):
        file = Path(f"scheduler-{len(self.processes)}.json")
        process = self._dask("scheduler", "--port", "0", "--scheduler-file", file)
        self.address = until(lambda: json.loads(file.read_text()))["address"]
        return process

    def worker(self):
        from distributed import Client

        process = self._dask("worker", self.address, "--nthreads", "1", "--no-nanny")
        with Client(self.address) as client:
            client.wait_for_workers(1, _SECONDS)
        return process

    def halu(self, wait):
        with Path("said").open("w") as said:
            environment = os.environ | {"HALU_CLUSTER_WAIT": str(wait)}
            return self._start(command_line(*RUN, "--cluster", self.address), stderr=said, env=environment)


@pytest.fixture
def cluster():
    Path("held.py").write_text((ROOT / "examples" / "my_memory.py").read_text() + HELD)
    Path("hold").touch()
    made = Cluster()
    yield made
    for process in made.processes:
        process.kill()
        process.wait()


def said():
    text = Path("said").read_text()
    assert not any(noise in text for noise in ("Traceback", "distributed.", "tornado", "itself failed")), text
    return text


def assert_as_undisturbed():
    report = halu.report("run")
    assert report.complete
    assert values(report) == values(run(MY_MEMORY, out="undisturbed").report)


def assert_goes_on(*flags):
    Path("hold").unlink()
    assert "1 of 2 users are finished and kept" in cli(*RUN, *flags).stderr
    assert_as_undisturbed()


@pytest.mark.slow
def test_losing_the_last_worker_ends_the_run_and_it_goes_on_with_another(cluster):
    cluster.scheduler()
    worker, command = cluster.worker(), cluster.halu(wait=3)
    until(Path("held").exists)
    worker.kill()
    assert command.wait(_SECONDS) == 3
    assert "has no worker. Waiting up to 3 s" in said()
    assert f"No worker joined the cluster at {cluster.address} in 3 s. Finished users are kept" in said()
    cluster.worker()
    assert_goes_on("--cluster", cluster.address)


@pytest.mark.slow
def test_a_cluster_runs_the_system_under_another_interpreter(cluster):
    Path("hold").unlink()
    with Path("held.py").open("a") as file:
        file.write("\nimport sys\nassert 'distributed' not in sys.modules\n")
    cluster.scheduler()
    cluster.worker()
    cli(*RUN, "--cluster", cluster.address, "--python", sys.executable)
    assert_as_undisturbed()


@pytest.mark.slow
def test_a_cluster_that_never_has_a_worker_ends_the_run_and_it_goes_on_without(cluster):
    cluster.scheduler()
    assert cluster.halu(wait=3).wait(_SECONDS) == 3
    assert "No worker joined" in said()
    Path("hold").unlink()
    cli(*RUN)
    assert_as_undisturbed()


@pytest.mark.slow
def test_the_run_carries_on_each_time_that_a_worker_joins(cluster):
    cluster.scheduler()
    command = cluster.halu(wait=_SECONDS)
    until(lambda: "has no worker" in said())
    worker = cluster.worker()
    until(lambda: Path("held").exists() and "A worker has joined" in said())
    worker.kill()
    until(lambda: said().count("has no worker") == 2)
    Path("hold").unlink()
    cluster.worker()
    assert command.wait(_SECONDS) == 0
    assert "starts again under a fresh id" in said()
    assert_as_undisturbed()


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP], ids=lambda end: end.name)
@pytest.mark.slow
def test_losing_the_scheduler_ends_the_run_and_it_goes_on_without(cluster, end):
    scheduler = cluster.scheduler()
    cluster.worker()
    command = cluster.halu(wait=5)
    until(Path("held").exists)
    scheduler.send_signal(end)
    assert command.wait(_SECONDS) == 3
    assert f"Error: The Dask scheduler at {cluster.address} was lost. Finished users are kept" in said()
    assert_goes_on()
