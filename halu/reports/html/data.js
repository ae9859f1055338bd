// Reading the page's data, and making elements. Text from a run only ever goes into text nodes.

const byId = (id) => document.getElementById(id);
const spelt = (count) => count.toLocaleString("en-US");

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
  made.append(...children.filter(Boolean));
  return made;
}

const { strings, columns, names, runs, marking } = await read("table-data");
const everyRow = columns.place.map((_, row) => row);
const cell = (column, row) => strings[columns[column][row]];
const itemOf = (row) => `${cell("user", row)}/${cell("place", row)}`;
const nameOf = (column, stored) => (Object.hasOwn(names[column] ?? {}, stored) ? names[column][stored] : stored);

function stageCell(column, row) {
  const made = element("span", cell(column, row) && "cause", nameOf(column, cell(column, row)));
  made.dataset.stage = cell(column, row);
  return made;
}

const remarks = (...texts) => element("small", "", texts.filter(Boolean).join(", "));
const labelled = (label, text) => text && element("span", "line", element("b", "", `${label} `), text);
