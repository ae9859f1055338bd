"""What each version of each judge decides.

A pin is never changed. Raise the version, and run `python tests/pins.py` to add the new one's.
"""

import json
from datetime import datetime
from pathlib import Path

from halu.checks.judge.cases import read_cases
from halu.config import JudgeSettings
from halu.files import short_hash
from halu.judges.cases import MemoriesCase, with_dates_in_text
from halu.judges.contract import verdicts_on
from halu.judges.llm.batches import plan_batches
from halu.judges.llm.instructions import Instructions
from halu.judges.llm.request import BatchRequest
from halu.judges.registry import open_judge
from halu.records.memory import Memory

PINS = Path(__file__).parent / "stored" / "pins"
WEIGHTS = "weights"


def cases():
    """By id. Every third one has dated memories."""
    found = {}
    for number, each in enumerate(read_cases([PINS / "cases.jsonl"])):
        found[each.id] = case = each.case
        if isinstance(case, MemoriesCase) and number % 3 == 0:
            timed = (
                Memory(text=text, time=datetime(2025, 3, 1 + n % 28)) for n, text in enumerate(case.memories)
            )
            found[each.id] = case.model_copy(update={"dates": tuple(memory.unstated_day for memory in timed)})
    return found


def verdicts(name, least_confidence=0):
    judge, chosen = open_judge(JudgeSettings(name=name, cache=False)), cases()
    if name != "lexical":  # their models take seconds, and their last digits depend on the processor
        chosen = dict(list(chosen.items())[::5])
    decided = dict(verdicts_on(judge, list(chosen.values())))
    weights = {WEIGHTS: short_hash(judge.describe())} if judge.version > 1 else {}
    return f"{judge.name}@{judge.version}", weights | {
        id: [verdict.label]
        + (
            [verdict.confidence, list(verdict.sources), verdict.on_target, verdict.quote]
            if name == "lexical"
            else []
        )
        for id, verdict in zip(chosen, map(decided.get, range(len(chosen))), strict=True)
        if verdict.confidence is None or verdict.confidence >= least_confidence
    }


def llm_requests():
    """What the model is sent, less the prompts, which go by their own hashes."""
    shown = list(map(with_dates_in_text, cases().values()))
    requests = (BatchRequest([shown[n] for n in batch], Instructions()) for batch in plan_batches(shown))
    return f"llm@{open_judge(JudgeSettings(name='llm:m')).version}", {
        str(number): short_hash([each.messages[1], each.schema.model_json_schema()["required"]])
        for number, each in enumerate(requests)
    }


def pinned(name):
    path = PINS / f"{name}.json"
    assert path.exists(), f"{name} is new: `python tests/pins.py` pins it"
    return json.loads(path.read_text(encoding="utf-8"))


if __name__ == "__main__":
    # In 8 bits, a close call may go the other way on another processor.
    trained = (verdicts(judge, least_confidence=0.8) for judge in ("local", "multilingual"))
    for name, found in (verdicts("lexical"), verdicts("local@1"), *trained, llm_requests()):
        if not (path := PINS / f"{name}.json").exists():
            lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in found.items())
            path.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")
