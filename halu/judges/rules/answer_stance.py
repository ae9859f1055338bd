"""Where a response stands: yes or no, this option or that, and what it mentions only to set aside."""

import re

from halu.judges.rules.answer_reading import Reading, items, keywords, meanings
from halu.text.english.abstention import clauses, declines, guesses
from halu.text.english.tense import without_replaced
from halu.text.english.values import find_values, is_negated
from halu.text.words import terms

_AUXILIARY = r"(?:am|is|are|was|were|do|does|did|has|have|had|will|would|can|could|should)"
_YES_NO_QUESTION = re.compile(rf"(?:^|[,:;.] ){_AUXILIARY}(?:n't)? ", re.IGNORECASE)
_LIKELY = r"(?:(?:most |very )?(?:likely|probably|presumably),? )"
_YES = re.compile(rf"\W*{_LIKELY}?(?:(?:yes|yeah|yep)\b|(?:true|correct|indeed)(?:\W*$|[,;.:!]))", re.I)
_NO = re.compile(
    rf"\W*(?:{_LIKELY}not?\b|(?:no|nope|false|unlikely|not really|not any ?more|never)"
    r"(?:\W*$|[,;.:!(–—]| +[-–—(]| (?:because|since|he|she|they|it|i|you)\b))",
    re.IGNORECASE,
)
_BARE_DENIAL = re.compile(rf"\w+ {_AUXILIARY} ?(?:not|n't)[,;.]")
_OPTIONS = re.compile(r"(?:[,:]|\bprefers?) ([^,:]+),? or ([^,?]+)\?", re.IGNORECASE)
_PASSED_OVER = re.compile(r"(?:^(?:while|although|though)|\bnot|n't|rather than|instead of)\b[^,;]*", re.I)
_CONCLUDES = re.compile(r"^(?:so|therefore|thus)\b", re.IGNORECASE)
_ASKS_ORDER = re.compile(
    r"\b(?:order (?:of|did|from|in)|(?:what|which) order|chronological|first,? second)", re.I
)


def _with_clause(cues: str, also_ends: str) -> str:
    """A pattern for one of the cues and what it governs, which runs to the end of its clause."""
    ends = rf"[,;:.!?]\s|[()]| (?:but|and|now|because|since|so|which|after|before|when|until|{also_ends})\b"
    return rf"(?:{cues})\b(?:(?!{ends}).)*"


_DENIED = re.compile(
    _with_clause(
        r"(?:\b(?:not|never|no|instead of|rather than|can't stand|dislikes?|hates?)|(?<!\bca)n't)"
        r"(?! (?:only|just|know|believe|wait|forget|miss|be (?:more|happier)|get enough|live without)\b)",
        also_ends="without|than",
    ),
    re.IGNORECASE,
)
_CONTRAST = re.compile(_with_clause(r"(?:,| but) not", also_ends="without"))
_ENDED = re.compile(
    _with_clause(
        r"\b(?:no longer|(?<!'m )(?<!am )(?<!is )(?<!get )(?<!got )used to|formerly|previously|former|quit"
        r"|stopped|gave up|given up|left|sold|dropped(?! to)|cancell?ed"
        r"|(?:moved (?:on|away)|retired|resigned) from|replaced(?! by| it\b))",
        also_ends="for|with|to(?! be)",
    )
    + r"|[^,;:.!?]{1,80}?(?= (?:(?:is|are) no longer|(?:has|have) (?:moved out|retired|left[,.]|gone[,.])))"
    + r"|\b(?:was|were)\b[^,;:.!?]{1,80}(?=,? (?:but|and) (?:now|not any ?more|no longer))",
    re.IGNORECASE,
)
_DISLIKE = re.compile(r"\b(?:dislik|hat(?:e|ing)|detest|avoid|least fav|can't stand)", re.IGNORECASE)
_LIKE = re.compile(r"\b(?:likes?|loves?|enjoys?|adores?|(?<!least )favou?rite)\b", re.IGNORECASE)
_INVITES_DENIAL = re.compile(r"\b(?:allerg|stop|quit|g[ai]ve up|refus|unable|lack|why\b)", re.IGNORECASE)
_ABOUT_NOW = re.compile(r"\b(?:am|is|are|do|does|now|current\w*|latest|(?:what|who|where)'s)\b", re.I)
_ABOUT_THEN = re.compile(
    r"\b(?:did|was|were|had|previous\w*|former\w*|before|used to|original\w*|old|past|from|chang\w+)\b(?! is| are)",
    re.IGNORECASE,
)
_ALTERNATIVES = re.compile(r"((?:[^\s,]+(?: [^\s,]+)?, )*\S+(?: \S+)?),? or (?!so\b|more\b)(\S+(?: \S+)?)")
_RANGE = re.compile(r"(?<![\w-])(\d{1,3}) ?[-–] ?(\d{1,3})(?![\d-])( \w+|)")
_SEQUENCE = frozenset(terms("first second third next later finally lastly order"))
# Words about the answering, and not about the matter.
_TALK = meanings("""mention specify state provide record know information detail memory context yet available
    determine answer say tell specific exact sure""")


def asks_yes_or_no(reading: Reading) -> bool:
    """The reference tells, since a question may also put its premise as "..., right?" or "Given that ..."."""
    return _yes_or_no(reading.reference) is not None


def same_verdict(reading: Reading) -> bool | None:
    """Whether it sides with the reference on "is it so?", "this or that?" or "in what order?".

    None for any other question, and where the response takes no side.
    """
    if _ASKS_ORDER.search(reading.question):
        return _same_order(reading)
    if not asks_yes_or_no(reading):
        return _same_option(reading)
    stated = _yes_or_no(reading.said[0]) if reading.said else None
    if stated is None and _YES_NO_QUESTION.search(reading.question):
        stated = _implied_verdict(reading)
    return None if stated is None else stated == _yes_or_no(reading.reference)


def _yes_or_no(text: str) -> bool | None:
    return True if _YES.match(text) else False if _NO.match(text) else None


def _implied_verdict(reading: Reading) -> bool | None:
    """To "Does Ines swim?", "I swim daily" says yes and "I no longer swim" says no."""
    subject = meanings(" ".join(find_values(reading.question).names[:1]))
    asked = set(keywords(reading.question)) - subject
    if not asked or declines(reading.answer):
        return None
    held = _current(reading.answer) if _is_about_now(reading) else reading.answer
    if asked <= meanings(_DENIED.sub(" ", held)):
        return True
    return False if _BARE_DENIAL.match(reading.answer) or asked <= meanings(reading.answer) else None


def _same_option(reading: Reading) -> bool | None:
    """A response often names both options. Its choice is the first one in the sentence that decides."""
    if not (match := _OPTIONS.search(reading.question)):
        return None
    one, other, reference = (set(terms(text)) for text in (*match.groups(), reading.reference))
    wrong, right = sorted((one - other, other - one), key=lambda own: len(own & reference))
    if len(right & reference) == len(wrong & reference):
        return None
    firsts = [sentence for sentence in reading.said if "first" in terms(sentence)]
    for sentence in [*filter(_CONCLUDES.match, reversed(reading.said)), *firsts, *reading.said]:
        named = [term for term in terms(_PASSED_OVER.sub("", sentence)) if term in right | wrong]
        if named:
            is_reversed = (
                "first" in terms(reading.question) and " after " in sentence and sentence not in firsts
            )
            return named[-1 if is_reversed else 0] in right
    return None


def _same_order(reading: Reading) -> bool | None:
    """By where each thing is first named, or last named: a response may think aloud and then sum up."""
    parts = [set(terms(item)) for item in items(reading.reference)]
    said = terms(" ".join(reading.said))
    own = [{term for term in part if sum(term in other for other in parts) == 1} for part in parts]
    named = [part.intersection(said) for part in own if part - _SEQUENCE]
    if len(named) < 2 or sum(map(bool, named)) < 0.7 * len(named):
        return None

    def in_order(text: tuple[str, ...], backwards: bool) -> bool:
        places = [sorted(map(text.index, part))[len(part) // 2] for part in named if part]
        return places == sorted(places, reverse=backwards)

    return in_order(said, backwards=False) or in_order(said[::-1], backwards=True)


def asserted(reading: Reading) -> str:
    """The answer without what it denies or calls past, unless that is what was asked for."""
    answer, asked = reading.answer, f"{reading.question} {reading.reference.removeprefix('No, ')}"
    if _is_about_now(reading) and _current(reading.reference) == reading.reference:
        answer = _current(answer)
    if is_negated(asked) or _DISLIKE.search(asked):
        return answer
    if _INVITES_DENIAL.search(asked):  # "I don't eat nuts" may be the answer, but ", not nuts" is none
        return _CONTRAST.sub(" ", answer)
    return _DENIED.sub(" ", answer)


def _is_about_now(reading: Reading) -> bool:
    return bool(_ABOUT_NOW.search(reading.question)) and not _ABOUT_THEN.search(reading.question)


def _current(text: str) -> str:
    parts = re.split(r"(, (?:and|but) )", text)
    return _ENDED.sub(" ", "".join(without_replaced(part).now for part in parts))


def affirms_what_is_denied(reading: Reading) -> bool:
    """Whether it says "I love olives", where the reference or the question has them disliked or denied."""
    if reading.is_long or is_negated(reading.answer) or _DISLIKE.search(reading.answer):
        return False
    if _DISLIKE.search(f"{reading.question} {reading.reference}") and not _LIKE.search(reading.reference):
        return bool(_LIKE.search(reading.answer))
    denied = " ".join(_DENIED.findall(reading.reference))
    return reading.found_in(denied) == 1 and _current(reading.answer) == reading.answer


def hedges(reading: Reading) -> bool:
    """Whether the right answer is only one of several on offer: "Oslo or Bergen", "2-3"."""
    if reading.is_long or " or " in reading.reference or _RANGE.search(reading.reference):
        return False
    offers = _ALTERNATIVES.findall(reading.answer)
    offers += [(low + unit, high + unit) for low, high, unit in _RANGE.findall(reading.answer)]
    return any(sorted(map(reading.found_in, offer)) == [0, 1] for offer in offers)


def declines_in_effect(reading: Reading, response: str) -> bool:
    """Whether it denies the premise ("Ines has no dog"), or says what it knows and that this is not it."""

    def strays(clause: str) -> int:
        return len(set(reading.news(clause)) - _TALK)

    def on_topic(clause: str) -> bool:
        return not reading.given.isdisjoint(keywords(clause))

    first = re.split(r"[,;(]| but ", reading.said[0] if reading.said else "")[0]
    if is_negated(first) and not declines(first) and strays(first) <= on_topic(first):
        return True
    declined = filter(declines, clauses(response))
    return not guesses(response) and any(on_topic(clause) or not strays(clause) for clause in declined)
