"""Everyday English that judges and readers need to know: common verbs and near-synonyms."""

from functools import lru_cache

from halu.text.words import stem, word_set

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


@lru_cache(maxsize=100_000)
def meaning(word: str) -> str:
    """One stem for all the forms and near-synonyms of a word."""
    return _MEANINGS.get(stem(word), stem(word))
