// The views of nodes, and of what was found on them.

const nodeLink = (name) => link(name, "node", name);
const jobLink = (id) => (id && id !== "?" ? link(id, "search", id) : "");
const accountLink = (name) => (name ? link(name, "search", name) : "");
const NODE = { Node: [(one) => nodeLink(one.node), (one) => one.node] };
const WHEN = { When: [(one) => ago(one.time), (one) => one.time] };
const age = (node) => [ago(node.seen_at), " ", isOld(node) ? badge("old") : isFromEarlierRun(node) && badge("earlier", "earlier run")];

function findingLink(finding) {
  return element("a", { class: "long", href: address("finding", finding.node, finding.key) }, finding.summary);
}

const NODE_COLUMNS = {
  Node: [(node) => nodeLink(node.name), (node) => node.name],
  Status: [(node) => badge(node.tone), (node) => rank(node.tone)],
  Seen: [age, (node) => node.seen_at ?? 0],
  HTCondor: [(node) => node.version],
  Jobs: [(node) => node.jobList.split("\n").length - 1],
  Findings: (node) => text(node.problem ?? [...new Set(node.result.findings.map((finding) => finding.rule))].join(", ")),
};
const FINDING_COLUMNS = {
  Severity: [(one) => badge(weightOf(one)), (one) => rank(weightOf(one))],
  Rule: [(one) => link(one.rule, "cause", one.rule), (one) => one.rule],
  Since: [(one) => ago(one.since), (one) => one.since],
  What: (one) => text(findingLink(one)),
};
const JOB_COLUMNS = { Job: (job) => jobLink(job.id), Slot: (job) => job.slot, Account: [(job) => accountLink(job.user), (job) => job.user] };
const REPAIR_COLUMNS = {
  Account: [(one) => accountLink(one.account), (one) => one.account ?? ""],
  What: (one) => [text(`${one.action} ${one.summary}`), quiet(one.proof)],
};
const EXIT_COLUMNS = {
  Cause: [(one) => link(one.cause, "jobs", one.cause), (one) => one.cause],
  What: (one) => [text(one.summary), element("details", {}, element("summary", {}, "Evidence"), lines(one.evidence), quiet(one.advice))],
};

function processTree(processes, total) {
  const rows = (processes ?? []).map((one) => `${"  ".repeat(one.depth)}${one.pid} ${one.state} ${one.command}`);
  return lines(rows.length && total > rows.length ? [...rows, `and ${number(total - rows.length)} more`] : rows);
}

function nodesView(filter) {
  const matches = (node) => !filter || [node.status, node.tone, node.version, isOld(node) && "old"].includes(filter);
  const nodes = pool.worstFirst.filter(matches);
  return [heading(`${counted(nodes.length, "node")}${filter ? `: ${filter}` : ""}`), listing("Worst first", nodes, NODE_COLUMNS)];
}

function jobsOfNode(node) {
  if (!node.jobs) {
    const where = quiet(`Their processes are in ${node.report}. An audit of a few nodes brings them here.`);
    return listing("Running jobs", jobsOf(node), JOB_COLUMNS, where);
  }
  const mebibytes = (bytes, otherwise) => (bytes == null ? otherwise : `${number(Math.round(bytes / 2 ** 20))} MiB`);
  return listing("Running jobs", node.jobs, {
    ...JOB_COLUMNS,
    Memory: (job) => `${mebibytes(job.memory_bytes, "unknown")} of ${mebibytes(job.memory_limit_bytes, "no limit")}`,
    Processes: (job) => [processTree(job.processes, job.pid_count), quiet(job.cgroup)],
  });
}

function nodeView(name) {
  const node = pool.byName.get(name);
  if (!node) return [heading(`${name} is not in this report`)];
  const { result, explained } = node;
  const own = (items) => items.filter((one) => one.node === name);
  const about = Object.entries(result.node ?? {}).map(([what, value]) => [what.replaceAll("_", " "), [value].flat().join(", ")]);
  const notes = [result.reason, ...(result.notes ?? []), result.rollout?.waiting, ...(explained?.notes ?? []), ...(explained?.patterns ?? []).map((one) => one.summary)];
  return [
    heading(`${name} `, badge(node.tone)),
    node.problem && element("p", { class: "notice" }, "The last try, ", ago(node.tried_at), `, did not see it: ${node.problem}`),
    section("Last result", facts({ seen: age(node), ...Object.fromEntries(about) })),
    listing("Failed", result.failures, { Why: text }),
    listing("Could not see", [...result.unknowns, ...(explained?.unknowns ?? [])], { Part: (one) => one.part, Why: (one) => text(one.reason) }),
    listing("Findings", own(pool.findings), FINDING_COLUMNS),
    ...leftToDo(own),
    listing("Notes", notes.filter(Boolean), { Note: text }),
    listing("Job exits", own(pool.exits), { ...WHEN, ...EXIT_COLUMNS }),
    listing("Logs", explained?.sources, { Source: (one) => one.source, "Reaches back to": (one) => one.since ?? "there is none" }),
    listing("Repairs", own(pool.repairs), { ...WHEN, ...REPAIR_COLUMNS }),
    listing("Changes", own(pool.changes), { ...WHEN, Playbook: (one) => one.playbook, Change: (one) => text(one.change) }),
    listing("Resolved", own(pool.resolved), { Rule: (one) => one.rule, Since: (one) => ago(one.since), Resolved: (one) => ago(one.resolved_at) }),
    jobsOfNode(node),
  ];
}

function findingView(name, key) {
  const finding = pool.findings.find((one) => one.node === name && one.key === key);
  if (!finding) return [heading("That finding is not in this report"), text(nodeLink(name))];
  const { proof, processes, user, job, age_seconds: seconds, cpu_seconds: cpu, ...others } = finding.evidence ?? {};
  const { result } = pool.byName.get(name);
  const spared = [...(result.spared ?? []), ...(result.survivors ?? [])].find((one) => one.key === key);
  const rest = Object.entries(others).map(([what, value]) => [what.replaceAll("_", " "), value && typeof value === "object" ? JSON.stringify(value) : value]);
  return [
    heading(link(finding.rule, "cause", finding.rule), " on ", nodeLink(name), " ", badge(weightOf(finding))),
    text(finding.summary),
    section(finding.rule === "orphan-process" ? "The evidence on which a repair would end it" : "Evidence", facts({
      proof,
      "left alone": spared?.reason,
      waived: finding.waiver?.reason,
      since: ago(finding.since),
      "last seen": age(pool.byName.get(name)),
      account: accountLink(user),
      job: jobLink(job),
      age: seconds && duration(seconds),
      CPU: cpu && duration(cpu),
      cgroup: finding.cgroup,
      ...Object.fromEntries(rest),
      processes: processTree(processes, finding.pid_count) ?? finding.pids.join(", "),
    }), proof && finding.pids.length ? [quiet("A repair proves it anew before it acts. Root on the node sees the whole command line:"), command(`roost who ${finding.pids[0]}`)] : null),
    section("What to do", remedyParts(finding.remedy, [name])),
  ];
}

function causeView(rule) {
  const findings = pool.findings.filter((finding) => finding.rule === rule);
  const byRemedy = grouped(findings.filter((finding) => !finding.waiver), (finding) => finding.remedy).sort((a, b) => b.all.length - a.all.length);
  const { Rule: _, ...columns } = FINDING_COLUMNS;
  return [
    heading(`${rule} on ${counted(nodesOf(findings).length, "node")}`),
    text(Object.hasOwn(pool.rules, rule) ? pool.rules[rule] : ""),
    byRemedy.slice(0, 10).map(({ name, all }) => section(`What to do on ${counted(nodesOf(all).length, "node")}`, remedyParts(name, nodesOf(all)))),
    byRemedy.length > 10 && quiet("The other findings have remedies of their own."),
    listing("Findings", findings, { ...NODE, ...columns }),
  ];
}
