"""The notations that stores keep memories in (triples, fields, JSON, tags), put as plain sentences."""

import json
import re
from collections.abc import Iterator

from halu.text.english.vocabulary import VERBS
from halu.text.words import word_set

_PAST_VERBS = word_set(
    "lived worked studied moved used graduated retired switched started stopped taught drove"
)
_TAGS = re.compile(r"^(?:\s*(?:[-*•]\s+|\[[^\[\]]{1,30}\](?!\s*-*>)\s*))+(?=\S)")
_PART = r"\s*[\"'(\[]?([^,|()\[\]]{1,60}?)[\"')\]]?\s*"
_RELATION = r"\s*[\"':]?([^\W\d][\w ]{0,40}?)[\"']?\s*"
_TRIPLES = [
    re.compile(rf"[(\[<]{_PART}[,|;]{_RELATION}[,|;]\s*(.+?)[)\]>]\.?"),
    re.compile(rf"{_PART}(?:--?>?|—|→)\s*\[{_RELATION}\]\s*(?:--?>?|→)\s*\(?(.+?)\)?"),
    re.compile(rf"{_PART}(?:--+>?|->|→|\||::|\s[-—]\s){_RELATION}(?:--+>?|->|→|\||::|\s[-—]\s)\s*(.+)"),
]
_BARE_TRIPLES = [  # with no brackets or arrows, only the look of the relation tells a triple from prose
    re.compile(
        r"(?!(?:My|The|Our|Use) )(user|[A-Z]\w+(?: [A-Z]\w+)?) "
        r"([A-Z]{2,}(?:_[A-Z]+)+|[a-z]+(?:_[a-z]+)+) (\S+(?: \S+){0,4})"
    ),
    re.compile(rf"(\w+(?: \w+)?), ((?:{'|'.join(sorted(VERBS))})(?: \w+)?|\w+_\w+), ([^,]+)"),
]
_NOTATION = re.compile(r"[(\[<|:=_~—→]|-[->\[ ]|^\w+(?: \w+)?, \w+(?: \w+)?, ")  # plain prose has none of it
_TEXT_KEYS = word_set("memory text content fact summary note observation statement")
_BOOKKEEPING = re.compile(
    r"(?:^|[ _])(?:id|uuid|hash|score|confidence|timestamp|(?:cre|upd)ated[ _]?at)$", re.I
)
_EARLIER = re.compile(r"(?i)^(?:old|past|prev|last(?=[ _](?:job|employer|address)))[ _]|^history$")
# By which a store marks a line as no longer true.
_OUTDATED = r"outdated|superseded|obsolete|invalidated|no longer (?:true|valid|current)"
_RETIRED_TAG = re.compile(
    rf"[\[(](?:{_OUTDATED})(?:[:,][^\])]{{0,80}}| (?:on|in|since|by|as of) [^\])]{{0,80}})?[\])]|^(?:{_OUTDATED}):"
    r"|^\[(?:past|old|former|expired)\]|[\[(](?:past|old|former|expired)[\])]\.?$"
    r"|[,;|]? ?\b(?:invalid|expired)_at ?[=:] ?\d[\w:-]*",
    re.IGNORECASE,
)
_STRUCK_OUT = re.compile(r"~~(.+?)~~")
_RETIRED = re.compile(
    r"(?:status|state) (?:outdated|superseded|expired|past|former|inactive|invalid)"
    r"|(?:is_)?(?:current|active|valid) false"
    r"|(?:is_)?(?:outdated|superseded|expired) true|(?:invalid|expired)_at \S.*",
    re.IGNORECASE,
)
_FIELD = re.compile(r"([^\W\d][\w'’./ -]{0,40}?)\s*(?::\s|=)\s*(\S.*)")
_NEXT_FIELD = re.compile(r"\s*[;|,]\s+(?=[^\W\d][\w ]{0,25}(?::\s|=))")
_JOINED_WORDS = re.compile(r"(?<=\w)_+(?=\w)")
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_A_SENTENCE = re.compile(r"\b(?:i|my|we|you|they|he|she|is|are|was|has|have)\b", re.IGNORECASE)
_PREPOSITIONS = word_set("in at of to on for with by from about as")
_OWNER = re.compile(r"\b(?:user\b|\w+['’]s\b)", re.IGNORECASE)


def as_prose(text: str) -> str:
    """`(Ana, LIVES_IN, Lyon)` as "Ana lives in Lyon", and `city: Lyon` as "User's city is Lyon"."""
    text = text.strip()
    if text.startswith("{") and (fields := _json_fields(text)):
        return _json_record(fields)
    return "\n".join(map(_tagged_line, text.splitlines()))


def _tagged_line(line: str) -> str:
    if not _NOTATION.search(line):
        return _TAGS.sub("", line).strip()
    line, retired = _RETIRED_TAG.subn("", _STRUCK_OUT.sub(r"(formerly \1)", line))
    prose = _line(_TAGS.sub("", line).strip())
    return f"Formerly {prose}" if retired else prose


def _line(line: str) -> str:
    if len(line) < 300:
        for pattern in (*_TRIPLES, *_BARE_TRIPLES):
            if triple := pattern.fullmatch(line):
                return _relate(_spaced(triple[1]), triple[2], triple[3].strip("\"' "))
    fields = [_FIELD.fullmatch(piece) for piece in _NEXT_FIELD.split(line)]
    if all(
        field
        and len(field[1].split()) <= 4 + 2 * bool(_OWNER.search(field[1]))
        and not _A_SENTENCE.search(field[1])
        for field in fields
    ):
        return _record([_field(field[1], field[2]) for field in fields if field])
    return _spaced(line)


def _json_record(fields: list[tuple[str, str]]) -> str:
    named = {key.lower(): value for key, value in fields}
    subject, relation, value = (
        next((named[key] for key in keys if key in named), None)
        for keys in (
            ("subject", "source", "head", "entity"),
            ("predicate", "relation", "relationship", "attribute", "key", "field"),
            ("object", "target", "destination", "tail", "value"),
        )
    )
    if relation and value:
        fact = _relate(_spaced(subject or "User"), relation, value)
    else:
        fact = "\n".join(value for key, value in fields if key.lower() in _TEXT_KEYS and " " in value)
    if fact and not any(_RETIRED.fullmatch(f"{key} {value}") for key, value in fields):
        return "\n".join(map(_tagged_line, fact.splitlines())) if not relation else fact
    if fact:
        return "\n".join(f"Formerly {line}" for line in fact.splitlines())
    return _record([_field(key, value) for key, value in fields if not _BOOKKEEPING.search(key)])


def _record(fields: list[str]) -> str:
    """A few fields describe one thing, and are read together. Many are a profile, and are read apart."""
    return ("; " if len(fields) <= 5 else "\n").join(fields)


def _field(key: str, value: str) -> str:
    if _A_SENTENCE.search(value):  # a heading, and no attribute
        return f"{_spaced(key)}: {_spaced(value)}"
    key = key.replace(".", " ").replace("/", " ")
    key = _EARLIER.sub("previous ", key).strip()
    if _OWNER.search(_spaced(key)):
        return f"{_spaced(key)} is {_spaced(value)}"
    return _relate("User", key, value)


def _relate(subject: str, relation: str, value: str) -> str:
    link = _HUMP.sub(" ", _spaced(relation)).lower().split() or ["has"]
    value = _spaced(value)
    if value.lower().rstrip(".") in ("yes", "true", "no", "false"):
        denial = "" if value[0].lower() in "yt" else "not "
        if link[0] in VERBS:
            return f"{subject} {denial and 'never '}{' '.join(link)}"
        return f"{subject} is {denial}{' '.join(link)}"
    if len(link) > 1 and link[-1] in ("likes", "dislikes"):
        link = link[-1:]
    if link[0] in VERBS or link[-1] in VERBS or link[-1].endswith("ed") or _PAST_VERBS.intersection(link):
        return f"{subject} {' '.join(link)} {value}"
    if link[-1] in _PREPOSITIONS:
        return f"{subject} {'' if link[0].endswith('s') else 'is '}{' '.join(link)} {value}"
    return f"{subject}'s {' '.join(link)} is {value}"


def _spaced(text: str) -> str:
    return _JOINED_WORDS.sub(" ", text)


def _json_fields(text: str) -> list[tuple[str, str]]:
    try:
        return list(_flatten("", json.loads(text)))
    except (ValueError, RecursionError):
        return []


def _flatten(key: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flatten(f"{key} {name}".strip(), inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _flatten(key, inner)
    elif value is not None:
        yield key, str(value)
