"""How a run's failures are laid on a stage, and how a store is scanned."""

from parts import attribute_docs, details, table

from halu.checks.store.findings import KINDS
from halu.diagnosis.causes import CAUSES
from halu.diagnosis.checks import CHECKS
from halu.diagnosis.kind import FailureKind
from halu.diagnosis.traits import Trait, Way


def page():
    yield "# The diagnosis"
    yield (
        "This page has the rules by which halu names the stage to fix, first for a run and then for a "
        "[scan of a store](#scanning-a-store). [Concepts](../concepts.md) explains the stages, and "
        "[Accuracy](../accuracy.md) says how often the diagnosis is right."
    )
    yield (
        "`halu explain RUN ITEM` shows one item from what was said to the verdict. An item's id is "
        "`USER/KIND/SESSION.POSITION`, where the kind is `question`, `update`, `point` or `memory`. You may cut the "
        "user short, or leave it out if the run has only one."
    )
    yield "## Checks"
    yield details("halu.diagnosis.checks")
    yield table(
        ("Check", "Stage", "The report says"),
        (
            (f"`{check}`", each.stage, each.wording.format(count="N", of="M"))
            for check, each in CHECKS.items()
        ),
    )
    yield details("halu.analysis.across_users")
    yield "## Findings"
    yield details("halu.analysis.findings")
    yield "## The headline"
    yield details("halu.analysis.headline")
    yield "## Patterns"
    yield details("halu.diagnosis.traits")
    yield (
        "Sound items can have these traits too, so one is listed only if the failures have it clearly more often: "
        f"{'; '.join(Trait)}."
    )
    yield f"Only failures have these: {'; '.join(Way)}."
    yield "## Causes"
    yield explaining("halu.diagnosis.causes", CAUSES)
    yield details("halu.diagnosis.evidence_path")
    yield "## Kinds of failure"
    yield details("halu.diagnosis.kind")
    meanings = attribute_docs(FailureKind)
    yield table(("Kind", "Meaning"), ((f"`{kind}`", meanings[kind.name]) for kind in FailureKind))
    yield "## What a fix would win"
    yield details("halu.repairs")
    yield from scan()


def scan():
    yield "## Scanning a store"
    yield details("halu.checks.store.findings")
    yield table(
        ("Kind", "Stage", "What is wrong with the row", "Needs `--logs`"),
        ((f"`{kind}`", each.stage, each.meaning, "yes" * each.needs_logs) for kind, each in KINDS.items()),
    )
    yield (
        "[Scan a store](../how-to/scan-a-store.md) shows the steps, and [Input files](inputs.md#store-dumps) says "
        "which dumps and logs are read."
    )
    yield "### What the logs cover"
    yield details("halu.checks.store.sources")
    yield "### Rates and exit codes"
    yield details("halu.checks.store.rates")
    yield "### How a scan works"
    yield from map(details, ("halu.checks.store", "halu.checks.store.scanning"))
    yield "### From findings to a data set"
    yield details("halu.checks.store.draft")


def explaining(module, names):
    if missing := [name for name in names if f"`{name}`" not in details(module)]:
        raise ValueError(f"The docstring of {module} does not explain {', '.join(missing)}.")
    return details(module)
