"""A small model reads every pair, and a larger one those of which it is unsure.

`local` accepts some wrong answers, which are a little vaguer than the reference or a plausible neighbour of it,
and it rejects some right ones that share no word with the reference. Where the QA score itself matters, review
a sample or use an LLM judge. Both trained judges can miss swapped roles, arithmetic, and inference that needs
knowledge of the world. They tell the best label from the rest more reliably than `partial` from `none`, or
`hallucination` from `omission`. `multilingual` is weakest on very terse notes.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from halu.encoders.encoder import Floats
from halu.encoders.local import LocalModels
from halu.encoders.token_vectors import TokenVectors
from halu.files import short_hash
from halu.judges.cases import AnswerCase, Case, MemoriesCase, StaleCase, SupportCase, UpdateCase
from halu.judges.contract import Judge
from halu.judges.measured import measured
from halu.judges.trained import exact
from halu.judges.trained.bases import BASES, TunedModel
from halu.judges.trained.calibration import CorrectionsFile, chance_of, log_odds, shipped_calibration
from halu.judges.trained.outputs import (
    CONTRADICTED,
    DECLINES,
    OUTPUT_COUNT,
    PARTIAL,
    likeliest_other,
    odds_of_stated,
)
from halu.judges.trained.pairs import Pair, pairs_of, with_old_value
from halu.judges.trained.passages import unnamed
from halu.judges.trained.picker import Picker
from halu.records.verdicts import LABELS, Task, Verdict
from halu.text.words import keywords

_CHUNK = 96  # cases: enough to fill batches, and a few seconds of work
_DESPITE_ANOTHER_VALUE = 0.02  # the chance that a claim is stated all the same
_IN_OTHER_WORDS = 2.0  # the log odds that an answer loses if it has no word of the reference
_CLEARLY = 2.0  # the log odds from which the small model alone says whether an answer declines


class Design(NamedTuple):
    models: tuple[str, ...]  # in the order in which they are asked
    embedder: LocalModels | TokenVectors
    on_target: float  # the nearness from which a memory is about the same thing as a point


def design_of(name: str) -> Design:
    if name == "multilingual":
        return Design(("multilingual",), TokenVectors(BASES["multilingual"]), 0.45)
    return Design(("small", "large"), LocalModels(), 0.6)


class Reading(NamedTuple):
    pair: Pair
    stated: float  # the chance that its evidence states its claim
    outputs: Floats


class TrainedJudge(Judge):
    """`local` or `multilingual`. `weights` is a file from `halu calibrate`."""

    version = 2

    def __init__(self, name: str = "local", weights: Path | None = None) -> None:
        self.name, self.english_only, self._design = name, name == "local", design_of(name)
        self.picker = Picker(self._design.embedder.embed)
        self._models = {size: TunedModel(size) for size in self._design.models}
        self._calibration = shipped_calibration(name)
        self._corrections = CorrectionsFile.read(weights, name).tasks if weights else {}

    def describe(self) -> dict[str, Any]:
        models = {size: model.describe() for size, model in self._models.items()}
        own = {task: [each.intercept, each.slope] for task, each in self._corrections.items()}
        return {
            "models": models | {"embedding": self._design.embedder.describe()["embedding"]},
            "weights": short_hash([self._calibration.model_dump(), own]),
            "calibrated": sorted(own),
        }

    def prepare(self) -> None:
        for model in self._models.values():
            model.fetch()
        self._design.embedder.fetch_embedder()

    def agreement(self) -> dict[str, dict[str, float]]:
        fitted = {task: each.agreement for task, each in self._corrections.items()}
        own = {str(task): {on.cases: on.kappa} for task, on in fitted.items() if on and on.kappa is not None}
        return measured(self.name, self.version).kappa | own

    def decide(self, cases: Sequence[Case]) -> Iterator[tuple[int, Verdict]]:
        for start in range(0, len(cases), _CHUNK):
            waiting = {}
            for position, case in enumerate(cases[start : start + _CHUNK], start):
                if verdict := exact.verdict_on(case):
                    yield position, self._with_target(case, verdict)
                else:
                    waiting[position] = pairs_of(case, self.picker)
            readings = iter(
                self._read([(cases[n].task, pair) for n, pairs in waiting.items() for pair in pairs])
            )
            for position, pairs in waiting.items():
                case = cases[position]
                own = [_held_to_values(self._held_to_words(next(readings), case), case) for _ in pairs]
                own = [self._corrected(reading, case.task) for reading in own]
                if isinstance(case, UpdateCase) and own[0].stated < 0.5:
                    own = [self._in_one_memory(case, own[0])]
                yield position, self._with_target(case, self._verdict(case, own))

    def _read(self, asked: Sequence[tuple[Task, Pair]]) -> list[Reading]:
        rows: list[list[Floats]] = [[] for _ in asked]
        readings, unsure = {}, list(range(len(asked)))
        for step, model in enumerate(self._models.values()):
            for n, row in zip(unsure, model.outputs([asked[n][1].texts for n in unsure]), strict=True):
                task, pair = asked[n]
                rows[n].append(row)
                stated = self._calibration.tasks[task][step].chance(list(map(odds_of_stated, rows[n])))
                readings[n] = Reading(pair, stated, row)
            unsure = [n for n in unsure if not self._is_sure(asked[n][0], readings[n])]
        return [readings[n] for n in range(len(asked))]

    def _in_one_memory(self, case: UpdateCase, together: Reading) -> Reading:
        """An old value that denies the new one can hide it, and an update is correct even beside that."""
        pair = together.pair
        if len(pair.sources) < 2 or likeliest_other("update", together.outputs) != "hallucination":
            return together
        alone = self._read([("update", pair.of_source(source)) for source in pair.sources[:2]])
        best = max((_held_to_values(each, case) for each in alone), key=lambda each: each.stated)
        return self._corrected(best, "update") if best.stated >= self._calibration.sure else together

    def _is_sure(self, task: Task, reading: Reading) -> bool:
        if task == "answer" and (reading.stated >= 0.5 or abs(reading.outputs[DECLINES]) < _CLEARLY):
            return False  # the small model is too ready to accept an answer
        return max(reading.stated, 1 - reading.stated) >= self._calibration.sure

    def _held_to_words(self, reading: Reading, case: Case) -> Reading:
        """The models take a vague answer for a paraphrase, so one with few of the reference's words needs more."""
        if not isinstance(case, AnswerCase) or case.unanswerable or not self.english_only:
            return reading
        wanted = set(keywords(case.reference)).difference(keywords(case.question))
        if not wanted or wanted & {"yes", "no"}:
            return reading
        lacking = len(wanted.difference(keywords(case.response))) / len(wanted)
        return reading._replace(stated=chance_of(log_odds(reading.stated) - _IN_OTHER_WORDS * lacking**2))

    def _corrected(self, reading: Reading, task: Task) -> Reading:
        if not (correction := self._corrections.get(task)):
            return reading
        if task == "stale":  # whose best label is that the claim is not stated
            return reading._replace(stated=1 - correction.applied_to(1 - reading.stated))
        return reading._replace(stated=correction.applied_to(reading.stated))

    def _verdict(self, case: Case, readings: Sequence[Reading]) -> Verdict:
        if isinstance(case, StaleCase):
            return _stale(case, readings)
        weakest = min(readings, key=lambda each: each.stated)
        label, sources = LABELS[case.task][0], weakest.pair.sources
        if weakest.stated < 0.5:
            label = self._other_label(case, weakest)
            if label == "none" and any(each.stated >= 0.5 for each in readings):
                label = "partial"
        elif isinstance(case, MemoriesCase) and len(sources) > 1:
            sources = self._stating(case.task, weakest.pair)
        cites = isinstance(case, MemoriesCase) and label not in ("none", "omission")
        verdict = _worded(label, weakest, sources, sources if cites else ())
        if isinstance(case, AnswerCase):
            declines = label != "hallucination" and bool(weakest.outputs[DECLINES] > 0)
            return verdict.model_copy(update={"declines": declines})
        return verdict

    def _other_label(self, case: Case, reading: Reading) -> str:
        if isinstance(case, UpdateCase):
            *_, largest = self._models.values()
            return likeliest_other("update", largest.outputs([with_old_value(reading.pair, case).texts])[0])
        return likeliest_other(case.task, reading.outputs)

    def _stating(self, task: Task, pair: Pair) -> tuple[int, ...]:
        """The memories that state the claim alone. If none does, it takes them all."""
        smallest, *_ = self._models.values()
        rows = smallest.outputs([pair.of_source(source).texts for source in pair.sources])
        chances = (self._calibration.tasks[task][0].chance([odds_of_stated(row)]) for row in rows)
        return (
            tuple(n for n, chance in zip(pair.sources, chances, strict=True) if chance >= 0.5) or pair.sources
        )

    def _with_target(self, case: Case, verdict: Verdict) -> Verdict:
        if not isinstance(case, SupportCase):
            return verdict
        memory, *points = (unnamed(text, case.user) for text in (case.memory, *case.points))
        nearest = max(self.picker.nearness(memory, points).values(), default=0)
        return verdict.model_copy(update={"on_target": nearest >= self._design.on_target})


def _held_to_values(reading: Reading, case: Case) -> Reading:
    if reading.stated < 0.5:
        return reading
    fact, evidence = reading.pair.fact, [each.quote for each in reading.pair.evidence]
    response = case.response if isinstance(case, AnswerCase) else ""
    if exact.contradicts(fact, evidence, case.user) or exact.gives_another_value(fact, response):
        output = CONTRADICTED
    elif exact.gives_a_vaguer_date(fact, response):
        output = PARTIAL
    else:
        return reading
    return Reading(reading.pair, _DESPITE_ANOTHER_VALUE, np.eye(OUTPUT_COUNT, dtype=np.float32)[output])


def _stale(case: StaleCase, readings: Sequence[Reading]) -> Verdict:
    new = exact.copies_of_new(case)
    readings = [each._replace(stated=0.0) if each.pair.sources[0] in new else each for each in readings]
    ranked = sorted(readings, key=lambda each: -each.stated)
    holding = tuple(each.pair.sources[0] for each in ranked if each.stated >= 0.5)
    if copies := exact.stale_copies(case):
        return copies.model_copy(update={"sources": tuple(dict.fromkeys(copies.sources + holding))})
    return _worded("stale" if holding else "clear", ranked[0], ranked[0].pair.sources, holding)


def _worded(label: str, deciding: Reading, quoted: Sequence[int], sources: tuple[int, ...]) -> Verdict:
    evidence = (each for each in deciding.pair.evidence if each.source in quoted and each.quote)
    quote = " … ".join(each.quote for each in evidence)
    confidence = min(round(max(deciding.stated, 1 - deciding.stated), 4), 0.9999)  # 1 is for the very words
    return Verdict(label=label, confidence=confidence, quote=quote, sources=sources)
