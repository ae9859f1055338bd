"""Whether text is English, which is all that the local models and word lists know."""

from halu.text.words import NEGATIONS, STOP_WORDS, word_set, words

# Left out are those that are also common in other languages: Spanish "a", German "in", Dutch "is".
_ENGLISH = (STOP_WORDS | NEGATIONS) - word_set(
    "a an am as do he i in is me my no of on so to was we will also her for at over"
)
_FOREIGN = word_set("""
    el los las que por una con del es en y de la le les des est et une je pas dans pour der die das und ich
    ist nicht mit ein eine zu het een van ik niet il che di non per sono não uma em com para och att jag og jeg
    się nie jest w z bir ve bu yang dan saya
""")
_TOO_SHORT_TO_TELL = 8  # words


def looks_english(text: str) -> bool:
    """True unless there is evidence against, so terse notes and very short texts pass."""
    letters = [character for character in text if character.isalpha()]
    if sum(character > "\u024f" for character in letters) > len(letters) / 3:  # beyond the Latin script
        return False
    found = [word for word in words(text) if word.isalpha()]
    english = sum(word in _ENGLISH for word in found)
    foreign = sum(word in _FOREIGN or not word.isascii() for word in found)
    if len(found) < _TOO_SHORT_TO_TELL:
        return english > 0 or foreign < 2
    return foreign <= max(english, len(found) / 12)
