"""The model that a design consults, and what becomes of a reply that cannot be used.

`--option model=NAME` names a model at `OPENAI_BASE_URL` or `--option base_url=URL`, with the key in
`OPENAI_API_KEY`. Its tokens appear as `cost.add.tokens` and `cost.search.tokens`. A malformed reply is asked
for once more. If that fails too, or the request is refused, the design logs a warning and takes the fallback
that its section names. An outage has no fallback: the call fails.
"""

import logging
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from halu.errors import InputError
from halu.files import short_hash
from halu.llm.client import ChatMessage, LlmClient
from halu.llm.errors import Fault, LlmError
from halu.llm.images import with_images
from halu.llm.pool import in_parallel
from halu.llm.prompts import quoted, read_prompt
from halu.records.usage import Usage

log = logging.getLogger("halu")
Reply = TypeVar("Reply", bound=BaseModel)

_PROMPTS = Path(__file__).with_name("prompts")
_IN_FLIGHT = 8
_WORTH_A_REPAIR = (Fault.UNUSABLE, Fault.CUT_OFF)
_ABOUT_THIS_REQUEST = (*_WORTH_A_REPAIR, Fault.REFUSED, Fault.REJECTED, Fault.TOO_LONG)


@dataclass(frozen=True)
class Request:
    prompt: str  # the name of a file in prompts/
    document: Mapping[str, Any]
    images: Sequence[str] = ()


class Controller:
    """A bad reply gets one repair and then gives None, for which each design has a fallback.

    An outage raises, so that it is never scored as the design's work.
    """

    def __init__(self, design: str, model: object, base_url: str | None, prompts: Sequence[str]) -> None:
        if not isinstance(model, str) or not model.strip():
            raise InputError(
                f"{design} needs a model: pass --option model=NAME, and set OPENAI_API_KEY, "
                "or OPENAI_BASE_URL for another OpenAI-compatible server."
            )
        self._design, self._prompts = design, prompts
        self._client = LlmClient(model.strip(), base_url=base_url)
        self._overlapping_waits = 0.0

    def describe(self) -> dict[str, Any]:
        prompts = "\n".join(map(_prompt, ["common", "repair", *self._prompts]))
        return {"model": self._client.model, "prompts": short_hash(prompts)}

    def usage(self) -> Usage:
        return self._client.usage() - Usage(wait_seconds=self._overlapping_waits)

    def ask(self, request: Request, schema: type[Reply], stop: threading.Event | None = None) -> Reply | None:
        known = {name: value for name, value in request.document.items() if value is not None}
        images = [(f"Image {number}:", image) for number, image in enumerate(request.images, 1)]
        messages: list[ChatMessage] = [
            {"role": "system", "content": f"{_prompt(request.prompt)}\n\n{_prompt('common')}"},
            {"role": "user", "content": with_images(quoted(known), images)},
        ]
        for repairing in (False, True):
            try:
                return self._client.structured(messages, schema, stop=stop).value
            except LlmError as error:
                if error.fault not in _ABOUT_THIS_REQUEST:
                    raise
                if repairing or error.fault not in _WORTH_A_REPAIR:
                    log.warning("%s goes on without the model's %s: %s", self._design, request.prompt, error)
                    break
                repair = f"{messages[0]['content']}\n\n{_prompt('repair')} {quoted(str(error))}"
                messages[0] = {"role": "system", "content": repair}
        return None

    def ask_all(self, requests: Sequence[Request], schema: type[Reply]) -> list[Reply | None]:
        """Requests that do not depend on each other, several at a time."""
        before = self._client.usage().wait_seconds
        replies: list[Reply | None] = [None] * len(requests)
        jobs = deque(range(len(requests)))
        for job, outcome in in_parallel(
            lambda n, stop: self.ask(requests[n], schema, stop), jobs, _IN_FLIGHT
        ):
            if isinstance(outcome, LlmError):
                raise outcome
            replies[job] = outcome
        # Waits are taken off the latency, and calls in flight together wait together.
        together = max(1, min(len(requests), _IN_FLIGHT))
        self._overlapping_waits += (self._client.usage().wait_seconds - before) * (1 - 1 / together)
        return replies


@cache
def _prompt(name: str) -> str:
    return read_prompt(_PROMPTS / f"{name}.txt")
