"""What a run would send to its system, counted without building the system."""

from collections import Counter

from halu.adapters.registry import find_adapter
from halu.config import RunSettings
from halu.memory_points.history import History
from halu.memory_points.timeline import Timeline
from halu.recording.decoys import decoys_for, planned_updates
from halu.recording.selection import select, shard_of
from halu.records.base import Record
from halu.text.tokens import CHARACTERS_PER_TOKEN


class Traffic(Record):
    calls: int
    characters: int
    tokens: int  # roughly


class RunEstimate(Record):
    """What `halu run --estimate --format json` prints. Only an answer's characters are an upper bound."""

    version: int = 1
    users: int
    calls: int
    characters: int
    hooks: dict[str, Traffic]


def estimate_run(settings: RunSettings) -> RunEstimate:
    hooks: tuple[str, ...] = ()
    if settings.system:
        hooks = find_adapter(
            settings.system,
            settings.options,
            python=settings.python,
            timeouts=settings.timeouts,
            to_build=False,
        ).hooks
    selection, stages = select(settings), set(settings.stages)
    users = shard_of(selection.info.users, settings.shard)
    asks = (1 + len(settings.sweep)) * bool(stages & {"retrieval", "qa"})
    answers = (
        "qa" in stages
        and (settings.reader or ("system" if "answer" in hooks else "extractive")) != "extractive"
    )
    calls: Counter[str] = Counter()
    characters: Counter[str] = Counter()

    def count(hook: str, sizes: list[int]) -> None:
        calls[hook] += len(sizes) * settings.repeats
        characters[hook] += sum(sizes) * settings.repeats

    for history in selection.histories(set(users)):
        for session in history.sessions:
            count("add", [sum(len(message.content) for message in session.messages)])
            count("wait", [0] * ("wait" in hooks))
            count("memories", [0] * ("memories" in hooks and stages != {"update"}))
            questions = [len(question.text) for question in session.questions] * asks
            probes = [
                len(point.text) for point in session.scored_points if point.is_update and "update" in stages
            ]
            count("search", questions + probes)
            count(
                "answer",
                [size + (settings.context_chars or selection.context_chars) for size in questions if answers],
            )
        count("search", _further_probes(history) if "update" in stages else [])
    traffic = {
        hook: Traffic(
            calls=number, characters=characters[hook], tokens=characters[hook] // CHARACTERS_PER_TOKEN
        )
        for hook, number in calls.items()
        if number
    }
    return RunEstimate(users=len(users), calls=calls.total(), characters=characters.total(), hooks=traffic)


def _further_probes(history: History) -> list[int]:
    """The lengths of the planned decoys, and of the probes at the end."""
    timeline, last = Timeline(history), len(history.sessions) - 1
    planned = (history.points[name] for name in planned_updates(history))
    decoys = (decoy for point in planned for decoy in decoys_for(point, history, timeline.said_in(point)))
    again = (point for point in timeline.lasting_updates() if timeline.said_in(point) < last)
    return [len(decoy.query) for decoy in decoys] + [len(point.text) for point in again]
