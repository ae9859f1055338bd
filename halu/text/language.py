"""Whether text is English, which is all that the local models read."""

from halu.text.words import word_set, words

# Frequent in English, and not words of the languages that share its alphabet.
_TELLING = word_set("the and of to that it with my you have this for is i was are not but at from be she he")
_FEWEST_WORDS = 12


def looks_english(text: str) -> bool:
    """Text too short to tell is given the benefit of the doubt."""
    letters = [character for character in text if character.isalpha()]
    if sum(character.isascii() for character in letters) < 0.7 * len(letters):
        return False
    found = words(text)
    return len(found) < _FEWEST_WORDS or sum(word in _TELLING for word in found) >= 0.08 * len(found)
