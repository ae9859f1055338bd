"""The reader that asks an LLM.

The model sees each memory's time, its `outdated` flag and up to 32 images of the memories. It is told to say "I
don't know." when they do not hold the answer. A failed reply leaves the question unscored.

`--reader-prompt FILE` replaces halu's instructions, and its hash goes into the manifest. A file with
`{context}` and `{question}` in it is a template for the whole request, and may also use `{user}` and `{now}`.
"""

import re
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from halu.errors import InputError
from halu.files import short_hash
from halu.llm.client import ChatMessage, LlmClient, LlmReply
from halu.llm.errors import LlmError
from halu.llm.estimate import Estimate
from halu.llm.images import with_images
from halu.llm.pool import in_parallel
from halu.llm.prompts import quoted, read_prompt
from halu.readers.contract import Reader, ReaderReply, ReaderRequest
from halu.records.memory import Memory
from halu.text.english.abstention import NO_ANSWER
from halu.text.tokens import rough_tokens

OUR_PROMPT = Path(__file__).with_name("llm_prompt.txt")

_LAYOUT_VERSION = 1
_IN_FLIGHT = 10
_MOST_IMAGES = 32  # of the memories, the best first: servers limit a request's size
_PLACEHOLDER = re.compile(r"\{(context|question|user|now)\}")
_ABSTENTION = re.compile(r"\W*I (don['’]t|do not) know\W*", re.IGNORECASE)


class LlmReader(Reader):
    """`prompt` replaces our instructions. With `{context}` and `{question}`, it is the whole request."""

    def __init__(self, model: str, prompt: Path | None = None, *, to_send: bool = True) -> None:
        if not model.strip():
            raise InputError("The reader 'llm' needs a model's name, as in llm:gpt-4o-mini.")
        self._prompt = read_prompt(prompt or OUR_PROMPT)
        self._placeholders = set(_PLACEHOLDER.findall(self._prompt))
        if self._placeholders and (missing := {"context", "question"} - self._placeholders):
            raise InputError(f"{prompt}: a prompt with placeholders needs {{{min(missing)}}} too.")
        self._model = model.strip()
        self.name = f"llm:{self._model}"
        if to_send:  # an estimate needs no key
            self._client = LlmClient(self._model)

    def describe(self) -> dict[str, Any]:
        return {"model": self._model, "prompt": short_hash(self._prompt), "layout": _LAYOUT_VERSION}

    def estimate(self, requests: Sequence[ReaderRequest]) -> Estimate:
        texts = ["".join(self._texts(each)) for each in requests]
        return Estimate(
            requests=len(texts),
            prompt_characters=sum(map(len, texts)),
            prompt_tokens=sum(map(rough_tokens, texts)),
        )

    def read(self, requests: Sequence[ReaderRequest]) -> Iterator[tuple[int, ReaderReply]]:
        def ask(position: int, stop: threading.Event) -> LlmReply[str]:
            return self._client.text(self._messages(requests[position]), stop=stop)

        for position, outcome in in_parallel(ask, deque(range(len(requests))), _IN_FLIGHT):
            if isinstance(outcome, LlmError):
                yield position, ReaderReply(error=str(outcome), seconds=0.0, usage=outcome.usage)
            else:
                text = NO_ANSWER if _ABSTENTION.fullmatch(outcome.value) else outcome.value
                yield position, ReaderReply(text=text, seconds=outcome.seconds, usage=outcome.usage)

    def _messages(self, request: ReaderRequest) -> list[ChatMessage]:
        *rules, asked = self._texts(request)
        content = with_images(asked, _captioned_images(request))
        return [
            *({"role": "system", "content": text} for text in rules),
            {"role": "user", "content": content},
        ]

    def _texts(self, request: ReaderRequest) -> list[str]:
        """The system message, if there is one, and the user's."""
        memories = [_shown(memory) for memory in request.context]
        now = _when(request.time)
        if self._placeholders:
            values = {
                "context": "\n".join(map(quoted, memories)),
                "question": request.question,
                "user": request.user_name or "the user",
                "now": now or "unknown",
            }
            return [_PLACEHOLDER.sub(lambda at: values[at[1]], self._prompt)]
        document = {"user": request.user_name, "memories": memories, "now": now, "question": request.question}
        return [self._prompt, quoted({name: value for name, value in document.items() if value is not None})]


def _captioned_images(request: ReaderRequest) -> list[tuple[str, str]]:
    remembered = [
        (f"An image of memory {number}:", image)
        for number, memory in enumerate(request.context, 1)
        for image in memory.images
    ]
    return remembered[:_MOST_IMAGES] + [("The question's image:", image) for image in request.images]


def _shown(memory: Memory) -> dict[str, Any]:
    marks = {"time": _when(memory.time), "outdated": memory.outdated}
    return {name: mark for name, mark in marks.items() if mark} | {"text": memory.text}


def _when(time: datetime | None) -> str | None:
    """With the weekday, which "last Friday" needs and which models work out badly."""
    return f"{time.isoformat(timespec='seconds')} ({time:%A})" if time else None
