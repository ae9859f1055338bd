"""A row as a plain sentence about `User`, whatever the store's style.

Judges read a triple, a profile line or a note with no subject far worse than a sentence when they compare two rows.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from halu.text.english.person import RELATIONS, USER, likely_user, others, third_person
from halu.text.english.vocabulary import VERBS
from halu.text.language import all_english
from halu.text.stamps import split_stamp
from halu.text.words import STOP_WORDS, word_set

_LONGEST = 600  # characters, which is all that a judge reads of a claim
_TAG = re.compile(r" ?\[(?:mention|recorded|added|updated)[^\]]{0,80}\]", re.IGNORECASE)
_TRIPLE = re.compile(r"[(<\[]([^,()]{1,60}), ([^,()]{1,60}), (.+)[)>\]]\.?")
_EDGE = re.compile(r"\(([^:]{1,60}?)(?::\w+)?\) ?-+\[:?([^\]]{1,60})\]-+> ?\((.+?)(?::[A-Z]\w+)?\)\.?")
_LINK = re.compile(r" (?:[—–|→]|--?>?) | ?-+\[:?| ?\]-+> ?")
_RELATION_NAME = re.compile(r"\b(?:[A-Z]+(?:_[A-Z]+)+|[a-z]+(?:_[a-z]+)+)\b(?![@.]\w)")
_LABELLED = re.compile(r"((?:[^\W\d][\w'’&/-]*(?:,? |::| > )){0,5}[^\W\d][\w'’-]*): +(.+)")
_PREPOSITIONS = word_set("in at to by with on for from of as since via")
_ADVERBS = word_set(
    "also always never often usually still now currently recently previously formerly once no"
)
_AUXILIARIES = word_set("is are was were has have must will should can cannot does do may")
_ADJECTIVE = re.compile(r"\w+(?:ic|ed|ing|an|ous|ent|ant|ive|ful|aid|ond)|single|not|an?")


def user_name(given: str | None, id: str, texts: Sequence[str]) -> str | None:
    """What a user's rows call them. `given` is the name that the dump or the logs have."""
    written = user_name_in(texts[:200])
    if given and written in given.split()[1:]:  # as where the family name comes first
        return written
    if name := given or written:
        return name
    # An id such as `ana_lopez` may be the name that some of the rows use.
    first = re.split(r"[_. -]", id)[0].title()
    is_used = first.isalpha() and first != USER and any(text.startswith(first) for text in texts)
    return first if is_used and len(first) > 2 else None


def user_name_in(texts: Sequence[str]) -> str | None:
    """The name that most of a user's rows open with, as they do in a store that writes "Ana likes tea"."""
    openings = Counter(_opening_name(text) for text in texts)
    others = openings.pop(None, 0)
    name, count = next(iter(openings.most_common(1)), (None, 0))
    calls_them_user = any(re.match(r"(?:the )?user\b", text, re.IGNORECASE) for text in texts)
    return name if count > others and not calls_them_user else None


def _opening_name(text: str) -> str | None:
    plain = _unlinked(split_stamp(text)[1])
    first, _, rest = plain.partition(" ")
    if name := likely_user(plain):
        return name.split()[0]
    is_name = first.istitle() and first.isalpha() and first.lower() not in STOP_WORDS | VERBS | RELATIONS
    return first if is_name and re.match(r"[a-z]+s\b", rest) and not first.endswith("s") else None


@lru_cache(maxsize=8_000)
def statement(text: str, name: str | None) -> str:
    plain = " ".join(_TAG.sub("", split_stamp(text)[1][:_LONGEST]).split()).removeprefix("- ")
    if not plain or not all_english([plain]):
        return plain
    plain = _unlinked(plain)
    if (labelled := _LABELLED.fullmatch(plain)) and not re.search(r"\b(?:I|[Mm]y)\b", labelled[2]):
        plain = _from_label(*labelled.groups())
    sentence = _with_subject(third_person(plain, name))
    return sentence if sentence.endswith((".", "!", "?")) else f"{sentence}."


def _unlinked(text: str) -> str:
    """`(Ana, LIVES_IN, Porto)`, `(Ana)-[:LIVES_IN]->(Porto)` and `Ana -> lives in -> Porto` as a sentence."""
    triple = _EDGE.fullmatch(text) or _TRIPLE.fullmatch(text)
    parts = triple.groups() if triple else _LINK.split(text, 2)
    if len(parts) != 3 or len(parts[1].split()) > 6:
        return _RELATION_NAME.sub(lambda found: found[0].replace("_", " ").lower(), text)
    subject, relation, value = parts[0], parts[1].replace("_", " ").lower(), parts[2]
    if _starts_with_verb(relation) or relation.split()[-1:] in ([word] for word in _PREPOSITIONS):
        return f"{subject} {relation} {value}"
    return f"{subject}'s {relation} is {value}"


def _from_label(label: str, value: str) -> str:
    label = re.split(r", |::| > |/", label)[-1]  # of a topic and its sub-topic, the second says more
    first, last = label.split()[0].lower(), label.split()[-1].lower()
    if first in ("user", "user's"):
        return f"{label} {value}" if label.lower() == first else f"{label} is {value}"
    label = label if label[1:2].isupper() else label[0].lower() + label[1:]
    if first in VERBS or last in _PREPOSITIONS:
        return f"{USER} {'is ' * (not first.endswith('s'))}{label} {value}"
    if value.split()[0] in VERBS:
        someone = re.split("['’]s", label)[0]  # as in "daughter Liv: plays the cello"
        return f"{USER}'s {someone} {value}" if others(someone) else f"{USER} {value}"
    return f"{USER}'s {label} is {value}"


def _starts_with_verb(text: str) -> bool:
    first, second, *_ = [*text.lower().split(), "", ""]
    inflected = first.endswith(("s", "ed")) and not first.endswith(("ss", "'s", "’s", "us", "is"))
    return first in VERBS | _ADVERBS | _AUXILIARIES or (inflected and second not in _AUXILIARIES)


def _with_subject(sentence: str) -> str:
    if USER in sentence:
        return sentence
    if " " not in sentence:
        return f"{USER} is {sentence.lower()}"
    first, second, *rest = sentence.split()
    lowered = sentence if first[1:] != first[1:].lower() else sentence[0].lower() + sentence[1:]
    if _starts_with_verb(sentence):
        return f"{USER} {lowered}"
    if first.lower() in STOP_WORDS or first.endswith(("'s", "’s")) or second.startswith("("):
        return sentence
    has_verb = any(word in VERBS | _AUXILIARIES for word in (second, *rest[:2]))
    if has_verb:  # a capital first may be a name, unless another noun follows
        is_compound = second.islower() and not _starts_with_verb(second) and first.isalpha()
        return f"{USER}'s {lowered}" if is_compound else sentence
    describes = second in _PREPOSITIONS or (
        _ADJECTIVE.fullmatch(first.lower()) and not _starts_with_verb(second)
    )
    return f"{USER} is {lowered}" if describes else sentence
