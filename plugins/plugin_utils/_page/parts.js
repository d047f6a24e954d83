// The parts that every view is made of.

const ROWS_AT_ONCE = 50;
const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const SECONDS_IN = { d: 86400, h: 3600, min: 60 };
let printing = false;

function isGiven(value) {
  return value !== null && value !== undefined;
}

// The parts of a view come in nested lists. Null, undefined and false show nothing.
function flattened(parts) {
  return parts.flat(Infinity).filter((part) => isGiven(part) && part !== false);
}

// append() takes a string as text, never as markup.
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    made.setAttribute(name, value);
  }
  made.append(...flattened(children));
  return made;
}

function button(label, action, attributes = {}) {
  const made = element("button", { type: "button", ...attributes }, label);
  made.addEventListener("click", action);
  return made;
}

function address(...path) {
  const encoded = path.map((part) => encodeURIComponent(String(part).toWellFormed()));
  return `#/${encoded.join("/")}`;
}

const number = (value) => NUMBERS.format(value);
const hours = (seconds) => Math.round(seconds / 360) / 10;
const spaced = (name) => name.replaceAll("_", " ");
const link = (label, ...path) => element("a", { href: address(...path) }, label);
const badge = (kind, label = kind) => element("span", { class: `badge ${kind}` }, spaced(label));
const text = (...words) => element("p", {}, ...words);
const quiet = (...words) => element("p", { class: "quiet" }, ...words);
const notice = (...words) => element("p", { class: "notice" }, ...words);
const heading = (...words) => element("h1", { tabindex: -1 }, ...words);
const section = (title, ...children) => element("section", {}, element("h2", {}, title), ...children);
const folded = (title, ...children) => element("details", {}, element("summary", {}, title), ...children);

function counted(count, noun) {
  if (count === 1) {
    return `1 ${noun}`;
  }
  return `${number(count)} ${noun}s`;
}

function lines(all) {
  if (!all?.length) {
    return null;
  }
  return element("pre", {}, all.join("\n"));
}

function halfWidth(part) {
  part?.classList.add("half");
  return part;
}

function stamp(time) {
  const toTheMinute = new Date(time * 1000).toISOString().slice(0, 16);
  return `${toTheMinute.replace("T", " ")} UTC`;
}

function duration(seconds) {
  for (const [unit, size] of Object.entries(SECONDS_IN)) {
    if (seconds >= 2 * size) {
      return `${Math.round(seconds / size)} ${unit}`;
    }
  }
  return `${Math.max(0, Math.round(seconds))} s`;
}

// The age is from when the page is read, since it may have been in a mailbox for a while.
function ago(time) {
  if (!time) {
    return "never";
  }
  const attributes = { datetime: new Date(time * 1000).toISOString(), title: stamp(time) };
  return element("time", attributes, `${duration(Date.now() / 1000 - time)} ago`);
}

function facts(pairs) {
  const list = element("dl", {});
  for (const [name, value] of Object.entries(pairs)) {
    if (isGiven(value) && value !== "") {
      list.append(element("dt", {}, name), element("dd", {}, value));
    }
  }
  return list;
}

// A table's columns are an object. Each key is a heading, and each value is made by one of these two functions.
function column(show) {
  return { show, sortKey: null };
}

function sortable(show, sortKey = show) {
  return { show, sortKey };
}

function compare(one, other) {
  if (one > other) {
    return 1;
  }
  return one < other ? -1 : 0;
}

function tableRow(item, columns) {
  const row = element("tr", {});
  for (const { show } of Object.values(columns)) {
    const content = show(item);
    row.append(element("td", {}, typeof content === "number" ? number(content) : content));
  }
  return row;
}

function table(items, columns, atOnce = ROWS_AT_ONCE) {
  const body = element("tbody", {});
  const more = button("Show more", () => showRows(body.rows.length * 4), { class: "more" });
  let sorted = items;

  function showRows(count) {
    const rows = sorted.slice(0, count).map((item) => tableRow(item, columns));
    body.replaceChildren(...rows);
    more.hidden = items.length <= count;
    more.textContent = `Show more of the ${number(items.length)}`;
  }

  function sortBy(header, sortKey) {
    const wasAscending = header.ariaSort === "ascending";
    for (const other of header.parentNode.cells) {
      other.ariaSort = null;
    }
    if (wasAscending) {
      header.ariaSort = "descending";
      sorted = sorted.toSorted((a, b) => compare(sortKey(b), sortKey(a)));
    } else {
      header.ariaSort = "ascending";
      sorted = sorted.toSorted((a, b) => compare(sortKey(a), sortKey(b)));
    }
    showRows(body.rows.length);
  }

  const headers = element("tr", {});
  for (const [title, { sortKey }] of Object.entries(columns)) {
    const header = element("th", { scope: "col" });
    header.append(sortKey ? button(title, () => sortBy(header, sortKey)) : title);
    headers.append(header);
  }
  showRows(printing ? items.length : atOnce);
  const whole = element("table", {}, element("thead", {}, headers), body);
  return [element("div", { class: "scroll", tabindex: 0 }, whole), more];
}

// A section with a table, which is left out if it would be empty.
function listing(title, items, columns, ...after) {
  if (!items?.length) {
    return null;
  }
  return section(title, table(items, columns), ...after);
}

function command(line) {
  const shown = element("pre", { tabindex: 0 }, line);
  const copy = button("Copy", () => {
    getSelection().selectAllChildren(shown);
    copy.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  });
  return element("div", { class: "command" }, shown, copy);
}
