"""HotpotQA's own scores of an answer, which need no judge."""

import re
import string
from collections import Counter

from halu.text.english.abstention import final_answer

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:an?|the)\b")
_ALL_OR_NOTHING = (["yes"], ["no"], ["noanswer"])


def exact_match(response: str, reference: str) -> bool:
    # A reference such as "The The" has no words left, and a failed answer must not equal it.
    return bool(response.strip()) and _words(final_answer(response)) == _words(reference)


def f1(response: str, reference: str) -> float:
    given, wanted = _words(final_answer(response)), _words(reference)
    if given != wanted and (given in _ALL_OR_NOTHING or wanted in _ALL_OR_NOTHING):
        return 0.0
    shared = (Counter(given) & Counter(wanted)).total()
    return 2 * shared / (len(given) + len(wanted)) if shared else 0.0


def _words(text: str) -> list[str]:
    return _ARTICLE.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()
