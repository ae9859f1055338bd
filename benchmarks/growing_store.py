"""What `halu run` costs as one user's store grows, when the store is listed whole after every session.

    python benchmarks/growing_store.py [OTHER_HALU]

OTHER_HALU is the path of another `halu` executable to measure beside this one. Their figures must agree.
"""

import json
import os
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

REPEATS = 2  # the lowest CPU time counts
# What is measured, the two lengths of history, whether each session replaces the last one's facts, the options.
SCENARIOS = (
    ("Two facts change in every session", (8, 80), True, ()),
    ("Every row gets a new time", (30, 300), False, ("restamp=true",)),
    ("The same, and search finds nothing", (30, 300), False, ("restamp=true", "finds=false")),
)


class Diary:
    """Appends each message, and searches in constant time, so that all growth is halu's."""

    def __init__(self, restamp=False, finds=True):
        self.restamp, self.finds, self.rows = restamp, finds, []

    def add(self, user, session):
        if self.restamp:
            self.rows = [row | {"time": session.time} for row in self.rows]
        made = [{"text": f"Said: {message.content}", "time": session.time} for message in session.messages]
        self.rows += made
        return made

    def search(self, user, query, k):
        return self.rows[: -k - 1 : -1] if self.finds else []

    def memories(self, user):
        return self.rows


def name(number):
    syllables = ("ka", "lo", "mir", "nu", "pex", "ro", "sul", "ti", "vor", "zam")
    return "".join(syllables[int(digit)] for digit in f"{number:04}").title()


def lines(sessions, replacing):
    yield {"kind": "halu", "version": 1}
    yield {"kind": "user", "id": "ida", "name": "Ida"}
    for number in range(sessions):
        yield {"kind": "session", "time": str(date(2021, 1, 1) + timedelta(number))}
        for place, thing in enumerate(("boat", "password")):
            value = name(2 * number + place)
            old = {"supersedes": f"{thing}-{number - 1}"} if replacing and number else {}
            yield {"kind": "message", "role": "user", "content": f"My {thing} is named {value}."}
            text = f"Ida's {thing} is named {value}."
            yield {"kind": "point", "id": f"{thing}-{number}", "text": text, "value": value, **old}
        # No reader gives this reference, so every answer is followed back to its cause.
        question = {"text": "What is Ida's boat named?", "answer": "Something else"}
        yield {"kind": "question", **question, "evidence": [f"boat-{number}"]}


def measure(halu, dataset, options):
    """CPU seconds, bytes on disk, and the figures."""
    system = ["--system", f"{__file__}:Diary", *(f"--option={option}" for option in options)]
    command = [*halu, "run", "--dataset", dataset, *system, "--judge=lexical", "--no-cache", "--format=json"]
    # The other executable must not import this checkout.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH" or len(halu) > 1}
    with tempfile.TemporaryDirectory() as out:
        before = os.times()
        done = subprocess.run([*command, "--out", out], capture_output=True, text=True, env=environment)
        after = os.times()
        if done.returncode:
            sys.exit(done.stderr)
        size = sum(file.stat().st_size for file in Path(out).rglob("*") if file.is_file())
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    report = json.loads(done.stdout)
    figures = {name: each["value"] for name, each in report["metrics"].items() if "latency" not in name}
    return seconds, size, (figures, report["causes"])


def main(executables, folder):
    print("| Store | Sessions | halu | CPU seconds | Growth | Disk, MB | Growth |\n" + "|---" * 7 + "|")
    for label, lengths, replacing, options in SCENARIOS:
        datasets = [folder / f"{length}.jsonl" for length in lengths]
        for length, dataset in zip(lengths, datasets, strict=True):
            dataset.write_text("".join(json.dumps(line) + "\n" for line in lines(length, replacing)))
        found = []
        for which, halu in executables.items():
            cpu, disk, figures = zip(
                *(
                    min((measure(halu, dataset, options) for _ in range(REPEATS)), key=lambda each: each[0])
                    for dataset in datasets
                ),
                strict=True,
            )
            found.append(figures)
            print(
                f"| {label} | {lengths[0]} → {lengths[1]} | {which} | {cpu[0]:.1f} → {cpu[1]:.1f} "
                f"| {cpu[1] / cpu[0]:.1f}× | {disk[0] / 1e6:.2f} → {disk[1] / 1e6:.2f} | {disk[1] / disk[0]:.1f}× |",
                flush=True,
            )
        if found[0] != found[-1]:
            sys.exit("The two give different figures.")


if __name__ == "__main__":
    other = {"other": sys.argv[1:2]} if sys.argv[1:] else {}
    with tempfile.TemporaryDirectory() as scratch:
        main(other | {"this": [sys.executable, "-m", "halu"]}, Path(scratch))
