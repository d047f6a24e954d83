// Tables that sort, and that say when they do not show everything.

const ROWS_AT_ONCE = 50;
const NAMES_IN_ORDER = new Intl.Collator("en", { numeric: true });

// A table's columns are an object. Each key is a heading, and each value is made by one of these three functions.
function column(show) {
  return { show, sortKey: null };
}

function sortable(show, sortKey = show) {
  return { show, sortKey };
}

// It shows one field of an item in some form, and sorts by the field itself.
function byField(field, show = (value) => value) {
  return sortable(
    (item) => show(item[field]),
    (item) => item[field] ?? "",
  );
}

function compare(one, other) {
  if (typeof one === "number" && typeof other === "number") {
    return one - other;
  }
  return NAMES_IN_ORDER.compare(one, other);
}

function inOrder(items, columns, { sortedBy, isDescending }) {
  if (!sortedBy) {
    return items;
  }
  const { sortKey } = columns[sortedBy];
  const direction = isDescending ? -1 : 1;
  const withKeys = items.map((item) => ({ item, key: sortKey(item) }));
  withKeys.sort((a, b) => direction * compare(a.key, b.key));
  return withKeys.map(({ item }) => item);
}

// On a narrow screen there is no row of headings, so each cell has its own.
function tableRow(item, columns) {
  const row = element("tr", {});
  for (const [title, { show }] of Object.entries(columns)) {
    const content = show(item);
    row.append(element("td", { "data-title": title }, typeof content === "number" ? number(content) : content));
  }
  return row;
}

function table(items, columns, atOnce = ROWS_AT_ONCE) {
  const state = place.nextTable(atOnce);
  const headers = new Map();
  const body = element("tbody", {});
  const count = element("span", {});
  const footer = quiet(count, button("Show more", showMore));

  function draw() {
    const shown = inOrder(items, columns, state).slice(0, state.rows);
    body.replaceChildren();
    for (const item of shown) {
      body.append(tableRow(item, columns));
    }
    for (const [title, header] of headers) {
      header.ariaSort = null;
      if (title === state.sortedBy) {
        header.ariaSort = state.isDescending ? "descending" : "ascending";
      }
    }
    footer.hidden = shown.length === items.length;
    count.textContent = `The first ${number(shown.length)} of ${number(items.length)} rows. `;
  }

  function showMore() {
    state.rows *= 4;
    draw();
  }

  function sortBy(title) {
    state.isDescending = state.sortedBy === title && !state.isDescending;
    state.sortedBy = title;
    draw();
  }

  for (const [title, { sortKey }] of Object.entries(columns)) {
    const label = sortKey ? button(title, () => sortBy(title)) : title;
    headers.set(title, element("th", { scope: "col" }, label));
  }
  draw();
  const head = element("thead", {}, element("tr", {}, [...headers.values()]));
  return [element("div", { class: "rows", tabindex: 0 }, element("table", {}, head, body)), footer];
}

// A section with a table, which is left out if it would be empty.
function listing(title, items, columns, ...after) {
  if (!items?.length) {
    return null;
  }
  return section(title, table(items, columns), ...after);
}

// The page has only some rows of a long list. Both its total, and where the rest is, belong beside them.
function cutNote(count, total, what, whereTheRestIs) {
  if (count >= total) {
    return null;
  }
  return quiet(`This page has ${number(count)} of the ${number(total)} ${what}. ${whereTheRestIs}`);
}

// One finding can stand for the rest of its rule on its node.
function countOf(rows) {
  return rows.reduce((count, row) => count + (row.stands_for ?? 1), 0);
}

function listCutNote({ rows, total }, what, whereTheRestIs) {
  return cutNote(countOf(rows), total, what, whereTheRestIs);
}
