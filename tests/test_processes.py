"""Users are answered, judged and tabulated in several processes, to the same result."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from support import run, values

import halu
from halu.workflow import processes, scoring

SCRIPT = """
import halu
from halu.workflow import scoring

scoring.process_count, scoring._WORTH_PROCESSES = lambda tasks, megabytes: 2, 0
print("once", flush=True)
halu.run("synthetic:demo", "bm25", out="run", judge="lexical")
"""


@pytest.fixture
def two_processes(monkeypatch):
    monkeypatch.setattr(scoring, "_WORTH_PROCESSES", 0)
    monkeypatch.setattr(scoring, "process_count", lambda tasks, megabytes: 2)


@pytest.mark.slow
def test_a_script_with_no_main_guard_runs_once_and_gets_the_figures_of_one_process():
    Path("script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("once\n", "")
    assert values(halu.report("run")) == values(run("bm25", "synthetic:demo", "alone").report)


@pytest.mark.slow
def test_a_damaged_file_is_named_from_another_process(two_processes):
    run("bm25")
    Path("run/users/0002/gold.jsonl").write_text("{")
    with pytest.raises(halu.InputError, match=r"gold\.jsonl.* is damaged"):
        halu.judge("run", "lexical")


@pytest.mark.parametrize("victim", ["parent", "workers"])
@pytest.mark.slow
def test_after_a_kill_no_process_is_left_and_the_run_resumes(victim):
    Path("script.py").write_text(SCRIPT)
    with psutil.Popen(
        [sys.executable, "script.py"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as parent:
        while not list(Path("run").rglob("verdicts-*")) and parent.poll() is None:
            time.sleep(0.01)
        workers = [child for child in parent.children() if "tracker" not in " ".join(child.cmdline())]
        assert len(workers) == 2
        for process in [parent] if victim == "parent" else workers[:1]:
            os.kill(process.pid, signal.SIGKILL)
        errors = parent.communicate(timeout=60)[1].decode()  # it ends only when no process holds the pipe
    assert victim == "parent" or "A judging process was killed" in errors
    assert values(run("bm25", "synthetic:demo").report) == values(
        run("bm25", "synthetic:demo", "alone").report
    )


def test_their_number_is_bounded_by_memory_and_by_the_setting(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 8)
    assert processes.process_count(20, 1) == 8
    assert processes.process_count(3, 1) == 3
    assert processes.process_count(20, psutil.virtual_memory().total >> 20) == 1
    monkeypatch.setenv("HALU_PROCESSES", "2")
    assert processes.process_count(20, 1) == 2
