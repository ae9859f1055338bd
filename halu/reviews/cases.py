"""The cases behind a user's verdicts, each with an id that comes from its content."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from halu.judges.cases import Case, obvious
from halu.judging.case_maker import CaseMaker
from halu.judging.first_round import NeededVerdict, first_round
from halu.judging.follow_up import FollowUp
from halu.judging.judged_user import JudgedUser
from halu.records.verdicts import Scope, Task, Verdict, VerdictKey

CASE_PREFIX = "case-"  # so that no spreadsheet takes an id for a number
_KEY = re.compile(r"(?P<item>.*/(?P<kind>[^/]+)/\d+\.\d+)(?:\.(?P<part>[a-z]*)[^/]*)?", re.DOTALL)


class Role(NamedTuple):
    """What a verdict is to its item, such as the `stale` verdict on the store, of an update."""

    kind: str
    part: str | None  # of a verdict on a part of the item: "rival", or "" for evidence
    task: Task
    scope: Scope | None


def item_of(key: VerdictKey) -> str:
    """A verdict on a question's evidence belongs to the question."""
    return found["item"] if (found := _KEY.fullmatch(key[0])) else key[0]


def role_of(key: VerdictKey) -> Role:
    found = _KEY.fullmatch(key[0])
    return Role(found["kind"] if found else "", found["part"] if found else None, key[1], key[2])


def case_id(case: Case) -> str:
    """Sheets that users have committed hold these, so a case must keep its id from release to release."""
    content = [case.task, case.model_dump(mode="json", exclude={"group"}, exclude_defaults=True)]
    return CASE_PREFIX + hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


class UserCases:
    """Each case is made when it is first asked for."""

    def __init__(self, judged: JudgedUser) -> None:
        self.judged, self.maker = judged, CaseMaker(judged.recorded)
        self._made: dict[VerdictKey, Case | Verdict] = {}

    @cached_property
    def needed(self) -> dict[VerdictKey, NeededVerdict]:
        return {each.key: each for each in (*first_round(self.maker), *follow_ups(self.judged, self.maker))}

    @cached_property
    def by_item(self) -> dict[str, list[VerdictKey]]:
        """The keys of each item's verdicts, as far as the judge gave them."""
        found = defaultdict(list)
        for key in self.needed:
            if key in self.judged.verdicts:
                found[item_of(key)].append(key)
        return dict(found)

    def made(self, key: VerdictKey) -> Case | Verdict:
        if key not in self._made:
            self._made[key] = self.needed[key].case()
        return self._made[key]

    def to_read(self, key: VerdictKey) -> Case | None:
        """None where comparing texts settles the verdict, or there is no text: no judge can err on those."""
        case = self.made(key)
        return None if isinstance(case, Verdict) or obvious(case) else case

    def read_for(self, item: str, roles: Collection[Role]) -> list[VerdictKey]:
        """Those of an item's verdicts in these roles that a judge had to read for."""
        return [key for key in self.by_item.get(item, ()) if role_of(key) in roles and self.to_read(key)]


def follow_ups(judged: JudgedUser, maker: CaseMaker) -> Iterator[NeededVerdict]:
    follow_up = FollowUp(judged, maker)
    yield from follow_up.missed_changes()
    yield from follow_up
