import inspect
import json
import tomllib
from pathlib import Path
from pkgutil import resolve_name

from parts import code, details, doc, table

from halu.adapters.designs import turn_index
from halu.adapters.designs.hybrid import Hybrid

PYPROJECT = Path(__file__).parents[3] / "pyproject.toml"
# By the package of halu.adapters that a system is in: the heading, and the modules that say what its systems share.
GROUPS = {
    "baselines": ("Baselines", ["baselines"]),
    "designs": ("Designs", ["designs", "designs.controller"]),
    "products": ("Products", ["products", "products.in_process", "products.hosted"]),
    None: ("Protocols", []),
}


def page():
    points = tomllib.loads(PYPROJECT.read_text(encoding="utf-8"))["project"]["entry-points"]["halu.systems"]
    grouped = {group: {} for group in GROUPS}
    for name, place in sorted(points.items()):
        package = place.split(".")[2]
        grouped[package if package in GROUPS else None][name] = resolve_name(place)

    yield "# Built-in systems"
    yield (
        "Give one of these names to `--system`, and its options as `--option NAME=VALUE`. For any other system, write "
        '[an adapter](adapters.md). A command such as `pip install ".[mem0]"` is run in halu\'s source folder.'
    )
    yield table(
        ("System", "What it is", "Install", "Has met the real product"),
        [row(name, build, group) for group, systems in grouped.items() for name, build in systems.items()],
    )
    for group, (heading, shared) in GROUPS.items():
        yield f"## {heading}"
        yield from (details(f"halu.adapters.{module}") for module in shared)
        for name, build in grouped[group].items():
            yield f"### `{name}`"
            yield doc(build)
            if install := getattr(build, "install", None):
                yield "It needs [an environment of its own](adapters.md#an-environment-of-its-own):"
                yield code(install, "sh")
            if group == "designs":
                yield options(build)
            if build is Hybrid:
                yield details(turn_index)
                yield hybrid_weights()


def row(name, build, group):
    if getattr(build, "install", None):
        install = "in an environment of its own"
    elif extra := getattr(build, "extra", None):
        install = f'`pip install ".[{extra}]"`'
    else:
        install = "comes with halu"
    untested = getattr(build, "untested", None)
    met = f"no: {untested}" if untested else "yes, as its section says" if group == "products" else ""
    return f"[`{name}`](#{name})", doc(build).partition("\n\n")[0], install, met


def options(build):
    shown = [
        f"`{name}`" if each.default in (None, each.empty) else f"`{name}={json.dumps(each.default)}`"
        for name, each in inspect.signature(build).parameters.items()
        if name != "workdir"
    ]
    return f"Options, with their defaults: {', '.join(shown)}."


def hybrid_weights():
    of = turn_index
    signals = {
        "Its credit by words (BM25)": of._WORDS,
        "Its credit by meaning": of._MEANING,
        "Names, numbers and quoted titles shared with the question, by rarity, at most 1": of._ENTITIES,
        "The match of the turn before": of._AFTER_A_MATCH,
        "The match of the turn after": of._BEFORE_A_MATCH,
        "The best match in its session": of._IN_ITS_SESSION,
        "Its speaker is named in the question": of._BY_THE_PERSON_NAMED,
        f"It was said on a date that the question names (half at {of._HALVING_DAYS} days)": of._ON_THE_DATE_NAMED,
        "It is the assistant's": of._BY_THE_ASSISTANT,
        f"The log of the factor by which its length is outside {of._SHORT} to {of._LONG} characters": -1.0,
    }
    return table(("Signal", "Weight"), signals.items())
