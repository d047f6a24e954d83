// Why jobs died: what explain has found in the nodes' logs, what it could not see, and what the schedds say.

const SCHEDD_RUN_COLUMNS = {
  ...WHEN,
  Node: byField("node", scheddsNodeLink),
  ...JOB,
  What: column(scheddRunCell),
};
const QUESTION = { "Asked about": column((item) => (item.job ? `job ${item.job}` : "all jobs")) };

function scheddRunCell(run) {
  if (!run.ended) {
    return text(`It started at ${stamp(run.started)}, and still ran when the schedd was asked, `, ago(run.asked_at));
  }
  return text(run.reason ? `${run.cause}: ${run.reason}` : run.cause);
}

function scheddRunsCutNote() {
  return listCutNote(pool.schedd_runs, "runs that only a schedd knows", IN_THE_REPORTS);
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

function questionInWords({ job, owner, constraint, since, until }) {
  return flattened([
    "the runs",
    job && ` of job ${job}`,
    owner && ` of ${owner}`,
    constraint && ` with ${constraint}`,
    since && ` from ${stamp(Date.parse(since) / 1000)}`,
    until && ` to ${stamp(Date.parse(until) / 1000)}`,
  ]).join("");
}

function answerIntro({ time, pool: asked }) {
  return [quiet("The schedds were asked ", ago(time), ` about ${questionInWords(asked)}.`), scheddNotices(asked)];
}

function runsBy(outcomes, kind, title, showName) {
  const rows = outcomes.filter((row) => row.by === kind);
  return halfWidth(listing(`Runs by ${title.toLowerCase()}`, rows, outcomeColumns(title, showName)));
}

function runsByCause(outcomes) {
  const rows = outcomes.filter((row) => row.by === "cause");
  const allRuns = rows.reduce((sum, row) => sum + row.runs, 0);
  return rows.length > 0 && table(rows, causeColumns(allRuns));
}

function poolOutcomes(answer) {
  if (!answer) {
    return quiet("For the pool's rates, run roost.htcondor.explain with roost_pool.");
  }
  const byCause = runsByCause(answer.outcomes);
  return [
    answerIntro(answer),
    byCause && halfWidth(section("Runs by cause", byCause)),
    runsBy(answer.outcomes, "node", "Node", scheddsNodeLink),
    runsBy(answer.outcomes, "user", "Account", accountLink),
    runsBy(answer.outcomes, "group", "Group", String),
  ];
}

// It was about some jobs only, or no schedd answered it. So it does not replace the pool's rates.
function lastAnswer(answer) {
  const { runs, run_count: total = 0 } = answer.pool;
  const note = cutNote(runs.length, total, "runs of that job", "They are the latest.");
  return section("The last question to the schedds", answerIntro(answer), runsByCause(answer.outcomes), note);
}

// One part of each explanation as a single list, where each item says from which it is.
function partsOf(explanations, itemsOf) {
  const items = [];
  for (const explanation of explanations) {
    const { time, node, job } = explanation;
    for (const item of itemsOf(explanation)) {
      items.push({ ...item, time, node, job });
    }
  }
  return items;
}

function notSeen({ unknowns, unlisted }) {
  const gaps = unknowns.map(({ part, reason }) => ({ what: `${part}: ${reason}` }));
  if (unlisted) {
    gaps.push({ what: `The node left out ${counted(unlisted, "earlier exit")}. Ask about a shorter window for them.` });
  }
  return gaps;
}

function leadCell({ summary, jobs }) {
  const links = jobs.filter(Boolean).map((job) => [jobLink(job), " "]);
  return [text(summary), links.length > 0 && folded("Jobs", text(links))];
}

function besideTheExits(explanations) {
  const together = (items) => onWhichNodes(items, ({ time, job, what }) => `${time} ${job} ${what}`);
  const columns = { ...WHEN, ...QUESTION, What: sentences("what"), ...NODE_LIST_COLUMNS };
  const leads = partsOf(explanations, (one) => one.patterns);
  const notes = partsOf(explanations, (one) => one.notes.map((what) => ({ what })));
  return [
    listing("What explain could not see", together(partsOf(explanations, notSeen)), columns),
    listing("Leads", leads, { ...WHEN, ...NODE, What: column(leadCell) }, quiet("A lead is not a proven cause.")),
    listing("Notes of explain", together(notes), columns),
  ];
}

function logsSection(explanations, title = "Logs") {
  const logs = partsOf(explanations, (one) => one.sources);
  return listing(title, logs, {
    ...WHEN,
    ...QUESTION,
    Source: column((log) => log.source),
    "Reaches back to": column((log) => log.since ?? "there is none"),
  });
}

function exitCausesSection(causes) {
  return listing("What the logs show", causes, {
    Cause: EXIT_COLUMNS.Cause,
    Jobs: byField("count"),
    ...NODE_LIST_COLUMNS,
    Advice: sentences("advice"),
  });
}

function killersSection() {
  const columns = {
    Sender: byField("killer"),
    Jobs: byField("count"),
    ...NODE_LIST_COLUMNS,
    Remedy: sentences("remedy"),
  };
  const scope = quiet("Each node counts the window of its last explain about all jobs.");
  const note = listCutNote(pool.killers, "senders", IN_THE_REPORTS);
  return listing("Who killed jobs", pool.killers.rows, columns, scope, note);
}

function exitCauseView(cause) {
  const summary = pool.exit_causes.find((one) => one.cause === cause);
  if (!summary) {
    return [heading(`This report has no exit with the cause ${cause}`), text(link("Why jobs died", "jobs"))];
  }
  const exits = exitsWhere((exit) => exit.cause === cause, linesWithField(cause));
  return [
    heading(`Why jobs died: ${cause}`),
    exitCausesSection([summary]),
    listing("Job exits", exits, { ...WHEN, ...NODE, ...EXIT_COLUMNS }),
    cutNote(exits.length, summary.count, "exits with that cause", ASK_EXPLAIN),
  ];
}

function jobsView(cause) {
  if (cause) {
    return exitCauseView(cause);
  }
  const copies = pool.copied_logs.map((explanation) => ({ ...explanation, node: "" }));
  const explanations = [...gathered(pool.nodes, (node) => node.explained), ...copies];
  const exitsNote = listCutNote(pool.exits, "exits with their evidence", "Each cause's view lists more.");
  return [
    heading("Why jobs died"),
    !explanations.length && !pool.exits.total && nothingSoFar("roost.htcondor.explain has not read any logs yet."),
    poolOutcomes(pool.explained),
    pool.asked && lastAnswer(pool.asked),
    killersSection(),
    exitCausesSection(pool.exit_causes),
    besideTheExits(explanations),
    logsSection(copies, "Copied logs"),
    listing("What only the schedds know", pool.schedd_runs.rows, SCHEDD_RUN_COLUMNS, scheddRunsCutNote()),
    listing("Job exits", pool.exits.rows.map(wholeExit), { ...WHEN, ...NODE, ...EXIT_COLUMNS }, exitsNote),
  ];
}
