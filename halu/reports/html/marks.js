// The reader's own labels on verdicts, and the review sheet that they are saved as.

const SHEET_COLUMNS = ["item", "task", "ask", "claim", "evidence", "judge", "choices", "label", "memories", "note", "reviewer", "scope", "case"];
const CLAIM_LINES = ["question", "expected", "fact", "false claim", "replaces", "refines", "memory"];
const LONGEST_CELL = 16000;

function csvCell(text = "") {
  const plain = text.slice(0, LONGEST_CELL).replace(/^'*[=+\-@\t\r]/, "'$&"); // or a spreadsheet would run it
  return `"${plain.replaceAll('"', '""')}"`;
}

async function sheetRow({ user, story, verdict, label }) {
  const [place, task, scope, id] = verdict.split(",");
  const blocks = (await storyOf(runs[0], user, story)) ?? [];
  const lines = blocks.flatMap(([kind, ...parts]) => (kind === "table" ? parts : [parts]));
  const written = (some) => some.map(([name, text]) => (text === undefined ? name : `${name}: ${text}`)).join("\n");
  const isClaim = ([name]) => CLAIM_LINES.includes(name);
  const cells = {
    item: `${user}/${place}`,
    task,
    ask: marking.tasks[task].ask,
    claim: written(lines.filter(isClaim)),
    evidence: written(lines.filter((line) => !isClaim(line))),
    judge: lines.find((line) => line[3] === verdict)?.[1],
    choices: marking.tasks[task].labels.join(" / "),
    label,
    scope,
    case: id,
  };
  return SHEET_COLUMNS.map((name) => csvCell(cells[name])).join(",");
}

async function saveSheet(marks) {
  const rows = [SHEET_COLUMNS.join(","), ...(await Promise.all(marks.map(sheetRow)))];
  const link = element("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", rows.join("\n"), "\n"], { type: "text/csv" }));
  link.download = "reviews.csv";
  link.click();
}

// Gives back what `drawStory` needs to put buttons under each verdict.
function startMarking() {
  let marks = new Map();
  let kept = true; // a browser may refuse to store anything for a file

  function recall() {
    try {
      if (kept) marks = new Map(JSON.parse(localStorage.getItem(marking.name)));
    } catch {
      kept = false;
    }
  }

  // Another tab may have marked more meanwhile.
  function change(edit) {
    recall();
    edit();
    try {
      localStorage.setItem(marking.name, JSON.stringify([...marks]));
    } catch {
      kept = false;
    }
    show();
  }

  function show() {
    byId("marked").textContent = marks.size
      ? `You have marked ${spelt(marks.size)} verdict${marks.size === 1 ? "" : "s"}. To apply the saved sheet, give it to halu as --reviews.`
      : "Is a verdict wrong? Open its item and give your own label.";
    for (const button of document.querySelectorAll(".save, #forget")) button.hidden = !marks.size;
    for (const button of document.querySelectorAll(".marker input")) press(button);
  }

  const press = (button) => (button.ariaPressed = String(marks.get(button.name)?.label === button.value));

  for (const button of document.querySelectorAll(".save")) {
    button.addEventListener("click", () => (recall(), saveSheet([...marks.values()])));
  }
  byId("forget").addEventListener("click", () => confirm("Remove all marks?") && change(() => marks.clear()));
  addEventListener("beforeunload", (event) => !kept && marks.size && event.preventDefault());
  recall();
  show();

  // They hold no text nodes, so that a story which is copied is only the story.
  return (user, story) => (verdict) => {
    const [name, { ask, labels }] = [`${user}/${verdict}`, marking.tasks[verdict.split(",")[1]]];
    const buttons = labels.map((label) => {
      const button = Object.assign(element("input"), { type: "button", name, value: label });
      press(button);
      button.addEventListener("click", () => {
        const again = button.ariaPressed === "true";
        change(() => (again ? marks.delete(name) : marks.set(name, { user, story, verdict, label })));
      });
      return button;
    });
    const group = element("div", "marker", ...buttons);
    return Object.assign(group, { role: "group", ariaLabel: ask });
  };
}
