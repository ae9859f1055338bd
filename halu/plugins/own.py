"""A user's own judge or reader. It inherits nothing, may fail, and may return anything."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from pydantic import ValidationError

from halu.errors import HaluError, InputError, first_problem
from halu.files import short_hash
from halu.plugins.failures import explain
from halu.plugins.fingerprints import definition_hash, source_hash
from halu.plugins.loading import PluginKind, find_class, stored_name
from halu.redaction import scrub_settings

Input = TypeVar("Input")
Output = TypeVar("Output")

_HOPELESS_AFTER = 8  # inputs in a row that failed even alone


class Plugin:
    def __init__(self, kind: PluginKind, given: object, method: str, built_in: Sequence[str]) -> None:
        """`given` is a name as for the flag, a class or an instance, and `method` the one that it must have."""
        found = find_class(kind, given, built_in) if isinstance(given, str) else given
        build = found if isinstance(found, type) else type(found)
        self.name = stored_name(given) if isinstance(given, str) else build.__name__
        if not callable(getattr(found, method, None)):
            raise InputError(f"The {kind} {self.name} has no `{method}` method.")
        self.instance: Any = self._safely("could not start", found) if found is build else found
        self._method = method
        # The one that halu's base classes supply says nothing about the user's code.
        owners = (self.instance, *(each for each in build.__mro__ if not each.__module__.startswith("halu.")))
        declared = any("version" in getattr(each, "__dict__", ()) for each in owners)
        self.version = getattr(self.instance, "version", None) if declared else None
        if not isinstance(self.version, int | None):
            raise InputError(
                f"The version of the {kind} {self.name} must be a whole number, not {self.version!r}."
            )
        self.description = self._describe(build)

    def _describe(self, build: type) -> dict[str, Any]:
        """With no version, any edit makes it another one. So does any attribute, unless it has `describe`."""
        attributes = scrub_settings(getattr(self.instance, "__dict__", {}))
        described = scrub_settings(self.optional("describe") or short_hash(attributes))
        code = {"code": [source_hash(build), definition_hash(build)]} if self.version is None else {}
        return {"settings": described} | code

    def optional(self, method: str, read: Callable[[Any], Any] = lambda returned: returned) -> Any:
        """What a method that it need not have returns, or else None."""
        found = getattr(self.instance, method, None)
        return self._safely(f"failed in `{method}`", lambda: read(found())) if callable(found) else None

    def _safely(self, failed: str, call: Callable[[], Any]) -> Any:
        try:
            return call()
        except HaluError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.name} {failed}: {explain(error)}") from error

    def results(
        self, inputs: Sequence[Input], read: Callable[[Input, Any], Output], failed: Callable[[str], Output]
    ) -> Iterator[tuple[int, Output]]:
        """Exactly one result for each input. After an exception the rest are given singly, to spare the sound ones."""
        waiting, problem = dict(enumerate(inputs)), None

        def call(positions: Sequence[int]) -> Iterator[tuple[int, Output]]:
            nonlocal problem
            problem = None
            try:
                for index, returned in self._pairs([inputs[position] for position in positions]):
                    if (position := positions[index]) in waiting:
                        yield position, self._read(read, waiting.pop(position), returned, failed)
            except HaluError:
                raise
            except (Exception, SystemExit) as error:
                problem = f"{self.name} raised {explain(error)}"

        yield from call(list(waiting))
        ask_singly, in_a_row = problem is not None, 0
        for position in list(waiting):
            if ask_singly and in_a_row < _HOPELESS_AFTER:
                yield from call([position])
                in_a_row = in_a_row + 1 if problem else 0
            if position in waiting:
                yield position, failed(problem or f"{self.name} gave no result for it")

    def _pairs(self, inputs: Sequence[object]) -> Iterator[tuple[int, Any]]:
        returned = getattr(self.instance, self._method)(inputs)
        shape = f"{self.name}: `{self._method}` must give (position, result) pairs, as `enumerate` does"
        if inspect.iscoroutine(returned):
            returned.close()
        if not hasattr(returned, "__iter__"):
            raise InputError(f"{shape}, and it gave {type(returned).__name__}.")
        for pair in returned:
            if not (isinstance(pair, tuple) and len(pair) == 2 and pair[0] in range(len(inputs))):
                raise InputError(f"{shape}, and it gave {pair!r:.60}.")
            yield pair

    def _read(
        self,
        read: Callable[[Input, Any], Output],
        given: Input,
        returned: Any,
        failed: Callable[[str], Output],
    ) -> Output:
        try:
            return read(given, returned)
        except ValueError as error:
            problem = first_problem(error) if isinstance(error, ValidationError) else error
            return failed(f"{self.name} gave a result that cannot be used: {problem}")
