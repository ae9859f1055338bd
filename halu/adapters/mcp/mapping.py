"""Which tool does a hook's work, what it is sent, and where the memories are in its result."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from halu.adapters.products.common import ProductError
from halu.errors import InputError, first_problem

Schemas = Mapping[str, Mapping[str, Any]]  # of each tool's arguments, by its name
Row = dict[str, Any]

OF_A_MESSAGE = {"text", "id", "speaker", "role"}
_PLACEHOLDERS = {
    "add": {"user", "session", "time", "dialogue", "messages", *OF_A_MESSAGE},
    "search": {"user", "query", "word", "k", "time"},
    "memories": {"user", "cursor"},
    "forget": {"user"},
}
_ONE_NEEDED = {"add": ("text", "dialogue", "messages"), "search": ("query", "word"), "forget": ("user",)}
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_ABSENT = object()


class ToolMapping(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    tool: str
    arguments: dict[str, Any] = {}
    path: str | None = None
    fields: dict[Literal["text", "id", "time", "outdated", "sources", "action"], str] = {}
    cursor: str | None = None

    @property
    def placeholders(self) -> set[str]:
        return placeholders_in(self.arguments)

    def rows(self, result: Any) -> list[Row]:
        """A result of another shape than expected is a failed call, since it must not pass for an empty store."""
        if self.path is not None:
            found = _at(result, self.path)
        else:  # the SDKs wrap a list in an object
            found = (
                next(iter(result.values()))
                if isinstance(result, dict) and len(result) == 1 and "text" not in result
                else result
            )
        if found is _ABSENT and result != []:
            raise ProductError(
                f"{self.tool} gave {_sketch(result)}, with nothing at the `path` {self.path!r}"
            )
        listed = [] if found is None or found is _ABSENT else found if isinstance(found, list) else [found]
        return [self._row(each) for each in listed]

    def next_cursor(self, result: Any) -> Any:
        cursor = _at(result, self.cursor) if self.cursor else None
        return None if cursor is _ABSENT or cursor == "" else cursor

    def _row(self, memory: Any) -> Row:
        if isinstance(memory, str):
            return {"text": memory}
        paths = {"text": "text", "id": "id", "time": "time", **self.fields}
        row = {name: value for name, path in paths.items() if (value := _at(memory, path)) is not _ABSENT}
        text = row.get("text")
        lines = text if isinstance(text, list) else [text]
        if not all(isinstance(line, str) for line in lines):
            raise ProductError(
                f"{self.tool} gave {_sketch(memory)} as a memory, with no text at {paths['text']!r}. "
                "Set `path` or `fields`"
            )
        return row | {"text": "\n".join(map(str, lines))}


def mapping_of(hook: str, given: object) -> ToolMapping:
    """Checks all that can be checked without the server."""
    try:
        mapping = ToolMapping.model_validate(given)
    except ValidationError as error:
        shape = '{"tool": "NAME", "arguments": {…}}'
        raise InputError(f"--option {hook} takes JSON such as {shape}: {first_problem(error)}.") from None
    used, known, needed = mapping.placeholders, _PLACEHOLDERS[hook], _ONE_NEEDED.get(hook, ())
    if unknown := sorted(used - known):
        raise InputError(
            f"--option {hook} has no placeholder {{{unknown[0]}}}. It has {_braced(sorted(known))}."
        )
    if needed and used.isdisjoint(needed):
        raise InputError(f"--option {hook} needs {_braced(needed, ' or ')} among its arguments.")
    if bool(mapping.cursor) != ("cursor" in used):
        raise InputError(
            f"--option {hook}: paging is for `memories`, and takes both `cursor` and {{cursor}}."
        )
    return mapping


def misfits(mappings: Mapping[str, ToolMapping], schemas: Schemas) -> Iterator[str]:
    """A server ignores an argument that it does not know. If that is the user's id, all users share one store."""
    for hook, mapping in mappings.items():
        if (schema := schemas.get(mapping.tool)) is None:
            yield f"`{hook}` calls {mapping.tool}, which the server does not have."
            continue
        if missing := [name for name in schema.get("required", ()) if name not in mapping.arguments]:
            yield f"`{hook}` must give {mapping.tool} the argument {', '.join(missing)}."
        unknown = [name for name in mapping.arguments if name not in schema.get("properties", {})]
        if unknown and not schema.get("additionalProperties", "properties" not in schema):
            yield f"`{hook}` gives {mapping.tool} the argument {', '.join(unknown)}, which it does not take."


def signatures(schemas: Schemas) -> str:
    """A line for each tool."""

    def arguments(schema: Mapping[str, Any]) -> str:
        required = schema.get("required", ())
        return ", ".join(name if name in required else f"[{name}]" for name in schema.get("properties", {}))

    return "".join(f"\n  {name}({arguments(schema)})" for name, schema in schemas.items()) or " none"


def placeholders_in(template: Any) -> set[str]:
    return set(_PLACEHOLDER.findall(json.dumps(template)))


def filled(template: Any, values: Mapping[str, Any]) -> Any:
    """Filled in one pass, so that a value is never read as a template.

    A placeholder that stands alone keeps its value's type, and is left out if there is no value.
    """

    def is_kept(part: Any) -> bool:
        return (
            not (isinstance(part, str) and (alone := _PLACEHOLDER.fullmatch(part)))
            or values.get(alone[1], part) is not None
        )

    def as_text(match: re.Match[str]) -> str:
        value = values.get(match[1], match[0])
        return (
            value
            if isinstance(value, str)
            else ""
            if value is None
            else json.dumps(value, ensure_ascii=False)
        )

    if isinstance(template, dict):
        return {name: filled(part, values) for name, part in template.items() if is_kept(part)}
    if isinstance(template, list):
        return [filled(part, values) for part in template if is_kept(part)]
    if not isinstance(template, str):
        return template
    alone = _PLACEHOLDER.fullmatch(template)
    return values.get(alone[1], template) if alone else _PLACEHOLDER.sub(as_text, template)


def _at(value: Any, path: str) -> Any:
    """A number picks from a list, and a name goes into each of its items."""
    for step in filter(None, path.split(".")):
        if isinstance(value, dict):
            value = value.get(step, _ABSENT)
        elif isinstance(value, list) and step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else _ABSENT
        elif isinstance(value, list) and _ABSENT not in (inner := [_at(each, step) for each in value]):
            value = [item for each in inner for item in (each if isinstance(each, list) else [each])]
        else:
            return _ABSENT
    return value


def _braced(names: Any, separator: str = ", ") -> str:
    return separator.join(f"{{{name}}}" for name in names)


def _sketch(value: Any) -> str:
    return (
        f"an object with {', '.join(value) or 'no keys':.100}"
        if isinstance(value, dict)
        else f"{value!r:.100}"
    )
