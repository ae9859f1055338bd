"""Writes the chat's prose from the nested word lists in `words.toml`."""

from collections.abc import Iterable, Sequence

from halu.synth import catalogue
from halu.synth.grammar import expand
from halu.synth.seeded_random import SeededRandom


class Words:
    def __init__(self, rng: SeededRandom) -> None:
        self._rng = rng
        self._lists = catalogue.phrases("words")

    def write(self, template: str, /, **slots: str) -> str:
        """A slot that is not given names a word list, whose entries are templates too."""

        def look_up(name: str) -> str:
            if name in slots:
                return slots[name]
            return expand(self._rng.deal(self._lists[name], name), self._rng, look_up)

        return expand(template, self._rng, look_up)

    def one(self, kind: str, /, **slots: str) -> str:
        return self.write(self._rng.deal(self._lists[kind], kind), **slots)

    def several(self, kind: str, count: int) -> list[str]:
        """All different."""
        found: dict[str, None] = {}
        while len(found) < count:
            found[self.one(kind)] = None
        return list(found)


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def numbered(lines: Iterable[str]) -> str:
    return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (head, ["---"] * len(head), *rows))


def money(cents: int) -> str:
    return f"{cents // 100:,}.{cents % 100:02}"


def clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"
