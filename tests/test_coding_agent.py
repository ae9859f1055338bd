"""The `coding-agent` adapter, with small real commands."""

import base64
import json
import sys
import time
from pathlib import Path

import psutil
import pytest
from benchmark_samples import PNG, write_v2
from designs_support import chat, texts, trajectory
from support import run

from halu.adapters.designs.child_process import CommandError
from halu.adapters.designs.coding_agent import CodingAgent
from halu.adapters.host import DEFAULT_TIMEOUTS
from halu.errors import InputError

IMPORTS = "import json, os, subprocess, sys, time\nfrom pathlib import Path\n"
SEARCHER = """
asked = set(json.loads(Path("question.json").read_text())["text"].lower().strip("?").split())
shared = lambda file: len(asked & set(file.read_text("utf-8").lower().split()))
states = sorted(Path("trajectories").glob("*/state-*.txt"), key=shared, reverse=True)
places = [(int(file.parent.name), int(file.stem.split("-")[1])) for file in states[:2]]
spans = [{"trajectory": run, "first_state": n, "last_state": n} for run, n in places]
Path("result.json").write_text(json.dumps({"notes": "Two states match.", "spans": spans}))
print("chatter")
"""
# One child stays in the command's process group, and one leaves it.
PARENT = """
sleeper = [sys.executable, "-S", "-c", "import time; time.sleep(60)"]
children = [subprocess.Popen(sleeper, start_new_session=own) for own in (False, True)]
Path(sys.argv[1]).write_text(" ".join(str(child.pid) for child in children))
print("still thinking", file=sys.stderr, flush=True)
time.sleep(float(sys.argv[2]))
"""


def command(script, *arguments):
    """The script goes by a relative path, as people type it."""
    Path("agent.py").write_text(IMPORTS + script)
    return [sys.executable, "-S", "agent.py", *map(str, arguments)]


def agent(script, *arguments, **options):
    system = CodingAgent(command(script, *arguments), **options)
    system.add("ana", chat("I like tea.", "Noted.", "I live in Porto now."))
    return system


def still_running(pids):
    def is_running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    for _ in range(100):
        if not (left := [pid for pid in map(int, pids.read_text().split()) if is_running(pid)]):
            break
        time.sleep(0.05)
    return left


def test_the_notes_come_first_and_then_the_spans_with_their_dates():
    system = agent(SEARCHER)
    system.add("ben", chat("I live in Rome, where I do live."))
    notes, best = system.search("ana", "Where do I live?", 2)
    assert (notes.text, best.text) == ("Two states match.", "user: I live in Porto now.")
    assert (best.time, best.sources) == (system.memories("ana")[2].time, system.memories("ana")[2].sources)
    system.forget("ana")
    assert system.search("ana", "Where do I live?", 2) == []


def test_the_question_is_data_and_what_is_printed_is_the_context():
    question = '--help; $(echo a) `echo b` {question} "it\'s" 東京'
    script = (
        """print(json.dumps([Path("question.txt").read_text("utf-8"), sys.argv[1:], sys.stdin.read()]))"""
    )
    ((given, arguments, instructions),) = map(
        json.loads, texts(agent(script, "a b; c").search("ana", question, 5))
    )
    assert (given, arguments) == (question, ["a b; c"])
    assert "result.json" in instructions


def test_images_are_copies_under_plain_names():
    (shot := Path("answer-shot.png").resolve()).write_bytes(PNG + b"shot")
    inline = f"data:image/png;base64,{base64.b64encode(PNG + b'asked').decode()}"
    script = """
images = sorted(Path().rglob("*.png"))
named = json.load(open("question.json"))["images"]
print(json.dumps([{f.as_posix(): f.read_bytes()[8:].decode() for f in images}, named]))
for image in images:
    image.write_text("spoilt")
"""
    system = CodingAgent(command(script))
    system.add("ana", trajectory("Order pallets", "button 'Order'", images=[str(shot)]))
    (seen,) = texts(system.search("ana", "What is this?", 5, images=[inline]))
    files = {"question.image-0.png": "asked", "trajectories/0/state-0.image-0.png": "shot"}
    assert json.loads(seen) == [files, ["question.image-0.png"]]
    assert shot.read_bytes() == PNG + b"shot"


def test_a_question_leaves_nothing_for_the_next():
    script = """
top = Path.cwd().parent
print(json.dumps([str(top), {str(f.relative_to(top)): f.read_text() for f in top.rglob("*") if f.is_file()}]))
Path("trajectories/0/state-0.txt").write_text("spoilt")
for folder in (".", "..", "trajectories", os.environ["TMPDIR"]):
    Path(folder, "note").write_text("for later")
os.chmod("trajectories", 0o500)
"""
    system = agent(script)
    (first, before), (second, after) = (json.loads(system.search("ana", "Tea?", 5)[0].text) for _ in range(2))
    assert before == after
    assert first != second
    assert not Path(first).exists()


def test_a_time_out_kills_the_command_and_its_children(tmp_path):
    with pytest.raises(TimeoutError, match=r"killed after 1\.5 s .* Its last stderr: still thinking"):
        agent(PARENT, tmp_path / "pids", 60, timeout=1.5).search("ana", "Tea?", 5)
    assert still_running(tmp_path / "pids") == []


def test_children_do_not_outlive_a_command_that_ends_well(tmp_path):
    assert agent(PARENT, tmp_path / "pids", 1).search("ana", "Tea?", 5) == []
    assert still_running(tmp_path / "pids") == []


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("{", "invalid JSON"),
        ('{"note": "a"}', "field note: is not a known field"),
        ('{"spans": [{"trajectory": 0, "first_state": 0, "last_state": 3}]}', "There is no span"),
        (json.dumps({"spans": [{"trajectory": 0, "first_state": 0, "last_state": 2}] * 7}), "21 states"),
    ],
)
def test_a_result_that_cannot_be_used_is_a_failure(result, message):
    with pytest.raises(CommandError, match=message):
        agent("Path('result.json').write_text(sys.argv[1])", result).search("ana", "Tea?", 5)


def test_a_failure_shows_the_end_of_stderr_and_no_key(monkeypatch):
    monkeypatch.setenv("AGENT_API_KEY", "q7Zk29xLm4Pw81")
    script = "print('partial'); sys.exit('noise ' * 9000 + 'bad login ' + os.environ['AGENT_API_KEY'])"
    with pytest.raises(CommandError, match=r"exited with 1\. Its last stderr: ….* bad login \[hidden\]$"):
        agent(script).search("ana", "Tea?", 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"command": "no-such-agent"}, "not on PATH"),
        ({"command": []}, "takes a command line"),
        ({"command": sys.executable, "timeout": "long"}, "timeout takes a number"),
        ({"command": sys.executable, "prompt": "absent.txt"}, "no such file"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        CodingAgent(**options)


def test_a_run_on_trajectories_gives_the_command_its_own_time(monkeypatch):
    monkeypatch.setitem(DEFAULT_TIMEOUTS, "search", 0.001)
    report = run("coding-agent", write_v2(), options={"command": command(SEARCHER)}).report
    assert report["system.errors"].value == 0
    assert report["retrieval.context_chars"].value > len("Two states match.")
