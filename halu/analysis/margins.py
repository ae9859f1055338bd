"""Which margin a data set can hold, given how much an unchanged system varies on it.

A small data set cannot hold a tight margin. Given two runs of an unchanged system, `halu gate --plan RUN_A RUN_B`
reports each metric's noise, the smallest margin at which that system passes about 90% of the time, and how many
users a tighter margin needs. An inconclusive result says the same.

Save that plan with `--format json` and give it to the gate with `--plan FILE`, and the default rules take its
margins. They are zero for a deterministic system.
"""

from math import ceil, sqrt

from halu.analysis.differences import Difference
from halu.analysis.pairing import Pair
from halu.analysis.statistics import FEWEST_USERS_AS_CLUSTERS, critical
from halu.records.base import Record
from halu.records.metric import Unit

PASS_RATE = 0.9  # a margin "holds" if an unchanged system passes this often
_USUAL_MARGINS = (0.1, 0.05, 0.02, 0.01)


class UsersNeeded(Record):
    margin: float
    users: int


class Plan(Record):
    metric: str
    unit: Unit
    items: int
    users: int
    changed: float | None  # the share of items whose verdict differs between the two runs
    noise: float  # the standard error of their difference
    smallest_margin: float
    differs: bool  # by more than noise explains, so the system was probably not the same
    needs: tuple[UsersNeeded, ...]  # for margins tighter than that


class Plans(Record):
    """What `halu gate --plan --format json` prints."""

    version: int = 1
    metrics: dict[str, Plan]


def plan(metric: str, pair: Pair, wanted: float | None = None) -> Plan | None:
    """None if the metric was not measured in both runs."""
    if not (difference := pair.difference):
        return None
    smallest = _margin(difference.error, difference.freedom)
    is_rate = pair.after.unit == "rate"
    usual = _USUAL_MARGINS if is_rate else (smallest / 2,)
    tighter = [margin for margin in ([wanted] if wanted else usual) if 0 < margin < smallest]
    moved = len(pair.worse) + len(pair.better)
    return Plan(
        metric=metric,
        unit=pair.after.unit,
        items=pair.after.n,
        users=pair.users,
        changed=moved / pair.after.n if is_rate and (moved or not difference.error) else None,
        noise=difference.error,
        smallest_margin=smallest,
        differs=difference.p < 0.005,
        needs=tuple(
            UsersNeeded(margin=margin, users=_users_for(margin, difference, pair.users)) for margin in tighter
        ),
    )


def _margin(error: float, freedom: int) -> float:
    return (critical(freedom, 0.95) + critical(freedom, PASS_RATE)) * error


def _users_for(margin: float, difference: Difference, users: int) -> int:
    """Assuming further users like these. From five on, the user is the cluster, which at first widens the bound."""
    error_of_one = difference.error * sqrt(users)
    count = max(users + 1, ceil((_margin(error_of_one, 10**6) / margin) ** 2))
    while True:
        clusters = count if count >= FEWEST_USERS_AS_CLUSTERS else (difference.freedom + 1) * count // users
        if _margin(error_of_one / sqrt(count), clusters - 1) <= margin:
            return count
        count += 1
