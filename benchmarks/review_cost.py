"""What about 200 verdicts from `halu review --by llm:MODEL` cost, as a share of judging all with that model.

python benchmarks/review_cost.py RESULTS.jsonl

A loopback server counts four characters as a token. It passes every case, so that the whole run needs the
fewest follow-up verdicts and the share is not flattered.
"""

import os
import sys
import tempfile
from pathlib import Path

import click

import halu
from halu.api.exchange import import_run
from halu.config import Config, JudgeSettings

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from llm_server import LlmServer

STAGES = ("extraction.recall", "extraction.precision", "update.accuracy", "qa.correct")
SAMPLES = {
    ("extraction.recall",): 200,
    ("extraction.precision",): 200,
    ("update.accuracy",): 106,  # most have two verdicts
    ("qa.correct",): 200,
    STAGES: 41,
}


@click.command(help=__doc__)
@click.argument("results", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(results: Path) -> None:
    print("| Judged by the LLM | Verdicts | Requests | Tokens | Share |\n|---|---|---|---|---|")
    config = Config(judge=JudgeSettings(cache=False))
    with tempfile.TemporaryDirectory() as scratch, LlmServer() as server:
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY="", HALU_CACHE_DIR=scratch)

        def show(name: str, tokens: float) -> None:
            verdicts = sum(len(seen.items) for seen in server.seen)
            print(f"| {name} | {verdicts:,} | {len(server.seen):,} | {tokens:,.0f} | {tokens / whole:.1%} |")
            server.seen.clear()

        run = import_run(results, out=Path(scratch, "run"))
        whole = halu.judge(run, "llm:test", config=config).report["cost.judge.tokens"].value
        show("the whole run", whole)
        free = halu.judge(run, "lexical", config=config)
        for number, (metrics, size) in enumerate(SAMPLES.items()):
            out = Path(scratch, f"{number}.csv")
            sheet = halu.review(free, out, metric=metrics, sample=size, by="llm:test")
            show(f"`--sample {size}` of {', '.join(metrics)}", sheet.usage.tokens["test"].total)
        report = halu.report(free, reviews=out)
        print(
            "\nThe last sheet corrects",
            ", ".join(n for n, m in report.metrics.items() if m.corrected and "[" not in n),
        )


if __name__ == "__main__":
    main()
