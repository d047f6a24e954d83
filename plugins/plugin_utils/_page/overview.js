// The first view: the pool at a glance.

const MOST_WIDE_CELLS = 1000;

function mapCell(node) {
  const cell = element("span", { class: node.tone, title: node.name });
  cell.classList.toggle("faded", isOld(node));
  return cell;
}

// For the mouse and the eye. The list of nodes has the same for the keyboard.
function nodeMap() {
  const density = pool.nodes.length > MOST_WIDE_CELLS ? "dense" : "";
  const map = element("div", { id: "map", class: density, "aria-hidden": true }, pool.nodes.map(mapCell));
  map.addEventListener("click", ({ target }) => {
    if (target.title) {
      location.assign(address("node", target.title));
    }
  });
  return map;
}

function tile({ name, all }) {
  const attributes = { class: `badge ${name}`, href: address("nodes", name) };
  return element("a", attributes, `${number(all.length)} ${spaced(name)}`);
}

function tiles() {
  const groups = grouped(pool.worstFirst, (node) => node.tone);
  const old = pool.nodes.filter(isOld);
  if (old.length) {
    groups.push({ name: "old", all: old });
  }
  return element("div", { class: "tiles" }, groups.map(tile));
}

function lastRun() {
  const [run] = pool.runs.rows;
  if (!run) {
    return null;
  }
  const words = [`The last run was ${nameOfRun(run)} on ${counted(run.nodes, "node")}, `, ago(run.time), ". "];
  const earlier = pool.nodes.filter(isFromEarlierRun);
  if (earlier.length) {
    words.push(`For ${counted(earlier.length, "node")}, the result is from an earlier run. `);
  }
  const { comparison } = pool;
  if (comparison?.compared) {
    const news = `${number(comparison.new.total)} new and ${number(comparison.resolved.total)} resolved`;
    words.push(`The last ${comparison.playbook} found `, link(news, "new"), ".");
  }
  return quiet(words);
}

function causesSection() {
  if (!pool.nodes.some((node) => node.seen_at)) {
    return section("Causes", nothingSoFar("No audit has seen a node yet."));
  }
  if (!pool.causes.length) {
    return section("Causes", text("There is no finding on the nodes that were seen."));
  }
  return listing("Causes", pool.causes, {
    Severity: byTone((cause) => cause.weight),
    Rule: sortable(
      (cause) => link(cause.rule, "cause", cause.rule, cause.weight),
      (cause) => cause.rule,
    ),
    Nodes: NODE_LIST_COLUMNS.Nodes,
    Since: byField("since", ago),
    "What it means": column((cause) => text(meaningOf(cause.rule))),
  });
}

function layoutOf({ cgroup_mode: mode, systemd_version: version }) {
  const major = parseInt(version, 10) || "unknown";
  return `cgroup ${mode ?? "unknown"}, systemd ${major}`;
}

function versionsSection() {
  const summaries = gathered(pool.nodes, (node) => flattened([node.result.node]));
  const withRoost = summaries.filter((summary) => summary.roost_version);
  const groups = [
    ...grouped(summaries, (summary) => `HTCondor ${summary.condor_version ?? "unknown"}`),
    ...grouped(withRoost, (summary) => `roost ${summary.roost_version}`),
    ...grouped(summaries, layoutOf),
  ];
  return listing("Versions and layouts", groups, {
    What: column((group) => link(group.name, "named", nodesOf(group.all).short)),
    Nodes: column((group) => group.all.length),
  });
}

function overview() {
  const notices = pool.notices.filter((words) => words !== pool.partial);
  return [
    heading(counted(pool.nodes.length, "node")),
    notices.map((words) => notice(words)),
    element("section", { "aria-label": "The nodes" }, tiles(), nodeMap(), lastRun()),
    halfWidth(findingsChart()),
    halfWidth(rateAtAGlance()),
    causesSection(),
    halfWidth(lossChart()),
    halfWidth(versionsSection()),
  ];
}
