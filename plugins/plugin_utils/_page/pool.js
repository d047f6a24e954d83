// The pool's data, and the questions that views ask of it.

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
const MOST_NODES_IN_A_LIMIT = 100;
const CHANGING_PLAYBOOKS = /harden|rollout|repair/;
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
const nodesOf = (items) => [...new Set(items.map((item) => item.node))];

// What a node's badge says: its status, or else the weight of its worst finding.
function toneOf(node) {
  if (node.status !== "findings") {
    return node.status;
  }
  const weights = node.result.findings.map(weightOf).sort((a, b) => rank(a) - rank(b));
  return weights[0] ?? "warning";
}

async function loadPool() {
  const [loaded, jobLists] = await Promise.all([unpack("pool-data"), unpack("job-data")]);
  const jobListByNode = new Map(Object.entries(jobLists));
  pool = loaded;
  pool.byName = new Map();
  pool.lastLook = 0;
  for (const node of pool.nodes) {
    node.tone = toneOf(node);
    node.jobList = jobListByNode.get(node.name) ?? "";
    node.version = node.result.node?.condor_version ?? "";
    pool.byName.set(node.name, node);
    pool.lastLook = Math.max(pool.lastLook, node.tried_at);
  }
  pool.worstFirst = pool.nodes.toSorted((a, b) => rank(a.tone) - rank(b.tone));
  pool.findings = gathered(pool.nodes, "findings");
}

// One part of the nodes' results as a single list, where each item names its node.
function gathered(nodes, part) {
  const items = [];
  for (const node of nodes) {
    for (const item of node.result[part] ?? []) {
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

function largestFirst(groups) {
  return groups.toSorted((a, b) => b.all.length - a.all.length);
}

// A search can find a whole pool's jobs, of which a table shows few. So a line is taken apart only when it is read.
class ListedJob {
  constructor(line, node) {
    this.line = line;
    this.node = node;
  }

  get id() {
    return this.line.split(" ")[0];
  }

  get slot() {
    return this.line.split(" ")[1];
  }

  get user() {
    const afterId = this.line.indexOf(" ") + 1;
    const afterSlot = this.line.indexOf(" ", afterId) + 1;
    return this.line.slice(afterSlot);
  }
}

function jobsOf(node) {
  const jobLines = node.jobList.split("\n").filter((line) => line !== "");
  return jobLines.map((line) => new ListedJob(line, node.name));
}

function causes() {
  const found = [];
  for (const { all } of grouped(pool.findings, (finding) => `${finding.rule} ${weightOf(finding)}`)) {
    let since = pool.time;
    for (const finding of all) {
      since = Math.min(since, finding.since ?? since);
    }
    found.push({ rule: all[0].rule, weight: weightOf(all[0]), nodes: nodesOf(all).length, since });
  }
  return found.sort((a, b) => rank(a.weight) - rank(b.weight) || b.nodes - a.nodes);
}

function shellWord(word) {
  if (/^[\w@%+=:,./-]+$/.test(word)) {
    return word;
  }
  const escaped = word.replaceAll("'", "'\\''");
  return `'${escaped}'`;
}

function shellWords(words) {
  return words.map(shellWord).join(" ");
}

// A long list goes through a file, since the kernel limits the length of one argument.
function playbookCommand(words, nodes) {
  const inventory = pool.inventory.flatMap((source) => ["-i", source]);
  const play = ["ansible-playbook", ...inventory, ...words];
  if (nodes.length <= MOST_NODES_IN_A_LIMIT) {
    return command(shellWords([...play, `--limit=${nodes.join(",")}`]));
  }
  return command(`printf '%s\\n' ${shellWords(nodes)} > roost.limit && ${shellWords(play)} --limit=@roost.limit`);
}

function remedyParts(remedy, nodes) {
  const runs = pool.remedies[remedy] ?? [];
  if (!runs.length) {
    return [text(remedy), quiet("Afterwards, look again:"), playbookCommand(["roost.htcondor.audit"], nodes)];
  }
  const parts = [text(remedy), runs.map((words) => playbookCommand(words, nodes))];
  if (runs.some(([playbook]) => CHANGING_PLAYBOOKS.test(playbook))) {
    const advice = "Add the variables that you usually give with -e, such as settings and exemptions.";
    parts.push(quiet(`${advice} With --check, it changes nothing.`));
  }
  return parts;
}

// A ticket may have a GlobalJobId, a slot's full name, or an account with its domain.
function wordToFind(typed) {
  const asked = typed.trim().toLowerCase();
  const globalJobId = asked.match(/#(\d+\.\d+)#/);
  if (globalJobId) {
    return globalJobId[1];
  }
  const [name, host] = asked.split("@");
  return /^slot[\d_]+@/.test(asked) ? host : name;
}

class Search {
  constructor(typed) {
    this.word = wordToFind(typed);
    // A number is a job's id, a cluster or a pid.
    this.isNumber = /^\d+(\.\d+)?$/.test(this.word);
    this.pid = Number(this.word);
  }

  isIn(value) {
    const lowered = String(value ?? "").toLowerCase();
    return lowered.includes(this.word);
  }

  namesJob(id) {
    return id === this.word || Boolean(id?.startsWith(`${this.word}.`));
  }

  isAbout(item, pids) {
    if (this.isNumber) {
      return this.namesJob(item.job) || pids.includes(this.pid);
    }
    return this.isIn(item.user) || this.isIn(item.account) || this.isIn(item.summary);
  }

  findsNode(node) {
    return this.isIn(node.name) || this.word.startsWith(`${node.name.toLowerCase()}.`);
  }

  findsFinding(finding) {
    return (
      this.isIn(finding.rule) || this.isAbout({ ...finding.evidence, summary: finding.summary }, finding.pids ?? [])
    );
  }

  findsExit(exit) {
    return this.isIn(exit.cause) || this.isAbout(exit, [exit.pid]);
  }

  findsRepair(repair) {
    if (repair.action !== "end") {
      return this.isAbout(repair, []);
    }
    // The key of ended processes closes with the pid and the start time of the oldest.
    const pid = Number(repair.key.split(":").at(-2));
    return this.isAbout(repair, [pid]);
  }

  findsListedJob(job) {
    return this.isNumber ? this.namesJob(job.id) : this.isIn(job.user);
  }

  findsProcessOf(job) {
    return job.starter_pid === this.pid || job.processes.some((process) => process.pid === this.pid);
  }

  jobsOn(node) {
    let found = [];
    if (this.isIn(node.jobList)) {
      found = jobsOf(node).filter((job) => this.findsListedJob(job));
    }
    for (const job of node.jobs ?? []) {
      if (this.isNumber && this.findsProcessOf(job)) {
        found.push({ ...job, node: node.name });
      }
    }
    return found;
  }

  results() {
    return {
      nodes: pool.nodes.filter((node) => this.findsNode(node)),
      findings: pool.findings.filter((finding) => this.findsFinding(finding)),
      jobs: pool.nodes.flatMap((node) => this.jobsOn(node)),
      exits: pool.exits.filter((exit) => this.findsExit(exit)),
      repairs: pool.repairs.filter((repair) => this.findsRepair(repair)),
      accounts: pool.lost_by_account.filter((loss) => this.isIn(loss.account)),
    };
  }
}
