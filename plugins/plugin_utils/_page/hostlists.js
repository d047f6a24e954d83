// Lists of nodes in the short form wn[001-003], as _base/hostlist.py writes them.

const NUMBERED_NAME = /^([^.]*?)([0-9]+)([^0-9.]*(?:\..*)?)$/;
const FAMILY = /([^,[]*)\[([0-9,-]+)\]([^,]*)|[^,]+/g;
const LONGEST_LIST_IN_A_CELL = 80;

function spelledLike(value, example) {
  return String(value).padStart(example.length, "0");
}

function foldNumbers(numbers) {
  const ranges = [];
  for (const digits of numbers.toSorted((a, b) => a.length - b.length || a - b)) {
    const range = ranges.at(-1);
    if (range && digits === spelledLike(BigInt(range.last) + 1n, range.last)) {
      range.last = digits;
    } else {
      ranges.push({ first: digits, last: digits });
    }
  }
  return ranges.map(({ first, last }) => (first === last ? first : `${first}-${last}`)).join(",");
}

function fold(names) {
  const split = names.map((name) => {
    const [, prefix = name, digits = "", suffix = ""] = name.match(NUMBERED_NAME) ?? [];
    return { name, prefix, digits, suffix };
  });
  const families = [];
  for (const { all } of grouped(split, (one) => JSON.stringify([one.prefix, one.suffix, one.digits === ""]))) {
    const [{ name, prefix, suffix }] = all;
    if (all.length === 1) {
      families.push(name);
    } else {
      families.push(`${prefix}[${foldNumbers(all.map((one) => one.digits))}]${suffix}`);
    }
  }
  return families.sort(compare).join(",");
}

function isInRange(digits, [first, last = first]) {
  const value = Number(digits);
  return Number(first) <= value && value <= Number(last) && digits === spelledLike(BigInt(digits), first);
}

// It tests each name, since a typed range could be too large to write out.
function nodesNamedBy(short) {
  const singles = new Set([short]);
  const families = [];
  for (const [whole, prefix, ranges, suffix] of short.matchAll(FAMILY)) {
    if (ranges) {
      families.push({ prefix, suffix, ranges: ranges.split(",").map((range) => range.split("-")) });
    } else {
      singles.add(whole);
    }
  }
  function isOfFamily(name, { prefix, suffix, ranges }) {
    const digits = name.slice(prefix.length, name.length - suffix.length);
    const fits = name.startsWith(prefix) && name.endsWith(suffix) && /^[0-9]+$/.test(digits);
    return fits && ranges.some((range) => isInRange(digits, range));
  }
  return pool.nodes.filter(({ name }) => singles.has(name) || families.some((family) => isOfFamily(name, family)));
}

// The nodes that some items name, in the form in which the page's data has its own lists.
function nodesOf(items) {
  const names = [...new Set(items.map((item) => item.node))];
  return { count: names.length, short: fold(names), names };
}

function hasNode(nodes, node) {
  return nodes.ranges.some(([first, last]) => first <= node.index && node.index <= last);
}

function nodeLink(name) {
  if (name === "") {
    return "copied logs";
  }
  if (!pool.byName.has(name)) {
    return name;
  }
  return link(name, "node", name);
}

// A long list is cut at a comma. Its link leads to all of it.
function nodeList({ count, short }) {
  if (count <= 1) {
    return text(nodeLink(short));
  }
  let label = short;
  if (short.length > LONGEST_LIST_IN_A_CELL) {
    const start = short.slice(0, LONGEST_LIST_IN_A_CELL).replace(/,[^,]*$/, "");
    label = `${start},… (see all ${number(count)})`;
  }
  return text(link(label, "named", short));
}

// For rows that have a list of nodes.
const NODE_LIST_COLUMNS = {
  Nodes: sortable((row) => row.nodes.count),
  Which: column((row) => nodeList(row.nodes)),
};

// One row for the items that say the same on several nodes: the first of them, with all their nodes.
function onWhichNodes(items, whatItSays) {
  const rows = grouped(items, whatItSays).map(({ all }) => ({ ...all[0], nodes: nodesOf(all) }));
  return rows.sort((a, b) => b.nodes.count - a.nodes.count);
}
