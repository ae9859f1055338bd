"""Reads the replies of MemOS's server and cloud."""

import heapq
import itertools
import json
from contextlib import suppress
from typing import Any

from halu.adapters.products.common import ProductError, Refused
from halu.adapters.products.hosted import time_if_any
from halu.records.memory import Memory

Row = dict[str, Any]

# The cloud's codes, as the HTTP status that means the same. Its docs do not say which status they come with.
_STATUS = {40100: 401, 40130: 401, 40132: 401, 40300: 429, 50000: 500, 50004: 503, 50005: 503}
_CLOUD_LISTS = ("memory_detail_list", "preference_detail_list", "event_detail_list", "profile_detail_list")
_SERVER_LISTS = ("text_mem", "pref_mem")
_LEFT_OUT = ("ToolSchemaMemory", "ToolTrajectoryMemory", "SkillMemory", "RawFileMemory")


def refusal(call: str, body: bytes) -> Refused | None:
    """MemOS reports many faults inside a reply with status 200. The server's codes are HTTP's."""
    reply = _object_in(body)
    if (code := reply.get("code")) in (None, 0, 200):
        return None
    status = _STATUS.get(code, code if code < 600 else 400) if isinstance(code, int) else 400
    return Refused(call, status, str(reply.get("message") or ""), code)


def ranked(reply: Row) -> list[Row]:
    """Each kind of memory comes in a list of its own, the best first."""
    return list(heapq.merge(*_lists(reply), key=lambda row: -(row.get("relativity") or 0)))


def listed(reply: Row) -> list[Row]:
    """On PostgreSQL the server ignores which kinds were asked for, and puts every row in each list."""
    rows = {identity(row): row for row in itertools.chain(*_lists(reply))}
    return [row for row in rows.values() if row.get("memory_type") not in _LEFT_OUT]


def identity(row: Row) -> str:
    return row.get("id") or _text(row)


def is_live_fact(row: Row) -> bool:
    return row.get("status") == "activated" and row.get("memory_type") in ("UserMemory", "LongTermMemory")


def is_raw(row: Row) -> bool:
    """What the server makes of a piece of the chat when its LLM fails."""
    return row.get("key") == _text(row)[:10] and row.get("background") == _text(row)


def memory(row: Row) -> Memory:
    sources = (each if isinstance(each, dict) else _object_in(each) for each in row.get("sources") or ())
    session = row.get("session_id") or row.get("conversation_id")
    return Memory(
        text=_text(row),
        id=row.get("id"),
        time=max(filter(None, (time_if_any(source.get("chat_time")) for source in sources)), default=None),
        outdated=row.get("status") in ("archived", "deleted"),
        sources=(session,) if session else (),
    )


def _lists(reply: Row) -> list[list[Row]]:
    """The server groups rows by cube and nests their metadata; the cloud does neither."""
    return [reply.get(name) or [] for name in _CLOUD_LISTS] + [
        [(row.get("metadata") or {}) | row for cube in reply.get(name) or () for row in cube["memories"]]
        for name in _SERVER_LISTS
    ]


def _text(row: Row) -> str:
    for field in ("preference", "memory_value", "event_value", "memory"):
        if isinstance(row.get(field), str):
            return str(row[field])
    raise ProductError(f"MemOS gave a memory with no text. Its fields are {', '.join(row)}")


def _object_in(text: str | bytes) -> Row:
    with suppress(ValueError, TypeError):
        if isinstance(value := json.loads(text), dict):
            return value
    return {}
