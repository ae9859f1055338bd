"""A result that people look at from Python."""

from halu.records.base import Record


class Shown(Record):
    """It prints and displays as a summary. `model_dump()` has all of it.

    Only here does a package call one that stands above it, and only once the result is looked at.
    """

    def __repr__(self) -> str:
        from halu.reports.short import as_line

        return as_line(self)

    def __str__(self) -> str:
        from halu.reports.short import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from halu.reports.short import as_html

        return as_html(self)
