"""LoCoMo's own score of an answer, which needs no judge.

`locomo.f1` is the mean of these scores, where F1 measures the overlap in words of the answer and the reference:

| Category | `type` | Score |
|---|---|---|
| 1 | `multi-hop` | Each comma-separated part of the reference gets its best F1, and those are averaged |
| 2 | `temporal` | F1 |
| 3 | `open-domain` | F1 against the reference up to its first `;` |
| 4 | `single-hop` | F1 |
| 5 | `adversarial` | 1 if the answer declines. `adversarial_answer` is never used |

`locomo.evidence_recall` gives credit for each cited turn, and 1 to a question that cites none. `retrieval.recall`
asks for all of the turns, and skips such questions.

halu differs from the official scorer in these ways:

- Officially, category 5 is a choice between the trap and "not mentioned". halu asks it openly, and any refusal
  scores 1.
- Officially, a temporal question comes with a hint to use the dates. halu asks every question as it is written.
- halu stems words with Snowball's Porter stemmer and not NLTK's variant, which changes an answer's F1 only rarely.
- The official evidence recall goes by turn ids, counts category 5, and is 1 when no retrieval was recorded. halu's
  goes by the delivered text, leaves out category 5, and is 0 when a search failed.
- There is no official judge. `qa.*` comes from halu's, and cannot be compared with papers that use their own.
"""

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
