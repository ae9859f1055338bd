"""The program that runs an adapter under another interpreter: Python 3.9 or later, and the standard library alone.

It cannot import halu, so what both sides need is here and halu imports it: finishing lazy results, and the wire format.
"""

from __future__ import annotations

import asyncio
import importlib
import importlib.util
import inspect
import io
import os
import pickle
import socket
import sys
import sysconfig
import traceback
from collections.abc import AsyncIterable, Iterable, Iterator, Mapping
from concurrent import futures
from contextlib import suppress
from dataclasses import make_dataclass
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from enum import Enum
from functools import partial
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import IO, Any
from uuid import UUID

MEMORY_FIELDS = ("text", "id", "time", "outdated", "sources", "images", "action")
_GIVE_MEMORIES = ("add", "wait", "search", "memories")
_MOST_ITEMS = 1_000_000  # or an endless iterator would fill the machine's memory long before its time-out
_TIME_OUTS = (asyncio.TimeoutError, futures.TimeoutError, socket.timeout)  # one class since 3.11


class ContractError(Exception):
    """A hook returned something that the contract does not allow."""


def finished(hook: str, returned: Any, loop: asyncio.AbstractEventLoop, plain: set[type]) -> Any:
    """Does the work that a hook put off, so that it is timed with the call. A `plain` memory has none."""
    returned = _completed(returned, loop)
    if hook not in _GIVE_MEMORIES:
        return returned
    if type(returned) not in (list, tuple):  # a lazy sequence, such as a query set
        is_sequence = isinstance(returned, Iterable) or hasattr(returned, "__getitem__")
        if not is_sequence or isinstance(returned, (str, bytes, Mapping)) or hasattr(returned, "text"):
            return returned
        returned = _as_list(returned)
    if set(map(type, returned)) <= plain:
        return returned
    return [each if type(each) in plain else _loaded(_completed(each, loop)) for each in returned]


def _completed(returned: Any, loop: asyncio.AbstractEventLoop) -> Any:
    while inspect.isawaitable(returned) or isinstance(returned, futures.Future):
        returned = (
            returned.result() if isinstance(returned, futures.Future) else loop.run_until_complete(returned)
        )
    if isinstance(returned, AsyncIterable):
        return _as_list(loop.run_until_complete(_collected(returned)))
    return _as_list(returned) if isinstance(returned, Iterator) else returned


async def _collected(values: AsyncIterable[Any]) -> list[Any]:
    found = []
    async for value in values:
        found.append(value)
        if len(found) > _MOST_ITEMS:
            break
    return found


def _as_list(values: Iterable[Any]) -> list[Any]:
    if len(found := list(islice(values, _MOST_ITEMS + 1))) > _MOST_ITEMS:
        raise ContractError(f"returned an iterator that had not ended after {_MOST_ITEMS:,} items")
    return found


def _loaded(memory: Any) -> Any:
    """An object's fields may load on first use."""
    if isinstance(memory, (str, Mapping)) or not isinstance(text := getattr(memory, "text", None), str):
        return memory
    return {name: text if name == "text" else getattr(memory, name, None) for name in MEMORY_FIELDS}


def _trimmed(memory: Any) -> Any:
    """Without what halu does not read, such as an embedding."""
    is_mapping = type(memory) is dict or isinstance(memory := _loaded(memory), Mapping)
    if not is_mapping or not isinstance(memory.get("text"), str):
        return memory
    kept = {name: value for name in MEMORY_FIELDS if (value := memory.get(name)) is not None}
    for name in ("sources", "images"):
        if name in kept and isinstance(kept[name], Iterable) and not isinstance(kept[name], str):
            kept[name] = list(map(str, kept[name]))
    return kept


def missing_module(error: BaseException | None) -> str | None:
    """The package whose absence led to this error, if that is what did."""
    for _ in range(10):  # causes can form a ring
        if error is None or isinstance(error, ModuleNotFoundError):
            return (getattr(error, "name", None) or "").partition(".")[0] or None
        error = error.__cause__
    return None


def record(name: str, fields: dict[str, Any], derived: dict[str, Any]) -> Any:
    """A session, message, question or memory: halu's own class if the adapter has imported halu, else its twin."""
    if own := getattr(sys.modules.get("halu"), name, None):
        return own(**fields)
    twin = object.__new__(globals()[name])
    vars(twin).update(fields, **derived)
    return twin


def foreign(name: str, text: str, shown: str, is_true: bool, member: str | int | None, is_enum: bool) -> Any:
    """Stands for a value whose class the other side does not have. It is named and printed as that was."""
    base = () if member is None else (type(member),)
    kind: Any = Enum(name, {"member": member}, type=next(iter(base), None)) if is_enum else type(name, (), {})
    kind.__str__, kind.__repr__, kind.__bool__ = (lambda _: text), (lambda _: shown), (lambda _: is_true)
    return kind.member if is_enum else kind()


def path(text: str) -> Path:  # pathlib's own pickles do not open in every version
    return Path(text)


_BUILDERS: list[Any] = [record, foreign, path, str, int, float, list, dict, bytearray]
_BUILDERS += [date, datetime, timedelta, timezone, Decimal, UUID]
_AS_PLAIN: dict[type, Any] = {str: str.__str__, int: int, float: float, UUID: str, Decimal: str}
_BY_NAME = {each.__name__: each for each in _BUILDERS}


class Packer(pickle.Pickler):
    """Writes values so that the standard library alone can read them. It is not asked about the plain ones."""

    def reducer_override(self, value: Any) -> Any:
        kind = type(value.tzinfo) if type(value) is datetime else type(value)
        if kind in (timezone, timedelta, date) or (callable(value) and any(value is b for b in _BUILDERS)):
            return NotImplemented
        if isinstance(value, datetime):
            zone = value.tzinfo
            if zone is not None and type(zone) is not timezone:
                offset, name = value.utcoffset(), value.tzname() or "UTC"
                zone = None if offset is None else timezone(offset, *[name] * (name != "UTC"))
            clock = (value.hour, value.minute, value.second, value.microsecond)
            return datetime, (value.year, value.month, value.day, *clock, zone)
        if isinstance(value, date):
            return date, (value.year, value.month, value.day)
        if isinstance(value, Mapping):
            return dict, (), None, None, iter(value.items())
        if isinstance(value, (list, tuple)):
            return list, (), None, iter(value)
        if isinstance(value, os.PathLike):
            return path, (os.fsdecode(value),)
        for base, plain in _AS_PLAIN.items():
            if isinstance(value, base) and not isinstance(value, Enum):
                return base, (plain(value),)
        return self.other(value)

    def other(self, value: Any) -> Any:
        kind = type(value)
        if kind.__module__ == "halu.records.usage":
            return dict, (dict(value),)
        if kind.__module__ == "numpy" and getattr(value, "shape", None) == () and value.dtype.kind in "biuf":
            return float if value.dtype.kind == "f" else int, (value.item(),)
        member = (
            str.__str__(value) if isinstance(value, str) else int(value) if isinstance(value, int) else None
        )
        told = (_safely(str, value, ""), _safely(repr, value, "")[:200], _safely(bool, value, True))
        return foreign, (kind.__name__, *told, member, isinstance(value, Enum))


class _Unpacker(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _BY_NAME[name]  # so a message never makes its reader import anything


def packed(message: Any, packer: type[Packer] = Packer) -> bytes:
    packer(body := io.BytesIO(), protocol=4).dump(message)
    return body.tell().to_bytes(8, "big") + body.getvalue()


def receive(stream: IO[bytes]) -> Any:
    size = int.from_bytes(stream.read(8), "big")
    if not size or len(body := stream.read(size)) < size:
        raise EOFError
    return _Unpacker(io.BytesIO(body)).load()


def _safely(read: Any, value: Any, otherwise: Any) -> Any:
    try:
        return read(value)
    except (Exception, SystemExit):  # `__str__` is the adapter's code too
        return otherwise


class _Worker:
    """Its methods are the requests that halu can make."""

    def __init__(self) -> None:
        asyncio.set_event_loop(loop := asyncio.new_event_loop())
        self._finished = partial(finished, loop=loop, plain={str, dict})

    def registered(self) -> dict[str, str]:
        from importlib.metadata import distributions

        points = (point for package in distributions() for point in package.entry_points)
        return {point.name: point.value for point in points if point.group == "halu.systems"}

    def load(self, place: dict[str, Any], records: dict[str, list[str]], hooks: list[str]) -> dict[str, Any]:
        for name, fields in records.items():
            text = {"__str__": lambda self: self.text} if "text" in fields else {}
            globals()[name] = make_dataclass(name, fields, frozen=True, namespace=text)
            globals()[name].__module__ = __name__
        if place["file"]:
            sys.path[:0] = place["folders"]
            spec = importlib.util.spec_from_file_location(place["module"], place["file"])
            assert spec
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            exec(compile(place["source"], place["file"], "exec", dont_inherit=True), vars(module))
        else:
            sys.path += place["folders"]
            module = importlib.import_module(place["module"])
        self._class: Any = getattr(module, place["name"], None)
        if not isinstance(self._class, type):
            return {"classes": [key for key, value in vars(module).items() if isinstance(value, type)]}
        files = [(each.__module__, _safely(inspect.getfile, each, "")) for each in self._class.__mro__]
        return {
            **_outline(self._class, hooks),
            "parameters": _parameters(self._class),
            "files": [(name, file) for name, file in files if file and not _is_standard(file)],
            "halu": getattr(sys.modules.get("halu"), "__version__", None),
        }

    def build(self, arguments: dict[str, Any], hooks: list[str]) -> dict[str, Any]:
        self._instance = self._class(**arguments)
        return _outline(self._instance, hooks)

    def call(self, hook: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, float]:
        method = getattr(self._instance, hook)
        start = perf_counter()
        returned = self._finished(hook, method(*arguments, **keywords))
        seconds = perf_counter() - start
        if hook in _GIVE_MEMORIES:
            is_list = type(returned) in (list, tuple)
            returned = type(returned)(map(_trimmed, returned)) if is_list else _trimmed(returned)
        return None if hook in ("forget", "close") else returned, seconds


def _outline(system: Any, hooks: list[str]) -> dict[str, Any]:
    methods = {hook: getattr(system, hook, None) for hook in hooks}
    declared = {name: getattr(system, name, None) for name in ("shared", "durable", "version", "install")}
    return {
        "hooks": {hook: _parameters(m) for hook, m in methods.items() if callable(m)},
        "declared": declared,
    }


def _parameters(function: Any) -> list[tuple[str, str, bool]] | None:
    with suppress(ValueError):  # written in C
        return [
            (p.name, p.kind.name, p.default is p.empty)
            for p in inspect.signature(function).parameters.values()
        ]
    return None


def _is_standard(file: str) -> bool:
    return file.startswith(sysconfig.get_path("stdlib")) and "site-packages" not in file


def _failure(error: BaseException) -> dict[str, Any]:
    kinds = [each.__name__ for each in type(error).__mro__ if each.__module__ in ("builtins", "halu.errors")]
    kinds += ["ContractError"] * isinstance(error, ContractError) + ["TimeoutError"] * isinstance(
        error, _TIME_OUTS
    )
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "name": type(error).__name__,
        "kinds": kinds,
        "message": _safely(str, error, ""),
        "missing": missing_module(error),
        "lines": [(frame.filename, frame.lineno) for frame in frames if not _is_standard(frame.filename)],
        "traceback": "".join(frames.format()),
    }


def main() -> None:
    # The exchange moves to descriptors of its own. The adapter reads nothing, and prints to standard error.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(nothing := os.open(os.devnull, os.O_RDWR), 0)
    os.dup2(2, 1)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    for descriptor in (requests.fileno(), replies.fileno()) if hasattr(os, "fork") else ():
        os.register_at_fork(after_in_child=partial(os.dup2, nothing, descriptor))
    worker = _Worker()
    with suppress(EOFError):
        while True:
            request, *arguments = receive(requests)
            try:
                reply = packed((getattr(worker, request)(*arguments), None))
            except BaseException as error:  # sys.exit() too: halu decides what follows
                reply = packed((None, _failure(error)))
            replies.write(reply)
            replies.flush()


if __name__ == "__main__":
    main()
