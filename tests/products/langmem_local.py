"""LangMem itself, with a script in place of its model."""

import json
import re
from contextlib import contextmanager

from llm_server import says
from products.model_server import contradicts, facts_in, serving

SYSTEM = "langmem"


def chat(seen):
    known = {
        text: id
        for id, text in re.findall(
            r"<instance id=(\S+) .*?content\W+(.*?)['\"]\W*</instance>", seen.text, re.S
        )
    }
    calls = []
    for fact in facts_in(re.findall(r"Human Message =+\n\n(.*?)(?=\n\n=|\n</session)", seen.text, re.S)):
        if old := next((id for text, id in known.items() if contradicts(fact, text)), None):
            patch = {"op": "replace", "path": "/content", "value": fact}
            calls.append(("PatchDoc", {"json_doc_id": old, "planned_edits": "Replace.", "patches": [patch]}))
        elif fact not in known:
            calls.append(("Memory", {"content": fact}))
    tool_calls = [
        {
            "id": f"call-{n}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for n, (name, arguments) in enumerate(calls)
    ]
    return says(None, "tool_calls", tool_calls=tool_calls) if calls else says("Nothing new.")


@contextmanager
def serve(tmp_path, monkeypatch):
    with serving(chat, monkeypatch):
        yield {}
