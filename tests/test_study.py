import json
import sys
import tomllib
from pathlib import Path

import pytest
from studied import START, files_in, paid, project
from support import ROOT, cli

import halu
from halu.api import study_page
from halu.api.studying import estimate_study
from halu.config import load_config
from halu.runs.folder import RunFolder
from halu.studies.file import read_study
from halu.studies.file_copy import copy_of
from halu.studies.folder import StudyFolder, folder_name
from halu.studies.planning import planned_cells

TWO = '[systems.a]\noptions = { tag = "a" }\n[systems.b]\noptions = { tag = "b", keep = 1 }\n'


@pytest.fixture(autouse=True)
def without_charts(monkeypatch):
    """Drawing takes longer than all else here. The command line's tests do draw."""
    monkeypatch.setattr(study_page, "_charts", lambda *_: ())


def study(text, **keywords):
    return halu.study(project(text, keywords.pop("start", START)), out="out", **keywords)


def states(done):
    return {run.system: run.status for run in done.table.runs}


def cells_of(text, monkeypatch):
    read = read_study(project(text))
    monkeypatch.chdir(read.home)
    return {each.cell.system: each.settings for each in planned_cells(read)}


@pytest.mark.slow
def test_only_what_changed_is_redone_and_nothing_paid_for_is_lost():
    done = study(TWO)
    assert done.complete and paid() == {"a", "b"}
    assert repr(done) == "<Study out: 2 of 2 cells finished>"
    assert Path("out/study.toml").read_text() == START + TWO
    manifest = RunFolder("out/small/b").manifest
    cell = StudyFolder("out").read().cells[1]
    assert (cell.data_sha256, cell.adapter_hash) == (manifest.data.sha256, manifest.system.source_hash)
    assert cell.settings["seed"] == 0
    untouched, first = files_in("out/small/a"), done.run("small", "b").report["retrieval.recall"].value

    changed = study(TWO.replace("keep = 1", "keep = 50"))
    assert paid() == {"b"} and files_in("out/small/a") == untouched
    assert changed.run("small", "b").report["retrieval.recall"].value > first
    assert len(list(Path("out/small/b/replaced").iterdir())) == 1

    back = study(TWO)
    assert not paid() and back.run("small", "b").report["retrieval.recall"].value == first

    assert study(TWO.partition("[systems.b]")[0]).table.systems == ("a",)
    assert RunFolder("out/small/b").started and not paid()
    assert halu.study("out/study.toml", out="out").complete  # the copy's paths start where the file's did


@pytest.mark.slow
def test_a_changed_judge_only_judges_again(monkeypatch):
    one = TWO.partition("[systems.b]")[0]
    study(one)
    paid()
    Path("project/harsh.py").write_text(
        "import halu\nclass Harsh:\n    def decide(self, cases):\n"
        "        return enumerate('omission' if c.task == 'answer' else halu.LABELS[c.task][-1] for c in cases)\n"
    )
    monkeypatch.setenv("SERVER", "down")  # which judging does not need
    done = study(one, start=START.replace('"lexical"', '"harsh.py:Harsh"'))
    assert done.complete and not paid()
    assert done.table.runs[0].settings["judge"] == "harsh.py:Harsh"
    assert (
        study(one).table.runs[0].settings["judge"]
        == halu.report("out/small/a").settings["judge"]
        == "lexical"
    )


@pytest.mark.slow
def test_more_users_and_another_reader_record_only_what_is_new():
    def sessions(text):
        done = study(f"[systems.a]\n{text}\n")
        log = Path("project/adds.log")
        count = len(log.read_text().splitlines()) if log.exists() else 0
        paid()
        return count, done.run("small", "a").report

    (first, _), (second, both) = sessions("users = 1"), sessions("users = 2")
    assert first + second == 5 and both.complete and both["qa.correct"].value > 0
    Path("project/wrong.py").write_text(
        "class Wrong:\n    def read(self, asked):\n        return enumerate('Seven zebras.' for _ in asked)\n"
    )
    third, read_again = sessions('reader = "wrong.py:Wrong"')
    assert third == 0 and read_again["qa.correct"].value == 0
    assert read_again["retrieval.recall"] == both["retrieval.recall"]


@pytest.mark.slow
@pytest.mark.parametrize("what", ["data", "adapter", "version"])
def test_changes_outside_the_file_are_seen(what, monkeypatch):
    study("[systems.a]\nusers = 1\n")
    paid()
    if what == "version":
        monkeypatch.setenv("PRODUCT", "2")
    else:
        file = Path("project/data.jsonl" if what == "data" else "project/logged.py")
        file.write_text(file.read_text(encoding="utf-8") + "\n", encoding="utf-8")
    assert study("[systems.a]\nusers = 1\n").complete and paid()


@pytest.mark.slow
def test_repeats_are_added_and_taken_away_without_recording_the_rest():
    for repeats, records in ((1, True), (2, True), (1, False), (2, False)):
        done = study(f"[systems.a]\nusers = 1\nrepeats = {repeats}\n")
        assert (done.table.runs[0].settings["repeats"], bool(paid())) == (repeats, records)
    assert not Path("out/small/a/replaced").exists()


@pytest.mark.slow
def test_failed_and_unfinished_cells_have_no_score_and_the_study_goes_on(monkeypatch):
    text = '[systems.x]\nvary = { tag = ["unbuildable", "flaky", "sound"] }\n'
    monkeypatch.setenv("FLAKY", "1")
    done = study(text)
    assert list(states(done).values()) == ["failed", "unfinished", "finished"] and not done.complete
    assert "no server" in done.table.runs[0].reason and "out of credit" in done.table.runs[1].reason
    assert {(c.value, c.mark) for c in done.table.cells if c.system != "x-tag=sound"} == {(None, None)}
    assert "out of credit" in done.page.read_text(encoding="utf-8")
    paid()
    monkeypatch.delenv("FLAKY")
    assert states(study(text))["x-tag=flaky"] == "finished" and paid() == {"flaky"}


def test_a_change_that_fails_shows_no_old_score_and_keeps_the_old_run():
    study("[systems.a]\nusers = 1\n")
    before = files_in("out/small/a")
    assert states(study('[systems.a]\nusers = 1\noptions = { tag = "unbuildable" }\n')) == {"a": "failed"}
    assert files_in("out/small/a") == before


@pytest.mark.slow
def test_an_interrupted_study_shows_no_score_of_an_earlier_set_up():
    study(TWO)

    def interrupt(label, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        study("[systems.first]\n" + TWO.replace("keep = 1", "keep = 2"), progress=interrupt)
    assert states(halu.Study(Path("out"))) == {"first": "not run", "a": "finished", "b": "not run"}


def test_tables_override_in_order_and_vary_makes_every_combination(monkeypatch):
    cells = cells_of(
        'k = 7\nusers = 1\n[systems.plain]\n[systems.x]\nusers = 2\noptions = { llm = { url = "u", model = "m" } }\n'
        'vary = { k = [1, 2], keep = [3], llm.model = ["a/b", "c"] }\n',
        monkeypatch,
    )
    assert list(cells) == ["plain", *(f"x-k={k},keep=3,llm.model={m}" for k in (1, 2) for m in ("a/b", "c"))]
    last = cells["x-k=2,keep=3,llm.model=c"]
    assert (last.k, last.users, last.options) == (2, 2, {"llm": {"url": "u", "model": "c"}, "keep": 3})
    assert (cells["plain"].k, cells["plain"].users) == (7, 1)


def test_a_varied_key_is_the_option_of_a_system_that_takes_it(monkeypatch):
    project()
    Path("project/own.py").write_text(
        "class Own:\n    def __init__(self, k=1): ...\n    add = search = print\n"
    )
    (settings,) = cells_of('[systems.x]\nsystem = "own.py:Own"\nvary = { k = [4] }\n', monkeypatch).values()
    assert (settings.k, settings.options) == (None, {"k": 4})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[systems.z]\nsystem = "bm52"', r"\[systems.z\]: There is no system 'bm52'"),
        ("[systems.z]\noptions = { kep = 1 }", "no option 'kep'. Did you mean keep"),
        ("[systems.z]\nvary = { kep = [1] }", "no option 'kep'"),
        ("[systems.z]\nvary = { k = [1, 0] }", r"\[systems.z\]: setting k"),
        ("[systems.z]\nk = [5, 20]", r"give a system `vary = { k = \[5, 20\] }`"),
        ("[systems.z]\nvary = { k = 5 }", "needs a list of values"),
        ("[systems.z]\nvary = { k = [] }", "needs a list of values"),
        ("[systems.z]\nvary = { k = [5, 5] }", "twice"),
        ('[systems.z]\nvary = { api_key = ["one", "two"] }', "look like secrets"),
        ('[systems.z]\noptions = { api_key = "env:NOT_SET" }', "NOT_SET"),
        ("[systems.z]\nuser = 1", "user is not a key of .run.. Did you mean users"),
        ('[systems.z]\njudge = "local"', "one judge"),
        ('[systems.z]\ndataset = "x"', "belongs in .datasets.NAME."),
        ('[systems.z]\nreader = "nobody"', "no reader 'nobody'"),
        ('[systems.z]\npython = "env/bin/python"', "no such file"),
        ('[systems.z]\nstages = ["update"]\ncontrol = true', "--stages needs retrieval or qa"),
        ("[systems.gpt-4.1]", "needs quotes"),
        ("[systems.A]", "'a' and 'A' would share a folder"),
        ('[systems.z]\nvary = { k = [1] }\n[systems."z-k=1"]', "would share a folder"),
        ('[systems." "]', "a name is empty"),
        ('[datasets.gone]\ndataset = "gone.jsonl"', r"\[datasets.gone\].*Paths start from"),
        ("[sistems.z]", "Did you mean systems"),
    ],
)
def test_the_whole_file_is_checked_before_any_cell_runs(text, message):
    with pytest.raises(halu.InputError, match=message):
        study(f"[systems.a]\n{text}\n")
    assert not paid() and not Path("out").exists()


def test_an_estimate_refuses_an_option_that_the_run_would():
    with pytest.raises(halu.InputError, match="no option 'kep'"):
        estimate_study(project("[systems.z]\nvary = { kep = [1, 2] }"))


@pytest.mark.slow
def test_an_ablation_is_no_uneven_set_up_and_a_plain_run_joins_its_data_set():
    ablation = "users = 1\n[systems.a]\nvary = { k = [1, 3] }\n[systems.b]\nk = %d\n"
    assert "k differs" in "".join(study(ablation % 2).table.warnings)
    done = study(ablation % 3)
    assert done.table.warnings == ()
    assert "1 memory system in 3 set-ups" in done.table.render("methods")
    other = halu.run(
        "project/data.jsonl", "bm25", out="other", judge="lexical", users=1, stages="retrieval,qa"
    )
    assert halu.table(done, other).datasets == ["small"]


def test_no_name_leads_out_of_the_folder_or_onto_another():
    names = [
        "..",
        ".",
        "../x",
        "a/b",
        "a:b",
        "a\\b",
        "CON",
        "nul.txt",
        "x.",
        "study.json",
        "長" * 200,
        "a\nb",
    ]
    folders = list(map(folder_name, names))
    assert len(set(folders)) == len(names) and not set(folders) & set(names)
    for each in folders:
        Path(each).mkdir()
        assert Path(each).resolve().parent == Path.cwd().resolve()
    assert folder_name("Mem0 (graph) 50%") == "Mem0 (graph) 50%"


def test_a_folder_of_other_files_is_refused():
    Path("out").mkdir()
    Path("out/study.toml").write_text("mine")
    with pytest.raises(halu.InputError, match="holds other files"):
        study("[systems.a]\n")
    assert list(files_in("out")) == [Path("out/study.toml")]


def test_no_secret_reaches_the_folder():
    secret = "sk-0a1b2c3d4e5f6g7h"
    study(
        f'[systems.a]  # key {secret}\nusers = 1\noptions = {{ api_key = "{secret}", llm = "http://me:hunter22@x" }}\n'
    )
    stored = b"".join(content for _, content in files_in("out").values())
    assert secret.encode() not in stored and b"hunter22" not in stored
    assert tomllib.loads(Path("out/study.toml").read_text())["systems"]["a"]["users"] == 1
    with pytest.raises(halu.InputError, match="env:NAME"):
        halu.study("out/study.toml", out="again")


def test_a_key_that_is_commented_out_is_not_copied():
    assert "abc987xyz" not in copy_of(project('[systems.a]\n# options = { api_key = "abc987xyz" }\n'))
    assert "# mine" in copy_of(project('[systems.a]  # mine\noptions = { api_key = "env:KEY" }\n'))


@pytest.mark.slow
def test_the_estimate_sends_nothing_and_leaves_out_what_is_recorded(monkeypatch):
    whole = estimate_study(project(TWO))
    assert not paid() and whole.calls == 2 * sum(each.calls for each in whole.cells[0].hooks.values()) > 0
    study(TWO.partition("[systems.b]")[0])
    rest = estimate_study(project(TWO), "out", "llm:any")
    assert [cell.recorded for cell in rest.cells] == [True, False] and rest.calls == whole.calls / 2
    assert rest.cells[0].judge.requests > 0


@pytest.mark.slow
def test_a_system_runs_under_its_own_python():
    project()
    Path("project/apart.py").write_text(
        "import sys\nassert 'halu' not in sys.modules\nfrom logged import Logged\nclass Apart(Logged): ...\n"
    )
    done = study(f"[systems.a]\nsystem = 'apart.py:Apart'\npython = '{sys.executable}'\nusers = 1\n")
    assert done.complete and RunFolder("out/small/a").manifest.system.python == sys.executable
    assert "every figure is the same" in cli("rerun", "out/small/a", "--out", "again").stderr
    assert RunFolder("again").manifest.system.python == sys.executable


def test_a_study_may_be_the_halu_toml():
    assert load_config(project("[systems.a]\n")).judge.name == "lexical"


@pytest.mark.slow
def test_the_command_ends_with_the_table_and_exit_code_3_after_a_failure():
    file = project('[systems."<b>x"]\nvary = { tag = ["unbuildable", "sound"] }\n')
    assert json.loads(cli("study", file, "--estimate", "--format", "json").stdout)["calls"] > 0
    done = cli("study", file, "--out", "out", "--format", "json", expect=3)
    assert {cell["status"] for cell in json.loads(done.stdout)["cells"]} == {"failed", "measured"}
    assert "1 of 2 cells (<b>x-tag=unbuildable on small)" in done.stderr
    assert "<b>x" not in Path("out/study.html").read_text(encoding="utf-8")
    assert cli("table", "out", "--format", "json").stdout == done.stdout


@pytest.mark.slow
def test_the_example_runs():
    shown = cli("study", ROOT / "examples" / "study.toml", "--out", "out").stdout
    assert all(name in shown for name in ("no-memory", "window", "bm25-k=3", "oracle", "qa.ceiling"))
    assert max(map(len, shown.splitlines())) <= 80
    assert "Quality against k" in Path("out/study.html").read_text(encoding="utf-8")
