"""What a judge decided.

A judge reads text and gives a label, which is called a verdict. The metrics count the labels. Where a metric needs
a score, `full`, `partial` and `none` are worth 1, ½ and 0.

Whether an answer declines, or repeats an old value, is the judge's verdict too. English word rules decide that
where the judge gives none, as with `lexical`, `local@1` and imported verdicts.
"""

from collections.abc import Mapping
from typing import Literal

from pydantic import computed_field

from halu.records.base import Record

Task = Literal["coverage", "support", "update", "stale", "answer"]
Scope = Literal["extracted", "store", "context", "current", "gold", "lasting"]
VerdictKey = tuple[str, Task, Scope | None]  # with the item's id first

# Each task's labels, the best one first.
LABELS: dict[Task, tuple[str, ...]] = {
    "coverage": ("full", "partial", "none"),
    "support": ("full", "partial", "none"),
    "update": ("correct", "hallucination", "omission", "other"),
    "stale": ("clear", "stale"),
    "answer": ("correct", "hallucination", "omission"),
}
_SCORES = {"full": 1.0, "correct": 1.0, "clear": 1.0, "partial": 0.5}


def item_id(user: str, kind: str, session: int, position: int) -> str:
    """From places and never from text, so that two runs pair up. Shown counting from 1."""
    return f"{user}/{kind}/{session + 1}.{position + 1}"


class Verdict(Record):
    """A judge's decision on one case: a label, or else the reason why it is `unscored`."""

    label: str | None = None
    """One of the task's labels."""
    confidence: float | None = None
    """The chance, from 0 to 1, that "the best label or not" is decided rightly."""
    quote: str = ""
    """The text that decided it."""
    sources: tuple[int, ...] = ()
    """Positions in the case's `memories`, from 0. For `coverage` and `update`, those that state the fact, the
    strongest first. For `stale`, every one that states the old value as still true.
    """
    on_target: bool | None = None
    """For `support`: whether each claim of the memory is about the same thing as one of the true points.
    `extraction.target_precision` and `extraction.f1` need it.
    """
    declines: bool | None = None
    """For `answer`: whether the response says that it doesn't know, and commits to nothing. If it is not given,
    English word rules decide.
    """
    unscored: str | None = None
    """Why there is no label."""

    def on(self, key: VerdictKey, judge: str) -> "ItemVerdict":
        item, task, scope = key
        return ItemVerdict(item=item, task=task, scope=scope, judge=judge, **vars(self))


class ItemVerdict(Verdict):
    """A verdict on an item of a run."""

    item: str
    task: Task
    scope: Scope | None = None
    judge: str

    @property
    def key(self) -> VerdictKey:
        return self.item, self.task, self.scope

    @computed_field  # type: ignore[prop-decorator]
    @property
    def score(self) -> float | None:
        return None if self.label is None else _SCORES.get(self.label, 0.0)


Verdicts = Mapping[VerdictKey, ItemVerdict]


# A benchmark's own terms for a correct answer. The LLM judge's `rules.txt` spells them out.
Criterion = Literal[
    "contains_answer",
    "off_by_one",
    "latest_value",
    "rubric",
    "cannot_be_answered",
    "false_premise",
    "one_insight",
]
