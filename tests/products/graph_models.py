"""The scripted LLM behind the real Hindsight, Cognee and Mem0 with its graph.

Each extracts what the user says of themselves, and takes a new place of living to end the last one.
"""

import ast
import json
import re

from llm_server import gives, says
from products.hosted_server import user_lines
from products.model_server import contradicts, facts_in


def reply(value):
    return says(json.dumps(value))


def asked(seen):
    return seen.body["messages"][-1]["content"]


def triple(fact):
    """The relation and the thing in "User lives in Tromso": the last name, or else the last word."""
    words = re.findall(r"[\w']+", fact)[1:]
    thing = next((word for word in reversed(words) if word.istitle()), words[-1])
    return "_".join(words[: words.index(thing)]).replace("'", "").lower() or "mentions", thing


def hindsight(seen):
    if "### New facts" in asked(seen):
        new = re.findall(r"^\s*\[(F\d+)\] (.*?)(?: \(\w+=.*\))?$", asked(seen), re.MULTILINE)
        known = asked(seen).rpartition("### Existing observations")[2].strip()
        known = json.JSONDecoder().raw_decode(known)[0] if known.startswith("[") else []
        return reply({"facts": [_observed(id, fact, known) for id, fact in new], "deletes": []})
    rest = dict.fromkeys(("when", "where", "who", "why"), "N/A") | {"fact_type": "world"}
    return reply({"facts": [{"what": fact, **rest} for fact in facts_in(user_lines(asked(seen)))]})


def _observed(id, fact, known):
    changed = [
        {"observation_id": old["id"], "effect": "changes", "observation_text": old["text"], "text": fact}
        for old in known
        if old["text"] == fact or contradicts(fact, old["text"])
    ]
    new = [] if changed else [fact]
    return {"fact_id": id, "kind": "lasting", "existing": changed, "adds": "yes" if new else "no", "new": new}


def mem0_graph(seen):
    if seen.mode == "tools":
        return _mem0_relations(seen)
    if asked(seen).startswith("Input:"):
        return reply({"facts": facts_in(user_lines(asked(seen)))})
    *known, new = map(ast.literal_eval, re.findall(r"```\n\s*(\[.*\])\n\s*```", asked(seen)))
    events = []
    for fact in new:
        old = [
            row
            for row in (known[-1] if known else ())
            if row["text"] == fact or contradicts(fact, row["text"])
        ]
        event = "ADD" if not old else "NONE" if old[0]["text"] == fact else "UPDATE"
        events.append({"id": old[0]["id"] if old else "new", "text": fact, "event": event})
    return reply({"memory": events})


def _mem0_relations(seen):
    """Mem0 shows this LLM no roles, so it takes what the assistant says of itself for the user's."""
    tool = seen.body["tools"][0]["function"]["name"]
    user = re.search(r"[0-9a-f]{8}-[0-9a-f-]{27}", seen.body["messages"][0]["content"])[0]
    said = re.split(r"Text: |New Information: ", asked(seen))[-1]
    triples = [triple(fact) for fact in facts_in(said.splitlines())]
    if tool == "extract_entities":
        names = [user, *(thing for _, thing in triples)]
        return gives(seen, {"entities": [{"entity": name, "entity_type": "thing"} for name in names]})
    if tool == "delete_graph_memory":
        homes = [thing.lower() for relation, thing in triples if relation == "lives_in"]
        for old in re.findall(r"-- lives_in -- (\w+)", asked(seen)):
            if homes and old not in homes:
                return gives(seen, {"source": user, "relationship": "lives_in", "destination": old})
        return says("Nothing is to be deleted.")
    rows = [{"source": user, "relationship": relation, "destination": thing} for relation, thing in triples]
    return gives(seen, {"entities": rows})


def cognee(seen):
    if "Subject [" in asked(seen):
        return reply(_reviewed(asked(seen)))
    if "response_format" not in seen.body:  # its test of the connection
        return says("Connected.")
    nodes, edges = {}, []
    for fact in facts_in(user_lines(asked(seen))):
        relation, thing = triple(fact)
        for name, description in (("User", "The person who speaks."), (thing, "")):
            nodes[name] = {"id": name, "name": name, "type": "Thing", "description": description}
        ends = {"source_node_id": "User", "target_node_id": thing}
        edges.append({**ends, "relationship_name": relation, "description": fact})
    return reply({"nodes": list(nodes.values()), "edges": edges})


def _reviewed(prompt):
    subjects = re.findall(r"^Subject \[(n\d+)\] (\w+)", prompt, re.MULTILINE)
    homes = set(re.findall(r"\[(r\d+)\] n\d+ --lives_in--> .*\((\d{4}-\d\d-\d\d)", prompt))
    homes = [label for label, _ in sorted(homes, key=lambda home: home[1])]
    conflicts = [
        {
            "about": label,
            "attribute": "lives_in",
            "kind": "time_varying",
            "text": "The user has moved house.",
            "current": homes[-1:],
            "superseded": homes[:-1],
        }
        for label, name in subjects
        if name.lower() == "user" and len(homes) > 1
    ]
    return {"reviewed": [label for label, _ in subjects], "conflicts": conflicts, "drop": []}
