// Shows the view that the address names.

const VIEWS = new Map([
  ["nodes", nodesView],
  ["node", nodeView],
  ["finding", findingView],
  ["cause", causeView],
  ["work", workView],
  ["jobs", jobsView],
  ["accounts", accountsView],
  ["search", searchView],
]);
const searchBox = document.getElementById("search");

// The name of the view that the address asks for, and that view's arguments.
function askedView() {
  try {
    const [name, ...words] = location.hash.slice(2).split("/").map(decodeURIComponent);
    return { name, words };
  } catch {
    // A mail program has cut the address in the middle of a character.
    return { name: "", words: [] };
  }
}

function showView() {
  const { name, words } = askedView();
  const makeView = VIEWS.get(name) ?? overview;
  const view = document.getElementById("view");
  dropCharts();
  view.replaceChildren(...flattened(makeView(...words)));
  document.title = `${view.querySelector("h1").textContent} · HTCondor pool report`;
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#/${name}` ? "page" : null;
  }
  if (document.activeElement !== searchBox) {
    const [typed = ""] = words;
    searchBox.value = name === "search" ? typed : "";
  }
}

// A search is one step of the browser's history, however many letters it has.
function onTyping() {
  const target = address("search", searchBox.value);
  if (askedView().name === "search") {
    history.replaceState(null, "", target);
  } else {
    history.pushState(null, "", target);
  }
  showView();
}

function onSubmit(event) {
  event.preventDefault();
  document.querySelector("h1").focus();
}

function onNewAddress() {
  searchBox.blur();
  showView();
  document.querySelector("h1").focus();
  scrollTo(0, 0);
}

function onKey(event) {
  if (event.key === "/" && document.activeElement !== searchBox) {
    event.preventDefault();
    searchBox.select();
  }
}

// Paper has no button for more rows. The overview stays as it is, since its charts would be drawn too late.
function setPrinting(isPrinting) {
  printing = isPrinting;
  if (VIEWS.has(askedView().name)) {
    showView();
  }
  if (printing) {
    for (const details of document.querySelectorAll("td details")) {
      details.open = true;
    }
  }
}

async function start() {
  await loadPool();
  document.getElementById("about").textContent = `Written ${stamp(pool.time)} by roost.htcondor ${pool.version}`;
  searchBox.addEventListener("input", onTyping);
  document.getElementById("finder").addEventListener("submit", onSubmit);
  addEventListener("hashchange", onNewAddress);
  addEventListener("keydown", onKey);
  addEventListener("beforeprint", () => setPrinting(true));
  addEventListener("afterprint", () => setPrinting(false));
  showView();
}

start();
