// Shows the view that the address names. The words after its name are its function's arguments.

const VIEWS = new Map([
  ["", overview],
  ["nodes", nodesView],
  ["named", namedNodesView],
  ["node", nodeView],
  ["finding", findingView],
  ["cause", causeView],
  ["new", newAndResolvedView],
  ["work", workView],
  ["jobs", jobsView],
  ["rate", rateView],
  ["accounts", accountsView],
  ["account", accountView],
  ["search", searchView],
]);
const searchBox = document.getElementById("search");
const view = document.getElementById("view");

function askedView() {
  const path = location.hash.replace(/^#\/?|\/$/g, "");
  try {
    const [name, ...words] = path.split("/").map(decodeURIComponent);
    return { name, words };
  } catch {
    // A mail program has cut the address in the middle of a character.
    return { name: null, words: [] };
  }
}

function partsOfView(name, words) {
  const makeView = VIEWS.get(name);
  if (!makeView || words.length > makeView.length) {
    return noSuchView();
  }
  return flattened(makeView(...words));
}

function showView() {
  const { name, words } = askedView();
  changePlace(view);
  const [title, ...parts] = partsOfView(name, words);
  view.replaceChildren(...flattened([title, pool.partial && notice(pool.partial), parts]));
  drawCharts();
  document.title = `${title.textContent} · HTCondor pool report`;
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
  scrollTo(0, 0);
}

function onSubmit(event) {
  event.preventDefault();
  document.querySelector("h1").focus();
}

function onNewAddress() {
  searchBox.blur();
  showView();
  document.querySelector("h1").focus({ preventScroll: true });
  // After uPlot, which gives its charts their height in the same way.
  queueMicrotask(() => place.restore(view));
}

function onKey(event) {
  if (event.key === "/" && document.activeElement !== searchBox) {
    event.preventDefault();
    searchBox.select();
  }
}

async function start() {
  await loadPool();
  document.getElementById("about").textContent = `Written ${stamp(pool.time)} by roost.htcondor ${pool.version}`;
  history.scrollRestoration = "manual";
  // The overview needs no job's line, and in a large pool those are most of the data.
  const beganAtOverview = askedView().name === "";
  if (beganAtOverview) {
    showView();
  }
  await loadLines();
  searchBox.addEventListener("input", onTyping);
  document.getElementById("finder").addEventListener("submit", onSubmit);
  addEventListener("hashchange", onNewAddress);
  addEventListener("keydown", onKey);
  // The reader may have typed or clicked meanwhile.
  if (document.activeElement === searchBox && searchBox.value) {
    onTyping();
  } else if (!beganAtOverview || askedView().name !== "") {
    showView();
  }
  view.ariaBusy = null;
}

start();
