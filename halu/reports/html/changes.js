// The comparison's list. An item opens with the baseline's story beside the run's.

const [baseline, ...others] = runs;

function sideCell(side, run, row) {
  return [element("small", "run", run), stageCell(side, row), element("small", "", cell(`${side}_kind`, row))];
}

async function bothStories(item, pairs) {
  const named = (name) => others.find((run) => run.name === name);
  const row = everyRow.find((each) => itemOf(each) === item);
  const other = named(pairs.get("in")) ?? named(pairs.get("run")) ?? named(cell("run", row)) ?? others[0];
  const own = everyRow.find((each) => itemOf(each) === item && cell("run", each) === other.name);
  const side = async (name, run) => {
    const heading = element("h3", "side", run.name, own !== undefined && stageCell(name, own));
    return element("section", "", heading, ...(await drawStory(run, item)));
  };
  return [element("div", "sides", await side("before", baseline), await side("after", other))];
}

startList({
  section: "changes",
  noun: "changed items",
  titles: { run: "Run", change: "Change", group: "Items", before: "Before", after: "After", user: "User", by: "By" },
  cells: (row) => [
    [element("span", { worse: "bad", better: "good" }[cell("change", row)], nameOf("change", cell("change", row)))],
    sideCell("before", baseline.name, row),
    sideCell("after", cell("run", row), row),
    [cell("text", row), remarks(cell("type", row), `by ${cell("by", row)}`)],
  ],
  opens: (row) => ({ item: itemOf(row), in: others.length > 1 && cell("run", row) }),
  story: bothStories,
});
