"""Memories, turns and points in any style, read as third-person sentences that can be compared."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache

from halu.text.notation import VERBS, as_prose
from halu.text.person import USER, last_person, likely_user, others, split_speaker, third_person
from halu.text.stamps import split_stamp
from halu.text.tense import clauses, split_tenses
from halu.text.values import find_values, is_negated
from halu.text.vocabulary import DENIALS, FILLER, meaning
from halu.text.words import STOP_WORDS, sentences, words

_LONGEST = 600  # characters; text with no full stops is cut into pieces, to bound the cost of a pass
_PIECE = re.compile(rf"\S.{{0,{_LONGEST}}}(?=\s|$)|\S{{1,{_LONGEST}}}", re.DOTALL)
_ALTERS = ("changed", "increased", "decreased", "improved", "moved", "dropped", "shifted", "evolved")
_PRONOUN = re.compile(r"^(?:(?:He|She)\b|(His|Her)\b)")


@dataclass(frozen=True)
class Statement:
    text: str  # in the third person, with the user as `User`
    quote: str = ""  # as it was written
    stamp: datetime | None = None
    speaker: str | None = None

    @cached_property
    def terms(self) -> Mapping[str, float]:
        return weighted_terms(self.text)

    @cached_property
    def now(self) -> str:
        """The part of it that is worded as true now."""
        return split_tenses(self.text).now

    @cached_property
    def people(self) -> frozenset[str]:
        """Whom it is about, if not the user."""
        by_another = self.speaker not in (None, USER, "assistant") and self.text.startswith(str(self.speaker))
        if by_another and USER not in self.text:
            return frozenset({meaning(self.text.split()[0].lower().removesuffix("'s"))})
        return subject_of(self.text)

    @property
    def asks(self) -> bool:
        return self.text.endswith("?")

    def share_in(self, terms: Iterable[str]) -> float:
        """How much of this statement, by weight, those terms cover."""
        total = sum(self.terms.values())
        return sum(self.terms[term] for term in self.terms.keys() & terms) / total if total else 0.0

    def clause_about(self, other: "Statement") -> str:
        """The clause that shares most with the other statement. A "not" elsewhere does not bear on it."""
        return max(clauses(self.text), key=lambda clause: other.share_in(weighted_terms(clause)), default="")


@lru_cache(maxsize=20_000)
def read(text: str, user: str | None, speaker: str | None = None) -> tuple[Statement, ...]:
    """The sentences of a memory or a turn."""
    found: list[Statement] = []
    stamp, who, antecedent = None, speaker, None
    for line in [text] if text.lstrip().startswith("{") else text.splitlines():
        line_stamp, line = split_stamp(line)
        line_speaker, line = split_speaker(line, user)
        stamp, who = line_stamp or stamp, line_speaker or who
        prose = as_prose(line)
        for sentence in (piece for whole in sentences(prose) for piece in _PIECE.findall(whole)):
            said = third_person(sentence, user, who)
            # "He" is whoever was last brought up. A note about the user may open with it too.
            if (antecedent or who is None) and (pronoun := _PRONOUN.match(said)):
                said = (antecedent or USER) + ("'s" if pronoun[1] else "") + said[pronoun.end() :]
            antecedent = last_person(said) or antecedent
            found.append(
                Statement(said, sentence if sentence in line else line.strip()[:_LONGEST], stamp, who)
            )
    return tuple(found)


def read_whole(text: str, user: str | None) -> Statement:
    """A point, as one statement however many sentences it has."""
    return Statement(" ".join(each.text for each in read(text, user)), text)


def user_of(named: str | None, *points: str) -> str | None:
    return named or next(filter(None, (likely_user(split_stamp(point)[1]) for point in points)), None)


@lru_cache(maxsize=50_000)
def weighted_terms(text: str) -> Mapping[str, float]:
    """What carries the meaning, in order, and how much. Numbers and dates are spelt one way."""
    values = find_values(text)
    terms = {}
    for word in words(values.rest):
        if word not in STOP_WORDS and word != "user":
            term = meaning(word)
            terms[term] = 0.25 if term in FILLER else 1.5 if word in values.names else 1.0
    terms |= {f"#{amount.number:g}": 1.5 for amount in values.quantities}
    terms |= {
        f"@{date.first:%m-%d}" if date.days < 300 else f"@{date.first.year}": 1.0 for date in values.dates
    }
    return terms


def subject_of(clause: str) -> frozenset[str]:
    """ "sister" in "User's sister sings", and nobody in "User has a sister" or "User's job is nursing"."""
    words_of_clause = [word.strip(".,!") for word in clause.split()]
    first, second, third = [*words_of_clause, "", "", ""][:3]
    if USER in words_of_clause:
        return frozenset()
    if re.match(r"(?i)s?he\b", first):
        return frozenset({"somebody"})
    acts = third in VERBS - {"is", "was", "has", "had", "went"} or (
        third.endswith("ed") and third not in _ALTERS
    )
    if first in (f"{USER}'s", f"{USER}’s") and acts:
        return frozenset({meaning(second.lower())})
    return frozenset(map(meaning, others(f"{first} {second} {third}")))


def about_someone_else(claim: Statement, statement: Statement) -> bool:
    clause = statement.clause_about(claim)
    theirs = subject_of(clause) or (frozenset() if clause.startswith(USER) else statement.people)
    if claim.people:
        return bool(theirs - claim.terms.keys() - {"somebody"}) or (
            statement.text.startswith(f"{USER} ")
            and bool(others(claim.text))
            and not claim.people & statement.terms.keys()
        )
    return bool(theirs - claim.terms.keys())


def denies(clause: str) -> bool:
    """Whether it is negative, by "not" or by a word such as "dislikes"."""
    return is_negated(clause) or any(term in DENIALS and term != "not" for term in weighted_terms(clause))


def same_words(one: str, other: str) -> bool:
    """Whether two texts differ in nothing but a time stamp, case and spacing."""
    return _bare(one) == _bare(other)


@lru_cache(maxsize=20_000)
def _bare(text: str) -> str:
    return " ".join(split_stamp(text)[1].casefold().split()).rstrip(".")
