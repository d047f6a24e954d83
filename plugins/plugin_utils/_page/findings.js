// The views of findings: one alone, all of one rule, and those that are new or resolved.

const MOST_REMEDIES = 10;
const RESOLVED_COLUMNS = {
  Resolved: byField("resolved_at", ago),
  Rule: byField("rule"),
  Since: byField("since", ago),
  What: sentences("summary"),
};

function meaningOf(rule) {
  return Object.hasOwn(pool.rules, rule) ? pool.rules[rule] : "";
}

function processesOf({ evidence, pids, pid_count: count }) {
  if (evidence.processes?.length) {
    return processTree(evidence.processes, count);
  }
  if (count > pids.length) {
    return `${pids.join(", ")} (${number(pids.length)} of ${number(count)})`;
  }
  return pids.join(", ");
}

function evidenceFacts(finding, node) {
  const { proof, processes: _, user, job, age_seconds: age, cpu_seconds: cpu, ...others } = finding.evidence;
  const notRepaired = [...node.result.spared, ...node.result.survivors];
  const pairs = {
    proof,
    "left alone": notRepaired.find((item) => item.key === finding.key)?.reason,
    waived: finding.waiver?.reason,
    since: ago(finding.since),
    "last seen": ago(finding.seen_at),
    account: accountLink(user),
    job: jobLink(job),
    age: age ? duration(age) : age,
    CPU: cpu ? duration(cpu) : cpu,
    cgroup: finding.cgroup,
  };
  for (const [name, value] of Object.entries(others)) {
    const isCompound = value !== null && typeof value === "object";
    pairs[spaced(name)] = isCompound ? JSON.stringify(value) : value?.toString();
  }
  pairs.processes = processesOf(finding);
  return facts(pairs);
}

function evidenceSection(finding, node) {
  const title = finding.rule === "orphan-process" ? "The evidence on which a repair would end it" : "Evidence";
  const parts = [evidenceFacts(finding, node)];
  if (finding.evidence.proof && finding.pids.length) {
    parts.push(quiet("A repair proves it anew before it acts. Root on the node sees the whole command line:"));
    parts.push(processCommand(node, finding.pids[0]));
  }
  return section(title, parts);
}

function findingView(name, key) {
  if (!key) {
    return noSuchView();
  }
  const finding = pool.findings.find((one) => one.node === name && one.key === key);
  if (!finding) {
    const resolved = pool.resolved.rows.filter((one) => one.node === name && one.key === key);
    return [
      heading("That finding does not stand in this report"),
      text(nodeLink(name)),
      listing("Resolved", resolved, RESOLVED_COLUMNS),
    ];
  }
  return [
    heading(ruleLink(finding.rule), " on ", nodeLink(name), " ", badge(weightOf(finding))),
    finding.carried && notice("Later runs could not tell whether it still stands."),
    text(finding.summary),
    evidenceSection(finding, pool.byName.get(name)),
    section("What to do", remedyParts(finding.remedy, [name])),
  ];
}

function remedySections(findings) {
  const unwaived = findings.filter((finding) => !finding.waiver);
  const remedies = onWhichNodes(unwaived, (finding) => finding.remedy);
  const parts = [];
  for (const { remedy, nodes } of remedies.slice(0, MOST_REMEDIES)) {
    parts.push(
      section(`What to do on ${counted(nodes.count, "node")}`, nodeList(nodes), remedyParts(remedy, nodes.names)),
    );
  }
  if (remedies.length > MOST_REMEDIES) {
    parts.push(quiet(`These are ${MOST_REMEDIES} of ${number(remedies.length)} remedies. Each finding has its own.`));
  }
  return parts;
}

// With a weight it has the findings of one row of the overview, so that its commands are for that row's nodes.
function causeView(rule, weight) {
  const ofRule = pool.findings.filter((finding) => finding.rule === rule);
  if ((!ofRule.length && !meaningOf(rule)) || (weight && !WORST_FIRST.includes(weight))) {
    return noSuchView();
  }
  const findings = ofRule.filter((finding) => !weight || weightOf(finding) === weight);
  const nodes = nodesOf(findings);
  const { Severity, Since, What } = FINDING_COLUMNS;
  return [
    heading(`${rule} on ${counted(nodes.count, "node")} `, weight && badge(weight)),
    text(meaningOf(rule)),
    findings.length < ofRule.length && text(link("It also has findings of another severity.", "cause", rule)),
    remedySections(findings),
    listing("Findings", findings, { ...NODE, Severity, Since, What }, nodeList(nodes)),
  ];
}

function comparedSection(kind, findings, byRule, showSummary) {
  const title = `${number(findings.total)} ${kind}`;
  if (!findings.total) {
    return section(title);
  }
  const Rule = byField("rule", ruleLink);
  const Severity = byTone((finding) => finding.severity);
  const each = table(findings.rows, { ...NODE, Severity, Rule, What: column(showSummary) });
  const note = listCutNote(findings, `${kind} findings`, "That run's report has the others.");
  return [
    section(title, table(byRule, { Rule, Findings: byField("findings"), ...NODE_LIST_COLUMNS })),
    section(`Each ${kind} finding`, each, note),
  ];
}

function comparisonSections(comparison) {
  const { playbook, time, compared, compared_with: earlier } = comparison;
  const run = [`The last run that audited was ${playbook}, `, ago(time), ". "];
  if (!compared) {
    return text(run, "It had nothing to compare with.");
  }
  return [
    text(
      run,
      `It compared ${counted(compared, "node")} with earlier results, of which the latest is from `,
      ago(earlier),
      ".",
    ),
    comparedSection("new", comparison.new, comparison.new_by_rule, (finding) => text(findingLink(finding))),
    comparedSection("resolved", comparison.resolved, comparison.resolved_by_rule, (finding) => text(finding.summary)),
  ];
}

function newAndResolvedView() {
  const note = listCutNote(pool.resolved, "resolved findings", IN_THE_REPORTS);
  return [
    heading("New and resolved"),
    pool.comparison ? comparisonSections(pool.comparison) : nothingSoFar("No node has been audited yet."),
    listing("Resolved over all runs", pool.resolved.rows, { ...NODE, ...RESOLVED_COLUMNS }, note),
  ];
}
