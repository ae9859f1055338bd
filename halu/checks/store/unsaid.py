"""How likely it is that a user never said a row, where a small judge finds no backing for it.

Such a judge often rejects a fair paraphrase, and is unsure of a wrong amount. So its two readings are weighed with
the row's words. The weights are log odds, most of them rounded from a logistic model of the `dev` stores.
"""

import re
from collections.abc import Iterator

from halu.checks.store.asking import chance_of
from halu.checks.store.attributes import any_of
from halu.checks.store.claims import Claim
from halu.checks.store.turns import SentenceIndex, words_of
from halu.judges.trained.calibration import log_odds
from halu.records.verdicts import Verdict
from halu.text.english.person import others
from halu.text.english.quantities import Quantity
from halu.text.english.values import find_values
from halu.text.english.vocabulary import meaning
from halu.text.words import stem, words

ENOUGH = 0.5  # to report a row
_BASE = -1.6
_FIRST_READING, _CLOSE_READING = -0.65, -0.9  # for each unit of the judge's log odds that it was said
_SUREST = 4.6  # of those
_SAID_IN_PART = -1.0
_WORDS_EVER_USED, _WORDS_IN_THE_EXCERPT = -1.5, -2.2  # if all of the row's are
_NEW_NAME = 1.7
_OTHER_NUMBER = _OTHER_YEAR = 4.0
_SAID_OTHERWISE = 1.7
_MOST_WORDS = 0.6
_NOT_NOW = any_of("I used to|if I (?:had|were|was)")
# Not "I can't imagine", "I suppose" or a dictated "Say I swim". What is supposed ends with its clause.
_SUPPOSING = re.compile(
    r"(?:(?<!\w )\b(?:let['’]s |now |just |please )?(?:imagine|pretend|suppose|assume)(?: that)?"
    r"|\b(?:story|scene|scenario|role-?play)(?: where| in which)"
    r"|\b(?:let['’]s say|hypothetically(?:,? say)?|this role-?play),?)"
    r" (?P<supposed>(?:I|we|my)\b.*?)(?=[,.;?!](?: |$)| and |$)",
    re.IGNORECASE,
)
_OF_A_FICTION = any_of(
    r"stor(?:y|ies)|scen(?:e|ario)|role-?play\w*|(?:pretend|imagin|suppos|hypothetic|ask)\w*"
)


def odds_before_reading(
    claim: Claim, own_words: SentenceIndex, nearest: str, excerpt: str, first: float
) -> float:
    """`nearest` and `excerpt` are the user's words. `first` is the chance that the first reading gave."""
    wanted = words_of(claim.text)
    return (
        _BASE
        + _FIRST_READING * _bounded(first)
        + _WORDS_EVER_USED * sum(map(own_words.has_meaning, wanted)) / (len(wanted) or 1)
        + _WORDS_IN_THE_EXCERPT * _share_in(claim, excerpt)
        + _NEW_NAME * _has_a_new_name(claim, own_words)
        + _OTHER_NUMBER * _has_another_number(claim, nearest, excerpt)
        + _OTHER_YEAR * _has_another_year(claim, nearest, excerpt)
        + _SAID_OTHERWISE * _says_otherwise(claim, nearest)
    )


def odds_after_reading(before: float, verdict: Verdict) -> float:
    return (
        before
        + _CLOSE_READING * _bounded(chance_of("full", verdict))
        + _SAID_IN_PART * (verdict.label == "partial")
    )


def can_be_reported(before: float) -> bool:
    """Whether any verdict could make it a finding."""
    return before - _CLOSE_READING * _SUREST >= ENOUGH


def needs_a_close_reading(claim: Claim, own_words: SentenceIndex, said: str) -> bool:
    """Whether it differs from what was said in a way that a quick reading overlooks."""
    return (
        _has_a_new_name(claim, own_words)
        or _has_another_number(claim, said, said)
        or claim.has_another_value(Claim(said, ()))
        or _is_not_so_now(claim, said)
        or was_only_supposed(claim, said)
    )


def was_only_supposed(claim: Claim, said: str) -> bool:
    """A small judge is sure that a part which the user played is a fact."""
    supposed = " ".join(each["supposed"] for each in _SUPPOSING.finditer(said))
    in_earnest = _SUPPOSING.sub("", said)
    only_there = _share_in(claim, supposed) >= 0.5 > _share_in(claim, in_earnest)
    return only_there and not _OF_A_FICTION.search(claim.text)


def _is_not_so_now(claim: Claim, said: str) -> bool:
    """Whether the row states as a fact what was said of the past, or with an "if"."""
    return bool(claim.present and _NOT_NOW.search(said) and not _NOT_NOW.search(claim.text))


def _has_a_new_name(claim: Claim, own_words: SentenceIndex) -> bool:
    return not all(own_words.has(stem(name)) for name in claim.values.names)


def _has_another_number(claim: Claim, nearest: str, excerpt: str) -> bool:
    """With any unit or none, since people leave it out."""
    return any(_numbers_beyond(claim.text, excerpt)) and any(_numbers_beyond(nearest, claim.text))


def _has_another_year(claim: Claim, nearest: str, excerpt: str) -> bool:
    """Unless an amount was said too, such as "ten years", from which the row's year may follow."""
    said = find_values(nearest)
    ours, theirs, anywhere = (
        {each.first.year for each in values.dates if each.has_year}
        for values in (claim.values, said, find_values(excerpt))
    )
    return bool(ours - anywhere and theirs - ours) and not said.quantities and _share_in(claim, nearest) > 0


def _numbers_beyond(text: str, other: str) -> Iterator[Quantity]:
    theirs, written = find_values(other).quantities, words(other)
    for own in find_values(text).quantities:
        if (
            not any(own.equals(each) or own.number == each.number for each in theirs)
            and f"{own.number:g}" not in written
        ):
            yield own


def _says_otherwise(claim: Claim, nearest: str) -> bool:
    """Most of its words, but of somebody else, as a wish, a past or a denial, or with another date."""
    said = Claim(nearest, ())
    return _share_in(claim, nearest) >= _MOST_WORDS and (
        not others(claim.text) >= others(nearest)
        or (said.is_wish and not claim.is_wish)
        or _is_not_so_now(claim, nearest)
        or said.denies != claim.denies
        or claim.has_another_value(said)
    )


def _share_in(claim: Claim, text: str) -> float:
    wanted = set(map(meaning, words_of(claim.text)))
    return len(wanted.intersection(map(meaning, words_of(text)))) / (len(wanted) or 1)


def _bounded(chance: float) -> float:
    return min(max(log_odds(chance), -_SUREST), _SUREST)
