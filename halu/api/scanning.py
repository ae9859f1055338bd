"""Scanning a memory store that has no gold."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from halu.adapters.contract import as_memories
from halu.adapters.failures import HookError
from halu.adapters.host import hosted
from halu.adapters.registry import find_adapter
from halu.api.data import read_data, refuse_overwriting, times_read_as
from halu.api.keywords import checked_keywords
from halu.checks.store import rates
from halu.checks.store.asking import Asker, Estimator
from halu.checks.store.draft import write_draft
from halu.checks.store.findings import Scan
from halu.checks.store.nearness import embedder_for
from halu.checks.store.scanning import Scanner
from halu.config import Config, ConfigLike, RunSettings, load_config
from halu.errors import IncompleteError, InputError, suggest
from halu.inputs.log_fields import LogFields, role_map
from halu.inputs.reading import Inputs
from halu.inputs.store_fields import StoreFields
from halu.inputs.stores import StoredRow, read_store
from halu.judges.contract import JudgeLike
from halu.judges.registry import open_judge
from halu.llm.estimate import Estimate
from halu.progress import Progress, silent
from halu.text.stamps import DateOrder

log = logging.getLogger("halu")

Paths = str | PathLike[str] | Sequence[str | PathLike[str]]
Fields = TypeVar("Fields", StoreFields, LogFields)


@checked_keywords
def scan(
    store: Paths = (),
    logs: Paths | None = None,
    *,
    system: str | type | None = None,
    user: str | Sequence[str] = (),
    options: Mapping[str, Any] | None = None,
    python: str | Path | None = None,
    timeouts: Mapping[str, Any] | None = None,
    judge: JudgeLike | None = None,
    cache: bool | None = None,
    sample: int | None = None,
    seed: int = 0,
    max: Mapping[str, float | str] | None = None,
    draft: str | Path | None = None,
    redact: bool = False,
    fields: Mapping[str, str | None] | None = None,
    log_fields: Mapping[str, str | None] | None = None,
    roles: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    timezone: str | None = None,
    config: ConfigLike = None,
    progress: Progress = silent,
) -> Scan:
    """Find the faulty rows of a store: a dump, or what a `system` lists for each `user`. Nothing is changed.

    The keywords are the flags of `halu scan`. `fields={"text": "note"}` stands for `--text-field note`.
    """
    settings, limits = load_config(config), rates.parse_limits(max or {}, with_logs=bool(logs))
    chosen = open_judge(settings.judge.override(cache=cache), judge)
    sources = Sources(
        store, logs, system, user, options, timeouts, fields, log_fields, roles, date_order, timezone, python
    )
    if draft:
        sources.refuse_overwriting(draft := Path(draft))
    scanner = sources.scanner(sample, seed, settings)
    chosen.prepare()
    scanner.run(Asker(chosen, progress), embedder_for(chosen.name))
    if draft:
        counts = write_draft(draft, scanner.results, scanner.owners, chosen.name)
        log.info(
            "Wrote %s from the conflicts alone. Points: %d. Rejected, each with its reason: %d.",
            draft,
            counts["point"],
            counts["rejected"],
        )
    found = scanner.report(sources.name, chosen, limits)
    return found.redacted() if redact else found


def estimate_scan(sources: "Sources", sample: int | None, seed: int, config: Config) -> Estimate:
    """What a scan would send to an LLM, as far as is known before the first verdict."""
    estimator = Estimator(open_judge(config.judge), silent)
    sources.scanner(sample, seed, config).run(estimator, embedder_for(estimator.judge.name))
    return estimator.total


@dataclass(frozen=True)
class Sources:
    """Where the rows and the logs come from, and how they are read."""

    store: Paths
    logs: Paths | None
    system: str | type | None
    user: str | Sequence[str]
    options: Mapping[str, Any] | None
    timeouts: Mapping[str, Any] | None
    fields: Mapping[str, str | None] | None
    log_fields: Mapping[str, str | None] | None
    roles: Mapping[str, str] | None
    date_order: DateOrder | None
    timezone: str | None
    python: str | Path | None = None

    @property
    def name(self) -> str:
        if self.system:
            return self.system if isinstance(self.system, str) else self.system.__name__
        first, *more = _paths(self.store)
        return f"{first.name} and {len(more):,} more" if more else first.name

    def refuse_overwriting(self, out: Path | None) -> None:
        refuse_overwriting(Inputs([*_paths(self.store), *_paths(self.logs)]), out)
        if out and out.is_dir():
            raise InputError(f"{out}: this is a folder, and a file is needed.")

    def scanner(self, sample: int | None, seed: int, config: Config) -> Scanner:
        if bool(self.store) == bool(self.system):
            raise InputError("Give either a store's dump, or --system with --user.")
        if sample is not None and sample < 1:
            raise InputError(f"--sample takes a number of rows, 1 or more, not {sample}.")
        users = list(dict.fromkeys([self.user] if isinstance(self.user, str) else map(str, self.user)))
        log_fields = replace(_fields(LogFields, self.log_fields), roles=role_map(self.roles or {}))
        with times_read_as(self.date_order, self.timezone):
            logs = list(read_data(Inputs(_paths(self.logs), fields=log_fields))) if self.logs else None
            rows = self._listed(self.system, users, config) if self.system else self._dumped(users)
        return Scanner(rows, logs, sample, seed)

    def _dumped(self, users: Sequence[str]) -> list[StoredRow]:
        if self.options or self.timeouts:
            raise InputError("--option and --timeout go with --system.")
        if self.python:
            raise InputError("--python goes with --system.")
        rows = read_store(
            _paths(self.store), _fields(StoreFields, self.fields), users[0] if len(users) == 1 else ""
        )
        known = {row.user for row in rows}
        for user in (user for user in users if user not in known):
            raise InputError(f"--user {user}: the store has no such user.{suggest(user, known)}")
        wanted = set(users) or known
        return [row for row in rows if row.user in wanted]

    def _listed(self, system: str | type, users: Sequence[str], config: Config) -> list[StoredRow]:
        # Some products read an empty id as "everyone".
        if not users or not all(map(str.strip, users)):
            raise InputError("--system needs --user, with the id under which the system keeps that user.")
        # The options in halu.toml are those of its own system.
        own = config.run if config.run.system == system else RunSettings()
        settings = own.override(options=self.options, python=self.python, timeouts=self.timeouts)
        adapter = find_adapter(
            system, settings.options, python=settings.python, timeouts=settings.timeouts, needs=()
        )
        rows: list[StoredRow] = []
        lacks = InputError(
            f"{adapter.name} has no `memories` method, so its store cannot be listed. Scan a dump."
        )
        if "memories" not in adapter.hooks:
            raise lacks
        with hosted(adapter, None, settings.timeouts) as host:
            if "memories" not in host.hooks:  # the service behind an adapter may not have it
                raise lacks
            for user in users:
                try:
                    memories = host.call("memories", as_memories, user).value
                except HookError as error:
                    raise IncompleteError(f"{adapter.name} could not list {user}: {error}") from error
                if not memories:
                    log.warning("%s lists no memories for the user %s.", adapter.name, user)
                rows += [
                    StoredRow(
                        each.id or f"#{n}", user, each.text, each.shown_time, each.shown_time, each.outdated
                    )
                    for n, each in enumerate(memories, 1)
                ]
        if not rows:
            raise InputError(
                f"There is nothing to scan. Is --user the id under which {adapter.name} keeps the user?"
            )
        return rows


def _paths(given: Paths | None) -> list[Path]:
    return [Path(given)] if isinstance(given, str | PathLike) else list(map(Path, given or ()))


def _fields(kind: type[Fields], given: Mapping[str, Any] | None) -> Fields:
    known = [field.name for field in dataclasses.fields(kind) if field.name != "roles"]
    for name in set(given or ()) - set(known):
        raise InputError(f"{name!r} is not a field that can be named. Those are {', '.join(known)}.")
    return kind(**given or {})
