"""The turns in a call's input or output, in the shapes that SDKs and frameworks give them."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from halu.files import well_formed
from halu.files.field_names import field_name
from halu.inputs.content import text_and_images
from halu.inputs.log_fields import LogFields, value_at
from halu.inputs.own_words import own_words

Role = Literal["user", "assistant"]

_HISTORY = ("chat_history", "history", "conversation_history", "message_history")
_INSIDE: dict[Role, tuple[str, ...]] = {
    "user": (
        *(
            "user_input",
            "user_message",
            "user_query",
            "new_message",
            "messages",
            "contents",
            "input",
            "inputs",
        ),
        *(
            "question",
            "query",
            "message",
            "chat_input",
            "user_prompt",
            "prompt",
            "prompts",
            "text",
            "content",
        ),
        *("body", "kwargs"),
    ),
    "assistant": (
        *("messages", "choices", "generations", "candidates", "message", "output_text", "output", "outputs"),
        *("answer", "response", "reply", "final_output", "result", "completion", "content", "text", "body"),
    ),
}
_ALTERNATIVES = ("choices", "generations", "candidates")
_LOOKS_ENCODED = re.compile(r"""\s*(?:\{\s*["'}]|\[\s*["'{\[\]])""")
_CLASS_SUFFIX = re.compile(r"(?:Message)?(?:Chunk)?$")  # of LangChain's HumanMessage and AIMessageChunk
_DEEPEST = 12
_LONGEST_LITERAL = 200_000


class Turn(NamedTuple):
    role: str
    text: str
    images: tuple[str, ...] = ()
    was_cut: bool = False  # memories or a template were taken out of it


def decoded(value: Any) -> Any:
    """Exports hold JSON as text, at times twice over, or as Python prints it."""
    while isinstance(value, str) and (_LOOKS_ENCODED.match(value) or value.startswith('"')):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            with (
                suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
                warnings.catch_warnings(),
            ):
                warnings.simplefilter("ignore")
                if len(value) < _LONGEST_LITERAL and not value.startswith('"'):
                    return json.loads(json.dumps(ast.literal_eval(value.strip())))  # only what JSON has
            break
    return value


def turns_in(payload: Any, role: Role, fields: LogFields, *, templated: bool) -> list[Turn]:
    """What the user and the assistant said. `role` is whose a text is that does not say."""
    value = decoded(payload)
    if isinstance(value, str) and templated and _LOOKS_ENCODED.match(value):
        return []  # JSON that was cut short, with the system prompt in it
    turns = _turns(value, role, fields, 0)
    if isinstance(payload, str) and not templated and (isinstance(value, str) or not turns):
        turns = [Turn(role, payload)]  # a person may well type JSON or a quotation
    said = []
    for turn in turns:
        text = well_formed(turn.text)
        own = own_words(text, templated=templated) if "user" in (role, turn.role) else text
        if own and turn.role != "user":  # such a turn is left out only if it is nothing but memories
            own = text
        if turn.role in ("user", "assistant") and (own.strip() or turn.images):
            said.append(Turn(turn.role, own.strip(), turn.images, own != text))
    return said


def _turns(value: Any, role: Role, fields: LogFields, depth: int) -> list[Turn]:
    if depth > _DEEPEST:
        return []
    if isinstance(value, str):
        return [Turn(role, value)]
    if isinstance(value, list | tuple):
        return _in_list(list(value), role, fields, depth + 1)
    if not isinstance(value, dict):
        return []
    record = {field_name(str(name)): inner for name, inner in value.items()}
    if named := _role(record, fields):
        return [Turn(named, *text_and_images(_content(record), only_said=True))]
    if isinstance(kind := record.get("type"), str) and re.search("tool|function|reasoning|thinking", kind):
        return []
    return _in_fields(record, role, fields, depth + 1) or _in_arguments(record, role, fields, depth + 1)


def _in_list(values: list[Any], role: Role, fields: LogFields, depth: int) -> list[Turn]:
    if len(values) == 2 and isinstance(values[0], str) and (named := fields.role_of(values[0])):
        return [Turn(named, *text_and_images(values[1], only_said=True))]
    if values and role == "assistant" and all(isinstance(each, str) for each in values):
        return [Turn(role, "".join(values))]  # the pieces of a stream
    if values and all(
        isinstance(each, dict) and "text" in each and not _role(each, fields) for each in values
    ):
        return [Turn(role, *text_and_images(values, only_said=True))]  # the parts of one message
    return [turn for each in values for turn in _turns(each, role, fields, depth)]


def _in_fields(record: dict[str, Any], role: Role, fields: LogFields, depth: int) -> list[Turn]:
    """The new turns, after the earlier ones where those have a field of their own."""
    history: list[Turn] = []
    for listed in map(record.get, _HISTORY if role == "user" else ()):
        if isinstance(listed, list) and all(isinstance(each, dict) for each in listed):
            history = history or _turns(listed, role, fields, depth)
    unfinished: list[Turn] = []  # messages that do not end with the user's, so the new one may be elsewhere
    for name in _INSIDE[role]:
        inner = decoded(record.get(name)) if name in ("body", "messages") else record.get(name)
        inner = inner[:1] if name in _ALTERNATIVES and isinstance(inner, list) else inner
        turns = _turns(inner, role, fields, depth)
        if turns and name == "messages" and role == "user" and turns[-1].role != "user":
            unfinished = turns
        elif turns:
            is_among_them = turns[-1] in unfinished[-3:] and unfinished[-1].role != "assistant"
            return history + unfinished + ([] if is_among_them else turns)
    return history + unfinished if unfinished else []


def _in_arguments(record: dict[str, Any], role: Role, fields: LogFields, depth: int) -> list[Turn]:
    """Of a traced function: the only list of messages, or the only text that could be a sentence."""
    arguments = record.get("args")
    if not isinstance(arguments, list):
        is_lone = len(record) == 1 and not re.search("memor|context|system", min(record))
        arguments = list(record.values()) if is_lone else []
    for each in arguments:
        is_messages = isinstance(each, list) and each and isinstance(each[0], dict) and _role(each[0], fields)
        if (is_messages or isinstance(each, dict)) and (turns := _turns(each, role, fields, depth)):
            return turns
    texts = [each for each in arguments if isinstance(each, str)]
    sentences = [text for text in texts if " " in text or not text.isascii()]
    likely = sentences or (texts if "args" in record else [])
    return [Turn(role, likely[0])] if len(likely) == 1 else []


def _role(message: dict[str, Any], fields: LogFields) -> str | None:
    """`skip` for a message in a role that is not known."""
    path = message.get("id")
    if message.get("lc") and isinstance(path, list) and path and "Message" in str(path[-1]):
        return (
            fields.role_of(value_at(message, "kwargs.role") or _CLASS_SUFFIX.sub("", str(path[-1]))) or "skip"
        )
    if isinstance(role := message.get("role"), str):
        return fields.role_of(role) or "skip"
    kind = message.get("type")
    return fields.role_of(_CLASS_SUFFIX.sub("", kind)) if isinstance(kind, str) else None


def _content(message: dict[str, Any]) -> Any:
    holder = next(
        (message[name] for name in ("kwargs", "data") if isinstance(message.get(name), dict)), message
    )
    content = next(filter(None, map(holder.get, ("content", "parts", "contents", "text"))), None)
    parts = decoded(content)
    is_parts = (
        isinstance(parts, list) and parts and all(isinstance(each, dict) and "type" in each for each in parts)
    )
    return parts if is_parts else content
