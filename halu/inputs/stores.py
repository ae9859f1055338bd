"""Reads the dump of a memory store: JSON, JSON Lines or a sheet, as the products list their memories."""

import logging
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from halu.errors import InputError
from halu.files import Located, open_text, read_json_values
from halu.files.field_names import field_name, keyword
from halu.formats.problems import Problem
from halu.inputs import tables
from halu.inputs.log_fields import value_at
from halu.inputs.sheets import text_in, time_in
from halu.inputs.store_fields import StoreFields, unpacked
from halu.text.stamps import parse_time, split_stamp, stamp_in_front
from halu.text.words import word_set

log = logging.getLogger("halu")

# The fields under which a reply or an export lists its memories, or those that hold them.
_LISTS = word_set("""
    results memories memory_entries items edges facts rows records points data users agents documents
    memory blocks memory_blocks passages profile profiles static dynamic events gists
""")
# What such a reply lists besides, and what is no memory.
_ASIDES = word_set("nodes episodes relations chunks messages tools tags errors metadata")
_JSON_START = re.compile(r"\{|\[\s*(?:[\"{\[\]]|$)")
_BULLET = re.compile(r"^[-*•]\s+")
_MENTIONED = re.compile(r"\[mention(?:ed)? (?:in |at |on )?(\d{4}[/-]\d\d?[/-]\d\d?)")  # Memobase's way


@dataclass(frozen=True, eq=False)
class StoredRow:
    """One memory. Two rows are the same only if they are one object, since a dump may repeat an id."""

    id: str | int
    user: str  # empty if the dump names none
    text: str
    time: datetime | None = None  # since when it has said this
    created: datetime | None = None  # when it was first written
    retired: bool = False  # the store itself no longer serves it as current
    user_name: str | None = None


def read_store(paths: Sequence[Path], fields: StoreFields, user: str = "") -> list[StoredRow]:
    """Rows that name nobody are `user`'s. Without one, each of several files is a user, named after the file."""
    rows: list[StoredRow] = []
    seen: set[Hashable] = set()
    for path in paths:
        name = user or (path.name.partition(".")[0] if len(paths) > 1 else "")
        reader = _Reader(fields, seen, name)
        found = [row for line in _records(path, fields) for row in reader.rows(line, line.value, ())]
        if reader.empty:
            log.warning("%s: rows with no text are left out: %s.", path, f"{reader.empty:,}")
        for what in ("id", "user", "time"):
            if found and getattr(fields, what) and not reader.filled[what]:
                raise InputError(
                    f"{path}: --{what}-field {getattr(fields, what)}: no row has such a value. "
                    f"The first has {reader.first_fields:.200}."
                )
        # In a list of Letta's blocks from several agents, each `human` block is about another person.
        people = reader.human_blocks if len(reader.human_blocks) > 1 else set()
        rows += [replace(row, user=row.user or (str(row.id) if row.id in people else name)) for row in found]
    if not rows:
        raise InputError(f"{', '.join(map(str, paths))}: there are no memories in this.")
    return rows


def _records(path: Path, fields: StoreFields) -> Iterator[Located]:
    if not _is_sheet(path):
        yield from read_json_values(path)
        return

    def report(problem: Problem) -> None:
        log.warning("%s.", problem)

    found = list(tables.read_tables(path, fields.is_header, report))
    if not found:
        raise InputError(
            f"{path}: this is neither JSON nor a sheet with a column "
            f"{fields.text or 'memory, text, fact or content'} in its first {tables.ROWS_ABOVE_HEADER} rows. "
            "--text-field names the column."
        )
    for table in found:
        titles = table.header.value
        for row in table.rows:
            if any(cell != "" for cell in row.value[len(titles) :]):
                raise InputError(str(tables.too_wide(row, table)))
            yield row._replace(value=dict(zip(titles, chain(row.value, repeat("")), strict=False)))


def _is_sheet(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once, so it must hold JSON
        return False
    if tables.is_workbook(path):
        return True
    with open_text(path) as file:
        lines = (line.strip("\ufeff\x1a \t") for line in file.read(1 << 16).split("\n"))
    start = next((line for line in lines if line and not line.startswith(("//", "#", "```"))), "{")
    return not _JSON_START.match(start)


class _Reader:
    """Finds the rows of one file, however they are wrapped."""

    def __init__(self, fields: StoreFields, seen: set[Hashable], owner: str) -> None:
        self._owner = owner  # of the rows that name nobody
        self._fields, self._seen, self._count, self._now = fields, seen, 0, datetime.now(UTC)
        self.human_blocks: set[str | int] = set()
        self.empty, self.filled, self.first_fields = 0, Counter[str](), ""

    def rows(self, line: Located, value: Any, around: tuple[dict[str, Any], ...]) -> Iterator[StoredRow]:
        """`around` are the records that hold this value, the nearest first. They may say whose it is."""
        if isinstance(value, list):
            for each in value:
                yield from self.rows(line, each, around)
        elif isinstance(value, str):
            yield from self._row(line, {}, value, around)
        elif isinstance(value, dict):
            yield from self._in_record(line, value, around)
        elif value is not None:
            raise line.error(f"a memory is an object or a text, and this is {value!r:.40}.")

    def _in_record(
        self, line: Located, record: dict[str, Any], around: tuple[dict[str, Any], ...]
    ) -> Iterator[StoredRow]:
        fields = self._fields
        text = fields.get(record, "text")
        lists = [
            inner for name, inner in record.items() if field_name(name) in _LISTS and _holds_rows(name, inner)
        ]
        # A document's own text is what its memories were made from.
        if lists and (not isinstance(text, str) or value_at(record, "memory_entries") is not None):
            owner = {"agent_id": record.get("id")} if _is_agent(record) else {}
            yield from self.rows(line, lists, (record, owner, *around))
        elif text is not None or fields.has_text_field(record):
            yield from self._row(line, record, text, around)
        else:
            # Beside plain values, only a list of objects holds rows. The rest would be one row's tags.
            plain = any(not isinstance(inner, list | dict) for inner in record.values())
            keyed = {
                key: inner
                for key, inner in record.items()
                if field_name(key) not in _ASIDES and (not plain or _lists_objects(inner))
            }
            if not keyed:
                raise self._no_text(line, record)
            for key, inner in keyed.items():
                yield from self._under_key(line, key, inner, (record, *around))

    def _under_key(
        self, line: Located, key: str, value: Any, around: tuple[dict[str, Any], ...]
    ) -> Iterator[StoredRow]:
        """The key is a row's id, a topic of Memobase's profile, or else a user."""
        fields = self._fields
        if isinstance(value, dict) and isinstance(fields.get(value, "text"), str):
            yield from self.rows(line, {"id": key} | value, around)
        elif isinstance(value, dict) and value and all(map(_is_profile_slot, value.values())):
            slots = [{"topic": key, "sub_topic": name} | slot for name, slot in value.items()]
            yield from self.rows(line, slots, around)
        else:
            yield from self.rows(line, value, (*around, {"user_id": key}))

    def _no_text(self, line: Located, record: dict[str, Any]) -> InputError:
        has = f"{', '.join(record) or 'no fields':.200}"
        if value_at(record, "messages") is not None:
            return line.error("this is a chat log, and not a store. Give it with --logs.")
        if self._fields.text:
            return line.error(f"--text-field {self._fields.text}: no such field is here. The row has {has}.")
        return line.error(f"a row has no text. --text-field names its field, one of {has}.")

    def _row(
        self, line: Located, record: dict[str, Any], value: Any, around: tuple[dict[str, Any], ...]
    ) -> Iterator[StoredRow]:
        fields = self._fields
        self._count += 1
        self.first_fields = self.first_fields or ", ".join(record)
        label = keyword(value_at(record, "label")) if _is_block(record) else None
        if label == "persona":  # the agent's own
            return
        given, user = fields.get(record, "id"), self._user(record, around)
        id = f"#{self._count}" if given is None else given if type(given) is int else text_in(given).strip()
        since, updated, created, ended = (
            self._time(line, record, what) for what in ("since", "updated", "created", "ended")
        )
        self.filled.update(id=given is not None, user=bool(user), time=bool(created))
        if label == "human":
            self.human_blocks.add(id)
        texts = [text for text in map(str.strip, _texts(record, value)) if text]
        # Pages that overlap list a row twice, and so does an agent's state. That is no fault of the store's.
        if (listed := (user or self._owner, id, since, created, *texts)) in self._seen and given is not None:
            return
        self._seen.add(listed)
        self.empty += not texts
        name = next(filter(None, (fields.get(each, "name") for each in (record, *around))), None)
        for text in texts:
            stated = _time_in_text(text)
            yield StoredRow(
                id=id,
                user=user,
                text=text,
                time=since or stated or updated or created,
                created=min(filter(None, (stated, created)), default=None) or since or updated,
                # Graphiti also marks a fact as expired when its end is still to come.
                retired=ended <= self._now if ended else fields.is_retired(record),
                user_name=name if isinstance(name, str) else None,
            )

    def _user(self, record: dict[str, Any], around: tuple[dict[str, Any], ...]) -> str:
        named = chain(
            (self._fields.user_of(each) for each in (record, *around)),
            (StoreFields().user_of(each) for each in around),
            () if self._fields.user else (self._fields.user_of(each, "agent") for each in (record, *around)),
        )
        return next(filter(None, named), "")

    def _time(self, line: Located, record: dict[str, Any], what: str) -> datetime | None:
        value = self._fields.get(record, what)
        try:
            return None if value is None or keyword(value) in ("null", "none") else parse_time(time_in(value))
        except ValueError as error:
            advice = str(error).replace("have `halu data convert` do that with", "give")
            raise line.error(f"field {self._fields.time or 'time'}: {advice}.") from None


def _holds_rows(name: str, value: Any) -> bool:
    if isinstance(value, dict) and field_name(name) in ("memory", "data"):  # which may also be a row's text
        return any(field_name(inner) in _LISTS for inner in value)
    return isinstance(value, list | dict)


def _lists_objects(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(each, dict) for each in value)


def _is_agent(record: dict[str, Any]) -> bool:
    return any(value_at(record, path) is not None for path in ("blocks", "memory.blocks", "memory_blocks"))


def _is_block(record: dict[str, Any]) -> bool:
    """One of Letta's core memory."""
    return isinstance(value_at(record, "value"), str) and bool(value_at(record, "label"))


def _is_profile_slot(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("content"), str)


def _texts(record: dict[str, Any], value: Any) -> list[str]:
    """A row holds several memories if it is a block, the summary of an event, or a profile with fields."""
    if value is None:
        return []
    if value is value_at(record, "value") and not _is_block(record):
        value = unpacked(value)
    if isinstance(value, dict | list):
        return _in_structure(value)
    if _is_block(record) or value is value_at(record, "event_data.event_tip"):
        lines = (line.strip() for line in value.splitlines())
        return [_BULLET.sub("", line) for line in lines if not line.startswith("#") and line[-1:] != ":"]
    topic, sub_topic = (
        value_at(record, name) or value_at(unpacked(value_at(record, "attributes")), name)
        for name in ("topic", "sub_topic")
    )
    slot = f"{topic}, {sub_topic}: ".replace("_", " ") if topic and sub_topic else ""
    return [slot + text_in(value)]


def _in_structure(value: Any, name: str = "") -> list[str]:
    """What LangMem stores: a text in an envelope, a triple, or the fields of a schema."""
    if isinstance(value, list):
        return [text for each in value for text in _in_structure(each, name)]
    if not isinstance(value, dict):
        label = f"{name.replace('_', ' ')}: " if name else ""
        return [] if value in (None, "") else [label + text_in(value)]
    if inner := next(filter(None, map(value.get, ("content", "memory", "text", "fact", "data"))), None):
        return _in_structure(inner, name)
    if {"subject", "predicate", "object"} <= value.keys():
        return [f"{value['subject']} {str(value['predicate']).replace('_', ' ')} {value['object']}"]
    return [text for key, each in value.items() if key != "kind" for text in _in_structure(each, key)]


def _time_in_text(text: str) -> datetime | None:
    try:
        return (
            parse_time(day[1])
            if (day := _MENTIONED.search(text))
            else split_stamp(stamp_in_front(text)[1])[0]
        )
    except ValueError:
        return None
