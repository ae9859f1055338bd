"""A system that is given as something that builds it: a `functools.partial`, a lambda or any other callable."""

import asyncio
import dataclasses
import dis
import inspect
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import partial
from os import PathLike
from types import CodeType, FunctionType, MethodType, SimpleNamespace
from typing import Any

from pydantic import BaseModel

from halu.adapters.contract import REQUIRED_HOOKS, hooks_of
from halu.errors import InputError
from halu.files import short_hash
from halu.redaction import scrub_settings

_DEEPEST = 12  # which also ends a value that contains itself
_PLAIN = (str, int, float, PathLike, type(None))


class Factory:
    """Stands where a system's class would.

    `settings` are recorded as its options: a partial's arguments by name, and for a function a hash of its code
    and of the values that it names. Those values stay off the disk, since nothing says which of them is a key.
    """

    def __init__(self, make: Callable[..., Any]) -> None:
        if not callable(make) or hooks_of(make)[:2] == REQUIRED_HOOKS:
            raise InputError(
                f"Pass the class {type(make).__name__}, or a function that builds one, and not an instance: "
                "each worker builds its own."
            )
        self._make = make
        target, positional, keywords = _unwrapped(make)
        self.__name__: str = getattr(target, "__name__", type(target).__name__).strip("<>")
        self.makes_a_class = isinstance(target, type)
        self.kind = target if isinstance(target, type) else None  # else known once it has built one
        try:
            signature, whole = inspect.signature(make), inspect.signature(target)
        except ValueError as error:
            raise InputError(f"{self.__name__} does not take these arguments: {error.__cause__}.") from None
        names = [name for name, each in whole.parameters.items() if each.kind is each.POSITIONAL_OR_KEYWORD]
        by_place = [each for each in whole.parameters.values() if each.kind is each.POSITIONAL_ONLY]
        self._all_named = not by_place and len(positional) <= len(names)
        self._arguments = (
            dict(zip([*(p.name for p in by_place), *names], positional, strict=False)) | keywords
        )
        self.settings = {name: _recorded(value) for name, value in self._arguments.items()}
        scrub_settings(self.settings)  # from now on, every message hides the secrets among them
        if unnamed := positional[len(by_place) + len(names) :]:
            self.settings["args"] = _marked("args", unnamed)
        if not self.makes_a_class:
            self.settings["factory"] = _marked(self.__name__, target)
        # halu passes `workdir` if the signature has it, which must not replace a partial's own.
        kept = [p for name, p in signature.parameters.items() if not (name == "workdir" and name in keywords)]
        self.__signature__ = signature.replace(parameters=kept)

    def __call__(self, **options: Any) -> Any:
        built = self._make(**options)
        if inspect.isawaitable(built):
            built = asyncio.get_event_loop().run_until_complete(built)
        if isinstance(built, type) or hooks_of(built)[:2] != REQUIRED_HOOKS:
            what = f"the class {built.__name__}" if isinstance(built, type) else f"a {type(built).__name__}"
            raise InputError(
                f"{self.__name__} returned {what}, and a system is an instance "
                "with add(user, session) and search(user, query, k)."
            )
        self.kind = self.kind or type(built)
        return built

    def as_class(self) -> tuple[type, dict[str, Any]]:
        """With its options, for another interpreter to import."""
        if not (self.makes_a_class and self.kind and self._all_named):
            raise InputError(
                f"Another interpreter cannot call {self.__name__}. Give a class, or a partial of one with keywords."
            )
        return self.kind, self._arguments


def _unwrapped(make: Callable[..., Any]) -> tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]:
    if not isinstance(make, partial):
        return make, (), {}
    target, positional, keywords = _unwrapped(make.func)
    return target, (*positional, *make.args), keywords | make.keywords


def _recorded(value: Any, depth: int = 0) -> Any:
    """Plain data stays as it is. Anything else becomes its name with a hash."""
    if isinstance(value, _PLAIN) and not isinstance(value, Enum):
        return value
    if isinstance(value, dict) and depth < _DEEPEST:
        return {key: _recorded(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple) and not hasattr(value, "_fields") and depth < _DEEPEST:
        return [_recorded(inner, depth + 1) for inner in value]
    return _marked(getattr(value, "__name__", type(value).__name__), value)


def _marked(name: str, value: Any) -> str:
    """In the form that a manifest has for a value that it does not keep."""
    return f"<{name.strip('<>')}_{short_hash(scrub_settings(_contents(value, ())))[:6]}>"


def _contents(value: Any, within: tuple[int, ...]) -> Any:
    """Of settings and of code, the same in every process. A live object, such as a client, counts by its type."""
    if id(value) in within or len(within) > _DEEPEST:
        return None
    inner = partial(_contents, within=(*within, id(value)))
    match value:
        case Enum() | bytes() | complex() | range():
            return repr(value)
        case type():
            return value.__qualname__
        case dict():
            return {str(inner(key)): inner(each) for key, each in value.items()}
        case tuple() if fields := getattr(value, "_fields", None):
            return inner(dict(zip(fields, value, strict=True)))
        case list() | tuple():
            return list(map(inner, value))
        case set() | frozenset():
            return sorted(map(str, map(inner, value)))
        case BaseModel() | SimpleNamespace() | Namespace():
            return inner(vars(value))
        case partial():
            return inner(_unwrapped(value))
        case MethodType():
            return inner((value.__self__, value.__func__))
        case FunctionType():
            return inner((value.__code__, value.__defaults__, value.__kwdefaults__, _named_by(value)))
        case CodeType():
            return inner((value.co_code, value.co_names, value.co_consts))
    if dataclasses.is_dataclass(value):
        return inner({each.name: getattr(value, each.name, None) for each in dataclasses.fields(value)})
    return value if isinstance(value, _PLAIN) else type(value).__qualname__


def _named_by(function: FunctionType) -> Mapping[str, Any]:
    """Its closure and globals. A function from another module counts by name, so that no library is walked."""
    named = {
        name: function.__globals__[name] for name in _names(function.__code__) if name in function.__globals__
    }
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            named[name] = cell.cell_contents
    return {
        name: each.__qualname__
        if isinstance(each, FunctionType) and each.__module__ != function.__module__
        else each
        for name, each in named.items()
    }


def _names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _names(each)
