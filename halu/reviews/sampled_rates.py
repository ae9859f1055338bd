"""Which rates the labelled random samples can correct, and the corrected figures.

Other rates and slices that rest on the same labels are corrected too, from ten reviewed items on. F1 and
`retrieval.foreign` are not. With repeats, the figure is that of the first. Which items a rate counts stays as the
judge decided, such as the memories that are on target in `extraction.target_precision`.

The seed puts a run's items in an order that depends on their ids alone. A sample is the start of that order, up to
the last item that has its labels.

- If you stop half-way down the sheet, you have a smaller sample.
- If up to a tenth of the sample's items lack a label, the interval widens to allow for any label on them. If more
  do, there is no corrected rate, because the rows that people skip are the hard ones.
- In a later run, an item whose case has changed lacks a label. The same `halu review`, on the new run and with the
  same `--out`, leaves only those cases to fill in.
- With several sheets, each sample is checked by itself, and those that hold are joined.
- Cases that were picked, or marked in the HTML report, replace their verdicts and never enter a corrected rate.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np
import polars as pl

from halu.analysis.definitions import DEFINITIONS
from halu.analysis.run_data import RunData, slices
from halu.analysis.statistics import Sample
from halu.analysis.tables import Frames, tabulate
from halu.judging.judged_user import JudgedUser
from halu.records.manifest import JudgeInfo
from halu.records.metric import Corrected
from halu.records.verdicts import VerdictKey
from halu.reviews.cases import UserCases, item_of, role_of
from halu.reviews.correction import corrected
from halu.reviews.dependence import Dependence, is_mean_rate, values_of
from halu.reviews.labels import Labels, in_sheet
from halu.reviews.samples import RandomSample, as_read
from halu.reviews.sheet import Row

# Labels go missing for a reason: the case was hard, or the system's output changed. The interval allows for
# the worst, but beyond this share the estimate itself would mislead.
MOST_MISSING = 0.1
_FEWEST_FOR_OTHERS = 10  # reviewed items, for a rate or a slice that no sample was drawn for


class SampledRates:
    """Takes a run's users one by one. `own` is the run under the judge's own verdicts."""

    def __init__(self, rows: Sequence[Row], own: RunData, judge: JudgeInfo) -> None:
        self._rows = [row for row in rows if row.sample]
        self._judge, self._labels, self._dependence = judge, Labels(self._rows, own.gold), Dependence(judge)
        self._ends, self._place = _ends(self._rows), cache(RandomSample.place)
        sampled = {item_of(row.key) for row in self._rows}
        self._frames = {
            name: frame
            for name, definition in DEFINITIONS.items()
            if is_mean_rate(definition) and not own.why_unmeasured(definition)
            if not sampled.isdisjoint(map(as_read, (frame := scored_items(own, name))["item"]))
        }
        # For each rate: the items that a judge read for, those that each sample has labelled, and their values.
        self._read: defaultdict[str, set[str]] = defaultdict(set)
        self._labelled: defaultdict[tuple[str, RandomSample], set[str]] = defaultdict(set)
        self._values: defaultdict[str, dict[str, float | None]] = defaultdict(dict)
        self._by_model: set[str] = set()

    def add(
        self, cases: UserCases, found: Mapping[VerdictKey, list[Row]], reviewed: JudgedUser, frames: Frames
    ) -> None:
        """`reviewed` and `frames` have every label applied, and `found` are the rows behind that."""
        fitting = {
            key: own
            for key, rows in found.items()
            if key in cases.needed and key in cases.judged.verdicts
            if (own := [row for row in rows if row.sample and row.key == in_sheet(key)])
        }
        if (
            fitting
            and (alone := self._labels.applied(cases, self._judge, fitting)).verdicts != reviewed.verdicts
        ):
            frames = tabulate(alone, 0).frames  # without the labels that were picked on purpose
        self._by_model.update(item_of(key) for key, rows in fitting.items() if all(r.by_model for r in rows))
        user = cases.judged.recorded.history.id
        items = {name: frame.filter(user=user)["item"].to_list() for name, frame in self._frames.items()}
        self._dependence.learn(cases, items)
        asked = {role_of(row.key) for row in self._rows}
        for name, roles in self._dependence.roles.items():
            values = values_of(name, frames) if fitting else {}
            for item in items[name] if roles & asked else ():
                if not (keys := cases.read_for(item, roles)):
                    continue
                self._read[name].add(item)
                samples = set.intersection(*({row.sample for row in fitting.get(key, ())} for key in keys))
                for sample in filter(None, samples) if values.get(item) is not None else ():
                    self._labelled[name, sample].add(item)
                    self._values[name][item] = values[item]

    def figures(self) -> Iterator[tuple[str, Corrected]]:
        asked_for = {sample.metric for sample in self._ends}
        for name, part in self._parts():
            whole, items = name.partition("[")[0], part["item"].to_list()
            drawn, labelled = set[str](), set[str]()
            for sample in self._ends:
                own, done = self._drawn(whole, items, sample)
                if _is_sound(own, done):
                    drawn, labelled = drawn | own, labelled | done
            if len(labelled) < (1 if name in asked_for else _FEWEST_FOR_OTHERS):
                continue
            value, low, high = corrected(
                Sample.of(part),
                np.array([item in self._read[whole] for item in items]),
                np.array([item in drawn for item in items]),
                np.array([self._values[whole][item] if item in labelled else np.nan for item in items]),
            )
            assert low is not None and high is not None
            counts = {"reviewed": len(labelled), "model_labelled": len(labelled & self._by_model)}
            yield name, Corrected(value=value, low=low, high=high, **counts)

    def notes(self) -> Iterator[str]:
        """What is amiss with each sample."""
        parts = dict(self._parts())
        for sample in self._ends:
            items = parts[sample.metric]["item"].to_list() if sample.metric in parts else []
            drawn, done = self._drawn(sample.metric.partition("[")[0], items, sample)
            if not drawn:
                yield f"The sample of {sample} corrects nothing: no judge decided its items in this run."
            elif drawn != done:
                outcome = (
                    "The corrected interval allows for any label on them."
                    if _is_sound(drawn, done)
                    else "The rest are no random sample of this run, so they give no corrected figure."
                )
                yield (
                    f"In the sample of {sample}, {len(drawn - done):,} of {len(drawn):,} items lack a label: "
                    f"a row was skipped, or this run has another case. {outcome} The same `halu review`, on "
                    "this run and with the sheet as its --out, keeps the labels and adds the cases that lack one."
                )

    def _parts(self) -> Iterator[tuple[str, pl.DataFrame]]:
        for name in self._read:
            yield name, self._frames[name]
            for slice, part in slices(DEFINITIONS[name], self._frames[name]):
                yield f"{name}[{slice}]", part

    def _drawn(self, name: str, items: Sequence[str], sample: RandomSample) -> tuple[set[str], set[str]]:
        """Which of these items the sample takes in this run, and which of those it has labelled in full."""
        read, end = self._read.get(name, ()), self._ends[sample]
        drawn = {item for item in items if item in read and self._place(sample, item) <= end}
        return drawn, drawn & self._labelled[name, sample]


def scored_items(data: RunData, name: str) -> pl.DataFrame:
    return data.items(name).filter(pl.col("value").is_not_null(), pl.col("weight") > 0)


def _is_sound(drawn: set[str], labelled: set[str]) -> bool:
    return len(drawn - labelled) <= MOST_MISSING * len(drawn)


def _ends(rows: Sequence[Row]) -> dict[RandomSample, bytes]:
    """Where in its order each sample stops. A reviewer who gave up half-way has made a smaller sample."""
    labelled = {(row.sample, row.key) for row in rows if row.label}
    unfinished = {(row.sample, item_of(row.key)) for row in rows if (row.sample, row.key) not in labelled}
    places: defaultdict[RandomSample, list[tuple[bool, bytes]]] = defaultdict(list)
    for row in rows:
        if row.sample and row.label:
            item = item_of(row.key)
            places[row.sample].append(((row.sample, item) not in unfinished, row.sample.place(item)))
    return {sample: max(own)[1] for sample, own in places.items()}
