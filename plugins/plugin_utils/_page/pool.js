// The pool's data, and the questions that views ask of it.

const WORST_FIRST = ["failed", "unknown", "unreachable", "critical", "warning", "not_run", "info", "waived", "clean", "skipped"];
const OLD_AFTER = 86400;
const LONGEST_LIMIT = 100;
let pool;

async function unpack(id) {
  const packed = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(packed.length);
  for (let index = 0; index < packed.length; index++) bytes[index] = packed.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

const rank = (tone) => WORST_FIRST.indexOf(tone);
const weightOf = (finding) => (finding.waiver ? "waived" : finding.severity);
const isOld = (node) => Boolean(node.seen_at) && Date.now() / 1000 - node.seen_at > OLD_AFTER;
const isFromEarlierRun = (node) => Boolean(node.seen_at) && node.seen_at < pool.lastLook;

async function loadPool() {
  const [loaded, jobLists] = await Promise.all([unpack("pool-data"), unpack("job-data")]);
  pool = loaded;
  pool.byName = new Map(pool.nodes.map((node) => [node.name, node]));
  pool.lastLook = pool.nodes.reduce((last, node) => Math.max(last, node.tried_at), 0);
  const lists = new Map(Object.entries(jobLists));
  for (const node of pool.nodes) {
    const weights = node.result.findings.map(weightOf).sort((a, b) => rank(a) - rank(b));
    node.tone = node.status === "findings" ? (weights[0] ?? "warning") : node.status;
    node.jobList = lists.get(node.name) ?? "";
    node.version = node.result.node?.condor_version ?? "";
  }
  pool.worstFirst = pool.nodes.toSorted((a, b) => rank(a.tone) - rank(b.tone));
  pool.findings = ofEachNode("findings");
}

const ofEachNode = (part) => pool.nodes.flatMap((node) => (node.result[part] ?? []).map((one) => ({ ...one, node: node.name })));
const nodesOf = (items) => [...new Set(items.map((item) => item.node))];
const grouped = (items, key) => [...Map.groupBy(items, key)].map(([name, all]) => ({ name, all }));

// A search can find a whole pool's jobs, of which a table shows few. So a line is taken apart only when it is read.
class ListedJob {
  constructor(line, node) {
    this.line = line;
    this.node = node;
  }

  get id() { return this.line.split(" ")[0]; }
  get slot() { return this.line.split(" ")[1]; }
  get user() { return this.line.split(" ").slice(2).join(" "); }
}

function jobsOf(node, wanted = () => true) {
  return node.jobList.split("\n").filter((line) => line && wanted(line)).map((line) => new ListedJob(line, node.name));
}

function causes() {
  const all = grouped(pool.findings, (finding) => `${finding.rule} ${weightOf(finding)}`).map(({ all }) => ({
    rule: all[0].rule,
    weight: weightOf(all[0]),
    nodes: nodesOf(all).length,
    since: all.reduce((first, finding) => Math.min(first, finding.since ?? first), pool.time),
  }));
  return all.sort((a, b) => rank(a.weight) - rank(b.weight) || b.nodes - a.nodes);
}

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

// A long list goes through a file, since the kernel limits the length of one argument.
function playbookCommand(words, nodes) {
  const start = ["ansible-playbook", ...pool.inventory.flatMap((source) => ["-i", source]), ...words].map(quoted).join(" ");
  if (nodes.length <= LONGEST_LIMIT) return command(`${start} ${quoted(`--limit=${nodes.join(",")}`)}`);
  return command(`printf '%s\\n' ${nodes.map(quoted).join(" ")} > roost.limit && ${start} --limit=@roost.limit`);
}

function remedyParts(remedy, nodes) {
  const runs = pool.remedies[remedy] ?? [];
  const changes = runs.some(([playbook]) => /harden|rollout|repair/.test(playbook));
  return [
    text(remedy),
    runs.length ? null : quiet("Afterwards, look again:"),
    (runs.length ? runs : [["roost.htcondor.audit"]]).map((words) => playbookCommand(words, nodes)),
    changes ? quiet("Add the variables that you usually give with -e, such as settings and exemptions. With --check, it changes nothing.") : null,
  ];
}

// A ticket may have a slot's full name, a GlobalJobId, or an account with its domain.
function search(typed) {
  const asked = typed.trim().toLowerCase();
  const word = asked.match(/#(\d+\.\d+)#/)?.[1] ?? (/^slot[\d_]+@/.test(asked) ? asked.split("@")[1] : asked.split("@")[0]);
  const isId = /^\d+(\.\d+)?$/.test(word);
  const has = (...values) => values.some((value) => String(value ?? "").toLowerCase().includes(word));
  const isJob = (id) => id === word || Boolean(id?.startsWith(`${word}.`));
  const isAbout = (one, pids = []) => (isId ? isJob(one.job) || pids.includes(Number(word)) : has(one.user, one.account, one.summary));
  const inList = isId ? (line) => isJob(line.split(" ")[0]) : (line) => line.toLowerCase().includes(word, line.indexOf(" ", line.indexOf(" ") + 1));
  const isProcessOf = (job) => job.starter_pid === Number(word) || job.processes.some((one) => one.pid === Number(word));
  const jobs = [];
  for (const node of pool.nodes) {
    if (node.jobList.toLowerCase().includes(word)) jobs.push(...jobsOf(node, inList));
    if (isId) jobs.push(...(node.jobs ?? []).filter(isProcessOf).map((job) => ({ ...job, node: node.name })));
  }
  return {
    nodes: pool.nodes.filter((node) => has(node.name) || word.startsWith(`${node.name.toLowerCase()}.`)),
    findings: pool.findings.filter((one) => has(one.rule) || isAbout({ ...one.evidence, summary: one.summary }, one.pids)),
    jobs,
    exits: pool.exits.filter((one) => has(one.cause) || isAbout(one, [one.pid])),
    repairs: pool.repairs.filter((one) => isAbout(one) || one.summary.includes(`(pid ${word},`)),
    accounts: pool.lost_by_account.filter((one) => has(one.account)),
  };
}
