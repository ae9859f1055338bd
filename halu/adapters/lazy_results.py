"""Finishes the work that a hook put off, so that it is timed with the call."""

import inspect
from asyncio import AbstractEventLoop
from collections.abc import AsyncIterable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from itertools import islice
from typing import Any

from halu.adapters.contract import ContractError
from halu.records.memory import Memory

_MOST_ITEMS = 1_000_000  # or an endless iterator would fill the machine's memory long before its time-out
_FINISHED = {str, dict, Memory}


def completed(returned: Any, loop: AbstractEventLoop) -> Any:
    """Awaits, and turns an iterator into a list."""
    while inspect.isawaitable(returned) or isinstance(returned, Future):
        returned = returned.result() if isinstance(returned, Future) else loop.run_until_complete(returned)
    if isinstance(returned, AsyncIterable):
        return _finite(loop.run_until_complete(_collected(returned)))
    return _as_list(returned) if isinstance(returned, Iterator) else returned


def completed_memories(returned: Any, loop: AbstractEventLoop) -> Any:
    """Also goes through a lazy sequence, such as a query set, and reads fields that load on first use."""
    returned = completed(returned, loop)
    if type(returned) not in (list, tuple):
        is_sequence = isinstance(returned, Iterable) or hasattr(returned, "__getitem__")
        if not is_sequence or isinstance(returned, str | bytes | Mapping) or hasattr(returned, "text"):
            return returned
        returned = _as_list(returned)
    if set(map(type, returned)) <= _FINISHED:
        return returned
    return [each if type(each) in _FINISHED else _loaded(completed(each, loop)) for each in returned]


def _loaded(memory: Any) -> Any:
    if isinstance(memory, str | Mapping) or not isinstance(text := getattr(memory, "text", None), str):
        return memory
    return {name: text if name == "text" else getattr(memory, name, None) for name in Memory.model_fields}


def _as_list(values: Iterable[Any]) -> list[Any]:
    return _finite(list(islice(values, _MOST_ITEMS + 1)))


async def _collected(values: AsyncIterable[Any]) -> list[Any]:
    found = []
    async for value in values:
        found.append(value)
        if len(found) > _MOST_ITEMS:
            break
    return found


def _finite(values: list[Any]) -> list[Any]:
    if len(values) > _MOST_ITEMS:
        raise ContractError(f"returned an iterator that had not ended after {_MOST_ITEMS:,} items")
    return values
