// A scan's list. Opening a finding shows all that was found about its row, with the texts in full.

function drawFinding(row) {
  const lines = [
    ["row", cell("whole_text", row) || cell("text", row)],
    [cell("quote_is", row), cell("whole_quote", row) || cell("quote", row)],
    ["confidence", cell("confidence", row)],
  ];
  const table = element("table", "", element("tbody", "", ...lines.filter(([name]) => name).map(drawLine)));
  return [element("h3", "", cell("kind", row)), element("p", "", cell("meaning", row)), table];
}

startList({
  section: "findings",
  noun: "findings",
  titles: { kind: "Kind", stage: "Stage", user: "User" },
  cells: (row) => [
    [cell("kind", row), remarks(cell("stage", row))],
    [cell("confidence", row), remarks("confidence")],
    [labelled("row", cell("text", row)), labelled(cell("quote_is", row), cell("quote", row))],
  ],
  opens: (row) => ({ item: itemOf(row) }),
  story(item) {
    const parts = everyRow.filter((row) => itemOf(row) === item).flatMap(drawFinding);
    return parts.length ? parts : [element("p", "warning", "This page has no finding about that row.")];
  },
});
