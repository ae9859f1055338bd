"""What a response finally says, apart from its reasoning, its sources and its pleasantries."""

import re
from functools import lru_cache

from halu.text.words import sentences

_QUOTES = str.maketrans("‘’“”", "''\"\"")
_THINKING = re.compile(r"\A.*</(?:think|thinking|reasoning)>", re.DOTALL)
_MARKUP = re.compile(
    r"\*+|`+|__|\\[\[\]()]|\\(?:text|boxed)|[{}\u200b]|</answer>|^ {0,3}[#>]+ ", re.MULTILINE
)
_BULLET = re.compile(r"^(?:[-•]|\d\d?[.)]) ", re.MULTILINE)
_MARKER = re.compile(
    r"(?:\b(?:answer|conclusion|verdict)\"?(?: is| would be)? ?:"
    r"|\b(?:the|my) (?:final |correct |best |short )?answer (?:is|would be)\b"
    r"(?! (?:not|based|derived|concise|directly|supported|taken|drawn|inferred)\b)|<answer>)[\s:]*",
    re.IGNORECASE,
)
_ASIDE = re.compile(r"\n+\((?:[^()]|\([^()]*\))*\)\.?(?=\n|$)")
# Text with no full stops is cut up, which bounds the cost of all that reads a sentence.
_PIECE = re.compile(r"\S.{0,600}(?=\s|$)|\S{1,600}")
_PLEASANTRY = re.compile(
    r"\b(?:feel free|let me know|(?:happy|glad|love) to (?:help|assist)|hope (?:this|that) helps"
    r"|anything else)\b|^(?:otherwise, )?if you\b",
    re.IGNORECASE,
)


def plain(text: str) -> str:
    """The text without Markdown, bullets, hidden reasoning or typographic quotes."""
    text = _MARKUP.sub("", _THINKING.sub("", text).translate(_QUOTES))
    text = "\n".join(" ".join(line.split()) for line in text.splitlines())
    return _BULLET.sub("", re.sub(r"\n{3,}", "\n\n", text)).strip()


@lru_cache(maxsize=4096)
def conclusion(response: str) -> tuple[str, ...]:
    """The sentences that give the answer: those after the last "Answer:", or else all that say something."""
    text = plain(response)
    text = _ASIDE.sub("", text).strip() or text
    for marker in reversed(list(_MARKER.finditer(text))):
        if paragraph := re.split(r"(?<!:)\n\n", text[marker.end() :], maxsplit=1)[0].strip():
            text = paragraph
            break
    said = [piece for sentence in sentences(text) for piece in _PIECE.findall(sentence)]
    return tuple([sentence for sentence in said if not _PLEASANTRY.search(sentence)] or said)
