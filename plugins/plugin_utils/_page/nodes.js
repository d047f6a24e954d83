// The views of nodes.

function problemOrRules(node) {
  const rules = new Set(node.result.findings.map((finding) => finding.rule));
  return [node.problem && text(node.problem), rules.size > 0 && text([...rules].join(", "))];
}

function runningJobCount(node) {
  return hasCurrentJobs(node) ? listedJobs(node.name).length : null;
}

const NODE_COLUMNS = {
  Node: byField("name", nodeLink),
  Status: byTone((node) => node.tone),
  Seen: sortable(lastSeen, (node) => node.seen_at ?? 0),
  HTCondor: byField("version"),
  Jobs: sortable(runningJobCount, (node) => runningJobCount(node) ?? -1),
  Findings: column(problemOrRules),
};

function wholeList(short) {
  return short !== "" && section("Their names", copyable(short, "names"));
}

function isOfKind(node, kind) {
  if (kind === "old") {
    return isOld(node);
  }
  return [node.status, node.tone, node.version].includes(kind);
}

// The kind is a status, a weight, a version of HTCondor, or "old".
function nodesView(kind) {
  let nodes = pool.worstFirst;
  let title = counted(nodes.length, "node");
  if (kind) {
    nodes = nodes.filter((node) => isOfKind(node, kind));
    title = `${counted(nodes.length, "node")}: ${spaced(kind)}`;
    if (!nodes.length && ![...WORST_FIRST, "findings", "old"].includes(kind)) {
      return noSuchView();
    }
  }
  const names = nodes.map((node) => node.name);
  return [heading(title), wholeList(fold(names)), listing("Worst first", nodes, NODE_COLUMNS)];
}

// A list can also have nodes that were pruned, or that only a schedd has named.
function namedNodesView(short) {
  if (!short) {
    return noSuchView();
  }
  const nodes = nodesNamedBy(short);
  const title = `${counted(nodes.length, "node")} of the list in this report`;
  return [heading("A list of nodes"), wholeList(short), section(title, table(nodes, NODE_COLUMNS))];
}

function processTree(processes, total) {
  const rows = [];
  for (const { depth, pid, state, command } of processes ?? []) {
    rows.push(`${"  ".repeat(depth)}${pid} ${state} ${command}`);
  }
  if (total > rows.length) {
    rows.push(`${number(total - rows.length)} of its ${number(total)} processes are not listed`);
  }
  return lines(rows);
}

function mebibytes(bytes, otherwise) {
  if (!isGiven(bytes)) {
    return otherwise;
  }
  return `${number(Math.round(bytes / 2 ** 20))} MiB`;
}

function memoryOf(job) {
  return `${mebibytes(job.memory_bytes, "unknown")} of ${mebibytes(job.memory_limit_bytes, "no limit")}`;
}

function jobsSection(node) {
  let title = "Running jobs";
  if (!hasCurrentJobs(node)) {
    title = ["Jobs that ran when it was last seen, ", ago(node.seen_at)];
  }
  if (!node.jobs) {
    const where = quiet(`Their processes are in ${node.report}. An audit of a few nodes brings them here.`);
    return listing(title, listedJobs(node.name), JOB_COLUMNS, where);
  }
  return listing(title, wholeJobs(node), {
    ...JOB_COLUMNS,
    Memory: column(memoryOf),
    Processes: column((job) => [processTree(job.processes, job.pid_count), quiet(job.cgroup)]),
  });
}

function lastResult(node) {
  const pairs = { seen: lastSeen(node) };
  for (const [name, value] of Object.entries(node.result.node ?? {})) {
    const values = Array.isArray(value) ? value : [value];
    pairs[spaced(name)] = values.join(", ");
  }
  if (node.rollout) {
    pairs["in the rollout"] = [`${node.rollout.stage}, `, ago(node.rollout.time)];
    pairs["waits because"] = node.rollout.waiting;
  }
  return section("Last result", facts(pairs));
}

function failedTry(node) {
  if (!node.problem) {
    return null;
  }
  return notice("The last try, ", ago(node.tried_at), `, did not see it: ${node.problem}`);
}

function pastOf(node) {
  function part(title, rows, total, columns, whereTheRestIs) {
    const note = listCutNote({ rows, total }, "on this node", whereTheRestIs);
    return rows.length ? listing(title, rows, columns, note) : note && section(title, note);
  }
  const isOwn = (item) => item.node === node.name;
  const { totals } = node;
  const exits = exitsWhere(isOwn, ANY_LINE, [node.name]);
  const changes = pool.changes.rows.filter((change) => hasNode(change.nodes, node));
  return [
    part("Job exits", exits, totals.exits, { ...WHEN, ...EXIT_COLUMNS }, ASK_EXPLAIN),
    part("Repairs", pool.repairs.rows.filter(isOwn), totals.repairs, { ...WHEN, ...REPAIR_COLUMNS }, IN_THE_CSV),
    part("Changes", changes, totals.changes, CHANGE_COLUMNS, IN_THE_REPORTS),
    part("Resolved", pool.resolved.rows.filter(isOwn), totals.resolved, RESOLVED_COLUMNS, IN_THE_REPORTS),
  ];
}

function nodeView(name) {
  if (!name) {
    return noSuchView();
  }
  const node = pool.byName.get(name);
  if (!node) {
    return [heading(`${name} is not in this report`), text(link("Search for that name", "search", name))];
  }
  const { result } = node;
  const findings = pool.findings.filter((finding) => finding.node === name);
  const notes = [result.reason, ...result.notes].filter(Boolean);
  const explanations = gathered([node], (one) => one.explained);
  return [
    heading(`${name} `, badge(node.tone)),
    failedTry(node),
    lastResult(node),
    listing("Failed", result.failures, { ...WHEN, ...PLAYBOOK, Why: sentences("why") }),
    listing("Could not see", result.unknowns, { Part: byField("part"), Why: sentences("reason") }),
    listing("Findings", findings, FINDING_COLUMNS),
    leftToDo([node]),
    listing("Notes", notes, { Note: column(text) }),
    besideTheExits(explanations),
    logsSection(explanations),
    pastOf(node),
    jobsSection(node),
  ];
}
