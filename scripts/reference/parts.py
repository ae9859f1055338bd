"""Markdown from docstrings, records and tables."""

import ast
import inspect
import json
from itertools import pairwise
from pkgutil import resolve_name
from textwrap import dedent

from pydantic_core import PydanticUndefined, to_jsonable_python


def doc(thing):
    """The docstring of an object, or of one that is named as `module` or `module:name`."""
    thing = resolve_name(thing) if isinstance(thing, str) else thing
    if not thing.__doc__:
        raise ValueError(f"{thing} has no docstring.")
    return inspect.cleandoc(thing.__doc__)


def details(thing):
    """The docstring after its first paragraph, which speaks to a reader of the code."""
    if not (rest := doc(thing).partition("\n\n")[2]):
        raise ValueError(f"The docstring of {thing} has only a summary.")
    return rest


def table(header, rows):
    def line(cells):
        return "| " + " | ".join(" ".join(str(cell).split()).replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def code(text, language="text"):
    return f"```{language}\n{text}\n```"


def attribute_docs(cls):
    """The string under each attribute of a class or of its bases, by the attribute's name."""
    found = {}
    for owner in reversed(cls.__mro__):
        if owner.__module__.startswith("halu."):
            for first, second in pairwise(ast.parse(dedent(inspect.getsource(owner))).body[0].body):
                if isinstance(first, ast.AnnAssign | ast.Assign) and isinstance(second, ast.Expr):
                    target = first.target if isinstance(first, ast.AnnAssign) else first.targets[0]
                    found[target.id] = inspect.cleandoc(second.value.value)
    return found


def fields(model, leave_out=(), heading="Field"):
    """A pydantic model's fields. One with no description is an error, so that a new field cannot go unexplained."""
    docs, rows = attribute_docs(model), []
    for name, field in model.model_fields.items():
        if name not in leave_out:
            if not (meaning := field.description or docs.get(name)):
                raise ValueError(f"{model.__name__}.{name} has no description.")
            rows.append((f"`{name}`", _default(field), meaning))
    return table((heading, "Default", "Meaning"), rows)


def _default(field):
    if field.is_required():
        return "required"
    if field.default is PydanticUndefined or field.default in (None, (), [], {}, ""):
        return ""
    return f"`{json.dumps(to_jsonable_python(field.default))}`"
