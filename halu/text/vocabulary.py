"""Everyday English that judges and readers need to know: near-synonyms, filler, and words that turn a claim."""

import re

from halu.text.words import NEGATIONS, stem

_SYNONYMS = (
    "live reside resident residence based home city location located hometown",
    "work job employer employed employee employment occupation profession company workplace",
    "role title position",
    "like love enjoy fond fan adore favourite favorite fav fave prefer preference appreciate appreciation keen",
    "dislike hate detest loathe",
    "income earn earnings salary wage",
    "month monthly", "day daily", "week weekly", "year yearly annual annually yr",
    "born birth birthday birthdate",
    "name named called",
    "plan intend aim",
    "want wish desire hope",
    "own owner",
    "buy bought purchase",
    "start begin began begun",
    "film movie",
    "mother mum mom", "father dad", "child kid children", "grandmother grandma", "grandfather grandpa",
    "spouse wife husband married", "colleague coworker", "neighbour neighbor", "roommate flatmate housemate",
    "colour color", "flat apartment", "car vehicle",
    "teach teacher taught", "study student", "smoke smoker", "run runner ran", "drive drove",
    "allergy allergic", "afraid fear scared",
    "grateful gratitude thankful", "curious curiosity", "excited excitement enthusiasm enthusiastic eager",
    "important crucial essential vital", "improve enhance boost", "impact affect influence",
)  # fmt: skip
_MEANINGS = {stem(word): stem(group.split()[0]) for group in _SYNONYMS for word in group.split()}


def meaning(word: str) -> str:
    """One stem for all the forms and near-synonyms of a word."""
    return _MEANINGS.get(stem(word), stem(word))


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
LIKE, DISLIKE = meaning("like"), meaning("dislike")
DENIALS = NEGATIONS | _meanings("dislike avoid refuse against lack")
ENDINGS = _meanings("""
    quit stop left leave sold sell cancel ditch drop abandon gave resign retire end finish close shut lost
    withdrew withdraw broke divorce graduate recover cure overcame overcome off anymore longer until died passed
    replace away tired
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
    plan want apply interview dream
""")
# By which a new fact says that it stands beside the old one, or in its place.
ADDITIONS = re.compile(
    r"\b(?:also|too|as well|another|additional(?:ly)?|besides|alongside|in addition|a second|added"
    r"|(?:taken|took|picked) up|(?:started|began|begun) learning)\b",
    re.IGNORECASE,
)
CHANGES = _meanings("now switch move relocate replace instead promote nowadays")
