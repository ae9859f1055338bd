"""A labelled case as pairs of texts, each with the outputs that would be right."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from halu.files import short_hash
from halu.judges.cases import Case
from halu.judges.trained.outputs import ABSENT, CONTRADICTED, OUTPUTS, PARTIAL, STATED
from halu.judges.trained.pairs import pairs_of, with_old_value
from halu.text.words import keywords

CASE = TypeAdapter(Case)
NOT_STATED = (ABSENT, CONTRADICTED, PARTIAL)


@dataclass(frozen=True)
class Example:
    task: str
    texts: tuple[str, str]
    right: tuple[int, ...]  # any of these outputs
    overlap: float  # the share of the claim's words that the evidence has
    declines: bool | None = None
    only_for_label: bool = False  # read once the claim is known not to be stated

    @property
    def stated(self):
        return self.right == (STATED,)


def examples_of(row, picker):
    case = CASE.validate_python(row)
    pairs, right = pairs_of(case, picker), OUTPUTS[case.task].get(row["label"], NOT_STATED)
    deciding = set(row.get("deciding", ()))

    def example(pair, right, **more):
        wanted = set(keywords(pair.fact)) - {"user"}
        overlap = len(wanted.intersection(keywords(pair.texts[0]))) / (len(wanted) or 1)
        return Example(case.task, pair.texts, right, overlap, **more)

    def one_in(count):
        return int(short_hash(row["id"]), 16) % count == 0

    if case.task == "stale":
        marked = [pair for pair in pairs if pair.sources[0] in deciding]
        if row["label"] == "clear":
            yield from (example(pair, NOT_STATED) for pair in dict.fromkeys([*marked[:1], *pairs[:1]]))
        elif marked:
            yield example(marked[0], (STATED,))
            yield from (example(pair, NOT_STATED) for pair in pairs[:1] if pair not in marked)
    elif case.task == "answer":
        yield example(pairs[0], right, declines=row.get("declines"))
        # Few responses repeat their rival, and most of the rest teach nothing new.
        if "rival" in row and (row["repeats"] or one_in(4)):
            (pair,) = pairs_of(
                case.model_copy(update={"reference": row["rival"], "unanswerable": False}), picker
            )
            yield example(pair, (STATED,) if row["repeats"] else NOT_STATED)
    elif len(pairs) == 1 or right == (STATED,):
        # A label that rests on what the picker left out would teach the model to guess.
        was_read = deciding <= {source for pair in pairs for source in pair.sources}
        if not was_read and row["label"] not in ("none", "omission"):
            return
        if case.task != "update" or right == (STATED,):
            yield from (example(pair, right) for pair in pairs)
            return
        yield example(pairs[0], (PARTIAL,) if row["label"] == "other" else NOT_STATED)
        if row["label"] != "omission" or one_in(2):
            yield example(with_old_value(pairs[0], case), right, only_for_label=True)
