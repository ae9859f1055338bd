"""Reading an answer case: what the reference asks for, and which part of the response answers."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache

from halu.judges.cases import AnswerCase
from halu.text.abstention import declines
from halu.text.conclusions import conclusion, plain
from halu.text.stamps import split_stamp
from halu.text.values import find_values, is_negated
from halu.text.words import NEGATIONS, STOP_WORDS, sentences, stem, terms, word_set, words

# Words that a right answer can leave out.
_FILLER = word_set("""
    like likes including include includes included especially etc e g eg various several many much lot lots
    more most other others new thing things kind kinds type types sort way ways get gets got getting make makes
    made making go goes went going take takes took taking use uses used using want wants wanted all both own
    likely probably possibly maybe approximately around roughly now currently recently still yes user answer
    mentioned based super well even one ago
""")
_IGNORED = STOP_WORDS | NEGATIONS | _FILLER
_YES_NO_QUESTION = re.compile(
    r"(?:^|[,:;.] )(?:am|is|are|was|were|do|does|did|has|have|had|will|would|can|could|should)(?:n't)? ", re.I
)
_YES = re.compile(
    r"\W*(?:(?:most |very )?(?:likely|probably|presumably),? )?(?:yes|yeah|yep|true|correct|indeed)\b", re.I
)
_NO = re.compile(
    r"\W*(?:(?:(?:most |very )?(?:likely|probably|presumably),? )(?:no|not)\b|(?:no|nope|false|unlikely|not really|never)"
    r"(?:\W*$|[,;.:!(]| [-–—(]| (?:because|since|he|she|they|it|i|you)\b))",
    re.I,
)
_ALSO_RIGHT = re.compile(r"\b(?:is |are |would be )?(?:also )?(?:acceptable|accepted|also correct)\b", re.I)
_BRACKETS = re.compile(r"\s*\([^()]*\)")
_ITEM_END = re.compile(r"[,;:&]\s|\s(?:and|then|as well as|plus)\s|\.\s", re.I)
_SUMS_UP = re.compile(
    r"^\W*(?:so|therefore|thus|hence|overall|altogether|in (?:total|summary|short|all)|that (?:makes|means|is)"
    r"|this (?:makes|means|gives|brings))\b|\ba total of\b",
    re.I,
)
_SHORT = 45  # words that are judged whole


def keywords(text: str) -> dict[str, str]:
    """The words that carry meaning, by stem, apart from dates and numbers."""
    return {
        stem(word): word
        for word in words(find_values(text).rest)
        if word not in _IGNORED and not word[0].isdigit() and (len(word) > 1 or len(text) < 4)
    }


@lru_cache(maxsize=100_000)
def _same_word(one: str, other: str) -> bool:
    """Stems miss "aunt" and "auntie", "lifting" and "weightlifting", and slips of the pen."""
    short, long = sorted((one, other), key=len)
    if len(short) >= 4 and (long.startswith(short) or (long.endswith(short) and len(long) - len(short) > 4)):
        return True
    return len(short) >= 6 and one[0] == other[0] and SequenceMatcher(None, one, other).ratio() >= 0.86


def among(term: str, others: dict[str, str] | set[str]) -> bool:
    return term in others or any(_same_word(term, other) for other in others)


def yes_or_no(text: str) -> bool | None:
    return True if _YES.match(text) else False if _NO.match(text) else None


def references(reference: str) -> list[str]:
    """The answers that the reference accepts: one, unless it says "8 days is also acceptable"."""
    parts = sentences(plain(reference))
    others = [_ALSO_RIGHT.sub("", part) for part in parts[1:] if _ALSO_RIGHT.search(part)]
    main = " ".join(parts[:1] + [part for part in parts[1:] if not _ALSO_RIGHT.search(part)])
    return [_BRACKETS.sub("", text).strip() or text for text in (main, *others)]


@dataclass(frozen=True)
class Reading:
    question: str
    reference: str
    given: frozenset[str]  # stems that the question and the user's name give away
    said: tuple[str, ...]  # the sentences of the response's conclusion
    answer: str  # those of them that answer

    @property
    def wanted(self) -> dict[str, str]:
        return self.news(self.reference)

    def news(self, text: str) -> dict[str, str]:
        return {term: word for term, word in keywords(text).items() if term not in self.given}

    @property
    def items(self) -> list[dict[str, str]]:
        """The parts of a reference that lists several things."""
        rest = find_values(self.reference).rest
        return [item for part in _ITEM_END.split(rest) if (item := self.news(part))]

    @property
    def asks_yes_or_no(self) -> bool:
        return bool(_YES_NO_QUESTION.search(self.question)) and yes_or_no(self.reference) is not None


def read(case: AnswerCase, reference: str) -> Reading:
    said = tuple(split_stamp(sentence)[1] for sentence in conclusion(case.response))
    given = frozenset(terms(f"{case.question} {case.user or ''}"))
    reading = Reading(case.question, reference, given, said, " ".join(said))
    if len(reading.answer.split()) > _SHORT:
        return Reading(case.question, reference, given, said, _answering_part(reading))
    return reading


def _answering_part(reading: Reading) -> str:
    """A long response sums up a calculation at its end, and else tends to answer at once."""
    reference = find_values(reading.reference)
    if (reference.quantities or reference.dates) and len(reading.wanted) <= 2:
        with_values = [
            sentence
            for sentence in reading.said
            if (find_values(sentence).quantities or find_values(sentence).dates)
            and not sentence.startswith("If ")
        ]
        if summaries := [sentence for sentence in with_values if _SUMS_UP.search(sentence)]:
            return summaries[-1]
        if with_values:
            return max(with_values, key=lambda sentence: len(reading.given & set(terms(sentence))))
    missing = set(reading.wanted) or set(terms(reading.reference))
    chosen: set[int] = set()
    while reading.said and len(chosen) < 4:
        gains = [missing & set(terms(sentence)) for sentence in reading.said]
        best = max(range(len(gains)), key=lambda index: len(gains[index]))
        if chosen and not gains[best]:
            break
        chosen.add(best)
        missing -= gains[best]
    return " ".join(reading.said[index] for index in sorted(chosen))


def denies_premise(reading: Reading) -> bool:
    """Whether the response says that what was asked about is not so: "None", "Ines has no dog"."""
    first = reading.said[0] if reading.said else ""
    clause = re.split(r"[,;(]| but ", first)[0]
    if not is_negated(clause) or declines(clause):
        return False
    new, known = len(reading.news(clause)), len(reading.given & set(terms(clause)))
    return new <= 1 and known >= new if known else new == 0
