// The commands that the page offers.

const MOST_NODES_IN_A_LIMIT = 100;
const CHANGING_PLAYBOOKS = /harden|rollout|repair|close|open/;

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
function limitedTo(names, play) {
  if (names.length <= MOST_NODES_IN_A_LIMIT) {
    return copyable(shellWords([...play, `--limit=${names.join(",")}`]), "command");
  }
  const line = `printf '%s\\n' ${shellWords(names)} > roost.limit && ${shellWords(play)} --limit=@roost.limit`;
  return copyable(line, "command on-screen");
}

// One for each inventory, since a run finds a node only in the inventory that has it.
function playbookCommands(words, names) {
  const parts = [];
  for (const { name: index, all } of grouped(names, (name) => pool.byName.get(name).inventory)) {
    const sources = pool.inventories[index] ?? [];
    const options = sources.flatMap((source) => ["-i", source]);
    parts.push(limitedTo(all, ["ansible-playbook", ...options, ...words]));
    if (index === null) {
      parts.push(quiet("The reports do not say which inventory has these nodes. Add yours with -i."));
    }
  }
  return parts;
}

function remedyParts(remedy, names) {
  const runs = pool.remedies[remedy] ?? [];
  if (!runs.length) {
    return [text(remedy), quiet("Afterwards, look again:"), playbookCommands(["roost.htcondor.audit"], names)];
  }
  const parts = [text(remedy), runs.map((words) => playbookCommands(words, names))];
  if (runs.some(([playbook]) => CHANGING_PLAYBOOKS.test(playbook))) {
    const advice = "Add the variables that you usually give with -e, such as settings and exemptions.";
    parts.push(quiet(`${advice} With --check, it changes nothing.`));
  }
  return parts;
}

// Only the role watch installs roost.
function processCommand(node, pid) {
  if (node.has_roost) {
    return copyable(`roost who ${pid}`, "command");
  }
  return copyable(`ps -ww -o pid,user,lstart,args -p ${pid}`, "command");
}
