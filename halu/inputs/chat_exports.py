"""The data exports of ChatGPT and Claude. A chat that was branched is read by its current branch.

Give the export's zip, its folder, or its `conversations.json` (a large export has several
`conversations-NNN.json`). Any other zip archive is refused, with a list of what is in it.

Each chat becomes a session. Claude's exports name their user in `account.uuid`, and several of ChatGPT's zips or
folders are told apart by their `user.json`. A chat in which a message was edited, or a reply was made again, is
read by its current branch, or by the latest one where the export names none.

Only what the user and the assistant said to each other is kept. System prompts, custom instructions, thinking,
attachments, and the calls and results of tools are left out. The same holds for traces.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from halu.files import archives, read_json_values
from halu.files.field_names import keyword

_CONVERSATIONS = re.compile(r"conversations(?:-\d+)?\.json")  # a large export has several
_SAID = ("text", "voice_note")  # of Claude's blocks

Fields = dict[str, Any]


def files_in(export: Path) -> list[Path]:
    """The files of conversations in an export's zip file, or in the folder that it was unpacked to."""
    names = [each.name for each in export.iterdir()] if export.is_dir() else archives.members(export) or []
    inside = map(PurePosixPath, sorted(names))
    return [
        export / name
        for name in inside
        if _CONVERSATIONS.fullmatch(name.name) and not name.is_absolute() and ".." not in name.parts
    ]


def account_of(export: Path, conversations: Path) -> str | None:
    """ChatGPT's conversations name no user. A file beside them does."""
    file = conversations.with_name("user.json")
    if not (file.is_file() or any(export / name == file for name in archives.members(export) or [])):
        return None
    account = _fields(next((line.value for line in read_json_values(file)), None))
    return account.get("id") or account.get("email")


def is_exported_chat(record: Any) -> bool:
    record = _fields(record)
    nodes = _fields(record.get("mapping")).values()
    return isinstance(record.get("chat_messages"), list) or any("message" in _fields(each) for each in nodes)


def as_conversation(chat: Fields) -> Fields:
    """The chat in OpenAI's messages format, with only what the user and the assistant said to each other."""
    is_claudes = "chat_messages" in chat
    usual = {
        "user_id": _fields(chat.get("account")).get("uuid"),
        "session_id": chat.get("uuid") or chat.get("conversation_id") or chat.get("id"),
        "messages": list(_claude(chat) if is_claudes else _chatgpt(chat)),
    }
    return chat | {name: value for name, value in usual.items() if value is not None}


def _chatgpt(chat: Fields) -> Iterator[Fields]:
    nodes = {id: _fields(node) for id, node in chat["mapping"].items()}
    parents = {id: str(node.get("parent")) for id, node in nodes.items()}
    if (last := str(chat.get("current_node"))) not in nodes:
        inner = set(parents.values())
        leaves = [id for id in nodes if id not in inner] or list(nodes)
        last = max(
            reversed(leaves), key=lambda id: _number(_fields(nodes[id].get("message")).get("create_time"))
        )
    for id in _branch(last, parents):
        message = _fields(nodes[id].get("message"))
        role, content = _fields(message.get("author")).get("role"), _fields(message.get("content"))
        # Custom instructions and memories come as hidden messages of the user's, and tool calls as the assistant's.
        if (
            keyword(role) in ("user", "assistant")
            and keyword(content.get("content_type", "text")) in ("text", "multimodal_text")
            and keyword(message.get("recipient") or "all") == "all"
            and not _fields(message.get("metadata")).get("is_visually_hidden_from_conversation")
        ):
            time = message.get("create_time") or None
            yield {"id": id, "role": role, "content": content.get("parts"), "time": time}


def _claude(chat: Fields) -> Iterator[Fields]:
    listed = [message for message in chat["chat_messages"] if isinstance(message, dict)]
    by_id = {str(message.get("uuid")): message for message in listed}
    parents = {id: str(message.get("parent_message_uuid")) for id, message in by_id.items()}
    if not by_id.keys().isdisjoint(parents.values()) and "None" not in by_id:  # older exports name no parents
        if (last := str(chat.get("current_leaf_message_uuid"))) not in by_id:
            inner = set(parents.values())
            leaves = [id for id in by_id if id not in inner] or list(by_id)
            last = max(reversed(leaves), key=lambda id: str(by_id[id].get("created_at") or ""))
        listed = [by_id[id] for id in _branch(last, parents)]
    for message in listed:
        # `text` has the model's thinking too, so it serves only where there are no blocks.
        content = message.get("content") or message.get("text")
        if isinstance(content, list):
            content = [block for block in content if keyword(_fields(block).get("type", "text")) in _SAID]
        yield {
            "id": message.get("uuid"),
            "role": message.get("sender") or message.get("role"),
            "content": content,
            "time": message.get("created_at"),
        }


def _branch(last: str, parents: Mapping[str, str]) -> list[str]:
    """From the first message to this one. A damaged file may go in a circle."""
    way: dict[str, None] = {}
    while last in parents and last not in way:
        way[last], last = None, parents[last]
    return list(reversed(way))


def _fields(value: Any) -> Fields:
    return value if isinstance(value, dict) else {}


def _number(value: Any) -> float:
    return value if isinstance(value, int | float) else 0
