"""What a sentence says is true now, apart from what it says was true once."""

import re
from functools import lru_cache
from typing import NamedTuple

from halu.text.english.person import USER
from halu.text.english.vocabulary import VERBS

_ALTERED = (
    "chang(?:ed|es)|updated|(?:in|de)creased|raised|reduced|lowered|rose|risen|fell|fallen|dropped|grew|grown"
    "|went(?: up| down)?|gone(?: up| down)?|improved|declined|revised|extended|cut|pushed(?: back)?|modified|evolved"
)
_MOVED = (
    r"(?:mov|relocat|switch|shift|transition|transferr|upgrad|downgrad|promot|reschedul|postpon|migrat|convert"
    r"|chang)(?:ed|ing|e|s|es)?|raise|promotion"
)
_OLD_VALUE = r"\"[^\"]*\"|“[^”]*”|'[^\n]*?'(?= to\b)|[^;]{1,80}?"
_FROM_TO = re.compile(
    rf"(?:\b(?:has|have|was|were|is) (?:been )?)?\b(?:(?P<altered>{_ALTERED})|{_MOVED})\b(?P<what>[^.;]{{0,60}}?),?"
    rf" (?P<old>from (?:{_OLD_VALUE}))(?P<between> to [^.;,]{{1,30}}? and then)? to\b",
    re.IGNORECASE,
)
_TO_FROM = re.compile(
    rf"(?P<kept>\b(?:{_ALTERED}|{_MOVED})\b(?:(?! from )[^.;,]){{0,40}}? to (?:(?! to )[^.;,]|[.,]\d){{1,40}}?),?"
    r" (?P<old>from (?!home|now|next|scratch|wh)(?:(?! to | and | in | last )(?:[^.;,]|[.,]\d)){1,40})"
    r"(?! to )(?=[.;,]| and | in | last |$)",
    re.IGNORECASE,
)
_SET_TO = re.compile(
    r"\b(?:(?:has|have|was) (?:been )?)?(?:changed|updated|(?:in|de)creased|risen|rose|improved"
    r"|declined|grown|went (?:up|down)) to\b(?! include)"
)
_SWAPPED = re.compile(
    r"\b(?:replaced|swapped|traded(?: in)?|exchanged|(?:dropped|ditched|left|gave up)(?=[^.;,]* in favou?r of))"
    r" (?P<old>[^.;,]{1,50}?) (?:with|for|in favou?r of)\b"
)
_RETRACTED = re.compile(
    rf"{USER} (?:had |has )?(?:said|told \w+|mentioned|wrote|thought)\b.*?(?=,? (?:but|when|though)\b|[;—]|\.?$)"
)
_RETRACTS = re.compile(
    r"\b(?:(?:but|when|though)\b.*\b(?:in fact|actually|mistaken?|wrong|misspoke|meant|not (?:true|right))"
    r"|(?:wrong|mistaken?|muddled|confused|mixed up|misspoke) when"
    r"|(?:scratch|forget|ignore|disregard|takes? back) (?:what|that))\b",
    re.IGNORECASE,
)
_ARROW = re.compile(r"(?P<old>[^\s:]+) ?(?:->|→|=>) ?")
_REJECTED = re.compile(
    r"(?:,? \(?\b(?:instead of|rather than|(?:up|down) from|replacing|in place of)|, not| \(replace[ds])\b"
    r"(?:[^.;,)]|[.,]\d)*\)?"
    r"|(?:(?<=took over)|(?<=taken over)) from [^.;,]+?(?= as |[.;,]|$)|(?<=replaced) [^.;,]+?(?= as )"
)
_CLAUSE_BREAK = re.compile(
    r"(;\s+|\s[-–—]+\s|—|\s*\(|\)\s*|,?\s+(?:but|though|although|whereas|while|so|because)\s+|,\s+(?:and\s+)?"
    rf"|:\s+(?={USER}\b)|\s+and\s+(?=(?:now|still|s?he|started|began|joined|took up)\b"
    rf"|{USER}\b|is\b|has\b|[a-z]+[^s ]s\b(?![.,]|$)))",
)
_PAST = re.compile(
    r"(?<!\bis )(?<!\bget )(?<!\bgot )(?<!\bgetting )(?<!\bbe )\bused to\b"
    r"|\b(?:formerly|former|previous(?:ly)?|prior|prev|originally|ex(?=[- ])|back (?:then|when|in \d)"
    r"|(?:was|were|had) once|once [a-z]+ed|as an? (?:child|kid|teen(?:ager)?|student)|in the past"
    r"|started (?:out|off) (?:as|in|at|on|with)|at first|initially|back in the day"
    r"|grew up|(?:in|during) (?:\w+ )?childhood"
    r"|(?<!year )(?<!years )(?<!-)old (?!(?:and|enough)\b)(?=[a-z]+ (?:is|was)\b)|at the time)\b"
    r"|\b(?:19|20)\d\d ?(?:-|–|to|until) ?(?:19|20)\d\d\b",
    re.IGNORECASE,
)
# The simple past of a state says that it is over. That of an event ("moved", "was hired") does not.
_PAST_STATE = re.compile(
    r"\b(?:(?:was|were)\b(?! (?:[a-z]+ly )?(?:[a-z]+ed|born|given|made|sent|told|taken|chosen|laid)\b)"
    r"|(?:was|were) (?:married|engaged|employed|based|located|enrolled|subscribed|interested|stressed|worried)"
    r"|had (?:been|planned|hoped|wanted|intended)|[a-z]+ed\b.{0,80} (?:for (?:\w+ )?(?:years?|months?)|until)"
    r"|(?:un)?till? (?:recently|last)|after (?:\w+ )?(?:years?|months?|decades?) (?:of|in|at|as|with|on)"
    r"|first (?:came|[a-z]+ed)"
    r"|(?:did(?:n't| not)|took|ran|kept|held|led)\b.{0,60} (?:for (?:\w+ )?(?:years?|months?)|until|before)"
    r"|(?:used|attended|managed|followed|supported|cycled|walked|volunteered|paid)\b.{0,60} before"
    r"|had(?! (?:[a-z]+ed|to|a baby)\b)|lived|worked|owned|liked|loved|hated|disliked|enjoyed|preferred"
    r"|played|earned|rented|studied|taught|dated|ate|drank|smoked|weighed|drove|rode|wore|spent"
    r"|resided|avoided|commuted|served)\b",
    re.IGNORECASE,
)
_STILL_SO = re.compile(
    r"\b(?:has|have|is|are|am|being|get|gets|since|still|now|currently|always)\b", re.IGNORECASE
)
_A_NAME = re.compile(r"[A-Z][\w.]*(?: [A-Z][\w.]*){0,2} ?")
_FORMER_ROLE = re.compile(r"\S+ (?:former|previous|ex)[- ]\w+(?: \w+)?\.?")
_PRESENT_VERBS = frozenset(verb for verb in VERBS if verb.endswith("s")) - {"is", "was"}


class Tenses(NamedTuple):
    now: str  # empty when the whole sentence is about the past
    past: str


@lru_cache(maxsize=8_000)
def split_tenses(sentence: str) -> Tenses:
    """ "Rent rose from 900 to 950" says "Rent is 950" of now. The sentence is in the third person."""
    sentence, replaced = without_replaced(sentence)
    pieces = _CLAUSE_BREAK.split(sentence)
    now, past = "", [replaced]
    parts = pieces[::2]
    for place, (joint, clause) in enumerate(zip(["", *pieces[1::2]], parts, strict=True)):
        beside = parts[max(place - 1, 0) : place + 2]
        # In "User's former manager, Ada, wrote", the name goes with the apposition.
        if _is_past(clause) or (_A_NAME.fullmatch(clause) and any(map(_FORMER_ROLE.fullmatch, beside))):
            past.append(clause)
        elif now or not joint:
            now += (", " if joint.strip() in ("(", ")") and clause.strip(". ") else joint.strip(")")) + clause
        elif clause.strip(". "):
            now = clause if USER in clause or not sentence.startswith(USER) else f"{USER} {clause}"
    return Tenses(now.strip(), " ".join(past).strip())


@lru_cache(maxsize=8_000)
def without_replaced(sentence: str) -> Tenses:
    """The sentence without the values that it names only as replaced, and those values."""
    replaced = []

    def from_to(match: re.Match[str]) -> str:
        replaced.append(match["old"] + (match["between"] or ""))
        by_user = match.string[: match.start()].rstrip().endswith(USER)
        if match["altered"] and not by_user:
            return f"{match['what'].strip()} is".lstrip()
        return match.string[match.start() : match.end("what")] + " to"

    def dropping(replacement: str, group: str | int, pattern: re.Pattern[str], text: str) -> str:
        dropped = [match[group] for match in pattern.finditer(text)]
        replaced.extend(dropped)
        return pattern.sub(replacement, text) if dropped else text

    if _RETRACTED.search(sentence) and _RETRACTS.search(sentence):
        sentence = dropping("", 0, _RETRACTED, sentence).lstrip(", ")
    if " from " in sentence.lower():
        sentence = _FROM_TO.sub(from_to, sentence)
    if " from " in sentence:
        sentence = dropping(r"\g<kept>", "old", _TO_FROM, sentence)
    if not sentence.startswith(f"{USER} "):
        sentence = _SET_TO.sub("is", sentence)
    sentence = dropping("now has", "old", _SWAPPED, sentence)
    if ">" in sentence or "→" in sentence:
        sentence = dropping("", "old", _ARROW, sentence)
    sentence = dropping("", 0, _REJECTED, sentence)
    return Tenses(sentence, " ".join(replaced))


@lru_cache(maxsize=8_000)
def clauses(sentence: str) -> tuple[str, ...]:
    return tuple(clause for clause in _CLAUSE_BREAK.split(sentence)[::2] if clause.strip())


def _is_past(clause: str) -> bool:
    sign = _PAST.search(clause) or (not _STILL_SO.search(clause) and _PAST_STATE.search(clause))
    # In "lives with a former classmate" and "likes the house she lived in", the main verb is present.
    if not sign:
        return False
    adjective = sign[0].lower() in ("former", "previous", "ex")
    return _PRESENT_VERBS.isdisjoint(clause.split() if adjective else clause[: sign.start()].split()[:3])
