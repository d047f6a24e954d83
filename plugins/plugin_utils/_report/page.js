"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
const ROWS_AT_ONCE = 100;
const ORDER = ["failed", "unknown", "unreachable", "critical", "warning", "not_run", "clean", "skipped"];
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const toneOf = (host) => (host.status === "findings" ? host.worst : host.status);

// append() takes a string as text, never as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child !== null && child !== undefined));
  return made;
}

function button(className, label, action) {
  const made = element("button", className, label);
  made.addEventListener("click", action);
  return made;
}

const badge = (word) => element("span", `badge ${word}`, word);
const quiet = (text) => element("div", "quiet", text);
const filterButton = (word) => button("", word, () => filterBy(word));

function table(headings, rows) {
  if (!rows.length) return quiet("None");
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", ...[cell].flat())));
  return element("table", "", row("th", headings), ...rows.map((cells) => row("td", cells)));
}

function processTree(processes, total) {
  if (!processes?.length) return null;
  const lines = processes.map((one) => `${"  ".repeat(one.depth)}${one.pid} ${one.state} ${one.command}`);
  if (total > processes.length) lines.push(`and ${number(total - processes.length)} more`);
  return element("pre", "", lines.join("\n"));
}

function findingRow(finding) {
  const marks = [badge(finding.waiver ? "waived" : finding.severity), " ", finding.new ? badge("new") : null];
  const advice = finding.waiver ? `Waived: ${finding.waiver.reason}` : finding.remedy;
  return [marks, finding.rule, [finding.summary, processTree(finding.evidence?.processes, finding.pid_count), quiet(advice)]];
}

function jobRow(job) {
  const mebibytes = (bytes, otherwise) => (bytes == null ? otherwise : `${number(Math.round(bytes / 2 ** 20))} MiB`);
  const memory = `${mebibytes(job.memory_bytes, "unknown")} / ${mebibytes(job.memory_limit_bytes, "no limit")}`;
  return [job.id, job.slot, job.user, job.root_pid, memory, [processTree(job.processes, job.pid_count), quiet(job.cgroup)]];
}

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

async function openNode(row) {
  const host = await unpack(row.packed);
  const part = (title, headings, items, toRow) => (items?.length ? [element("h3", "", title), table(headings, items.map(toRow))] : []);
  const leftOver = [...(host.spared ?? []), ...(host.survivors ?? [])];
  const notes = [host.reason, ...(host.notes ?? []), ...(host.rollout?.steps ?? []), host.rollout?.waiting].filter(Boolean);
  byId("node").replaceChildren(
    button("close", "Close", () => byId("node").close()),
    element("h2", "", `${row.name} `, badge(host.status)),
    quiet(Object.entries(host.node ?? {}).map(([name, value]) => `${name.replaceAll("_", " ")}: ${value}`).join(" · ")),
    ...part("Failed", ["Why"], host.failures, (failure) => [failure]),
    ...part("Could not see", ["Part", "Why"], host.unknowns, (one) => [one.part, one.reason]),
    ...part("Findings", ["", "Rule", "What, and what to do"], host.findings, findingRow),
    ...part("Resolved", ["Rule", "What"], host.resolved, (one) => [one.rule, one.summary]),
    ...part("Repairs", ["Outcome", "What", "Proof"], host.repairs, (one) => [one.outcome, `${one.action} ${one.summary}`, one.proof]),
    ...part("Not repaired", ["What", "Why"], leftOver, (one) => [one.summary, one.reason]),
    ...part("Changes", ["Role", "Change", ""], host.changes, (one) => [one.role, one.change, one.made ? "made" : "predicted"]),
    ...part("Pending", ["Step", "Why"], host.pending, (one) => [one.step, one.reason]),
    ...part("Job exits", ["Cause", "What"], host.exits, (one) => [one.cause, [one.summary, element("pre", "", one.evidence.join("\n")), quiet(one.advice)]]),
    ...part("Logs", ["Source", "Reaches back to"], host.sources, (one) => [one.source, one.since ?? "none"]),
    ...part("Patterns", [""], host.patterns, (one) => [one.summary]),
    ...part("Notes", [""], notes, (note) => [note]),
    ...part("Jobs", ["Id", "Slot", "User", "Root pid", "Memory", "Processes"], host.jobs, jobRow),
  );
  byId("node").showModal();
}

const cells = report.hosts.map((host) => {
  const cell = button(toneOf(host), "", () => openNode(host));
  cell.title = `${host.name}: ${host.status}`;
  cell.tabIndex = -1;
  return cell;
});
const worstFirst = report.hosts.toSorted((a, b) => ORDER.indexOf(toneOf(a)) - ORDER.indexOf(toneOf(b)));

function showNodes(limit = ROWS_AT_ONCE) {
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const tags = (host) => [host.name, host.status, toneOf(host), host.version, ...host.rules, host.new ? "new" : "", host.resolved ? "resolved" : ""];
  const matching = worstFirst.filter((host) => words.every((word) => tags(host).join(" ").toLowerCase().includes(word)));
  const shown = new Set(matching);
  report.hosts.forEach((host, index) => cells[index].classList.toggle("hidden", !shown.has(host)));
  const rows = matching.slice(0, limit).map((host) => [
    button("", host.name, () => openNode(host)), badge(toneOf(host)), host.version, host.jobs, host.new || "", host.resolved || "", host.rules.join(", "),
  ]);
  const more = matching.length > limit ? [button("", "Show more", () => showNodes(limit * 3))] : [];
  byId("count").textContent = `${number(matching.length)} of ${number(report.hosts.length)}`;
  byId("nodes").replaceChildren(table(["Node", "Status", "HTCondor", "Jobs", "New", "Resolved", "Rules"], rows), ...more);
}

function filterBy(word) {
  byId("filter").value = byId("filter").value === word ? "" : word;
  showNodes();
}

const since = report.compared_with ? ` · ${number(report.summary.new)} new and ${number(report.summary.resolved)} resolved since ${report.compared_with}` : "";
byId("about").textContent = `${report.playbook}${report.check_mode ? " (check mode)" : ""} · ${report.generated_at} · ${number(report.summary.jobs)} running jobs${since} · roost.htcondor ${report.collection_version}`;
byId("about").after(...report.notices.map((notice) => element("p", "notice", notice)));
byId("statuses").append(
  ...Object.entries(report.summary.nodes)
    .filter(([, count]) => count)
    .map(([status, count]) => button(`badge ${status}`, `${number(count)} ${status.replace("_", " ")}`, () => filterBy(status))),
);
byId("map").classList.toggle("dense", cells.length > 1000);
cells.forEach((cell) => byId("map").append(cell));
byId("causes").append(table(["", "Rule", "Nodes", "Cause and remedy"], report.causes.map((one) => [
  badge(one.waived ? "waived" : one.severity), filterButton(one.rule), number(one.nodes), [one.cause, quiet(one.remedy)],
])));
byId("lost").append(table(["Account", "Hours"], report.lost.slice(0, 20).map(([user, seconds]) => [user, number(Math.round(seconds / 360) / 10)])));
byId("versions").append(table(["", "Nodes"], [
  ...report.versions.map(([version, count]) => [["HTCondor ", filterButton(version)], number(count)]),
  ...report.commands.map(([version, count]) => [`roost ${version}`, number(count)]),
  ...report.layouts.map(([layout, count]) => [layout, number(count)]),
]));
byId("filter").addEventListener("input", () => showNodes());
showNodes();
