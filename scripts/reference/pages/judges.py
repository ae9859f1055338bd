import dataclasses
from typing import get_args

from parts import attribute_docs, details, doc, fields, table

from halu.encoders.local import EMBEDDER, ENTAILER
from halu.judges.cases import BaseCase, Case
from halu.judges.llm.instructions import OUR_PROMPTS
from halu.judges.registry import JUDGES
from halu.judges.trained.bases import BASES
from halu.readers.contract import ReaderReply, ReaderRequest
from halu.readers.registry import READERS
from halu.records.verdicts import LABELS, Verdict

CASES = {case.model_fields["task"].default: case for case in get_args(Case)}


def page():
    yield "# Judges and readers"
    yield (
        "A *judge* decides one small question at a time, such as whether some memories state a true fact of the data "
        "set (a *point*). Each such question is a *case*, and the decision is a *verdict*. "
        "[Choose a judge](../how-to/choose-a-judge.md) helps you pick one, [Accuracy](../accuracy.md) says how often "
        "each is right, and [Settings](settings.md) lists their settings."
    )
    yield "## The judges"
    yield each_of(JUDGES, "halu.judges.registry")
    yield "## The five tasks"
    yield table(
        ("Task", "Asks", "Labels, the best first"),
        [(f"`{task}`", doc(case), listed(LABELS[task])) for task, case in CASES.items()],
    )
    yield details("halu.judges.contract:verdicts_on")
    yield "## The trained judges"
    yield details("halu.judges.trained")
    yield "Each task has its own evidence:"
    yield details("halu.judges.trained.pairs")
    yield "### Models"
    yield models()
    yield details("halu.judges.trained.bases")
    yield "### Limits"
    yield details("halu.judges.trained.judge")
    yield details("halu.judges.trained.exact")
    yield "### Fitting to your own labels"
    yield details("halu.judges.fitting")
    yield from llm_judge()
    yield "## The cascade"
    yield details("halu.judges.cascade")
    yield "## The verdict cache"
    yield details("halu.judges.cache")
    yield "## Readers"
    yield each_of(READERS, "halu.readers.registry")
    yield "### The LLM reader"
    yield details("halu.readers.llm")
    yield from your_own()


def llm_judge():
    yield "## The LLM judge"
    yield details("halu.judges.llm")
    yield "### What it sends"
    yield details("halu.judges.llm.batches")
    yield details("halu.judges.llm.request")
    yield "### What it costs"
    yield details("halu.judges.llm.judge:LlmJudge")
    yield "### How a reply is checked"
    yield details("halu.judges.llm.reading")
    yield "### When a reply cannot be used"
    yield details("halu.judges.llm.judge")
    yield "### When the server fails"
    yield details("halu.llm.endpoint")
    yield details("halu.llm.client")
    yield "### A server that cuts prompts"
    yield details("halu.llm.truncation")
    yield "### Your own prompts"
    yield details("halu.judges.llm.instructions")
    files = sorted(file.name for file in OUR_PROMPTS.glob("*.txt"))
    yield f"Copy halu's from `halu/judges/llm/prompts/`: {listed(files)}."


def your_own():
    yield "## A judge of your own"
    yield details("halu.judges.own")
    yield fields(Verdict, heading="Field of a verdict")
    yield "### The fields of a case"
    yield "[Extending](../extending.md) has a whole judge. Every case has its `task`, and these:"
    yield fields(BaseCase)
    for task, case in CASES.items():
        yield fields(case, leave_out=("task", *BaseCase.model_fields), heading=f"Field for `{task}`")
    yield "## A reader of your own"
    yield details("halu.readers.own")
    docs = attribute_docs(ReaderRequest)
    rows = [(f"`{field.name}`", docs[field.name]) for field in dataclasses.fields(ReaderRequest)]
    yield table(("Field of a request", "Meaning"), rows)
    yield fields(ReaderReply, heading="Field of a reply")


def each_of(names, module):
    text = details(module)
    for name in names:
        if f"- `{name}`" not in text:
            raise ValueError(f"The docstring of {module} does not explain {name}.")
    return text


def listed(names):
    return ", ".join(f"`{name}`" for name in names)


def models():
    uses = [
        (BASES["small"], ["local"], "reads first"),
        (ENTAILER, ["local", "local@1"], "reads, and is larger"),
        (EMBEDDER, ["local", "local@1"], "embeds"),
        (BASES["multilingual"], ["multilingual"], "reads, and picks passages"),
    ]
    rows = [(f"`{model.name}`", listed(judges), role, model.megabytes) for model, judges, role in uses]
    return table(("Model", "Judges", "Role", "Download (MB)"), rows)
