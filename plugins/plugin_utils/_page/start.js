// Shows the view that the address names.

const VIEWS = new Map(Object.entries({
  nodes: nodesView, node: nodeView, finding: findingView, cause: causeView,
  work: workView, jobs: jobsView, accounts: accountsView, search: searchView,
}));
const searchBox = document.getElementById("search");

function path() {
  try {
    return location.hash.slice(2).split("/").map(decodeURIComponent);
  } catch {
    return [""];  // A mail program has cut the address in the middle of a character.
  }
}

function show() {
  const [name, ...words] = path();
  const view = document.getElementById("view");
  dropCharts();
  view.replaceChildren(...(VIEWS.get(name) ?? overview)(...words).flat(3).filter(Boolean));
  document.title = `${view.querySelector("h1").textContent} · HTCondor pool report`;
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#/${name}` ? "page" : null;
  if (document.activeElement !== searchBox) searchBox.value = name === "search" ? (words[0] ?? "") : "";
}

function showSearch() {
  history[path()[0] === "search" ? "replaceState" : "pushState"](null, "", address("search", searchBox.value));
  show();
}

loadPool().then(() => {
  document.getElementById("about").textContent = `Written ${stamp(pool.time)} by roost.htcondor ${pool.version}`;
  searchBox.addEventListener("input", showSearch);
  document.getElementById("finder").addEventListener("submit", (event) => {
    event.preventDefault();
    document.querySelector("h1").focus();
  });
  addEventListener("hashchange", () => {
    searchBox.blur();
    show();
    document.querySelector("h1").focus();
    scrollTo(0, 0);
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || document.activeElement === searchBox) return;
    event.preventDefault();
    searchBox.select();
  });
  // Paper has no button for more rows. The overview's charts would be drawn too late.
  for (const moment of ["beforeprint", "afterprint"]) {
    addEventListener(moment, () => {
      printing = moment === "beforeprint";
      if (VIEWS.has(path()[0])) show();
      for (const more of printing ? document.querySelectorAll("td details") : []) more.open = true;
    });
  }
  show();
});
