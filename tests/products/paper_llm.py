"""A scripted LLM for A-Mem, MemoryOS and LightMem. It tells their requests apart by what they ask for."""

import json
import re

from llm_server import gives, says

from halu.text.english.person import third_person
from halu.text.words import sentences


def a_mem(seen):
    if "should_evolve" not in seen.schema["properties"]:
        return gives(seen, {"keywords": ["life"], "context": "Small talk", "tags": ["personal"]})
    evolution = {
        "should_evolve": True,
        "actions": ["strengthen", "update_neighbor"],
        "suggested_connections": ["0"],
        "tags_to_update": ["linked"],
        "new_context_neighborhood": ["More small talk"],
        "new_tags_neighborhood": [["evolved"]],
    }
    return gives(seen, evolution)


def memoryos(seen):
    task, text = (message["content"] for message in seen.body["messages"])
    if "continuity detector" in task:
        return says("true")
    if "meta-summary" in task:
        return says("Small talk.")
    if "dialogue topics" in task:
        said = re.sub(r"User: |Assistant: |Noted\.|Thanks, noted\.", "", text.partition("content:\n")[2])
        return says(json.dumps([{"theme": "Life", "keywords": [], "content": said}]))
    if "knowledge extraction" in task:
        turns = re.findall(r"^User: (?:\w+: )?(.*) \(Timestamp", text, re.MULTILINE)
        said = [each for turn in turns for each in sentences(turn) if each.startswith(("I ", "My "))]
        facts = "\n".join(f"- {third_person(each, None)}" for each in said)
        return says(f"【User Private Data】\n{facts}\n【Assistant Knowledge】\n- Assistant took notes")
    return says("Openness ( High ): talks freely about their own life.")


def lightmem(seen):
    text = seen.body["messages"][-1]["content"]
    if is_update(seen):
        target, _, newer = text.partition("Candidate memories:")
        if "live" in target and "live" in newer:
            return says(json.dumps({"action": "delete"}))
        if "oboe" in target:
            return says(json.dumps({"action": "update", "new_memory": "User plays the oboe in a band."}))
        return says(json.dumps({"action": "ignore"}))
    turns = re.findall(r"^\[.*?\] (\d+)\.(.+?): (.+)", text, re.MULTILINE)
    facts = [{"source_id": int(number), "fact": f"{who}: {said}"} for number, who, said in turns]
    return says(json.dumps({"data": facts}))


def is_update(seen):
    return seen.body["messages"][-1]["content"].startswith("Target memory:")


SCRIPTS = {"a-mem": a_mem, "memoryos": memoryos, "lightmem": lightmem}
