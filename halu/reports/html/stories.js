// An item's story in one run. A user's stories are parsed when the first of them is opened.

const storiesByUser = new Map();

// Its blocks, each a kind and then a text or rows of texts.
async function storyOf(run, user, place) {
  const id = `stories-${runs.indexOf(run)}-${run.users.indexOf(user)}`;
  if (!storiesByUser.has(id) && byId(id)) storiesByUser.set(id, read(id));
  const data = await storiesByUser.get(id);
  const text = (part) => (Array.isArray(part) ? part.map(text) : data.strings[part]);
  return data?.explanations[place]?.map(([kind, ...parts]) => [kind, ...parts.map(text)]);
}

function drawBlock([kind, ...parts], markerFor) {
  if (kind !== "table") return element({ heading: "h3", paragraph: "p", command: "pre" }[kind], "", parts[0]);
  return element("table", "", element("tbody", "", ...parts.map((cells) => drawLine(cells, markerFor))));
}

// Either a name and a text, or a rank, a memory and its mark. Only names and marks are halu's own words.
// A line with a verdict also says which one it is.
function drawLine([name, text, mark, verdict], markerFor) {
  const atFault = /^fault( of |$)/.test(name) || /(^|; )fault: /.test(mark ?? "");
  const marked = mark && element("span", "mark", mark);
  const content = element("td", "", text, marked, verdict && markerFor?.(verdict));
  return element("tr", atFault ? "fault" : mark && "holds", element("th", "", name), content);
}

function shellWord(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`;
}

// `markers`, given the user and the place, makes the buttons for each verdict.
async function drawStory(run, item, markers) {
  if (!run.explain) return [element("p", "warning", "This is a baseline file, which has no stories.")];
  const [, user, place] = item.match(/^(.*)\/([^/]*\/[^/]*)$/s) ?? [];
  const listed = everyRow.some((row) => cell("place", row) === place && cell("user", row) === user);
  const absent = listed
    ? "This story was left out to keep the file small. The command below gives it."
    : "This page does not list that item. If the run has it, the command below tells its story.";
  const blocks = await storyOf(run, user, place);
  const story = blocks?.map((block) => drawBlock(block, markers?.(user, place))) ?? [element("p", "warning", absent)];
  return [...story, element("pre", "", `${run.explain} ${shellWord(item)}`)];
}

// Gives back a function that shows a story, or closes the dialog if it is given none.
function storyDialog(onClose) {
  const dialog = byId("explanation");
  let latest = null;
  let pressedOutside = false;
  const outside = (event) => event.target === dialog && event.clientX < dialog.getBoundingClientRect().left;

  byId("close").addEventListener("click", () => dialog.close());
  // A selection that is dragged past the edge ends in a click there too.
  dialog.addEventListener("pointerdown", (event) => (pressedOutside = outside(event)));
  dialog.addEventListener("click", (event) => pressedOutside && outside(event) && dialog.close());
  dialog.addEventListener("close", () => dialog.open || onClose());

  return async (title, parts) => {
    latest = parts;
    if (!parts) return dialog.close();
    const drawn = await parts;
    if (latest !== parts) return;
    byId("explanation-title").textContent = title;
    byId("explanation-body").replaceChildren(...drawn);
    if (!dialog.open) dialog.showModal();
    dialog.scrollTop = 0;
  };
}
