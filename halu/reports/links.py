"""Text that a page turns into a link to its list. In every other format it is only text."""

from collections.abc import Sequence
from urllib.parse import quote, urlencode


class Link(str):
    address: str


def to_failures(text: str, **filters: str | Sequence[str]) -> Link:
    """The filters hold stored values. Of several values for one key, a failure may have any."""
    return _link(text, "failures", filters)


def to_changes(text: str, **filters: str | Sequence[str]) -> Link:
    return _link(text, "changes", filters)


def _link(text: str, section: str, filters: dict[str, str | Sequence[str]]) -> Link:
    link = Link(text)
    link.address = f"#{section}?{urlencode(filters, doseq=True, safe='/', quote_via=quote)}"
    return link
