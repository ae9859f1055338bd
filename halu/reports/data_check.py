"""A data set's problems, and what it holds."""

from collections import Counter
from collections.abc import Iterator, Sequence

from halu.checks.dataset.summary import DataCheck
from halu.formats.problems import Problem
from halu.inputs.contents import Statistics
from halu.reports import terminal
from halu.reports.document import Block, Heading, Paragraph, Table
from halu.reports.wording import counted, inert

WARNINGS_OF_A_KIND = 10


def check_text(check: DataCheck, *, every_warning: bool = False, colour: bool = False) -> str:
    """A problem is one line, however long, so that grep and editors can use its place."""

    def drawn(*blocks: Block) -> str:
        return terminal.render(blocks, colour=colour)

    parts = [drawn(Heading(f"Data set {check.dataset}"), _statistics(check.statistics))]
    if check.errors:
        parts.append(drawn(Heading("Errors")) + "".join(map(_line, check.errors)))
    if check.warnings:
        most = len(check.warnings) if every_warning else WARNINGS_OF_A_KIND
        parts.append(drawn(Heading("Warnings")) + "".join(_warnings(check.warnings, most)))
    tally = f"{counted(len(check.errors), 'error')}, {counted(len(check.warnings), 'warning')}."
    verdict = Paragraph(f"PASS: {tally}", "good") if check.passed else Paragraph(f"FAIL: {tally}", "bad")
    return "\n".join([*parts, drawn(verdict)])


def contents(held: Statistics) -> str:
    counts = {"user": held.users, "session": held.sessions, "point": held.points, "update": held.updates}
    return ", ".join(counted(count, noun) for noun, count in (counts | {"question": held.questions}).items())


def _statistics(held: Statistics) -> Table:
    def types(counts: dict[str, int]) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in counts.items())

    first, last = held.first_session, held.last_session
    rows = [
        ("users", held.users, ""),
        ("sessions", held.sessions, f"{first.date()} to {last.date()}" if first and last else ""),
        ("messages", held.messages, counted(held.characters, "character")),
        ("points", held.points, types(held.point_types)),
        ("updates", held.updates, f"{held.superseding_updates:,} superseding"),
        ("distractors", held.distractors, ""),
        ("questions", held.questions, types(held.question_types)),
        ("unanswerable", held.unanswerable, ""),
        *([("model-labelled", held.model_labelled, "points and questions")] if held.model_labelled else []),
    ]
    return Table((), [(name, f"{count:,}", detail) for name, count, detail in rows], text_columns=3)


def _warnings(warnings: Sequence[Problem], most: int) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for warning in warnings:
        seen[warning.code] += 1
        if seen[warning.code] <= most:
            yield _line(warning)
    if more := [f"{count - most:,} more {code}" for code, count in seen.items() if count > most]:
        yield f"  And {', '.join(more)}. --all lists them.\n"


def _line(problem: Problem) -> str:
    user = f", user {problem.user}" if problem.user else ""
    return f"  {inert(f'{problem.place}{user}: {problem.message}')} [{problem.code}]\n"
