"""What a system, reader or judge has spent."""

from collections import Counter
from typing import Any, Self

from pydantic import model_validator

from halu.records.base import Record


class Tokens(Record):
    input: int = 0
    """Tokens sent to the model."""
    output: int = 0
    """Tokens that the model wrote."""
    unsplit: int = 0
    """Tokens from a service that gives only a total."""

    @model_validator(mode="before")
    @classmethod
    def _accept_common_shapes(cls, value: Any) -> Any:
        if isinstance(value, int | float):
            return {"unsplit": value}
        if not isinstance(value, dict):
            return value
        names = {"prompt": "input", "completion": "output"}
        counts = {names.get(short := str(key).removesuffix("_tokens"), short): n for key, n in value.items()}
        is_split = not counts or counts.keys() & cls.model_fields.keys()
        return counts if is_split else {"unsplit": counts.get("total")}

    @property
    def total(self) -> int:
        return self.input + self.output + self.unsplit


class Usage(Record):
    """Tokens by model, other billed units by name, and time spent waiting on rate limits."""

    tokens: dict[str, Tokens] = {}
    """For each model, its `input` and `output` tokens, or one number if only the total is known."""
    units: dict[str, float] = {}
    """Other billed units by name, such as credits or requests."""
    wait_seconds: float = 0.0
    """Time spent waiting on rate limits, which latency leaves out."""

    def __add__(self, other: Self) -> Self:
        return self._combine(other, 1)

    def __sub__(self, other: Self) -> Self:
        return self._combine(other, -1)

    def _combine(self, other: Self, sign: int) -> Self:
        tokens = {}
        for model in self.tokens | other.tokens:
            counts = Counter(self.tokens.get(model, Tokens()).model_dump())
            counts.update({side: sign * n for side, n in other.tokens.get(model, Tokens())})
            tokens[model] = Tokens(**counts)
        units = {
            name: self.units.get(name, 0) + sign * other.units.get(name, 0)
            for name in self.units | other.units
        }
        return type(self)(
            tokens=tokens, units=units, wait_seconds=self.wait_seconds + sign * other.wait_seconds
        )
