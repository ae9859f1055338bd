"""Users for whom a rate has collapsed. A mean over all users hides them, and its bounds only grow wider.

A collapse in only some users widens the bounds by user until they prove nothing. So a rule on a rate also fails in
two more cases, and the gate names the users:

- With sessions as the clusters, the lower bound on the drop is beyond the margin.
- One user lost half of what was right, and more than the margin, and that user's own items prove it.

A rule also fails if every item went from right to wrong, and there are at least four. Between two runs of one system,
an item does that at most one time in four, so all of four do it less than once in 250 times.
"""

from math import isclose

import polars as pl

from halu.analysis.differences import SharedItems
from halu.records.base import Record

_FALSE_ALARMS = 0.002  # for each rule, over all of its users
_FEWEST_FOR_A_TOTAL_LOSS = 4


class Collapse(Record):
    user: str
    before: float
    after: float
    items: int
    proven: bool  # by this user's items alone


def collapses(items: SharedItems, margin: float, or_beyond: float = 1.0) -> list[Collapse]:
    """Those who lost more than the margin, and either half of what was right or `or_beyond`. The worst first."""
    old, new = _by_user(items.old), _by_user(items.new)
    users = [user for user in new if user in old]
    found = []
    for user in users:
        (before, _), (after, count) = old[user], new[user]
        had, has = (before, after) if items.definition.better == "higher" else (1 - before, 1 - after)
        if len(users) > 1 and had - has > margin and had - has >= min(had / 2, or_beyond):
            own = items.of_user(user).difference()
            proven = own is not None and own.p / 2 < _FALSE_ALARMS / len(users)
            found.append(Collapse(user=user, before=before, after=after, items=count, proven=proven))
    return sorted(found, key=lambda each: -abs(each.after - each.before))


def is_total_loss(worsening: float, items_lost: int) -> bool:
    """The sign test looks only at the items that changed, and so overlooks that all of them did."""
    return isclose(worsening, 1) and items_lost >= _FEWEST_FOR_A_TOTAL_LOSS


def _by_user(items: pl.DataFrame) -> dict[str, tuple[float, int]]:
    """Their mean, and their count."""
    means = items.group_by("user", maintain_order=True).agg(pl.col("value").mean(), pl.len())
    return {user: (mean, count) for user, mean, count in means.rows()}
