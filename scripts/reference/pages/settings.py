import json
import re
from pathlib import Path

from parts import attribute_docs, code, doc, fields, table
from pydantic_core import to_jsonable_python

import halu
from halu.cli import halu as main
from halu.config import GateSettings, JudgeSettings, Price, RunSettings

EXAMPLE = """\
[run]
dataset = "synthetic:medium"
system = "mine.py:MyMemory"
users = 5

[judge]
name = "local"

[gate]
baseline = "halu-baseline.json"
max_drop = { "update.accuracy" = 0.05 }
max = { "latency.search.p95" = 0.8 }

[prices]
"gpt-4o-mini" = { input = 0.15, output = 0.60 }
credits = { unit = 0.002 }"""

VARIABLES = {
    "OPENAI_API_KEY OPENAI_BASE_URL": "The key and the address of the LLM endpoint.",
    "HF_HOME HF_ENDPOINT": "The folder of the local models, and a mirror to download them from.",
    "NO_COLOR": "Turns colour off.",
    "HALU_CACHE_DIR": "The folder of the verdict cache and of fetched data sets.",
    "HALU_LLM_TIMEOUT": "The seconds that one reply of an LLM may take.",
    "HALU_HTTP_TOKEN": "The bearer token of the `http` adapter.",
    "HALU_PROCESSES": "The most processes that judge at once.",
    "HALU_CLUSTER_WAIT": "The seconds to wait for a cluster's workers or scheduler.",
    "HALU_MAX_LINE_MB HALU_MAX_CELL_MB HALU_MAX_DEPTH HALU_MAX_UNPACKED_MB": "[Limits on input files](inputs.md).",
}


def page():
    yield "# halu.toml"
    yield (
        "halu reads `halu.toml` from the current folder, or the file that `--config` names. A flag overrides it, and "
        "an unknown key is an error. Paths start from the current folder. [A study file](commands.md#halu-study) "
        "has two more kinds of table."
    )
    yield code(EXAMPLE, "toml")
    for name, model in (("run", RunSettings), ("judge", JudgeSettings), ("gate", GateSettings)):
        yield f"## `[{name}]`"
        yield table(("Key", "Default", "Meaning"), keys(model, main.commands[name]))
    yield "## `[prices]`"
    yield doc(Price)
    yield fields(Price, heading="Key")
    yield "## Environment variables"
    source = "".join(file.read_text(encoding="utf-8") for file in Path(halu.__file__).parent.rglob("*.py"))
    if missing := set(re.findall(r'"(HALU_\w+)"', source)).difference(" ".join(VARIABLES).split()):
        raise ValueError(f"Say what these are for: {sorted(missing)}")
    rows = [(", ".join(f"`{name}`" for name in names.split()), text) for names, text in VARIABLES.items()]
    yield table(("Variable", "Meaning"), rows)


def keys(model, command):
    """A key means what the flag of its name does, unless its own docstring says more."""
    flags = {flag: each.help for each in command.params for flag in each.opts if flag.startswith("--")}
    docs = attribute_docs(model)
    for name, field in model.model_fields.items():
        meaning = docs.get(name) or flags[f"--{name.replace('_', '-')}"]
        if field.default in (None, (), {}):
            yield f"`{name}`", "", meaning
        else:
            yield (
                f"`{name}`",
                f"`{json.dumps(to_jsonable_python(field.default))}`",
                meaning.partition(" [")[0],
            )
