"""Picks out what users say about themselves, by rule."""

import re
from collections.abc import Iterator

from halu.adapters.contract import Message, Session
from halu.text.words import is_unspaced, keywords, sentences

_ABOUT_SELF = re.compile(r"\b(i|me|my|mine|we|our|us)\b", re.IGNORECASE)
_CONTINUES = re.compile(r"(it|its|he|his|she|her|they|their|this|that|these|those)\b", re.IGNORECASE)
_SMALL_TALK = re.compile(
    r"^(thanks|thank you|hello|hi|good ?bye)\b(?!.*\b(i|my)\b.{20})|\bi(?:'d| would)? (like|want) to (share|ask|tell)\b"
    r"|\bi (appreciate|like) (your|the (advice|help|suggestion))|^(can|could|would|please|tell|let)\b",
    re.IGNORECASE,
)
_FEWEST_TERMS = 2


def statements_of(session: Session) -> dict[str, Message]:
    """Each distinct statement, with the message that makes it."""
    return {
        text: message
        for message in session.messages
        if message.role == "user"
        for text in _statements(message)
    }


def _statements(message: Message) -> Iterator[str]:
    """The message's statements. One that opens with a pronoun stays with the sentence that explains it."""
    statements: list[str] = []
    joinable = False
    for sentence in sentences(message.content.replace("’", "'")):
        if sentence.endswith(("?", "？")) or _SMALL_TALK.search(sentence):
            joinable = False
        elif joinable and _CONTINUES.match(sentence):
            statements[-1] += f" {sentence}"
            joinable = False
        else:
            statements.append(sentence)
            joinable = True
    for statement in statements:
        names_something = any(word[0].isupper() or word[0].isdigit() for word in statement.split()[1:])
        # Chinese, Japanese and Korean leave the speaker unnamed.
        is_own = _ABOUT_SELF.search(statement) or is_unspaced(statement)
        if len(keywords(statement)) >= _FEWEST_TERMS and (is_own or names_something):
            yield statement
