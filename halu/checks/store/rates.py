"""From the faults of single rows to rates with intervals, for the store and for each user.

Each kind has a rate, and `any` is the rate of rows with any finding. A rate's 95% interval covers chance, and not
the scan's own errors. Users are ranked by the lower end of their intervals, so one bad row of two does not come
first.

Findings alone exit 0. The exit code is 1 if a rate is above its limit, as in `--max outdated=2%`. It is 3 if the
judge could not score over 2% of the rows, or if a limit would pass with over 2% of the rows left out.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from halu.analysis import statistics
from halu.analysis.gate import Check, Rule, check_limit, parse_rule
from halu.checks.store.findings import (
    ANY,
    BEYOND_THE_LOGS,
    FROM_LOGS,
    KINDS,
    ONLY_ENGLISH,
    Results,
    UserFindings,
)
from halu.errors import InputError, suggest
from halu.files.field_names import field_name
from halu.inputs.stores import StoredRow
from halu.records.metric import Metric


def _unmeasured(reason: str, unscored: int = 0) -> Metric:
    return Metric(unit="rate", better="lower", reason=reason, unscored=unscored, doubtful=unscored)


def rates(rows: Sequence[StoredRow], results: Results, with_logs: bool) -> dict[str, Metric]:
    found: dict[str, Metric] = {}
    for kind, about in KINDS.items():
        flagged = {fault.row for fault in results.faults if fault.kind == kind}
        unscored = {row: reason for (row, of), reason in results.unscored.items() if of == kind}
        measured = with_logs or not about.needs_logs
        found[kind] = _rate(rows, flagged, unscored) if measured else _unmeasured("no --logs were given")
    return found | {ANY: _rate(rows, {fault.row for fault in results.faults}, unjudged(results))}


def unjudged(results: Results) -> dict[StoredRow, str]:
    """The rows on which the judge failed, with the reason."""
    return {
        row: reason
        for (row, _), reason in results.unscored.items()
        if reason not in (BEYOND_THE_LOGS, ONLY_ENGLISH)
    }


def by_user(rows: Sequence[StoredRow], results: Results) -> list[UserFindings]:
    """The worst first. That goes by the interval's lower end, so one bad row of two does not come first."""
    own: defaultdict[str, list[StoredRow]] = defaultdict(list)
    kinds = defaultdict[str, Counter[str]](Counter)
    for row in rows:
        own[row.user].append(row)
    for fault in results.faults:
        kinds[fault.row.user][fault.kind] += 1
    flagged, unscored = {fault.row for fault in results.faults}, unjudged(results)
    users = [
        UserFindings(
            user=user,
            memories=len(theirs),
            flagged=_rate(theirs, flagged, unscored),
            kinds={kind: kinds[user][kind] for kind in KINDS if kinds[user][kind]},
        )
        for user, theirs in own.items()
    ]
    return sorted(users, key=lambda each: (-(each.flagged.low or 0), each.user))


def _rate(
    rows: Sequence[StoredRow], flagged: Collection[StoredRow], unscored: Mapping[StoredRow, str]
) -> Metric:
    scored = [row for row in rows if row in flagged or row not in unscored]
    reasons = [unscored[row] for row in rows if row not in flagged and row in unscored]
    if not scored:
        return _unmeasured(reasons[0] if reasons else "the store has no current rows", len(reasons))
    # One user's rows fail together, and so do those of one day, which stands in for a session.
    by_users = len({row.user for row in scored}) >= statistics.FEWEST_USERS_AS_CLUSTERS
    numbers: dict[object, int] = {}
    keys = (row.user if by_users else (row.user, row.time.date()) if row.time else row for row in scored)
    clusters = np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)
    values, ones = np.array([row in flagged for row in scored], dtype=float), np.ones(len(scored))
    sample = statistics.Sample(values, ones, clusters, len(numbers), ones.astype(bool))
    return Metric(
        **statistics.rate(sample)._asdict(),
        n=len(scored),
        unscored=len(reasons),
        doubtful=len(reasons),
        unit="rate",
        better="lower",
    )


def held_to(rule: Rule, figure: Metric) -> Check:
    """Rows that are left out can keep a limit from passing, but not from failing on the rest."""
    on_the_rest = check_limit(rule, figure.model_copy(update={"doubtful": 0}), None)
    return on_the_rest if on_the_rest.outcome == "fail" else check_limit(rule, figure, None)


def parse_limits(limits: Mapping[str, float | str], with_logs: bool) -> list[Rule]:
    """Before any work is done, so that a mistyped kind costs nothing."""
    known = dict.fromkeys([*KINDS, ANY], _unmeasured(""))
    rules = []
    for given, limit in limits.items():
        if (kind := field_name(given)) not in known:
            raise InputError(
                f"--max {given}: there is no such kind.{suggest(kind, known)} The kinds are {', '.join(known)}."
            )
        if kind in FROM_LOGS and not with_logs:
            raise InputError(f"--max {given}: that is measured only with --logs.")
        rules.append(parse_rule("max", kind, limit, known))
    return rules
