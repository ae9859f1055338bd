"""The files that halu reads."""

import re
from pathlib import Path

from parts import code, details, doc, fields, table

import halu
from halu.annotation.drafted_user import MOST_KNOWN
from halu.checks.dataset.summary import ENOUGH_UPDATES, MARGIN
from halu.checks.judge import cases
from halu.files import field_names, limits
from halu.formats.native import KINDS
from halu.inputs import log_fields, sheets, store_fields, tables
from halu.judges.cases import BaseCase
from halu.records.verdicts import LABELS

# What each key of the readers' usual names stands for, and the flag that names another field.
IN_A_LOG = {
    "user": ("The user", "`--user-field`"),
    "name": ("The user's name", ""),
    "session": ("The conversation's id", "`--session-field`"),
    "time": ("The time", "`--time-field`"),
    "messages": ("The messages", "`--messages-field`"),
    "role": ("A message's role", "`--role-field`"),
    "text": ("A message's text", "`--text-field`"),
}
IN_A_DUMP = {
    "text": ("The text", "`--text-field`"),
    "id": ("The row's id", "`--id-field`"),
    "user": ("The user", "`--user-field`"),
    "name": ("The user's name", ""),
    "agent": ("The owner, where no user is named", ""),
    "since": ("When the fact became true", "`--time-field`"),
    "updated": ("When the row was last written", "`--time-field`"),
    "created": ("When it was made", "`--time-field`"),
    "ended": ("When the fact ends", ""),
    "retired": ("A mark that the row is retired", "`--outdated-field`"),
    "current": ("A mark that it is current", ""),
    "state": ("Its state, such as `archived`", ""),
}


def page():
    yield "# Input files"
    yield (
        "This page describes every file that halu reads as data. A **data set** holds conversations and their "
        "**gold**: the **points**, which are the lasting facts that the conversations establish, and questions with "
        "their answers. [Use your own conversations](../how-to/use-your-own-conversations.md) shows how to make one, "
        "and [Benchmarks](benchmarks.md) describes the public ones."
    )
    yield from data_sets()
    yield from logs()
    yield from gold()
    yield "## Store dumps"
    yield "`halu scan` reads the memories that a store holds, and calls each of them a row."
    yield details(store_fields)
    yield usual_fields({what: names.split() for what, names in store_fields._USUAL.items()}, IN_A_DUMP)
    yield "## Files of answers"
    yield from map(details, ("halu.inputs.answers", "halu.exchange.matching", "halu.inputs.answers.fields"))
    yield from map(details, ("halu.inputs.answers.grades", "halu.exchange.answered"))
    yield "## A memory's date"
    yield details("halu.text.stamps:stamp_in_front")
    yield from case_files()
    yield from any_file()


def data_sets():
    yield "## halu's data set format"
    yield details("halu.formats.native")
    yield details("halu.formats.images")
    for kind, model in KINDS.items():
        yield f"### The `{kind}` line"
        yield doc(model)
        yield fields(model)
    yield "### When a point is true"
    yield details("halu.memory_points.timeline")


def logs():
    yield "## Chat logs"
    yield details("halu.inputs.reading")
    yield "### Plain logs"
    yield details(log_fields)
    yield usual_fields(log_fields._USUAL_FIELDS, IN_A_LOG)
    known = (theirs for theirs, ours in log_fields._USUAL_ROLES.items() if theirs != ours)
    yield (
        f"`--role THEIRS=OURS`, as in `--role customer=user`, maps a role to one of {listed(log_fields.ROLES)}. "
        f"These roles need no flag: {listed(known)}."
    )
    yield details("halu.inputs.logs")
    yield "### Exports of ChatGPT and Claude"
    yield details("halu.inputs.chat_exports")
    yield "### Traces and pairs"
    yield from (details(f"halu.inputs.traces{module}") for module in ("", ".exchanges", ".otel"))
    yield "### Memories in a prompt"
    yield details("halu.inputs.own_words")


def gold():
    yield "## Sheets of points and questions"
    yield details(sheets)
    yield f"Every visible sheet of a workbook is read, up to {tables._MOST_COLUMNS} columns."
    yield table(
        ("Column", "May also be headed"),
        ((f"`{name}`", listed(others.split())) for name, others in sheets._SYNONYMS.items()),
    )
    yield "## Drafting the gold with an LLM"
    yield f"{details('halu.annotation.annotator')} It sees up to {MOST_KNOWN}, the nearest in words first."
    yield from map(details, ("halu.annotation.drafted_user", "halu.annotation.drafting"))
    yield "## Checking a data set"
    yield problems()
    yield (
        f"`few-updates` means fewer than {ENOUGH_UPDATES}. If one verdict in ten differs between two runs of a "
        f"system, that many let a gate with a margin of {MARGIN} pass nine times out of ten. More are needed where "
        "verdicts fail together."
    )


def problems():
    """Fails if the readers or the checks report a code that the text does not explain."""
    text, root = details("halu.checks.dataset"), Path(halu.__file__).parent
    for folder in ("inputs", "formats", "checks/dataset"):
        for file in (root / folder).glob("*.py"):
            for problem in re.findall(r'"([a-z]+(?:-[a-z]+)+)"', file.read_text(encoding="utf-8")):
                if f"`{problem}`" not in text:
                    raise ValueError(f"halu.checks.dataset does not explain {problem}, of {file.name}.")
    return text


def case_files():
    yield "## Labelled cases"
    yield (
        "`halu audit` and `halu calibrate` read cases, each of which is one question to a [judge](judges.md) with "
        "the `label` that it should get. A file has one case a line, and a filled-in review sheet serves as one too."
    )
    yield code(
        '{"task": "coverage", "point": "Ana lives in Lyon.", "memories": ["Home city: Lyon"], "label": "full"}',
        "json",
    )
    yield table(
        ("`task`", "The case", "Required fields", "Optional fields", "Labels"),
        (case_row(task, model) for task, model in cases._CASES.items()),
    )
    yield (
        f"The best label comes first, and `{cases.WRONG}` stands for any of a task's others. `dialogue` is a list of "
        'objects with `role` and `content`. Any case may also have an `id`, a `user` (the name that "I" stands '
        "for), and a `group` that it shares with the cases of the same session."
    )


def case_row(task, model):
    own = {
        name: field
        for name, field in model.model_fields.items()
        if name not in {"task", *BaseCase.model_fields}
    }
    required = [name for name, field in own.items() if field.is_required()]
    labels = "A [cause](diagnosis.md)" if task == "cause" else listed(LABELS[task])
    optional = (name for name in own if name not in required)
    return f"`{task}`", doc(model).partition("\n\n")[0], listed(required), listed(optional), labels


def any_file():
    yield "## Files as people save them"
    yield details("halu.files")
    true, false = (
        [word for word, means in field_names._FLAGS.items() if means is it] for it in (True, False)
    )
    yield f"A yes-or-no field is true as {listed(true)}. It is false as {listed(false)}."
    yield from map(details, ("halu.text.stamps:parse_time", "halu.files.toml"))
    yield "## Encodings"
    yield details("halu.files.decoding")
    yield "## Limits"
    yield details(limits)
    every = (each for each in vars(limits).values() if isinstance(each, limits.Limit))
    yield table(
        ("Variable", "Default", "What it limits"),
        ((f"`{each.variable}`", f"{each.default} {each.unit}", each.covers) for each in every),
    )


def usual_fields(usual, meanings):
    rows = ((meanings[what][0], listed(names), meanings[what][1]) for what, names in usual.items())
    return table(("What", "Usual fields", "Flag for another"), rows)


def listed(names):
    return ", ".join(f"`{name}`" for name in names)
