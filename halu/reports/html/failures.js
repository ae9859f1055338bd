// The failure table. Rows are made a page at a time, and a user's explanations are parsed when one is opened.
// Text from the run only ever goes into text nodes.

const PAGE = 50;
const SEARCHED = ["user", "stage", "kind", "type", "cause", "text", "expected", "got"];

const byId = (id) => document.getElementById(id);
const spelt = (count) => count.toLocaleString("en-US");

const { strings, columns, users, explain } = await read("table-data");
const everyRow = columns.place.map((_, row) => row);
const filters = [...document.querySelectorAll(".filters select")];
const explanationsByUser = new Map();
let lowered = null;
let matching = [];

const cell = (name, row) => strings[columns[name][row]];
const itemOf = (row) => `${cell("user", row)}/${cell("place", row)}`;

// Large data comes as one string: JSON, gzipped, in base64.
async function read(id) {
  const data = JSON.parse(byId(id).textContent);
  if (typeof data !== "string") return data;
  const binary = atob(data);
  const bytes = new Uint8Array(binary.length);
  for (let n = 0; n < bytes.length; n++) bytes[n] = binary.charCodeAt(n);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function searched() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  return words.reduce((rows, word) => {
    lowered ??= strings.map((text) => text.toLowerCase());
    const has = lowered.map((text) => text.includes(word));
    const inId = (row) => word.includes("/") && itemOf(row).toLowerCase().includes(word);
    return rows.filter(
      (row) => has[columns.place[row]] || SEARCHED.some((name) => has[columns[name][row]]) || inId(row),
    );
  }, everyRow);
}

function narrowed(rows, selects) {
  return selects
    .filter((select) => select.value)
    .reduce((left, select) => {
      const [column, wanted] = [columns[select.name], Number(select.value)];
      return left.filter((row) => column[row] === wanted);
    }, rows);
}

function offerChoices(select) {
  const values = [...new Set(columns[select.name])].filter(Boolean);
  values.sort((one, other) => strings[one].localeCompare(strings[other], "en", { numeric: true }));
  select.append(new Option("all", ""));
  for (const value of values) select.append(new Option(strings[value], value));
}

// Beside each choice stands how many rows it would leave, given the other filters.
function countChoices(select, rows) {
  const counts = new Map();
  for (const row of narrowed(rows, filters.filter((other) => other !== select))) {
    const value = columns[select.name][row];
    counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  for (const option of [...select.options].slice(1)) {
    option.text = `${strings[option.value]} (${spelt(counts.get(Number(option.value)) ?? 0)})`;
  }
}

function refresh() {
  const found = searched();
  matching = narrowed(found, filters);
  for (const select of filters) countChoices(select, found);
  byId("clear").hidden = !byId("search").value && filters.every((select) => !select.value);
  byId("rows").replaceChildren();
  showMore();
}

function showMore() {
  const body = byId("rows");
  const added = matching.slice(body.rows.length, body.rows.length + PAGE).map(tableRow);
  body.append(...added);
  const shown = body.rows.length;
  byId("more").hidden = shown === matching.length;
  byId("count").textContent = matching.length
    ? `${spelt(matching.length)} of ${spelt(everyRow.length)} failures` +
      (shown < matching.length ? `, the first ${spelt(shown)} shown` : "")
    : "No failures match.";
  return added;
}

function tableRow(row) {
  const opener = element("button", "link", cell("place", row));
  opener.setAttribute("aria-label", `Explain ${itemOf(row)}`);
  const cause = element("span", cell("cause", row) && "cause", cell("cause", row).replace("_", " "));
  cause.dataset.stage = cell("cause", row);
  const details = ["expected", "got"]
    .filter((name) => cell(name, row))
    .map((name) => element("small", "", element("b", "", `${name} `), cell(name, row)));
  const made = element(
    "tr",
    "",
    element("td", "", opener, element("small", "user", cell("user", row))),
    element("td", "", cell("kind", row), element("small", "", [cell("stage", row), cell("type", row)].filter(Boolean).join(", "))),
    element("td", "", cause),
    element("td", "", cell("text", row), ...details),
  );
  made.addEventListener("click", (event) => {
    if (event.target !== opener && String(getSelection())) return; // they are copying text
    opener.focus(); // the dialog hands focus back to it
    openExplanation(row);
  });
  return made;
}

async function explanationOf(row) {
  const id = `explanations-${users.indexOf(cell("user", row))}`;
  if (!explanationsByUser.has(id) && byId(id)) explanationsByUser.set(id, read(id));
  const data = await explanationsByUser.get(id);
  const blocks = data?.explanations[cell("place", row)];
  return blocks?.map((block) => drawBlock(block, data.strings));
}

function drawBlock([kind, ...parts], texts) {
  if (kind !== "table") return element({ heading: "h3", paragraph: "p", command: "pre" }[kind], "", texts[parts[0]]);
  const line = (cells) => element("tr", "", ...cells.map((text, n) => element(n ? "td" : "th", "", texts[text])));
  return element("table", "", element("tbody", "", ...parts.map(line)));
}

function shellWord(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`;
}

async function openExplanation(row) {
  const explanation = (await explanationOf(row)) ?? [
    element("p", "", cell("text", row)),
    element("p", "warning", "This explanation was left out to keep the file small. The command below gives it."),
  ];
  byId("explanation-title").textContent = itemOf(row);
  byId("explanation-body").replaceChildren(...explanation, element("pre", "", `${explain} ${shellWord(itemOf(row))}`));
  byId("explanation").showModal();
  byId("explanation-body").scrollTop = 0;
}

filters.forEach(offerChoices);
for (const select of filters) select.addEventListener("change", refresh);
byId("search").addEventListener("input", refresh);
byId("more").addEventListener("click", () => showMore()[0]?.querySelector("button").focus());
byId("clear").addEventListener("click", () => {
  for (const control of [byId("search"), ...filters]) control.value = "";
  refresh();
  byId("search").focus();
});
byId("close").addEventListener("click", () => byId("explanation").close());
byId("explanation").addEventListener("click", (event) => event.target === byId("explanation") && byId("explanation").close());
refresh();
