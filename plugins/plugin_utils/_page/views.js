// The views of the pool as a whole.

const STANDOUT = { class: "notice" };
const someNodes = (all) => text(nodesOf(all).slice(0, 8).map((name) => [nodeLink(name), " "]), nodesOf(all).length > 8 && "…");
const ON_NODES = { Nodes: [(group) => nodesOf(group.all).length], Which: (group) => someNodes(group.all) };
const ACCOUNT_COLUMNS = {
  Account: [(one) => accountLink(one.account), (one) => one.account],
  "Last 7 days": [(one) => hours(one.week)],
  "Last 30 days": [(one) => hours(one.month)],
  Ever: [(one) => hours(one.ever)],
};

// For the mouse and the eye. The list of nodes has the same for the keyboard.
function map() {
  const cells = pool.nodes.map((node) => element("span", { class: node.tone + (isOld(node) ? " faded" : ""), title: node.name }));
  const whole = element("div", { id: "map", class: cells.length > 1000 ? "dense" : "", "aria-hidden": true }, cells);
  whole.addEventListener("click", ({ target }) => target.title && location.assign(address("node", target.title)));
  return whole;
}

function overview() {
  const tile = ({ name, all }) => element("a", { class: `badge ${name}`, href: address("nodes", name) }, `${number(all.length)} ${name.replace("_", " ")}`);
  const [old, earlier] = [isOld, isFromEarlierRun].map((is) => pool.nodes.filter(is));
  const tiles = [...grouped(pool.worstFirst, (node) => node.tone), ...(old.length ? [{ name: "old", all: old }] : [])];
  const [last] = pool.runs;
  const known = pool.nodes.filter((node) => node.result.node);
  const layout = ({ result: { node } }) => `cgroup ${node.cgroup_mode}, systemd ${parseInt(node.systemd_version) || "unknown"}`;
  const versions = [
    ...grouped(known, (node) => node.version).map((one) => ({ ...one, name: link(`HTCondor ${one.name || "unknown"}`, "nodes", one.name) })),
    ...grouped(known.filter((node) => node.result.node.roost_version), (node) => `roost ${node.result.node.roost_version}`),
    ...grouped(known, layout),
  ];
  return [
    heading(counted(pool.nodes.length, "node")),
    pool.notices.map((notice) => element("p", STANDOUT, notice)),
    element("section", { "aria-label": "The nodes" }, element("div", { class: "tiles" }, tiles.map(tile)), map(), last && quiet(
      `The last run was ${last.playbook}${last.check_mode ? " in check mode" : ""} on ${counted(last.nodes, "node")}, `, ago(last.time), ". ",
      earlier.length ? `For ${counted(earlier.length, "node")}, the result is from an earlier run.` : null,
    )),
    findingsChart(),
    lossChart(),
    listing("Causes", causes(), {
      Severity: [(one) => badge(one.weight), (one) => rank(one.weight)],
      Rule: [(one) => link(one.rule, "cause", one.rule), (one) => one.rule],
      Nodes: [(one) => one.nodes],
      Since: [(one) => ago(one.since), (one) => one.since],
      "What it means": (one) => text(pool.rules[one.rule]),
    }) ?? section("Causes", text("There is no finding on the nodes that were seen.")),
    listing("Versions and layouts", versions, { What: (one) => one.name, Nodes: (one) => one.all.length }),
  ];
}

function pendingSteps(pending) {
  const words = (step) => ["roost.htcondor.rollout", ...(/restart|reboot/.test(step) ? ["-e", `roost_rollout_${step}=true`] : [])];
  return grouped(pending, (one) => one.step).map(({ name, all }) => section(
    `Pending ${name} on ${counted(nodesOf(all).length, "node")}`,
    table(grouped(all, (one) => one.reason), { Why: (group) => text(group.name), ...ON_NODES }, 5),
    playbookCommand(words(name), nodesOf(all)),
  ));
}

function leftToDo(own = (items) => items) {
  const planned = own(ofEachNode("repairs")).filter((one) => one.outcome === "planned");
  const predicted = grouped(own(ofEachNode("changes")).filter((one) => !one.made), (one) => one.change);
  return [
    ...pendingSteps(own(ofEachNode("pending"))),
    listing("Would be repaired", planned, { ...NODE, What: REPAIR_COLUMNS.What }, planned.length > 0 && playbookCommand(["roost.htcondor.repair"], nodesOf(planned))),
    listing("Would be changed", predicted, { Change: (group) => text(group.name), ...ON_NODES }),
    listing("Not repaired", own([...ofEachNode("survivors"), ...ofEachNode("spared")]), { ...NODE, What: (one) => text(one.summary), Why: (one) => text(one.reason) }),
  ];
}

function rollout({ time, progress }) {
  const stages = Object.entries(progress.stages).map(([name, all]) => ({ name, all: all.map((node) => ({ node })) }));
  return [
    section("Rollout", quiet(ago(time), `, ${number(progress.closed_cores)} of ${number(progress.cores)} cores were closed.`), table(stages, { Stage: (one) => one.name, ...ON_NODES })),
    listing("Draining", progress.draining, { ...NODE, Jobs: [(one) => one.jobs], "Waits for": (one) => one.job, "Its age": [(one) => duration(one.age_seconds), (one) => one.age_seconds] }),
  ];
}

function workView() {
  const failures = pool.nodes.flatMap((node) => (node.result.failures ?? []).map((why) => ({ node: node.name, why })));
  const changes = grouped(pool.changes, (one) => `${one.time} ${one.change}`).map((group) => ({ ...group, ...group.all[0] }));
  return [
    heading("Done and to do"),
    listing("Failed", failures, { ...NODE, Why: (one) => text(one.why) }),
    pool.rollout && rollout(pool.rollout),
    ...leftToDo(),
    listing("Repairs", pool.repairs, { ...WHEN, ...NODE, ...REPAIR_COLUMNS }, pool.repairs.length >= pool.most_rows && quiet("These are the latest. repairs.csv has them all.")),
    listing("Changes", changes, { ...WHEN, Playbook: (one) => one.playbook, Change: (one) => text(one.change), ...ON_NODES }),
    listing("Runs", pool.runs, {
      ...WHEN,
      Playbook: [(one) => one.playbook + (one.check_mode ? " (check mode)" : "")],
      Nodes: [(one) => one.nodes],
      Repairs: [(one) => one.repairs],
      Changes: [(one) => one.changes],
    }),
  ];
}

function outcomes({ time, outcomes: rows, pool: asked }) {
  const gaps = asked.schedds.flatMap(({ name, error, gaps }) => [...(error ? [`it did not answer, so its runs are not counted: ${error}`] : []), ...gaps].map((gap) => `Schedd ${name}: ${gap}`));
  const by = (kind, show) => half(listing(`Runs by ${kind}`, rows.filter((row) => row.by === kind), {
    Name: [(row) => show(row.name), (row) => row.name],
    Runs: [(row) => row.runs],
    Failed: [(row) => row.failed],
    Rate: [(row) => `${number((100 * row.failed) / row.runs)}%`, (row) => row.failed / row.runs],
  }));
  return [
    quiet("The schedds were asked ", ago(time), asked.since ? ` about the runs from ${asked.since} to ${asked.until ?? "then"}.` : "."),
    [asked.error && `No schedd was asked: ${asked.error}`, ...asked.standouts.map((one) => one.summary), ...gaps].filter(Boolean).map((words) => element("p", STANDOUT, words)),
    by("cause", String), by("node", accountLink), by("user", accountLink), by("group", String),
  ];
}

function jobsView(cause) {
  const exits = pool.exits.filter((one) => !cause || one.cause === cause);
  const byCause = grouped(exits, (one) => one.cause).sort((a, b) => b.all.length - a.all.length);
  return [
    heading(`Why jobs died${cause ? `: ${cause}` : ""}`),
    !cause && (pool.explained ? outcomes(pool.explained) : quiet("For the pool's rates, run roost.htcondor.explain with roost_pool.")),
    listing("What the nodes' logs show", byCause, { Cause: (one) => link(one.name, "jobs", one.name), Jobs: [(one) => one.all.length], ...ON_NODES, Advice: (one) => text(one.all[0].advice) }),
    listing("Job exits", exits, { ...WHEN, ...NODE, ...EXIT_COLUMNS }),
  ];
}

function accountsView() {
  const lost = listing("Core-hours lost to orphans", pool.lost_by_account, ACCOUNT_COLUMNS, quiet("accounts.csv has them by period."));
  return [heading("Accounts"), lost ?? text("No orphan has been seen.")];
}

function searchView(typed = "") {
  const found = typed.trim() ? search(typed) : {};
  const total = Object.values(found).reduce((sum, all) => sum + all.length, 0);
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
