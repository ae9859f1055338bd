"""The local judges' speed on a HaluMem result file, beside one entailment pass per item.

The baseline embeds every sentence once, takes the three nearest to each claim, and makes one pass.
Models are loaded before the clock starts, and no result is shared between the contestants.

python benchmarks/judge_speed.py RESULTS.jsonl [--every 3]
"""

import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import click
import numpy as np

from halu.api.exchange import import_run
from halu.encoders.local import LocalModels
from halu.judges.cases import AnswerCase, Case, CoverageCase, SupportCase
from halu.judges.contract import verdicts_on
from halu.judges.rules.judge import RulesJudge
from halu.judging.first_round import FirstRound
from halu.records.verdicts import Verdict
from halu.runs.folder import RunFolder
from halu.text.words import sentences


class CountingModels(LocalModels):
    """Counts the entailment passes, and times them."""

    def __init__(self) -> None:
        super().__init__()
        self.pairs: set[tuple[str, str]] = set()
        self.cpu_seconds = 0.0

    def entail(self, pairs):
        self.pairs.update(pairs)
        started = time.process_time()
        chances = super().entail(pairs)
        self.cpu_seconds += time.process_time() - started
        return chances


@click.command(help=__doc__)
@click.argument("results", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--every", type=click.IntRange(1), default=1, help="Take only every Nth session.")
def main(results: Path, every: int) -> None:
    cases = cases_of(results)
    groups = set(list(dict.fromkeys(case.group for case in cases))[::every])
    cases = [case for case in cases if case.group in groups]
    warm = LocalModels()
    warm.embed(["Loading."])
    warm.entail([("Loading.", "Loaded.")])

    print(f"{len(cases)} items. An update that ends a fact counts twice: it also gets a stale verdict.\n")
    print("| Judge | Wall s | CPU s | of it, entailment | Passes | Items/s |\n|---|---|---|---|---|---|")
    local = row("local", len(cases), lambda models: list(verdicts_on(RulesJudge(models), cases)))
    baseline = row("one pass per item", len(cases), lambda models: one_pass_each(cases, models))
    row("lexical (text already parsed)", len(cases), lambda _: list(verdicts_on(RulesJudge(None), cases)))
    wall, cpu = baseline / local
    print(f"\nlocal is {wall:.1f} times as fast by the clock, and {cpu:.1f} times by CPU time.")


def cases_of(results: Path) -> list[Case]:
    with tempfile.TemporaryDirectory() as folder:
        import_run(results, out=Path(folder, "run"))
        found = [
            entry.case()
            for _, items in RunFolder(Path(folder, "run")).recorded()
            for entry in FirstRound(items).entries()
            if entry.key[2] != "context"  # retrieval.recall is not among HaluMem's items
        ]
    return [case for case in found if not isinstance(case, Verdict)]


def row(name: str, items: int, work: Callable[[LocalModels], object]) -> np.ndarray:
    models = CountingModels()
    started = np.array([time.perf_counter(), time.process_time()])
    work(models)
    wall, cpu = spent = np.array([time.perf_counter(), time.process_time()]) - started
    cells = (
        name,
        f"{wall:.0f}",
        f"{cpu:.0f}",
        f"{models.cpu_seconds:.0f}",
        len(models.pairs),
        f"{items / wall:.1f}",
    )
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
    return spent


def one_pass_each(cases: Sequence[Case], models: LocalModels) -> None:
    pairs = []
    for case in cases:
        claim, texts = claim_and_texts(case)
        pieces = [sentence for text in texts for sentence in sentences(text)]
        nearest = np.argsort(-models.embed(pieces) @ models.embed([claim])[0])[:3]
        pairs.append((" ".join(pieces[index] for index in nearest), claim))
    models.entail(pairs)


def claim_and_texts(case: Case) -> tuple[str, Sequence[str]]:
    if isinstance(case, CoverageCase):
        return case.point, case.memories
    if isinstance(case, SupportCase):
        return case.memory, [
            *(turn.content for turn in case.dialogue if turn.role != "assistant"),
            *case.points,
        ]
    if isinstance(case, AnswerCase):
        return f"{case.question} {case.reference}", [case.response]
    return case.new, case.memories


if __name__ == "__main__":
    main()
