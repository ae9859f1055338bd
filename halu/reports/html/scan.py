"""A scan of a store as one HTML file."""

from typing import Any

from halu.checks.store.findings import KINDS, Scan
from halu.reports import scan as blocks
from halu.reports.html.pages import _render
from halu.reports.html.stories import Strings
from halu.reports.wording import inert


def scan_html(scan: Scan) -> str:
    return _render(
        "scan.html",
        "scan.js",
        _findings_data(scan) if scan.findings else None,
        [],
        title=f"Scan of {scan.store}",
        opening=[*blocks.opening(scan), *blocks.limits(scan)],
        rates=list(blocks.rates_table(scan)),
        users=list(blocks.users_table(scan, blocks.MOST_USERS))
        if scan.findings and len(scan.users) > 1
        else [],
    )


def _findings_data(scan: Scan) -> dict[str, Any]:
    """In the form that list.js reads: each cell is a position in `strings`."""
    strings, rows = Strings({"": 0}), []
    for finding in scan.findings:
        (_, text), (quote_is, quote) = [*blocks.evidence(finding), ("", "")][:2]
        cells = {
            "user": finding.user,
            "place": finding.memory,
            "kind": finding.kind,
            "stage": finding.stage,
            "confidence": f"{finding.confidence:.2f}",
            "meaning": KINDS[finding.kind].meaning,
            "text": text,
            "quote_is": quote_is,
            "quote": quote,
            "whole_text": finding.text or "",
            "whole_quote": finding.quote or "",
        }
        rows.append({name: strings[inert(cell)] for name, cell in cells.items()})
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return {"strings": list(strings), "columns": columns, "names": {}}
