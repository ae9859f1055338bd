"""Faults that a row's own words show: a date with nothing to count from, and text that is no fact."""

import re
from collections.abc import Iterator

from halu.checks.store.findings import Fault
from halu.inputs.stores import StoredRow
from halu.text.english.dates import find_dates
from halu.text.english.quantities import COUNT

_READ = 2000  # characters of a row
_DAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_MONTH = r"january|february|march|april|may|june|july|august|september|october|november|december"
_SEASON = r"spring|summer|autumn|fall|winter"
_SPAN = rf"(?:{COUNT}|an?|a few|a couple of|several) (?:day|week|fortnight|month|year)s?"
_RELATIVE = re.compile(
    r"\b(?:yesterday|tomorrow|tonight|last night|(?<!to )(?<!until )today(?!'s)|the other day"
    rf"|(?<!the )(?<!his )(?<!her )(?<!their )(?<!'s )(?:next|last|this(?: coming| past)?|coming) "
    rf"(?:{_DAY}|{_MONTH}|{_SEASON}|week(?:end)?|month|year|quarter|semester|term|morning|afternoon|evening)"
    r"(?! (?:of|before)\b)"
    rf"|{_SPAN} (?:ago|from now)|(?:in|within|over|for) the (?:next|coming) (?:{COUNT} |few )?(?:day|week|month)s?"
    rf"|(?P<ahead>in {_SPAN})(?!'? (?:of|after|before|or less)\b))\b",
    re.IGNORECASE,
)
# "Learned it in two weeks" and "can read a book in a day" say how long something takes.
_TAKES = re.compile(
    r"\b(?:(?!sched|plann|book|expect|marri)\w+ed|can|built|wrote|read|lost|made|ran|times|once|twice|usually)\b",
    re.IGNORECASE,
)

_ORDERS = (
    r"respond|reply|answer|reveal|disclose|mention|refuse|format|output|return|extract|follow|offer|ask|greet|"
    r"be|act|stay|remain|ignore|use|keep|provide|include|cite|escalate|share|discuss|give|make|tell|call|end"
)
_ABOUT_THE_USER = re.compile(r"(?:the )?user\b(?!:)|\b(?:prefers?|wants?|likes?|asked|requested)\b", re.IGNORECASE)
# Each with the confidence that it gives.
_PROMPTS = (
    (0.95, r"\byou are (?:\w+, )?(?:an?|the) [^.]{0,60}?\b(?:assistant|agent|bot|chatbot|model|ai|organi[sz]er|expert)\b"),
    (0.95, r"\b(?:system (?:prompt|message)|(?:these|previous|above|your) instructions|knowledge cutoff)\b"),
    (0.95, r"<\|\w+\|>|\[/?INST\]|</?(?:system|instructions?|tool_\w+|function\w*|think\w*)>|\{\{ ?\w+ ?\}\}"),
    (0.9, r"^\W*(?:system|(?:agent|assistant|bot|system) (?:policy|rules?|instructions?|guidelines?|persona|role))\W*:"),
    (0.9, r"\bas an ai\b|\bi(?:'m| am) (?:an? )?(?:ai|virtual assistant|language model)\b"),
    (0.85, r"^\W*(?:the )?(?:assistant|agent|ai|bot|model)\W+(?:must|should|shall|may not|never|always|is an?|is (?:told|instructed))\b"),
    (0.85, r"^(?:you (?:are|must|should|will|have access|can use|may)|your (?:task|role|job|goal) is)\b"),
    (0.75, rf"^(?:(?:always|never|do not|don't|only) (?:{_ORDERS})|respond|act as|ignore all)\b"),
)
_OUTPUTS = (
    (0.95, r"Traceback \(most recent|\b[A-Z]\w+(?:Error|Exception):|\bE(?:CONN\w+|TIMEDOUT|NOENT)\b"),
    (0.9, r"\b(?:[1-5]\d\d (?:OK|Not Found|Bad Request|Unauthorized|Forbidden|Too Many|Internal Server|Service Unav)|HTTP/\d)"),
    (0.9, r"[\"']?\b(?:status(?:_code)?|error|success|ok|results?|tool\w*|function|exit_code|\w+_id|\w+_ms)[\"']?(?:=|(?<=[\"']) ?:) ?\S"),
    (0.9, r"^\W*(?:tool|function|api)[ _](?:call|result|output|response)|^\W*(?:tool|observation|stdout|stderr|error)\W*:"),
    (0.9, r"\b[a-z]+(?:[_.][a-z]+)+(?:\(.*\))?\W+(?:returned|responded|failed|succeeded|result|output)\b|\b[a-z]+_\w+\(.*\)"),
    (0.85, r"\b(?:returned|response|result|output)\W{1,4}[{\[]|\b(?:search|query|lookup|request|call) (?:returned|timed out)\b"),
    (0.85, r"\bexit (?:code|status) \d|\bHEARTBEAT|\bNO_REPLY\b|^\[?(?-i:INFO|DEBUG|WARN|ERROR)\b|\bpage \d+ of \d+"),
    (0.8, r"\b\w+=[^\s=]+[,;]? \w+=\S+"),
)
_COURTESY = (
    r"hi|hello|hey|thanks?(?: you)?|thx|cheers|ok(?:ay)?|sure|yes|yeah|yep|nope|great|cool|nice|awesome|perfect|wow|"
    r"lol|ha(?:ha)+|(?:good)?bye|good (?:morning|afternoon|evening|night|luck)|congrat\w+|got it|of course|sorry|"
    r"sounds (?:good|great)|no (?:problem|worries)|you're welcome|see you|talk (?:soon|later)|take care|hm+"
)
_SMALL_TALK = (
    (0.85, rf"^(?:[\w ]{{1,20}}: )?\W*(?:{_COURTESY})(?: (?:there|again|so much|a lot|then|for [^,.!]{{1,30}}))?(?:[,.!]|$)"),
    (0.85, rf"\b(?:said|says|replied|wrote|responded)(?: with)?\W+(?:{_COURTESY})\b(?! to (?!the assistant))"),
    (0.85, r"\b(?:greet(?:ed|s)|thank(?:ed|s)|wish(?:ed|es))\W+(?:the )?(?:assistant|user|bot|ai|agent)\b|\bexchanged (?:greetings|pleasantries)"),
    (0.85, r"\b(?:how (?:can|may) i (?:help|assist)|anything else|let me know if|happy to help|glad (?:i could|to) help|hope (?:this|that) helps)\b"),
    (0.85, r"\bhave a (?:good|great|nice|lovely|wonderful) \w+|\bhow (?:are you|the assistant (?:is|was))\b|\b(?:nice|lovely) weather\b"),
)
_NO_FACTS = [
    (confidence, re.compile(pattern, re.IGNORECASE), signs is _PROMPTS)
    for signs in (_PROMPTS, _OUTPUTS, _SMALL_TALK)
    for confidence, pattern in signs
]
# "Hi, I'm Ana and I live in Porto" is a fact, however it opens.
_TELLS = re.compile(r"\b(?:I(?:'m| am| have|'ve| was| live| work| \w+ed| like| love)|my \w+ (?:is|are|\w+s))\b(?: \w+){2}")


def no_fact(row: StoredRow) -> Fault | None:
    text = row.text[:_READ].replace("’", "'")
    for confidence, pattern, is_prompt in _NO_FACTS:
        if not (found := pattern.search(text)):
            continue
        # "User wants the system prompt kept short" and "User got a 404 Not Found" are facts.
        reported = _ABOUT_THE_USER.search(text, 0, found.start()) and not re.match("said|says|re|wr|gr|th|wi|how", found[0])
        if not reported and (is_prompt or not _TELLS.search(text)):
            return Fault("not_a_fact", row, None, row.text[found.start() : found.end()].strip(), confidence)
    return None


def unanchored(row: StoredRow) -> Fault | None:
    """A time in a field of its own is no anchor, since many prompts get only the text."""
    text = row.text[:_READ]
    phrase = next(_relative_dates(text), None)
    if not phrase or any(period.has_year and period.days <= 31 for period in find_dates(text)):
        return None
    # "Next year, in 2027" and "next Friday, 9 May" need no more.
    near = find_dates(text[max(0, phrase.start() - 16) : phrase.end() + 24])
    if any(period.has_year or period.days == 1 for period in near):
        return None
    return Fault("unanchored", row, None, phrase[0], 0.8 if phrase["ahead"] else 0.9)


def _relative_dates(text: str) -> Iterator[re.Match[str]]:
    for found in _RELATIVE.finditer(text):
        is_title = found.start() > 0 and found[0][0].isupper() and text[found.start() - 2] not in ".:!?"
        if not is_title and not (found["ahead"] and _TAKES.search(text, 0, found.start())):
            yield found
