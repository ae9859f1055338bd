"""LoCoMo's own score of an answer, which needs no judge."""

import string
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean

from halu.benchmarks.scoring import EvidenceResult
from halu.text.english.abstention import abstains

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_IGNORED = frozenset({"a", "an", "the", "and"})
_DECLINING = ("not mentioned", "no information available")


def score(category: str, response: str, reference: str) -> float:
    if category == "adversarial":
        # The official run offers "not mentioned" as a choice. We ask openly, so any refusal counts.
        said_so = any(phrase in response.lower() for phrase in _DECLINING)
        return float(said_so or (bool(response.strip()) and abstains(response)))
    if category == "multi-hop":
        return fmean(max(f1(given, part) for given in response.split(",")) for part in reference.split(","))
    return f1(response, reference.partition(";")[0] if category == "open-domain" else reference)


def evidence_share(evidence: Sequence[EvidenceResult]) -> float | None:
    delivered = [each.delivered for each in evidence]
    return None if None in delivered else fmean(map(bool, delivered)) if delivered else 1.0


def f1(response: str, reference: str) -> float:
    given, wanted = _tokens(response), _tokens(reference)
    shared = (given & wanted).total()
    return 2 * shared / (given.total() + wanted.total()) if shared else 0.0


def _tokens(text: str) -> Counter[str]:
    words = text.lower().translate(_NO_PUNCTUATION).split()
    return Counter(_stem(word) for word in words if word not in _IGNORED)


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    import Stemmer

    # The official scorer uses NLTK's variant of Porter's rules, which leaves the shortest words alone.
    return word if len(word) <= 2 else str(Stemmer.Stemmer("porter").stemWord(word))
