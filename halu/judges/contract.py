"""What a judge is. One of your own needs only `decide`, and need not inherit from this."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

from halu.judges.cases import Case, is_english, obvious
from halu.llm.estimate import Estimate
from halu.records.usage import Usage
from halu.records.verdicts import Verdict

NOT_ENGLISH = Verdict(
    unscored="the text is not English, which is all that this judge reads. Use --judge multilingual"
)


class Decides(Protocol):
    def decide(self, cases: Sequence[Case], /) -> Iterable[tuple[int, Any]]: ...


JudgeLike = str | Decides | type[Decides]


class Judge:
    name = ""  # as given to `--judge`
    version = 1  # raise it whenever a verdict changes: runs judged under another are not compared
    # The memory that one process needs. Set it only where judging is plain work for one core, and
    # users are then judged in several processes.
    megabytes: int | None = None
    english_only = False  # then other text is left unscored

    def decide(self, cases: Sequence[Case]) -> Iterable[tuple[int, Verdict]]:
        """Each case's position and verdict, exactly once, in any order, as soon as it is known.

        A case that cannot be judged gets an unscored verdict. When no case can, or the budget is
        spent, it yields what it already has and raises `IncompleteError`.
        """
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        """What verdicts depend on besides the version: models, prompts and weights.

        It goes into the manifest and keys the cache, so it holds no secret and nothing that varies.
        """
        return {}

    def prepare(self) -> None:
        """Fetch models and check settings, so that a run fails before it records anything."""

    def usage(self) -> Usage:
        """Running totals."""
        return Usage()

    def estimate(self, cases: Sequence[Case]) -> Estimate:
        """What `decide` would send to an LLM."""
        return Estimate()

    def agreement(self) -> dict[str, dict[str, float]]:
        """Its measured kappa, by task and set of labelled cases, for reports to quote."""
        return {}


def identity(judge: Judge) -> list[Any]:
    """Two judges give the same verdicts if this is the same. Version 1 is implied, as it was when first stored."""
    return [judge.name, judge.describe(), *([judge.version] if judge.version != 1 else [])]


def verdicts_on(judge: Judge, cases: Sequence[Case]) -> Iterator[tuple[int, Verdict]]:
    """Like `Judge.decide`, but spares the judge the cases that have nothing to read, or that it cannot read.

    A case with no memories, an empty response, or the response "I don't know." gets the same verdict under
    every judge, and no judge is asked. An English judge leaves text in another language unscored, and names
    `--judge multilingual`. A short case in German or Spanish can pass for English, and is then judged.
    """
    open_positions = []
    for position, case in enumerate(cases):
        if verdict := obvious(case):
            yield position, verdict
        elif judge.english_only and not is_english(case):
            yield position, NOT_ENGLISH
        else:
            open_positions.append(position)
    if open_positions:
        for index, verdict in judge.decide([cases[position] for position in open_positions]):
            yield open_positions[index], verdict
