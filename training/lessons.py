"""Which cases each model learns from, and in what order."""

import gzip
import json
import random
from collections import defaultdict
from functools import cache
from pathlib import Path

from examples import examples_of
from halu.files import short_hash

ROOT = Path(__file__).parents[1]
_EVOUNA_CASES = 500
_HARD_AT_FIRST = 6000  # examples; the rest wait for the second lesson
_CASES_AGAIN = 1000  # in the third lesson, so that the other tasks are not forgotten
_ENGLISH_FOR_MULTILINGUAL = 1000


def rows_in(folder, english, held_out=False):
    """One group in twelve is never trained on. Confidence is calibrated on those."""
    lines = (line for file in sorted(ROOT.glob(f"{folder}/*.jsonl")) for line in file.open(encoding="utf-8"))
    return [
        row
        for row in map(json.loads, lines)
        if (row.get("language", "en") == "en") == english
        and (int(short_hash(row["group"]), 16) % 12 == 0) == held_out
        # A stale case that does not say which memory is at fault would only add examples of the other label.
        and (row["task"] != "stale" or "deciding" in row)
    ]


def examples_from(rows, picker):
    found = list(dict.fromkeys(example for row in rows for example in examples_of(row, picker)))
    random.Random(0).shuffle(found)
    return found


def hard_examples(picker, english, held_out=False):
    """As many stated claims as others, at each level of shared words.

    As written, the hard cases' true claims are far paraphrases and their false ones near copies. A model that is
    shown them all learns that shared words mean "no", and rejects the plain truths of a real store.
    """
    rows = [
        row
        for folder in ("training/cases/hard", "datasets/cases")
        for row in rows_in(folder, english, held_out)
    ]
    examples, sides = examples_from(rows, picker), defaultdict(lambda: ([], []))
    for each in examples:
        if not each.only_for_label:
            sides[each.task, int(each.overlap * 4)][each.stated].append(each)
    kept = {each for both in sides.values() for pair in zip(*both, strict=False) for each in pair}
    return [each for each in examples if each in kept or each.only_for_label]


def evouna_rows(path):
    """A sample with as many wrong answers as right ones, since most of the file's are right."""
    with gzip.open(path, "rt", encoding="utf-8") as file:
        rows = list(map(json.loads, file))
    sides = ([row for row in rows if (row["label"] == "correct") == right] for right in (True, False))
    return [row for side in sides for row in random.Random(0).sample(side, _EVOUNA_CASES // 2)]


def english_lessons(picker, evouna):
    """The second adds the cases that were written for the errors of the first, and the third those on `stale`."""
    natural = cache(lambda: examples_from(rows_in("training/cases/natural", True), picker))
    hard = cache(lambda: hard_examples(picker, True))
    follow_up = rows_in("training/cases/follow-up", True)

    def first():
        public = examples_from(evouna_rows(evouna), picker) if evouna else []
        return natural() + hard()[:_HARD_AT_FIRST] + public

    def second():
        return examples_from(follow_up, picker) + natural()[: len(natural()) // 2] + hard()[_HARD_AT_FIRST:]

    def third():
        # In `rows` the memory is always the old fact. Alone, they teach the model not to read the memory at all.
        bystanders = examples_from(rows_in("training/cases/bystanders", True), picker)
        earlier = follow_up + rows_in("training/cases/natural", True)
        stale = [row for row in earlier if row["task"] == "stale"]
        rng = random.Random(0)
        again = rng.sample(earlier, _CASES_AGAIN) + rng.sample(stale, _CASES_AGAIN // 2)
        rows = examples_from(rows_in("training/cases/rows", True) + again, picker)
        return rows + 2 * bystanders + hard()[: _CASES_AGAIN // 2]

    return [first, second, third]


def multilingual_lessons(picker):
    def examples(folder, english):
        return examples_from(rows_in(f"training/cases/{folder}", english), picker)

    natural, hard = examples("natural", False), hard_examples(picker, False)
    return [
        lambda: natural + hard + examples("natural", True)[:_ENGLISH_FOR_MULTILINGUAL],
        lambda: (
            examples("follow-up", False)
            + natural[: len(natural) // 2]
            + hard[: len(hard) // 2]
            + examples("follow-up", True)[:_ENGLISH_FOR_MULTILINGUAL]
        ),
    ]
