"""Gives each process one verdict, from nothing that a job can forge. docs/safety.md has the table."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

from ..base import names
from ..base.names import MASTER, SCHEDD, STARTD
from ..model.node import Census, Node, Process, Program, Unknown
from ..model.policy import Policy
from . import witnesses
from .accounts import account_of, daemon_uids, job_uids
from .family import Family
from .starters import Starter, find_starters
from .trees import Tree, find_trees
from .witnesses import Doubt

_WAY_OUT = re.compile(r"/system\.slice/(?:cron|crond|cronie|anacron|atd)\.service(?=/|$)|/user\.slice/user-\d+\.slice")
_UNCLAIMED = "no starter claims its job cgroup"
_OLDER_THAN_CLAIMANT = "it is older than the starter that has its job cgroup now"
_OLDER_THAN_ALL = "it is in HTCondor's service, below none of its daemons, and older than every starter"
_PUT_THERE = "it is in a job's cgroup, but is root's, or may come from a root process that is no recognised starter"
_OUTSIDE_JOBS = "it is a job account's, and outside every job"
_UNKNOWN_ACCOUNT = "it is in HTCondor's service and below none of its daemons, but its account is not known to run jobs"


class Verdict(Enum):
    JOB = "job"
    ORPHAN = "orphan"
    SUSPECT = "suspect"
    OTHER = "other"


class Strays(NamedTuple):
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


class Ownership(NamedTuple):
    daemons: Sequence[Program]
    starters: Sequence[Starter]
    trees: Sequence[Tree]
    claims: Mapping[str, tuple[Starter, ...]]
    """By the tree's id."""
    tree_of: Mapping[int, Tree]
    ancestor_of: Mapping[int, int]
    """By pid, the nearest starter or schedd that it descends from."""
    verdicts: Mapping[int, Verdict]
    """Those that are not OTHER."""
    strays: Sequence[Strays]
    job_uids: frozenset[int]
    possible_starters: Sequence[Process]
    """Root's parents in job trees, and those of a job account's process in the service. Each may be a moved starter."""
    doubts: tuple[Doubt, ...]
    unknowns: tuple[Unknown, ...]
    """The doubts, and what the census could not read. While there is one, nothing is an orphan and nothing is stale."""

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
        if tree := tree_of.get(pid):
            occupied.setdefault(ancestor, set()).add((tree.base, tree.key))

    def claims(starter: Starter, tree: Tree) -> bool:
        if starter.doubt or (tree.base, tree.key) in occupied.get(starter.pid, ()) or starter.is_named_by(tree.key):
            return True
        # Until its job shows where it runs, a STARTER.EXECUTE could have changed the first half of the name.
        return starter.pid not in occupied and starter.shares_slot_with(tree.key)

    return {tree.id: tuple(starter for starter in starters if claims(starter, tree)) for tree in trees}


def _oldest(processes: Sequence[Process]) -> float:
    return min((process.started for process in processes), default=float("inf"))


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


def _split(processes: Sequence[Process], pids: Collection[int]) -> tuple[list[Process], list[Process]]:
    """Those with these pids, and the rest."""
    return [one for one in processes if one.pid in pids], [one for one in processes if one.pid not in pids]


class _Proof(NamedTuple):
    """Tells, among the processes of one place, which have outlived their job."""

    family: Family
    is_in_doubt: bool
    proven: Collection[tuple[int, int]]
    kept: Collection[int]
    """Root's processes in job trees, and the descendants of those and of keepers."""
    possible_starters: Sequence[Process]

    def ended(self, members: Sequence[Process], owners: Sequence[Starter]) -> set[int]:
        """Those that none of these starters can have begun."""
        if self.is_in_doubt:
            return set()
        return self.family.older_lines(members, _oldest([owner.process for owner in owners]), self.proven)

    def orphans(self, members: Sequence[Process], ended: set[int]) -> set[int]:
        """Those of the ended that no other root process can have begun either."""
        if self.possible_starters:
            ended = ended & self.family.older_lines(members, _oldest(self.possible_starters), self.proven)
        return ended.difference(self.kept)


def _strays_in_tree(
    census: Census, proof: _Proof, tree: Tree, members: Sequence[Process], claimants: Sequence[Starter]
) -> Iterator[Strays]:
    ended = proof.ended(members, claimants)
    orphans, suspects = _split([process for process in members if process.pid in ended], proof.orphans(members, ended))
    if orphans:
        yield _strays(census, Verdict.ORPHAN, tree, _OLDER_THAN_CLAIMANT if claimants else _UNCLAIMED, orphans)
    if suspects:
        yield _strays(census, Verdict.SUSPECT, tree, _PUT_THERE, suspects)


def _groups(census: Census, verdict: Verdict, place: str, proof: str, processes: Sequence[Process]) -> list[Strays]:
    return [_strays(census, verdict, place, proof, group) for group in _by_account(processes)]


def attribute(node: Node, policy: Policy, proven: Collection[tuple[int, int]] = ()) -> Ownership:
    """Judge every process. Those proven to be orphans earlier in this run stay so when their parent has ended."""
    census = node.census
    family = Family(census)
    trees = find_trees(census, node.unit.name if node.unit else names.DEFAULT_UNIT)
    tree_of = _members_of_trees(census, trees)
    daemons = outside_trees(census.programs, trees)
    starters = find_starters(daemons, node.config)
    owners = [starter.process for starter in starters] + [daemon.process for daemon in daemons if daemon.exe == SCHEDD]
    ancestor_of = family.nearest(owners)
    claims = _claims(trees, starters, tree_of, ancestor_of)
    uids = job_uids(node, trees, starters, policy)

    own_line = set(family.line_of(census.own_pid))
    loose = [p for pid, p in census.processes.items() if not (pid in ancestor_of or p.ended or pid in own_line)]
    in_tree: dict[tuple[str, str], list[Process]] = {}
    outside: list[Process] = []
    for process in loose:
        tree = tree_of.get(process.pid)
        (in_tree.setdefault((tree.base, tree.key), []) if tree else outside).append(process)

    services = _services(node, daemons)
    recognised = {owner.pid for owner in owners} | {one.process.pid for one in daemons if one.exe in names.DAEMONS}
    others = _by_place(census, services, [p for p in outside if p.uid not in uids and p.pid not in recognised])
    keepers = witnesses.find_keepers(census.processes, tree_of)
    startds = [daemon.process for daemon in daemons if daemon.exe == STARTD]
    accounted_for = {daemon.process.pid for daemon in daemons} | ancestor_of.keys()
    moved = [program for program in census.programs if program.process.pid not in accounted_for]
    of_startd = {*family.nearest(startds), *(startd.pid for startd in startds)}
    doubts = (
        *(Doubt(starter.doubt) for starter in starters if starter.doubt),
        *witnesses.about_keepers(keepers, ancestor_of.keys() | {owner.pid for owner in owners}, of_startd),
        *witnesses.about_moved_starters(moved, starters),
        *(doubt for name in services for doubt in witnesses.about_service(name, services[name], others.get(name, ()))),
        *witnesses.about_slots(node, starters),
        *witnesses.about_unit(node, daemons),
    )
    unknowns = census.unknowns + tuple(Unknown("starters", doubt.reason) for doubt in doubts)

    placed_by_root = [process for members in in_tree.values() for process in members if process.uid == 0]
    kept = {*family.nearest([*keepers.keys() - set(owners), *placed_by_root]), *(one.pid for one in placed_by_root)}
    in_place = _by_place(census, services, [process for process in outside if process.uid in uids])
    in_services = {process.pid for service in services for process in in_place.get(service, ())}
    possible_starters = [process for process in placed_by_root if family.has_children(process)]
    possible_starters += (
        one for one in witnesses.find_keepers(census.processes, in_services) if one.pid not in recognised
    )
    proof = _Proof(family, bool(unknowns), proven, kept, possible_starters)

    verdicts = dict.fromkeys(ancestor_of, Verdict.JOB)
    strays: list[Strays] = []
    for tree in trees:
        members = in_tree.get((tree.base, tree.key), [])
        if claims[tree.id]:
            verdicts.update((process.pid, Verdict.JOB) for process in members)
        strays += _strays_in_tree(census, proof, tree, members, claims[tree.id])

    from_daemons = family.nearest([daemon.process for daemon in daemons])
    for place, members in sorted(in_place.items()):
        # A schedd starts jobs without a starter, and a root process that is not recognised may be a schedd.
        provable = place in services and all(daemon.exe != SCHEDD for daemon in services[place])
        provable = provable and all(process.uid != 0 for process in others.get(place, ()))
        ended = proof.ended([p for p in members if provable and p.pid not in from_daemons], starters)
        orphans, suspects = _split(members, proof.orphans(members, ended))
        strays += _groups(census, Verdict.ORPHAN, place, _OLDER_THAN_ALL, orphans)
        strays += _groups(census, Verdict.SUSPECT, place, _OUTSIDE_JOBS, suspects)

    not_users = daemon_uids(node)
    for service in () if unknowns else sorted(services):
        left = [one for one in others.get(service, ()) if one.uid not in not_users and one.pid not in from_daemons]
        strays += _groups(census, Verdict.SUSPECT, service, _UNKNOWN_ACCOUNT, left)

    for found in strays:
        verdicts.update((process.pid, found.verdict) for process in found.processes)
    return Ownership(
        daemons,
        starters,
        trees,
        claims,
        tree_of,
        ancestor_of,
        verdicts,
        strays,
        uids,
        possible_starters,
        doubts,
        unknowns,
    )
