"""A report as headings, paragraphs and tables, so that each format has only to draw those."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["plain", "quiet", "strong", "good", "bad", "warning"]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Table:
    header: Sequence[str]  # empty for a list of names and values
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # the rest hold figures, and are aligned right


@dataclass(frozen=True)
class ShellCommand:
    """One to copy into a shell, so it is quoted and never wrapped."""

    words: Sequence[str]

    @property
    def line(self) -> str:
        return shlex.join(self.words)


Block = Heading | Paragraph | Table | ShellCommand
