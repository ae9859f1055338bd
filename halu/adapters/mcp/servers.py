"""Where the server is, and which connection to it each user gets."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote
from uuid import uuid4

from halu.adapters.commands import command_words
from halu.adapters.mcp.connection import Address, Connection
from halu.adapters.mcp.mapping import filled, placeholders_in
from halu.errors import InputError

_MOST_CONNECTIONS = 8  # a run needs one at a time, and the health check a few


class Servers:
    """One connection for all, or one for each user if the address names `{user}` or `{store}`."""

    def __init__(self, address: Address, workdir: Path) -> None:
        named = placeholders_in(asdict(address))
        self.has_stores = "store" in named
        self.is_per_user = self.has_stores or "user" in named
        self._address, self._workdir = address, workdir
        self._open: dict[str, Connection] = {}  # the latest used last

    @contextmanager
    def trial(self) -> Iterator[Connection]:
        """A connection that is no user's."""
        if not self.is_per_user:
            yield self.of("")
            return
        with (
            TemporaryDirectory(prefix="halu-mcp-") as store,
            closing(self._connect(str(uuid4()), Path(store))) as own,
        ):
            yield own

    def of(self, user: str) -> Connection:
        user = user if self.is_per_user else ""
        self._open[user] = (
            self._open.pop(user) if user in self._open else self._connect(user, self._store(user))
        )
        if len(self._open) > _MOST_CONNECTIONS:
            self._open.pop(next(iter(self._open))).close()
        return self._open[user]

    def delete_store(self, user: str) -> None:
        if connection := self._open.pop(user, None):
            connection.close()
        if self._store(user).exists():
            shutil.rmtree(self._store(user))

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def _connect(self, user: str, store: Path) -> Connection:
        if self.has_stores:
            store.mkdir(parents=True, exist_ok=True)
        return Connection(Address(**filled(asdict(self._address), {"user": user, "store": str(store)})))

    def _store(self, user: str) -> Path:
        return self._workdir / f"user-{quote(user, safe='')}"


def address_of(
    command: object, url: object, env: object, headers: object, usual_env: Mapping[str, str]
) -> Address:
    if (command is None) == (url is None):
        raise InputError("mcp needs either --option command=COMMAND, to start a server, or --option url=URL.")
    if (headers if url is None else env) is not None:
        raise InputError("--option env goes with `command`, and --option headers with `url`.")
    if url is None:
        return Address(command_words(command), {**usual_env, **_texts("env", env)})
    if not str(url).startswith(("http://", "https://")):
        raise InputError("--option url takes an address that starts with http:// or https://.")
    address = Address(url=str(url), headers=_texts("headers", headers))
    if "store" in placeholders_in(asdict(address)):
        raise InputError("{store} is a folder for a server that halu starts. With `url`, use {user}.")
    return address


def _texts(option: str, given: object) -> dict[str, str]:
    if not isinstance(given, Mapping | None):
        raise InputError(f'--option {option} takes a JSON object, such as {{"NAME": "value"}}.')
    return {
        name: json.dumps(value) if isinstance(value, bool) else str(value)
        for name, value in (given or {}).items()
    }
