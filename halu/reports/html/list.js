// A list of items, with a search box and filters. Rows are made a page at a time.

const PAGE = 50;
const LISTS = ["trait"]; // columns whose cells hold several values

// So that what is typed matches what was said, whatever its case, accents, quotes and dashes.
function folded(text) {
  if (!/[^ -~]/.test(text)) return text.toLowerCase();
  const bare = text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "");
  return bare.replace(/[‘’ʼ]/g, "'").replace(/[“”„]/g, '"').replace(/[‐-―−]/g, "-");
}

// The terminal prints only the first eight characters of a UUID.
const shortId = (row) => itemOf(row).replace(/^(\w{8})(-\w{4}){3}-\w{12}\//, "$1/");

let searchable = null;
const distinct = {};
const valuesOf = (key) => (distinct[key] ??= [...new Set(columns[key])]);

function searched(query) {
  // What is pasted comes with quotes, a colon after an id, or the dots of a text that was cut short.
  const words = folded(query).split(/\s+/).map((word) => word.replace(/^["'(]+|["'):,.]+$/g, "")).filter(Boolean);
  return words.reduce((rows, word) => {
    searchable ??= strings.map(folded);
    const has = searchable.map((text) => text.includes(word));
    for (const column of Object.keys(names)) {
      for (const value of valuesOf(column)) has[value] ||= nameOf(column, strings[value]).includes(word);
    }
    const holding = Object.keys(columns).filter((key) => valuesOf(key).some((value) => has[value]));
    const cells = holding.map((key) => columns[key]);
    const inId = (row) => word.includes("/") && folded(`${itemOf(row)} ${shortId(row)}`).includes(word);
    return rows.filter((row) => cells.some((column) => has[column[row]]) || inId(row));
  }, everyRow);
}

function narrowed(rows, pairs, keys) {
  return keys.reduce((left, key) => {
    const wanted = pairs.getAll(key);
    const fits = (text) => (LISTS.includes(key) ? text.split("; ") : [text]).some((each) => wanted.includes(each));
    const kept = new Set(valuesOf(key).filter((value) => fits(strings[value])));
    return left.filter((row) => kept.has(columns[key][row]));
  }, rows);
}

// Beside each choice stands how many rows it would leave, given the other filters.
function offerChoices(select, rows, chosen) {
  const [column, counts] = [columns[select.name], new Uint32Array(strings.length)];
  for (const row of rows) counts[column[row]]++;
  const options = valuesOf(select.name).filter(Boolean).map((value) => {
    return new Option(`${nameOf(select.name, strings[value])} (${spelt(counts[value])})`, strings[value]);
  });
  options.sort((one, other) => one.text.localeCompare(other.text, "en", { numeric: true }));
  select.replaceChildren(new Option("all", ""), ...options);
  select.value = chosen.length === 1 && options.some((option) => option.value === chosen[0]) ? chosen[0] : "";
}

// `titles` names each key that filters. `cells` draws a row, `opens` gives the pairs that open it, and `story` draws that.
function startList({ section, noun, titles, cells, opens, story }) {
  const selects = [...document.querySelectorAll(".filters select")];
  const showStory = storyDialog(() => address.closeStory());
  let [matching, drawnFor] = [[], null];

  function draw(pairs) {
    const keys = Object.keys(titles).filter((key) => pairs.has(key));
    const state = JSON.stringify([pairs.get("q"), keys.map((key) => [key, pairs.getAll(key)])]);
    if (state !== drawnFor) drawList(pairs, keys); // opening a story leaves the rows, and so the focus, alone
    drawnFor = state;
    const given = pairs.get("item");
    const row = given ? everyRow.find((each) => given.endsWith(cell("place", each)) && shortId(each) === given) : undefined;
    const item = row === undefined ? given : itemOf(row);
    showStory(item, item && story(item, pairs));
  }

  function drawList(pairs, keys) {
    const query = pairs.get("q") ?? "";
    if (byId("search").value !== query) byId("search").value = query;
    const found = searched(query);
    matching = narrowed(found, pairs, keys);
    for (const select of selects) {
      const others = keys.filter((key) => key !== select.name);
      offerChoices(select, narrowed(found, pairs, others), pairs.getAll(select.name));
    }
    const unshown = keys.filter((key) => !selects.some((select) => select.name === key && select.value));
    byId("chips").replaceChildren(...unshown.map((key) => chip(key, pairs.getAll(key))));
    byId("clear").hidden = !query && !keys.length;
    byId("rows").replaceChildren();
    showMore();
  }

  // For a filter that came with a link, and that no menu can show.
  function chip(key, values) {
    const made = element("button", "chip", `${titles[key]}: ${values.map((each) => nameOf(key, each)).join(" or ")}`);
    made.title = "Remove this filter";
    made.addEventListener("click", () => clear([key]));
    return made;
  }

  function clear(keys) {
    address.set(Object.fromEntries(keys.map((key) => [key, ""])));
    byId("search").focus();
  }

  function showMore() {
    const body = byId("rows");
    const added = matching.slice(body.rows.length, body.rows.length + PAGE).map(tableRow);
    body.append(...added);
    const shown = body.rows.length;
    byId("more").hidden = shown === matching.length;
    byId("count").textContent = matching.length
      ? `${spelt(matching.length)} of ${spelt(everyRow.length)} ${noun}` +
        (shown < matching.length ? `, the first ${spelt(shown)} shown` : "")
      : `No ${noun} match.`;
    return added;
  }

  function tableRow(row) {
    const opener = element("button", "link", cell("place", row));
    opener.setAttribute("aria-label", `Explain ${itemOf(row)}`);
    const id = [opener, element("small", "user", cell("user", row))];
    const made = element("tr", "", ...[id, ...cells(row)].map((parts) => element("td", "", ...parts)));
    made.addEventListener("click", (event) => {
      if (event.target !== opener && String(getSelection())) return; // they are copying text
      opener.focus(); // the dialog hands focus back to it
      address.openStory(opens(row));
    });
    return made;
  }

  const address = followAddress(section, draw);
  for (const select of selects) select.addEventListener("change", () => address.set({ [select.name]: select.value }));
  byId("search").addEventListener("input", () => address.set({ q: byId("search").value }));
  byId("more").addEventListener("click", () => showMore()[0]?.querySelector("button").focus());
  byId("clear").addEventListener("click", () => clear(["q", ...Object.keys(titles)]));
}
