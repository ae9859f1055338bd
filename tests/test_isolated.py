"""`--python PATH`. HALU_TEST_OLD_PYTHON names the interpreter to make the environment from, such as a Python 3.9."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support import EXAMPLE, ROOT, cli, command_line, read_lines, run, values

import halu
from halu.adapters import contract
from halu.adapters.descriptions import as_description
from halu.adapters.failures import HookError
from halu.adapters.host import hosted
from halu.adapters.registry import find_adapter
from halu.recording.cleaning import clean
from halu.runs.folder import RunFolder

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the adapters fork and send signals")

FILE = ROOT / "tests" / "isolated_systems.py"
FULL, ODD, UNRULY = (f"{FILE}:{name}" for name in ("Full", "Odd", "Unruly"))
SESSION = contract.Session("s", [contract.Message("m", "user", "I moved to Porto.")], user_name="Ana")
SECRET = "vq81zk4m0xw7r2"
TINY = (
    "class Tiny:\n    def add(self, user, session): pass\n    def search(self, user, query, k): return [{}]\n"
)


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """A link in an environment that has no halu, and a product that registers an adapter."""
    folder = tmp_path_factory.mktemp("an env")
    base = os.environ.get("HALU_TEST_OLD_PYTHON", sys.executable)
    subprocess.run([base, "-m", "venv", "--without-pip", "--symlinks", folder], check=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "only_there.py").write_text(TINY.format("'from the product'"))
    (info := packages / "only_there-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: only-there\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[halu.systems]\nonly-there = only_there:Tiny\n")
    return str(folder / "bin" / "python")


def host_of(system, python, timeouts=None, **options):
    return hosted(find_adapter(system, options, python=python), None, timeouts or {})


def search(host):
    return [memory.text for memory in host.call("search", contract.as_memories, "user", "query", 5).value]


def events_of(folder):
    """Without what differs between any two runs."""
    events = [event for path in sorted(Path(folder).rglob("events.jsonl")) for event in read_lines(path)]
    varying = ("user", "time", "seconds", "ready_seconds")
    return [{key: value for key, value in event.items() if key not in varying} for event in events]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def survivors():
    pids = [int(pid) for path in Path().glob("*.pids") for pid in path.read_text().split()]
    assert pids
    alive = []
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            alive += [pid] * (psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    return alive


@pytest.mark.slow
def test_a_run_has_the_same_events_figures_and_fingerprint_as_in_process(python, monkeypatch):
    monkeypatch.setenv("MINE", SECRET)
    Path("cat.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    data = EXAMPLE.read_text().replace('named Pixel."}', 'named Pixel.", "images": ["cat.png"]}', 1)
    Path("data.jsonl").write_text(data.replace('"type": "recall"', '"type": "recall", "images": ["cat.png"]'))
    options = {"label": "é", "api_key": "env:MINE"}
    here = run(FULL, "data.jsonl", "here", options=options)
    there = run(FULL, "data.jsonl", "there", options=options, python=Path(python))

    assert there.report.complete and values(there.report) == values(here.report)
    assert events_of("there") == events_of("here")
    assert all(each in str(events_of("there")) for each in ("cat.png", "KeyError", "Asked on 2025", "tokens"))
    ours, theirs = (RunFolder(name).manifest for name in ("here", "there"))
    assert theirs.system.python == python and re.fullmatch(r"3\.\d+\.\d+", theirs.system.python_version)
    apart = {"python", "python_version", "definition_hash"}
    assert theirs.system.model_dump(exclude=apart) == ours.system.model_dump(exclude=apart)
    assert theirs.system.description["key_length"] == len(SECRET) and not ours.differences(theirs)
    assert Path("there/work/1/closed").exists()

    assert len(clean("there", FULL).deleted) == 2 and not list(Path("there").rglob("*.user"))
    shutil.rmtree(os.environ["HALU_CACHE_DIR"])  # as for someone who was sent the run
    with pytest.raises(halu.InputError, match="Say which interpreter to use, with --python"):
        clean("there", FULL)


def test_whatever_a_hook_returns_or_raises_is_read_as_in_process(python):
    from isolated_systems import VALUES

    kinds = (contract.ContractError, ConnectionError, NotImplementedError, SystemExit, Exception)
    reads = [
        ("add", contract.as_memories_if_any),
        ("search", contract.as_memories),
        ("answer", contract.as_answer),
        ("answer", lambda returned: as_description(returned, lambda _: None)),
    ]

    def outcome(host, name, hook, read):
        host.misreports.clear()
        try:
            value = host.call(hook, read, name, SESSION).value
        except HookError as error:
            return str(error), [isinstance(error.__cause__, kind) for kind in kinds]
        stored = [each.model_dump_json() for each in value] if isinstance(value, tuple) else value
        return stored, dict(host.misreports)

    with host_of(ODD, None) as here, host_of(ODD, python) as there:
        for name in VALUES:
            for hook, read in reads:
                assert outcome(there, name, hook, read) == outcome(here, name, hook, read), (name, hook)


def test_latency_covers_a_lazy_result_and_not_the_exchange(python):
    with host_of(UNRULY, python, does="dawdle") as host:
        assert host.call("search", contract.as_memories, "user", "query", 5).seconds >= 0.05
    with host_of(UNRULY, python) as host:
        start = time.perf_counter()
        seconds = host.call("search", contract.as_memories, "user", "long " * 4_000_000, 5).seconds
        assert seconds < (time.perf_counter() - start) / 2


def test_printing_reading_and_forking_do_not_disturb_the_exchange(python, capfd, monkeypatch):
    monkeypatch.setenv("MINE", SECRET)
    (wrapper := Path("wrapper")).write_text(f'#!/bin/sh\nprintf activating\nexec "{python}" "$@"\n')
    wrapper.chmod(0o755)
    with host_of(UNRULY, "./wrapper", does="chatter", login="env:MINE") as host:
        assert search(host) == ["read ''"]
        assert host.call("add", contract.as_memories, "user", SESSION).value[0].text == "I moved to Porto."
    out, err = capfd.readouterr()
    assert not out and SECRET not in err
    assert all(each in err for each in ("env: [hidden]", "child", "from C")) and err.count("raw") == 50_000


def test_a_time_out_kills_a_hook_that_holds_the_interpreter_and_its_children(python):
    with host_of(UNRULY, python, {"search": 1.5}, does="hang") as host:
        with pytest.raises(HookError, match="took over"):
            search(host)
        until(lambda: not survivors())


@pytest.mark.slow
def test_a_crash_leaves_the_user_unfinished_and_the_run_resumes(python, monkeypatch, caplog):
    monkeypatch.setenv("MINE", SECRET)
    settings = {"python": python, "options": {"does": "crash", "login": "env:MINE"}}
    assert not run(UNRULY, **settings).report.complete
    failures = [event["error"] for event in events_of("run") if event["event"] == "failed"]
    output = "the index is corrupt, logged in as [hidden]\nFatal Python error: Aborted"
    last = f"was ended by SIGABRT. Its last output:\n{output}"
    assert [each.startswith(f"search lost its worker process, which {last}") for each in failures] == [
        True
    ] * 2
    assert last in caplog.text
    assert not any(SECRET.encode() in path.read_bytes() for path in Path("run").rglob("*.json*"))
    Path("mended").touch()
    assert run(UNRULY, **settings).report.complete


@pytest.mark.slow
def test_a_crash_leaves_no_children(python):
    with (
        host_of(UNRULY, python, does="crash_later") as host,
        pytest.raises(HookError, match="lost its worker"),
    ):
        search(host)
    until(lambda: not survivors())


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_no_worker_outlives_halu(python, ending):
    flags = ("--dataset", EXAMPLE, "--system", UNRULY, "--option", "does=hang", "--jobs", 2, "--out", "run")
    command = subprocess.Popen(
        command_line("run", *flags, "--python", python, "--judge", "lexical"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        until(lambda: len(list(Path().glob("*.pids"))) == 2)
        command.send_signal(signal.Signals[ending])
        assert command.wait(60) == (3 if ending == "SIGINT" else -9)
        until(lambda: not survivors())
    finally:
        command.kill()
        for pid in survivors():
            os.kill(pid, signal.SIGKILL)


@pytest.mark.slow
def test_ctrl_c_in_a_notebook_ends_every_threads_worker(python):
    def interrupt():
        until(lambda: len(list(Path().glob("*.pids"))) == 2)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        run(UNRULY, python=python, jobs=2, options={"does": "hang"})
    signal.signal(signal.SIGUSR1, before)
    until(lambda: not survivors())


@pytest.mark.parametrize("system", ["only-there", "only_there:Tiny"])
def test_a_class_is_found_in_the_other_environment(python, system):
    with host_of(system, str(Path(python).parents[1])) as host:
        assert search(host) == ["from the product"]


def test_halu_does_not_import_the_adapter_and_nothing_shadows_its_modules(python):
    Path("pickle.py").write_text("raise SystemExit('the current folder was on the path')")
    Path("mine").mkdir()
    Path("mine/beside.py").write_text("import http.client, only_there")
    visible = "str([name for name in ('worker', 'guard', 'halu') if find_spec(name)])"
    Path("mine/a.py").write_text(
        "import beside\nfrom importlib.util import find_spec\n" + TINY.format(visible)
    )
    adapter = find_adapter("mine/a.py:Tiny", {}, python=python)
    Path("mine/a.py").write_text("an edit while the run goes on")
    with hosted(adapter, None, {}) as host:
        assert search(host) == ["[]"]
    assert "beside" not in sys.modules
    Path("mine/a.py").write_text(TINY.format(""))
    assert find_adapter("mine/a.py:Tiny", {}, python=python).source_hash != adapter.source_hash


def test_a_built_in_is_loaded_by_its_file_and_has_the_same_fingerprint(python):
    system = "halu.adapters.template:MyMemory"  # it imports nothing of halu, and lies beside an `http.py`
    with host_of(system, python) as host:
        assert search(host) == [] and host.adapter.source_hash == find_adapter(system, {}).source_hash
    with host_of("bm25", sys.executable) as host:
        host.call("add", contract.as_memories, "user", SESSION)
        assert host.call("search", contract.as_memories, "user", "Porto", 5).value[0].sources == ("m",)
        assert host.adapter.source_hash == find_adapter("bm25", {}).source_hash


def test_an_adapter_that_imports_halu_is_given_its_classes():
    Path("a.py").write_text(
        "import halu\n" + TINY.format("halu.Memory(text=str(type(query) is halu.Session))")
    )
    with host_of("a.py:Tiny", sys.executable) as host:
        assert host.call("search", contract.as_memories, "user", SESSION, 5).value[0].text == "True"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "options", "problem"),
    [
        ("bm25", {}, "imports halu, which that interpreter lacks"),
        ("oracle", {}, "takes no --python"),
        ("only-ther", {}, "Did you mean only-there"),
        (f"{FILE}:Ful", {}, "Did you mean Full"),
        (FULL, {"lable": 1}, "no option 'lable'. Did you mean label"),
        (UNRULY, {"login": object()}, "type object cannot be sent"),
        ("broken.py:A", {}, r"cannot be imported by .*ZeroDivisionError.*broken.py, line 1"),
        ("ends.py:A", {}, "exited with code 7"),
        (type("Local", (), {}), {}, "Put it in a file"),
    ],
    ids=lambda value: value[-12:] if isinstance(value, str) else "",
)
def test_a_wrong_system_or_option_is_named(python, system, options, problem):
    Path("broken.py").write_text("1 / 0")
    Path("ends.py").write_text("import os; os._exit(7)")
    with pytest.raises(halu.InputError, match=problem), host_of(system, python, **options):
        pass


def test_an_import_that_hangs_is_timed_out(python):
    Path("slow.py").write_text("import time; time.sleep(60)")
    with pytest.raises(halu.IncompleteError, match=r"took over 0\.3 s to import"):
        find_adapter("slow.py:A", {}, python=python, timeouts={"init": 0.3})


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        ("nowhere/python", "no such file"),
        ("./link", "leads nowhere"),
        (".", "no environment"),
        ("./text", "cannot be started: Permission denied"),
        ("./other", "did not start as Python does. It exited with code 4. Its last output:\nwhat is -u"),
    ],
)
def test_a_bad_path_gets_a_plain_error(path, problem):
    Path("link").symlink_to("gone")
    Path("text").touch()
    Path("other").write_text("#!/bin/sh\necho what is $1 >&2; exit 4")
    Path("other").chmod(0o755)
    with pytest.raises(halu.InputError, match=f"^--python .*{problem}"):
        find_adapter(UNRULY, {}, python=path)


@pytest.mark.slow
def test_every_command_uses_the_interpreter(python):
    Path("mine.py").write_text(f"import only_there\n{FILE.read_text()}")
    Path("halu.toml").write_text(f"[run]\npython = {json.dumps(python)}\n")
    flags = ("--dataset", EXAMPLE, "--system", "mine.py:Full", "--judge", "lexical", "--format", "json")
    assert "memories" in json.loads(cli("run", *flags, "--estimate").stdout)["hooks"]
    cli("run", *flags, "--jobs", 2, "--repeats", 2, "--control", "--out", "run")
    assert RunFolder("run").repeat(2).manifest.system.python == python
    Path("halu.toml").unlink()

    assert any(
        stage["tried"]
        for stage in json.loads(cli("whatif", "run", "--format", "json").stdout)["stages"].values()
    )
    assert "Deleted 4 of the 4" in cli("systems", "clean", "run", "--system", "mine.py:Full").stdout
    system = ("--system", "mine.py:Full", "--python", python)
    checked = cli("systems", "check", *system, "--patience", 0, "--format", "json", expect=1)
    probes = json.loads(checked.stdout)["probes"]
    assert probes["contract"]["result"] == probes["storage"]["result"] == "pass"

    Path("store.py").write_text(
        "import only_there\nclass S:\n    def memories(self, user): return ['I ski.']"
    )
    flags = ("--system", "store.py:S", "--python", python, "--user", "ana", "--judge", "lexical")
    assert json.loads(cli("scan", *flags, "--format", "json").stdout)["memories"] == 1
