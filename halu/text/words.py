"""Words, stems and sentences. The gold's links are derived with these, so a change here can move figures."""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import filterfalse, pairwise

import Stemmer


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Negations are not stop words: they carry meaning.
STOP_WORDS = word_set("""
    a an the this that these those some any each such
    i me my mine myself you your yours yourself he him his himself she her hers herself it its itself
    we us our ours ourselves they them their theirs themselves
    am is are was were be been being have has had having do does did doing
    will would shall should can could may might must
    and or but so if then than as because while also too very just really quite
    of in on at to for from by with about into onto through during over up out
    what which who whom whose when where why how there here
""")
NEGATIONS = word_set("no not never none neither nor nobody nothing without")

_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+")
_HAN = re.compile("[\u3400-\u9fff]")
_UNSPACED = re.compile(
    "([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+)"
)  # Korean words take endings
_DIGIT = re.compile("[0-9]")
_ONLY_LETTERS = bytes(code if chr(code).isalpha() else ord(" ") for code in range(256))
_THOUSANDS = re.compile(r"\d{1,3}(,\d{3})+(\.\d+)?")
_IRREGULAR_NOT = re.compile(r"(?=[cwsan])(?:\b(?:can't|cannot|won't|shan't|ain't)\b|n't\b)")
_CLITIC = re.compile(r"'(?<=\w')(?:s|m|re|ve|ll|d)\b")
# It starts with the space and looks back from there, so that the search can skip all else.
_SENTENCE_END = re.compile(
    r"\s(?:(?:(?<=[.!?]\s)|(?<=[.!?][\"')\]”’]\s))\s*(?=[^a-z\s])|(?<=\n)\s*|\s*\n\s*)"
)
_WIDE_STOP = re.compile("(?:[。｡！？]+|(?<=[\u3040-\u30ff\u3400-\u9fff])[!?]+)[」』”’）]*")
_ABBREVIATION = re.compile(
    r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|vs|approx|e\.g|i\.e|[A-HJ-Z]"
    r"|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)|^\d+)\.$"
)
_LONGEST_REMEMBERED = 4000  # characters: a cache of whole web pages would fill the memory
_per_thread = threading.local()  # a Stemmer must not be shared between threads


def words(text: str) -> list[str]:
    """Lower-case words and numbers, with "n't" spelt as "not" and 12,500 as 12500."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    if "'" in text or "cannot" in text:
        text = _CLITIC.sub("", _IRREGULAR_NOT.sub(" not", text))
    if text.isascii() and not _DIGIT.search(text):  # most text, and several times faster
        return text.encode().translate(_ONLY_LETTERS).decode().split()
    return [w.replace(",", "") if "," in w and _THOUSANDS.fullmatch(w) else w for w in _WORD.findall(text)]


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    if not hasattr(_per_thread, "stemmer"):
        _per_thread.stemmer = Stemmer.Stemmer("english")
    return str(_per_thread.stemmer.stemWord(word))


def terms(text: str) -> tuple[str, ...]:
    """The stems of the words that carry meaning, in order."""
    return _terms(text) if len(text) <= _LONGEST_REMEMBERED else _terms.__wrapped__(text)


@lru_cache(maxsize=8_000)
def _terms(text: str) -> tuple[str, ...]:
    return tuple(map(stem, filterfalse(STOP_WORDS.__contains__, words(text))))


def keywords(text: str) -> tuple[str, ...]:
    """What two texts about the same thing share, in any script: `terms`, and pieces where no space parts words."""
    return terms(text) if not is_unspaced(text) else _cut(terms(text))


def is_unspaced(text: str) -> bool:
    """Whether it has Chinese, Japanese, Korean or Thai in it."""
    return not text.isascii() and bool(_UNSPACED.search(text))


def _cut(found: tuple[str, ...]) -> tuple[str, ...]:
    """With no dictionary, each pair of characters stands for a word, and so does one that can be a word alone."""
    pieces: list[str] = []
    for term in found:
        for place, run in enumerate(_UNSPACED.split(term)):
            if place % 2:
                pieces += [run[0], *_HAN.findall(run, 1), *map("".join, pairwise(run))]
            elif run:
                pieces.append(stem(run))
    return tuple(pieces)


def sentences(text: str) -> list[str]:
    found: list[str] = []
    for piece in filter(
        None,
        (
            piece.strip()
            for piece in _SENTENCE_END.split(text if text.isascii() else _WIDE_STOP.sub("\\g<0>\n", text))
        ),
    ):
        if found and _ABBREVIATION.search(found[-1][-12:]):
            found[-1] += " " + piece
        else:
            found.append(piece)
    return found
