"""LongMemEval-V2's format: a folder of questions, web agents' trajectories, haystacks and screenshots.

`--dataset` also takes the data's folder, which means the small tier, or a haystack file in it. The folder has
`questions.jsonl`, `trajectories.jsonl` and `haystacks/`, and either `screenshots/` or `trajectory_screenshots/`
with its archives unpacked. To ask only some questions, put their lines into another file in that folder and name
that file.

A haystack is the set of trajectories that a question is asked about. Questions with the same haystack are one user,
whose memory is built once, so with fewer than five haystacks the intervals are wide. The run folder keeps each
user's text, so try the medium tier with `--users` first. One domain's trajectories are held in memory at a time.

A trajectory is a session with no time, and its `metadata` has `goal`, `start_url`, `outcome` and `domain`. Each
state is a message with the role `tool`. Its `content` has the lines `URL:`, `Action:` (what led to this state) and
`Thought:`, where there are any, and then the accessibility tree. Its `images` has the screenshot's absolute path. A
missing screenshot is left out, with a warning.

A question's image reaches `search` if its signature names `images`, and `answer` as `question.images`. An LLM
reader is sent the question's image and the first 32 images of the returned memories, if they are the data's own
or lie within the run folder. If the server says that the model takes no images, halu warns and sends the text
alone. The extractive reader and the judges see no images.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, AliasPath, Field, RootModel, field_validator

from halu.benchmarks.longmemeval_v2.scorer_specs import parse_spec
from halu.errors import InputError
from halu.files import Located, read_json_values, short_hash
from halu.formats.foreign import Raw
from halu.formats.images import located
from halu.memory_points.history import History, Message, Question, Session, Text

log = logging.getLogger("halu")

NAME = "longmemeval-v2"
QUESTIONS = "questions.jsonl"
TRAJECTORIES = "trajectories.jsonl"
TIERS = ("small", "medium")
# Where the archives unpack. A trajectory's folder in an earlier one replaces that in a later one.
SCREENSHOT_FOLDERS = tuple(
    f"trajectory_screenshots/{name}"
    for name in ("enterprise_screenshots_patch", "enterprise_screenshots_base", "web_screenshots")
)


def _from(*places: str) -> AliasChoices:
    return AliasChoices(*(AliasPath(*place.split(".")) for place in places))


class RawQuestion(Raw):
    id: Text
    domain: Text
    question_type: Text
    question: Text = Field(validation_alias=_from("question.text", "question"))
    image: str | None = Field(None, validation_alias=_from("question.image", "image"))
    answer: Text
    eval_function: Text

    @field_validator("eval_function")
    @classmethod
    def _is_a_scorer(cls, text: str) -> str:
        parse_spec(text)
        return text


class RawState(Raw):
    url: str = ""
    action: str | None = None
    thought: str | None = Field(None, validation_alias=_from("thought", "thoughts"))
    tree: str = Field(validation_alias=_from("accessibility_tree", "text", "observation.text"))
    screenshot: str | None = Field(None, validation_alias=_from("screenshot", "observation.screenshot"))

    @property
    def content(self) -> str:
        steps = (("Action", self.action), ("Thought", self.thought))
        # On one line each, so that the first blank line is always where the tree starts.
        lines = (f"{name}: {' '.join(text.split())}" for name, text in steps if text and text.strip())
        return "\n".join([f"URL: {self.url}", *lines, "", self.tree])


class RawTrajectory(Raw):
    id: Text
    domain: str | None = None
    goal: str = Field("", validation_alias=_from("goal", "metadata.original_goal"))
    start_url: str = ""
    outcome: str | None = None
    states: list[RawState] = Field(min_length=1, validation_alias=_from("states", "content"))


class Haystacks(RootModel[dict[str, list[str]]]):
    """Each question's trajectories, in order."""


def haystack_file(tier: str) -> str:
    return f"haystacks/lme_v2_{tier}.json"


def is_haystacks(first: Mapping[str, Any]) -> bool:
    lists = (isinstance(ids, list) and all(isinstance(id, str) for id in ids) for ids in first.values())
    return any(first.values()) and all(lists)


def read(lines: Iterator[Located]) -> Iterator[tuple[Located, History]]:
    """Any of the folder's files stands for all of it. A haystack file also chooses the tier."""
    first = next(lines)
    if is_haystacks(first.value):
        beside = first.path.with_name(QUESTIONS).is_file()
        folder = first.path.parent if beside else first.path.absolute().parent.parent
        return _Folder(folder, first, first.path.with_name(QUESTIONS) if beside else None).histories()
    folder = first.path.parent
    path = haystack_file_in(folder)
    if path is None or not (haystacks := next(read_json_values(path), None)):
        raise InputError(
            f"{folder}: LongMemEval-V2's folder has {QUESTIONS}, {TRAJECTORIES} and {haystack_file(TIERS[0])}. "
            "This folder has no such haystack file."
        )
    return _Folder(folder, haystacks, first.path if "eval_function" in first.value else None).histories()


def haystack_file_in(folder: Path) -> Path | None:
    return next((path for tier in TIERS if (path := folder / haystack_file(tier)).is_file()), None)


def question_images(folder: Path) -> Iterator[str]:
    """The files that the questions name, by their place within the folder."""
    for line in read_json_values(folder / QUESTIONS):
        if image := line.parse(RawQuestion).image:
            try:
                yield Path(located(image, folder)).relative_to(folder.resolve()).as_posix()
            except ValueError:
                raise line.error(f"the image {image!r} is outside the data's folder") from None


class _Folder:
    def __init__(self, path: Path, haystacks: Located, questions: Path | None) -> None:
        self._path, self._haystacks = path, haystacks
        self._questions = questions or path / QUESTIONS
        self._tier = next((tier for tier in TIERS if tier in re.split(r"[\W_]", haystacks.path.name)), None)
        self._missing_images = 0

    def histories(self) -> Iterator[tuple[Located, History]]:
        """A history for each distinct haystack. One domain's trajectories are in memory at a time."""
        for domain, groups in self._grouped().items():
            sessions = self._sessions({id for ids in groups for id in ids}, domain)
            for ids, questions in groups.items():
                *earlier, last = (sessions[id] for id in ids)
                asked = tuple(question.model_copy(update={"after": last.id}) for question in questions)
                # Named by content, so that a subset of the questions still pairs with the whole.
                id = f"{domain}-{short_hash(ids)[:8]}"
                in_order = (*earlier, replace(last, questions=asked))
                yield self._haystacks, History(id, None, in_order, {"benchmark": NAME})

    def _grouped(self) -> dict[str, dict[tuple[str, ...], list[Question]]]:
        haystacks = self._haystacks.parse(Haystacks).root
        groups: dict[str, dict[tuple[str, ...], list[Question]]] = defaultdict(lambda: defaultdict(list))
        seen: set[str] = set()
        for line in read_json_values(self._questions):
            raw = line.parse(RawQuestion)
            if raw.id in seen:
                raise line.error(f"field id: {raw.id!r} is already used")
            seen.add(raw.id)
            if not (ids := tuple(haystacks.get(raw.id, ()))):
                raise line.error(f"{self._haystacks.path} lists no trajectories for the question {raw.id!r}")
            if len(set(ids)) < len(ids):
                raise self._haystacks.error(f"the haystack of {raw.id!r} repeats a trajectory")
            question = Question(
                text=raw.question,
                answer=raw.answer,
                type=raw.question_type,
                unanswerable=parse_spec(raw.eval_function).name == "llm_abstention_checker",
                scorer=raw.eval_function,
                images=self._images(raw.image, line),
                metadata={"id": raw.id, "domain": raw.domain.lower(), "tier": self._tier},
            )
            groups[raw.domain.lower()][ids].append(question)
        return groups

    def _sessions(self, wanted: set[str], domain: str) -> dict[str, Session]:
        sessions: dict[str, Session] = {}
        for line in read_json_values(self._path / TRAJECTORIES):
            if isinstance(line.value, dict) and "id" in line.value and str(line.value["id"]) not in wanted:
                continue
            raw = line.parse(RawTrajectory)
            if raw.id in sessions:
                raise line.error(f"field id: {raw.id!r} is already used")
            messages = tuple(
                Message(
                    id=f"{raw.id}/{n}",
                    role="tool",
                    content=s.content,
                    images=self._images(s.screenshot, line),
                )
                for n, s in enumerate(raw.states)
            )
            metadata = {
                "goal": raw.goal,
                "start_url": raw.start_url or raw.states[0].url,
                "outcome": raw.outcome,
                "domain": (raw.domain or domain).strip().lower(),
            }
            sessions[raw.id] = Session(raw.id, None, messages, scored=False, metadata=metadata)
        if unknown := wanted - sessions.keys():
            raise self._haystacks.error(f"{TRAJECTORIES} has no trajectory {min(unknown)!r}")
        if self._missing_images:
            log.warning(
                "%d images of the %s domain are not in %s, so their text goes alone.",
                *(self._missing_images, domain, self._path),
            )
            self._missing_images = 0
        return sessions

    def _images(self, name: str | None, line: Located) -> tuple[str, ...]:
        if not name:
            return ()
        unpacked = (f"{folder}/{name.removeprefix('screenshots/')}" for folder in SCREENSHOT_FOLDERS)
        try:
            paths = (Path(located(each, self._path)) for each in (name, *unpacked))
            found = next((path for path in paths if path.parent.is_dir()), None)
        except ValueError as error:
            raise line.error(str(error)) from None
        if found and found.is_file():
            return (str(found),)
        self._missing_images += 1
        return ()
