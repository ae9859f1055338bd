"""Graphiti itself, with a script in place of its model."""

import ast
import json
import re
from contextlib import contextmanager

from llm_server import example, says
from products.model_server import between, contradicts, facts_in, serving

SYSTEM = "graphiti"


def chat(seen):
    prompt = seen.body["messages"][-1]["content"]
    step = STEPS.get(seen.body["response_format"]["json_schema"]["name"])
    return says(json.dumps(step(prompt) if step else example(seen.schema)))


def facts(prompt):
    """Each with the entity that it is about."""
    episode = between(
        prompt.replace("CURRENT_MESSAGE>", "CURRENT MESSAGE>"), "<CURRENT MESSAGE>\n", "</CURRENT"
    )
    found = facts_in(re.findall(r"^.*\(user\): (.*)", episode, re.MULTILINE))
    return {
        fact: (re.findall(r" ([A-Z]\w{3,})", fact) or re.findall(r"\w+", fact)[::-1])[0] for fact in found
    }


def entities(prompt):
    names = dict.fromkeys(["User", *facts(prompt).values()])
    return {"extracted_entities": [{"name": name, "entity_type_id": 0} for name in names]}


def resolutions(prompt):
    known = {
        row["name"]: row["candidate_id"] for row in json.loads(between(prompt, "<EXISTING ENTITIES>\n", "</"))
    }
    return {
        "entity_resolutions": [
            {"id": row["id"], "name": row["name"], "duplicate_candidate_id": known.get(row["name"], -1)}
            for row in json.loads(between(prompt, "<ENTITIES>\n", "</"))
        ]
    }


def edges(prompt):
    edge = {
        "source_entity_name": "User",
        "relation_type": "STATES",
        "valid_at": between(prompt, "<REFERENCE_TIME>\n", "#"),
    }
    return {
        "edges": [
            edge | {"target_entity_name": name, "fact": fact, "invalid_at": end_of(fact)}
            for fact, name in facts(prompt).items()
        ]
    }


def end_of(fact):
    return f"{until[1]}-01-01T00:00:00Z" if (until := re.search(r"until (\d{4})", fact)) else None


def conflicts(prompt):
    new = between(prompt, "<NEW FACT>\n", "</")
    candidates = ast.literal_eval(between(prompt, "<FACT INVALIDATION CANDIDATES>\n", "</"))
    return {
        "duplicate_facts": [],
        "contradicted_facts": [row["idx"] for row in candidates if contradicts(new, row["fact"])],
    }


STEPS = {
    "ExtractedEntities": entities,
    "NodeResolutions": resolutions,
    "ExtractedEdges": edges,
    "EdgeDuplicate": conflicts,
}


@contextmanager
def serve(tmp_path, monkeypatch):
    with serving(chat, monkeypatch):
        yield {}
