"""How many planted rows `halu scan` finds, and how many sound rows it flags. It prints counts, and no rows.

python benchmarks/scan_accuracy.py [--set SET]... [--judge JUDGE]...
"""

import argparse
import json
from pathlib import Path

import halu
from halu.analysis.statistics import wilson
from halu.checks.store.findings import FROM_LOGS, KINDS

STORES = Path(__file__).parents[1] / "datasets" / "stores"
SETS = sorted(path.name.removesuffix("-store.jsonl") for path in STORES.glob("*-store.jsonl"))


def share(count, of):
    if not of:
        return "none planted"
    _, low, high = wilson(count / of, of, 1)
    return f"{count} of {of}, {count / of:.0%} ({low:.0%} to {high:.0%})"


def lines(scan, labels, kinds):
    found = {(finding.user, finding.memory, finding.kind) for finding in scan.findings}

    def flagged(label, *among):
        # A contradiction has two rows and one finding.
        ids = [label["id"], *([label["related"]] if label["label"] == "contradiction" else [])]
        return any((label["user_id"], id, kind) in found for id in ids for kind in among)

    sound = [label for label in labels if label["label"] == "sound"]
    planted = [each for each in labels if each["label"] != "contradiction" or each["id"] < each["related"]]
    groups = {f"`{kind}`": [kind] for kind in kinds}
    if FROM_LOGS[0] in kinds:
        groups["False claims: any of the last three"] = FROM_LOGS
    for name, among in (groups | {"All kinds": kinds}).items():
        own = [label for label in planted if label["label"] in among]
        wrong = sum(flagged(label, *among) for label in sound)
        right = sum(flagged(label, *among) for label in own)
        yield f"| {name} | {share(right, len(own))} | {wrong} of {len(sound)}, {wrong / len(sound):.1%} |"


def measure(name, judge):
    store, chats, answers = (STORES / f"{name}-{part}.jsonl" for part in ("store", "chats", "labels"))
    labels = [json.loads(line) for line in answers.read_text(encoding="utf-8").splitlines()]
    for logs in (chats, None):
        kinds = [kind for kind in KINDS if logs or kind not in FROM_LOGS]
        print(f"\n{name}, {judge}, {'with' if logs else 'without'} logs\n")
        print("| Kind | Planted rows found (95% interval) | Sound rows flagged |\n|---|---|---|")
        print(*lines(halu.scan(store, logs, judge=judge), labels, kinds), sep="\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, action="append")
    parser.add_argument("--judge", action="append")
    given = parser.parse_args()
    for judge in given.judge or ["local"]:
        for name in given.set or ["test", "test-prose", "test-small"]:
            measure(name, judge)


if __name__ == "__main__":
    main()
