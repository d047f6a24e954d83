// The links and the columns that several views share.

// With its schedd, the link finds that job and not its namesakes.
function jobLink(id, schedd) {
  if (!known(id)) {
    return null;
  }
  return link(id, "search", schedd ? `${schedd}#${id}` : id);
}

function accountLink(name) {
  return name ? link(name, "account", name) : null;
}

function ruleLink(rule) {
  return link(rule, "cause", rule);
}

function findingLink({ node, key, summary }) {
  return link(summary, "finding", node, key);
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

// A column with a badge, which sorts the worst first.
function byTone(toneOfItem) {
  return sortable(
    (item) => badge(toneOfItem(item)),
    (item) => rank(toneOfItem(item)),
  );
}

function sentences(field) {
  return column((item) => text(item[field]));
}

function findingCell(finding) {
  const parts = [text(finding.new && [badge("new"), " "], findingLink(finding))];
  if (finding.carried) {
    parts.push(quiet("Last seen ", ago(finding.seen_at), ". Later runs could not tell whether it still stands."));
  }
  return parts;
}

function exitCell(exit) {
  if (!exit.summary) {
    return quiet("Its evidence is in the dated reports.");
  }
  return [text(exit.summary), folded("Evidence", lines(exit.evidence), quiet(exit.advice))];
}

function repairCell(repair) {
  const byNode = repair.by === "node" && quiet("The node did that itself, by its timer or the command roost.");
  return [text(`${repair.action} ${repair.summary}`), repair.proof && quiet(repair.proof), byNode];
}

const NODE = { Node: byField("node", nodeLink) };
const WHEN = { When: byField("time", ago) };
const PLAYBOOK = { Playbook: byField("playbook") };
const ACCOUNT = { Account: byField("account", accountLink) };
const JOB = {
  Job: sortable(
    (item) => jobLink(item.job, item.schedd),
    (item) => item.job ?? "",
  ),
  Schedd: byField("schedd"),
};
const FINDING_COLUMNS = {
  Severity: byTone(weightOf),
  Rule: byField("rule", ruleLink),
  Since: byField("since", ago),
  What: column(findingCell),
};
const JOB_COLUMNS = { ...JOB, Slot: byField("slot"), ...ACCOUNT };
const REPAIR_COLUMNS = { ...ACCOUNT, What: column(repairCell) };
const EXIT_COLUMNS = {
  ...JOB,
  ...ACCOUNT,
  Cause: byField("cause", (cause) => link(cause, "jobs", cause)),
  What: column(exitCell),
};
const OUTCOME_COLUMNS = {
  Runs: byField("runs"),
  Failed: byField("failed"),
  Rate: sortable(
    (row) => row.runs > 0 && percent(row.failed / row.runs),
    (row) => row.failed / (row.runs || 1),
  ),
};

function outcomeColumns(title, showName) {
  return { [title]: byField("name", showName), ...OUTCOME_COLUMNS };
}

// A cause's runs are all failures or none, so its rate would say nothing.
function causeColumns(allRuns) {
  const { Runs, Failed } = OUTCOME_COLUMNS;
  return { Cause: byField("name"), Runs, Failed, "Of all runs": byField("runs", (runs) => percent(runs / allRuns)) };
}

// A schedd may know a node by another name than the inventory does, which the search makes up for.
function scheddsNodeLink(name) {
  return link(name, "search", name);
}

function repairsCutNote() {
  return listCutNote(pool.repairs, "repairs of the pool", IN_THE_CSV);
}
