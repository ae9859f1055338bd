"""halu's own speed and memory, side by side with another install of it. Run it on an idle machine.

    python benchmarks/scale.py [--against PYTHON] [--results HALUMEM_RESULT_FILE]

PYTHON is the interpreter of an environment that has the other halu. Each command runs in a process of its
own, with an empty verdict cache. Memory is the peak of the largest process.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from halu.formats import native
from halu.synth import generate as synth


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


@dataclass
class Install:
    python: str
    folder: Path

    def command(self, *arguments, **environment):
        start = time.perf_counter()
        with tempfile.TemporaryDirectory() as cache:
            process = subprocess.Popen(
                [self.python, "-m", "halu", *map(str, arguments)],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=self.folder,
                env=os.environ | environment | {"HALU_CACHE_DIR": cache},
            )
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"halu {' '.join(map(str, arguments))} failed under {self.python}")
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes)

    def best_of(self, count, *arguments):
        return f"{min(self.command(*arguments) for _ in range(count)).seconds:.2f} s"

    def run(self, dataset, out, *more):
        return self.command(
            "run", "--dataset", dataset, "--system", "bm25", "--judge", "lexical", "--out", out, *more
        )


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


def llm_judge(install, results):
    from llm_server import LlmServer, from_schema

    def slowly(request):
        time.sleep(0.5)
        return from_schema(request)

    install.command("import", results.resolve(), "--out", "imported")
    with LlmServer(then=slowly) as server:
        return install.command("judge", "imported", "--judge", "llm:any", OPENAI_BASE_URL=server.url).seconds


def rows(install, results):
    yield "`halu --help`", install.best_of(5, "--help")
    medium = install.run("synthetic:medium", "medium")
    yield (
        "`synthetic:medium`, `bm25`, `lexical`, start to report",
        f"{medium.seconds:.0f} s, {medium.megabytes:.0f} MB",
    )
    page = install.command("report", "medium", "--format", "html", "--out", "page.html")
    yield "The HTML report of that run", f"{page.cpu_seconds:.1f} CPU s"
    yield "`report` on it", install.best_of(5, "report", "medium")
    install.command("export", "medium", "--format", "baseline", "--out", "baseline.json")
    for kind, baseline in (("file", "baseline.json"), ("run", "medium")):
        rule = ("--baseline", baseline, "--max-drop", "update.accuracy=0.02")
        yield f"`gate` on it, against a baseline {kind}", install.best_of(5, "gate", "medium", *rule)
    few = install.run("synthetic:medium", "few", "--users", 2)
    yield (
        "20 users against 2",
        f"{medium.seconds / few.seconds:.1f}× the time, {medium.megabytes / few.megabytes:.2f}× the memory",
    )
    short, long = (install.run(one_user_of(install.folder, lives), f"lives-{lives}") for lives in (1, 10))
    yield "600 sessions of a user against 60", f"{long.seconds / short.seconds:.1f}× the time"
    if results:
        yield (
            "LLM judge on a result file, 0.5 s replies, 10 in flight",
            f"{llm_judge(install, results):.0f} s",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="PYTHON")
    parser.add_argument("--results", type=Path, metavar="FILE")
    given = parser.parse_args()
    pythons = {"This halu": sys.executable} | ({"The other": given.against} if given.against else {})
    print(f"| What | {' | '.join(pythons)} |\n|---{'|---' * len(pythons)}|")
    with tempfile.TemporaryDirectory() as scratch:
        installs = [Install(python, Path(tempfile.mkdtemp(dir=scratch))) for python in pythons.values()]
        # Row by row, so that both meet the machine in the same state.
        for cells in zip(*(rows(install, given.results) for install in installs), strict=True):
            print(f"| {cells[0][0]} | {' | '.join(measured for _, measured in cells)} |", flush=True)


if __name__ == "__main__":
    main()
