// Finds what a ticket or a log names: a node, a job, a pid, an account, a rule or a cause.

// As in a GlobalJobId, an event log or a ShadowLog, a history's banner, and a sentence.
const JOB_IDS = [
  /(?<schedd>[^#\s"']+)#(?<cluster>\d+)(?:\.(?<proc>\d+))?/,
  /\((?<cluster>\d+)\.(?<proc>\d+)(?:\.\d+)?\)/,
  /clusterid = (?<cluster>\d+) procid = (?<proc>\d+)/,
  /^(?:job )?(?<cluster>\d+)(?:\.(?<proc>\d+)(?:\.\d+)?)?[.,:]?$/,
];
const PID = /^\(?(?:pid[:= ]+)?(\d+)\)?$/;
const NO_LINE = /(?!)/g;
let accountNames = null;

function allAccounts() {
  accountNames ??= new Set(
    [
      ...accountsIn(pool.jobLines, 3),
      ...accountsIn(pool.exitLines, 5),
      ...pool.findings.flatMap(accountsOfFinding),
      ...pool.repairs.rows.map((repair) => repair.account),
      ...pool.lost_by_account.map((loss) => loss.account),
      ...recentOutcomesOfAccounts().map((outcome) => outcome.name),
    ].filter(Boolean),
  );
  return [...accountNames];
}

function recentOutcomesOfAccounts() {
  return pool.failures.recent?.by_account.rows ?? [];
}

function accountsOfFinding({ evidence }) {
  const several = Object.keys({ ...evidence.by_account, ...evidence.cpu_seconds_by_user });
  return flattened([evidence.user, several]);
}

// A log may have a host's short name, and a schedd's name may be NAME@HOST.
function mayBeTheSameSchedd(one, other) {
  const isOnlyAnAddress = /^[\d.]+$|:/.test(one);
  if (isOnlyAnAddress && one !== other) {
    return !/^[\d.]+$|:/.test(other);
  }
  const [host, name] = one.split("@").reverse();
  const [otherHost, otherName] = other.split("@").reverse();
  if (name && otherName && name !== otherName) {
    return false;
  }
  return host === otherHost || host.startsWith(`${otherHost}.`) || otherHost.startsWith(`${host}.`);
}

// The key of ended processes closes with the pid and the start time of the oldest.
function pidOfRepair(repair) {
  return repair.action === "end" ? Number(repair.key.split(":").at(-2)) : null;
}

// Each kind of search has finds(), which is given an item's job, pids and accounts. The patterns pick listed lines.
class Search {
  exitLines = NO_LINE;

  findsNode() {
    return false;
  }

  isAccount() {
    return false;
  }

  findsFinding(finding) {
    return this.finds({ ...finding, job: finding.evidence.job, accounts: accountsOfFinding(finding) });
  }

  findsRepair(repair) {
    return this.finds({ ...repair, pids: [pidOfRepair(repair)], accounts: flattened([repair.account]) });
  }

  findsRun(run) {
    return this.finds({ ...run, pids: [run.pid], accounts: flattened([run.account]) });
  }

  exitsNote() {
    return exitsCutNote();
  }

  findsScheddRun(run) {
    return this.findsRun(run);
  }

  jobsOn() {
    return [];
  }
}

// By a job's id, by its cluster, or by a pid. A bare number can be either of the last two.
class NumberSearch extends Search {
  constructor(asked, { schedd, cluster, proc }, pid) {
    super();
    this.asked = asked;
    this.schedd = schedd;
    this.pid = pid;
    // An event log pads both numbers with zeros.
    this.id = cluster && [cluster, proc].filter(isGiven).map(BigInt).join(".");
    const fields = flattened([this.id && `${literally(this.id)}(?:\\.\\d+)?`, pid]).join("|");
    this.jobLines = new RegExp(`^(?:${fields}) .*$`, "gm");
    this.exitLines = new RegExp(`^\\d+ (?:\\S+ )?(?:${fields}) .*$`, "gm");
  }

  namesJob({ job, schedd }) {
    if (!this.id || !job || (job !== this.id && !job.startsWith(`${this.id}.`))) {
      return false;
    }
    return !this.schedd || !schedd || mayBeTheSameSchedd(schedd.toLowerCase(), this.schedd);
  }

  finds(item) {
    return this.namesJob(item) || (isGiven(this.pid) && item.pids.includes(this.pid));
  }

  findsNode(node) {
    return node.name.includes(this.asked);
  }

  jobsOn(node) {
    const jobs = listedJobs(node.name, this.jobLines).filter((job) => this.namesJob(job));
    for (const job of wholeJobs(node)) {
      const pids = [job.starter_pid, ...job.processes.map((process) => process.pid)];
      if (pids.includes(this.pid) && !this.namesJob(job)) {
        jobs.push(job);
      }
    }
    return jobs;
  }
}

class AccountSearch extends Search {
  constructor(account) {
    super();
    this.account = account;
    this.jobLines = new RegExp(`^\\S+ \\S+ \\S+ ${literally(account)}$`, "gm");
    this.exitLines = new RegExp(`^.* ${literally(account)}$`, "gm");
    this.asWholeWord = wholeWord(account);
  }

  isAccount(name) {
    return name === this.account;
  }

  jobsOn(node) {
    return listedJobs(node.name, this.jobLines);
  }

  // A finding about the node, such as an open cron, names accounts only in its sentence.
  finds({ accounts, summary }) {
    if (accounts.length) {
      return accounts.includes(this.account);
    }
    return this.asWholeWord.test(summary ?? "");
  }
}

// Part of a node's name, of a rule or of a cause, or whole words of a sentence.
class WordSearch extends Search {
  constructor(word) {
    super();
    this.word = word;
    this.asWholeWord = wholeWord(word);
    this.named = new Set(nodesNamedBy(word));
    if (pool.exit_causes.some(({ cause }) => cause === word)) {
      this.exitLines = linesWithField(word);
    }
  }

  finds({ rule, cause, summary }) {
    return cause === this.word || Boolean(rule?.includes(this.word)) || this.asWholeWord.test(summary ?? "");
  }

  findsNode(node) {
    const name = node.name.toLowerCase();
    return name.includes(this.word) || this.word.startsWith(`${name}.`) || this.named.has(node);
  }

  // Its node may be one that no run has seen.
  findsScheddRun(run) {
    return run.node === this.word || this.findsRun(run);
  }

  exitsNote() {
    return listCutNote(pool.exits, "exits with their sentences", "The search finds others by job, account or cause.");
  }
}

function wholeWord(word) {
  return new RegExp(`(?<![\\w-])${literally(word)}(?![\\w-]|\\.\\w)`, "i");
}

// A ticket may have a slot's full name, or an account with its domain.
function nameToFind(typed) {
  const [name, host] = typed.split("@");
  if (/^slot[\d_]+@./i.test(typed)) {
    return host;
  }
  return name || typed;
}

function searchFor(typed) {
  const asked = typed.toLowerCase();
  const job = JOB_IDS.map((form) => asked.match(form)).find(Boolean);
  const pid = asked.match(PID);
  if (job || pid) {
    return new NumberSearch(asked, job?.groups ?? {}, pid ? Number(pid[1]) : null);
  }
  const accounts = allAccounts();
  const name = nameToFind(typed);
  // A phone begins each word with a capital.
  const account = [typed, name, name.toLowerCase()].find((one) => accounts.includes(one));
  if (account) {
    return new AccountSearch(account);
  }
  return new WordSearch(name.toLowerCase());
}

function resultsOf(search) {
  const jobsOn = (nodes) => [].concat(...nodes.map((node) => search.jobsOn(node)));
  return {
    nodes: pool.nodes.filter((node) => search.findsNode(node)),
    findings: pool.findings.filter((finding) => search.findsFinding(finding)),
    exits: exitsWhere((exit) => search.findsRun(exit), search.exitLines),
    scheddRuns: pool.schedd_runs.rows.filter((run) => search.findsScheddRun(run)),
    repairs: pool.repairs.rows.filter((repair) => search.findsRepair(repair)),
    outcomes: recentOutcomesOfAccounts().filter((outcome) => search.isAccount(outcome.name)),
    weeks: weeksOf((account) => search.isAccount(account)),
    jobs: jobsOn(pool.nodes.filter(hasCurrentJobs)),
    earlierJobs: jobsOn(pool.nodes.filter((node) => !hasCurrentJobs(node))),
  };
}

function resultSections(found) {
  const seen = { Seen: byField("node", (name) => ago(pool.byName.get(name).seen_at)) };
  const { recent } = pool.failures;
  const recentDays = recent && `Its runs from ${stamp(recent.since)} to ${stamp(recent.until)}`;
  const names = found.nodes.map((node) => ({ node: node.name }));
  return [
    listing("Nodes", found.nodes, NODE_COLUMNS, names.length > 1 && nodeList(nodesOf(names))),
    listing("Findings", found.findings, { ...NODE, ...FINDING_COLUMNS }),
    listing("Job exits", found.exits, { ...WHEN, ...NODE, ...EXIT_COLUMNS }),
    listing("What only the schedds know", found.scheddRuns, SCHEDD_RUN_COLUMNS),
    listing("Repairs", found.repairs, { ...WHEN, ...NODE, ...REPAIR_COLUMNS }),
    listing(recentDays, found.outcomes, outcomeColumns("Account", String)),
    listing("Core-hours lost to orphans", found.weeks, WEEK_COLUMNS),
    listing("Running jobs", found.jobs, { ...NODE, ...JOB_COLUMNS }),
    listing("Jobs that ran when their node was last seen", found.earlierJobs, { ...NODE, ...JOB_COLUMNS, ...seen }),
  ];
}

// What else the words could have meant. These are no results.
function nearMisses(search, typed) {
  const word = nameToFind(typed).toLowerCase();
  const accounts = allAccounts().filter((name) => name.toLowerCase().includes(word) && !search.isAccount(name));
  const nodes = pool.nodes.filter((node) => node.name.toLowerCase().includes(word) && !search.findsNode(node));
  const causes = pool.exit_causes.filter(({ cause }) => cause.includes(word) && cause !== word);
  return [
    listing("Accounts with similar names", accounts.sort(compare), { Account: column(accountLink) }),
    listing("Nodes with similar names", nodes, NODE_COLUMNS),
    listing("Causes with similar names", causes, { Cause: EXIT_COLUMNS.Cause, Jobs: byField("count") }),
  ];
}

function resultsView(search, typed) {
  const found = resultsOf(search);
  let total = 0;
  for (const items of Object.values(found)) {
    total += items.length;
  }
  const title = element("span", { role: "status" }, `${counted(total, "result")} for ${typed}`);
  const notSearched = [search.exitsNote(), scheddRunsCutNote(), repairsCutNote()];
  return [heading(title), resultSections(found), nearMisses(search, typed), notSearched];
}

function searchView(words) {
  const typed = words?.trim();
  if (!typed) {
    return [heading("Search"), quiet("Type a node, a job's id, an account or a pid.")];
  }
  return resultsView(searchFor(typed), typed);
}

// An account's name may look like a job's id.
function accountView(name) {
  if (!name) {
    return noSuchView();
  }
  return resultsView(new AccountSearch(name), name);
}
