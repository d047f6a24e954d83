"""Nodes for tests: recorded from the lab with 'python -m lab snapshot', or constructed."""

import json
from dataclasses import replace
from pathlib import Path

from _engine import model
from _engine.attribute import attribute
from _engine.model import UNIFIED, Account, Census, Cgroup, Layout, Node, Process, Program, Setting, StarterView
from _engine.policy import Policy
from _engine.survey import look_at

SERVICE = "/system.slice/condor.service"
LEAF = f"{SERVICE}/leaf"
EXECUTE = "/var/lib/condor/execute"
ALICE, STARTD = 1000, 11


def _decode(value):
    if isinstance(value, list):
        return tuple(map(_decode, value))
    if not isinstance(value, dict):
        return value
    if value["is"] == "dict":
        return {key: _decode(item) for key, item in value["items"]}
    return getattr(model, value["is"])(**{name: _decode(item) for name, item in value.items() if name != "is"})


def scene_of(node, details=None, policy=None):
    policy = policy or Policy()
    return look_at(node, policy, attribute(node, policy), details or model.Details())


def recorded(name, policy=None):
    """Each has one live job with a daemon, after the starter of another was killed."""
    data = json.loads((Path(__file__).parent / "snapshots" / f"{name}.json").read_text())
    return scene_of(_decode(data["node"]), _decode(data["details"]), policy)


def constructed(scene, details=None, settings=None, **parts):
    """A recorded scene with parts replaced, for a state that the lab cannot produce."""
    node = replace(scene.node, **parts)
    if settings:
        changed = {name: Setting(name, value, "constructed, line 1") for name, value in settings.items()}
        node = replace(
            node, config=replace(node.config, views=(StarterView("", {**node.config.views[0].settings, **changed}),))
        )
    return scene_of(node, details or scene.details, scene.policy)


def tree_of(slot):
    return f"{SERVICE}/htcondor/condor_var_lib_condor_execute_{slot}@wn"


class Builder:
    """Constructs an execute node on cgroup v2, process by process."""

    def __init__(self):
        self.processes, self.programs, self.cgroups, self.placement = {}, [], {}, {}
        self.add(1, 0, 0, uid=0, cgroup="/init.scope")
        self.program(10, 1, 1, "condor_master")
        self.program(STARTD, 10, 2, "condor_startd")

    def cgroup(self, path, **facts):
        while path and path not in self.cgroups:
            self.cgroups[path] = Cgroup(UNIFIED, path, **{"owner": ALICE if "@" in path else 0, **facts})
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
        cgroups = tuple(replace(one, pids=tuple(members.get(path, ()))) for path, one in self.cgroups.items())
        layout = Layout("v2", (UNIFIED,), UNIFIED)
        census = Census(
            layout, self.processes, cgroups, {UNIFIED: self.placement}, tuple(self.programs), "boot", 1e9, 1e6
        )
        return Node(census, accounts={ALICE: Account(ALICE, "alice")})

    def verdicts(self, policy=None):
        return {pid: verdict.value for pid, verdict in attribute(self.node(), policy or Policy()).verdicts.items()}
