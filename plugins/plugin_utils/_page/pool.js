// The pool's data, whose fields shape.py describes, and the questions that views ask of it.

const WORST_FIRST = [
  "failed",
  "unknown",
  "unreachable",
  "critical",
  "warning",
  "not_run",
  "info",
  "waived",
  "clean",
  "skipped",
];
const OLD_AFTER = SECONDS_IN.d;
const IN_THE_REPORTS = "The dated reports have the others.";
const IN_THE_CSV = "repairs.csv has them all.";
const ASK_EXPLAIN = "For others, ask roost.htcondor.explain about a job or a short window.";
let pool;

async function unpack(id) {
  const packed = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(packed.length);
  for (let index = 0; index < packed.length; index++) {
    bytes[index] = packed.charCodeAt(index);
  }
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(unpacked).json();
}

const rank = (tone) => WORST_FIRST.indexOf(tone);
const weightOf = (finding) => (finding.waiver ? "waived" : finding.severity);
const isOld = (node) => Boolean(node.seen_at) && Date.now() / 1000 - node.seen_at > OLD_AFTER;
const isFromEarlierRun = (node) => Boolean(node.seen_at) && node.seen_at < pool.lastLook;
const hasCurrentJobs = (node) => node.jobs_are_current && !isOld(node);

// What a node's badge says: its status, or else the weight of its worst finding.
function toneOf(node) {
  if (node.status !== "findings") {
    return node.status;
  }
  const weights = node.result.findings.map(weightOf).sort((a, b) => rank(a) - rank(b));
  return weights[0] ?? "warning";
}

async function loadPool() {
  pool = await unpack("pool-data");
  pool.byName = new Map();
  pool.lastLook = 0;
  for (const [index, node] of pool.nodes.entries()) {
    node.index = index;
    node.tone = toneOf(node);
    node.version = node.result.node?.condor_version ?? "";
    pool.byName.set(node.name, node);
    pool.lastLook = Math.max(pool.lastLook, node.tried_at);
  }
  pool.worstFirst = pool.nodes.toSorted((a, b) => rank(a.tone) - rank(b.tone));
  pool.findings = gathered(pool.nodes, (node) => node.result.findings);
}

// The items of several nodes as a single list, where each names its node.
function gathered(nodes, itemsOf) {
  const items = [];
  for (const node of nodes) {
    for (const item of itemsOf(node)) {
      items.push({ ...item, node: node.name });
    }
  }
  return items;
}

function grouped(items, nameOf) {
  const groups = [];
  for (const [name, all] of Map.groupBy(items, nameOf)) {
    groups.push({ name, all });
  }
  return groups;
}

// That something has never happened can be said only from the whole past.
function nothingSoFar(words) {
  if (pool.partial) {
    return quiet("This is not known, since the pool's past is missing.");
  }
  return quiet(words);
}
