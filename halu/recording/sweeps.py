"""Turns the extra questions that `--sweep` asked into a child run for each setting."""

from halu.files.journal import Journal
from halu.records import events
from halu.runs.folder import RunFolder

_ASKING = ("retrieval", "qa")


def split_off(parent: RunFolder, setting: str) -> RunFolder:
    """The child has the parent's adds and listings, and the questions as asked at this setting."""
    child, setup = parent.sweep(setting), parent.manifest.setup
    if not child.started:
        stages = tuple(stage for stage in setup.stages if stage in _ASKING)
        own = setup.at(setting).model_copy(update={"stages": stages, "sweep": ()})
        child.save(
            parent.manifest.model_copy(update={"setup": own, "judges": {}, "repeats": 1, "control": False})
        )
    child.require_format(parent.manifest.version)
    for source, target in zip(parent.users, child.users, strict=True):
        attempt, copied = source.counted(), target.counted()
        if not attempt or (copied and next(copied.read_events()) == next(attempt.read_events())):
            continue
        target.write_gold(source.gold.read_text(encoding="utf-8"))
        with Journal(target.new_attempt().events) as journal:
            journal.write_all(
                own_event for event in attempt.read_events() if (own_event := _for_child(event, setting))
            )
    return child


def _for_child(event: events.Event, setting: str) -> events.Event | None:
    if not isinstance(event, events.Searched | events.Answered):
        return event
    return event.model_copy(update={"setting": None}) if event.setting == setting else None
