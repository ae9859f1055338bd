import inspect
import re
from functools import cached_property

from parts import code, doc

import halu

# Their fields are described with the contract that they belong to.
ELSEWHERE = {
    "adapters.md": ("MemorySystem", "Session", "Message", "Question", "Memory"),
    "judges.md": ("Case", "Verdict", "LABELS", "ReaderRequest"),
}
INTERNAL = {"config", "data", "repeats", "items_with_texts", "progress"}


def page():
    exported = {name: getattr(halu, name) for name in halu.__all__ if name != "__version__"}
    yield "# Python API"
    yield (
        "These names are public and stay compatible. Everything in halu's submodules is internal. "
        "[Use Python](../how-to/use-python.md) has an example."
    )
    yield "## Functions"
    for name, function in exported.items():
        if inspect.isfunction(function):
            yield f"### halu.{name}"
            yield code(signature(name, function), "python")
            yield doc(function)
    yield "## Results and errors"
    for name, thing in exported.items():
        if not inspect.isfunction(thing) and not any(name in names for names in ELSEWHERE.values()):
            yield f"### halu.{name}"
            yield doc(thing)
            yield from members(thing)
    yield "## Types for your own classes"
    for place, names in ELSEWHERE.items():
        listed = ", ".join(f"`halu.{name}`" for name in names)
        yield f"{listed} are described under [{place.removesuffix('.md')}]({place})."


def signature(name, function):
    """Without annotations, which an editor shows better."""
    whole = inspect.signature(function)
    bare = [
        each.replace(annotation=each.empty) for each in whole.parameters.values() if each.name != "progress"
    ]
    parts = str(whole.replace(parameters=bare, return_annotation=whole.empty))
    return "\n    ".join(line.strip() for line in re.findall(r".{1,96}(?:, |$)", f"halu.{name}{parts}"))


def members(cls):
    if names := [name for name in getattr(cls, "model_fields", ()) if name not in INTERNAL]:
        yield f"Fields: {', '.join(f'`{name}`' for name in names)}."
    yield "\n".join(
        f"- `{name}{'()' * inspect.isfunction(member)}`: {' '.join(member.__doc__.split())}"
        for name, member in vars(cls).items()
        if isinstance(member, property | cached_property) or inspect.isfunction(member)
        if member.__doc__ and not name.startswith("_") and name not in INTERNAL
    )
