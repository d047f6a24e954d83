// The views of nodes, and of what was found on them.

const MOST_REMEDIES = 10;

function nodeLink(name) {
  return link(name, "node", name);
}

function jobLink(id) {
  return id && id !== "?" ? link(id, "search", id) : "";
}

function accountLink(name) {
  return name ? link(name, "search", name) : "";
}

function ruleLink(rule) {
  return link(rule, "cause", rule);
}

function findingLink(finding) {
  return element("a", { class: "long", href: address("finding", finding.node, finding.key) }, finding.summary);
}

function lastSeen(node) {
  const parts = [ago(node.seen_at), " "];
  if (isOld(node)) {
    parts.push(badge("old"));
  } else if (isFromEarlierRun(node)) {
    parts.push(badge("earlier", "earlier run"));
  }
  return parts;
}

function problemOrRules(node) {
  const rules = new Set(node.result.findings.map((finding) => finding.rule));
  return text(node.problem ?? [...rules].join(", "));
}

// A column that shows one field of an item in some form, and sorts by the field itself.
function byField(field, show) {
  return sortable(
    (item) => show(item[field]),
    (item) => item[field],
  );
}

// A column with a badge, which sorts the worst first.
function byTone(toneOfItem) {
  return sortable(
    (item) => badge(toneOfItem(item)),
    (item) => rank(toneOfItem(item)),
  );
}

const NODE = { Node: byField("node", nodeLink) };
const WHEN = { When: byField("time", ago) };
const NODE_COLUMNS = {
  Node: byField("name", nodeLink),
  Status: byTone((node) => node.tone),
  Seen: sortable(lastSeen, (node) => node.seen_at ?? 0),
  HTCondor: sortable((node) => node.version),
  Jobs: sortable((node) => node.jobList.split("\n").length - 1),
  Findings: column(problemOrRules),
};
const FINDING_COLUMNS = {
  Severity: byTone(weightOf),
  Rule: byField("rule", ruleLink),
  Since: byField("since", ago),
  What: column((finding) => text(findingLink(finding))),
};
const JOB_COLUMNS = {
  Job: column((job) => jobLink(job.id)),
  Slot: column((job) => job.slot),
  Account: byField("user", accountLink),
};
const REPAIR_COLUMNS = {
  Account: sortable(
    (repair) => accountLink(repair.account),
    (repair) => repair.account ?? "",
  ),
  What: column((repair) => [text(`${repair.action} ${repair.summary}`), quiet(repair.proof)]),
};
const CHANGE_COLUMNS = {
  ...WHEN,
  Playbook: column((change) => change.playbook),
  Change: column((change) => text(change.change)),
};
const EXIT_COLUMNS = {
  Cause: byField("cause", (cause) => link(cause, "jobs", cause)),
  What: column((exit) => [text(exit.summary), folded("Evidence", lines(exit.evidence), quiet(exit.advice))]),
};

function processTree(processes, total) {
  const rows = [];
  for (const { depth, pid, state, command } of processes ?? []) {
    rows.push(`${"  ".repeat(depth)}${pid} ${state} ${command}`);
  }
  if (rows.length && total > rows.length) {
    rows.push(`and ${number(total - rows.length)} more`);
  }
  return lines(rows);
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
    title = `${counted(nodes.length, "node")}: ${kind}`;
  }
  return [heading(title), listing("Worst first", nodes, NODE_COLUMNS)];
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

function runningJobs(node) {
  if (!node.jobs) {
    const where = quiet(`Their processes are in ${node.report}. An audit of a few nodes brings them here.`);
    return listing("Running jobs", jobsOf(node), JOB_COLUMNS, where);
  }
  return listing("Running jobs", node.jobs, {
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
  return section("Last result", facts(pairs));
}

function failedTry(node) {
  if (!node.problem) {
    return null;
  }
  return notice("The last try, ", ago(node.tried_at), `, did not see it: ${node.problem}`);
}

function notesOf({ result, explained }) {
  const leads = explained?.patterns?.map((pattern) => pattern.summary);
  const notes = flattened([result.reason, result.notes, result.rollout?.waiting, explained?.notes, leads]);
  return notes.filter((note) => note !== "");
}

function nodeView(name) {
  const node = pool.byName.get(name);
  if (!node) {
    return [heading(`${name} is not in this report`)];
  }
  const { result, explained } = node;
  const own = (items) => items.filter((item) => item.node === name);
  return [
    heading(`${name} `, badge(node.tone)),
    failedTry(node),
    lastResult(node),
    listing("Failed", result.failures, { Why: column(text) }),
    listing("Could not see", flattened([result.unknowns, explained?.unknowns]), {
      Part: column((unknown) => unknown.part),
      Why: column((unknown) => text(unknown.reason)),
    }),
    listing("Findings", own(pool.findings), FINDING_COLUMNS),
    leftToDo([node]),
    listing("Notes", notesOf(node), { Note: column(text) }),
    listing("Job exits", own(pool.exits), { ...WHEN, ...EXIT_COLUMNS }),
    listing("Logs", explained?.sources, {
      Source: column((log) => log.source),
      "Reaches back to": column((log) => log.since ?? "there is none"),
    }),
    listing("Repairs", own(pool.repairs), { ...WHEN, ...REPAIR_COLUMNS }),
    listing("Changes", own(pool.changes), CHANGE_COLUMNS),
    listing("Resolved", own(pool.resolved), {
      Rule: column((finding) => finding.rule),
      Since: column((finding) => ago(finding.since)),
      Resolved: column((finding) => ago(finding.resolved_at)),
    }),
    runningJobs(node),
  ];
}

function evidenceFacts(finding, node) {
  const { proof, processes, user, job, age_seconds: age, cpu_seconds: cpu, ...others } = finding.evidence ?? {};
  const notRepaired = flattened([node.result.spared, node.result.survivors]);
  const pairs = {
    proof,
    "left alone": notRepaired.find((item) => item.key === finding.key)?.reason,
    waived: finding.waiver?.reason,
    since: ago(finding.since),
    "last seen": lastSeen(node),
    account: accountLink(user),
    job: jobLink(job),
    age: age ? duration(age) : age,
    CPU: cpu ? duration(cpu) : cpu,
    cgroup: finding.cgroup,
  };
  for (const [name, value] of Object.entries(others)) {
    const isCompound = value !== null && typeof value === "object";
    pairs[spaced(name)] = isCompound ? JSON.stringify(value) : value;
  }
  pairs.processes = processTree(processes, finding.pid_count) ?? finding.pids.join(", ");
  return facts(pairs);
}

function evidenceSection(finding, node) {
  const title = finding.rule === "orphan-process" ? "The evidence on which a repair would end it" : "Evidence";
  const parts = [evidenceFacts(finding, node)];
  if (finding.evidence?.proof && finding.pids.length) {
    parts.push(quiet("A repair proves it anew before it acts. Root on the node sees the whole command line:"));
    parts.push(command(`roost who ${finding.pids[0]}`));
  }
  return section(title, parts);
}

function findingView(name, key) {
  const finding = pool.findings.find((one) => one.node === name && one.key === key);
  if (!finding) {
    return [heading("That finding is not in this report"), text(nodeLink(name))];
  }
  return [
    heading(ruleLink(finding.rule), " on ", nodeLink(name), " ", badge(weightOf(finding))),
    text(finding.summary),
    evidenceSection(finding, pool.byName.get(name)),
    section("What to do", remedyParts(finding.remedy, [name])),
  ];
}

function remedySections(findings) {
  const unwaived = findings.filter((finding) => !finding.waiver);
  const byRemedy = largestFirst(grouped(unwaived, (finding) => finding.remedy));
  const parts = [];
  for (const { name: remedy, all } of byRemedy.slice(0, MOST_REMEDIES)) {
    const nodes = nodesOf(all);
    parts.push(section(`What to do on ${counted(nodes.length, "node")}`, remedyParts(remedy, nodes)));
  }
  if (byRemedy.length > MOST_REMEDIES) {
    parts.push(quiet("The other findings have remedies of their own."));
  }
  return parts;
}

function causeView(rule) {
  const findings = pool.findings.filter((finding) => finding.rule === rule);
  const { Severity, Since, What } = FINDING_COLUMNS;
  return [
    heading(`${rule} on ${counted(nodesOf(findings).length, "node")}`),
    text(Object.hasOwn(pool.rules, rule) ? pool.rules[rule] : ""),
    remedySections(findings),
    listing("Findings", findings, { ...NODE, Severity, Since, What }),
  ];
}
