"""A merge that was cut short is finished by the same command, and is read under a judge that all runs share."""

import re
import resource
import shlex
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from llm_server import LlmServer
from support import MY_MEMORY, cli, command_line, run, values

import halu
from halu.api.merging import merge
from halu.runs.folder import RunFolder

MERGE = ("merge", "one", "two", "--out", "all")


def shards(**settings):
    for number, name in enumerate(("one", "two"), 1):
        run(MY_MEMORY, out=name, shard=(number, 2), **settings)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*.json*") if "cache" not in path.parts}


@pytest.fixture
def llm(monkeypatch):
    with LlmServer() as server:
        server.point_at(monkeypatch)
        yield server


@pytest.mark.parametrize(("most_bytes", "flags"), [(100, ["--fresh"]), (2500, [])])
@pytest.mark.slow
def test_after_a_full_disk_the_advised_command_finishes(most_bytes, flags):
    shards()
    if flags:
        run("none", out="all")
    done = subprocess.run(
        command_line(*MERGE, *flags),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
    )
    assert done.returncode == 3
    assert "File too large" in done.stderr
    assert "run the same command again" in done.stderr
    cli(*MERGE, *flags)
    assert values(halu.report("all")) == values(run(MY_MEMORY).report)


# For each line that it is sent, it merges in a child that is killed before that many files have been moved.
KILLED = """
import os, signal, sys
from halu.cli import main
import halu.api.merging

for line in sys.stdin:
    if child := os.fork():
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        continue
    left = [int(line)]
    def watch(event, arguments):
        if event == "os.rename":
            left[0] -= 1
            if not left[0] or "cache" in str(arguments[0]):
                os.kill(os.getpid(), signal.SIGKILL if not left[0] else signal.SIGTERM)
    sys.addaudithook(watch)
    main()
"""


@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.slow
def test_a_kill_at_any_step_leaves_nothing_that_looks_complete_and_the_same_command_finishes(fresh):
    settings = {} if fresh else {"control": True}
    shards(**settings)
    whole, other = values(run(MY_MEMORY, **settings).report), run("none", out="other")
    command = [sys.executable, "-c", KILLED, *MERGE, *["--fresh"] * fresh]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as killer:
        for step in count(1):
            shutil.rmtree("all", ignore_errors=True)
            if fresh:
                shutil.copytree(other, "all")
            print(step, file=killer.stdin, flush=True)
            only_the_cache_is_left = int(killer.stdout.readline()) != -9
            for folder in (
                RunFolder("all"),
                *(RunFolder("all").children if RunFolder("all").started else ()),
            ):
                if (
                    folder.started
                    and folder.manifest.merged
                    and (report := halu.report(folder.path)).complete
                ):
                    assert folder.path != Path("all") or values(report) == whole
                    assert len(list(folder.path.glob("users/0*/*/verdicts-*"))) == 2
            report = merge([Path("one"), Path("two")], out=Path("all"), fresh=fresh).report
            assert report.complete
            assert values(report) == whole
            assert not list(Path("all").glob("users/.*"))
            if only_the_cache_is_left:
                break
    assert step > 10


@pytest.mark.slow
def test_the_same_merge_again_keeps_what_was_added_since(llm):
    shards()
    cli(*MERGE)
    halu.judge("all", "llm:any")
    before = contents("all")
    cli(*MERGE)
    assert contents("all") == before


@pytest.mark.slow
def test_no_other_run_is_written_over():
    shards()
    run(MY_MEMORY, out="all")
    cli("merge", "one", "--out", "part", expect=3)
    cli("merge", "one", "two", "--out", "earlier")
    run(MY_MEMORY, out="two", shard="2/2", fresh=True)
    for out in ("all", "part", "earlier"):
        before = contents(out)
        assert "already holds a run" in cli("merge", "one", "two", "--out", out, expect=2).stderr
        assert contents(out) == before
    run(MY_MEMORY, out="two", shard="2/2", fresh=True, k=2)
    cli("merge", "one", "two", "--out", "earlier", "--fresh", expect=2)
    assert contents("earlier") == before


def advice(said):
    return [shlex.split(command) for command in re.findall(r"`halu (judge [^`]+)` completes them", said)]


@pytest.mark.parametrize("judged", ["one", "two"])
@pytest.mark.slow
def test_a_judge_of_one_shard_is_kept_and_the_run_is_read_under_the_shared_one(llm, judged):
    shards(control=True)
    halu.judge(judged, "llm:any", cache=False)
    paid = len(llm.seen)
    said = cli("merge", "one", "two", "--out", "all runs").stderr
    assert "llm:any has judged only some of the users, so the run is reported under lexical" in said
    assert values(halu.report("all runs")) == values(run(MY_MEMORY, control=True).report)
    assert not halu.report("all runs", judge="llm:any").complete

    (command,) = advice(said)
    cli(*command, "--no-cache")
    report, paid = halu.report("all runs"), len(llm.seen)
    assert (report.complete, report.settings["judge"]) == (True, "llm:any")
    assert values(report) == values(halu.judge("run", "llm:any", cache=False).report)
    assert len(llm.seen) == 2 * paid  # no verdict was bought twice


@pytest.mark.slow
def test_of_several_shared_judges_the_latest_counts_and_one_that_was_stopped_is_not_shared(llm):
    shards()
    for name in ("llm:shared", "llm:stopped"):
        halu.judge("one", name)
    halu.judge("two", "llm:shared")
    with pytest.raises(halu.IncompleteError):
        halu.judge("two", "llm:stopped", token_budget=1)
    assert advice(cli(*MERGE).stderr) == [["judge", "all", "--judge", "llm:stopped"]]
    assert halu.report("all").settings["judge"] == "llm:shared"


@pytest.mark.slow
def test_shards_that_share_no_judge_say_so_and_either_command_finishes(llm):
    run(MY_MEMORY, out="one", shard="1/2")
    run(MY_MEMORY, out="two", shard="2/2", judge="llm:any")
    said = cli(*MERGE, expect=3).stderr
    assert "The runs share no judge" in said
    assert "the command that was stopped" not in said
    assert len(advice(said)) == 2
    for command in advice(said):
        cli(*command)
        assert halu.report("all").complete
