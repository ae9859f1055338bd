"""The adapter: halu's hooks as calls of a server's tools, with each user kept apart."""

import math
from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from halu.adapters.contract import Message, Session
from halu.adapters.mcp.mapping import (
    OF_A_MESSAGE,
    Row,
    Schemas,
    ToolMapping,
    filled,
    mapping_of,
    misfits,
    signatures,
)
from halu.adapters.mcp.servers import Servers, address_of
from halu.adapters.products.common import ProductError, dated_dialogue, import_extra, own_user, speaker_of
from halu.errors import InputError
from halu.text.words import STOP_WORDS, is_unspaced, keywords, words

Given = Mapping[str, Any] | None

_ENTITIES = {
    "path": "entities",
    "fields": {"text": "observations.0", "time": "observations.1", "id": "name", "sources": "name"},
}
_ENTITY = {"name": "{id}", "entityType": "-", "observations": ["{speaker}: {text}", "{time}"]}
_REFERENCE_TOOLS = {
    "add": {"tool": "create_entities", "arguments": {"entities": [_ENTITY]}, **_ENTITIES},
    "search": {"tool": "search_nodes", "arguments": {"query": "{word}"}, **_ENTITIES},
    "memories": {"tool": "read_graph", **_ENTITIES},
}
_REFERENCE_ENV = {"MEMORY_FILE_PATH": "{store}/memory.jsonl"}


class Mcp:
    """Any MCP memory server, over stdio or streamable HTTP, with its tools mapped by options.

    Install it with `pip install ".[mcp]"`. The protocol's reference memory server needs one option:

        halu systems check --system mcp --option command="npx -y @modelcontextprotocol/server-memory"

    `command` starts a server: a command line or a JSON list of words, which no shell reads. It gets halu's
    environment and the object `env`. Or else `url` names a running server, which is sent the object `headers`.
    In both objects, `"env:NAME"` takes a value from the environment, and keeps it out of the manifest.

    `add`, `search` and, optionally, `memories` and `forget` each map a hook to a tool:

        --option add='{"tool": "remember", "arguments": {"user_id": "{user}", "content": "{text}"}}'
        --option search='{"tool": "recall", "arguments": {"user_id": "{user}", "query": "{query}", "limit": "{k}"},
                          "path": "results", "fields": {"text": "memory", "time": "created_at"}}'

    | Hook | Placeholders in `arguments`, besides `{user}` |
    |---|---|
    | `add`, once a message | `{text}`, `{speaker}`, `{role}`, `{id}`, `{time}`, `{session}` |
    | `add`, once a session | `{dialogue}` (dated text), `{messages}` (role and content), `{time}`, `{session}` |
    | `search` | `{query}`, `{k}`, `{time}`; or `{word}` for a server that only matches strings |
    | `memories` | `{cursor}`, where the key `cursor` is the path of the next page's cursor in a result |

    A placeholder that stands alone keeps its type, and is left out if it has no value. What users said is never read
    as a template. With `{word}`, the tool is called for each of the query's words that carry meaning, and halu ranks
    the memories by the words that found them, the rarer the higher. Images are not sent.

    A result is the tool's structured content, or else its text, parsed if it is JSON. `path` leads to the memories in
    it, as in `data.results`; by default they are the result itself, or its only value. A memory is a string or an
    object, in which `fields` gives the paths of `text`, `id` and `time` (by default those names), `outdated`,
    `sources` and `action`. What `add` returns is read only if it has a `path`, which may be empty; otherwise halu
    compares listings. A tool's error, a result with `error` or `"success": false`, and a result of another shape are
    failed calls. A tool or an argument that the server lacks is refused at the start, with a list of its tools.

    Users must be kept apart, in one of three ways. `{user}` is among every tool's arguments. Or `{user}` is in `url`,
    `headers`, `command` or `env`, and each user gets a connection. Or `{store}` is in `command` or `env`, and each user
    gets a server process and a folder in the run. The time to connect counts towards that user's first `add`. Where
    `memories` is mapped, a new user's store must be empty, or nothing is written. halu deletes only those folders, and
    through a `forget` tool, which must take `{user}`.

    With no mapping, the tools are the reference server's, and `MEMORY_FILE_PATH` is a file in `{store}`. That server
    leaves it to its client to choose what to keep, and halu has no model there: each message becomes an entity, word
    for word with its speaker and time, and is searched by `{word}`. So the figures are those of a transcript under
    keyword search. It has met the real `@modelcontextprotocol/server-memory` 2026.8.31, through `mcp` 2.4.1.
    """

    extra = "mcp"
    requires = ("mcp",)

    def __init__(
        self,
        command: str | list[str] | None = None,
        url: str | None = None,
        env: Given = None,
        headers: Given = None,
        add: Given = None,
        search: Given = None,
        memories: Given = None,
        forget: Given = None,
        workdir: Path | None = None,
    ) -> None:
        import_extra("mcp", self.extra)
        given = {"add": add, "search": search, "memories": memories, "forget": forget}
        self._is_reference = add is None and search is None
        mapped = (_REFERENCE_TOOLS if self._is_reference else {}) | {
            h: m for h, m in given.items() if m is not None
        }
        address = address_of(command, url, env, headers, _REFERENCE_ENV if self._is_reference else {})
        self._known: set[str] = set()
        with ExitStack() as stack:
            folder = Path(workdir or stack.enter_context(TemporaryDirectory(prefix="halu-mcp-")))
            self._servers = stack.enter_context(closing(Servers(address, folder.resolve())))
            self._meet_server(mapped)
            self._stack = stack.pop_all()
        if "memories" not in self._tools:
            self.memories = None  # type: ignore[assignment]
        if "forget" not in self._tools and not self._servers.has_stores:
            self.forget = None  # type: ignore[assignment]

    def describe(self) -> dict[str, Any]:
        return self._description | {"tools": {hook: mapping.tool for hook, mapping in self._tools.items()}}

    def add(self, user: str, session: Session) -> list[Row] | None:
        self._require_empty_at_first(user)
        mapping = self._tools["add"]
        said = [message for message in session.messages if message.content.strip()]
        whole = {
            "session": session.id,
            "time": _stamp(session.time),
            "dialogue": dated_dialogue(session),
            "messages": [{"role": message.role, "content": message.content} for message in said],
        }
        calls = (
            [whole | _values(each, session) for each in said]
            if mapping.placeholders & OF_A_MESSAGE
            else [whole]
        )
        results = [self._call(mapping, user, values) for values in calls if said]
        return None if mapping.path is None else [row for result in results for row in mapping.rows(result)]

    def search(self, user: str, query: str, k: int, time: datetime | None = None) -> list[Row]:
        mapping, values = self._tools["search"], {"query": query, "k": k, "time": _stamp(time)}
        if "word" not in mapping.placeholders:
            return mapping.rows(self._call(mapping, user, values))[:k]
        wanted = (
            keywords(query)
            if is_unspaced(query)
            else [word for word in words(query) if word not in STOP_WORDS]
        )
        found = [
            mapping.rows(self._call(mapping, user, values | {"word": word})) for word in dict.fromkeys(wanted)
        ]
        return _ranked(found)[:k]

    def memories(self, user: str) -> list[Row]:
        mapping, rows = self._tools["memories"], []
        cursors: list[Any] = [None]
        while True:
            result = self._call(mapping, user, {"cursor": cursors[-1]})
            rows += mapping.rows(result)
            if (cursor := mapping.next_cursor(result)) is None:
                return rows
            if cursor in cursors:
                raise ProductError(f"{mapping.tool} gave the cursor {cursor!r} twice, so its pages never end")
            cursors.append(cursor)

    def forget(self, user: str) -> None:
        own_user(user)
        if "forget" in self._tools:
            self._call(self._tools["forget"], user, {})
        if self._servers.has_stores:
            self._servers.delete_store(user)

    def close(self) -> None:
        self._stack.close()

    def _meet_server(self, mapped: Mapping[str, Any]) -> None:
        """Before anything is written. Every fault of the mapping is told with the server's tools."""
        with self._servers.trial() as connection:
            self._description, schemas = connection.describe(), connection.schemas
        try:
            self._tools = {hook: mapping_of(hook, given) for hook, given in mapped.items()}
            self._check_tools(schemas)
        except InputError as error:
            raise InputError(f"{error}\nThe server's tools:{signatures(schemas)}") from None

    def _check_tools(self, schemas: Schemas) -> None:
        faults = list(misfits(self._tools, schemas))
        if (faults and self._is_reference) or not {"add", "search"} <= self._tools.keys():
            raise InputError(
                'Say which tools to call, with --option add=\'{"tool": "NAME", "arguments": {"NAME": "{text}"}}\' and '
                "the same for search, with {query}. Only the reference memory server needs neither."
            )
        if faults:
            raise InputError(" ".join(faults))
        shared = [hook for hook, mapping in self._tools.items() if "user" not in mapping.placeholders]
        if shared and not self._servers.is_per_user:
            raise InputError(
                f"All users would share one store. Put {{user}} in the arguments of `{'` and `'.join(shared)}`, or in "
                "`url` or `headers`. Or put {store} in `command` or `env`, as the server's folder for data."
            )

    def _require_empty_at_first(self, user: str) -> None:
        """A server that overlooks the user or the folder would put this user's words into someone's own store."""
        if user not in self._known and "memories" in self._tools and (held := self.memories(user)):
            raise ProductError(
                f"a new user's store already lists memories ({len(held)}), so the server does not keep users apart. "
                "Nothing was written"
            )
        self._known.add(user)

    def _call(self, mapping: ToolMapping, user: str, values: Mapping[str, Any]) -> Any:
        return self._servers.of(user).call(mapping.tool, filled(mapping.arguments, {**values, "user": user}))


def _values(message: Message, session: Session) -> dict[str, Any]:
    return {
        "text": message.content,
        "id": message.id,
        "speaker": speaker_of(message, session),
        "role": message.role,
        "time": _stamp(message.time or session.time),
    }


def _stamp(time: datetime | None) -> str | None:
    return time.isoformat() if time else None


def _ranked(found: list[list[Row]]) -> list[Row]:
    """The memories that several words found, each word counting for more the fewer it found. Ties go to the later."""
    rows = {repr(row): row for each in found for row in each}
    scores: defaultdict[str, float] = defaultdict(float)
    for each in found:
        for key in dict.fromkeys(map(repr, each)):
            scores[key] += math.log(1 + len(rows) / len(each))
    return [rows[key] for key in sorted(rows, key=scores.__getitem__)[::-1]]
