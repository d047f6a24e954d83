// What runs have done, what is left to do, and what they would have done.

const REASONS_AT_ONCE = 5;
const CHANGE_COLUMNS = { ...WHEN, ...PLAYBOOK, Change: sentences("change") };

function nameOfRun(run) {
  return run.check_mode ? `${run.playbook} (check mode)` : run.playbook;
}

function pendingSection({ name: step, all }) {
  const nodes = nodesOf(all);
  const words = ["roost.htcondor.rollout"];
  if (step === "restart" || step === "reboot") {
    words.push("-e", `roost_rollout_${step}=true`);
  }
  const byReason = onWhichNodes(all, (pending) => pending.reason);
  return section(
    `Pending ${step} on ${counted(nodes.count, "node")}`,
    table(byReason, { Why: sentences("reason"), ...NODE_LIST_COLUMNS }, REASONS_AT_ONCE),
    byReason.length > 1 && nodeList(nodes),
    playbookCommands(words, nodes.names),
  );
}

function plannedRepairs(predictions) {
  const planned = [];
  for (const { time, node, repairs } of predictions) {
    planned.push(...repairs.map((repair) => ({ ...repair, time, node })));
  }
  const commands = playbookCommands(["roost.htcondor.repair"], nodesOf(planned).names);
  return listing("Would be repaired", planned, { ...WHEN, ...NODE, What: REPAIR_COLUMNS.What }, commands);
}

function inWords({ changes, pending, findings, failures, rollout }) {
  return flattened([
    failures.map((why) => `It would fail: ${why}`),
    changes.map(({ change }) => change),
    pending.map(({ step, reason }) => `It would leave a ${step} to do: ${reason}`),
    findings.map(({ rule, summary }) => `It would report ${rule}: ${summary}`),
    rollout,
  ]);
}

function predictionsSection(predictions) {
  const predicted = [];
  for (const prediction of predictions) {
    const { time, playbook, node } = prediction;
    predicted.push(...inWords(prediction).map((what) => ({ time, playbook, node, what })));
  }
  const rows = onWhichNodes(predicted, ({ time, playbook, what }) => `${time} ${playbook} ${what}`);
  const columns = { ...WHEN, ...PLAYBOOK, What: sentences("what"), ...NODE_LIST_COLUMNS };
  return listing("What check mode predicts", rows, columns, quiet("None of this has happened."));
}

function leftToDo(nodes) {
  const pending = gathered(nodes, (node) => node.result.pending);
  const notRepaired = gathered(nodes, (node) => [...node.result.survivors, ...node.result.spared]);
  const predictions = gathered(nodes, (node) => node.predicted);
  return [
    grouped(pending, (one) => one.step).map(pendingSection),
    listing("Not repaired", notRepaired, { ...NODE, What: sentences("summary"), Why: sentences("reason") }),
    plannedRepairs(predictions),
    predictionsSection(predictions),
  ];
}

function failuresSection() {
  const failures = gathered(pool.nodes, (node) => node.result.failures);
  const rows = onWhichNodes(failures, ({ time, playbook, why }) => `${time} ${playbook} ${why}`);
  return listing("Failed", rows, { ...WHEN, ...PLAYBOOK, Why: sentences("why"), ...NODE_LIST_COLUMNS });
}

function rolloutReach({ time, oldest, nodes, cores, closed_cores: closed }) {
  const words = [`This is about ${number(nodes)} of the ${counted(pool.nodes.length, "node")}, as seen `, ago(time)];
  if (oldest < time) {
    words.push(", and some as early as ", ago(oldest));
  }
  words.push(". ");
  if (isGiven(cores)) {
    words.push(`${number(closed)} of their ${number(cores)} cores were closed.`);
  }
  return quiet(words);
}

function rolloutSections(rollout) {
  const stages = table(rollout.stages, { Stage: column((row) => row.stage), ...NODE_LIST_COLUMNS });
  const notes = rollout.notes.map((note) => text(note));
  return [
    section("Rollout", rolloutReach(rollout), stages, notes),
    listing("Why its nodes wait", rollout.waiting, { Why: sentences("why"), ...NODE_LIST_COLUMNS }),
    listing("Draining", rollout.draining, {
      ...NODE,
      Jobs: byField("jobs"),
      "Waits for": column((drain) => drain.job),
      "Its age": byField("age_seconds", duration),
    }),
  ];
}

function repairsSection() {
  const notes = [repairsCutNote()];
  if (pool.missed_repairs) {
    const missed = counted(pool.missed_repairs, "more repair");
    notes.push(quiet(`Nodes have made ${missed} themselves, and no longer listed them when a run came.`));
  }
  return listing("Repairs", pool.repairs.rows, { ...WHEN, ...NODE, ...REPAIR_COLUMNS }, notes);
}

function workView() {
  const runColumns = {
    ...WHEN,
    Playbook: sortable(nameOfRun),
    Nodes: byField("nodes"),
    Repairs: byField("repairs"),
    Changes: byField("changes"),
  };
  return [
    heading("Done and to do"),
    failuresSection(),
    pool.rollout && rolloutSections(pool.rollout),
    leftToDo(pool.nodes),
    repairsSection(),
    listing(
      "Changes",
      pool.changes.rows,
      { ...CHANGE_COLUMNS, ...NODE_LIST_COLUMNS },
      listCutNote(pool.changes, "changes", IN_THE_REPORTS),
    ),
    listing("Runs", pool.runs.rows, runColumns, listCutNote(pool.runs, "runs", IN_THE_REPORTS)),
  ];
}
