"""A report as headings, paragraphs and tables, so that each format has only to draw those."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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
    # What a cell means, by its text. The note on a row's first cell goes with that row.
    notes: Mapping[str, str] = field(default_factory=dict)
    continues: bool = False  # it has a column for each run, and those that do not fit go on in a second table

    @property
    def footnotes(self) -> list[str]:
        """The notes on the header."""
        return [f"{cell}: {self.notes[cell]}" for cell in self.header if cell in self.notes]


@dataclass(frozen=True)
class ShellCommand:
    """One to copy into a shell, so it is quoted and never wrapped."""

    words: Sequence[str]

    @property
    def line(self) -> str:
        return shlex.join(self.words)


Block = Heading | Paragraph | Table | ShellCommand
