// The views of the pool as a whole.

const MOST_NODES_NAMED = 8;
const MOST_WIDE_CELLS = 1000;
const REASONS_AT_ONCE = 5;

function someNodes(items) {
  const names = nodesOf(items);
  const parts = names.slice(0, MOST_NODES_NAMED).map((name) => [nodeLink(name), " "]);
  if (names.length > MOST_NODES_NAMED) {
    parts.push("…");
  }
  return text(parts);
}

// For the rows that grouped() makes.
const GROUP_COLUMNS = {
  Nodes: sortable((group) => nodesOf(group.all).length),
  Which: column((group) => someNodes(group.all)),
};
const ACCOUNT_COLUMNS = {
  Account: byField("account", accountLink),
  "Last 7 days": sortable((loss) => hours(loss.week)),
  "Last 30 days": sortable((loss) => hours(loss.month)),
  Ever: sortable((loss) => hours(loss.ever)),
};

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
  const [run] = pool.runs;
  if (!run) {
    return null;
  }
  const mode = run.check_mode ? " in check mode" : "";
  const words = [`The last run was ${run.playbook}${mode} on ${counted(run.nodes, "node")}, `, ago(run.time), ". "];
  const earlier = pool.nodes.filter(isFromEarlierRun);
  if (earlier.length) {
    words.push(`For ${counted(earlier.length, "node")}, the result is from an earlier run.`);
  }
  return quiet(words);
}

function causesSection() {
  const found = causes();
  if (!found.length) {
    return section("Causes", text("There is no finding on the nodes that were seen."));
  }
  return listing("Causes", found, {
    Severity: byTone((cause) => cause.weight),
    Rule: byField("rule", ruleLink),
    Nodes: sortable((cause) => cause.nodes),
    Since: byField("since", ago),
    "What it means": column((cause) => text(pool.rules[cause.rule])),
  });
}

function layoutOf(node) {
  const { cgroup_mode: mode, systemd_version: version } = node.result.node;
  const major = parseInt(version, 10) || "unknown";
  return `cgroup ${mode}, systemd ${major}`;
}

function versionsSection() {
  const known = pool.nodes.filter((node) => node.result.node);
  const withRoost = known.filter((node) => node.result.node.roost_version);
  const rows = [];
  for (const { name: version, all } of grouped(known, (node) => node.version)) {
    rows.push({ name: link(`HTCondor ${version || "unknown"}`, "nodes", version), all });
  }
  rows.push(...grouped(withRoost, (node) => `roost ${node.result.node.roost_version}`));
  rows.push(...grouped(known, layoutOf));
  return listing("Versions and layouts", rows, {
    What: column((group) => group.name),
    Nodes: column((group) => group.all.length),
  });
}

function overview() {
  return [
    heading(counted(pool.nodes.length, "node")),
    pool.notices.map((words) => notice(words)),
    element("section", { "aria-label": "The nodes" }, tiles(), nodeMap(), lastRun()),
    findingsChart(),
    lossChart(),
    causesSection(),
    versionsSection(),
  ];
}

function pendingSection({ name: step, all }) {
  const nodes = nodesOf(all);
  const words = ["roost.htcondor.rollout"];
  if (step === "restart" || step === "reboot") {
    words.push("-e", `roost_rollout_${step}=true`);
  }
  const byReason = grouped(all, (pending) => pending.reason);
  const columns = { Why: column((group) => text(group.name)), ...GROUP_COLUMNS };
  return section(
    `Pending ${step} on ${counted(nodes.length, "node")}`,
    table(byReason, columns, REASONS_AT_ONCE),
    playbookCommand(words, nodes),
  );
}

function plannedRepairs(nodes) {
  const planned = gathered(nodes, "repairs").filter((repair) => repair.outcome === "planned");
  const repairThem = playbookCommand(["roost.htcondor.repair"], nodesOf(planned));
  return listing("Would be repaired", planned, { ...NODE, What: REPAIR_COLUMNS.What }, repairThem);
}

function leftToDo(nodes) {
  const byStep = grouped(gathered(nodes, "pending"), (pending) => pending.step);
  const predicted = gathered(nodes, "changes").filter((change) => !change.made);
  const byChange = grouped(predicted, (change) => change.change);
  const notRepaired = [...gathered(nodes, "survivors"), ...gathered(nodes, "spared")];
  return [
    byStep.map(pendingSection),
    plannedRepairs(nodes),
    listing("Would be changed", byChange, { Change: column((group) => text(group.name)), ...GROUP_COLUMNS }),
    listing("Not repaired", notRepaired, {
      ...NODE,
      What: column((item) => text(item.summary)),
      Why: column((item) => text(item.reason)),
    }),
  ];
}

function failuresSection() {
  const failures = [];
  for (const node of pool.nodes) {
    for (const why of node.result.failures ?? []) {
      failures.push({ node: node.name, why });
    }
  }
  return listing("Failed", failures, { ...NODE, Why: column((failure) => text(failure.why)) });
}

function rolloutSections() {
  if (!pool.rollout) {
    return null;
  }
  const { time, progress } = pool.rollout;
  const stages = [];
  for (const [name, nodes] of Object.entries(progress.stages)) {
    stages.push({ name, all: nodes.map((node) => ({ node })) });
  }
  const closed = quiet(ago(time), `, ${number(progress.closed_cores)} of ${number(progress.cores)} cores were closed.`);
  return [
    section("Rollout", closed, table(stages, { Stage: column((stage) => stage.name), ...GROUP_COLUMNS })),
    listing("Draining", progress.draining, {
      ...NODE,
      Jobs: sortable((drain) => drain.jobs),
      "Waits for": column((drain) => drain.job),
      "Its age": byField("age_seconds", duration),
    }),
  ];
}

function repairsSection() {
  const isCut = pool.repairs.length >= pool.most_rows;
  const more = isCut ? quiet("These are the latest. repairs.csv has them all.") : null;
  return listing("Repairs", pool.repairs, { ...WHEN, ...NODE, ...REPAIR_COLUMNS }, more);
}

// One row for a change that a run made on several nodes.
function changesSection() {
  const groups = grouped(pool.changes, (change) => `${change.time} ${change.change}`);
  const rows = groups.map(({ all }) => ({ ...all[0], all }));
  return listing("Changes", rows, { ...CHANGE_COLUMNS, ...GROUP_COLUMNS });
}

function workView() {
  return [
    heading("Done and to do"),
    failuresSection(),
    rolloutSections(),
    leftToDo(pool.nodes),
    repairsSection(),
    changesSection(),
    listing("Runs", pool.runs, {
      ...WHEN,
      Playbook: sortable((run) => (run.check_mode ? `${run.playbook} (check mode)` : run.playbook)),
      Nodes: sortable((run) => run.nodes),
      Repairs: sortable((run) => run.repairs),
      Changes: sortable((run) => run.changes),
    }),
  ];
}

function scheddNotices(asked) {
  const notices = [];
  if (asked.error) {
    notices.push(notice(`No schedd was asked: ${asked.error}`));
  }
  for (const standout of asked.standouts) {
    notices.push(notice(standout.summary));
  }
  for (const { name, error, gaps } of asked.schedds) {
    if (error) {
      notices.push(notice(`Schedd ${name}: it did not answer, so its runs are not counted: ${error}`));
    }
    for (const gap of gaps) {
      notices.push(notice(`Schedd ${name}: ${gap}`));
    }
  }
  return notices;
}

function runsBy(kind, outcomes, showName) {
  const rows = outcomes.filter((row) => row.by === kind);
  const percentFailed = (row) => (100 * row.failed) / row.runs;
  const columns = {
    Name: byField("name", showName),
    Runs: sortable((row) => row.runs),
    Failed: sortable((row) => row.failed),
    Rate: sortable((row) => `${number(percentFailed(row))}%`, percentFailed),
  };
  return halfWidth(listing(`Runs by ${kind}`, rows, columns));
}

function poolOutcomes() {
  if (!pool.explained) {
    return quiet("For the pool's rates, run roost.htcondor.explain with roost_pool.");
  }
  const { time, outcomes, pool: asked } = pool.explained;
  const span = asked.since ? ` about the runs from ${asked.since} to ${asked.until ?? "then"}.` : ".";
  return [
    quiet("The schedds were asked ", ago(time), span),
    scheddNotices(asked),
    runsBy("cause", outcomes, String),
    runsBy("node", outcomes, accountLink),
    runsBy("user", outcomes, accountLink),
    runsBy("group", outcomes, String),
  ];
}

function exitSections(exits) {
  const byCause = largestFirst(grouped(exits, (exit) => exit.cause));
  return [
    listing("What the nodes' logs show", byCause, {
      Cause: column((group) => link(group.name, "jobs", group.name)),
      Jobs: sortable((group) => group.all.length),
      ...GROUP_COLUMNS,
      Advice: column((group) => text(group.all[0].advice)),
    }),
    listing("Job exits", exits, { ...WHEN, ...NODE, ...EXIT_COLUMNS }),
  ];
}

function jobsView(cause) {
  if (cause) {
    const exits = pool.exits.filter((exit) => exit.cause === cause);
    return [heading(`Why jobs died: ${cause}`), exitSections(exits)];
  }
  return [heading("Why jobs died"), poolOutcomes(), exitSections(pool.exits)];
}

function accountsView() {
  const more = quiet("accounts.csv has them by period.");
  const lost = listing("Core-hours lost to orphans", pool.lost_by_account, ACCOUNT_COLUMNS, more);
  return [heading("Accounts"), lost ?? text("No orphan has been seen.")];
}

function searchView(typed = "") {
  const found = typed.trim() ? new Search(typed).results() : {};
  let total = 0;
  for (const items of Object.values(found)) {
    total += items.length;
  }
  return [
    heading(element("span", { role: "status" }, `${counted(total, "result")} for ${typed}`)),
    listing("Nodes", found.nodes, NODE_COLUMNS),
    listing("Findings", found.findings, { ...NODE, ...FINDING_COLUMNS }),
    listing("Job exits", found.exits, { ...WHEN, ...NODE, ...EXIT_COLUMNS }),
    listing("Repairs", found.repairs, { ...WHEN, ...NODE, ...REPAIR_COLUMNS }),
    listing("Core-hours lost to orphans", found.accounts, ACCOUNT_COLUMNS),
    listing("Running jobs", found.jobs, { ...NODE, ...JOB_COLUMNS }),
  ];
}
