"""Arguments as people give them. A mistyped setting is an `InputError`, from Python as on the command line."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from os import PathLike
from typing import Any, ParamSpec, TypeVar

from halu.errors import InputError, suggest

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def several(given: object) -> list[Any]:
    """One name, path or function stands for a list of it."""
    if given is None:
        return []
    if isinstance(given, Iterable) and not isinstance(given, str | PathLike):
        return list(given)
    return [given]


def checked_keywords(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    known = inspect.signature(function).parameters

    @wraps(function)
    def checked(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        for name in keywords.keys() - known.keys():
            if keywords.pop(name) is not None:  # None means "not given"
                raise InputError(f"setting {name}: is not a known field.{suggest(name, known)}")
        return function(*arguments, **keywords)

    return checked
