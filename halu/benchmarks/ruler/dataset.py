"""Files from RULER's own generator, where `input` is the whole prompt, and copies that keep `context` apart."""

import re
from collections.abc import Iterable, Iterator

from pydantic import AliasChoices, Field

from halu.benchmarks.ruler.sample import Sample
from halu.benchmarks.ruler.tasks import QA
from halu.files import Located, short_hash
from halu.formats.foreign import Raw
from halu.memory_points.history import History, Text, Texts

_NEEDLE = "niah"
# For each family of tasks, how the instruction before the text ends, and the question after it.
# The last of each counts, since a worked example may come first.
_PROMPTS = {
    _NEEDLE: (r"afterwards\.\s", r"(What (?:is|are all) the special magic [^?]+\?)"),
    "vt": (r"hidden in the following text\.\s", r"(?:Question: )?(Find all variables [^.]+\.)"),
    "cwe": (r"appear most often\.\s", r"(?:Question: )?(What are the \d+ most common words[^?]*\?)"),
    "fwe": (r"appeared coded words\.\s", r"(?:Question: )?(Do not provide any explanation[^?]+\?)"),
    QA: (
        r"are given documents\.\s",
        r"Answer the question based on the given documents\.(?:[^:]{0,120}Question:)?\s*(.+?)"
        r"\s*(?:Answer:|ASSISTANT:|\[/INST\]|<\||\n|$)",
    ),
}
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_MOST_HIDDEN = 16  # with more needles than this, they are the haystack


class RawSample(Raw):
    input: Text = Field(validation_alias=AliasChoices("input", "question"))
    context: str = ""
    outputs: Texts = Field(min_length=1)


def read(lines: Iterable[Located]) -> Iterator[tuple[Located, History]]:
    for number, line in enumerate(lines, 1):
        sample = _sample(line.parse(RawSample), line)
        # Not its `index`, which repeats. The hash keeps the problems of two files apart.
        yield line, sample.history(f"{sample.task}-{short_hash([sample.text, sample.question])[:6]}-{number}")


def _sample(raw: RawSample, line: Located) -> Sample:
    outputs = list(raw.outputs)
    for family, (instruction, question) in _PROMPTS.items():
        if not (asked := _last(question, raw.input)):
            continue
        opening = _last(instruction, raw.input[: asked.start()])
        text = raw.context or (raw.input[opening.end() : asked.start()] if opening else "")
        if text.strip():
            task = _needle_task(text, asked[1], outputs) if family == _NEEDLE else family
            return Sample(task, text, asked[1], outputs)
    if raw.context.lstrip().startswith("Document"):
        return Sample(QA, raw.context, raw.input.removeprefix("Question:"), outputs)
    raise line.error(
        "field input: it is not worded as any of RULER's tasks, so text and question cannot be told apart"
    )


def _last(pattern: str, text: str) -> re.Match[str] | None:
    return next(reversed(list(re.finditer(pattern, text))), None)


def _needle_task(text: str, question: str, outputs: list[str]) -> str:
    """The files do not name their task, but each variant shows in its content."""
    if len(outputs) > 1:
        return "niah_multiquery" if ", and " in question else "niah_multivalue"
    needles, has_uuid = text.count("special magic"), bool(_UUID.fullmatch(outputs[0]))
    if needles > _MOST_HIDDEN:
        return "niah_multikey_3" if has_uuid else "niah_multikey_2"
    if needles > 1:
        return "niah_multikey_1"
    if has_uuid:
        return "niah_single_3"
    sentences = [each.strip() for each in text.split(".")]
    return (
        "niah_single_1" if len(set(sentences)) <= min(_MOST_HIDDEN, len(sentences) / 2) else "niah_single_2"
    )
