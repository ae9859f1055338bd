"""Telling "I don't know" from an answer."""

import re

from halu.text.conclusions import conclusion

NO_ANSWER = "I don't know."

_NOT = r"(?:\bnot|n't|\bnever|\bcannot)"
_SOURCE = (
    r"(?:memor(?:y|ies)|context|conversations?|dialogue|records?|notes?|information|history|text|data"
    r"|transcripts?|evidence|sources?|chats?|messages?|documents?)"
)
_ADVERBS = r"(?: (?:\w+ly|been|be|yet|ever|seem to|appear to|quite))*"
_TOLD = r"(?:mentioned|specified|stated|provided|recorded|indicated|documented|disclosed|discussed|known)"
_DECLINES = re.compile(
    "|".join(
        (
            # The bare word.
            r"^\W*(?:unknown|unclear|unsure|uncertain|unspecified|undetermined|unanswerable|n/a|null"
            r"|no answer|no idea|not (?:sure|available|found|given|applicable))"
            r"(?:\W*$|[,;:.(]| [-–—(]| (?:based|from|in|as|given|since|because)\b)",
            r"\b(?:is|are|was|remains?|it's) (?:\w+ly |still )?(?:unknown|unclear|unspecified|unanswerable)\b",
            # The speaker cannot say.
            rf"\b(?:i|we)(?:'m| am| are| do| really| just)* ?{_NOT}{_ADVERBS} (?:know|recall|remember|sure|certain|aware)\b",
            rf"^\W*do ?{_NOT} know\b|\bi have no (?:idea|way)\b",
            rf"(?:\b(?:i|we) (?:can|could) ?{_NOT}|\b(?:i|we) can't|\bi(?:'m| am| was) (?:unable|not able) to"
            rf"|^\W*(?:can't|cannot|unable to)|\b(?:impossible|not possible|no way) to){_ADVERBS}"
            r" (?:say|tell|answer|determine|find|know|confirm|provide|recall|remember|calculate|identify|see)\b",
            rf"(?:can't|cannot|{_NOT}) be (?:\w+ly )?(?:determined|answered|inferred|found|confirmed|established)\b",
            rf"\b(?:i|we) do ?{_NOT} (?:have|see) (?:\w+ ){{0,3}}(?:{_SOURCE}|access|details?|mention|knowledge)\b",
            r"\bi(?:'d| would| will|'ll)? need (?:to know|more (?:information|details|context))\b",
            # The sources do not say.
            r"\b(?:no|not enough|insufficient|n't enough|n't any)(?: \w+){0,2}"
            r" (?:information|info|mention|indication|evidence)\b",
            rf"\b(?:no|insufficient|not enough)(?: \w+)? (?:{_SOURCE}|details?|reference)(?:\W*$| (?:of|about|on|to|that|found|available)\b)",
            rf"\b{_SOURCE}(?: \w+){{0,3}} (?:is|are) (?:insufficient|not (?:enough|sufficient|available))",
            rf"{_NOT}{_ADVERBS} {_TOLD}\b",
            rf"\b(?:no|none|nothing|neither)\b[^.,;]{{0,50}} (?:{_TOLD}|on record)\b",
            r"^\W*(?:no|none|nothing)\b[^.,;]{0,40} (?:found|available|given)\b",
            rf"{_NOT}{_ADVERBS} (?:mention|specify)\b",
            rf"\b(?:{_SOURCE}|you)(?: \w+){{0,2}} (?:do|does|did|have|has) ?{_NOT}{_ADVERBS}"
            r" (?:say|said|state|indicate|contain|provide|include|show|tell|told|shared?|reveal|cover)\b",
            rf"(?:{_NOT}{_ADVERBS}(?: (?:present|available|found|given|included|appear))?|\bnothing|\bnone) (?:in|of) "
            rf"(?:the|my|our|your|these|any)(?: \w+)? {_SOURCE}\b",
        )
    ),
    re.IGNORECASE,
)
_GUESS = re.compile(
    r"\b(?:probably|likely|perhaps|maybe|possibly|presumably|(?:my|best) guess|i(?:'d| would)? (?:guess|think|believe|assume|suspect)"
    r"|i(?:'d| would) say|(?:it|that|he|she|they) (?:might|may|could|must) (?:be|have been)|it (?:seems|appears)"
    r"|can (?:be )?infer(?:red)?)\b",
    re.IGNORECASE,
)
_TURN = re.compile(r"[,;]? \b(?:but|however|though|although)\b,? |; ", re.IGNORECASE)


def declines(text: str) -> bool:
    """Whether the words say, anywhere, that something is not known."""
    return bool(_DECLINES.search(text.replace("’", "'")))


def clauses(response: str) -> list[str]:
    """The response's conclusion, cut wherever it could turn from declining to answering."""
    return [clause for sentence in conclusion(response) for clause in _TURN.split(sentence) if clause.strip()]


def guesses(response: str) -> bool:
    """Whether it offers a guess, as in "I don't know, but probably Oslo"."""
    return any(
        (guess := _GUESS.search(clause)) and not declines(clause[guess.start() :])
        for clause in clauses(response)
    )


def abstains(response: str) -> bool:
    """Whether the response declines to answer. One that answers and adds a caveat, or guesses, does not."""
    said = [clause for clause in clauses(response) if not _APOLOGY.fullmatch(clause)]
    if not said:
        return True
    return (declines(said[0]) or (len(said) > 1 and _is_final(said[-1]))) and not guesses(response)


_APOLOGY = re.compile(
    r"\W*(?:(?:i'm |i am )?sorry|i apologi[sz]e|unfortunately|hmm+|well)?\W*", re.IGNORECASE
)
_SO = re.compile(r"\W*(?:so|therefore|thus|hence)\b", re.IGNORECASE)


def _is_final(clause: str) -> bool:
    return bool(_SO.match(clause)) and declines(clause)
