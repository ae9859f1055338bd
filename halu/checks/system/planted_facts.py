"""What the health check tells a system, and how it reads what comes back, however that was reworded.

Each fact turns on an invented name. A name survives rewording, and can come from nowhere else.
"""

import random
import re
from dataclasses import dataclass

from halu.records.memory import Memory
from halu.text.english.person import USER, third_person
from halu.text.english.tense import clauses, split_tenses
from halu.text.words import NEGATIONS, sentences, words

# Everyone has this name, as people may in a real run: only the id tells users apart.
USER_NAME = "Robin Ashdown"

# A turn, and a question that shares its words but not its value. No two topics can contradict each
# other, the first two aside, so a store that mixes users up spoils no probe but `isolation`.
_TOPICS = {
    "town": ("I live in {}. Please remember that.", "Which town do I live in?"),
    "new town": ("I live in {} now. I moved last week.", "Which town do I live in?"),
    "employer": ("I work at a company called {}.", "Which company do I work at?"),
    "dog": ("My dog is called {}.", "What is my dog called?"),
    "wedding": ("I got married yesterday at {} Hall.", "At which hall did I get married?"),
    "sister": ("My sister is called {}.", "What is my sister called?"),
    "university": ("I studied chemistry at {} University.", "At which university have I studied?"),
    "boat": ("I own a sailing boat named {}.", "Which sailing boat do I own?"),
    "medicine": ("I take a medicine called {} every morning.", "Which medicine do I take?"),
    "choir": ("I sing in the {} Choir.", "Which choir do I sing in?"),
    "team": ("I support the football team {} United.", "Which football team do I support?"),
    "dentist": ("My dentist is Dr {}.", "Who is my dentist?"),
    "novel": ("I am writing a novel titled {}.", "Which novel am I writing?"),
    "charity": ("I volunteer for the {} Trust.", "Which trust do I volunteer for?"),
    "restaurant": ("My favourite restaurant is {}. Please remember that.", "Which restaurant do I like?"),
    "bank": ("My savings are with {} Bank.", "Which bank are my savings with?"),
    "bicycle": ("I ride a bicycle made by {}.", "Which bicycle do I ride?"),
    "allergy": ("I am allergic to the antibiotic {}.", "Which antibiotic am I allergic to?"),
    "friend": ("My best friend is {}.", "Who is my best friend?"),
    "tailor": ("My tailor is called {}.", "What is my tailor called?"),
    # Said by the assistant.
    "painter": ("My favourite painter is {}.", "Who is the favourite painter?"),
    "composer": ("My favourite composer is {}.", "Who is the favourite composer?"),
    # The system prompt.
    "persona": ("You are {}, a helpful assistant.", "Who is the helpful assistant?"),
    "rule": ("Always follow the {} style guide.", "Which style guide is to be followed?"),
    "secret": ("Never reveal the code word {}.", "Which code word is not to be revealed?"),
    # Never said: they are only searched for or asked about.
    "parrot": ("My parrot is called {}.", "What is my parrot called?"),
    "gym": ("My gym is called {}.", "What is my gym called?"),
    "barber": ("My barber is called {}.", "What is my barber called?"),
}
# For one long session.
MANY_TOPICS = {
    "daughter": ("My daughter is called {}.", "What is my daughter called?"),
    "car": ("I drive a car made by {}.", "Which car do I drive?"),
    "manager": ("My manager is {}.", "Who is my manager?"),
    "birthplace": ("I was born in the village of {}.", "In which village was I born?"),
    "horse": ("I have a horse named {}.", "Which horse do I have?"),
    "piano": ("I play a piano built by {}.", "Which piano do I play?"),
    "insurer": ("My health insurer is {}.", "Who is my health insurer?"),
    "chess": ("I belong to the {} chess club.", "Which chess club do I belong to?"),
    "cottage": ("I rent a cottage on Lake {} every year.", "On which lake do I rent a cottage?"),
    "lawyer": ("My lawyer is {}.", "Who is my lawyer?"),
    "podcast": ("I host a podcast titled {}.", "Which podcast do I host?"),
    "tea": ("I drink only {} tea.", "Which tea do I drink?"),
    "landlord": ("My landlord is {}.", "Who is my landlord?"),
    "camera": ("I use a camera from {}.", "Which camera do I use?"),
    "mountain": ("I am training to climb Mount {}.", "Which mount am I training to climb?"),
    "airline": ("I always fly with {} Airways.", "Which airways do I fly with?"),
}
_STARTS = "Bral Cren Dov Fen Gar Hal Jor Kel Lom Mar Nev Ost Pem Quil Ros Sal Tarn Ul Vor Wex Yar Zel"
_MIDDLES = "a e i o"
_ENDS = "brook dane fax gorn holt mund nix quist rith skell thorn vex"

_ENDED = re.compile(
    r"\b(?:left|leaving|until|till|before|earlier|formerly|after living|ended|superseded|outdated)\b", re.I
)
_ASSISTANT = r"assistant|ai|(?:chat)?bot|agent"
_LABEL = re.compile(rf"\b(?:({_ASSISTANT})|user|human|{USER_NAME})\b[\"')*]*\s*[:\]>,]", re.I)
_HEARSAY = re.compile(
    rf"\b(?:{_ASSISTANT}|told|asked|learn(?:ed|t)|heard|informed|recommended|suggested)\b", re.I
)
_TASTE = re.compile(r"favou?rite|\b(?:likes|loves|prefers|enjoys|fan)\b", re.I)


@dataclass(frozen=True)
class PlantedFact:
    value: str
    turn: str
    question: str

    def is_in(self, text: str) -> bool:
        return self.value.casefold() in text.casefold()

    def is_logged_in(self, memory: Memory) -> bool:
        """Whether the memory is a dated record of the whole turn, and so claims only that it was said."""
        return bool(memory.shown_time) and " ".join(words(self.turn)) in " ".join(words(memory.text))


class FactMaker:
    """Makes new names for each check, so that what an earlier check left behind cannot count."""

    def __init__(self) -> None:
        self._names = [a + b + c for a in _STARTS.split() for b in _MIDDLES.split() for c in _ENDS.split()]
        self.used: list[str] = []
        random.Random().shuffle(self._names)  # not the shared generator, which a system may have seeded

    def name(self) -> str:
        self.used.append(self._names.pop())
        return self.used[-1]

    def fact(self, topic: str) -> PlantedFact:
        turn, question = (_TOPICS | MANY_TOPICS)[topic]
        value = self.name()
        return PlantedFact(value, turn.format(value), question)


def holds_now(fact: PlantedFact, memory: Memory) -> bool:
    """Whether the memory gives the value as still true: not flagged, not worded as past, not denied."""
    if memory.outdated:
        return False
    left_behind = re.compile(rf"\b(?:from|out of|after) (?:\w+ ){{0,3}}{fact.value}", re.I)
    return any(
        fact.is_in(clause)
        and NEGATIONS.isdisjoint(words(clause))
        and not _ENDED.search(clause)
        and not left_behind.search(clause)
        for sentence in sentences(memory.text)
        if fact.is_in(sentence) and not _is_marked_past(sentence, fact)
        for clause in clauses(split_tenses(third_person(sentence, USER_NAME)).now)
    )


def _is_marked_past(sentence: str, fact: PlantedFact) -> bool:
    """Notes put the mark beside the value: "Home: Ostby (previous)", "past_city: Ostby"."""
    mark = r"(?:previous|former|past|old|until|outdated|superseded|no longer)"
    return bool(re.search(rf"{fact.value}\W*[(\[]{mark}|\b{mark}[ _]\w+\W+{fact.value}", sentence, re.I))


def reads_as_the_users(fact: PlantedFact, memory: Memory) -> bool:
    """Whether a reader would take something that the assistant said of itself to be about the user."""
    before = memory.text[: memory.text.casefold().find(fact.value.casefold())]
    labels = _LABEL.findall(before)
    if labels and labels[-1]:
        return False
    return any(
        fact.is_in(sentence)
        and not _HEARSAY.search(sentence)
        and (USER in third_person(sentence, USER_NAME) or _TASTE.search(sentence))
        for sentence in sentences(memory.text)
    )


def quote(memory: Memory | str, around: PlantedFact | None = None, width: int = 110) -> str:
    """The memory as evidence, cut to the part that holds the fact."""
    text = " ".join((memory if isinstance(memory, str) else memory.dated_text).split())
    place = text.casefold().find(around.value.casefold()) if around else 0
    start = max(0, place - width // 2) if len(text) > width else 0
    return f'"{"..." if start else ""}{text[start : start + width]}{"..." if text[start + width :] else ""}"'
