"""Gives each process one verdict, from nothing that a job can forge. docs/safety.md has the table."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

from . import names
from .accounts import account_of, job_uids
from .model import Census, Node, Process, Program, Unknown
from .names import MASTER, SCHEDD, STARTD
from .policy import Policy
from .starters import Starter, find_starters
from .trees import Tree, find_trees

_WAY_OUT = re.compile(r"/system\.slice/(?:cron|crond|cronie|anacron|atd)\.service(?=/|$)|/user\.slice/user-\d+\.slice")
_UNCLAIMED = "no starter claims its job cgroup"
_OLDER_THAN_CLAIMANT = "it is older than the starter that has its job cgroup now"
_OLDER_THAN_ALL = "it is in HTCondor's service, below none of its daemons, and older than every starter"
_OUTSIDE_JOBS = "it is a job account's, and outside every job"


class Verdict(Enum):
    JOB = "job"
    ORPHAN = "orphan"
    SUSPECT = "suspect"
    OTHER = "other"


@dataclass(frozen=True)
class Strays:
    """The orphans of one ended job, or one account's suspects in one place."""

    verdict: Verdict
    key: str
    cgroup: str
    tree: Tree | None
    proof: str
    processes: tuple[Process, ...]
    """Oldest first."""

    def exemption(self, node: Node, policy: Policy) -> str | None:
        """One exempt process spares the whole group."""
        if not (policy.exempt_accounts or policy.exempt_cgroups or policy.exempt_units):
            return None
        accounts = (account_of(node, uid) for uid in {process.uid for process in self.processes})
        cgroups = {self.cgroup} | {node.census.unit_cgroup(process.pid) or self.cgroup for process in self.processes}
        return policy.exemption(accounts, sorted(cgroups))


@dataclass(frozen=True)
class Ownership:
    daemons: tuple[Program, ...]
    starters: tuple[Starter, ...]
    trees: tuple[Tree, ...]
    claims: Mapping[str, tuple[Starter, ...]]
    """By the tree's id."""
    tree_of: Mapping[int, Tree]
    ancestor_of: Mapping[int, int]
    """By pid, the nearest starter or schedd that it descends from."""
    verdicts: Mapping[int, Verdict]
    """Those that are not OTHER."""
    strays: tuple[Strays, ...]
    job_uids: frozenset[int]
    unknowns: tuple[Unknown, ...]
    """While there is one, nothing is an orphan and nothing is stale."""

    @property
    def stale_trees(self) -> list[Tree]:
        if self.unknowns:
            return []
        return [tree for tree in self.trees if not self.claims[tree.id] and not tree.is_ssh_remnant]

    @property
    def live_starters(self) -> list[Starter]:
        return [starter for starter in self.starters if not starter.program.departed]

    def having(self, verdict: Verdict) -> list[Strays]:
        return [strays for strays in self.strays if strays.verdict is verdict]

    def running(self, exe: str) -> list[Program]:
        return [program for program in self.daemons if program.exe == exe and not program.departed]


def parent_of(processes: Mapping[int, Process], process: Process) -> Process | None:
    """A parent that is younger than its child is another process with the same pid."""
    parent = processes.get(process.ppid)
    return parent if parent and parent.started <= process.started and parent.pid != process.pid else None


class _Family:
    def __init__(self, census: Census) -> None:
        self._processes = census.processes
        self._children: dict[int, list[Process]] = {}
        for process in census.processes.values():
            if parent_of(census.processes, process):
                self._children.setdefault(process.ppid, []).append(process)

    def nearest(self, ancestors: Sequence[Process]) -> dict[int, int]:
        """By each descendant's pid, the pid of the nearest of these ancestors."""
        stops = {ancestor.pid for ancestor in ancestors}
        nearest: dict[int, int] = {}
        for ancestor in ancestors:
            waiting = [child for child in self._children.get(ancestor.pid, ()) if child.started >= ancestor.started]
            while waiting:
                pid = waiting.pop().pid
                if pid not in nearest:
                    nearest[pid] = ancestor.pid
                    if pid not in stops:
                        waiting += self._children.get(pid, ())
        return nearest

    def older_lines(self, members: Sequence[Process], than: float, proven: Collection[tuple[int, int]]) -> set[int]:
        """The members that are older than a tick, or that descend through members from one that is."""
        pids = {process.pid for process in members}
        waiting = [process for process in members if process.started < than or process.identity in proven]
        found: set[int] = set()
        while waiting:
            pid = waiting.pop().pid
            if pid in pids and pid not in found:
                found.add(pid)
                waiting += self._children.get(pid, ())
        return found

    def line_of(self, pid: int) -> Iterator[int]:
        seen = set()
        process = self._processes.get(pid)
        while process and process.pid not in seen:
            seen.add(process.pid)
            yield process.pid
            process = parent_of(self._processes, process)


def _members_of_trees(census: Census, trees: Sequence[Tree]) -> dict[int, Tree]:
    tree_of: dict[int, Tree] = {}
    for hierarchy in reversed(census.layout.job_hierarchies if census.layout else ()):
        by_path = {cgroup.path: tree for tree in trees for cgroup in tree.cgroups if cgroup.hierarchy == hierarchy}
        tree_of.update((pid, by_path[path]) for pid, path in census.placement[hierarchy].items() if path in by_path)
    return tree_of


def outside_trees(programs: Sequence[Program], trees: Sequence[Tree]) -> list[Program]:
    tops = {(cgroup.hierarchy, cgroup.path) for tree in trees for cgroup in tree.cgroups}
    return [
        program
        for program in programs
        if not any((name, level) in tops for name, path in program.cgroups.items() for level in names.lineage(path))
    ]


def _claims(
    trees: Sequence[Tree], starters: Sequence[Starter], tree_of: Mapping[int, Tree], ancestor_of: Mapping[int, int]
) -> dict[str, tuple[Starter, ...]]:
    occupied: dict[int, set[tuple[str, str]]] = {}
    for pid, ancestor in ancestor_of.items():
        tree = tree_of.get(pid)
        if tree:
            occupied.setdefault(ancestor, set()).add((tree.base, tree.key))

    def claims(starter: Starter, tree: Tree) -> bool:
        if starter.doubt or (tree.base, tree.key) in occupied.get(starter.pid, ()) or starter.is_named_by(tree.key):
            return True
        # Until its job shows where it runs, a STARTER.EXECUTE could have changed the first half of the name.
        return starter.pid not in occupied and starter.shares_slot_with(tree.key)

    return {tree.id: tuple(starter for starter in starters if claims(starter, tree)) for tree in trees}


def _oldest(starters: Sequence[Starter]) -> float:
    return min((starter.process.started for starter in starters), default=float("inf"))


def _strays(census: Census, verdict: Verdict, where: Tree | str, proof: str, processes: Sequence[Process]) -> Strays:
    ordered = tuple(sorted(processes, key=lambda process: (process.started, process.pid)))
    tree, place, cgroup = (where, where.id, where.path) if isinstance(where, Tree) else (None, where, where)
    key = f"{census.boot_id}:{place}:{ordered[0].pid}:{ordered[0].started}"
    return Strays(verdict, key, cgroup, tree, proof, ordered)


def _services(node: Node, daemons: Sequence[Program]) -> dict[str, list[Program]]:
    """The cgroups of HTCondor's services, each with its daemons."""
    layout = node.census.layout
    services: dict[str, list[Program]] = {}
    if node.unit and node.unit.loaded.get("ControlGroup"):
        services[node.unit.loaded["ControlGroup"]] = []
    for daemon in daemons:
        service = names.service_of(daemon.cgroups.get(layout.unit_hierarchy, "")) if layout else None
        # A tool such as condor_q, run by root from cron, makes no service HTCondor's.
        if service and daemon.exe in (MASTER, STARTD, SCHEDD):
            services.setdefault(service, []).append(daemon)
    return services


def _by_place(census: Census, services: Collection[str], processes: Sequence[Process]) -> dict[str, list[Process]]:
    """Those in HTCondor's services, under cron or at, or in a user's sessions."""
    places: dict[str, list[Process]] = {}
    for process in processes:
        cgroup = census.unit_cgroup(process.pid) or ""
        service, way_out = names.service_of(cgroup), _WAY_OUT.match(cgroup)
        place = service if service in services else way_out and way_out[0]
        if place:
            places.setdefault(place, []).append(process)
    return places


def _by_account(processes: Sequence[Process]) -> list[list[Process]]:
    groups: dict[int, list[Process]] = {}
    for process in processes:
        groups.setdefault(process.uid, []).append(process)
    return list(groups.values())


def _doubts(node: Node, starters: Sequence[Starter]) -> tuple[Unknown, ...]:
    reasons = [starter.doubt for starter in starters if starter.doubt]
    main = node.census.processes.get(int(node.unit.loaded.get("MainPID", 0))) if node.unit else None
    if main and main.uid != 0:
        reasons.append("HTCondor does not run as root, so its starters cannot be told from a job's")
    return tuple(Unknown("starters", reason) for reason in reasons)


def attribute(node: Node, policy: Policy, proven: Collection[tuple[int, int]] = ()) -> Ownership:
    """Judge every process. Those proven to be orphans earlier in this run stay so when their parent has ended."""
    census = node.census
    family = _Family(census)
    trees = find_trees(census, node.unit.name if node.unit else names.DEFAULT_UNIT)
    tree_of = _members_of_trees(census, trees)
    daemons = outside_trees(census.programs, trees)
    starters = find_starters(daemons)
    schedds = [daemon.process for daemon in daemons if daemon.exe == SCHEDD]
    ancestor_of = family.nearest([starter.process for starter in starters] + schedds)
    claims = _claims(trees, starters, tree_of, ancestor_of)
    accounts = job_uids(node, trees, policy)
    unknowns = census.unknowns + _doubts(node, starters)

    own_line = set(family.line_of(census.own_pid))
    loose = [p for pid, p in census.processes.items() if not (pid in ancestor_of or p.ended or pid in own_line)]
    in_tree: dict[tuple[str, str], list[Process]] = {}
    for process in loose:
        tree = tree_of.get(process.pid)
        if tree:
            in_tree.setdefault((tree.base, tree.key), []).append(process)

    def ended_among(members: Sequence[Process], owners: Sequence[Starter]) -> set[int]:
        return set() if unknowns else family.older_lines(members, _oldest(owners), proven)

    verdicts = dict.fromkeys(ancestor_of, Verdict.JOB)
    strays = []
    for tree in trees:
        members, claimants = in_tree.get((tree.base, tree.key), []), claims[tree.id]
        ended = ended_among(members, claimants)
        if claimants:
            verdicts.update((process.pid, Verdict.JOB) for process in members)
        if ended:
            proof = _OLDER_THAN_CLAIMANT if claimants else _UNCLAIMED
            strays.append(_strays(census, Verdict.ORPHAN, tree, proof, [p for p in members if p.pid in ended]))

    services = _services(node, daemons)
    in_place = _by_place(census, services, [p for p in loose if p.uid in accounts and p.pid not in tree_of])
    from_daemons = family.nearest([daemon.process for daemon in daemons]) if in_place else {}
    for place, members in sorted(in_place.items()):
        provable = place in services and all(daemon.exe != SCHEDD for daemon in services[place])
        ended = ended_among([p for p in members if provable and p.pid not in from_daemons], starters)
        orphans, suspects = [p for p in members if p.pid in ended], [p for p in members if p.pid not in ended]
        strays += [_strays(census, Verdict.ORPHAN, place, _OLDER_THAN_ALL, group) for group in _by_account(orphans)]
        strays += [_strays(census, Verdict.SUSPECT, place, _OUTSIDE_JOBS, group) for group in _by_account(suspects)]

    for found in strays:
        verdicts.update((process.pid, found.verdict) for process in found.processes)
    return Ownership(
        tuple(daemons),
        tuple(starters),
        tuple(trees),
        claims,
        tree_of,
        ancestor_of,
        verdicts,
        tuple(strays),
        accounts,
        unknowns,
    )
