"""Finds out that a server, as Ollama does, has cut a prompt down to its context without a word.

Ollama cuts a prompt that is longer than its context without an error, and its default context is only a few
thousand tokens. A request cannot change that. Start it as `OLLAMA_CONTEXT_LENGTH=32768 ollama serve`, or set
`num_ctx` in the model's Modelfile.

A low count of prompt tokens is only a sign of a cut, since the text may tokenise densely or be cached. So halu
sends such a prompt again a little longer, at most twice. If the count does not grow, the prompt was cut, and is
treated as too long. A slight cut, a count under 1,024, or a server that gives no count can go unseen.
"""

import logging
import re
import threading
import uuid
from collections.abc import Callable
from typing import Any

from halu.llm.errors import Fault, LlmError
from halu.llm.images import text_only
from halu.llm.usage import cached_tokens, prompt_tokens
from halu.text.tokens import rough_tokens

Messages = list[dict[str, Any]]

_SMALLEST_CUT = 1024  # Ollama's smallest default context is 2,048, and it may keep only half
_BYTES_IN_A_LONG_TOKEN = 12
_SLACK = 4  # tokens by which a cut prompt's count may differ from the last, or from a round number


class TruncationGuard:
    """Thread-safe. It remembers what it has proved, so that few prompts are sent twice."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._lock = threading.Lock()
        self._cut_to = 0  # the count of a prompt that was cut
        self._fits = 0  # the size of the longest one that looked cut and was not

    def before(self, messages: Messages) -> None:
        """Raises for a prompt that cannot fit, since the context is at most twice what a cut leaves."""
        if self._cut_to and _fewest_tokens(text := _text(messages)) > 2 * self._cut_to:
            raise self._too_long(text)

    def after(self, messages: Messages, reply: Any, send: Callable[[Messages], Any]) -> None:
        """Raises if `reply` answers only a part of the prompt. `send` gives the reply to other messages."""
        text, count = _text(messages), prompt_tokens(reply)
        if count == self._cut_to and _looks_cut(text, count):
            raise self._too_long(text)
        if rough_tokens(text) <= self._fits or not _looks_cut(text, count + cached_tokens(reply)):
            return
        for lines in (1, 2):  # the first count may have been low for both reasons: cached, and cut
            last, count = count, prompt_tokens(send(_lengthened(messages, lines)))
            if 0 < count <= last + _SLACK:
                with self._lock:
                    known, self._cut_to = self._cut_to, last
                if not known:
                    logging.getLogger("halu").warning("%s: %s.", self._model, self._too_long(text))
                raise self._too_long(text)
            if not _looks_cut(text, count):
                break
        with self._lock:
            self._fits = max(self._fits, rough_tokens(text))

    def _too_long(self, text: str) -> LlmError:
        return LlmError(
            Fault.TOO_LONG,
            f"the server cuts a prompt of about {rough_tokens(text):,} tokens to {self._cut_to:,} without "
            "saying so. Raise its context length (for Ollama: OLLAMA_CONTEXT_LENGTH, or the model's num_ctx)",
        )


def _looks_cut(text: str, count: int) -> bool:
    """Whether the count is too low for the text, or rather low and just the size of a context."""
    if not _SMALLEST_CUT <= count < 0.9 * rough_tokens(text):
        return False
    is_round = (count + _SLACK) % _SMALLEST_CUT <= 2 * _SLACK
    return count < _fewest_tokens(text) * (1.5 if is_round else 1)


def _fewest_tokens(text: str) -> int:
    """A token seldom spans two words, while a run of spaces or dashes may well be one."""
    words = re.sub(r"[^\w\s]+|_+", "", text).split()
    return sum(max(1, len(word.encode()) // _BYTES_IN_A_LONG_TOKEN) for word in words)


def _text(messages: Messages) -> str:
    """Images only ever add to a count, and their bytes say nothing of how much."""
    return "\n".join(message.get("content") or "" for message in text_only(messages))


def _lengthened(messages: Messages, lines: int) -> Messages:
    """With a new beginning, so that no cache has any of it."""
    first, *rest = messages
    filler = "".join(" ".join(str(uuid.uuid4()) for _ in range(4)) + "\n" for _ in range(lines))
    content = first["content"]
    longer = filler + content if isinstance(content, str) else [{"type": "text", "text": filler}, *content]
    return [first | {"content": longer}, *rest]
