"""What `--dataset` names, and the part of it that a run uses."""

import hashlib
import logging
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from halu.config import RunSettings
from halu.errors import InputError
from halu.files import sha256_of
from halu.formats import native
from halu.formats.benchmarks import ANY_OTHER, benchmark_of
from halu.formats.datasets import read_histories
from halu.memory_points.history import History
from halu.records.manifest import DataInfo

log = logging.getLogger("halu")

SYNTHETIC = "synthetic:"


def histories_of(dataset: str | Path, users: int | None = None) -> Iterator[History]:
    """The first users of a file, or of `synthetic:PRESET[:SEED]`, which makes as many as are asked for."""
    if not str(dataset).startswith(SYNTHETIC):
        return islice(read_histories(Path(dataset)), users)
    from halu.synth.generate import generate

    preset, _, seed = str(dataset).removeprefix(SYNTHETIC).partition(":")
    if seed and not seed.isdecimal():
        raise InputError(f"{dataset}: the seed must be a whole number, as in {SYNTHETIC}{preset}:7.")
    return generate(preset, users, int(seed or 0))


@dataclass(frozen=True)
class Selection:
    dataset: Path
    limit: int | None
    info: DataInfo
    session_counts: dict[str, int]
    k: int  # the data set's defaults
    context_chars: int

    def histories(self, ids: set[str]) -> Iterator[History]:
        wanted = (history for history in histories_of(self.dataset, self.limit) if history.id in ids)
        for history in islice(wanted, len(ids)):
            if native.digest(history) != self.info.users[history.id]:
                raise InputError(f"{self.dataset} changed while it was being read. Run the command again.")
            yield history.first_sessions(self.info.sessions)


def select(settings: RunSettings) -> Selection:
    """Reads, and so checks, all the data that the run may use."""
    if not (dataset := settings.dataset):
        raise InputError("A run needs --dataset FILE, as a flag or under [run] in halu.toml.")
    counts, digests, english, benchmark = {}, {}, True, ANY_OTHER
    for history in histories_of(dataset, settings.users):
        counts[history.id] = len(history.sessions[: settings.sessions])
        digests[history.id] = native.digest(history)
        english = english and history.is_english
        benchmark = benchmark_of(history)
    whole = hashlib.sha256("".join(digests.values()).encode()).hexdigest()
    if settings.sample and settings.sample < len(digests):
        drawn = set(random.Random(settings.seed).sample(list(digests), settings.sample))
        digests = {id: digest for id, digest in digests.items() if id in drawn}
    elif settings.sample and settings.sample > len(digests):
        log.warning(
            "--sample draws users, and there are only %d. --sessions makes each shorter.", len(digests)
        )
    info = DataInfo(
        name=dataset.name,
        sha256=sha256_of(dataset) if dataset.is_file() else whole,
        users=digests,
        sessions=settings.sessions,
        english=english,
    )
    return Selection(dataset, settings.users, info, counts, benchmark.k, benchmark.context_chars)
