"""A mistyped setting is an `InputError`, from Python as on the command line."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from halu.errors import InputError, suggest

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def checked_keywords(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    known = inspect.signature(function).parameters

    @wraps(function)
    def checked(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        for name in keywords.keys() - known.keys():
            if keywords.pop(name) is not None:  # None means "not given"
                raise InputError(f"setting {name}: is not a known field.{suggest(name, known)}")
        return function(*arguments, **keywords)

    return checked
