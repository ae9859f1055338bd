"""The LLM judge: sends the batches, and asks again for what came back unusable.

- Cases with no verdict, two that differ, or one that fails a check are asked again.
- If the prompt is too long, or the reply is cut off, refused or nonsense, the batch is halved. A case that
  fails alone is unscored.
- If the reply about a lone case is not valid, the model is shown that reply and its fault, once, if the token
  budget has room.
- After eight cases in a row have failed alone, halu stops halving and correcting until a verdict arrives, so
  nonsense costs about one request for each batch.

Verdicts that arrived are always kept. An unscored item carries its reason, counts in no figure, and is tried
again by the next `halu judge`.
"""

import threading
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from halu.config import JudgeSettings
from halu.errors import IncompleteError
from halu.judges.cases import Case, with_dates_in_text
from halu.judges.contract import Judge
from halu.judges.llm.batches import plan_batches
from halu.judges.llm.instructions import Instructions
from halu.judges.llm.reading import NO_SOURCES
from halu.judges.llm.request import BatchRequest
from halu.llm.client import LlmClient
from halu.llm.errors import Fault, LlmError
from halu.llm.estimate import Estimate
from halu.llm.pool import in_parallel
from halu.records.usage import Usage
from halu.records.verdicts import Verdict

# After this many items in a row have failed even alone, the model is at fault and not the batch.
_HOPELESS_AFTER = 8
_TOKENS_OF_A_COMPLAINT = 200  # the invalid reply, and what instructor says of it
_OUTAGES = (Fault.OUTAGE, Fault.RATE_LIMITED, Fault.TIMED_OUT)  # the client has already tried again


@dataclass(frozen=True, eq=False)
class _Batch:
    cases: Sequence[Case]  # all of the `decide` call
    positions: list[int]  # those that this batch asks about
    instructions: Instructions
    correctable: bool = True
    reminded: bool = False  # to give sources

    @cached_property
    def request(self) -> BatchRequest:
        cases = [self.cases[position] for position in self.positions]
        return BatchRequest(cases, self.instructions, self.reminded)

    @property
    def corrections(self) -> int:
        """Only a lone item is sent back whole. Of several, it is cheaper to ask about those that failed."""
        return int(self.correctable and len(self.positions) == 1)

    @property
    def likely_tokens(self) -> int:
        once = self.request.likely_tokens
        return once + self.corrections * (once + _TOKENS_OF_A_COMPLAINT)

    def halves(self) -> list[Self]:
        middle = len(self.positions) // 2
        return [replace(self, positions=half) for half in (self.positions[:middle], self.positions[middle:])]


class LlmJudge(Judge):
    """Judges in batches, within a budget.

    `--estimate` sends nothing and needs no key. It counts the requests that are known before judging, less the
    cached verdicts, and takes a token to be four bytes. It cannot foresee cases that are asked again, nor the
    second round of judging, which follows each failure to its cause.

    `--token-budget` counts input and output as the server reports them, for one command. halu stops with exit
    code 3 before a request that would pass it, and the same command goes on from there. It holds back an
    estimate for each request in flight, so the budget is passed only where those take more than estimated, as a
    reasoning model's do.
    """

    version = 2  # raise it when a request is written or read differently. Prompts go by their hashes

    def __init__(self, model: str, settings: JudgeSettings | None = None) -> None:
        self._model, self.name = model, f"llm:{model}"
        self._settings = settings or JudgeSettings()
        self._instructions = Instructions(self._settings.prompts)
        self._client: LlmClient | None = None
        self._failed_alone = 0  # since the last verdict

    def describe(self) -> dict[str, Any]:
        return {
            "model": self._model,
            "prompts": self._instructions.hashes(),
            "layout": self.version,
            "batched": self._settings.batch_size != 1,
        }

    def prepare(self) -> None:
        self._connect()

    def usage(self) -> Usage:
        return self._client.usage() if self._client else Usage()

    def estimate(self, cases: Sequence[Case]) -> Estimate:
        return sum((batch.request.estimate for batch in self._batches(cases)), Estimate())

    def decide(self, cases: Sequence[Case]) -> Iterator[tuple[int, Verdict]]:
        waiting = deque(self._batches(cases))
        while waiting:
            self._connect()  # before any thread does
            for batch, outcome in in_parallel(
                self._ask, waiting, self._settings.concurrency, self._affordable
            ):
                settled, again = self._settle(batch, outcome)
                waiting.extendleft(reversed(again))
                yield from settled.items()
            if waiting:
                waiting.extendleft(reversed(self._within_budget(waiting.popleft())))

    def _connect(self) -> LlmClient:
        if self._client is None:
            self._client = LlmClient(self._model, requests_per_minute=self._settings.requests_per_minute)
        return self._client

    def _ask(self, batch: _Batch, stop: threading.Event) -> list[Verdict]:
        request = batch.request
        corrections = batch.corrections if self._failed_alone < _HOPELESS_AFTER else 0
        reply = self._connect().structured(
            request.messages, request.schema, corrections=corrections, stop=stop
        )
        return request.verdicts(reply.value)

    def _batches(self, cases: Sequence[Case]) -> Iterator[_Batch]:
        cases = list(map(with_dates_in_text, cases))
        for positions in plan_batches(cases, self._settings.batch_size):
            yield _Batch(cases, positions, self._instructions)

    def _settle(
        self, batch: _Batch, outcome: list[Verdict] | LlmError
    ) -> tuple[dict[int, Verdict], list[_Batch]]:
        """The verdicts that are final, and the batches to ask in place of the others."""
        if isinstance(outcome, LlmError):
            fault, verdicts = outcome.fault, dict.fromkeys(batch.positions, Verdict(unscored=str(outcome)))
        else:
            fault, verdicts = Fault.UNUSABLE, dict(zip(batch.positions, outcome, strict=True))
        final = {position: verdict for position, verdict in verdicts.items() if verdict.label}
        if final:
            self._failed_alone = 0
        # A model that gives no sources when reminded would give none for a smaller batch either.
        uncited = {position: each for position, each in verdicts.items() if each.unscored == NO_SOURCES}
        if batch.reminded:
            final |= uncited
        if final or uncited:
            missing = [position for position in verdicts if position not in final]
            rest = replace(batch, positions=missing, reminded=batch.reminded or bool(uncited))
            return final, [rest] if missing else []
        again = self._another_way(batch, fault)
        return {} if again else verdicts, again

    def _another_way(self, batch: _Batch, fault: Fault) -> list[_Batch]:
        """Halving finds the size that fits, or the one item that spoils a request."""
        alone = len(batch.positions) == 1
        if fault is Fault.TOO_LONG:  # such a request is turned away, and costs nothing
            return [] if alone else batch.halves()
        if fault in _OUTAGES or self._failed_alone >= _HOPELESS_AFTER:
            return []
        if not alone:
            return batch.halves()
        self._failed_alone += 1
        return []

    def _spent(self) -> int:
        return sum(tokens.total for tokens in self.usage().tokens.values())

    def _affordable(self, batch: _Batch, running: Collection[_Batch]) -> bool:
        budget = self._settings.token_budget
        if budget is None:
            return True
        return self._spent() + sum(each.likely_tokens for each in (batch, *running)) <= budget

    def _within_budget(self, batch: _Batch) -> list[_Batch]:
        """Cheaper batches for one that the budget cannot pay for: else no run might get past it."""
        if batch.corrections:
            return [replace(batch, correctable=False)]
        if not self._spent() and len(batch.positions) > 1:
            return batch.halves()
        raise IncompleteError(
            f"Stopped at the token budget of {self._settings.token_budget:,}: {self._spent():,} tokens are "
            f"spent, and the next request takes about {batch.request.likely_tokens:,}. The verdicts so far "
            f"are kept; {'run the same command again' if self._spent() else 'raise the budget'} to go on."
        )
