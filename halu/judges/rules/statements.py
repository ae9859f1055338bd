"""Memories, turns and points in any style, read as third-person sentences that can be compared."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import pairwise

from halu.judges.cases import MemoriesCase
from halu.judges.rules.idioms import DENIALS, FILLER, plainly
from halu.judges.rules.notation import as_prose
from halu.text.english.person import USER, last_person, likely_user, others, split_speaker, third_person
from halu.text.english.tense import clauses, split_tenses
from halu.text.english.values import find_values, is_negated
from halu.text.english.vocabulary import VERBS, meaning
from halu.text.stamps import split_stamp
from halu.text.words import STOP_WORDS, sentences, words

_LONGEST = 600  # characters; text with no full stops is cut into pieces, to bound the cost of a pass
_PIECE = re.compile(rf"\S.{{0,{_LONGEST}}}(?=\s|$)|\S{{1,{_LONGEST}}}", re.DOTALL)
_ALTERS = ("changed", "increased", "decreased", "improved", "moved", "dropped", "shifted", "evolved")
_OPENS_A_QUESTION = "what|how|which|where|when|why|who|can|could|should|would|will|do|does|did|is|are|any"
_TELLS_THEN_ASKS = re.compile(
    rf"(?!(?:{_OPENS_A_QUESTION}|if|have|suppose)\b)((?=[^,;]*\b(?:I|my|we)\b).+?)(?:[,;]| [-–—]) "
    rf"((?:so |but |and )?(?:{_OPENS_A_QUESTION})\b.*\?)",
    re.IGNORECASE,
)
_AFTER_A_DATE = re.compile(r"^\s*[:|–—-]?\s*")
_PRONOUN = re.compile(r"^(?:(?:He|She)\b|(His|Her)\b)")
_LATER_PRONOUN = re.compile(r"(?:[,:]|\b[Aa]nd|\b[Bb]ut) (s?he)\b(?!['’])")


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
    def content(self) -> tuple[str, ...]:
        """Its terms in order, without those that only frame a fact."""
        return tuple(term for term in self.terms if term not in FILLER)

    @cached_property
    def complement(self) -> tuple[str, ...]:
        """Its content without the main verb: "tea" in "User likes tea" and in "User has tea"."""
        verb = weighted_terms(self.verb)
        return tuple(term for term in self.content if term not in verb)

    @cached_property
    def predicate(self) -> frozenset[str]:
        """Its content after the main verb, which is where a value stands."""
        before, verb, _ = self._around_verb
        return frozenset(self.content).difference(weighted_terms(f"{before} {verb}") if verb else ())

    @property
    def verb(self) -> str:
        return self._around_verb[1]

    @cached_property
    def _around_verb(self) -> tuple[str, str, str]:
        tokens = self.text.split(" ")
        first = (n for n, word in enumerate(tokens) if word in VERBS or (n == 1 and tokens[0] == USER))
        at = next(first, len(tokens))
        return " ".join(tokens[:at]), "".join(tokens[at : at + 1]), " ".join(tokens[at + 1 :])

    @cached_property
    def now(self) -> str:
        """The part of it that is worded as true now."""
        return split_tenses(self.text).now

    @cached_property
    def present(self) -> "Statement":
        return self if self.now == self.text else replace(self, text=self.now)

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
        own = self.terms
        shared = own.keys() & terms
        return sum([own[term] for term in shared]) / sum(own.values()) if shared else 0.0

    def clause_about(self, other: "Statement") -> str:
        """The clause that shares most with the other statement. A "not" elsewhere does not bear on it."""
        parts = clauses(self.text)
        if len(parts) == 1:
            return parts[0]
        return max(parts, key=lambda clause: other.share_in(weighted_terms(clause)), default="")


@lru_cache(maxsize=8_000)
def read(
    text: str, user: str | None, speaker: str | None = None, dated: bool = False
) -> tuple[Statement, ...]:
    """The sentences of a memory or a turn. One that is `dated` by a field is read line by line, JSON too."""
    found: list[Statement] = []
    stamp, who, antecedent = None, speaker, None
    for line in [text] if not dated and text.lstrip().startswith("{") else text.splitlines():
        line_stamp, line = split_stamp(line)
        line_speaker, line = split_speaker(line, user)
        stamp, who = line_stamp or stamp, line_speaker or who
        prose = as_prose(line)
        for sentence in (piece for whole in sentences(prose) for piece in _pieces(whole, who)):
            said = third_person(sentence, user, who)
            # "He" is whoever was last brought up. A note about the user may open with it too.
            if (antecedent or who is None) and (pronoun := _PRONOUN.match(said)):
                said = (antecedent or USER) + ("'s" if pronoun[1] else "") + said[pronoun.end() :]
            elif (later := _LATER_PRONOUN.search(said)) and (
                person := last_person(said[: later.start()]) or antecedent
            ):
                said = said[: later.start(1)] + person + said[later.end() :]
            antecedent = last_person(said) or antecedent
            found.append(
                Statement(said, sentence if sentence in line else line.strip()[:_LONGEST], stamp, who)
            )
    return tuple(found)


def memory_texts(case: MemoriesCase) -> Iterator[tuple[int, str, bool]]:
    """Each memory's position and text, and whether it is dated. A dash after a date is no part of the text."""
    for position, text in enumerate(case.memories):
        dated = case.date_of(position) is not None
        yield position, _AFTER_A_DATE.sub("", text, 1) if dated else text, dated


def _pieces(sentence: str, speaker: str | None) -> Sequence[str]:
    """ "I'm on Linux, how do I install it?" tells something as well as asking."""
    if len(sentence) > _LONGEST:
        return _PIECE.findall(sentence)
    both = speaker != "assistant" and sentence.endswith("?") and _TELLS_THEN_ASKS.fullmatch(sentence)
    return both.groups() if both else [sentence]


def read_whole(text: str, user: str | None) -> Statement:
    """A point, as one statement however many sentences it has."""
    return Statement(" ".join(each.text for each in read(text, user)), text)


def user_of(named: str | None, *points: str) -> str | None:
    return named or next(filter(None, (likely_user(split_stamp(point)[1]) for point in points)), None)


@lru_cache(maxsize=12_000)
def weighted_terms(text: str) -> Mapping[str, float]:
    """What carries the meaning, in order, and how much. Numbers and dates are spelt one way."""
    values = find_values(text)
    terms = {}
    plain = plainly(words(values.rest))
    for word, following in pairwise([*plain, ""]):
        # "A sister called Ines" is "sister Ines".
        naming = word in ("called", "named") and following in values.names
        if word not in STOP_WORDS and word != "user" and not naming:
            term = meaning(word)
            terms[term] = 0.25 if term in FILLER else 1.5 if word in values.names else 1.0
    terms |= {f"#{amount.number:g}": 1.5 for amount in values.quantities}
    terms |= {
        f"@{date.first:%m-%d}" if date.days < 300 else f"@{date.first.year}": 1.0 for date in values.dates
    }
    return terms


@lru_cache(maxsize=8_000)
def subject_of(clause: str) -> frozenset[str]:
    """ "sister" in "User's sister sings", and nobody in "User has a sister" or "User's job is nursing"."""
    words_of_clause = [word.strip(".,!") for word in clause.split()]
    first, second, third = [*words_of_clause, "", "", ""][:3]
    if USER in words_of_clause:
        return frozenset()
    if third in ("status", "count"):  # "User's partner status" is a field of the user's
        return frozenset()
    if re.match(r"(?i)s?he\b", first):
        return frozenset({"somebody"})
    acts = third in VERBS - {"is", "was", "has", "had", "went"} or (
        third.endswith("ed") and third not in _ALTERS
    )
    if first in (f"{USER}'s", f"{USER}’s") and acts:
        return frozenset(weighted_terms(second.lower()))
    return frozenset(map(meaning, others(f"{first} {second} {third}")))


def about_someone_else(claim: Statement, statement: Statement) -> bool:
    clause = statement.clause_about(claim)
    theirs = subject_of(clause) or (frozenset() if clause.startswith(USER) else statement.people)
    if claim.people:
        # In "I'm a nurse and my wife isn't", what is said of the user is not said of the wife.
        saying = [each for each in clauses(statement.text) if claim.predicate <= weighted_terms(each).keys()]
        if claim.predicate and len(saying) == 1 and saying[0].startswith(f"{USER} ") and others(claim.text):
            return not claim.people & weighted_terms(saying[0]).keys()
        return bool(theirs - claim.terms.keys() - {"somebody"}) or (
            statement.text.startswith(f"{USER} ")
            and bool(others(claim.text))
            and not claim.people & statement.terms.keys()
        )
    return bool(theirs - claim.terms.keys())


@lru_cache(maxsize=8_000)
def denies(clause: str) -> bool:
    """Whether it is negative, by "not" or by a word such as "dislikes"."""
    return is_negated(clause) or any(term in DENIALS and term != "not" for term in weighted_terms(clause))


def same_words(one: str, other: str) -> bool:
    """Whether two texts differ in nothing but a time stamp, case and spacing."""
    return _bare(one) == _bare(other)


@lru_cache(maxsize=8_000)
def _bare(text: str) -> str:
    return " ".join(split_stamp(text)[1].casefold().split()).rstrip(".")
