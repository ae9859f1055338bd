// The address holds the state of the page, as in #failures?fault=update&q=words&item=ana/update/3.1.

function parsed(hash) {
  const [, section, query] = hash.match(/^#?([^?]*)\??(.*)$/s);
  return { section, pairs: new URLSearchParams(query) };
}

function addressOf(section, pairs) {
  const query = String(pairs).replaceAll("%2F", "/").replaceAll("+", "%20");
  return `#${section}${query && "?"}${query}`;
}

// Calls `draw` with the pairs, now and whenever they change. Gives back the ways to change them.
function followAddress(listSection, draw) {
  let { section, pairs } = parsed(location.hash);

  const scroll = () => document.getElementById(section)?.scrollIntoView();

  function arrive() {
    ({ section, pairs } = parsed(location.hash));
    draw(pairs);
    if (history.state) return; // they have been here, and the browser knows where they stood
    history.replaceState({}, "");
    scroll();
  }

  function go(toSection, toPairs) {
    [section, pairs] = [toSection, toPairs];
    draw(pairs);
    history.pushState({ cameFromPage: true }, "", addressOf(section, pairs));
  }

  function changed(values) {
    const next = new URLSearchParams(pairs);
    for (const [key, value] of Object.entries(values)) value ? next.set(key, value) : next.delete(key);
    return next;
  }

  // Typing and choosing add no step to the history.
  function set(values) {
    [section, pairs] = [listSection, changed(values)];
    draw(pairs);
    history.replaceState({}, "", addressOf(section, pairs));
  }

  addEventListener("popstate", arrive);
  addEventListener("click", (event) => {
    const href = event.target.closest("a[href^='#']")?.getAttribute("href");
    if (!href || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const target = parsed(href);
    go(target.section, href.includes("?") ? target.pairs : pairs); // moving about the page keeps the filters
    if (target.pairs.has("item")) return;
    document.getElementById(section)?.focus({ preventScroll: true });
    scroll();
  });
  arrive();
  scroll(); // after a reload too: the rows came too late for the browser to do it

  return {
    set,
    openStory: (values) => go(listSection, changed(values)),
    closeStory() {
      if (!pairs.has("item")) return;
      history.state?.cameFromPage ? history.back() : set({ item: "" });
    },
  };
}
