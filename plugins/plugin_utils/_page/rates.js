// Whether hardening has helped: the failure rate over time, and before against after for each change.

const FEWEST_DAYS_IN_A_CHART = 3;

function noRates() {
  return [
    nothingSoFar("No run of a job has been counted yet."),
    quiet("Run roost.htcondor.explain with roost_pool every day, and this shows whether a rollout has helped."),
  ];
}

function rateInWords({ runs, failed }) {
  if (!runs) {
    return "no known run";
  }
  return `${percent(failed / runs)} of ${counted(runs, "run")}`;
}

function markLink(mark, label) {
  return link(label, "rate", mark.playbook, mark.ended);
}

function verdictInWords({ verdict, before, after }) {
  if (!before.runs) {
    return "No run on them is known from before, so there is nothing to compare with.";
  }
  if (!after.runs) {
    return "No run on them is known from afterwards. A later roost.htcondor.explain with roost_pool counts those.";
  }
  const fromTo = `from ${rateInWords(before)} to ${rateInWords(after)}`;
  if (verdict === "unclear") {
    return `Their failures went ${fromTo}. Account by account, that shows no clear difference.`;
  }
  // One account's jobs can do worse while the whole does better, as when another has begun to send many good ones.
  const wholeFell = after.failed / after.runs < before.failed / before.runs;
  if (wholeFell !== (verdict === "fell")) {
    return `Their failures went ${fromTo}. But account by account, they ${verdict}.`;
  }
  return `Their failures ${verdict} ${fromTo}.`;
}

// If they fell as well, the change may not be the reason.
function othersInWords({ others_before: before, others_after: after }) {
  if (!before.runs || !after.runs) {
    return "";
  }
  const [from, to] = [before, after].map(({ runs, failed }) => percent(failed / runs));
  return ` On the other nodes, failures went from ${from} to ${to}.`;
}

function rateAtAGlance() {
  const { by_day: days, marks } = pool.failures;
  const byHour = days.length < FEWEST_DAYS_IN_A_CHART && rateByHourChart();
  const parts = [byHour || rateByDayChart() || noRates()];
  const [mark] = marks;
  if (mark && days.length) {
    const change = markLink(mark, `The last ${mark.playbook}`);
    parts.push(
      text(change, ` changed ${counted(mark.nodes.count, "node")}. ${verdictInWords(mark)}`, othersInWords(mark)),
    );
  }
  return section("Failure rate of jobs", parts);
}

function rateBar({ runs, failed }, highest) {
  if (!failed) {
    return null;
  }
  const bar = element("span", { class: "bar" });
  bar.style.width = `${(100 * failed) / runs / highest}%`;
  return element("div", { class: "bar-frame" }, bar);
}

function beforeAndAfter(mark) {
  const rows = [
    { name: "The changed nodes, before", ...mark.before },
    { name: "The changed nodes, after", ...mark.after },
  ];
  if (mark.others_before.runs || mark.others_after.runs) {
    rows.push({ name: "The other nodes, before", ...mark.others_before });
    rows.push({ name: "The other nodes, after", ...mark.others_after });
  }
  const highest = Math.max(...rows.map((row) => row.failed / (row.runs || 1)));
  const { Runs, Failed, Rate } = OUTCOME_COLUMNS;
  return table(rows, {
    Where: sentences("name"),
    Runs: column(Runs.show),
    Failed: column(Failed.show),
    Rate: column(Rate.show),
    "To scale": column((row) => rateBar(row, highest)),
  });
}

function markSections(mark) {
  const title = [`The ${mark.playbook} of ${date(mark.began)} on ${counted(mark.nodes.count, "node")} `];
  const span = `It changed them from ${stamp(mark.began)} to ${stamp(mark.ended)}.`;
  const method = `Before and after are each at most ${counted(pool.failures.days_compared, "day")}.`;
  const summary = [nodeList(mark.nodes), text(verdictInWords(mark)), beforeAndAfter(mark), quiet(`${span} ${method}`)];
  return [
    section([title, badge(mark.verdict)], summary),
    listing("Failed runs on those nodes, by cause", mark.causes, {
      Cause: byField("cause"),
      Before: byField("before"),
      After: byField("after"),
    }),
  ];
}

function marksSection({ marks, mark_count: total }) {
  const columns = {
    When: sortable(
      (mark) => markLink(mark, stamp(mark.began)),
      (mark) => mark.began,
    ),
    ...PLAYBOOK,
    Nodes: NODE_LIST_COLUMNS.Nodes,
    "Failed before": column((mark) => rateInWords(mark.before)),
    "Failed after": column((mark) => rateInWords(mark.after)),
    Failures: byField("verdict", badge),
  };
  const note = cutNote(marks.length, total, "runs that changed nodes", "The charts mark only these.");
  return listing("Each run that changed nodes", marks, columns, note);
}

function recentSections(recent) {
  function by(kind, outcomes, columns) {
    const note = listCutNote(outcomes, `${kind}s`, "They have the most failures.");
    return listing(`By ${kind}`, outcomes.rows, columns, note);
  }
  return [
    text(`From ${stamp(recent.since)} to ${stamp(recent.until)}, the pool's failures were ${rateInWords(recent)}.`),
    halfWidth(by("cause", recent.by_cause, causeColumns(recent.runs))),
    halfWidth(by("account", recent.by_account, outcomeColumns("Account", accountLink))),
    by("node", recent.by_node, outcomeColumns("Node", scheddsNodeLink)),
  ];
}

function markView(playbook, ended) {
  const mark = pool.failures.marks.find((one) => one.playbook === playbook && String(one.ended) === ended);
  if (!mark) {
    return noSuchView();
  }
  return [heading("Before and after"), markSections(mark)];
}

function rateView(playbook, ended) {
  if (playbook) {
    return markView(playbook, ended);
  }
  const { marks, recent } = pool.failures;
  const byDay = rateByDayChart();
  const byHour = rateByHourChart();
  return [
    heading("Failure rate of jobs"),
    byDay ? halfWidth(section("By day", byDay)) : noRates(),
    byHour && halfWidth(section("By hour", byHour)),
    marks.length > 0 && markSections(marks[0]),
    marksSection(pool.failures),
    recent && recentSections(recent),
  ];
}
