"""Explaining items."""

from collections.abc import Callable, Iterator

from halu.analysis.failure_counts import Failure, failures_of
from halu.api.results import Run
from halu.errors import InputError, suggest
from halu.judging.judged_user import JudgedUser
from halu.reports.document import Block
from halu.reports.explanation import Explainer
from halu.runs.folder import RunFolder, UserFolder


def explainers(
    run: Run, users: list[UserFolder] | None = None, kind: Callable[..., Explainer] = Explainer, **limits: int
) -> Iterator[Explainer]:
    """One for each finished user in turn."""
    folder = RunFolder(run.path)
    judge = folder.judge(run.judge)
    for attempt, recorded in folder.recorded(users):
        judged = JudgedUser(recorded, attempt.read_verdicts(judge) if judge else {}, judge)
        if run.reviews:
            from halu.reviews.cases import UserCases
            from halu.reviews.labels import Labels

            judged = Labels(run.review_rows, run.data.gold).applied(UserCases(judged), run.reviewed_judge)
        foreign = run.data.frames["strangers"].filter(user=recorded.history.id, repeat=0)
        yield kind(judged, dict(foreign.select("mark", "owner").rows()), redact=run.redact, **limits)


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
    for explainer in explainers(run, users):
        # Evidence has an id of its own, one step longer, and its explanation is its question's.
        id = f"{users[0].id}/{parts[-2]}/{'.'.join(parts[-1].split('.')[:2])}"
        if id in explainer.by_id:
            failures = failures_of(run.data).filter(item=id).to_dicts()
            return list(explainer.explanation(id, list(map(Failure.model_validate, failures))))
        raise InputError(f"The run has no item {id!r}.{suggest(id, explainer.by_id)}")
    raise InputError(f"The user {users[0].id} was not recorded to the end, so it has no items.")
