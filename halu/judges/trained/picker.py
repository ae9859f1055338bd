"""Chooses the passages that the model reads: those nearest to a claim, and then those that add what it lacks."""

from collections.abc import Callable, Sequence

import numpy as np

from halu.encoders.encoder import Floats
from halu.judges.trained.passages import size
from halu.text.words import keywords

Embed = Callable[[Sequence[str]], Floats]

_EMBEDDED = 24  # passages, the best by shared words
_OPTIONAL = 2  # the last places, which only a passage that is worth reading gets
_NEAR = 0.3  # how far behind the best a passage may be, and still be worth reading for its meaning alone


class Picker:
    def __init__(self, embed: Embed) -> None:
        self._embed = embed

    def nearness(self, claim: str, texts: Sequence[str], embedded: int = _EMBEDDED) -> dict[int, float]:
        """By position, the nearest first. Of many texts, only the likely ones."""
        if not texts:
            return {}
        wanted = _words(claim)
        shares = [len(wanted.intersection(keywords(text))) / (len(wanted) or 1) for text in texts]
        likely = sorted(range(len(texts)), key=lambda n: -shares[n])[:embedded]
        # Nearly every text is about the user, which would make them all look alike.
        vectors = self._embed(
            [text.replace("User", "").strip() for text in (claim, *(texts[n] for n in likely))]
        )
        scores = np.round(vectors[1:] @ vectors[0], 4) + [shares[n] / 2 for n in likely]
        return dict(sorted(zip(likely, scores.tolist(), strict=True), key=lambda pair: -pair[1]))

    def pick(
        self, claim: str, texts: Sequence[str], *, room: int, most: int, embedded: int = _EMBEDDED
    ) -> list[int]:
        """Positions, the best first, of at most `most` texts that fill about `room` bytes."""
        if len(texts) < 2:
            return list(range(len(texts)))
        nearness, wanted = self.nearness(claim, texts, embedded), _words(claim)
        best, lacking, picked = max(nearness.values()), set(wanted), list[int]()
        while nearness and len(picked) < most:
            gains = {n: len(lacking.intersection(keywords(texts[n]))) / (len(wanted) or 1) for n in nearness}
            chosen = max(nearness, key=lambda n: nearness[n] + gains[n] * bool(picked))
            worth_it = nearness.pop(chosen) + 2 * gains[chosen] >= best - _NEAR
            if not picked or ((worth_it or len(picked) < most - _OPTIONAL) and size(texts[chosen]) <= room):
                picked.append(chosen)
                room -= size(texts[chosen])
                lacking.difference_update(keywords(texts[chosen]))
        return picked


def picks_all(texts: Sequence[str], *, room: int, most: int) -> bool:
    """Whether `Picker.pick` takes every text, whatever the claim."""
    return len(texts) <= most - _OPTIONAL and sum(map(size, texts)) <= room


def _words(claim: str) -> set[str]:
    return set(keywords(claim)) - {"user"}
