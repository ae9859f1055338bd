"""Explaining items."""

from collections.abc import Iterator

from halu.api.results import Run
from halu.errors import InputError, suggest
from halu.reports.document import Block
from halu.reports.story import Storyteller
from halu.runs.docket import Docket
from halu.runs.folder import RunFolder, UserFolder
from halu.runs.inquiry import Inquiry


def storytellers(run: Run, users: list[UserFolder] | None = None, **limits: int) -> Iterator[Storyteller]:
    """One for each finished user in turn."""
    folder = RunFolder(run.path)
    judge = folder.judge(run.judge)
    for attempt, items in folder.recorded(users):
        inquiry = Inquiry(Docket(items), attempt.read_verdicts(judge) if judge else {})
        yield Storyteller(inquiry, redact=run.redact, **limits)


def explain(run: Run, item: str) -> list[Block]:
    """`item` is `USER/KIND/SESSION.POSITION`. The user may be cut short, or left out if there is only one."""
    parts = item.strip().rsplit("/", 2)
    if len(parts) < 2:
        raise InputError(
            f"{item!r} is not an item, such as ana/question/3.1. `halu report --failures` lists them."
        )
    wanted = parts[0] if len(parts) == 3 else ""
    every = RunFolder(run.path).users
    users = [user for user in every if user.id == wanted] or [
        user for user in every if user.id.startswith(wanted)
    ]
    if len(users) != 1:
        problem = "no user" if not users else "several users"
        raise InputError(
            f"{item!r} fits {problem} of this run.{suggest(wanted, (user.id for user in every))}"
        )
    for teller in storytellers(run, users):
        # Evidence has an id of its own, one step longer, and its story is its question's.
        id = f"{users[0].id}/{parts[-2]}/{'.'.join(parts[-1].split('.')[:2])}"
        if id in teller.by_id:
            return list(teller.story(id))
        raise InputError(f"The run has no item {id!r}.{suggest(id, teller.by_id)}")
    raise InputError(f"The user {users[0].id} was not recorded to the end, so it has no items.")
