"""Mem0 itself, with a script in place of its extractor."""

import json
import re
from contextlib import contextmanager

from llm_server import says
from products.model_server import between, facts_in, serving

SYSTEM = "mem0"


def chat(seen):
    dialogue = between(seen.body["messages"][-1]["content"], "## New Messages", "## Observation Date")
    facts = facts_in(re.findall(r"^user: (.*)", dialogue, re.MULTILINE))
    return says(json.dumps({"memory": [{"text": fact} for fact in facts]}))


@contextmanager
def serve(tmp_path, monkeypatch):
    with serving(chat, monkeypatch):
        yield {}
