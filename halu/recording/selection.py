"""What `--dataset` names, and the part of it that a run uses."""

import hashlib
import logging
import random
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from halu.benchmarks.contract import Benchmark
from halu.benchmarks.errata import Errata
from halu.benchmarks.registry import OWN_DATA, benchmark_generating, benchmark_of, path_of
from halu.config import RunSettings
from halu.errors import InputError
from halu.files import sha256_of
from halu.formats import native
from halu.formats.images import with_images
from halu.inputs.datasets import read_histories
from halu.memory_points.history import History
from halu.records.manifest import DataInfo

log = logging.getLogger("halu")

SYNTHETIC = "synthetic:"
_MOST_KEPT = 32_000_000  # bytes
_GOLD = {
    "extraction": "full list of memory points",
    "update": "marked updates",
    "evidence": "marked evidence",
}


def is_generated(dataset: str | Path) -> bool:
    return str(dataset).startswith(SYNTHETIC) or benchmark_generating(dataset) is not None


def histories_of(dataset: str | Path, users: int | None = None) -> Iterator[History]:
    """The first users of a file, or of `synthetic:PRESET[:SEED]`, which makes as many as are asked for."""
    if not str(dataset).startswith(SYNTHETIC):
        return read_histories(Path(dataset), users)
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
    errata: Errata | None
    kept: dict[str, bytes]  # the gold of as many users as `_MOST_KEPT` allows, packed

    def gold(self, ids: set[str]) -> Iterator[tuple[str, str]]:
        """Each user's id and gold file. The data is read again only for those that were not kept."""
        yield from ((id, zlib.decompress(self.kept[id]).decode()) for id in ids & self.kept.keys())
        yield from (
            (history.id, native.as_text(history)) for history in self.histories(ids - self.kept.keys())
        )

    def histories(self, ids: set[str]) -> Iterator[History]:
        wanted = (history for history in histories_of(self.dataset, self.limit) if history.id in ids)
        for read in islice(wanted, len(ids)):
            history = self.errata.applied_to(read) if self.errata else read
            if _digest(history, native.as_text(history)) != self.info.users[history.id]:
                raise InputError(f"{self.dataset} changed while it was being read. Run the command again.")
            yield history.first_sessions(self.info.sessions)


def select(settings: RunSettings, keep: Callable[[History], bool] = lambda history: True) -> Selection:
    """Reads, and so checks, all the data that the run may use."""
    if not settings.dataset:
        raise InputError("A run needs --dataset FILE, as a flag or under [run] in halu.toml.")
    dataset, errata = path_of(settings.dataset), Errata(settings.errata) if settings.errata else None
    gold, digests, english, benchmark = {}, {}, True, OWN_DATA
    kept, room = {}, _MOST_KEPT
    for read in filter(keep, histories_of(dataset, settings.users)):
        history = errata.applied_to(read) if errata else read
        gold[history.id] = _counted(history.first_sessions(settings.sessions))
        text = native.as_text(history)
        digests[history.id] = _digest(history, text)
        if room > 0 and len(text) < _MOST_KEPT:
            text = native.as_text(history.first_sessions(settings.sessions)) if settings.sessions else text
            kept[history.id] = zlib.compress(text.encode(), 1)
            room -= len(kept[history.id])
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
    chosen = sum((gold[id] for id in digests), Counter[str]())
    if errata:
        _check_matches(errata, whole_file=not settings.users)
    info = DataInfo(
        name=dataset.name,
        path=str(dataset.resolve()) if dataset.exists() else None,
        sha256=sha256_of(dataset) if dataset.is_file() and not benchmark.spans_files else whole,
        users=digests,
        sessions=settings.sessions,
        english=english,
        benchmark=benchmark.name or None,
        errata_sha256=sha256_of(settings.errata) if settings.errata else None,
        lacks={need: what for need, what in _GOLD.items() if benchmark.name and not chosen[need]},
        notes=tuple(_notes(benchmark, chosen, settings)),
    )
    sessions = {id: counts["sessions"] for id, counts in gold.items()}
    return Selection(
        dataset, settings.users, info, sessions, benchmark.k, benchmark.context_chars, errata, kept
    )


def _digest(history: History, text: str) -> str:
    """The same wherever the data's folder is, so that a baseline from another machine still pairs."""
    portable = with_images(history, lambda image: Path(image).name)
    return native.digest(text if portable is history else native.as_text(portable))


def _counted(history: History) -> Counter[str]:
    questions = [question for session in history.sessions for question in session.questions]
    return Counter(
        sessions=len(history.sessions),
        extraction=sum(session.scored for session in history.sessions),
        update=sum(point.is_update for point in history.points.values()),
        evidence=sum(bool(question.evidence) for question in questions),
        questions=len(questions),
        unanswerable=sum(question.unanswerable for question in questions),
        faulty=sum(bool(question.faulty) for question in questions),
    )


def _check_matches(errata: Errata, *, whole_file: bool) -> None:
    if whole_file and (unmatched := errata.unmatched):
        if not errata.matched:
            raise InputError(f"{unmatched[0].path}: none of its errata is about a question of this data set.")
        first = unmatched[0]
        log.warning(
            "%d errata match no question, such as %s, line %d.", len(unmatched), first.path, first.line
        )


def _notes(benchmark: Benchmark, gold: Counter[str], settings: RunSettings) -> Iterator[str]:
    yield from benchmark.notes(gold["questions"], gold["unanswerable"])
    if benchmark.name and settings.sessions and not gold["questions"]:
        yield "This benchmark asks its questions after the last session, so --sessions left them all out."
    if settings.errata:
        yield (
            f"{settings.errata.name} faults the reference of {gold['faulty']:,} of {gold['questions']:,} questions. "
            "Only the corrected.* figures and the causes use its corrections."
        )


def shard_of(users: Mapping[str, str], shard: tuple[int, int] | None) -> dict[str, str]:
    """Every Nth user. With more shards than users, some get none."""
    index, count = shard or (1, 1)
    return dict(list(users.items())[index - 1 :: count])
