"""However the work is split or stopped, the figures are those of one undisturbed process."""

import json
import os
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import EXAMPLE, MY_MEMORY, ROOT, Notes, cli, command_line, read_lines, run, values

import halu

DEMO = "synthetic:demo"


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HALU_CACHE_DIR", str(folder / "cache"))
        report = run(MY_MEMORY, DEMO, folder / "run").report
    return values(report), report.causes


def figures(path):
    report = halu.report(path)
    assert report.complete
    return values(report), report.causes


ARGUMENTS = (
    "run",
    "--dataset",
    DEMO,
    "--system",
    MY_MEMORY,
    "--judge",
    "lexical",
    "--no-cache",
    "--out",
    "run",
)


@pytest.mark.slow
def test_jobs(expected):
    assert figures(run(MY_MEMORY, DEMO, jobs=3)) == expected


@pytest.mark.slow
def test_shards_merge_and_a_missing_one_leaves_the_run_incomplete(expected):
    for index in (1, 2, 3):
        run(MY_MEMORY, DEMO, f"shard{index}", shard=f"{index}/3")
    assert "only 4 of 5 users" in cli("merge", "shard1", "shard2", "--out", "part", expect=3).stderr
    cli("merge", "shard3", "shard1", "part", "--out", "whole")
    assert figures("whole") == expected
    assert run(MY_MEMORY, DEMO, "part").recorded == ("user-3",)
    run(MY_MEMORY, DEMO, "other", shard="3/3", k=2)
    assert "--k was 20 and is now 2" in cli("merge", "shard1", "other", "--out", "mixed", expect=2).stderr


@pytest.mark.slow
def test_kills_at_random_moments_of_recording_and_judging_lose_and_double_nothing(expected):
    dice, kills = random.Random(0), 0
    for pattern in ("events.jsonl", "events.jsonl", "verdicts-*", "verdicts-*"):

        def written(pattern=pattern):
            return sum(path.stat().st_size for path in Path("run").rglob(pattern))

        enough = written() + dice.randrange(2_000, 30_000)
        process = subprocess.Popen(
            command_line(*ARGUMENTS), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        while process.poll() is None and written() < enough:
            time.sleep(0.002)
        process.kill()
        kills += process.wait() == -signal.SIGKILL
    assert kills >= 3
    cli(*ARGUMENTS)
    assert figures("run") == expected
    keys = [
        (v["item"], v["task"], v.get("scope"))
        for path in Path("run").rglob("verdicts-*")
        for v in read_lines(path)
    ]
    assert len(keys) == len(set(keys))


@pytest.mark.slow
def test_a_full_disk_says_so_and_the_same_command_finishes(expected):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    done = subprocess.run(command_line(*ARGUMENTS), capture_output=True, text=True, preexec_fn=small_disk)
    assert done.returncode == 3
    assert "File too large" in done.stderr
    assert "run the same command again" in done.stderr
    cli(*ARGUMENTS)
    assert figures("run") == expected


@pytest.mark.slow
def test_a_damaged_cache_of_either_kind_changes_no_figure(expected):
    run(MY_MEMORY, DEMO)
    for path in (
        *Path("run/cache").glob("*/*.parquet"),
        *Path(os.environ["HALU_CACHE_DIR"]).glob("*.sqlite"),
    ):
        path.write_bytes(b"\x00garbage" * 99)
    assert figures("run") == figures(run(MY_MEMORY, DEMO, "again")) == expected


def test_a_durable_system_carries_on_at_the_session_where_it_stopped():
    adds, stop_at = [], [3]

    class OnDisk(Notes):
        durable = True

        def __init__(self, workdir):
            self.file = workdir / "notes.json"
            self.notes = json.loads(self.file.read_text()) if self.file.exists() else {}

        def add(self, user, session):
            adds.append((user, session.time.month))
            made = self.made_from(session)
            self.notes[user] = list(dict.fromkeys(self.notes.get(user, []) + made))
            self.file.write_text(json.dumps(self.notes))
            return made

        def search(self, user, query, k):
            if stop_at and adds[-1][1] in stop_at and "Porto" in query:
                raise KeyboardInterrupt
            return super().search(user, query, k)

    with pytest.raises(KeyboardInterrupt):
        run(OnDisk, users=1)
    stop_at.clear()
    assert figures(run(OnDisk, users=1)) == figures(run(Notes, users=1, out="plain"))
    assert [month for _, month in adds] == [1, 3, 6]
    assert len({user for user, _ in adds}) == 1


@pytest.mark.slow
def test_a_sweep_asks_again_without_adding_again_and_equals_separate_runs():
    swept = run("bm25", sweep="k=1,3", out="swept").report
    assert swept["latency.add.p50"].n == 5
    assert len(list(Path("swept/users").rglob("attempt-*"))) == 2
    alone = run("bm25", k=1, out="alone").report
    for name in ("retrieval.recall", "retrieval.context_chars", "qa.correct"):
        assert swept[f"{name}[k=1]"] == alone[name]
    assert swept["retrieval.context_chars[k=1]"].value < swept["retrieval.context_chars[k=3]"].value
    assert halu.report("swept/sweep/k=1").causes == alone.causes


@pytest.mark.slow
def test_a_control_runs_beside_the_system_and_the_gain_can_be_gated():
    report = run("bm25", control=True, context_chars=60).report
    window = run("window", context_chars=60, out="window").report
    assert report["control.retrieval.recall"].value == window["retrieval.recall"].value
    gain = report["retrieval.recall"].value - window["retrieval.recall"].value
    assert report["gain.retrieval.recall"].value == pytest.approx(gain)
    assert halu.gate("run", min={"gain.retrieval.recall": 0.1})
    assert "Against a control" in cli("report", "run").stdout


def test_the_estimate_counts_what_a_run_then_sends_and_builds_nothing():
    Path("counting.py").write_text(
        "import pathlib\nclass Counting:\n"
        "    def __init__(self): pathlib.Path('built').touch()\n"
        "    def add(self, user, session): self.log(sum(len(m.content) for m in session.messages))\n"
        "    def search(self, user, query, k): self.log(len(query)); return []\n"
        "    def log(self, size): print(size, file=open('sent', 'a'))\n"
    )
    printed = cli(
        "run", "--dataset", EXAMPLE, "--system", "counting.py:Counting", "--estimate", "--format", "json"
    ).stdout
    assert not Path("built").exists()
    run("counting.py:Counting")
    sizes, estimate = read_lines("sent"), json.loads(printed)
    assert (estimate["calls"], estimate["characters"]) == (len(sizes), sum(sizes))


DYING = """
class Dying(MyMemory):
    def __init__(self, log):
        super().__init__()
        self.log = log

    def add(self, user, session):
        import os, signal
        with open(self.log, "a") as file:
            print(user, session.id, file=file)
        if len(self.notes[user]) > 20 and not os.path.exists(self.log + ".died"):
            open(self.log + ".died", "x").close()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().add(user, session)
"""


@pytest.mark.slow
def test_a_cluster_gives_the_same_figures_when_a_worker_is_killed(expected, tmp_path):
    if not os.environ.get("HALU_TEST_REQUIRE_PRODUCTS"):
        pytest.importorskip("distributed")
    from distributed import LocalCluster

    Path("dying.py").write_text((ROOT / "examples" / "my_memory.py").read_text() + DYING)
    log = tmp_path / "adds"
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        done = run("dying.py:Dying", DEMO, options={"log": str(log)}, cluster=cluster.scheduler_address)
    assert Path(f"{log}.died").exists()
    assert figures(done) == expected
    adds = log.read_text().splitlines()
    assert len(adds) == len(set(adds))
    logged = {read_lines(path)[0]["user"] for path in Path("run").rglob("events.jsonl")}
    assert {line.split()[0] for line in adds} <= logged
    assert len(logged) > 5


def test_an_add_that_landed_before_the_stop_still_counts_as_extracted():
    store, stop_at = {}, [3]

    class OnlyNews(Notes):
        durable = True

        def add(self, user, session):
            made = [text for text in self.made_from(session) if text not in store.setdefault(user, [])]
            store[user] += made
            if session.time.month in stop_at:
                raise KeyboardInterrupt
            return made

        def search(self, user, query, k):
            return store[user][::-1]

        def memories(self, user):
            return store[user]

    with pytest.raises(KeyboardInterrupt):
        run(OnlyNews, users=1)
    stop_at.clear()
    assert figures(run(OnlyNews, users=1)) == figures(run(OnlyNews, users=1, out="undisturbed"))
