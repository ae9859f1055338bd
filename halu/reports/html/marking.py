"""Lets the page's reader mark verdicts. marks.js saves them as a review sheet.

In a story, each verdict has a button for each label. Press one to give your own label, and press it again to take
that back. The browser keeps these *marks*, and **Save the sheet** downloads them as a review sheet. A comparison
and a redacted page have no marks. The page lists only failures, so review a random sample to find what the judge
wrongly passed.

A mark carries to later runs on the same data in which the system gave the same for that item. A mark on a verdict
that reads more, such as one on the store, holds for this recording only. This command turns marks into the usual
rows, which carry wherever their case comes up and can go to `halu audit`:

```sh
halu review RUN --reviews reviews.csv --sample 0 --out all-reviews.csv
```
"""

from collections.abc import Iterator, Mapping
from typing import Any, cast

from halu.judging.judged_user import JudgedUser
from halu.records.verdicts import LABELS, VerdictKey
from halu.reports.explanation import Explainer
from halu.reports.story import Line
from halu.reviews.evidence import ASKS
from halu.reviews.page_ids import PageIds

TASKS = {task: {"ask": ASKS[task], "labels": labels} for task, labels in LABELS.items()}


class MarkableExplainer(Explainer):
    """A verdict's line gets a fourth cell, which says what a mark on it is for."""

    def __init__(
        self, judged: JudgedUser, owners: Mapping[str, str], *, gold: Mapping[str, str], **settings: Any
    ) -> None:
        super().__init__(judged, owners, **settings)
        self._ids = PageIds(self.recorded, gold[self.history.id], self.by_id)

    def _verdict(self, name: str, key: VerdictKey, *, quoted: bool = True) -> Iterator[Line]:
        item, task, scope = key
        for line in super()._verdict(name, key, quoted=quoted):
            place = item[len(self.history.id) + 1 :]
            yield cast(Line, (*line, "", f"{place},{task},{scope or ''},{self._ids.of(key)}"))
