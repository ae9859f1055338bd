import json
import shutil
from pathlib import Path

import pytest
from studied import paid, project
from support import ROOT, Notes, cli, run, values

import halu
from halu.api.rerunning import rerun
from halu.config import Config, RunSettings
from halu.runs.folder import RunFolder

LOGGED, DATA = "project/logged.py:Logged", Path("project/data.jsonl")


@pytest.fixture(autouse=True)
def files(isolated):
    project()


def first(**settings):
    done = run(LOGGED, DATA, **{"stages": "retrieval,qa", **settings})
    paid()
    return done


def again(allow_changes=False, **given):
    return rerun(Path("run"), Path("new"), Config(run=RunSettings(**given)), allow_changes=allow_changes)


def edit(file, old, new):
    text = Path(file).read_text(encoding="utf-8")
    assert old in text
    Path(file).write_text(text.replace(old, new), encoding="utf-8")


def edit_manifest(change):
    manifest = json.loads(Path("run/manifest.json").read_text())
    change(manifest)
    Path("run/manifest.json").write_text(json.dumps(manifest))


@pytest.mark.slow
def test_it_repeats_the_selection_the_sweep_the_repeats_and_the_control():
    settings = {"users": 9, "sample": 2, "seed": 4, "sessions": 2, "k": 3, "sweep": "k=1", "repeats": 2}
    old = run(LOGGED, "synthetic:demo:3", options={"keep": 2}, control=True, stages="retrieval", **settings)
    paid()
    new = again()
    before, after = (RunFolder(each).manifest for each in ("run", "new"))
    assert (
        paid()
        and not before.differences(after)
        and before.origin.run["seed"] == after.origin.run["seed"] == 4
    )
    assert values(new.report) == values(old.report)
    assert {
        "retrieval.recall[k=1]",
        "gain.retrieval.recall",
    } <= new.report.metrics.keys() and after.repeats == 2


@pytest.mark.slow
def test_a_generated_benchmark_is_repeated():
    old = run("bm25", "ruler:1k:vt,fwe:3", users=3)
    new = rerun(Path("run"), Path("new"), Config())
    assert RunFolder(new.path).manifest.data.users == RunFolder(old.path).manifest.data.users
    assert new.report["ruler.score"] == old.report["ruler.score"]


def test_a_run_that_kept_no_seed_is_repeated_by_its_users():
    first(shard="2/2")
    edit_manifest(lambda manifest: manifest.pop("origin"))
    again()
    before, after = (RunFolder(each).manifest for each in ("run", "new"))
    assert not before.differences(after) and after.shard_of == before.shard_of


@pytest.mark.slow
def test_a_class_from_python_and_a_judge_in_a_file_are_found_from_another_folder(monkeypatch):
    Path("kind.py").write_text(
        "import halu\nclass Kind:\n    def decide(self, cases):\n"
        "        return enumerate(halu.LABELS[case.task][0] for case in cases)\n"
    )
    old = values(run(Notes, DATA, judge="kind.py:Kind", users=1).report)
    monkeypatch.chdir("project")
    assert values(rerun(Path("../run"), Path("new"), Config()).report) == old


@pytest.mark.slow
def test_it_names_all_that_has_changed_and_records_nothing(monkeypatch):
    first(options={"keep": 2})
    edit("project/logged.py", "[::-1]", "")
    edit(DATA, "Porto", "Braga")
    monkeypatch.setenv("PRODUCT", "2")
    edit_manifest(lambda manifest: manifest["versions"].update(halu="0.0.1"))
    edit_manifest(lambda manifest: manifest["judges"]["lexical"]["description"].update(weights="old"))
    said = cli("rerun", "run", "--out", "new", "--option", "keep=3", expect=2).stderr
    for change in (
        "1 of 2 users are not the same",
        "the option keep was 2 and is now 3",
        "the adapter's file changed",
        "the system's version was 1 and is now 2",
        "the judge's weights was old",
        f"the version of halu was 0.0.1 and is now {halu.__version__}",
    ):
        assert change in said
    assert said.count("\n  - ") == 6 and not paid() and not Path("new").exists()
    assert again(allow_changes=True).report.complete


@pytest.mark.slow
def test_another_halu_is_named_and_stops_nothing():
    first(users=1)
    edit_manifest(lambda manifest: manifest["versions"].update(halu="0.0.1"))
    said = cli("rerun", "run", "--out", "new").stderr
    assert "halu was 0.0.1" in said and "every figure is the same" in said


@pytest.mark.slow
def test_a_run_of_the_first_release_is_repeated():
    stored = ROOT / "tests" / "stored" / "20e62cd"
    cli("rerun", stored / "run", "--out", "new", "--dataset", stored / "dataset.jsonl")
    assert not RunFolder(stored / "run").manifest.differences(RunFolder("new").manifest)


@pytest.mark.slow
def test_it_asks_for_secrets_and_for_files_that_have_moved():
    first(users=1, options={"api_key": "sk-first-0123456789"})
    shutil.move(DATA, "moved.jsonl")
    with pytest.raises(halu.InputError, match=r"no longer at .*data\.jsonl.*--dataset"):
        again()
    with pytest.raises(halu.InputError, match="does not keep the value of api_key"):
        again(dataset="moved.jsonl")
    assert again(dataset="moved.jsonl", options={"api_key": "sk-first-0123456789"}).report.complete
    with pytest.raises(halu.InputError, match="a folder of its own"):
        rerun(Path("run"), Path("project/../run"), Config(), fresh=True)
