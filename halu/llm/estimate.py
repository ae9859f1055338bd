"""What would be sent to an LLM, worked out without sending it."""

from typing import Self

from halu.records.base import Record


class Estimate(Record):
    """First attempts only: an item that has to be asked again costs more."""

    requests: int = 0
    prompt_characters: int = 0  # of the messages
    prompt_tokens: int = 0  # roughly, since each model counts in its own way

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: count + getattr(other, name) for name, count in self})
