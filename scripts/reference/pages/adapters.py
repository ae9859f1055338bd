import dataclasses
import json
from pathlib import Path

from parts import attribute_docs, code, details, fields, table

from halu.adapters import contract
from halu.checks.system import check, reads
from halu.checks.system.findings import Finding, SystemCheck
from halu.config import DEFAULT_TIMEOUTS
from halu.recording.protocol import MOST_ERRORS_IN_A_ROW
from halu.recording.workers import _MOST_FAILED_USERS_IN_A_ROW
from halu.records.memory import Memory
from halu.records.usage import Usage

OPENAPI = Path(__file__).parents[3] / "docs" / "openapi.json"


def page():
    yield "# The adapter contract"
    yield (
        "An *adapter* is the class through which halu drives a memory system. It needs only the methods `add` and "
        "`search`, and inherits and imports nothing. [Connect a system](../how-to/connect-a-system.md) shows how to "
        "write one, and [Built-in systems](systems.md) lists those that come with halu."
    )
    yield "## Hooks"
    yield hooks()
    yield "## What a hook is given"
    yield details(contract.Session)
    for record in (contract.Session, contract.Message, contract.Question):
        docs = attribute_docs(record)
        rows = [(f"`{field.name}`", docs[field.name]) for field in dataclasses.fields(record)]
        yield table((f"Field of a {record.__name__.lower()}", "Meaning"), rows)
    yield "## What a hook returns"
    yield "### Memories"
    yield details(contract.as_memories)
    yield fields(Memory)
    yield details("halu.adapters.statuses")
    yield "### Usage"
    yield details("halu.adapters.meter")
    yield fields(Usage)
    yield "### The description and `max_k`"
    yield details("halu.adapters.descriptions")
    yield "## Options, secrets and class attributes"
    yield details("halu.adapters.registry")
    yield "## Threads and time-outs"
    yield details("halu.adapters.host")
    yield "`--timeout HOOK=SECONDS` changes a limit. `init` stands for the constructor."
    yield table(
        ("Hook", "Seconds"), [(f"`{hook}`", f"{limit:g}") for hook, limit in DEFAULT_TIMEOUTS.items()]
    )
    yield "## Failures"
    yield details("halu.adapters.failures")
    yield (
        f"A user is given up when one hook has failed {MOST_ERRORS_IN_A_ROW} times in a row. "
        f"After {_MOST_FAILED_USERS_IN_A_ROW} unfinished users in a row, recording stops."
    )
    yield "## An environment of its own"
    yield details("halu.adapters.isolated")
    yield details("halu.adapters.isolated.interpreters")
    yield from http()
    yield from health_check()


def hooks():
    text = details(contract.MemorySystem)
    for hook in contract.REQUIRED_HOOKS + contract.OPTIONAL_HOOKS:
        if f"- `{hook}(" not in text:
            raise ValueError(f"The docstring of MemorySystem does not explain the hook {hook}.")
    return text


def http():
    yield "## The HTTP protocol"
    yield (
        "The system `http` drives a service in any language. `examples/http_server.py` is a working server to copy, "
        "and [openapi.json](../openapi.json) has every field, for a code generator."
    )
    yield code("halu systems check --system http --option url=http://127.0.0.1:8765", "sh")
    yield details("halu.adapters.http")
    yield table(("Call", "Request", "Reply", "About the reply"), calls())
    yield "A field in brackets is optional."
    yield "### Paging"
    yield details("halu.adapters.http:HttpSystem.memories")
    yield details("halu.adapters.http_replies:sign_of_more")
    yield "### Failed requests"
    yield details("halu.adapters.http:HttpSystem._send_once")


def calls():
    api = json.loads(OPENAPI.read_text(encoding="utf-8"))

    def names(body):
        schema = body["content"]["application/json"]["schema"] if body else {}
        required = schema.get("required", ())
        return ", ".join(
            f"`{name}`" if name in required else f"[`{name}`]"
            for name in schema.get("properties", ())
            if name != "usage"
        )

    for path, methods in api["paths"].items():
        for method, call in methods.items():
            reply = call["responses"]["200"]
            yield (
                f"`{method.upper()} {path}`",
                names(call.get("requestBody")),
                names(reply),
                reply["description"],
            )


def health_check():
    probes = {probe.__name__: details(probe) for probe in check._PROBES}
    probes["contract"] = details(check._contract)
    probes |= zip(check._DELETION, details(reads.deletion).split("\n\n"), strict=True)
    yield "## The health check"
    yield details(check)
    yield table(("Probe", "What it looks for"), [(f"`{name}`", probes[name]) for name in check.PROBE_NAMES])
    yield details("halu.checks.system")
    yield "With `--format json`, the check prints one object:"
    yield fields(SystemCheck)
    yield fields(Finding, heading="Field of a finding")
