"""The notations that stores keep memories in (triples, fields, JSON, tags), put as plain sentences."""

import json
import re
from collections.abc import Iterator

from halu.text.words import word_set

# What notes leave the subject off: "Likes tea", "works_at: Acme".
VERBS = word_set("""
    is was has had does did can cannot can't doesn't didn't isn't hasn't won't will would
    likes loves enjoys prefers dislikes hates avoids wants hopes plans intends needs believes thinks feels
    lives works studies teaches owns drives rides uses plays takes eats drinks smokes speaks reads writes
    runs goes keeps pays earns rents attends manages leads collects wears watches listens follows supports
    practices practises trains volunteers commutes shares sleeps wakes weighs holds knows visits cooks
    finds values seeks suffers subscribes resides swims cycles walks saves spends makes gets
    got went took gave left quit sold bought began became met won lost ran came
""")

_PAST_VERBS = word_set("lived worked studied moved used graduated retired switched started stopped")
_TAGS = re.compile(r"^(?:\s*(?:[-*•]\s+|\[[^\[\]]{1,30}\](?!\s*-*>)\s*))+(?=\S)")
_PART = r"\s*[\"'(\[]?([^,|()\[\]]{1,60}?)[\"')\]]?\s*"
_RELATION = r"\s*[\"':]?([^\W\d][\w ]{0,40}?)[\"']?\s*"
_TRIPLES = [
    re.compile(rf"[(\[<]{_PART}[,|;]{_RELATION}[,|;]\s*(.+?)[)\]>]\.?"),
    re.compile(rf"{_PART}(?:--?>?|—|→)\s*\[{_RELATION}\]\s*(?:--?>?|→)\s*\(?(.+?)\)?"),
    re.compile(rf"{_PART}(?:--+>?|->|→|\||::|\s[-—]\s){_RELATION}(?:--+>?|->|→|\||::|\s[-—]\s)\s*(.+)"),
]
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
        return _record([_field(key, value) for key, value in fields])
    return "\n".join(_line(_TAGS.sub("", line).strip()) for line in text.splitlines())


def _line(line: str) -> str:
    if len(line) < 300:
        for pattern in _TRIPLES:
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


def _record(fields: list[str]) -> str:
    """A few fields describe one thing, and are read together. Many are a profile, and are read apart."""
    return ("; " if len(fields) <= 5 else "\n").join(fields)


def _field(key: str, value: str) -> str:
    if _A_SENTENCE.search(value):  # a heading, and no attribute
        return f"{_spaced(key)}: {_spaced(value)}"
    key = key.replace(".", " ").replace("/", " ")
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
