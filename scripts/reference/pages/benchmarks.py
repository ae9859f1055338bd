"""Synthetic data, and every benchmark of the registry."""

import re
from collections import defaultdict
from dataclasses import fields
from importlib import import_module
from pkgutil import iter_modules
from typing import get_args

from parts import details, doc, table

from halu.benchmarks.registry import BENCHMARKS, OWN_DATA
from halu.synth import facts, questions
from halu.synth.generate import PRESETS, Preset

# A benchmark's module with more than a summary in its docstring becomes a section. These are their titles, in order.
SECTIONS = {
    "dataset": "How {} is read",
    "scorer": "How {} is scored",
    "scores": "How {} is scored",
    "results": "{}'s result files",
    "hypotheses": "{}'s result files",
}
PRESET_ROWS = {
    "users": "Users, by default",
    "sessions": "Scored sessions",
    "companions": "Relatives and friends, with three facts each",
    "facts": "Further facts that replace nothing",
    "contradictions": "Updates that end a fact",
    "refinements": "Updates that add detail",
    "distractors": "Distractors",
    "questions": "Questions",
    "tokens": "Tokens in scored sessions",
    "noise_tokens": "Tokens in unscored sessions",
}


def page():
    yield "# Benchmarks"
    yield (
        "These are the data sets that `--dataset` knows by name. Each is read into the users, sessions, points and "
        "questions of [halu's own format](inputs.md), and gets the usual [metrics](metrics.md) as far as its gold "
        "allows. [Reproduce a benchmark](../how-to/reproduce-a-benchmark.md) shows the steps."
    )
    yield (
        "A benchmark sets its own defaults for the context, which is the memories that a question is answered from: "
        "`--k` is how many it may hold, and `--context-chars` how many characters."
    )
    yield table(
        ("Data", "`--k`", "`--context-chars`"),
        [
            ("[Synthetic data](#synthetic-data), and your own", OWN_DATA.k, OWN_DATA.context_chars),
            *(
                (f"[{title(each)}](#{title(each).lower()})", each.k, each.context_chars)
                for each in BENCHMARKS
            ),
        ],
    )
    yield from synthetic()
    for benchmark in BENCHMARKS:
        yield from described(benchmark)
    yield "## Fetching"
    yield details("halu.benchmarks.fetching")
    yield "## Errata"
    yield details("halu.benchmarks.errata")


def synthetic():
    yield "## Synthetic data"
    yield details("halu.synth")
    yield "The rows after the first are what a preset aims at for each user. A token is taken to be four characters."
    yield table(
        ("", *(f"`{name}`" for name in PRESETS)),
        (
            (PRESET_ROWS[field.name], *(f"{getattr(preset, field.name):,}" for preset in PRESETS.values()))
            for field in fields(Preset)
        ),
    )
    yield "### Synthetic points"
    yield explaining(facts, get_args(facts.FactKind))
    yield "### Synthetic questions"
    total = sum(questions._MIX.values())
    yield table(
        ("`type`", "Share"), ((f"`{type}`", f"{n / total:.0%}") for type, n in questions._MIX.items())
    )
    yield explaining(questions, questions._MIX)
    yield "### Limits of synthetic data"
    yield from map(details, ("halu.synth.dialogue", "halu.synth.chat"))
    yield "### Changing the wording"
    yield details("halu.synth.catalogue")


def explaining(module, names):
    if missing := [name for name in names if f"`{name}`" not in details(module)]:
        raise ValueError(f"The docstring of {module.__name__} does not explain {', '.join(missing)}.")
    return details(module)


def title(benchmark):
    """A package's docstring starts with the name as its authors spell it."""
    return re.match(r"[\w-]+", doc(benchmark.__module__))[0]


def described(benchmark):
    yield f"## {title(benchmark)}"
    yield doc(type(benchmark))
    if benchmark.sources:
        yield from editions(benchmark.sources)
    if benchmark.metrics:
        yield table(("Metric", "Meaning", "Slices"), metric_rows(benchmark.metrics))
    if benchmark.paper_table:
        yield table(
            ("The paper's column", "Metric"),
            ((column, f"`{metric}`") for column, metric in benchmark.paper_table.items()),
        )
    package = import_module(benchmark.__module__)
    modules = {each.name: f"{package.__name__}.{each.name}" for each in iter_modules(package.__path__)}
    for name, heading in SECTIONS.items():
        if name in modules and "\n\n" in doc(modules[name]):
            yield f"### {heading.format(title(benchmark))}"
            yield details(modules[name])


def editions(sources):
    yield table(
        ("Name to fetch", "File", "Hash checked"),
        (
            (
                f"`{name}`",
                f"`{each.file}`",
                "yes" if each.file in each.publication.sha256 else "none is known",
            )
            for name, each in sources.items()
        ),
    )
    credits = (
        f"{each.publication.credit}. Licence: {each.publication.licence}." for each in sources.values()
    )
    yield from (f"Source: {credit}" for credit in dict.fromkeys(credits))


def metric_rows(metrics):
    """Metrics that differ only in the depth after `@` share a row."""
    families = defaultdict(list)
    for metric in metrics:
        families[metric.name.partition("@")[0]].append(metric)
    for name, family in families.items():
        meaning, depths = family[0].meaning, [each.name.partition("@")[2] for each in family]
        if depths[0]:
            name += "@K"
            meaning = re.sub(rf"\b{depths[0]}\b", "K", meaning) + f", for K in {', '.join(depths)}"
        yield (
            f"`{name}`",
            meaning[0].upper() + meaning[1:],
            ", ".join(f"`{each}`" for each in family[0].slices),
        )
