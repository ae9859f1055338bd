"""Turns the running totals that `usage` gives into what each call spent.

`usage()` returns running totals, and halu charges each call with the rise:

    {"tokens": {"gpt-4o-mini": {"input": 5200, "output": 310}}, "units": {"credits": 4}, "wait_seconds": 1.5}

If `usage` raises, or a count goes down, is negative, is not finite or reaches 10¹⁵, the cost that rests on it
is not measured for the whole run. If a call reports more waiting than it took, its latency is the time as
measured. The run goes on, and every report repeats the warning.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from halu.adapters.contract import ContractError, as_usage
from halu.files import well_formed
from halu.records.misreports import TOKENS, UNITS, WAITS
from halu.records.usage import Usage

_PARTS = (TOKENS, UNITS, WAITS)
_LARGEST = 1e15  # far beyond any bill, and sums of such counts still fit in 64 bits
_ROUNDING = 1e-9


class Meter:
    """Tokens, units and waits are read apart, so that nonsense in one does not cost the others."""

    def __init__(self, misreport: Callable[[str, str], None]) -> None:
        self._misreport = misreport
        self._totals: dict[str, Usage] = {}  # the last of each part
        self._given_up: set[str] = set()

    def spent(self, returned: Any, seconds: float | None) -> Usage | None:
        """Since the last look, in a call that took these seconds."""
        if isinstance(returned, Usage):
            returned = dict(returned)
        if not isinstance(returned, Mapping) or not returned.keys() <= set(_PARTS):
            as_usage(returned)  # raises, and says what is needed
        amounts = {}
        for part in (part for part in _PARTS if part not in self._given_up):
            try:
                amounts[part] = getattr(self._rise(part, returned), part)
            except ContractError as error:
                self._given_up.add(part)
                self._misreport(part, f"usage {error}")
        if seconds is not None and (waited := amounts.get(WAITS, 0)) > seconds:
            self._misreport(WAITS, f"it reported {waited:.3g} s of waiting in a call of {seconds:.3g} s")
            del amounts[WAITS]
        return Usage(**amounts) if amounts else None

    def _rise(self, part: str, returned: Mapping[str, Any]) -> Usage:
        total = _well_named(as_usage({part: returned[part]} if part in returned else {}))
        for name, amount in _amounts(total):
            if not 0 <= amount < _LARGEST:
                shown = f"{amount:g}" if isinstance(amount, float) or amount < 0 else "a huge number"
                raise ContractError(f"returned {shown} for {name}")
        rise = total - self._totals.get(part, total)
        for name, amount in _amounts(rise):
            if amount < -_ROUNDING:
                raise ContractError(f"went down for {name}, and it must give running totals")
        self._totals[part] = total
        return rise


def _well_named(usage: Usage) -> Usage:
    if all(name.isascii() for name in (*usage.tokens, *usage.units)):
        return usage
    tokens = {well_formed(model): counts for model, counts in usage.tokens.items()}
    return Usage(tokens=tokens, units={well_formed(name): amount for name, amount in usage.units.items()})


def _amounts(usage: Usage) -> Iterator[tuple[str, float]]:
    for model, tokens in usage.tokens.items():
        yield from ((f"the tokens of {model:.60}", count) for _, count in tokens)
    yield from ((f"the unit {name:.60}", amount) for name, amount in usage.units.items())
    yield WAITS, usage.wait_seconds
