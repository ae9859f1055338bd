"""How much the LLM judge sends for a HaluMem result file, counted by a loopback server.

python benchmarks/llm_judge_traffic.py RESULTS.jsonl
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import click

import halu
from halu.api.exchange import import_run
from halu.api.judging import estimate_judging
from halu.config import Config, JudgeSettings

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from llm_server import LlmServer, gives, plain_reply


def finding_fault(seen):
    """Every answer is wrong and no evidence is found, so that each question is followed to its cause."""
    reply = plain_reply(seen)
    for name, item in seen.items.items():
        reply[name]["label"] = {"answer": "omission", "coverage": "none"}.get(
            item["task"], reply[name]["label"]
        )
    return gives(seen, reply)


@click.command(help=__doc__)
@click.argument("results", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(results: Path) -> None:
    print(
        "| | Items | Requests | Prompt characters | With reply schemas | Estimated requests | and characters |"
    )
    print("|---|---|---|---|---|---|---|")
    rounds = {"Batched": None, "The same again, from the cache": None, "`--batch-size 1`": 1}
    with tempfile.TemporaryDirectory() as scratch, LlmServer(then=finding_fault) as server:
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY="", HALU_CACHE_DIR=scratch)
        for number, (name, batch_size) in enumerate(rounds.items()):
            run = import_run(results, out=Path(scratch, str(number)))
            config = Config(judge=JudgeSettings(name="llm:test", batch_size=batch_size))
            estimate = estimate_judging(run, config=config)
            server.seen.clear()
            halu.judge(run, config=config)
            items = sum(len(seen.items) for seen in server.seen)
            characters = sum(len(seen.text) for seen in server.seen)
            schemas = sum(len(json.dumps(seen.schema)) for seen in server.seen)
            sent = (items, len(server.seen), characters, characters + schemas)
            counts = (*sent, estimate.requests, estimate.prompt_characters)
            print(f"| {name} | {' | '.join(f'{count:,}' for count in counts)} |")


if __name__ == "__main__":
    main()
