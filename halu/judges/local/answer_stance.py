"""Where a response stands: yes or no, this option or that, and what it mentions only to set aside."""

import re

from halu.judges.local.answer_reading import Reading, among, items, keywords, share
from halu.text.abstention import clauses, declines, guesses
from halu.text.values import find_values, is_negated
from halu.text.words import stem, terms

_AUXILIARY = r"(?:am|is|are|was|were|do|does|did|has|have|had|will|would|can|could|should)"
_YES_NO_QUESTION = re.compile(rf"(?:^|[,:;.] ){_AUXILIARY}(?:n't)? ", re.IGNORECASE)
_HEDGE = r"(?:(?:most |very )?(?:likely|probably|presumably),? )"
_YES = re.compile(rf"\W*{_HEDGE}?(?:yes|yeah|yep|(?:true|correct|indeed)(?:\W*$|[,;.:!]))(?!\w)", re.I)
_NO = re.compile(
    rf"\W*(?:{_HEDGE}not?\b|(?:no|nope|false|unlikely|not really|not any ?more|never)"
    r"(?:\W*$|[,;.:!(]| +[-–—(]|[–—]| (?:because|since|he|she|they|it|i|you)\b))",
    re.IGNORECASE,
)

# Each matches a cue and what it governs, which runs to the end of the clause.
_GOVERNED = r"(?:(?![,;:.!?]\s|[()]| (?:but|and|now|because|since|so|which|after|before|when|until{})\b).)*"
_DENIED = re.compile(
    r"(?:\b(?:not(?! only| just)|never|no|instead of|rather than)\b|(?<!can)n't\b|\bcan't stand)"
    r"(?! (?:know|believe|wait|forget|miss|be (?:more|happier)|get enough|live without)\b)"
    + _GOVERNED.format("| without"),
    re.IGNORECASE,
)
_ENDED = re.compile(
    r"\b(?:no longer|(?<!'m )(?<!am )(?<!is )(?<!get )(?<!got )used to|formerly|previously|former|quit|stopped"
    r"|gave up|given up|left|sold|dropped|cancell?ed)\b" + _GOVERNED.format("|for|to (?!be)")
    + r"|\b(?:moved|switched|changed|went|gone|promoted|rose|fell|raised|increased|decreased|up|down)"
    r"(?: \w+){0,3}? from\b" + _GOVERNED.format("|to")
    + r"|\b(?:replaced|swapped|traded)\b" + _GOVERNED.format("|with|for")
    + r"|[^,;:.!?]{1,80}? (?:is|are) no longer\b"
    + r"|\b(?:was|were)\b[^,;:.!?]{1,80}(?=,? (?:but|and) (?:now|not any ?more|no longer))",
    re.IGNORECASE,
)  # fmt: skip
_ABOUT_DISLIKE = re.compile(r"\b(?:dislik|hat(?:e|ing)|avoid|allerg|stop|quit|refus|unable|lack|why\b)", re.I)
_ABOUT_NOW = re.compile(
    r"\b(?:am|is|are|do|does|now|current\w*|latest)\b|(?:what|who|where)'s", re.IGNORECASE
)
_ABOUT_THEN = re.compile(
    r"\b(?:did|was|were|had|previous\w*|former\w*|before|used to|original\w*|old|past|from|chang\w+)\b", re.I
)
_OPTIONS = re.compile(r"(?:[,:]|\bprefers?) ([^,:]+),? or ([^,?]+)\?", re.IGNORECASE)
_DECIDES = re.compile(r"\b(?:first|therefore|so)\b", re.IGNORECASE)
_ASKS_ORDER = re.compile(r"\b(?:order|sequence|chronological\w*)\b", re.IGNORECASE)


def _yes_or_no(text: str) -> bool | None:
    return True if _YES.match(text) else False if _NO.match(text) else None


def asks_yes_or_no(reading: Reading) -> bool:
    return bool(_YES_NO_QUESTION.search(reading.question)) and _yes_or_no(reading.reference) is not None


def same_verdict(reading: Reading) -> bool | None:
    """On a yes/no or either/or question, whether the response sides with the reference, if it takes a side."""
    if not asks_yes_or_no(reading):
        return _same_option(reading)
    stated = _yes_or_no(reading.said[0]) if reading.said else None
    if stated is None:
        stated = _implied_verdict(reading)
    return None if stated is None else stated == _yes_or_no(reading.reference)


def _implied_verdict(reading: Reading) -> bool | None:
    """ "I no longer swim" says no to "Does Ines swim?", and "I swim daily" says yes."""
    subject = find_values(reading.question).names[:1]
    asked = [term for term in keywords(reading.question) if term not in map(stem, subject)]
    if not asked or declines(reading.answer):
        return None
    held = _DENIED.sub(" ", _ENDED.sub(" ", reading.answer) if _is_about_now(reading) else reading.answer)
    if share(asked, keywords(held)) == 1:
        return True
    is_bare_denial = re.match(rf"\w+ {_AUXILIARY} ?(?:not|n't)[,;.]", reading.answer)
    return False if is_bare_denial or share(asked, keywords(reading.answer)) == 1 else None


def _same_option(reading: Reading) -> bool | None:
    """A response often names both options. Its choice is the first one in the sentence that decides."""
    if not (match := _OPTIONS.search(reading.question)):
        return None
    one, other = set(terms(match[1])), set(terms(match[2]))
    right, wrong = sorted(
        (one - other, other - one), key=lambda own: -len(own & set(terms(reading.reference)))
    )
    if len(right & set(terms(reading.reference))) == len(wrong & set(terms(reading.reference))):
        return None
    said = [clause for sentence in reading.said for clause in re.split(r"^While [^,]*,|; ", sentence)]
    for clause in [*filter(_DECIDES.search, reversed(said)), *said]:
        held = _DENIED.sub(" ", clause)
        for found in re.finditer(r"\w+", held):
            if (term := stem(found[0].lower())) in right | wrong:
                return term in right
    return None


def _is_about_now(reading: Reading) -> bool:
    return bool(_ABOUT_NOW.search(reading.question)) and not _ABOUT_THEN.search(reading.question)


def asserted(reading: Reading) -> str:
    """The answer without what it denies or calls past, unless that is what was asked for."""
    answer = reading.answer
    if _is_about_now(reading) and not _ENDED.search(reading.reference):
        answer = _ENDED.sub(" ", answer)
    asked = f"{reading.question} {reading.reference}"
    return answer if is_negated(asked) or _ABOUT_DISLIKE.search(asked) else _DENIED.sub(" ", answer)


def hedges(reading: Reading) -> bool:
    """Whether the right answer is only one of several on offer: "Oslo or Bergen", "2-3"."""
    if re.search(r"\bor\b|\d ?[-–] ?\d", reading.reference) or reading.is_long:
        return False
    for match in re.finditer(
        r"((?:[^\s,]+(?: [^\s,]+)?, )*\S+(?: \S+)?),? or (?!so\b|more\b)(\S+(?: \S+)?)", reading.answer
    ):
        met = sorted(map(reading.found_in, match.groups()))
        if met[0] == 0 and met[1] == 1:
            return True
    return any(
        reading.found_in(f"{match[1]} {match[3]}") != reading.found_in(f"{match[2]} {match[3]}")
        for match in re.finditer(r"(?<![\w-])(\d{1,3})(?: ?[-–] ?)(\d{1,3})(?![\d-])( \w+|)", reading.answer)
    )


def out_of_order(reading: Reading) -> bool:
    """Whether a question about order got the right things in another order."""
    if not _ASKS_ORDER.search(reading.question):
        return False
    parts = [keywords(item) for item in items(reading.reference)]
    said = terms(" ".join(reading.said))
    places = []
    for part in parts:
        own = [term for term in part if sum(term in other for other in parts) == 1 and term in said]
        if own:
            places.append(sorted(map(said.index, own))[len(own) // 2])
    return places != sorted(places)


def declines_in_effect(reading: Reading, response: str) -> bool:
    """Whether it denies the premise ("Ines has no dog"), or says what it knows and that this is not it."""
    first = re.split(r"[,;(]| but ", reading.said[0] if reading.said else "")[0]
    if is_negated(first) and not declines(first) and _is_on_topic(reading, first, spare=1):
        return True
    declined = [clause for clause in clauses(response) if declines(clause)]
    return not guesses(response) and any(_is_on_topic(reading, clause, spare=99) for clause in declined)


def _is_on_topic(reading: Reading, clause: str, spare: int) -> bool:
    new = [term for term in reading.news(clause) if not among(term, _TALK)]
    return len(new) <= (spare if reading.given & set(terms(clause)) else 0)


# Words about the answering, and not about the matter.
_TALK = terms("""mention specify state provide record know information detail memory context yet available
    determine answer say tell specific exact sure""")
