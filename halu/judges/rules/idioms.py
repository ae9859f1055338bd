"""Idioms put plainly, and the words that end, begin, deny or hedge a fact."""

import re
from collections import defaultdict
from functools import cache

from halu.text.english.vocabulary import meaning
from halu.text.words import NEGATIONS, words

# Idioms, short forms and looser synonyms, under the plain word for each.
_PLAIN_WORDS = {
    "dislike": "not stand, not bear, not like, not enjoy, not love, not fond, not keen, not a fan, no fan, gone off",
    "like": "enthusiast, passionate",
    "avoid": "steer clear, stay away, keep away",
    "stop": "no longer, no more, any more, anymore, give up, gave up, given up, cut out, quit, come off, came off",
    "leave": "move out, move away",
    "cancel": "call off, fell through",
    "very": "completely, entirely, totally",
    "now": "these days, at the moment, at present",
    "refuse": "turn down, decide against",
    "near": "close to, close by",
    "omit": "left out, leave out",
    "bring": "drop off",
    "broke": "split up, break up, broken up, separated",
    "died": "pass away",
    "born": "gave birth",
    "live": "dwell, settled in",
    "work": "for a living, earn a living, earns her living, earns his living, by trade",
    "unemployed": "out of work, not have a job, jobless, between jobs, job hunting",
    "remote": "from home, wfh",
    "single": "unmarried, not seeing anyone, not dating anyone",
    "married": "wedding",
    "manager": "report to, supervisor",
    "pregnant": "expecting a baby",
    "wake": "get up, getting up, alarm goes off, alarm",
    "commute": "get to work, travel to work",
    "cycle": "bike, bicycle",
    "fly": "flight",
    "exercise": "work out, workout",
    "visit": "trip, off to",
    "deadline": "is due, due on, due by, due date",
    "income": "annual pay, monthly pay, paycheck",
    "finish": "completed",
    "afraid": "phobia, terrified, frightened",
    "nervous": "anxious, anxiety",
    "parents": "mum and dad, mom and dad, mother and father",
    "author": "writer",
    "doctor": "physician, gp",
    "programmer": "dev, developer",
    "university": "uni",
    "phone": "smartphone, cellphone",
    "football": "soccer",
    "holiday": "vacation",
    "food": "cuisine",
    "answer": "response, reply",
    "short": "concise, brief",
    "big": "large",
    "weigh": "weight",
    "speak": "fluent",
    "subscribe": "subscription",
}


@cache
def _phrases() -> dict[str, list[tuple[list[str], str]]]:
    """By first word: the rest of each phrase, and the plain word. Stems would take "quite" for "quit"."""
    found = defaultdict(list)
    for plain, phrases in _PLAIN_WORDS.items():
        for first, *rest in map(words, phrases.split(", ")):
            root = first.removesuffix("e")
            for form in (first, f"{first}s", f"{root}ed", f"{root}ing"):
                found[form].append((rest, plain))
    return dict(found)


def plainly(said: list[str]) -> list[str]:
    """Lower-case words with the idioms put plainly: "gave up" as "stop", "out of work" as "unemployed"."""
    phrases = _phrases()
    plain, position = [], 0
    while position < len(said):
        word = said[position]
        position += 1
        for rest, simpler in phrases.get(word, ()):
            if said[position : position + len(rest)] == rest:
                word, position = simpler, position + len(rest)
                break
        plain.append(word)
    return plain


def _meanings(text: str) -> frozenset[str]:
    return frozenset(map(meaning, text.split()))


# They frame a fact, and a text can leave them out and still state it.
FILLER = _meanings("""
    express mention say said state report share discuss describe note reflect emphasize emphasise highlight
    acknowledge reveal tell told explain consider think feel find believe conversation dialogue
    now current currently recent recently still new include especially particularly due reason because
    status amount information sense way thing various lot get got make go went become became one
    change update shift evolve develop value seek
""")
LIKE, DISLIKE, STOP = meaning("like"), meaning("dislike"), meaning("stop")
DENIALS = NEGATIONS | _meanings("dislike avoid refuse against lack")
ENDINGS = _meanings("""
    quit stop left leave sold sell cancel ditch drop abandon gave resign retire end finish close shut lost
    withdrew withdraw broke divorce graduate recover cure overcame overcome off anymore longer until died passed
    replace away tired remove outgrown outgrew heal laid
""")
# In the past tense, these still speak of the present: who "moved to Oslo" lives there.
BEGINNINGS = _meanings("""
    move relocate settle join start adopt purchase marry engage enrol enroll subscribe sign switch change accept
    hire promote employ base locate diagnose prescribe lease book schedule open found turn upgrade decide
    mention say state report confirm explain note tell describe share express indicate reveal add request ask
    interest stress worry excite scare concern
""")
HEDGES = _meanings("""
    maybe perhaps possibly might if whether wonder unsure consider contemplate someday hypothetically
    plan want apply interview dream tempted
""")
# By which a new fact says that it stands beside the old one, or in its place.
ADDITIONS = re.compile(
    r"\b(?:also|too|as well|another|additional(?:ly)?|besides|alongside|in addition|a second|added"
    r"|(?:taken|took|picked) up|(?:started|began|begun) learning)\b",
    re.IGNORECASE,
)
CHANGES = _meanings("now switch move relocate replace instead promote nowadays again")
