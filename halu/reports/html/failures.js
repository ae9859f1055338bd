// The report's list.

const markers = marking && startMarking();

startList({
  section: "failures",
  noun: "failures",
  titles: {
    fault: "Stage at fault",
    kind: "Kind",
    verdict: "Verdict",
    type: "Type",
    user: "User",
    stage: "Items",
    cause: "Questions lost to",
    check: "Check",
    trait: "Pattern",
  },
  cells: (row) => [
    [stageCell("fault", row), !cell("fault", row) && element("small", "", cell("why", row))],
    [cell("kind", row), remarks(cell("type", row), cell("verdict", row) && `verdict: ${cell("verdict", row)}`)],
    [
      labelled(cell("text_is", row), cell("text", row)),
      labelled("expected", cell("expected", row)),
      labelled(cell("got_is", row), cell("got", row)),
    ],
  ],
  opens: (row) => ({ item: itemOf(row) }),
  story: (item) => drawStory(runs[0], item, marking && markers),
});
