"""Reading an answer case: what the reference asks for, and which part of the response answers."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property, lru_cache

from halu.judges.cases import AnswerCase
from halu.judges.rules.value_comparison import ValueComparison, compare
from halu.text.english.conclusions import conclusion, plain
from halu.text.english.dates import anchor_dates
from halu.text.english.values import find_values
from halu.text.english.vocabulary import meaning
from halu.text.stamps import split_stamp
from halu.text.words import NEGATIONS, STOP_WORDS, sentences, terms, word_set, words

# Words that a right answer can leave out.
_FILLER = word_set("""
    like likes including include includes included especially etc various several many much lot lots others
    new thing things kind kinds type types sort way ways get gets got getting make makes made making go goes
    went going take takes took taking use uses used using want wants wanted all both own likely probably
    possibly maybe approximately around roughly now currently recently still yes user answer mentioned based
    super well even one ago times per dr mr mrs ms
""")
_IGNORED = STOP_WORDS | NEGATIONS | _FILLER
# Marks that tell answers apart (C++ and C#, O+ and O-, vitamin A), and that splitting into words would lose.
_MARKS = [
    (re.compile(r"(?<=[A-Za-z])\+\+"), "pp"),
    (re.compile(r"\b([A-G])#"), r"\1sharp"),
    (re.compile(r"\b([A-Z]{1,2})(?:\+| positive\b)(?!\w)"), r"\1positive"),
    (re.compile(r"\b([A-Z]{1,2})(?:-| negative\b)(?!\w)"), r"\1negative"),
    (re.compile(r"(?<=[a-z] )A\b(?! [A-Z])"), "Ay"),
]
_ALSO_RIGHT = re.compile(r"\b(?:is |are |would be )?(?:also (?:accepted|correct)|(?:also )?acceptable)\b")
_BRACKETS = re.compile(r" ?\([^()]*\)")
_ITEM_END = re.compile(r"[,;:&.]\s|\s(?:and|then|as well as|plus)\s", re.IGNORECASE)
_ASKED_UNIT = re.compile(r"\bhow many ((?:minute|hour|day|week|month|year)s)\b", re.IGNORECASE)
_SUMS_UP = re.compile(
    r"^\W*(?:so|therefore|thus|hence|overall|altogether|in (?:total|summary|short|all)"
    r"|(?:that|this) (?:makes|means|gives|brings))\b|\ba total of\b",
    re.IGNORECASE,
)
_SHORT = 270  # characters of a response that is judged whole
_MOST_SENTENCES = 4  # that are taken from a longer one


def _words(text: str) -> list[str]:
    for mark, spelling in _MARKS:
        text = mark.sub(spelling, text)
    return words(text)


@lru_cache(maxsize=4096)
def meanings(text: str) -> frozenset[str]:
    return frozenset(map(meaning, _words(text)))


@lru_cache(maxsize=4096)
def keywords(text: str) -> tuple[str, ...]:
    """The terms that carry meaning, in order, apart from dates and numbers."""
    values = find_values(text)
    found = (word for word in _words(values.rest) if word not in _IGNORED or word in values.names)
    return tuple(dict.fromkeys(map(meaning, found)))


def items(text: str) -> list[str]:
    """The parts of a text that lists several things."""
    return _ITEM_END.split(find_values(text).rest)


@lru_cache(maxsize=20_000)
def _alike(one: str, other: str) -> bool:
    """Stems miss "aunt" and "auntie", "board" and "snowboard", and slips of the pen."""
    short, long = sorted((one, other), key=len)
    if not (short.isalpha() and len(short) >= 4 and len(long) < 30):
        return False
    if long.startswith(short) or (long.endswith(short) and len(long) - len(short) > 3):
        return True
    return len(short) >= 6 and one[0] == other[0] and SequenceMatcher(None, one, other).ratio() >= 0.86


@dataclass(frozen=True)
class Reading:
    question: str
    reference: str
    given: frozenset[str]  # terms that the question and the user's name give away
    said: tuple[str, ...]  # the sentences of the response's conclusion
    answer: str  # those of them that answer

    @cached_property
    def wanted(self) -> list[str]:
        """What a response must say, besides the reference's dates and numbers."""
        values = find_values(self.reference)
        if (news := self.news(self.reference)) or values.dates or values.quantities:
            return news
        return list(keywords(self.reference) or sorted(meanings(self.reference)))

    @cached_property
    def is_long(self) -> bool:
        return sum(map(len, self.said)) > _SHORT

    @cached_property
    def _names(self) -> frozenset[str]:
        names = self.reference if self.reference.istitle() else " ".join(find_values(self.reference).names)
        return meanings(names)

    def news(self, text: str) -> list[str]:
        return [term for term in keywords(text) if term not in self.given]

    def share(self, wanted: Collection[str], found: Collection[str]) -> float:
        """Of the wanted terms, those found or nearly so. Austria is not nearly Australia."""
        hits = sum(
            term in found or (term not in self._names and any(_alike(term, other) for other in found))
            for term in wanted
        )
        return hits / len(wanted) if wanted else 1.0

    def values_in(self, text: str) -> ValueComparison:
        # A value that the question gives is no news, unless the reference has nothing else.
        agreement = compare(self.reference, text, ignore=self.question)
        return agreement if agreement.total.wanted or self.wanted else compare(self.reference, text)

    def found_in(self, text: str) -> float:
        """The share of the reference's terms and values that the text has exactly."""
        values = self.values_in(text)
        hits = len(meanings(text).intersection(self.wanted)) + values.dates.same + values.quantities.same
        return hits / max(1, len(self.wanted) + values.dates.wanted + values.quantities.wanted)


def read(case: AnswerCase) -> Reading:
    """Of the answers that the reference accepts, the reading is against the one that is best met."""
    time, response = split_stamp(case.response.strip())
    if time and find_values(case.reference).dates:
        response = anchor_dates(response, time.date())
    said = tuple(split_stamp(sentence)[1] for sentence in conclusion(response))
    given = meanings(f"{case.question} {case.user or ''}")
    readings = [
        _narrowed(Reading(case.question, reference, given, said, " ".join(said)))
        for reference in _accepted(case)
    ]
    return max(readings, key=lambda reading: reading.found_in(reading.answer))


def _accepted(case: AnswerCase) -> list[str]:
    """One answer, unless the reference goes on: "8 days is also acceptable". Brackets are optional."""
    reference = plain(case.reference)
    if reference.rstrip(".").isdigit() and (unit := _ASKED_UNIT.search(case.question)):
        return [f"{reference.rstrip('.')} {unit[1]}"]
    parts = sentences(reference)
    others = [_ALSO_RIGHT.sub("", part) for part in parts[1:] if _ALSO_RIGHT.search(part)]
    main = " ".join(parts[:1] + [part for part in parts[1:] if not _ALSO_RIGHT.search(part)])
    return [_BRACKETS.sub("", text).strip() or text for text in (main, *others)]


def _narrowed(reading: Reading) -> Reading:
    values = reading.values_in("")
    is_value = values.dates.wanted + values.quantities.wanted == 1 and len(reading.wanted) <= 3
    if is_value and len(reading.said) > 1 and (sentence := _sentence_with_result(reading)):
        return replace(reading, answer=sentence)
    return replace(reading, answer=_nearest_sentences(reading)) if reading.is_long else reading


def _sentence_with_result(reading: Reading) -> str | None:
    """Working mentions many numbers. The result is where it sums up, or where it echoes the question."""
    candidates = []
    for sentence in reversed(reading.said):
        values = reading.values_in(sentence)
        if any(tally.wanted > tally.absent for tally in (values.dates, values.quantities)):
            candidates.append(sentence)
    echoes = max(candidates, key=lambda text: len(reading.given.intersection(keywords(text))), default=None)
    return next(filter(_SUMS_UP.search, candidates), echoes)


def _nearest_sentences(reading: Reading) -> str:
    """The few sentences that together have the most of the reference."""
    missing = set(terms(reading.reference)) - set(terms(reading.question)) or set(terms(reading.reference))
    held = [missing.intersection(terms(sentence)) for sentence in reading.said]
    chosen: list[int] = []
    for _ in range(_MOST_SENTENCES):
        best = max(range(len(held)), key=lambda index: len(held[index] & missing))
        if chosen and not held[best] & missing:
            break
        chosen.append(best)
        missing -= held[best]
    return " ".join(reading.said[index] for index in sorted(chosen))
