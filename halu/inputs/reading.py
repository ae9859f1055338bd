"""Reads data sets, chat logs and sheets as one data set. Each file's format is told by its content.

`halu data check`, `halu data convert` and `halu data annotate` take any number of chat logs, sheets and data sets,
and join them into one data set. `--points` and `--questions` say what a sheet holds where its columns do not.

```sh
halu data convert chats.jsonl --points points.csv --questions questions.csv --out dataset.jsonl
```
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from halu.benchmarks.contract import Benchmark
from halu.errors import InputError
from halu.files import Located
from halu.files.parquet import is_parquet
from halu.formats.problems import OnProblem, Problem
from halu.inputs import chat_exports, native, sheets, tables
from halu.inputs.datasets import benchmark_users
from halu.inputs.drafts import UserDraft
from halu.inputs.joining import Sheets
from halu.inputs.log_fields import LogFields
from halu.inputs.logs import Logs
from halu.inputs.recognition import recognise
from halu.inputs.traces.spans import is_span
from halu.memory_points.history import History

ReadHistories = Callable[[Path], Iterator[History]]


@dataclass(frozen=True)
class Inputs:
    files: Sequence[Path]
    points: Sequence[Path] = ()
    questions: Sequence[Path] = ()
    fields: LogFields = field(default_factory=LogFields)

    @property
    def paths(self) -> list[Path]:
        return [*self.files, *self.points, *self.questions]


def read_inputs(inputs: Inputs, report: OnProblem, named: ReadHistories) -> Iterator[UserDraft]:
    """The users of the data sets, streamed, and then those of the logs, each with their rows of the sheets.

    `named` reads a data set that is given by a name or as a folder.
    """
    reader = _Reader(inputs.fields, report, named)
    exports = {path: files for path in inputs.files if (files := chat_exports.files_in(path))}
    for path in inputs.files:
        for file in exports.get(path, ()):
            # Only several exports need their accounts, so that one reads the same packed and unpacked.
            reader.read_json(file, chat_exports.account_of(path, file) if len(exports) > 1 else None)
        if path not in exports:
            reader.read(path)
    for path in inputs.points:
        reader.read_tables(path, "point")
    for path in inputs.questions:
        reader.read_tables(path, "question")
    first: dict[str, Located] = {}
    for draft in chain(*reader.datasets, reader.logs.drafts()):
        id = draft.head.id
        if id in first:
            draft.fault(
                draft.line, "duplicate-id", f"the user id {id!r} is already used at {first[id].place}"
            )
        if not draft.sessions:
            draft.fault(draft.line, "invalid-line", f"the user {id!r} has no sessions")
        first.setdefault(id, draft.line)
        reader.sheets.join(draft)
        yield draft
    if first:
        reader.sheets.finish()
    else:
        message = "no user could be read. A sheet of points or questions needs its chat logs beside it."
        report(Problem(code="no-users", place=", ".join(map(str, inputs.paths)), message=message))


class _Reader:
    def __init__(self, fields: LogFields, report: OnProblem, named: ReadHistories) -> None:
        self._fields, self._report, self._named = fields, report, named
        self.datasets: list[Iterator[UserDraft]] = []
        self.logs, self.sheets = Logs(fields, report), Sheets(report)

    def read(self, path: Path) -> None:
        if path.is_dir() or not path.exists():  # it may be a name, such as synthetic:demo
            self.datasets.append(self._named_dataset(path))
        # A pipe can be read only once, so it must hold JSON.
        elif path.is_file() and not is_parquet(path) and tables.is_table(path):
            self.read_tables(path, None)
        else:
            self.read_json(path)

    def read_tables(self, path: Path, kind: sheets.RowKind | None) -> None:
        def is_log(titles: Sequence[str]) -> bool:
            return self._fields.is_header(titles) or is_span(dict.fromkeys(titles, ""))

        def is_header(titles: Sequence[str]) -> bool:
            return sheets.is_header(titles) or is_log(titles)

        found = list(tables.read_tables(path, is_header, self._report))
        if not found:
            raise InputError(
                f"{path}: this is {'not' if kind else 'neither JSON nor'} a sheet with a header in its first "
                f"{tables.ROWS_ABOVE_HEADER} rows. Points need the columns user, session and text; questions user, "
                "question and answer; pairs input and output; messages role and content, "
                "or what --role-field and --text-field name."
            )
        for table in found:
            titles = table.header.value
            if not table.rows:
                self._report(
                    Problem.at(table.header, "empty-sheet", "no rows are below this header", "warning")
                )
            if kind or sheets.holds_gold(titles) or not is_log(titles):
                self.sheets.replaces_gold |= sheets.is_review(table)
                self.sheets.add(sheets.read(table, kind, self._report))
                continue
            for record in tables.records(table, self._report):
                self.logs.add(record)

    def read_json(self, path: Path, user: str | None = None) -> None:
        format, lines = recognise(path, self._fields)
        if isinstance(format, Benchmark):
            users = benchmark_users(format, lines, self._report)
            self.datasets.append(
                UserDraft.of(line._replace(value=None), user, self._report) for line, user in users
            )
        elif format == "native":
            self.datasets.append(native.drafts(lines, self._report))
        else:
            for line in lines:
                self.logs.add(line, [{"user_id": user}] if user else ())

    def _named_dataset(self, path: Path) -> Iterator[UserDraft]:
        for history in self._named(path):
            yield UserDraft.of(Located(None, path, 0), history, self._report)
