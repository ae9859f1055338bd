"""Compares two gold texts by rule, with no model, so that the gold is the same under every judge.

Both questions are asked strictly. How many words two texts share decides neither: long texts that
differ in one value are different facts.
"""

import re
from dataclasses import dataclass

from halu.text.stamps import split_stamp
from halu.text.words import NEGATIONS, STOP_WORDS, stem, word_set, words


def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, word_set(text)))


# Words that frame a fact without being part of it.
_FRAMING = _stems("""
    express emphasize highlight discuss mention reveal note say said state report share describe dialogue
    conversation currently presently still status condition amount user year old
""")
# Words by which a text takes something back, puts it in the past, or only considers it.
_TURNING = NEGATIONS | _stems("""
    now previously formerly former ex once until anymore instead rather than stop quit quitting left leave gave
    cancel end drop abandon switch change shift replace update move sold sell lost retire resign decrease reduce
    less fewer rarely seldom hardly barely dislike hate avoid against off near outside died late broke divorce
    postpone reschedule reconsider overcome overcame but before
""")
_OTHER_PEOPLE = _stems("""
    mother mom father dad parent sister brother sibling son daughter child children kid wife husband spouse
    partner boyfriend girlfriend friend colleague coworker neighbor neighbour boss manager cousin aunt uncle
    grandmother grandfather niece nephew roommate
""")
_STATES = word_set("based located named called paid")  # end in -ed and are not past
_SAME_MEANING = {
    stem(word): group.split()[0]
    for group in (
        "live reside residence resident based home city location located",
        "work job title occupation profession employer company role position",
        "like love enjoy fond favorite favourite prefer preference",
        "dislike hate detest",
        "income earn earnings salary wage pay paid",
        "month monthly",
        "day daily",
        "week weekly",
        "born birth",
        "name named called",
        "plan intend aim",
        "money usd dollar eur euro gbp yuan rmb cad",
        "1 one", "2 two", "3 three", "4 four", "5 five", "6 six", "7 seven", "8 eight", "9 nine", "10 ten",
    )
    for word in group.split()
}  # fmt: skip

_TAG = re.compile(r"^\s*\[[^\]]{1,30}\]\s*")
_TOKEN = re.compile(r"\d+(?:[.,:]\d+)*|[^\W\d_]+(?:[-'’][^\W\d_]+)*[+#]*|[$€£¥]")
_CHANGE = r"(?:chang|updat|shift|mov|switch|increas|decreas|improv|evolv|transition|relocat|modifi|promot|ro|fe|went)"
_FROM_TO = re.compile(
    rf"\b{_CHANGE}\w*\b(?P<what>[^.;]{{0,50}}?) from (?:\"[^\"]*\"|'.*?'|.+?) to\b", re.IGNORECASE
)
_CHANGED_TO = re.compile(r"\b(?:changed|updated|switched|shifted)\b|\bnow\b", re.IGNORECASE)
_ASIDE_ON_THE_PAST = re.compile(
    r"[,(;] *(?:previously|formerly|(?:up|down) from|instead of)\b[^.;)]*", re.IGNORECASE
)
_LOOKS_BACK = re.compile(
    r"\bused to\b|\bfrom (?:\S+ ){1,5}to\b|(?<!which )(?<!that )(?<!who )\b(?:was|were|had)\b(?! born)",
    re.IGNORECASE,
)
_LONGEST_INSERTION = 3


@dataclass(frozen=True)
class Wording:
    """The terms of a text that carry its fact, in order."""

    terms: tuple[str, ...]
    values: frozenset[str]  # numbers and names
    turns: frozenset[str]  # signs that something is taken back
    past: frozenset[str]  # the terms that end in -ed

    @classmethod
    def of(cls, text: str, user_name: str | None) -> "Wording":
        text = bare(text)
        own_name = set(words(user_name or ""))
        tokens = list(_TOKEN.finditer(text))
        terms: list[str] = []
        values, past = set(), set()
        turns = {match.group().split()[0].lower() for match in _LOOKS_BACK.finditer(text)}
        for match in tokens:
            token = match.group()
            parts = words(token) or ["usd"]  # a currency sign holds no word
            opens_sentence = text[: match.start()].rstrip()[-1:] in ("", ".", "!", "?")
            is_value = token[0].isdigit() or (token[0].isupper() and not opens_sentence and parts != ["i"])
            turns |= {stem(part) for part in parts} & _TURNING
            term = "-".join(map(stem, parts)) + token[len(token.rstrip("+#")) :]
            # "May", the "A" of a blood type and a closing "on" look like stop words but are the point.
            empty = parts[0] in STOP_WORDS and len(parts) == 1 and not is_value and match is not tokens[-1]
            if empty or term in _FRAMING or set(parts) <= own_name:
                continue
            term = _SAME_MEANING.get(term, term)
            if is_value and term != "money":
                values.add(term)
            if token.endswith("ed") and token.lower() not in _STATES:
                past.add(term)
            if terms[-1:] != [term]:
                terms.append(term)
        return cls(tuple(terms), frozenset(values), frozenset(turns), frozenset(past))

    @classmethod
    def of_present(cls, text: str, user_name: str | None) -> "Wording":
        """What the text says is true now: "pay changed from 5 to 6" is read as "pay 6"."""
        text = _ASIDE_ON_THE_PAST.sub("", _FROM_TO.sub(r"\g<what> to", text))
        return cls.of(_CHANGED_TO.sub("", text), user_name)


def bare(text: str) -> str:
    """The text without the time stamp and type tag that a quoted memory may carry."""
    return _TAG.sub("", split_stamp(text)[1])


def only_adds_detail(new: Wording, old: Wording) -> bool:
    """Whether `new` repeats all of `old`, in order and with nothing slipped in that could alter it."""
    if new.turns - old.turns or _puts_in_the_past(new, old) or not old.terms or _about_someone_else(new, old):
        return False
    ends = {position for position, term in enumerate(new.terms) if term == old.terms[0]}
    for wanted in old.terms[1:]:
        ends = {
            position
            for end in ends
            for position in range(end + 1, min(end + 2 + _LONGEST_INSERTION, len(new.terms)))
            if new.terms[position] == wanted and not new.values & set(new.terms[end + 1 : position])
        }
    return bool(ends)


def states(point: Wording, old: Wording) -> bool:
    """Whether a point says what an update's old text says, maybe with more around it or in another order."""
    said, wanted = set(point.terms) - {"money"}, set(old.terms) - {"money"}
    shared = said & wanted
    if not shared or _about_someone_else(point, old) or _about_someone_else(old, point):
        return False
    if _puts_in_the_past(point, old):
        return False
    if said == wanted:
        return True
    if wanted <= said:
        mostly_this = len(wanted) * 3 >= len(said) or set(point.terms[: len(wanted) + 1]) >= wanted
        reordered = len(said) - len(wanted) <= 2 and point.turns <= old.turns and point.values <= old.values
        return (
            len(wanted) > 1
            and mostly_this
            and (reordered or _opens_with(point, old) or only_adds_detail(point, old))
        )
    if point.turns != old.turns:
        return False
    if said <= wanted:
        return len(said) > 1 and len(said) * 3 >= len(wanted) * 2
    return _nothing_swapped(point, old) and len(shared) * 4 >= len(said | wanted) * 3


def _puts_in_the_past(text: Wording, other: Wording) -> bool:
    """Whether `text` says "lived" where `other` says "lives"."""
    return bool(other.terms) and other.terms[0] in text.past - other.past


def _opens_with(point: Wording, old: Wording) -> bool:
    return point.terms[: len(old.terms)] == old.terms


def _about_someone_else(text: Wording, other: Wording) -> bool:
    """Whether `text` names a relative or friend before it comes to anything that `other` says."""
    for term in text.terms:
        if term in other.terms:
            break
        if term in _OTHER_PEOPLE:
            return True
    return False


def _nothing_swapped(one: Wording, other: Wording) -> bool:
    """Each has words that the other lacks, but none stands in the place of one of the other's."""

    def places(text: Wording, rest: Wording) -> set[int]:
        found, shared_so_far = set(), 0
        for term in text.terms:
            if term in rest.terms:
                shared_so_far += 1
            else:
                found.add(shared_so_far)
        return found

    same_values = one.values <= set(other.terms) and other.values <= set(one.terms)
    return same_values and not places(one, other) & places(other, one)
