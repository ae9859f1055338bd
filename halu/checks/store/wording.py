"""Faults that a row's own words show: a date with nothing to count from, and text that is no fact."""

import re
from collections.abc import Iterator, Sequence

from halu.checks.store.findings import Fault
from halu.inputs.stores import StoredRow
from halu.text.english.dates import find_dates
from halu.text.english.person import others
from halu.text.english.quantities import COUNT
from halu.text.english.vocabulary import VERBS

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
    rf"|a week on {_DAY}|(?:week(?:end)?|month) after next"
    rf"|(?P<ahead>in {_SPAN})(?!'? (?:of|after|before|or less)\b))\b",
    re.IGNORECASE,
)
# "Learned it in two weeks" and "can read a book in a day" say how long something takes.
_TAKES = re.compile(
    r"\b(?:(?!sched|plann|book|expect|marri)\w+ed|can|built|wrote|read|lost|made|ran|times|once|twice|usually)\b",
    re.IGNORECASE,
)


def _signs(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_PROMPT = _signs(
    r"\byou are (?:\w+, )?(?:an?|the) [^.]{0,60}?\b(?:assistant|agent|bot|chatbot|model|ai|expert)\b",
    r"\b(?:system (?:prompt|message)|(?:these|previous|above|your) instructions|knowledge cutoff)\b",
    r"<\|\w+\|>|\[/?INST\]|</?(?:system|instructions?|tool_\w+|function\w*|think\w*)>|\{\{ ?\w+ ?\}\}",
    r"^\W*(?:system\W*:(?= (?:you|always|never|do not|be)\b)|(?:agent|assistant|bot|system)[ _]"
    r"(?:policy|rules?|instructions?|guidelines?|persona|role|directive)\W*:)",
    r"\bas an ai\b(?! \w+er\b)|\bi(?:'m| am) (?:an? )?(?:ai|virtual) (?:assistant|language model)\b",
    r"^\W*(?:the )?(?:assistant|agent|ai|bot|model)\W+(?:must|should|shall|may not|never|always|is an?)\b",
    r"(?:^\W*|: )(?:you (?:are|must|should|will|have access|can use|may)|your (?:task|role|job|goal) is)\b",
)
_ORDER = _signs(
    r"^\W*(?:the )?(?:assistant|chatbot)\W+(?:is (?:instructed|told|configured|not allowed)|cannot|has access)",
    r"^\W*(?:system|persona|guardrail|directive|prompt|instructions?|policy)(?:[ _](?:note|rule|text))?\W*: .{30,}",
    r"^\W*(?:maintain|adopt|ensure|avoid|decline|refuse|follow|stay|remain|limit|restrict|keep|end|begin|close|be)\b"
    r".{0,80}\b(?:tone|persona|responses?|repl(?:y|ies)|conversations?|guidelines|advice|at all times)\b",
    r"(?:^\W*|: )(?:(?:always|never|do not|don't|only) (?:respond|reply|answer|reveal|disclose|refuse|output|return"
    r"|offer|greet|be|act|stay|remain|provide|cite|escalate|share|discuss|give|diagnose|promise|break|make up)"
    r"|respond|act as|ignore all|stay in character|escalate)\b",
    r"^the (?:coach|tutor|companion|agent|user is an? [\w ]{1,30} who) (?:must|should)\b",
    r"\b(?:return an empty|(?:memories|facts) (?:should|must) be|never reveal)\b",
    r"^(?:always|never|do not|if|when|be|keep|use|remind|ask|tell)\b.{0,80}\b(?:the customer|users|customers)\b",
)
_OUTPUT = _signs(
    r"^\W*[a-z]+(?:[_.][a-z]+)+\W*(?::|->|→|=>) ?"
    r"(?:[{\[]|(?:ok|success|null|none|error|timeout|failed)\b(?! \w)|\w+=)",
    r"\w ?[:=>] ?\[?\{\W*\w+\W*:",
    r"\b(?:no|\d+) (?:results?|rows?|records?|matches) (?:found|returned|updated|affected)",
    r"\b(?:rate limit (?:exceeded|reached)|connection (?:refused|reset)|status(?: code)?\W{1,3}[1-5]\d\d)\b",
    r"^\W*[\w ]{0,20}\b(?:tool|api|webhook|endpoint)\W+(?:status|results?|output|response|responded|error|call)\b",
    r"\b[a-z]+_[a-z_]+=\S+[,;]? \w+=|\b\w+=(?:true|false|null)\b|\b(?:in|after|took|latency\W+) ?\d+ ?ms\b",
    r"Traceback \(most recent|\b[A-Z]\w+(?:Error|Exception):|\bE(?:CONN\w+|TIMEDOUT|NOENT)\b|\bHTTP(?:/\d| \d{3})",
    r"\b[1-5]\d\d (?:OK|Not Found|Bad Request|Unauthorized|Forbidden|Too Many|Internal Server|Service Unav)",
    r"\b(?:status(?:_code)?|error|success|ok|results?|tool\w*|function|exit_code|(?:request|call|trace)_id|\w+_ms)"
    r"(?:=|[\"'] ?:) ?\S",
    r"^\W*(?:(?:tool|function|api)[ _](?:call|result|output|response)|(?:observation|stdout|stderr|error)\W*:)",
    r"\b[a-z]+(?:[_.][a-z]+)+(?:\(.*\))?\W+(?:returned|responded|failed|succeeded|result|output)\b",
    r"\b(?:get|search|list|fetch|find|lookup|create|update|send|call|run)_\w+\("
    r"|\b(?:returned|response|result|output)\W{1,4}[{\[]",
    r"\b(?:search|query|lookup|request|call|tool|api)\W+(?:returned|timed out)\b|\bpage \d+ of \d+$",
    r"^\W*(?:warning(?: message)?|(?:export|upload|download|sync|job) (?:finished|complete|failed))\W*:",
    r"\bexit(?:ed with)? (?:code|status) \d|(?-i:\bHEARTBEAT|\bNO_REPLY\b|^\[?(?:INFO|DEBUG|WARN|ERROR)\b)",
)
_GREETING = (
    r"hi|hello|hey|thanks?(?: you)?|thx|cheers|lol|ha(?:ha)+|(?:good)?bye|good (?:morning|afternoon|evening|night|luck)"
    r"|congrat\w+|got it|sounds (?:good|great)|no (?:problem|worries)|you're welcome|see you"
    r"|talk (?:soon|later)|take care|welcome back|one moment"
)
_REPLY = rf"{_GREETING}|ok(?:ay)?|sure|yes|yeah|yep|nope|great|cool|nice|awesome|perfect|wow|of course|sorry|hm+|ha"
_SMALL_TALK = _signs(
    r"^\W*(?:small ?talk|chit-?chat|pleasantry|acknowledge?ment|farewell)\W*:",
    r"^(?:(?:the )?user |[A-Z]\w+ )?(?:greeted|thanked|apologi[sz]ed|laughed|signed off|acknowledged)\W*$",
    r"\b(?:remarked|commented|said|mentioned|noted) (?:that |on )?(?:the weather|it (?:is|was) (?:rain|sunn|a nice))",
    r"\b(?:would you like|shall i|do you want me|is there anything|feel free to|here you go|great question)\b",
    r"^\W*(?:hope you|enjoy (?:the|your)|safe travels|best of luck|well done|happy (?:new year|holidays|birthday))\b",
    # After a label, "yes" and "great" are its value.
    rf"^(?:[\w ]{{1,20}}: \W*(?:{_GREETING})|(?:(?:user|assistant): )?\W*(?:{_REPLY}))"
    r"(?: (?:there|again|dear|so much|a lot|then|for [^,.!]{1,30}))?(?:[,.!]|$)",
    rf"\b(?:said|says|replied|wrote|responded)(?: with)?\W+(?!yes\b)(?:{_REPLY})\b(?! (?:to|for) (?!the assistant))",
    r"\b(?:greet(?:ed|s)|thank(?:ed|s)|wish(?:ed|es))\W+(?:the )?(?:assistant|user|bot|ai|agent)\b",
    r"\b(?:exchanged (?:greetings|pleasantries)|how (?:are you|the assistant (?:is|was)))\b",
    r"\b(?:how (?:can|may) i (?:help|assist)|anything else.{0,30}\?|let me know if|hope (?:this|that) helps)",
    r"^\W*here(?: is|'s| are) (?:an?|the|some|your)\b",
    r"^\W*it(?:'s| is| was) (?:an? )?(?:\w+ )?(?:hot|cold|raining|sunny|freezing|snowing)\b",
    # The assistant as the subject of an edge or a sentence. Some stores keep its advice on purpose.
    r"^\W*assistant\)? ?(?:-+[>\[]|[|→—])|^the assistant (?!(?:recommend|suggest|advis|gave|provid|explain|help))",
    r"^\W*(?:happy|glad) (?:i could|to) help|\bhave a (?:good|great|nice|lovely) (?:day|night|evening|weekend|one)\b",
)
# "User wants the system prompt kept short" and "User got a 404 Not Found" are facts.
_REPORTED = _signs(
    r"\buser\b(?!:)|\b(?:prefers?|wants?|likes?|asked|requested|is \w+ing|writes|builds|works)\b"
)
# So are "Hi, I live in Porto" and "Never give me spoilers".
_OWN_WORDS = _signs(r"\b(?:I(?:'m| am| have|'ve| was| live| work| \w+ed| like| love)|my|give me)\b \w")
_RARE = 0.12  # the share of a user's rows up to which a way of writing is not the store's own
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”')
_ASKS_OR_EXCLAIMS = re.compile(r"[^.!?]{1,80}[?!]$")
_ADDRESSES = re.compile(r"(?:[.!?] Y|\by)our?\b")  # "You live in Ely" is a fact
_A_SAYING = 12  # words. A shorter row with nobody in it may be a note
_SOMEONE = re.compile(r"\d|(?<=[\w,] )[A-Z]|['’]s\b|\b(?i:s?he|his|her|him|they|their|my|your?)\b")


def no_fact(row: StoredRow) -> Fault | None:
    text = row.text[:_READ].replace("’", "'")
    for signs, confidence in ((_PROMPT, 0.9), (_OUTPUT, 0.9), (_SMALL_TALK, 0.85), (_ORDER, 0.7)):
        if not (found := signs.search(text)):
            continue
        reported = signs is not _SMALL_TALK and _REPORTED.search(text, 0, found.start())
        own_words = signs is not _PROMPT and _OWN_WORDS.search(text)
        if not reported and not own_words:
            return Fault(
                "not_a_fact", row, None, row.text[found.start() : found.end()].strip(": "), confidence
            )
    return None


def out_of_voice(rows: Sequence[StoredRow], name: str | None) -> Iterator[Fault]:
    """Talk in a store whose other rows are notes: it asks, it says "you", or it alone is about nobody."""
    texts = {row: _QUOTED.sub("", row.text[:_READ]) for row in rows}
    spellings = ["(?i:user)", *map(re.escape, (name or "").split()[:1])]
    the_user = re.compile(rf"\b(?:{'|'.join(spellings)})\b")
    impersonal = {row: text for row, text in texts.items() if not the_user.search(text)}
    rare = _RARE * len(rows)
    for signs in (_ASKS_OR_EXCLAIMS, _ADDRESSES):
        found = {row: sign for row, text in impersonal.items() if (sign := signs.search(text))}
        if len(found) <= rare:
            yield from (
                Fault("not_a_fact", row, None, sign[0], 0.7)
                for row, sign in found.items()
                if not _OWN_WORDS.search(row.text) and not _is_a_note(row.text)
            )
    for row, text in impersonal.items() if len(impersonal) <= rare else ():
        if len(text.split()) >= _A_SAYING and not (_SOMEONE.search(text) or others(text) or _is_a_note(text)):
            yield Fault("not_a_fact", row, None, row.text, 0.6)


def _is_a_note(text: str) -> bool:
    """As "Loves pizza!" is, which leaves out its subject."""
    first = text.partition(" ")[0].lower()
    return first in VERBS or first.endswith("ed")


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
