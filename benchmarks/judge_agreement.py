"""A judge's agreement with cases that were neither trained on nor read, as a Markdown table.

    python benchmarks/judge_agreement.py JUDGE [PUBLIC] [--keep]

PUBLIC is the folder of the public case files that docs/accuracy.md names. Their groups are split in two:
the errors of one half were read while the judge was made, and only the other is measured here.
`--keep` writes the kappas into the package, for reports to quote.
"""

import argparse
import hashlib
import json
from collections import defaultdict
from pathlib import Path

from halu.checks.judge.agreement import agreement, rows_of_cases
from halu.checks.judge.audit import judge_cases
from halu.checks.judge.cases import read_cases
from halu.config import JudgeSettings
from halu.judges.measured import BY_JUDGE, MEASURED, Errors, Measured
from halu.judges.registry import open_judge
from halu.judges.trained.judge import TrainedJudge
from halu.judges.trained.pairs import pairs_of

OWN = Path(__file__).parents[1] / "training" / "tests"
SURE = 0.9
AS_STORES_WRITE = ("notes", "languages", "products-")


def unread(cases):
    """By the hash of the group. Where that would leave none to read, the last group was read."""
    groups = list(dict.fromkeys(each.case.group for each in cases))
    kept = [group for group in groups if hashlib.sha256(group.encode()).digest()[0] % 2]
    return [each for each in cases if each.case.group in (kept[:-1] if kept == groups else kept)]


def sets_for(judge, public):
    for name in ("notes", "pairs") if judge.english_only else ("languages", "notes"):
        yield name, read_cases(sorted(OWN.glob(f"{name}-*.jsonl")))
    for path in sorted(public.glob("*.jsonl*")) if public and judge.english_only else ():
        name = path.name.partition(".")[0]
        # The labels of halumem-update are too noisy to measure with, and version 1 was fitted on all but products-*.
        if name != "halumem-update" and (judge.version > 1 or name.startswith("products-")):
            yield name, unread(read_cases([path]))


def picker_recall(judge, name):
    """Of the cases that hold their claim, those in which the model was shown every deciding memory or turn."""
    found = []
    for path in sorted(OWN.glob(f"{name}-*.jsonl")):
        for row, each in zip(map(json.loads, path.open(encoding="utf-8")), read_cases([path]), strict=True):
            if row.get("deciding") and row["label"] in ("full", "correct", "stale"):
                shown = {source for pair in pairs_of(each.case, judge.picker) for source in pair.sources}
                found.append(shown.issuperset(row["deciding"]))
    return f"{sum(found)} of {len(found)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("judge")
    parser.add_argument("public", type=Path, nargs="?")
    parser.add_argument("--keep", action="store_true")
    given = parser.parse_args()
    judge = open_judge(JudgeSettings(name=given.judge))
    judge.prepare()

    kappas, as_stores_write, everything = defaultdict(dict), defaultdict(list), []
    print(
        f"| Cases | n | Kappa (95% interval) | Confidence of {SURE} or more | Of those, right |\n|---|---|---|---|---|"
    )
    for name, cases in sets_for(judge, given.public):
        verdicts = judge_cases(judge, cases, lambda _: None)
        if cases[0].case.task == "cause":
            same = sum(each.label == verdict.label for each, verdict in zip(cases, verdicts, strict=True))
            print(f"| {name} | {len(cases)} | {same / len(cases):.0%} agree | | |")
            continue
        rows = rows_of_cases(cases, enumerate(verdicts))
        everything += rows
        for row in rows if name.startswith(AS_STORES_WRITE) else ():
            as_stores_write[row.task].append(row)
        print(f"| {name} | {len(rows)} | {figure(rows)} | {when_sure(rows)} |", flush=True)
        for task in dict.fromkeys(row.task for row in rows):
            if (kappa := agreement([row for row in rows if row.task == task]).kappa) is not None:
                kappas[task][name] = round(kappa, 2)
        if judge.version > 1 and any(OWN.glob(f"{name}-*")):
            print(f"| {name}: the picker's recall | {picker_recall(TrainedJudge(judge.name), name)} | | | |")
    print(f"| all | {len(everything)} | | {when_sure(everything)} |")
    errors = {task: errors_in(rows) for task, rows in as_stores_write.items()}
    for task, each in errors.items():
        print(f"{task}: wrongly rejects {each.rejects:.1%}, wrongly accepts {each.accepts:.1%}")
    if given.keep:
        kept = BY_JUDGE.validate_json(MEASURED.read_bytes())
        kept[f"{judge.name}@{judge.version}"] = Measured(kappa=kappas, errors=errors)
        MEASURED.write_bytes(BY_JUDGE.dump_json(dict(sorted(kept.items())), indent=1) + b"\n")


def errors_in(rows):
    def wrong(should_accept):
        own = [row.accepted != should_accept for row in rows if row.should_accept == should_accept]
        return round(sum(own) / len(own), 3)

    return Errors(rejects=wrong(True), accepts=wrong(False))


def figure(rows):
    found = agreement(rows)
    if found.kappa is None:
        return f"{found.accepted:.1%} accepted"
    return f"{found.kappa:.2f} ({found.kappa_low:.2f} to {found.kappa_high:.2f})"


def when_sure(rows):
    sure = [row.accepted == row.should_accept for row in rows if (row.verdict.confidence or 0) >= SURE]
    return f"{len(sure) / len(rows):.0%} | {sum(sure) / (len(sure) or 1):.1%}"


if __name__ == "__main__":
    main()
