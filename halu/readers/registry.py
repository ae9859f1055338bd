"""Finds the reader that `--reader` names.

A *reader* turns a question and its *context*, the memories that search returned, into an answer. Every report
names the reader that was used.

- `system` is the system's own `answer` method, and the default if there is one.
- `extractive` is the default otherwise. It quotes the sentence that best fits the question, preferring later
  ones, or says that it doesn't know. It needs no model and cannot reason, so its QA figures are a floor.
- `llm:MODEL` asks a model on any OpenAI-compatible server, which is reached as the LLM judge's is.
"""

from pathlib import Path

from halu.errors import InputError
from halu.plugins.own import Plugin
from halu.readers.contract import Reader, ReaderLike
from halu.readers.extractive import ExtractiveReader
from halu.readers.own import OwnReader
from halu.records.manifest import SYSTEM_READER

READERS = (ExtractiveReader.name, SYSTEM_READER, "llm:MODEL")


def open_reader(given: ReaderLike | None, prompt: Path | None, *, system_answers: bool) -> Reader | None:
    """The shared reader to use, or None where the system answers for itself."""
    if given is None:
        given = SYSTEM_READER if system_answers else ExtractiveReader.name
    if isinstance(given, str) and given.startswith("llm:"):
        from halu.readers.llm import LlmReader

        return LlmReader(given.removeprefix("llm:"), prompt)
    if prompt:
        raise InputError("--reader-prompt needs --reader llm:MODEL.")
    if given == ExtractiveReader.name:
        return ExtractiveReader()
    if given != SYSTEM_READER:
        return OwnReader(Plugin("reader", given, "read", READERS))
    if not system_answers:
        raise InputError("--reader system needs a system with an `answer` method.")
    return None
