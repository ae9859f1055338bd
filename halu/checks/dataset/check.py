"""What makes a data set mislead, although it can be read. Faults of form are found by its reader."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import combinations, islice
from pathlib import Path

from halu.checks.dataset.unsaid_points import unsupported
from halu.files import Located
from halu.formats.images import located
from halu.formats.problems import Severity
from halu.inputs.drafts import UserDraft
from halu.memory_points.history import Point, Question
from halu.memory_points.timeline import Timeline
from halu.text.english.values import is_negated

GoldFault = tuple[Located, Severity, str, str]


def check_user(draft: UserDraft, attributes: set[str]) -> None:
    """Tells the draft's `report` of each problem. `attributes` gathers those that have been warned of."""
    checks = (_sessions, _intervals, partial(_rivals, warned=attributes), _points, _questions, _images)
    for check in checks:
        for line, severity, code, message in check(draft):
            draft.fault(line, code, message, severity)


def _sessions(draft: UserDraft) -> Iterator[GoldFault]:
    before = None
    for session in draft.history.sessions:
        line = draft.sessions[session.id].line
        if session.time and before and before.time and session.time < before.time:
            message = (
                f"session {session.id} ({_when(session.time)}) comes after session {before.id} "
                f"({_when(before.time)}), and is added in that order"
            )
            yield line, "warning", "session-order", message
        if not session.messages:
            yield line, "warning", "empty-session", f"session {session.id} has no messages"
        before = session if session.time else before


def _intervals(draft: UserDraft) -> Iterator[GoldFault]:
    points = draft.history.points
    for new in points.values():
        for old in (draft.as_written.points[id] for id in new.supersedes if not new.distractor):
            if old.valid_until and new.valid_from and new.valid_from < old.valid_until:
                message = (
                    f"point {old.id} is valid until {_when(old.valid_until)}, but {new.id}, which supersedes it, "
                    f"is valid from {_when(new.valid_from)}"
                )
                yield draft.lines[old.id], "error", "overlapping-intervals", message
        for id in set(new.supersedes) & set(new.refines):
            message = f"point {new.id} both supersedes and refines {id}"
            yield draft.lines[new.id], "error", "conflicting-links", message
        for id in (id for id in new.supersedes + new.refines if points[id].distractor):
            message = f"point {new.id} updates {id}, a distractor, which was never true"
            yield draft.lines[new.id], "warning", "conflicting-links", message


def _rivals(draft: UserDraft, warned: set[str]) -> Iterator[GoldFault]:
    """Two values of one attribute at once. That is right for hobbies, so each attribute is named only once."""
    groups: defaultdict[tuple[str | None, str], list[Point]] = defaultdict(list)
    for point in draft.history.points.values():
        if (
            point.attribute
            and point.value
            and point.is_true
            and not point.refines
            and not is_negated(point.text)
        ):
            groups[point.subject, point.attribute].append(point)
    for (_, attribute), group in groups.items():
        pairs = combinations(group, 2) if attribute not in warned else ()
        for one, other in islice(((a, b) for a, b in pairs if a.value != b.value and _overlap(a, b)), 1):
            warned.add(attribute)
            message = (
                f"points {one.id} and {other.id} give {attribute} the values {one.value!r} and {other.value!r} "
                "at the same time. If it has one value at a time, each must supersede the one before"
            )
            yield draft.lines[other.id], "warning", "overlapping-intervals", message


def _overlap(one: Point, other: Point) -> bool:
    if not one.valid_from or not other.valid_from:
        return False
    end = min(filter(None, (one.valid_until, other.valid_until)), default=None)
    return end is None or max(one.valid_from, other.valid_from) < end


def _points(draft: UserDraft) -> Iterator[GoldFault]:
    for session in draft.history.sessions:
        for point, reason in unsupported(draft.history, session):
            message = f"point {point.id} ({_excerpt(point.text)}): {reason}"
            yield draft.lines[point.id], "warning", "unsupported-point", message


def _questions(draft: UserDraft) -> Iterator[GoldFault]:
    history, timeline = draft.history, Timeline(draft.history)
    for position, session in enumerate(history.sessions):
        for (line, _), question in zip(draft.sessions[session.id].questions, session.questions, strict=True):
            cited = [history.points[id] for id in question.evidence if id in history.points]
            for point in cited:
                if fault := _evidence_fault(timeline, position, question, point):
                    asked = f"the question {_excerpt(question.text)} after session {session.id}"
                    yield line, "warning", fault[0], f"{asked} cites {point.id}, which {fault[1]}"


def _evidence_fault(
    timeline: Timeline, after: int, question: Question, point: Point
) -> tuple[str, str] | None:
    """Never an error: a question may well be about a change, a plan or a false premise."""
    at = question.as_of or max(filter(None, (question.time, timeline.now(after))), default=None)
    if point.distractor:
        return "invalid-evidence", "is a distractor"
    if timeline.is_valid(point, after, at):
        return None
    if at and point.valid_from and at < point.valid_from:
        return "invalid-evidence", f"becomes true only on {_when(point.valid_from)}"
    if successors := timeline.successors(point, after):
        return "superseded-evidence", f"{successors[0].id} has superseded by then"
    return "invalid-evidence", f"ended on {_when(point.valid_until)}"


def _images(draft: UserDraft) -> Iterator[GoldFault]:
    shown = [(draft.lines[id], message.images) for id, message in draft.history.messages.items()]
    shown += [
        (line, question.images) for each in draft.sessions.values() for line, question in each.questions
    ]
    # A benchmark's reader has found its images already, and gives no lines.
    for line, image in ((line, image) for line, images in shown if line.line for image in images):
        try:
            path = Path(located(image, line.path.parent))
            if path.is_absolute() and not path.is_file():
                yield line, "warning", "missing-image", f"the image {image!r} is not there"
        except (ValueError, OSError) as error:
            yield line, "error", "invalid-field", f"field images: {error}"


def _when(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d %H:%M}".removesuffix(" 00:00") if time else "an unknown day"


def _excerpt(text: str) -> str:
    return f'"{text}"' if len(text) <= 70 else f'"{text[:67].rstrip()}..."'
