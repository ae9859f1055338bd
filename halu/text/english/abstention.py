"""Telling "I don't know" from an answer."""

import re

from halu.text.english.conclusions import conclusion

NO_ANSWER = "I don't know."


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_NOT = r"(?:\bnot|n't|\bnever|\bcannot)(?: (?:\w+ly|been|be|yet|ever|seem to|appear to|quite))*"
_SOURCE = (
    r"(?:memor(?:y|ies)|context|conversations?|dialogue|records?|notes?|information|history|text|data"
    r"|transcripts?|evidence|sources?|chats?|messages?|documents?)"
)
_TOLD = r"(?:mentioned|specified|stated|provided|recorded|indicated|documented|disclosed|discussed|known)"
_CANNOT = (
    rf"(?:\b(?:i|we) (?:can ?|could ?|ca)?{_NOT}|\bi cannot|\bi(?:'m| am| was) (?:unable|not able) to"
    r"|\bi wasn't able to|^\W*(?:can't|cannot|unable to)|\b(?:impossible|not possible|no way) to)(?: \w+ly)?"
)
_DECLINES = _any_of(
    # The bare word.
    r"^\W*(?:unknown|unclear|unsure|uncertain|unspecified|undetermined|unanswerable|n/a|null|no answer"
    r"|no (?:idea|clue)|not (?:sure|available|found|given|applicable))"
    r"(?:\W*$|[,;:.(]| [-–—(]| (?:based|from|in|as|given|since|because)\b)",
    r"\b(?:is|are|was|remains?|it's) (?:\w+ly |still )?(?:unknown|unclear|unspecified|unanswerable)\b",
    # The speaker cannot say.
    rf"\b(?:i|we)(?:'m| am| are| do| really| just| honestly)* ?{_NOT}"
    r" (?:know|recall|remember|sure|certain|aware)\b",
    rf"^\W*do ?{_NOT} know\b|\bi have no (?:idea|way|clue)\b",
    rf"{_CANNOT} (?:say|tell|answer|determine|find|know|confirm|provide|recall|remember|calculate|identify"
    r"|locate|be (?:sure|certain))\b",
    rf"{_NOT} (?:determined|answered|inferred|established)\b",
    rf"\b(?:i|we) do ?{_NOT} (?:have|see) (?:\w+ ){{0,3}}(?:{_SOURCE}|access|details?|mention|knowledge)\b",
    r"\bi(?:'d| would| will|'ll)? need (?:to know|more (?:information|details|context))\b",
    # The sources do not say.
    r"(?:\bno|\bnot enough|\binsufficient|n't enough|n't any)(?: \w+){0,2}"
    r" (?:information|info|mention|indication|evidence)\b",
    rf"\b(?:no|insufficient|not enough)(?: \w+)? (?:{_SOURCE}|details?|reference)"
    r"(?:\W*$| (?:of|about|on|to|that|from|found|available)\b)",
    rf"\b{_SOURCE}(?: \w+){{0,3}} (?:is|are) (?:insufficient|silent|not (?:enough|sufficient|available))",
    rf"{_NOT} (?:{_TOLD}|mention|specify|c[oa]me up)\b",
    rf"\b(?:no|none|nothing|neither)\b[^.,;]{{0,50}} (?:{_TOLD}|on record)\b",
    r"^\W*(?:no|none|nothing)\b[^.,;]{0,40} (?:found|available|given)\b",
    rf"\b(?:{_SOURCE}|you)(?: \w+){{0,2}}? (?:(?:do|does|did|have|has) ?)?{_NOT}"
    r" (?:say|said|state|indicate|contain|provide|include|show|tell|told|shared?|reveal|cover)\b",
    rf"\b{_SOURCE} (?:says?|contains?|shows?) nothing\b",
    rf"(?:{_NOT}(?: (?:present|available|found|given|included|appear))?|\bnothing|\bnone) (?:in|of) "
    rf"(?:the|my|our|your|these|any)(?: \w+)? {_SOURCE}\b",
)
_GUESS = _any_of(
    r"\b(?:probably|likely|perhaps|maybe|possibly|presumably|(?:my|best|to) guess|can (?:be )?infer(?:red)?)\b",
    r"\bi(?:'d| would)? (?:guess|think|believe|assume|suspect)\b|\bi(?:'d| would) say\b",
    r"\b(?:it|that|he|she|they) (?:might|may|could|must) (?:be|have been)\b|\bit (?:seems|appears)\b",
    rf"^it(?:'s| is| was) (?!{_TOLD}|noted|clear|possible|important|worth|best|not\b)",
)
_TURN = re.compile(r"[,;]? \b(?:but|however|though|although)\b,? |; ", re.IGNORECASE)
_APOLOGY = re.compile(
    r"\W*(?:(?:i'm |i am )?sorry|i apologi[sz]e|unfortunately|hmm+|well)?\W*", re.IGNORECASE
)
_SO = re.compile(r"\W*(?:so|therefore|thus|hence)\b", re.IGNORECASE)


def abstains(response: str) -> bool:
    """Whether the response declines to answer. One that answers and adds a caveat, or guesses, does not."""
    said = clauses(response)
    if not said:
        return True
    ends_by_declining = bool(_SO.match(said[-1])) and declines(said[-1])
    return (declines(said[0]) or ends_by_declining) and not guesses(response)


def declines(text: str) -> bool:
    """Whether the words say, anywhere, that something is not known."""
    return bool(_DECLINES.search(text.replace("’", "'")))


def guesses(response: str) -> bool:
    """Whether it offers a guess, as in "I don't know, but probably Oslo"."""
    return any(
        (guess := _GUESS.search(clause)) and not declines(clause[guess.start() :])
        for clause in clauses(response)
    )


def clauses(response: str) -> list[str]:
    """The response's conclusion, cut wherever it could turn from declining to answering."""
    parts = (clause for sentence in conclusion(response) for clause in _TURN.split(sentence))
    return [clause for clause in parts if not _APOLOGY.fullmatch(clause)]


def final_answer(response: str) -> str:
    """What the last box holds, or else the whole response."""
    _, box, rest = response.rpartition("\\boxed{")
    depth, end = 1, len(rest)
    for brace in re.finditer("[{}]", rest):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            end = brace.start()
            break
    return (box and rest[:end].strip()) or response.strip()


def says_unknown(response: str) -> bool:
    """Whether all that it says, or boxes, is the one word, or what our own readers say for that."""
    return final_answer(response).lower() in ("unknown", NO_ANSWER.lower())
