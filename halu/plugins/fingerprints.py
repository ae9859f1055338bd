"""Tells whether a class, or what it was given, is what it was when a run began."""

import dis
import hashlib
import inspect
import json
import os
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from halu.files import sha256_of, short_hash
from halu.redaction import scrub_settings

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_PLAIN = str | int | float | bytes | None


def source_hash(build: type, revisions: Mapping[str, str] | None = None) -> str | None:
    """Of the files that define the class and its bases. A module in `revisions` counts as that value."""
    files = [
        (revisions or {}).get(each.__module__) or sha256_of(file)
        for each in build.__mro__
        if (file := _file_of(each))
    ]
    return short_hash(list(dict.fromkeys(files))) if files else None


def _file_of(defined: type) -> Path | None:
    with suppress(OSError, TypeError):  # built in, or defined in a notebook or at the prompt
        file = inspect.getfile(defined)
        if (not file.startswith(_STANDARD_LIBRARY) or "site-packages" in file) and Path(file).is_file():
            return Path(file)
    return None


def definition_hash(build: type) -> str | None:
    """What files cannot show: which of a script's two definitions this is, or a notebook's whole code."""
    parts: list[Any] = []
    for each in build.__mro__:
        if each.__module__.partition(".")[0] in ("halu", "builtins", "typing", "abc"):
            continue
        file, methods = _file_of(each), _methods(each)
        if file and (
            lines := [code.co_firstlineno for m in methods if Path((code := m.__code__).co_filename) == file]
        ):
            parts.append(min(lines))
        else:
            parts.append(_written_at_the_prompt(each))
    return short_hash(parts) if parts else None


def _methods(defined: type) -> list[FunctionType]:
    members = (getattr(member, "fget", member) for member in vars(defined).values())
    unwrapped = (inspect.unwrap(member) for member in members if inspect.isroutine(member))
    return [member for member in unwrapped if isinstance(member, FunctionType)]


def _written_at_the_prompt(defined: type) -> list[Any]:
    """The class's code and constants, and the functions, classes and constants beside it that it names."""
    code: list[Any] = []
    constants: dict[str, Any] = {}
    assigned: set[str] = set()
    waiting: list[type | FunctionType] = [defined]
    for each in waiting:
        if isinstance(each, type):
            named = {name: value for name, value in vars(each).items() if not name.startswith("_abc")}
            named = {name: value for name, value in named.items() if not name.startswith("__")}
            waiting += [method for method in _methods(each) if method not in waiting]
        else:
            steps = list(_instructions(each.__code__))
            defaults = [*(each.__defaults__ or ()), *(each.__kwdefaults__ or {}).values()]
            code.append(
                [each.__name__, [(step.opname, _spelt(step.argval)) for step in steps], _spelt(defaults)]
            )
            assigned.update(step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_ATTR"))
            named = {s.argval: each.__globals__.get(s.argval) for s in steps if s.opname == "LOAD_GLOBAL"}
        for name, value in named.items():
            if isinstance(value, _PLAIN | tuple | frozenset):
                constants[name] = _spelt(value)
            elif isinstance(value, type | FunctionType) and value.__module__ == defined.__module__:
                waiting += [value] * (value not in waiting)
    # A name that the code assigns to is its state, such as a count of calls. A key may be rotated.
    return [code, scrub_settings({name: value for name, value in constants.items() if name not in assigned})]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    for step in dis.get_instructions(code):
        yield step
        if isinstance(step.argval, CodeType):
            yield from _instructions(step.argval)


def _spelt(value: Any) -> str:
    """The same in every process, which neither an object's repr nor a set's order is."""
    if isinstance(value, tuple | list | frozenset):
        parts = list(map(_spelt, value))
        return str(sorted(parts) if isinstance(value, frozenset) else parts)
    return repr(value) if isinstance(value, _PLAIN) else type(value).__name__


def hidden_mark(options: Mapping[str, Any]) -> str | None:
    """Changes with the options that are kept off the disk. None if there are none.

    It is slow to compute and only 20 bits long, so that countless values fit it and none can be read back.
    """

    def spelt(value: Any) -> str:
        def other(each: Any) -> Any:
            if isinstance(each, os.PathLike):
                return os.fspath(each)
            return dict(each) if isinstance(each, Mapping) else f"<{type(each).__name__}>"

        return json.dumps(json.loads(json.dumps(value, default=other, skipkeys=True)), sort_keys=True)

    if (whole := spelt(options)) == spelt(scrub_settings(options)):
        return None
    return hashlib.scrypt(whole.encode(), salt=b"halu options", n=2**14, r=8, p=1).hex()[:5]
