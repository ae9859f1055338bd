"""Fits the weights of halu/checks/store/signs.py on the `dev` stores, and prints them.

python training/scan_weights.py
"""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from halu.checks.store import wording
from halu.checks.store.asking import Asker, odds_of
from halu.checks.store.nearness import embedder_for
from halu.checks.store.pairs import Neighbours, entries_of
from halu.checks.store.signs import Signs
from halu.checks.store.statements import user_name
from halu.config import JudgeSettings
from halu.inputs.store_fields import StoreFields
from halu.inputs.stores import read_store
from halu.judges.cases import StaleCase
from halu.judges.registry import open_judge
from halu.progress import silent

STORES = Path(__file__).parents[1] / "datasets" / "stores"
SETS = ("dev", "dev-prose", "dev-small")
CONFLICTS, STILL_TRUE = {"outdated", "contradiction"}, {"sound", "duplicate", "unanchored"}
SELDOM = -4  # pairs with lower odds by their wording never reach the judge


def files(part):
    return [STORES / f"{name}-{part}.jsonl" for name in SETS]


def lines(part):
    return [json.loads(line) for path in files(part) for line in path.read_bytes().splitlines()]


def labelled_pairs():
    """Each pair of neighbours whose labels say whether it is a conflict."""
    labels = {(each["user_id"], each["id"]): each for each in lines("labels")}
    names = {each["user_id"]: each["user_name"] for each in lines("chats")}
    stores, embed = defaultdict(list), embedder_for("local")
    for row in read_store(files("store"), StoreFields()):
        stores[row.user].append(row)
    for user, rows in stores.items():
        entries = entries_of(rows, user_name(names[user], user, [row.text for row in rows]))
        facts = [each for each in entries if not wording.no_fact(each.last)]
        for pair in Neighbours(facts, embed).rivals(most=None):
            older, newer = (labels[user, each.last.id] for each in (pair.older, pair.newer))
            if pair.are_two_of_many:
                continue
            if older["label"] in CONFLICTS and older["related"] == newer["id"]:
                yield pair, True
            elif older["label"] in STILL_TRUE and newer["label"] in CONFLICTS | STILL_TRUE:
                yield pair, False


def fitted(features, conflicts):
    return LogisticRegression(C=3, fit_intercept=False, max_iter=3000).fit(features, conflicts).coef_[0]


def main():
    pairs, conflicts = map(list, zip(*labelled_pairs(), strict=True))
    signs, conflicts = np.array([pair.signs for pair in pairs], float), np.array(conflicts)
    unread = fitted(signs, conflicts)
    asked = np.flatnonzero(signs @ unread >= SELDOM)
    cases = [
        StaleCase(old=(old,), new=pairs[n].newer.claim.gist, memories=(old,))
        for n in asked
        for old in [pairs[n].older.claim.gist]
    ]
    verdicts = Asker(open_judge(JudgeSettings(name="local")), silent)("", cases)
    readings = [odds_of("stale", verdict) for verdict in verdicts]
    *read, reading = fitted(np.column_stack([signs[asked], readings]), conflicts[asked])
    print(
        f"# From {len(pairs):,} pairs, of which {conflicts.sum()} conflict. The judge's weight was {reading:.2f}."
    )
    for name, before, after in zip(Signs._fields, unread, read, strict=True):
        print(f'"{name}": ({before:.1f}, {after / reading:.1f}),')


if __name__ == "__main__":
    main()
