"""Finds the class that `--system` names, and prepares its options.
Names are entry points: a built-in system has its line in pyproject.toml, and is there once halu is installed again.

`--system` takes `file.py:Class`, `module:Class`, or a name registered under the entry-point group
`halu.systems`. With a file, its folder goes on `sys.path`.

`--option key=value` reaches the constructor as a keyword. The value is parsed as JSON, or else taken as text.
`--option key=env:NAME` passes an environment variable and records only its name. Options named like a key,
token, secret or password, and passwords in URLs, are hidden in every file and message, so changing a key does
not stop a run from resuming.

The class may have these attributes:

- `shared = True` allows only one instance, so users are recorded one at a time whatever `--jobs` is.
- `durable = True` promises that the store outlives the process and that repeating an `add` is harmless. A
  stopped user then carries on at the same session. If the repeated `add` returns nothing, that session's
  memories are the change in the store, or else are unscored.
- `hook_timeouts = {"search": 600}` replaces default time-outs, for a system that is slow by design.
- `install = "pip install my-product"` is shown by `halu systems list`, and in the error when the product is
  missing.
- `untested = "why"` marks an adapter that has never met the real product.
"""

import inspect
import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from halu.adapters.contract import OPTIONAL_HOOKS, REQUIRED_HOOKS, hooks_of
from halu.adapters.factories import Factory
from halu.adapters.isolated.remote import RemoteClass, find_remote_class
from halu.adapters.revisions import REVISIONS
from halu.config import DEFAULT_TIMEOUTS, Hook
from halu.errors import InputError, suggest
from halu.plugins.fingerprints import source_hash
from halu.plugins.loading import find_class, registered_classes, registered_names, stored_name
from halu.redaction import HIDDEN, keep_secret, scrub_settings

_ORACLE = "halu.adapters.baselines.oracle:Oracle"


@dataclass(frozen=True)
class Adapter:
    """A memory system's class and options: all that is needed to build instances of it."""

    name: str
    build: type | Factory  # with `remote`, only the class's outline
    options: Mapping[str, Any]
    remote: RemoteClass | None = None  # set if it runs under another interpreter

    @property
    def python(self) -> str | None:
        return self.remote.python if self.remote else None

    @property
    def hooks(self) -> tuple[str, ...]:
        return hooks_of(self.kind) if self.kind else REQUIRED_HOOKS + OPTIONAL_HOOKS

    @property
    def kind(self) -> type | None:
        """The class of its instances. That of a function's is not known until one is built."""
        return self.build.kind if isinstance(self.build, Factory) else self.build

    @property
    def settings(self) -> dict[str, Any]:
        """The options, and what a factory was given."""
        return {**(self.build.settings if isinstance(self.build, Factory) else {}), **self.options}

    @property
    def shared(self) -> bool:
        return getattr(self.kind, "shared", False) is True

    @property
    def durable(self) -> bool:
        return getattr(self.kind, "durable", False) is True

    @property
    def source_hash(self) -> str | None:
        if self.remote:
            return self.remote.source_hash
        return source_hash(self.kind, REVISIONS) if self.kind else None

    @property
    def path(self) -> str | None:
        """What `--system` would take from any folder. None for a class that was made in a function or a notebook."""
        if self.remote:
            return self.remote.path
        if isinstance(self.build, Factory):
            return Adapter(self.name, self.kind, {}).path if self.kind and self.build.makes_a_class else None
        where = self.name.rpartition(":")[0]
        if self.name in registered_names("system") or (where and not where.endswith(".py")):
            return self.name
        module = sys.modules.get(self.build.__module__)
        file, name = getattr(module, "__file__", None), self.name.rpartition(":")[2]
        if (
            not module
            or not file
            or getattr(module, name, None) is not self.build
            or module.__name__ == "__main__"
        ):
            return None
        return f"{module.__name__ if module.__package__ else Path(file).resolve()}:{name}"

    @property
    def recorded_options(self) -> dict[str, Any]:
        return dict(scrub_settings(self.settings))

    def arguments(self) -> dict[str, Any]:
        return dict(_from_environment(self.options))


def find_adapter(
    system: str | Callable[..., Any],
    options: Mapping[str, Any],
    *,
    python: str | None = None,
    timeouts: Mapping[Hook, float] | None = None,
    to_build: bool = True,
    needs: Iterable[str] = REQUIRED_HOOKS,
) -> Adapter:
    """With `python`, that interpreter imports the class, within the time-out of `init`, and this one does not."""
    scrub_settings(options)  # from now on, every message hides the secrets among them
    if not isinstance(system, str | type | Factory):
        system = Factory(system)
    if python:
        system, bound = system.as_class() if isinstance(system, Factory) else (system, {})
        seconds = {**DEFAULT_TIMEOUTS, **(timeouts or {})}["init"]
        adapter = _under(python, system, {**bound, **options}, seconds)
    elif isinstance(system, type | Factory):
        adapter = Adapter(system.__name__, system, options)
    else:
        adapter = Adapter(stored_name(system), find_class("system", system), options)
    for hook in needs:
        if hook not in adapter.hooks:
            raise InputError(
                f"{adapter.name} has no `{hook}` method. A system needs add(user, session) and search(user, query, k)."
            )
    if to_build:
        check_options(adapter)
        adapter.arguments()
    return adapter


def _under(python: str, system: str | type, options: Mapping[str, Any], seconds: float) -> Adapter:
    name = stored_name(system) if isinstance(system, str) else system.__name__
    path = system if isinstance(system, str) else Adapter(name, system, options).path
    if not path:
        raise InputError(
            f"Another interpreter cannot import {name}. Put it in a file, and give file.py:{name}."
        )
    if registered_classes("system").get(path, path) == _ORACLE:
        raise InputError("The oracle is handed the gold in halu's own process, so it takes no --python.")
    remote = find_remote_class(path, python, seconds)
    return Adapter(name, remote.outline, options, remote)


def adapter_again(
    system: str | Callable[..., Any],
    recorded: Mapping[str, Any],
    given: Mapping[str, Any],
    python: str | None = None,
    timeouts: Mapping[Hook, float] | None = None,
) -> Adapter:
    """With a manifest's options, and over them those that it could not keep."""
    if not isinstance(system, str | type):
        bound = Factory(system).settings
        recorded = {name: value for name, value in recorded.items() if name not in bound}
    for name, value in recorded.items():
        if name not in given and _is_withheld(value):
            raise InputError(f"The manifest does not keep the value of {name}. Give it with --option.")
    return find_adapter(system, {**recorded, **given}, python=python, timeouts=timeouts)


def _is_withheld(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_is_withheld, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and (
        HIDDEN in value or (value[:1] + value[-1:] == "<>" and value[1:-1].isidentifier())
    )


def parse_options(pairs: Iterable[str]) -> dict[str, Any]:
    """`key=value` flags. A value is JSON if it can be, and else text."""
    options = {}
    for pair in pairs:
        key, separator, value = pair.partition("=")
        if not separator or not key.strip():
            raise InputError("--option takes KEY=VALUE.")  # not echoed: it may be a key
        try:
            options[key.strip()] = json.loads(value)
        except ValueError:
            options[key.strip()] = value
    return options


def check_options(adapter: Adapter) -> None:
    """Refuse wrong or missing options before anything is built."""
    try:
        signature = inspect.signature(adapter.build)
    except ValueError:  # a class written in C
        return
    accepts_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
    for key in adapter.options:
        if key not in signature.parameters and not accepts_any:
            raise InputError(f"{adapter.name} has no option {key!r}.{suggest(key, signature.parameters)}")
    for name, parameter in signature.parameters.items():
        required = parameter.default is parameter.empty and parameter.kind not in (
            parameter.VAR_KEYWORD,
            parameter.VAR_POSITIONAL,
        )
        if required and name not in adapter.options and name != "workdir":
            raise InputError(f"{adapter.name} needs --option {name}=VALUE.")


def _from_environment(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _from_environment(inner) for key, inner in value.items()}
    if not isinstance(value, str) or not value.startswith("env:"):
        return value
    name = value.removeprefix("env:")
    if name not in os.environ:
        raise InputError(f"An option names the environment variable {name}, which is not set.")
    keep_secret(os.environ[name])
    return os.environ[name]
