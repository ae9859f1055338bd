"""Which cases go into one request.

A session's cases go out in three kinds of request, so that the dialogue or a reference cannot pass for
something that the system remembered:

- The `coverage`, `update` and `stale` cases share one numbered list of memories, and each names its own by
  number.
- The `support` cases share the dialogue and the true points.
- The `answer` cases share nothing.

A request holds up to 60 cases, or `--batch-size`, and about 60,000 characters. It is longer only where one
dialogue or list of memories is. Give a local server a context of 20,000 tokens or more.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from halu.judges.cases import AnswerCase, Case, SupportCase

MOST_ITEMS = 60  # their verdicts take about 3,600 tokens, which most models can write in one reply
MOST_CHARACTERS = 60_000


def plan_batches(cases: Sequence[Case], batch_size: int | None = None) -> list[list[int]]:
    """The positions of the cases, a list for each request."""
    companies: dict[Hashable, list[int]] = defaultdict(list)
    for position, case in enumerate(cases):
        companies[_company(case)].append(position)
    return [
        batch
        for positions in companies.values()
        for batch in _pack(cases, _by_shared_text(cases, positions), batch_size or MOST_ITEMS)
    ]


def _company(case: Case) -> Hashable:
    """Cases of one session that read the same kind of text.

    The dialogue states every point, and a reference states every answer. Shown beside memories,
    either could pass for something that the system remembered.
    """
    if isinstance(case, SupportCase):
        return case.group, case.user, "dialogue", case.dialogue, case.points
    return case.group, case.user, "response" if isinstance(case, AnswerCase) else "memories"


def _by_shared_text(cases: Sequence[Case], positions: list[int]) -> Iterator[int]:
    alike: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for position in positions:
        alike[_shared_text(cases[position])].append(position)
    for same in alike.values():
        yield from same


def _pack(cases: Sequence[Case], positions: Iterable[int], most_items: int) -> Iterator[list[int]]:
    batch: list[int] = []
    written: set[str] = set()
    size = 0
    for position in positions:
        shared = set(_shared_text(cases[position]))
        own = len(cases[position].model_dump_json(exclude={"memories", "dates", "dialogue", "points"}))
        alone = own + sum(map(len, shared))
        added = own + sum(map(len, shared - written))
        # Where the shared text is what makes a request long, a second request would be just as long.
        too_long = size + added > MOST_CHARACTERS and added > alone / 10
        if batch and (len(batch) == most_items or too_long):
            yield batch
            batch, written, size, added = [], set(), 0, alone
        batch.append(position)
        written |= shared
        size += added
    yield batch


def _shared_text(case: Case) -> tuple[str, ...]:
    if isinstance(case, SupportCase):
        return (*(turn.content for turn in case.dialogue), *case.points)
    return () if isinstance(case, AnswerCase) else case.memories
