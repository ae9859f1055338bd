"""What several test modules share: the example data, the command line, and small memory systems."""

import json
import sys
from collections import defaultdict
from pathlib import Path

from forked import run_forked

import halu

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "datasets" / "example.jsonl"
MY_MEMORY = f"{ROOT / 'examples' / 'my_memory.py'}:MyMemory"


def command_line(*arguments):
    return [sys.executable, "-m", "halu", *map(str, arguments)]


def cli(*arguments, expect=0):
    """Runs the real command in its own process. No outcome may end in a traceback."""
    done = run_forked([str(argument) for argument in arguments])
    assert done.returncode == expect, done.stdout + done.stderr
    assert "--debug" in arguments or "Traceback" not in done.stderr
    return done


def run(system, dataset=EXAMPLE, out="run", **settings):
    return halu.run(dataset, system, out=out, **{"judge": "lexical", **settings})


def values(report):
    """The figures that must not depend on timing."""
    return {name: metric.value for name, metric in report.metrics.items() if not name.startswith("latency.")}


def write_lines(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return Path(path)


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines() if line.strip()]


class Notes:
    """Keeps every sentence of the user's, undated, and returns the latest ones for any query."""

    def __init__(self):
        self.notes = defaultdict(list)

    def made_from(self, session):
        said = (message.content for message in session.messages if message.role == "user")
        return [sentence for content in said for sentence in content.replace(". ", ".\n").splitlines()]

    def add(self, user, session):
        made = self.made_from(session)
        self.notes[user] += made
        return made

    def search(self, user, query, k):
        return self.notes[user][::-1][:k]


def halumem_point(text, *old, index=1, source="secondary"):
    return {
        "index": index,
        "memory_content": text,
        "memory_type": "Persona Memory",
        "memory_source": source,
        "is_update": str(bool(old)),
        "original_memories": list(old),
        "importance": 0.5,
    }


def halumem_user(*sessions_of_points, uuid="u-1"):
    sessions = [
        {
            "start_time": f"Mar {number:02}, 2025, 09:00:00",
            "end_time": f"Mar {number:02}, 2025, 10:00:00",
            "dialogue": [{"role": "user", "content": point["memory_content"]} for point in points],
            "memory_points": [point | {"index": index} for index, point in enumerate(points, 1)],
        }
        for number, points in enumerate(sessions_of_points, 1)
    ]
    return {"uuid": uuid, "persona_info": "Name: Ana Weiss; Gender: Female", "sessions": sessions}
