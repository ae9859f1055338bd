"""Who a sentence is about. "I", "the user" and the user's name all become `User`, so that texts compare."""

import re
from functools import lru_cache

from halu.text.english.vocabulary import VERBS
from halu.text.words import STOP_WORDS, word_set, words

USER = "User"

RELATIONS = word_set("""
    mother mum mom father dad parent parents sister brother sibling son daughter child kid wife husband spouse
    partner boyfriend girlfriend fiance fiancé fiancee fiancée friend colleague coworker neighbour neighbor boss
    cousin aunt uncle grandmother grandma grandfather grandpa niece nephew roommate flatmate housemate pal
""")
_HEADINGS = word_set("""
    note notes memory fact summary update context profile event reminder
    message content text answer question observation episode
""")
_SPEAKER = re.compile(r"([^\W\d_][\w'’.-]*(?: [A-Z][\w'’.-]*){0,2})(?: \(\w+\))?(?: said| says)?:\s+")
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me)\b|^i\b")
_LEADING_NAME = re.compile(r"([^\W\d_a-z][\w-]+(?: [^\W\d_a-z][\w-]+)?)(?:['’]s\b| (\w+))")
_ADVERBS = (
    "also|always|never|often|usually|really|still|just|now|currently|recently|only|absolutely|no longer"
)
_AFTER_PRONOUN = (
    rf"(?:['’](?P<short>m|re|ve|ll|d)\b|(?P<gap> (?:(?:{_ADVERBS}) )?)(?P<verb>[a-z]+(?:['’]t)?)\b)?"
)
_I = re.compile(rf"(?<![\w.-])[Ii](?![\w.-]){_AFTER_PRONOUN}")
_WE = re.compile(rf"\b[Ww]e\b{_AFTER_PRONOUN}")
_YOU = re.compile(rf"\b[Yy]ou\b{_AFTER_PRONOUN}")
_SPEAKS_OF_SELF = re.compile(r"\b(?:[Ii]|[Ww]e|[Mm]y|[Oo]ur|me|myself)\b")
_SOMEONE = re.compile(
    rf"{USER}'s (?:(?:[a-z]+ )?(?:{'|'.join(sorted(RELATIONS))})\b(?:,? (?!{USER})[A-Z][a-z]+)?"
    rf"|(?:(?!(?:in|at|to|on|of|for|from|with|is|was) )[a-z]+ ){{1,2}}(?!{USER})[A-Z][a-z]+"
    rf"|[a-z]+, (?!{USER})[A-Z][a-z]+(?=[.,]))"
)
_SHORT_FORMS = {"m": "is", "re": "is", "ve": "has", "ll": "will", "d": "would"}
_THIRD_PERSON = {
    "am": "is",
    "are": "is",
    "have": "has",
    "do": "does",
    "don't": "doesn't",
    "haven't": "hasn't",
}
_THIRD_PERSON |= {verb.removesuffix("s"): verb for verb in VERBS if len(verb) > 3 and verb.endswith("s")}
_THIRD_PERSON |= {"go": "goes", "study": "studies", "teach": "teaches", "watch": "watches"}


def split_speaker(text: str, user: str | None) -> tuple[str | None, str]:
    """`Ana: I ran` as its speaker and words. The speaker is `User`, "assistant", another name or None."""
    match = _SPEAKER.match(text)
    if not match:
        return None, text
    label, rest = match[1], text[match.end() :]
    if label.lower() in ("user", "human") or (user and set(words(label)) <= set(words(user))):
        return USER, rest
    if label.lower() in ("assistant", "ai", "bot", "system"):
        return "assistant", rest
    if label.lower() in _HEADINGS:
        return None, rest
    return (label, rest) if label.istitle() and _FIRST_PERSON.search(rest) else (None, text)


@lru_cache(maxsize=8_000)
def third_person(sentence: str, user: str | None, speaker: str | None = None) -> str:
    """With no speaker known, both "I" and "you" are the user: the text may be either side's turn."""
    sentence = _names_of(user).sub(USER, sentence)
    if speaker != "assistant" and _SPEAKS_OF_SELF.search(sentence):
        who = speaker or USER
        sentence = _I.sub(lambda match: who + _conjugated(match), sentence)
        sentence = _WE.sub(lambda match: who + _conjugated(match), sentence)
        sentence = re.sub(r"\b(?:[Mm]y|[Oo]ur)\b", lambda _: f"{who}'s", sentence)
        sentence = re.sub(r"\b(?:me|myself)\b", lambda _: who, sentence)
    if speaker in (None, "assistant") and "ou" in sentence:
        sentence = _YOU.sub(lambda match: USER + _conjugated(match), sentence)
        sentence = re.sub(r"\b[Yy]our\b", f"{USER}'s", sentence)
    return _with_subject(sentence, speaker)


def likely_user(text: str) -> str | None:
    """The name that a sentence opens with, for cases that do not say who the user is."""
    match = _LEADING_NAME.match(text)
    if not match:
        return None
    first, verb = match[1].split()[0].lower(), match[2]
    if first in STOP_WORDS | VERBS | RELATIONS or first == "user" or first.endswith(("ing", "ted", "ved")):
        return None
    return (
        match[1]
        if verb is None or verb in VERBS or verb in ("now", "no", "and") or verb.endswith("ed")
        else None
    )


def last_person(sentence: str) -> str | None:
    """The last of the user's people that a third-person sentence mentions: "User's aunt Paloma"."""
    people = _SOMEONE.findall(sentence) if f"{USER}'s" in sentence else []
    return people[-1].replace(",", "") if people else None


def others(sentence: str) -> frozenset[str]:
    """The relatives and acquaintances that a third-person sentence mentions."""
    return RELATIONS.intersection(words(sentence))


@lru_cache(maxsize=256)
def _names_of(user: str | None) -> re.Pattern[str]:
    forms = [r"(?i:(?:the )?user(?:[ _]?id\b:? ?\S*)?)"]
    if user and (parts := user.split()):
        if len(parts) > 1:
            forms.append(f"(?i:{'[ _]'.join(map(re.escape, parts))})")
        # A name that is also a word ("Will") counts only with its capital; with another surname, not at all.
        first = re.escape(parts[0])
        forms.append(rf"{first}(?! [A-Z][a-z]+)" if len(parts) > 1 else first)
        if parts[0].lower() not in STOP_WORDS:
            forms.append(rf"^(?i:{first})(?! [A-Z][a-z]+)")
    # Where the name is itself the fact, it has to stay.
    return re.compile(
        rf"(?<!\w)(?<!name is )(?<!named )(?<!called )(?<!I am )(?<!I'm )(?:{'|'.join(forms)})(?!\w)"
    )


def _conjugated(match: re.Match[str]) -> str:
    if match["short"]:
        return f" {_SHORT_FORMS[match['short']]}"
    if not match["verb"]:
        return ""
    return match["gap"] + _THIRD_PERSON.get(match["verb"].replace("’", "'"), match["verb"])


def _with_subject(sentence: str, speaker: str | None) -> str:
    """Notes leave the subject out: "Likes tea", "Sister lives in Lyon"."""
    first, _, rest = sentence.partition(" ")
    word = first.lower().replace("’", "'")
    if speaker not in (None, USER) or not rest or sentence.endswith("?") or rest.startswith(USER):
        return sentence
    if word.removesuffix("'s") in RELATIONS:
        return f"{USER}'s {word} {rest}"
    if word in VERBS or (len(word) > 4 and word.endswith("ed") and rest.split(" ")[0] not in VERBS):
        return f"{USER} {word} {rest}"
    return sentence
