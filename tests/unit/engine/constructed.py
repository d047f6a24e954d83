"""Nodes that are constructed process by process."""

from _engine.model.node import UNIFIED, Account, Census, Cgroup, Details, Layout, Node, Process, Program
from _engine.model.policy import Policy
from _engine.ownership.attribute import attribute
from _engine.ownership.facts import Facts

SERVICE = "/system.slice/condor.service"
LEAF = f"{SERVICE}/leaf"
EXECUTE = "/var/lib/condor/execute"
ALICE, STARTD = 1000, 11


def facts_of(node, details=None, policy=None):
    policy = policy or Policy()
    return Facts.of(node, policy, attribute(node, policy), details or Details())


def tree_of(slot):
    return f"{SERVICE}/htcondor/condor_var_lib_condor_execute_{slot}@wn"


class Builder:
    """Constructs an execute node on cgroup v2, process by process."""

    layout = Layout("v2", (UNIFIED,), UNIFIED)

    def __init__(self):
        self.processes, self.programs, self.cgroups, self.placement = {}, [], {}, {}
        self.add(1, 0, 0, uid=0, cgroup="/init.scope")
        self.program(10, 1, 1, "condor_master")
        self.program(STARTD, 10, 2, "condor_startd")

    def new_cgroup(self, path, **facts):
        return Cgroup(UNIFIED, path, **{"owner": ALICE if "@" in path else 0, **facts})

    def end(self, pid):
        """Its children go to init."""
        self.programs = [program for program in self.programs if program.process.pid != pid]
        del self.processes[pid], self.placement[pid]
        self.processes = {p: one._replace(ppid=1) if one.ppid == pid else one for p, one in self.processes.items()}

    def cgroup(self, path, **facts):
        while path and path not in self.cgroups:
            self.cgroups[path] = self.new_cgroup(path, **facts)
            path, facts = path.rpartition("/")[0], {}

    def add(self, pid, ppid, started, cgroup=LEAF, uid=ALICE, **facts):
        self.cgroup(cgroup)
        self.placement[pid] = cgroup
        self.processes[pid] = Process(pid, ppid, pid, uid, started, **facts)
        return self.processes[pid]

    def program(self, pid, ppid, started, exe, arguments=(), environment=None, cgroup=LEAF):
        process = self.add(pid, ppid, started, cgroup, uid=0)
        arguments = None if arguments is None else (exe, *arguments)
        self.programs.append(Program(process, exe, {UNIFIED: cgroup}, arguments, environment or {}))

    def starter(self, pid, started, slot, ppid=STARTD, cgroup=LEAF):
        self.program(pid, ppid, started, "condor_starter", ("-f", "-a", slot), {"_CONDOR_EXECUTE": EXECUTE}, cgroup)

    def node(self):
        members = {}
        for pid, path in self.placement.items():
            members.setdefault(path, []).append(pid)
        cgroups = tuple(one._replace(pids=tuple(members.get(path, ()))) for path, one in self.cgroups.items())
        census = Census(
            self.layout, self.processes, cgroups, {UNIFIED: self.placement}, tuple(self.programs), "boot", 1e9, 1e6
        )
        return Node(census, accounts={ALICE: Account(ALICE, "alice")})

    def verdicts(self, policy=None):
        return {pid: verdict.value for pid, verdict in attribute(self.node(), policy or Policy()).verdicts.items()}
