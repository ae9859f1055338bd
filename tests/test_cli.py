import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support import EXAMPLE, MY_MEMORY, cli, run

import halu

RUN = ("run", "--dataset", EXAMPLE, "--judge", "lexical", "--out", "run")


@pytest.fixture
def closed_port():
    with socket.socket() as bound:  # ours, and not listening
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


def test_a_run_ends_with_one_screen_and_its_report_has_the_rest_in_80_columns():
    screen = cli(*RUN, "--system", MY_MEMORY).stdout
    assert len(screen.splitlines()) <= 24 and screen.endswith("  halu report run\n")
    for expected in ("extraction.recall", "update.accuracy", "retrieval.recall", "qa.ceiling"):
        assert expected in screen
    printed = screen + cli("report", "run").stdout
    for expected in ("extraction.recall", "update.accuracy", "qa.correct", "Latency", "reader extractive"):
        assert expected in printed
    assert max(map(len, printed.splitlines())) <= 80
    assert "\x1b" not in printed
    document = json.loads(cli("report", "run", "--format", "json").stdout)
    assert {"version", "complete", "settings", "metrics", "causes"} <= document.keys()
    assert {"value", "low", "high", "n", "unscored", "unit", "better"} <= document["metrics"][
        "update.accuracy"
    ].keys()


def test_the_report_on_none_says_that_its_score_is_abstention():
    cli(*RUN, "--system", "none")
    assert "The QA score is all abstention" in cli("report", "run").stdout


def test_what_a_system_prints_stays_out_of_the_results():
    Path("noisy.py").write_text(
        "import os\nprint('imported')\nclass Noisy:\n"
        "    def add(self, user, session): os.write(1, b'raw')\n"
        "    def search(self, user, query, k): print('searching'); return []\n"
    )
    assert json.loads(cli(*RUN, "--system", "noisy:Noisy", "--format", "json").stdout)["complete"]


def test_an_adapter_that_raises_is_named_with_its_line_and_debug_shows_the_traceback():
    Path("bad.py").write_text(
        "class Bad:\n    def add(self, user, session): {}['oops']\n    def search(self, *_): ...\n"
    )
    assert (
        "add raised KeyError: 'oops' (bad.py, line 2)" in cli(*RUN, "--system", "bad.py:Bad", expect=3).stderr
    )
    assert "Traceback" in cli(*RUN, "--system", "bad.py:Bad", "--debug", expect=3).stderr


@pytest.mark.slow
def test_a_hung_thread_of_the_system_does_not_keep_the_command_alive():
    Path("hung.py").write_text(
        "import time\nfrom concurrent.futures import ThreadPoolExecutor\nclass Hung:\n"
        "    def add(self, user, session): ThreadPoolExecutor().submit(time.sleep, 999).result()\n"
        "    def search(self, *_): ...\n"
    )
    assert (
        "add took over 0.2 s"
        in cli(*RUN, "--system", "hung.py:Hung", "--timeout", "add=0.2", expect=3).stderr
    )


def test_a_wrong_path_exits_2_and_makes_no_folder():
    done = cli("run", "--dataset", "nowhere.jsonl", "--system", "none", "--out", "run", expect=2)
    assert done.stderr == "Error: nowhere.jsonl: no such file.\n"
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"system": "bm52"}, "Did you mean bm25"),
        ({"system": "missing.py:X"}, "missing.py: no such file"),
        ({"system": MY_MEMORY + "x"}, "has no class 'MyMemoryx'. Did you mean MyMemory"),
        ({"system": "json:JSONDecoder"}, "has no `add` method"),
        ({"options": {"depth": 1}}, "has no option 'depth'"),
        ({"reader": "system"}, "needs a system with an `answer` method"),
        ({"judge": "lexicl"}, "Did you mean lexical"),
        ({"k": 0}, "setting k: input should be greater than 0"),
        ({"stages": "updates"}, "'updates' is not a stage"),
        ({"timeouts": {"serch": 1}}, "serch"),
    ],
)
def test_bad_usage_names_the_cause(settings, message):
    with pytest.raises(halu.InputError, match=message):
        run(**{"system": "none", **settings})


def test_halu_toml_sets_defaults_and_refuses_unknown_keys():
    Path("halu.toml").write_text(
        f"[run]\ndataset = '{EXAMPLE}'\nsystem = 'none'\nk = 3\n[judge]\nname = 'lexical'\n"
    )
    settings = halu.run(out="run", users=1).report.settings
    assert (settings["k"], settings["judge"], settings["users"]) == (3, "lexical", 1)
    Path("halu.toml").write_text("[run]\ntop_k = 3\n")
    with pytest.raises(halu.InputError, match=r"halu\.toml: field run\.top_k: is not a known field"):
        halu.report("run")


@pytest.mark.parametrize("flag", ["--judge", "--reader"])
@pytest.mark.slow
def test_an_unreachable_endpoint_exits_3_and_keeps_the_recording(flag, closed_port, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{closed_port}/v1")
    assert f"127.0.0.1:{closed_port}" in cli(*RUN, "--system", "bm25", flag, "llm:any", expect=3).stderr
    report = halu.report("run")
    assert (report.complete, report.settings["users_finished"]) == (False, 2)
    assert report["qa.correct[answerable=true]"].value is None


def test_models_that_cannot_be_had_stop_the_run_and_name_the_alternatives(closed_port, monkeypatch, tmp_path):
    for name in ("HF_HOME", "HF_HUB_CACHE", "HF_ASSETS_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / "empty"))
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed_port}")
    done = cli("run", "--dataset", EXAMPLE, "--system", "none", "--out", "run", expect=3)
    assert "--judge lexical" in done.stderr
    assert not Path("run").exists()


def test_help_imports_no_heavy_library():
    code = "import sys, halu.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "click" in loaded
    assert not {"polars", "numpy", "pydantic", "openai", "rich"} & set(loaded)
