// The small parts that every view is made of.

const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const PERCENTS = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 });
const SECONDS_IN = { d: 86400, h: 3600, min: 60 };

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

function button(label, action) {
  const made = element("button", { type: "button" }, label);
  made.addEventListener("click", action);
  return made;
}

function address(...path) {
  const encoded = path.map((part) => encodeURIComponent(String(part).toWellFormed()));
  return `#/${encoded.join("/")}`;
}

const number = (value) => NUMBERS.format(value);
const hours = (seconds) => Math.round(seconds / 36) / 100;
const spaced = (name) => name.replaceAll("_", " ");
const link = (label, ...path) => element("a", { href: address(...path) }, label);
const badge = (kind, label = kind) => element("span", { class: `badge ${kind}` }, spaced(label));
const text = (...words) => element("p", {}, ...words);
const quiet = (...words) => element("p", { class: "quiet" }, ...words);
const notice = (...words) => element("p", { class: "notice" }, ...words);
const heading = (...words) => element("h1", { tabindex: -1 }, ...words);
const section = (title, ...children) => element("section", {}, element("h2", {}, title), ...children);
const folded = (title, ...children) => element("details", {}, element("summary", {}, title), ...children);

function counted(count, noun, plural = `${noun}s`) {
  if (count === 1) {
    return `1 ${noun}`;
  }
  return `${number(count)} ${plural}`;
}

// Rounding must not turn a few failures into none.
function percent(share) {
  if (share > 0 && share < 0.001) {
    return "under 0.1%";
  }
  return PERCENTS.format(share);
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

function date(time) {
  return new Date(time * 1000).toISOString().slice(0, 10);
}

function timeOfDay(time) {
  return new Date(time * 1000).toISOString().slice(11, 16);
}

function stamp(time) {
  return `${date(time)} ${timeOfDay(time)} UTC`;
}

function duration(seconds) {
  for (const [unit, size] of Object.entries(SECONDS_IN)) {
    if (seconds >= 2 * size) {
      return `${Math.round(seconds / size)} ${unit}`;
    }
  }
  return `${Math.max(0, Math.round(seconds))} s`;
}

// The age is from when the page is read, since it may have been in a mailbox for a while. Paper gets the date.
function ago(time) {
  if (!time) {
    return "never";
  }
  const attributes = { datetime: new Date(time * 1000).toISOString(), title: stamp(time) };
  const age = Date.now() / 1000 - time;
  if (age < -SECONDS_IN.min) {
    return element("time", attributes, stamp(time));
  }
  const onScreen = element("span", { class: "on-screen" }, `${duration(age)} ago`);
  return element("time", attributes, onScreen, element("span", { class: "on-paper" }, stamp(time)));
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

function copyable(line, kind) {
  const shown = element("pre", { tabindex: 0 }, line);
  const copy = button("Copy", () => {
    getSelection().selectAllChildren(shown);
    copy.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  });
  return element("div", { class: `copyable ${kind}` }, shown, copy);
}

function noSuchView() {
  return [
    heading("This report has no such address"),
    text(`Nothing is at ${location.hash}. The link may be cut short, or be from another report.`),
    text(link("Go to the overview")),
  ];
}
