"""The benchmarks that have a protocol of their own, and the settings that each is run with."""

from dataclasses import dataclass
from typing import Any

from halu.memory_points.history import History


@dataclass(frozen=True)
class Benchmark:
    name: str | None  # kept in `History.metadata`, so that a converted file is still run the same way
    k: int
    context_chars: int

    @property
    def mark(self) -> dict[str, Any]:
        return {"benchmark": self.name}


ANY_OTHER = Benchmark(None, k=20, context_chars=20_000)
# About an eighth of an S history. No thousand turns fit into it, so only the budget binds.
LONGMEMEVAL = Benchmark("longmemeval", k=1000, context_chars=60_000)
# The official 200,000 tokens, at four characters a token.
LONGMEMEVAL_V2 = Benchmark("longmemeval-v2", k=200, context_chars=800_000)
# The largest k of the official baselines, and about the room that so many turns take.
LOCOMO = Benchmark("locomo", k=50, context_chars=8_000)


def benchmark_of(history: History) -> Benchmark:
    named = history.metadata.get("benchmark")
    return next((each for each in (LONGMEMEVAL, LONGMEMEVAL_V2, LOCOMO) if each.name == named), ANY_OTHER)
