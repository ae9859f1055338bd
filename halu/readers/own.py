"""A user's own reader, held to the contract.

A reader is any class with `read`. It is given a list of `halu.ReaderRequest`, and gives a `(position, answer)`
pair for each. An answer is text, or a mapping with the fields of a reply. A failure leaves the question
unscored. `version`, `describe()` and `prepare()` are as for a judge. `--reader` takes it as `file.py:Class`,
`module:Class` or a name from the entry-point group `halu.readers`.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from halu.files import well_formed
from halu.plugins.own import Plugin
from halu.readers.contract import Reader, ReaderReply, ReaderRequest


class OwnReader(Reader):
    def __init__(self, plugin: Plugin) -> None:
        self._plugin, self.name = plugin, plugin.name
        plugin.optional("prepare")

    def describe(self) -> dict[str, Any]:
        return self._plugin.description | {"version": self._plugin.version}

    def read(self, requests: Sequence[ReaderRequest]) -> Iterator[tuple[int, ReaderReply]]:
        return self._plugin.results(requests, _as_reply, lambda reason: ReaderReply(error=reason))


def _as_reply(_: ReaderRequest, returned: Any) -> ReaderReply:
    """The answer's text will do, or a mapping or an object with a reply's fields."""
    fields = {"text": well_formed(returned)} if isinstance(returned, str) else returned
    if not {"text", "error"}.intersection(fields if isinstance(fields, Mapping) else dir(fields)):
        raise ValueError(f"{returned!r:.40} is no text, and has no field `text`")
    reply = ReaderReply.model_validate(fields, from_attributes=True)
    if reply.text is None and not reply.error:
        raise ValueError("it has neither a text nor an error")
    return reply
