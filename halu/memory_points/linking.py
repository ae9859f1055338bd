"""Turns updates that quote their old text into links between points."""

from collections import defaultdict
from collections.abc import Sequence

from halu.memory_points.history import Point
from halu.text.english.linking_rules import Wording, bare, only_adds_detail, states


class Linker:
    """Is shown one user's points in order, and links each update to what came before it."""

    def __init__(self, user_name: str | None) -> None:
        self._user_name = user_name
        self._earlier: list[tuple[Point, Wording]] = []
        self._with_term: defaultdict[str, list[int]] = defaultdict(list)
        self._with_text: defaultdict[str, list[int]] = defaultdict(list)

    def link(self, point: Point, old_texts: Sequence[str]) -> tuple[Point, list[Point]]:
        """The point with `supersedes` and `refines` filled in, and any predecessors that had to be made."""
        new = Wording.of(point.text, self._user_name)
        replaces: dict[str, bool] = {}
        predecessors: list[Point] = []
        for text in old_texts:
            old = Wording.of_present(text, self._user_name)
            earlier = self._stating(text, old)
            if not earlier:
                name = f"{point.id}.old{len(predecessors) + 1}"
                predecessor = Point(
                    id=name, text=bare(text), type=point.type, session=point.session, scored=False
                )
                predecessors.append(predecessor)
                earlier = [self._remember(predecessor)]
            keeps_old = _plain(text) == _plain(point.text) or only_adds_detail(new, old)
            for found, wording in earlier:
                ends = not keeps_old and not only_adds_detail(new, wording)
                replaces[found.id] = replaces.get(found.id, False) or ends
        point = point.model_copy(
            update={
                "supersedes": tuple(name for name, ends in replaces.items() if ends),
                "refines": tuple(name for name, ends in replaces.items() if not ends),
            }
        )
        if not point.distractor:
            self._remember(point)
        return point, predecessors

    def _remember(self, point: Point) -> tuple[Point, Wording]:
        wording = Wording.of_present(point.text, self._user_name)
        for term in set(wording.terms):
            self._with_term[term].append(len(self._earlier))
        self._with_text[_plain(point.text)].append(len(self._earlier))
        self._earlier.append((point, wording))
        return point, wording

    def _stating(self, text: str, old: Wording) -> list[tuple[Point, Wording]]:
        # A match lacks at most a third of the old terms, so it has one of the rarest third plus one.
        rarest = sorted(set(old.terms), key=lambda term: len(self._with_term[term]))[
            : len(old.terms) // 3 + 2
        ]
        candidates = {position for term in rarest for position in self._with_term[term]}
        found = {position for position in candidates if states(self._earlier[position][1], old)}
        return [self._earlier[position] for position in sorted(found.union(self._with_text[_plain(text)]))]


def _plain(text: str) -> str:
    return " ".join(bare(text).casefold().split()).rstrip(".")
