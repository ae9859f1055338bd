"""Whether text is English, which is all that the `local` and `lexical` judges read."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from halu.text.words import NEGATIONS, STOP_WORDS, word_set, words

# Left out are those that are also common in other languages: Spanish "a", German "in", Dutch "is".
_ENGLISH = (STOP_WORDS | NEGATIONS) - word_set(
    "a an am as do he i in is me my no of on so to was we will also her for at over"
)
_FOREIGN = word_set("""
    el los las que por una con del es en y de la le les des est et une je pas dans pour der die das und ich
    ist nicht mit ein eine zu het een van ik niet il che di non sono não uma em para och att jag og jeg
    się nie jest bir ve bu yang dan saya
    su sus al se un lo tiene vive desde usuario usuaria ahora ya mi pero como cuando hat von bei im auf für den dem
    einen einem einer seit jetzt aus nach wohnt sie sein seine ihr ihre wie auch au du sur avec elle qui ne sa
    della nel ha è da na tem mora os mehr kein keine keinen oft wird sind sich bin habe
    mein meine zum zur vom um nur noch
""")
_NAME = re.compile(r"\b[A-ZÀ-Þ][\w'’-]*(?: (?:de|del|la|los|van|von|der|da|di|al|el|le|du)(?= [A-ZÀ-Þ]))*")
_SAMPLED = 300  # characters of a text


class _Signs(NamedTuple):
    letters: int
    other_script: int
    english: frozenset[str]
    foreign: frozenset[str]


def all_english(*sides: Iterable[str]) -> bool:
    """True unless one of these sets of texts, or all together, show otherwise. So terse notes pass."""
    signs = [list(map(_signs, side)) for side in sides]
    return not any(map(_is_foreign, (*signs, list(chain(*signs)))))


def _is_foreign(signs: Sequence[_Signs]) -> bool:
    if 3 * sum(each.other_script for each in signs) > sum(each.letters for each in signs):
        return True
    english, foreign = (
        set(chain(*(each.english for each in signs))),
        set(chain(*(each.foreign for each in signs))),
    )
    # An accent counts for half, since an English note may well have a "café".
    weight = (len(foreign) + len(foreign & _FOREIGN)) / 2
    return weight >= 2 and weight > len(english) + bool(english)


@lru_cache(maxsize=8_000)
def _signs(text: str) -> _Signs:
    is_cut_in_a_word = len(text) > _SAMPLED and text[_SAMPLED - 1 : _SAMPLED + 1].isalnum()
    found = words(text := text[:_SAMPLED])
    letters, english = sum(map(len, found)), _ENGLISH.intersection(found)
    if text.isascii() and _FOREIGN.isdisjoint(found):  # most text
        return _Signs(letters, 0, english, frozenset())
    whole = words(_NAME.sub("", text))[
        : -1 if is_cut_in_a_word else None
    ]  # the "se" of "secret" is no Spanish
    foreign = frozenset(word for word in whole if word in _FOREIGN or not word.isascii())
    return _Signs(letters, sum(letter > "\u024f" for word in found for letter in word), english, foreign)
