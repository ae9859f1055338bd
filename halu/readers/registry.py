"""Finds the reader that `--reader` names."""

from pathlib import Path

from halu.errors import InputError, suggest
from halu.readers.contract import Reader
from halu.readers.extractive import ExtractiveReader
from halu.records.manifest import SYSTEM_READER


def open_reader(name: str | None, prompt: Path | None, *, system_answers: bool) -> Reader | None:
    """The shared reader to use, or None where the system answers for itself."""
    name = name or (SYSTEM_READER if system_answers else ExtractiveReader.name)
    kind, _, model = name.partition(":")
    if kind == "llm" and model:
        from halu.readers.llm import LlmReader

        return LlmReader(model, prompt)
    known = (ExtractiveReader.name, SYSTEM_READER, "llm:MODEL")
    if name not in known:
        raise InputError(
            f"There is no reader {name!r}.{suggest(name, known)} Choose from {', '.join(known)}."
        )
    if prompt:
        raise InputError("--reader-prompt needs --reader llm:MODEL.")
    if name == SYSTEM_READER and not system_answers:
        raise InputError("--reader system needs a system with an `answer` method.")
    return None if name == SYSTEM_READER else ExtractiveReader()
