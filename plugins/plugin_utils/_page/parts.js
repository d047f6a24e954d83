// The parts that every view is made of.

const ROWS_AT_ONCE = 50;
let printing = false;

// append() takes a string as text, never as markup.
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat(3).filter((child) => child !== null && child !== undefined && child !== false));
  return made;
}

function button(label, action, attributes = {}) {
  const made = element("button", { type: "button", ...attributes }, label);
  made.addEventListener("click", action);
  return made;
}

const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const number = (value) => NUMBERS.format(value);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const hours = (seconds) => Math.round(seconds / 360) / 10;
const address = (...path) => `#/${path.map((part) => encodeURIComponent(String(part).toWellFormed())).join("/")}`;
const link = (text, ...path) => element("a", { href: address(...path) }, text);
const badge = (word, text = word) => element("span", { class: `badge ${word}` }, text.replace("_", " "));
const text = (...words) => element("p", {}, ...words);
const quiet = (...words) => element("p", { class: "quiet" }, ...words);
const lines = (all) => (all?.length ? element("pre", {}, all.join("\n")) : null);
const heading = (...words) => element("h1", { tabindex: -1 }, ...words);
const section = (title, ...children) => element("section", {}, element("h2", {}, title), ...children);
const stamp = (time) => `${new Date(time * 1000).toISOString().slice(0, 16).replace("T", " ")} UTC`;

function half(part) {
  part?.classList.add("half");
  return part;
}

function duration(seconds) {
  const [unit, size] = [["d", 86400], ["h", 3600], ["min", 60]].find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${Math.max(0, Math.round(seconds / size))} ${unit}`;
}

// The age is from when the page is read, since it may have been in a mailbox for a while.
function ago(time) {
  if (!time) return "never";
  return element("time", { datetime: new Date(time * 1000).toISOString(), title: stamp(time) }, `${duration(Date.now() / 1000 - time)} ago`);
}

function facts(pairs) {
  const given = Object.entries(pairs).filter(([, value]) => value !== null && value !== undefined && value !== "");
  return element("dl", {}, given.map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

// Each column is a heading with what it shows of an item, or with that and what it is sorted by.
function table(items, columns, atOnce = ROWS_AT_ONCE) {
  const body = element("tbody", {});
  const more = button("Show more", () => show(body.rows.length * 4), { class: "more" });
  const cell = (content) => element("td", {}, typeof content === "number" ? number(content) : content);
  const shows = Object.values(columns).map((column) => [column].flat()[0]);

  function show(count) {
    body.replaceChildren(...items.slice(0, count).map((item) => element("tr", {}, shows.map((of) => cell(of(item))))));
    more.hidden = items.length <= count;
    more.textContent = `Show more of the ${number(items.length)}`;
  }

  function sortBy(header, key) {
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    for (const other of header.parentNode.cells) other.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    items = items.toSorted((a, b) => sign * (key(a) > key(b) ? 1 : key(a) < key(b) ? -1 : 0));
    show(body.rows.length);
  }

  const headers = Object.entries(columns).map(([title, column]) => {
    const header = element("th", { scope: "col" });
    header.append(Array.isArray(column) ? button(title, () => sortBy(header, column.at(-1))) : title);
    return header;
  });
  show(printing ? items.length : atOnce);
  const whole = element("table", {}, element("thead", {}, element("tr", {}, headers)), body);
  return [element("div", { class: "scroll", tabindex: 0 }, whole), more];
}

const listing = (title, items, columns, ...after) => (items?.length ? section(title, table(items, columns), ...after) : null);

function command(line) {
  const shown = element("pre", { tabindex: 0 }, line);
  const copy = button("Copy", () => {
    getSelection().selectAllChildren(shown);
    copy.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  });
  return element("div", { class: "command" }, shown, copy);
}
