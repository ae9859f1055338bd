"""A study file: a halu.toml whose [datasets.NAME] and [systems.NAME] override [run], in that order."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from halu.config import Config, RunSettings
from halu.errors import InputError, first_problem, suggest
from halu.files.field_names import field_name
from halu.files.toml import read_toml
from halu.redaction import HIDDEN, scrub_settings
from halu.studies.folder import COPY, Cell, StudyFolder, folder_key

Table = dict[str, Any]
TakesOption = Callable[[RunSettings, str], bool]  # whether the system's constructor names this parameter


@dataclass(frozen=True)
class StudyFile:
    path: Path
    home: Path  # the folder that its paths start from
    config: Config
    datasets: dict[str, Table]
    systems: dict[str, Table]

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Errors meanwhile say where in the file their cause is."""
        try:
            yield
        except InputError as error:
            hint = f" Paths start from {self.home}." if "no such file" in str(error).lower() else ""
            raise InputError(f"{self.path}, {place}: {error}{hint}") from error

    def cells(self, takes_option: TakesOption) -> list[tuple[Cell, RunSettings]]:
        """Data set by data set, each with every system."""
        with self.at("[datasets]"):
            _check_names(list(self.datasets))
        found = []
        for dataset, table in self.datasets.items():
            with self.at(f"[datasets.{dataset}]"):
                shared = _under(self.config.run, table, refused=("system", "vary"))
                shared = shared.override(dataset=shared.dataset or dataset)
            own: list[tuple[Cell, RunSettings]] = []
            for family in self.systems:
                with self.at(f"[systems.{family}]"):
                    own += self._family(dataset, family, shared, takes_option)
            with self.at("[systems]"):
                _check_names([cell.system for cell, _ in own])
            found += own
        return found

    def _family(
        self, dataset: str, family: str, shared: RunSettings, takes_option: TakesOption
    ) -> Iterator[tuple[Cell, RunSettings]]:
        table = dict(self.systems[family])
        choices = dict(_choices(table.pop("vary", {})))
        base = _under(shared, table, refused=("dataset",))
        base = base.override(system=base.system or family)
        for values in product(*choices.values()):
            settings = base
            for key, value in zip(choices, values, strict=True):
                # A key of [run], such as k, is the harness's, unless the system has an option of that name.
                if len(key) == 1 and key[0] in RunSettings.model_fields and not takes_option(base, key[0]):
                    settings = _under(settings, {key[0]: value}, refused=("dataset",))
                else:
                    settings = _under(settings, _nested(("options", *_in_options(key)), value))
            varied = {".".join(_in_options(key)): value for key, value in zip(choices, values, strict=True)}
            label = ",".join(f"{name}={_spelt(value)}" for name, value in varied.items())
            system = f"{family}-{label}" if label else family
            yield Cell(dataset=dataset, system=system, family=family, varied=varied), settings


def read_study(path: Path) -> StudyFile:
    written = read_toml(path)
    scrub_settings(written)  # from now on, every message hides the secrets in it
    if HIDDEN in json.dumps(written, default=str):
        raise InputError(f'{path} has {HIDDEN} in place of a secret. Write "env:NAME" there, and set NAME.')
    for key in written.keys() - Config.model_fields.keys():
        if near := suggest(key, Config.model_fields):
            raise InputError(f"{path}: there is no table [{key}].{near}")
    datasets, systems = (_tables(path, written.pop(kind, None), kind) for kind in ("datasets", "systems"))
    try:
        config = Config.model_validate(written)
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from None
    return StudyFile(path, _home(path), config, datasets, systems)


def _home(path: Path) -> Path:
    """The copy in a study's folder means the same files as its original, on the machine that has them."""
    beside = StudyFolder(path.absolute().parent)
    if path.name == COPY and beside.started and (home := Path(beside.read().home)).is_dir():
        return home
    return beside.path.resolve()


def _tables(path: Path, tables: object, kind: str) -> dict[str, Table]:
    if not isinstance(tables, dict) or not tables:
        raise InputError(f"{path}: a study needs at least one table [{kind}.NAME].")
    for name, table in tables.items():
        if not isinstance(table, dict):
            raise InputError(f"{path}: {name} under [{kind}] must be a table, [{kind}.{name}].")
    return tables


def _check_names(names: Sequence[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if not name.strip():
            raise InputError("a name is empty.")
        if (key := folder_key(name)) in seen:
            raise InputError(
                f"{seen[key]!r} and {name!r} would share a folder. Make them differ by more than case."
            )
        seen[key] = name


def _under(settings: RunSettings, table: Table, refused: Sequence[str] = ()) -> RunSettings:
    """These settings under that table."""
    given = {field_name(key): value for key, value in table.items()}
    for key, value in given.items():
        if key in refused:
            raise InputError(f"{key} belongs in [{'datasets' if key == 'dataset' else 'systems'}.NAME].")
        if key == "judge":
            raise InputError("a study has one judge, so that its figures compare. Name it under [judge].")
        if key not in RunSettings.model_fields:
            near = suggest(key, [*RunSettings.model_fields, "vary"])
            dotted = ' A name with a dot needs quotes, as in [systems."a.1"].' * isinstance(value, dict)
            raise InputError(
                f"{key} is not a key of [run].{near}{dotted or ' A system takes `options = {…}`.'}"
            )
        if isinstance(value, list) and key not in ("stages", "sweep", "shard"):
            raise InputError(
                f"{key} takes one value. For several, give a system `vary = {{ {key} = {value} }}`."
            )
    if isinstance(given.get("options"), dict):
        given["options"] = _merged(settings.options, given["options"])
    return settings.override(**given)


def _merged(old: Mapping[str, Any], new: Mapping[str, Any]) -> Table:
    merged = dict(old)
    for key, value in new.items():
        both = isinstance(value, dict) and isinstance(old.get(key), dict)
        merged[key] = _merged(old[key], value) if both else value
    return merged


def _choices(vary: object, within: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    """Each varied key with its values. TOML reads `llm.model = […]` as a table in a table."""
    if not isinstance(vary, dict):
        name = ".".join(within) or "OPTION"
        raise InputError(f"vary needs a list of values, as in vary = {{ {name} = [1, 2] }}.")
    for name, values in vary.items():
        key = (*within, name)
        if not isinstance(values, list) or not values:
            yield from _choices(values, key)
        elif HIDDEN in json.dumps(scrub_settings(values, name)):
            raise InputError(
                f"the values of {name} look like secrets, and would name folders. Vary env:NAME."
            )
        elif len(set(map(_spelt, values))) < len(values):
            raise InputError(f"vary has a value of {name} twice.")
        else:
            yield key, values


def _in_options(key: tuple[str, ...]) -> tuple[str, ...]:
    return key[1:] if key[0] == "options" and key[1:] else key


def _nested(key: Sequence[str], value: Any) -> Table:
    return {key[0]: _nested(key[1:], value) if key[1:] else value}


def _spelt(value: Any) -> str:
    return (
        value
        if isinstance(value, str)
        else json.dumps(value, default=str, ensure_ascii=False, separators=(",", ":"))
    )
