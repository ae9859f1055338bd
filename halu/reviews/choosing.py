"""Which cases go on a sheet: a random sample, the unsure verdicts, or those of some items.

A *case* is what a judge was shown for one verdict. `halu review` puts cases on a sheet for you to label:

- `--metric M --sample N` takes every case of N random items of that rate or slice, and hides the judge's labels.
  Only such a sample corrects rates. The default metric is `update.accuracy`, or else the first headline rate that
  has cases.
- `--unsure --sample N` takes the N cases that the judge left unscored or was least sure of.
- `--baseline B --sample N` takes up to N cases of the items that differ from the baseline, those that got worse
  first. It looks at the rates of `max_drop` and `min_gain` under `[gate]`, or else at those of the default rules.
  If the baseline is a run folder, its cases are on the sheet too.

An item may have several cases, such as one on an update's new value and one on its old. It counts as reviewed when
all have a label. Items that no judge read are not drawn: those where the system failed or returned nothing, and
those that comparing texts settles.
"""

import heapq
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from halu.judges.cases import Case
from halu.records.manifest import JudgeInfo
from halu.records.verdicts import ItemVerdict, VerdictKey
from halu.reviews.cases import UserCases, item_of, role_of
from halu.reviews.dependence import Dependence
from halu.reviews.labels import Labels
from halu.reviews.reviewed_run import judged_data, users_of
from halu.reviews.sampled_rates import scored_items
from halu.reviews.samples import RandomSample
from halu.reviews.sheet import Row, new_row
from halu.runs.folder import RunFolder


class Picked(NamedTuple):
    key: VerdictKey
    case: Case
    verdict: ItemVerdict

    @property
    def sureness(self) -> float:
        """Lowest for a verdict that is unscored, and highest where the judge doesn't say."""
        return -1.0 if not self.verdict.label else 1.0 if (sure := self.verdict.confidence) is None else sure

    def row(self) -> Row:
        verdict = self.verdict
        sure = "" if verdict.confidence is None else f", confidence {verdict.confidence:.2f}"
        return new_row(self.key, self.case, judge=f"{verdict.label or 'unscored'} ({verdict.judge}{sure})")


def random_rows(
    folder: RunFolder, judge: JudgeInfo, sample: RandomSample, size: int, known: Sequence[Row]
) -> list[Row]:
    """Every case of the first `size` items. Only items on which the judge could err are drawn."""
    data, dependence, name = judged_data(folder, judge), Dependence(judge), sample.metric.partition("[")[0]
    frame, labels = scored_items(data, sample.metric), Labels((r for r in known if r.sample), data.gold)
    drawn: list[tuple[bytes, list[tuple[VerdictKey, Case | None]]]] = []
    for cases in users_of(folder, judge):
        items = sorted(frame.filter(user=cases.judged.recorded.history.id)["item"], key=sample.place)
        dependence.learn(cases, {name: items})
        roles, reviewed = dependence.roles[name], UserCases(labels.applied(cases, judge))
        for item in islice((item for item in items if cases.read_for(item, roles)), size):
            own = [(key, cases.to_read(key)) for key in cases.read_for(item, roles)]
            # A verdict that followed from another needs a label of its own, once that other is overruled.
            own += [
                (key, reviewed.to_read(key))
                for key in reviewed.read_for(item, roles)
                if not reviewed.judged.label(key) and key not in dict(own)
            ]
            drawn.append((sample.place(item), own))
        drawn = heapq.nsmallest(size, drawn, key=lambda each: each[0])
    return [new_row(key, case, sample) for _, own in drawn for key, case in own if case]


def unlabelled(
    folder: RunFolder, judge: JudgeInfo, known: Sequence[Row], items: Mapping[str, Collection[str]] | None
) -> Iterator[Picked]:
    """The verdicts that a judge read for and that have no label yet: all, or those behind each metric's `items`."""
    labels, dependence = Labels(known, folder.manifest.data.users), Dependence(judge)
    for cases in users_of(folder, judge):
        found = labels.found_in(cases)
        reviewed = UserCases(labels.applied(cases, judge, found))
        own = {name: [i for i in each if i in cases.by_item] for name, each in (items or {}).items()}
        dependence.learn(cases, own)
        wanted = {(item, role) for name in own for item in own[name] for role in dependence.roles[name]}
        for key in (key for keys in reviewed.by_item.values() for key in keys if key not in found):
            if items is None or (item_of(key), role_of(key)) in wanted:
                verdict = reviewed.judged.verdicts[key]
                # The case that the judge saw, if it stands: labels on other items may have changed it since.
                stands = key in cases.needed and verdict == cases.judged.verdicts.get(key)
                if case := (cases if stands else reviewed).to_read(key):
                    yield Picked(key, case, verdict)


def distinct_rows(picked: Iterable[Picked], most: int) -> list[Row]:
    """One label serves every item that has the same case."""
    rows: dict[str, Row] = {}
    for each in picked:
        if len(rows) == most:
            break
        row = each.row()
        rows.setdefault(row.case, row)
    return list(rows.values())


def least_sure(picked: Iterable[Picked], most: int) -> list[Row]:
    unsure = (each for each in picked if each.sureness < 1)
    return distinct_rows(sorted(unsure, key=lambda each: each.sureness), most)
