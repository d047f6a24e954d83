// The jobs and exits that the page has as lines of text. A pool has too many to make objects of them all.

const ANY_LINE = /^.+$/gm;

async function loadLines() {
  const searched = await unpack("job-data");
  pool.jobLines = new Map(Object.entries(searched.jobs));
  pool.exitLines = new Map(Object.entries(searched.exits));
  pool.exitLineCount = searched.exit_count;
}

function known(field) {
  return field === "-" || field === "?" ? null : field;
}

// A search can find a whole pool's jobs, of which a table shows few. So a line is taken apart only when it is read.
class ListedJob {
  constructor(line, node) {
    this.line = line;
    this.node = node;
  }

  get job() {
    return known(this.line.split(" ")[0]);
  }

  get slot() {
    return known(this.line.split(" ")[1]);
  }

  get schedd() {
    return known(this.line.split(" ")[2]);
  }

  get account() {
    return known(this.line.split(" ").slice(3).join(" "));
  }
}

function listedJobs(name, pattern = ANY_LINE) {
  const found = pool.jobLines.get(name)?.match(pattern) ?? [];
  return found.map((line) => new ListedJob(line, name));
}

// Those that have their memory and their processes, in the same form.
function wholeJobs(node) {
  const jobs = [];
  for (const job of node.jobs ?? []) {
    jobs.push({ ...job, node: node.name, job: job.id, account: job.user, schedd: job.global_id?.split("#")[0] });
  }
  return jobs;
}

function briefExit(line, node) {
  const [time, job, pid, cause, schedd, ...account] = line.split(" ");
  return {
    node,
    time: Number(time),
    job: known(job),
    pid: known(pid) && Number(pid),
    cause,
    schedd: known(schedd),
    account: known(account.join(" ")),
  };
}

function wholeExit(exit) {
  return { ...exit, account: exit.user, schedd: exit.schedd?.name ?? exit.submitter };
}

function exitKey({ node, time, job, pid, cause }) {
  return `${node} ${time} ${known(job) ?? ""} ${pid ?? ""} ${cause}`;
}

// The newest first, with their evidence where the page has it. The pattern spares it the lines that cannot be wanted.
function exitsWhere(isWanted, pattern, names = pool.exitLines.keys()) {
  const found = pool.exits.rows.map(wholeExit).filter(isWanted);
  const whole = new Set(found.map(exitKey));
  for (const name of names) {
    for (const line of pool.exitLines.get(name)?.match(pattern) ?? []) {
      const exit = briefExit(line, name);
      if (isWanted(exit) && !whole.has(exitKey(exit))) {
        found.push(exit);
      }
    }
  }
  return found.sort((a, b) => b.time - a.time);
}

function exitsCutNote() {
  return cutNote(pool.exitLineCount, pool.exits.total, "exits of the pool", ASK_EXPLAIN);
}

function literally(words) {
  return words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

function linesWithField(field) {
  return new RegExp(`^(?:.* )?${literally(field)}(?: .*)?$`, "gim");
}

// The account ends a line, after as many other fields as are given.
function accountsIn(linesByNode, fieldsBefore) {
  const accounts = new Set();
  const lastField = new RegExp(`^(?:[^ ]* ){${fieldsBefore}}(.+)$`, "gm");
  for (const lines of linesByNode.values()) {
    for (const [, account] of lines.matchAll(lastField)) {
      accounts.add(account);
    }
  }
  return [...accounts].filter(known);
}
