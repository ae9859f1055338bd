"""halu's own speed and memory, each beside its target. Run it on an idle machine.

    python benchmarks/scale.py [HALUMEM_RESULT_FILE]

The last row needs a HaluMem result file. Each command runs in a process of its own, with no verdict cache.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from halu.adapters.baselines.none import NoMemory
from halu.adapters.host import Host
from halu.adapters.registry import find_adapter
from halu.files.journal import Journal
from halu.formats import native
from halu.recording.protocol import new_start, record_history
from halu.records.manifest import Setup
from halu.synth import generate as synth


def command(*arguments, **environment):
    """Seconds and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "halu", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | environment,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"halu {' '.join(map(str, arguments))} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def best_of(count, *arguments):
    return min(command(*arguments) for _ in range(count))[0]


def run(dataset, out, *more):
    return command(
        "run",
        "--dataset",
        dataset,
        "--system",
        "bm25",
        "--judge",
        "lexical",
        "--no-cache",
        "--out",
        out,
        *more,
    )


def overhead_per_call(folder):
    """Recording a system that does nothing, journal included."""
    history, calls = next(synth.generate("medium", 1)), []
    setup = Setup(reader="extractive", k=20, context_chars=20_000, stages=("extraction", "update", "qa"))
    host = Host(find_adapter(NoMemory, {}), folder, {})
    with Journal(folder / "events.jsonl") as journal:

        def sink(event):
            journal.write(event, durable=event.event == "adding")
            calls.append(event.event)

        start = time.perf_counter()
        record_history(history, host, setup, sink, [new_start()])
        seconds = time.perf_counter() - start
    return seconds / sum(kind in ("added", "listed", "searched") for kind in calls)


def one_user_of(folder, lives):
    """A history that is several users' sessions in a row, so that its store keeps growing."""
    path, sessions = folder / f"lives-{lives}.jsonl", []
    for number, history in enumerate(synth.generate("medium", lives)):

        def own(*ids, number=number):
            return tuple(f"{number}-{id}" for id in ids)

        for session in history.sessions:
            messages = [m.model_copy(update={"id": own(m.id)[0]}) for m in session.messages]
            links = ("turns", "supersedes", "refines")
            points = [
                p.model_copy(update={"id": own(p.id)[0]} | {link: own(*getattr(p, link)) for link in links})
                for p in session.points
            ]
            questions = [q.model_copy(update={"evidence": own(*q.evidence)}) for q in session.questions]
            sessions.append(
                replace(session, id=own(session.id)[0], messages=messages, points=points, questions=questions)
            )
    with path.open("w", encoding="utf-8") as file:
        native.write([replace(history, sessions=sessions)], file)
    return path


def llm_judge(folder, results):
    from llm_server import LlmServer, from_schema

    def slowly(request):
        time.sleep(0.5)
        return from_schema(request)

    command("import", results, "--out", folder / "imported")
    with LlmServer(then=slowly) as server:
        return command(
            "judge", folder / "imported", "--judge", "llm:any", "--no-cache", OPENAI_BASE_URL=server.url
        )[0]


def rows(folder):
    yield "`halu --help`", "0.3 s", f"{best_of(5, '--help'):.2f} s"
    yield "Our own overhead per hook call", "1 ms", f"{overhead_per_call(folder) * 1000:.2f} ms"
    seconds, megabytes = run("synthetic:medium", folder / "medium")
    yield (
        "`synthetic:medium`, `bm25`, `lexical`, start to report",
        "60 s, 500 MB",
        f"{seconds:.0f} s, {megabytes:.0f} MB",
    )
    few = run("synthetic:medium", folder / "few", "--users", 2)
    yield (
        "20 users against 2",
        "12× the time, 2× the memory",
        f"{seconds / few[0]:.1f}×, {megabytes / few[1]:.1f}×",
    )
    short, long = (run(one_user_of(folder, lives), folder / f"lives-{lives}") for lives in (1, 10))
    yield "600 sessions of a user against 60", "12× the time", f"{long[0] / short[0]:.1f}×"
    yield "`report` on that medium run", "2 s", f"{best_of(3, 'report', folder / 'medium'):.1f} s"
    rule = ("--baseline", folder / "medium", "--max-drop", "update.accuracy=0.02")
    yield "`gate` on it, against a baseline", "2 s", f"{best_of(3, 'gate', folder / 'medium', *rule):.1f} s"
    if len(sys.argv) > 1:
        yield (
            "LLM judge on a result file, 0.5 s replies, 10 in flight",
            "19 s",
            f"{llm_judge(folder, sys.argv[1]):.0f} s",
        )


if __name__ == "__main__":
    print("| What | Target | Measured |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for row in rows(Path(scratch)):
            print(f"| {' | '.join(row)} |", flush=True)
