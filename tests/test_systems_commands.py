"""`halu systems list`, `new` and `clean`."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from halu.cli import halu
from halu.runs.folder import RunFolder

# Its users are files, in the folder `place` or else in its work folder.
ON_DISK = """
from pathlib import Path

class OnDisk:
    def __init__(self, workdir, place=None, api_key=None, fail=False):
        self.place, self.fail = Path(place or workdir), fail
        assert api_key != "[hidden]"

    def add(self, user, session):
        (self.place / f"{user}.user").touch()
        if self.fail:
            raise RuntimeError("the disk is full")

    def search(self, user, query, k):
        return []

    def forget(self, user):
        if (self.place / "frozen").exists():
            raise RuntimeError("the store is frozen")
        (self.place / f"{user}.user").unlink(missing_ok=True)
"""


def cli(*arguments):
    return CliRunner().invoke(halu, [str(argument) for argument in arguments])


def run(system, *flags):
    session = {
        "start_time": "2023-03-04T09:30:00Z",
        "end_time": "2023-03-04T09:30:00Z",
        "dialogue": [{"role": "user", "content": "I keep bees.", "dialogue_turn": 0}],
        "memory_points": [
            {
                "index": 1,
                "memory_content": "Ada keeps bees.",
                "memory_type": "Persona Memory",
                "memory_source": "primary",
                "is_update": "False",
                "original_memories": [],
                "importance": 1,
            }
        ],
    }
    users = [{"uuid": name, "persona_info": "Name: Ada;", "sessions": [session]} for name in "ab"]
    Path("data.jsonl").write_text("\n".join(map(json.dumps, users)))
    return cli(
        "run", "--dataset", "data.jsonl", "--system", system, "--judge", "lexical", "--out", "run", *flags
    )


@pytest.fixture
def on_disk(tmp_path):
    (tmp_path / "adapter.py").write_text(ON_DISK)
    (tmp_path / "place").mkdir()
    return "adapter.py:OnDisk"


def users_in(folder):
    return {path.stem for path in Path(folder).rglob("*.user")}


def test_list_shows_missing_extras_and_survives_a_broken_plug_in(tmp_path, monkeypatch):
    (info := tmp_path / "plug_ins-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: plug-ins\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[halu.systems]\nbroken = plug_broken:A\nlacking = plug_lacking:A\n"
    )
    (tmp_path / "plug_broken.py").write_text("import sys\nprint('noise')\nsys.exit('no licence')")
    (tmp_path / "plug_lacking.py").write_text(
        "class A:\n    extra, requires = 'lacking', ('plug_absent.sdk',)"
    )
    monkeypatch.syspath_prepend(tmp_path)

    listed = {
        row["name"]: row for row in json.loads(cli("systems", "list", "--format", "json").stdout)["systems"]
    }
    assert "no licence" in listed["broken"]["problem"]
    assert not listed["lacking"]["installed"]
    assert listed["bm25"]["installed"] and "memories" in listed["bm25"]["hooks"]
    assert [name for name, row in listed.items() if row["problem"]] == ["broken"]

    text = cli("systems", "list").stdout
    assert all(f"\n  {name} " in text for name in listed)
    commands = {row["install"] for row in listed.values()}
    assert max(len(line) for line in text.splitlines() if line.strip() not in commands) <= 80


INSTALL = "pip install 'plug-absent[all]>=2' && pip install " + "another-package " * 4 + "last"
APART = f"""
class Apart:
    "Keeps notes."
    install, untested = {INSTALL!r}, "it needs a GPU"
    def __init__(self):
        import plug_absent.sdk
    add = search = print
"""


def test_a_product_with_an_environment_of_its_own_says_how_to_make_one(tmp_path, monkeypatch):
    (info := tmp_path / "apart-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: apart\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[halu.systems]\napart = plug_apart:Apart\n")
    (tmp_path / "plug_apart.py").write_text(APART)
    monkeypatch.syspath_prepend(tmp_path)

    rows = json.loads(cli("systems", "list", "--format", "json").stdout)["systems"]
    (row,) = (row for row in rows if row["name"] == "apart")
    assert (row["install"], row["untested"], row["installed"]) == (INSTALL, "it needs a GPU", False)
    text = cli("systems", "list").stdout
    assert INSTALL in text and "apart is untested: it needs a GPU" in text

    failed = run("apart")
    assert failed.exit_code == 2
    assert all(part in failed.stderr for part in ("python -m venv ENV", INSTALL, "--python ENV/bin/python"))
    assert f"lacks plug_absent. The product is installed with: {INSTALL}" in (
        run("plug_apart.py:Apart", "--python", sys.executable).stderr
    )


def test_a_new_adapter_passes_the_check_and_runs():
    assert "sub/mine.py:MyMemory" in cli("systems", "new", "sub/mine.py").stdout
    assert cli("systems", "check", "--system", "sub/mine.py:MyMemory").exit_code == 0
    done = run("sub/mine.py:MyMemory", "--format", "json")
    assert done.exit_code == 0
    assert json.loads(done.stdout)["metrics"]["extraction.recall"]["value"] == 1


def test_new_never_overwrites_and_wants_a_python_file(tmp_path):
    (tmp_path / "mine.py").write_text("precious")
    assert cli("systems", "new", "mine.py").exit_code == 2
    assert (tmp_path / "mine.py").read_text() == "precious"
    assert cli("systems", "new", "mine.txt").exit_code == 2 and not (tmp_path / "mine.txt").exists()


@pytest.mark.slow
def test_clean_deletes_unfinished_and_replaced_users_and_no_one_else(on_disk):
    Path("place/customer.user").touch()
    assert run(on_disk, "--option", "place=place", "--option", "fail=true").exit_code == 3
    assert run(on_disk, "--option", "place=place").exit_code == 0
    assert run(on_disk, "--option", "place=place", "--fresh").exit_code == 0
    made = users_in("place") - {"customer"}
    assert len(made) == 6

    done = cli("systems", "clean", "run", "--system", on_disk)
    assert done.exit_code == 0 and all(user in done.stdout for user in made)
    assert users_in("place") == {"customer"}
    assert cli("report", "run").exit_code == 0


@pytest.mark.slow
def test_clean_reaches_every_work_folder(on_disk):
    run(on_disk, "--option", "fail=true")
    run(on_disk, "--jobs", "2")
    run(on_disk, "--fresh")
    shutil.move("run/work/1", "run/work/3")
    assert len(users_in("run")) == 6
    assert cli("systems", "clean", "run", "--system", on_disk).exit_code == 0
    assert users_in("run") == set()


def test_clean_asks_again_for_what_the_manifest_cannot_hold(on_disk):
    run(on_disk, "--option", "place=place", "--option", "api_key=not-for-printing")
    for flags, message in [
        ([], "--system"),
        (["--system", on_disk], "api_key. Give it with --option"),
        (["--system", "bm25"], "recorded with adapter.py:OnDisk"),
    ]:
        done = cli("systems", "clean", "run", *flags)
        assert done.exit_code == 2 and message in done.stderr
    assert len(users_in("place")) == 2
    assert cli("systems", "clean", "run", "--system", on_disk, "--option", "api_key=k2-7f3q9z").exit_code == 0
    assert users_in("place") == set()


def test_clean_sends_each_run_to_its_own_system_and_names_what_is_left(on_disk):
    run(on_disk, "--option", "place=place")
    run("bm25", "--fresh")
    done = cli("systems", "clean", "run")
    assert done.exit_code == 3 and "Deleted 2 of the 4 users" in done.stdout

    Path("place/frozen").touch()
    done = cli("systems", "clean", "run", "--system", on_disk)
    assert done.exit_code == 3 and "frozen" in done.stdout

    Path("place/frozen").unlink()
    assert cli("systems", "clean", "run", "--system", on_disk).exit_code == 0
    assert users_in("place") == set()


def test_clean_passes_on_no_id_that_halu_could_not_have_made(on_disk):
    run(on_disk, "--option", "place=place")
    Path("place/customer.user").touch()
    events = next(Path("run").rglob("events.jsonl"))
    user = json.loads(events.read_text().splitlines()[0])["user"]
    events.write_text(events.read_text().replace(user, "customer"))
    assert "nothing is deleted" in cli("systems", "clean", "run", "--system", on_disk).stderr
    assert users_in("place") == {"customer", user}


def test_clean_refuses_what_is_no_run_a_run_in_progress_and_a_system_that_cannot_forget():
    assert cli("systems", "clean", "nowhere").exit_code == 2 and not Path("nowhere").exists()
    run("none")
    with RunFolder("run").writing():
        assert "Another halu process" in cli("systems", "clean", "run").stderr
    assert "has no `forget`" in cli("systems", "clean", "run").stderr
