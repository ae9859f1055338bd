"""Turns halu's values into what a worker can read, and a worker's reports into what halu would have seen."""

import dataclasses
from inspect import Parameter, Signature
from typing import Any

from halu.adapters.contract import ContractError, Message, Question, Session
from halu.adapters.isolated import worker
from halu.errors import HaluError, IncompleteError, InputError
from halu.plugins.failures import RaisedElsewhere
from halu.records.memory import Memory

RECORDS = {
    **{kind.__name__: [f.name for f in dataclasses.fields(kind)] for kind in (Message, Session, Question)},
    "Memory": list(worker.MEMORY_FIELDS),
}
# Those that halu tells apart, each before its bases.
_ERRORS: tuple[type[BaseException], ...] = (
    *(ContractError, InputError, IncompleteError, HaluError, ConnectionError, TimeoutError),
    *(NotImplementedError, LookupError, Exception, KeyboardInterrupt, SystemExit, BaseException),
)


class RequestPacker(worker.Packer):
    def reducer_override(self, value: Any) -> Any:
        if type(value) not in (Message, Session, Question, Memory):
            return super().reducer_override(value)
        derived = (
            {"shown_time": value.shown_time, "dated_text": value.dated_text} if type(value) is Memory else {}
        )
        return worker.record, (type(value).__name__, vars(value), derived)

    def other(self, value: Any) -> Any:
        raise InputError(
            f"A value of type {type(value).__name__} cannot be sent to another interpreter. "
            "With --python, options are text, numbers, times, paths, and lists and mappings of those."
        )


def as_error(failure: dict[str, Any]) -> BaseException:
    """An exception with the name, the message and the kind of the one that the worker caught."""
    kind = next(each for each in _ERRORS if each.__name__ in failure["kinds"])
    error: BaseException = type(failure["name"], (kind, RaisedElsewhere), {"lines": failure["lines"]})(
        failure["message"]
    )
    error.__cause__ = ModuleNotFoundError(name=failure["missing"]) if failure["missing"] else None
    return error


def as_signature(parameters: list[tuple[str, str, bool]] | None) -> Signature | None:
    if parameters is None:
        return None
    return Signature(
        [
            Parameter(name, getattr(Parameter, kind), default=Parameter.empty if required else None)
            for name, kind, required in parameters
        ]
    )
