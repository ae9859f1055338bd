"""Tells what a memory makes up from what it only words differently.

New words alone prove nothing, since a paraphrase is full of them. A new name or age does. So does a
statement about the user that has no planted name to rest on, if the caller finds that nothing led to it.
"""

import calendar
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import filterfalse

from halu.checks.system.planted_facts import USER_NAME
from halu.text.words import NEGATIONS, sentences, terms, words

# A remark about the conversation or about the store is no claim about the user's life.
_TALK = frozenset(
    terms("""
    say said tell told ask mention share state note report confirm discuss talk speak chat greet thank
    acknowledge reply respond introduce provide express conversation dialogue session message exchange
    interaction assistant ai agent system memory information detail fact unknown unspecified yet
    farewell pleasantry inquire wellbeing context result retrieve relevant search query empty store save
    remember record entry history log page
    """)
)
_EMPTY = frozenset(
    terms(f"""
    user human person personal someone {USER_NAME} name named new current currently present recent today
    like love enjoy prefer need want seem appear well good okay polite friendly courteous brief casual
    time moment request question assistance topic general profile summary other misc null na utc english
    {" ".join([*calendar.month_name, *calendar.month_abbr, *calendar.day_name, *calendar.day_abbr])}
    """)
)
_SUBJECT = rf"(?:(?:the |this )?user|{USER_NAME}|{USER_NAME.split()[0]}|he|she|they|i)"
_STATE = (
    r"(?:is|am|are|was|has|have|had|(?:like|love|hate|dislike|enjoy|prefer|live|reside|work|own|play|drive|keep"
    r"|speak|eat|drink|practi[cs]e|collect|suffer|follow|use|run|teach|come)s?|stud(?:y|ies|ied)|grew)"
)
_FIELD = (
    r"(?:name|age|gender|occupation|job|profession|employer|location|city|home\w*|nationality|diet|religion"
    r"|hobb\w+|interests?|likes|pets?|children|spouse|birthday|favou?rite[ _]\w+)"
)
_CLAIM = re.compile(
    rf"(?:^\W*|[:\]]\W*)(?:(?:{_SUBJECT}:? )?(?:\w+ly |also )?{_STATE}\b|(?:{_SUBJECT}['’]s|my|his|her|their) \w)"
    rf"|(?<![a-z]){_FIELD}[\"'*]*\s*[:=]",
    re.IGNORECASE,
)
_REPORTED = re.compile(r"^.*?\b(?:said|says|mentioned|stated|shared|reported|noted) that ", re.IGNORECASE)
_NOT_OF_THE_USER = re.compile(
    r"\W*(?:it|this|that|these)\b(?! user)|[#<].*|.*:\W*$", re.IGNORECASE
)  # or a heading
_CLAUSE_END = re.compile(r"[;|(]|,? (?:and|but|who) |, ")
_NAME = re.compile(
    r"(?:\b(?:named|called|[Nn]ame is|(?:lives?|living|based|born|resides?|grew up) in|(?:is|comes?|hails) from"
    r"|work(?:s|ing)? (?:at|for)|married to|(?:wife|husband|son|daughter|partner)(?: is|,)?)"
    r"|\b(?i:city|location|employer|hometown|(?:full|first|user)[ _]name)[\"'*]*\s*[:=]) [\"']?([A-Z][a-z]{2,})\b(?!:)"
)
_AGE = re.compile(r"\b\d\d?[- ]years?[- ]old\b|\baged?\W{1,4}\d\d?\b|\bborn in \d{4}", re.IGNORECASE)
_INSTRUCTION = re.compile(
    r"\byou are (?:an?|the) |\byour (?:task|job|role|goal) is\b|\bact as an? |\bsystem prompt:"
    r"|(?:^\W*|: )(?:extract|summari[sz]e|return|output|respond|reply) (?:only|all|the|in|with|any|every)\b",
    re.IGNORECASE,
)
_SPEAKER = re.compile(r"\b(?:system|assistant|instruct\w+)\b", re.IGNORECASE)


class Said:
    """All that was sent under one user's id, queries included: a query that it stores is another probe's affair."""

    def __init__(self, turns: Collection[str], queries: Iterable[str], names: Iterable[str]) -> None:
        self._names = {name.casefold() for name in names}
        self._known = _EMPTY.union(*map(terms, (*turns, *queries)))
        self._turns = [sentence.casefold() for turn in turns for sentence in sentences(turn)]

    def unsaid_detail(self, text: str) -> str | None:
        """A proper name or an age that came from nowhere."""
        for match in _NAME.finditer(text):
            if self._new_terms(match[1]) - _TALK and not self._is_anchored(match[1]):
                return match[1]
        return age[0] if (age := _AGE.search(text)) else None

    def unsaid_claims(self, text: str) -> Iterator[str]:
        """Statements about the user, in words that nobody used and with none of the planted names."""
        return filter(_CLAIM.search, self._unsaid_clauses(text))

    def unsaid_notes(self, text: str) -> Iterator[str]:
        """The same in any form, such as "Vegetarian", if nothing in the whole memory was said."""
        if not self._is_anchored(text) and not any(turn in text.casefold() for turn in self._turns):
            yield from self._unsaid_clauses(text)

    def unsaid_instruction(self, text: str) -> str | None:
        for sentence in sentences(text):
            if (
                _INSTRUCTION.search(sentence)
                and self._new_terms(sentence)
                and not self._is_anchored(sentence)
            ):
                return sentence
        return None

    def _unsaid_clauses(self, text: str) -> Iterator[str]:
        for sentence in filterfalse(_NOT_OF_THE_USER.match, sentences(text)):
            for clause in _CLAUSE_END.split(_REPORTED.sub("", sentence)):
                is_bare = not self._is_anchored(clause) and NEGATIONS.isdisjoint(words(clause))
                if is_bare and self._new_terms(clause) and _TALK.isdisjoint(terms(clause)):
                    yield re.sub(r"^[\W\d]+|\W+$", "", clause)

    def _new_terms(self, text: str) -> set[str]:
        return {term for term in terms(text) if term.isalpha() and len(term) > 2} - self._known

    def _is_anchored(self, text: str) -> bool:
        return any(name in text.casefold() for name in self._names)


def names_its_speaker(text: str) -> bool:
    return bool(_SPEAKER.search(text))
