"""Trains one of the judges' models, and writes its deltas into the package.

python training/train.py small|large|multilingual [--evouna FILE] [--lesson N]
"""

import argparse
import random
import time

import torch
from lessons import english_lessons, multilingual_lessons
from model import Tuned
from safetensors.torch import save_file
from torch.nn import functional

from halu.encoders.local import LocalModels
from halu.encoders.token_vectors import TokenVectors
from halu.encoders.tokenizer import PairTokenizer
from halu.judges.trained.bases import BASES, DELTAS, MOST_TOKENS
from halu.judges.trained.outputs import DECLINES, STATED
from halu.judges.trained.picker import Picker

RECIPES = {
    "small": {"rank": 16, "frozen_layers": 0, "rates": (1e-3, 6e-4, 2.5e-4)},
    "large": {"rank": 8, "frozen_layers": 5, "rates": (7e-4, 4e-4, 2e-4)},
    "multilingual": {"rank": 8, "frozen_layers": 4, "rates": (7e-4, 5e-4)},
}
BATCH = 16
WARM_UP = 0.05
OUTLIER_SAMPLE = 100


def batches(tokenised, rng):
    """Of like length, so that little is padding, in a random order."""
    by_length = sorted(tokenised, key=lambda each: len(each[0]) + rng.uniform(0, 4))
    found = [by_length[start : start + BATCH] for start in range(0, len(by_length), BATCH)]
    rng.shuffle(found)
    return found


def outputs_for(model, batch):
    width = max(len(ids) for ids, _ in batch)
    ids = torch.tensor([ids + [0] * (width - len(ids)) for ids, _ in batch])
    return model(ids, (ids != 0).float())


def loss_of(outputs, examples):
    """The label counts, and whether it is the best one counts once more: most figures rest on that alone."""
    chances = outputs[:, :DECLINES].log_softmax(1)
    right = torch.tensor([[n in each.right for n in range(DECLINES)] for each in examples])
    label = -chances.masked_fill(~right, -1e9).logsumexp(1)
    stated = -torch.where(right[:, STATED], chances[:, STATED], chances[:, STATED + 1 :].logsumexp(1))
    known = torch.tensor([each.declines is not None for each in examples])
    wanted = torch.tensor([float(bool(each.declines)) for each in examples])
    declines = functional.binary_cross_entropy_with_logits(outputs[:, DECLINES], wanted, reduction="none")
    return (label + stated + declines * known).mean() / 2


def train(model, tokenised, rate):
    steps = batches(tokenised, random.Random(0))
    optimiser = torch.optim.AdamW(model.parameters(), rate, weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (WARM_UP * len(steps)), 1 - step / len(steps))
    )
    start, recent = time.monotonic(), []
    for step, batch in enumerate(steps, 1):
        loss = loss_of(outputs_for(model, batch), [example for _, example in batch])
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        recent.append(loss.item())
        if step % 50 == 0:
            minutes = (time.monotonic() - start) / 60
            print(
                f"step {step} of {len(steps)}: loss {sum(recent[-50:]) / 50:.3f}, {minutes:.1f} min",
                flush=True,
            )


def find_outliers(model, tokenised):
    model.eval()
    with torch.no_grad():
        for example in random.Random(0).sample(tokenised, OUTLIER_SAMPLE):
            outputs_for(model, [example])
    model.train()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=RECIPES)
    parser.add_argument("--evouna", help="EVOUNA's answers as a gzipped case file")
    parser.add_argument("--lesson", type=int, help="only this one, going on from the deltas in the package")
    given = parser.parse_args()

    base, recipe, deltas = BASES[given.model], RECIPES[given.model], DELTAS / f"{given.model}.safetensors"
    if given.model == "multilingual":
        lessons = multilingual_lessons(Picker(TokenVectors(base).embed))
    else:
        lessons = english_lessons(Picker(LocalModels().embed), given.evouna)
    tokens = PairTokenizer(base.file("tokenizer.json"), MOST_TOKENS)
    torch.manual_seed(0)
    model = Tuned(base, recipe["rank"], recipe["frozen_layers"])
    for number, (lesson, rate) in enumerate(zip(lessons, recipe["rates"], strict=True), 1):
        if given.lesson in (None, number):
            if number > 1:
                model.restore(deltas)
            tokenised = [(tokens(*example.texts), example) for example in lesson()]
            count = sum(len(ids) for ids, _ in tokenised)
            print(f"lesson {number}: {len(tokenised):,} pairs, {count:,} tokens", flush=True)
            train(model, tokenised, rate)
            find_outliers(model, tokenised)
            save_file(model.shipped(), deltas)


if __name__ == "__main__":
    main()
