import json
import signal
import subprocess
import time
from pathlib import Path

import polars as pl
import pytest
from support import EXAMPLE, ROOT, Notes, cli, command_line, read_lines, run, values

import halu

# Stops in the second user's second session for as long as the file `hold` exists.
HOLDING = """
import pathlib, sys, time
sys.path.insert(0, {tests!r})
from support import Notes

class Holding(Notes):
    def add(self, user, session):
        with open("adds", "a") as log:
            print(session.user_name, user, file=log)
        while session.time.month == 5 and pathlib.Path("hold").exists():
            pathlib.Path("held").touch()
            time.sleep(0.05)
        return super().add(user, session)
"""


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.slow
def test_the_same_command_finishes_a_stopped_run_with_the_same_figures(stop):
    Path("holding.py").write_text(HOLDING.format(tests=str(ROOT / "tests")))
    Path("hold").touch()
    arguments = (
        "run",
        "--dataset",
        EXAMPLE,
        "--system",
        "holding.py:Holding",
        "--judge",
        "lexical",
        "--out",
        "run",
    )
    process = subprocess.Popen(
        command_line(*arguments),
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    )
    while not Path("held").exists():
        assert process.poll() is None
        time.sleep(0.05)
    with pytest.raises(halu.InputError, match="Another halu process"):
        halu.judge("run", "lexical")
    process.send_signal(stop)
    _, messages = process.communicate(timeout=60)
    assert process.returncode == (3 if stop == signal.SIGINT else -stop)
    assert "Traceback" not in messages
    assert not halu.report("run").complete

    Path("hold").unlink()
    cli(*arguments)
    assert values(halu.report("run")) == values(run(Notes, out="undisturbed").report)
    adds = [line.split() for line in Path("adds").read_text().splitlines()]
    assert [name for name, _ in adds] == ["Ana"] * 3 + ["Ben"] * 4
    assert len({user for _, user in adds}) == 3


def test_a_torn_last_verdict_is_judged_again_and_the_rest_are_kept():
    expected = values(run(Notes).report)
    (path,) = Path("run/users/0001/attempt-1").glob("verdicts-*")
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2].rstrip(b"\n}"))
    assert not halu.report("run").complete
    assert values(run(Notes).report) == expected
    assert len(read_lines(path)) == whole.count(b"\n")


def test_a_finished_run_says_that_it_recorded_nothing(caplog):
    assert run(Notes).recorded == ("ana", "ben")
    assert run(Notes).recorded == ()
    assert "Recorded nothing" in caplog.text


@pytest.mark.slow
def test_retry_errors_records_again_only_the_users_that_had_errors():
    outage = [True]

    class Flaky(Notes):
        def search(self, user, query, k):
            if outage and "rent?" in query:
                raise ConnectionError
            return super().search(user, query, k)

    assert run(Flaky).report["system.errors"].value == 1
    outage.clear()
    assert run(Flaky).report["system.errors"].value == 1
    again = run(Flaky, retry_errors=True)
    assert (again.recorded, again.report["system.errors"].value) == (("ben",), 0)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"k": 5}, "--k was 20 and is now 5"),
        ({"options": {"depth": 2}}, "options changed"),
        ({"users": 1}, "users"),
    ],
)
@pytest.mark.slow
def test_another_set_up_does_not_resume_and_fresh_keeps_the_old_run(change, named):
    class Tunable(Notes):
        def __init__(self, depth=1):
            super().__init__()

    run(Tunable)
    with pytest.raises(halu.InputError, match=f"{named}.*--fresh"):
        run(Tunable, **change)
    assert run(Tunable, fresh=True, **change).recorded
    (old,) = Path("run/replaced").iterdir()
    assert halu.report(old).complete


def test_an_edited_adapter_or_data_file_does_not_resume():
    source, data = Path("mine.py"), Path("data.jsonl")
    source.write_text((ROOT / "examples" / "my_memory.py").read_text())
    data.write_bytes(EXAMPLE.read_bytes())
    run("mine.py:MyMemory", data)
    source.write_text(source.read_text().replace("[:k]", "[:1]"))
    data.write_bytes(EXAMPLE.read_bytes().replace(b"Lyon", b"Nice"))
    with pytest.raises(halu.InputError, match="the data changed; the adapter's file changed"):
        run("mine.py:MyMemory", data)


def test_a_folder_of_other_files_is_left_alone():
    Path("run/users").mkdir(parents=True)
    with pytest.raises(halu.InputError, match="holds other files"):
        run(Notes, fresh=True)
    assert [path.name for path in Path("run").iterdir()] == ["users"]


def test_a_newer_format_is_refused():
    run(Notes)
    manifest = Path("run/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 99}))
    with pytest.raises(halu.InputError, match=r"format version 99.*Upgrade"):
        halu.report("run")


def test_keys_reach_the_system_and_no_file(monkeypatch):
    monkeypatch.setenv("MY_CREDENTIAL_VALUE", "from-the-environment")
    secrets = ("from-the-environment", "typed-in-key", "hunter22")

    class Leaky(Notes):
        def __init__(self, login, api_key, url):
            super().__init__()
            self.settings = [login, api_key, url]
            assert all(secret in setting for secret, setting in zip(secrets, self.settings, strict=True))

        def describe(self):
            return {"settings": self.settings}

        def answer(self, user, question, context):
            raise ValueError(f"refused {self.settings}")

    options = {
        "login": "env:MY_CREDENTIAL_VALUE",
        "api_key": "typed-in-key",
        "url": "pg://me:hunter22@localhost/x",
    }
    run(Leaky, options=options)
    stored = "".join(
        pl.read_parquet(path).write_json() if path.suffix == ".parquet" else path.read_text()
        for path in Path("run").rglob("*")
        if path.is_file()
    )
    assert "env:MY_CREDENTIAL_VALUE" in stored
    assert "refused" in stored
    assert not [secret for secret in secrets if secret in stored]


@pytest.mark.slow
def test_a_sample_of_users_depends_on_the_seed_alone():
    drawn = [
        run("none", sample=1, seed=seed, sessions=1, out=f"run{n}").recorded
        for n, seed in enumerate((0, 0, 1))
    ]
    assert drawn[0] == drawn[1] != drawn[2]
