"""Which verdicts a metric rests on. It is found by trial, so that a new metric needs to declare nothing."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping
from copy import copy
from functools import cache, partial

import polars as pl

from halu.analysis import statistics
from halu.analysis.definitions import DEFINITIONS, Definition
from halu.analysis.tables import Frames, tabulate
from halu.judging.judged_user import JudgedUser
from halu.records.manifest import JudgeInfo
from halu.records.verdicts import LABELS, ItemVerdict, VerdictKey
from halu.reviews.cases import Role, UserCases, item_of, role_of
from halu.reviews.labels import CITING, likeliest_source, with_verdicts

_ITEMS_TRIED = 10  # for each metric, role and situation


def is_mean_rate(definition: Definition) -> bool:
    """A mean over items, which a sample of items can correct."""
    return definition.unit == "rate" and definition.statistic in (None, statistics.weighted_mean)


def values_of(name: str, frames: Frames) -> dict[str, float | None]:
    """What each item contributes to a metric, from one pass's tables."""
    once = {table: frame.with_columns(repeat=pl.lit(0, pl.Int64)) for table, frame in frames.items()}
    return dict(DEFINITIONS[name].observe(once).select("item", "value").rows())


class Dependence:
    """For each metric, the roles of the verdicts that change an item's value when they change."""

    def __init__(self, judge: JudgeInfo) -> None:
        self.roles: defaultdict[str, set[Role]] = defaultdict(set)
        self._judge, self._tried = judge, set[Hashable]()

    def learn(self, cases: UserCases, items: Mapping[str, Collection[str]]) -> None:
        """From one more user. `items` are each metric's. What an earlier user showed is not tried again."""
        chosen: defaultdict[Role, defaultdict[str, list[VerdictKey]]] = defaultdict(lambda: defaultdict(list))
        situations, seen = cache(partial(_situations, cases)), Counter[Hashable]()
        for name, own in items.items():
            for key, role, situation in (each for item in own for each in situations(item)):
                if role not in self.roles[name] and (trial := (name, role, situation)) not in self._tried:
                    seen[trial] += 1
                    chosen[role][name] += [key] * (seen[trial] <= _ITEMS_TRIED)
        self._tried.update(seen)
        for role, by_metric in chosen.items():
            keys = {key for own in by_metric.values() for key in own}
            few = UserCases(_with_only(cases.judged, set(map(item_of, keys)), self._judge))
            before = tabulate(few.judged, 0).frames
            for change in (_unscored, _opposite):
                new = {key: change(cases, key) for key in keys}
                after = tabulate(with_verdicts(few, self._judge, new), 0).frames
                for name in by_metric:
                    old, now = values_of(name, before), values_of(name, after)
                    if any(old[item] != now[item] for item in old.keys() & now.keys()):
                        self.roles[name].add(role)


def _situations(cases: UserCases, item: str) -> list[tuple[VerdictKey, Role, Hashable]]:
    """A verdict may count only with some label, or only where the item has no other of the same task."""
    roles = {key: role_of(key) for key in cases.by_item.get(item, ())}
    return [
        (key, role, (label, frozenset(other for other in roles.values() if other.task == role.task)))
        for key, role in roles.items()
        if (label := cases.judged.label(key))
    ]


def _with_only(judged: JudgedUser, items: Collection[str], judge: JudgeInfo) -> JudgedUser:
    """Tabulating a whole user for each trial would take seconds."""
    recorded = copy(judged.recorded)
    recorded.points = [item for item in recorded.points if item.id in items]
    recorded.memories = [item for item in recorded.memories if item.id in items]
    recorded.lasting = [item for item in recorded.lasting if item.id in items]
    recorded.updates = [item for item in recorded.updates if item.id in items]
    recorded.questions = [item for item in recorded.questions if item.id in items]
    return JudgedUser(recorded, judged.verdicts, judge)


def _unscored(cases: UserCases, key: VerdictKey) -> ItemVerdict:
    return cases.judged.verdicts[key].model_copy(update={"label": None, "sources": ()})


def _opposite(cases: UserCases, key: VerdictKey) -> ItemVerdict:
    old, labels = cases.judged.verdicts[key], LABELS[key[1]]
    label = labels[-1] if old.label == labels[0] else labels[0]
    sources = likeliest_source(cases.made(key)) if label in CITING else ()
    return old.model_copy(update={"label": label, "sources": sources})
