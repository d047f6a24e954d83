"""Gives each process one verdict, from nothing that a job can forge.

The stages of attribute() follow the rules for verdicts in docs/safety.md.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

from ..base import names
from ..model.node import Census, Node, Process, Program, Unknown
from ..model.policy import Policy
from .accounts import account_of, daemon_uids
from .doubts import Doubt, find_doubts
from .family import Identity, oldest_first
from .process_map import ProcessMap
from .starters import Starter
from .trees import Tree

_UNCLAIMED = "no starter claims its job cgroup"
_OLDER_THAN_CLAIMANT = "it is older than the starter that has its job cgroup now"
_OLDER_THAN_ALL = "it is in HTCondor's service, below none of its daemons, and older than every starter"
_FROM_ROOT = "it is in a job's cgroup, but is root's, or may come from a root process that is no recognised starter"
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
        uids = set()
        cgroups = {self.cgroup}
        for process in self.processes:
            uids.add(process.uid)
            cgroups.add(node.census.unit_cgroup(process.pid) or self.cgroup)
        return policy.exemption([account_of(node, uid) for uid in uids], sorted(cgroups))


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
    """Root processes that may be starters which were renamed and moved."""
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


def attribute(node: Node, policy: Policy, proven: Collection[Identity] = ()) -> Ownership:
    """Judge every process. Those proven to be orphans earlier in this run stay so when their parent has ended."""
    seen = ProcessMap(node, policy)
    doubts = find_doubts(node, seen)
    unknowns = node.census.unknowns + tuple(Unknown("starters", doubt.reason) for doubt in doubts)
    proof = _Proof(seen, proven, is_in_doubt=bool(unknowns))
    left_behind = _left_behind_in_trees(seen, proof)

    jobs = _descendants_of_starters(seen)  # Rule 1.
    jobs += _jobs_in_claimed_trees(seen, left_behind)  # Rule 2.
    strays = _strays_in_trees(seen, proof, left_behind)  # Rules 3 to 5.
    strays += _strays_of_job_accounts(seen, proof)  # Rules 6 and 7.
    if not unknowns:
        strays += _suspects_of_other_accounts(seen, daemon_uids(node))  # Rule 8.

    return Ownership(
        daemons=seen.daemons,
        starters=seen.starters,
        trees=seen.trees,
        claims=seen.claims,
        tree_of=seen.tree_of,
        ancestor_of=seen.ancestor_of,
        verdicts=_verdicts_by_pid(jobs, strays),
        strays=strays,
        job_uids=seen.job_uids,
        possible_starters=seen.possible_starters,
        doubts=doubts,
        unknowns=unknowns,
    )


class _Proof:
    """The two steps that prove an orphan. Each is given the processes of one tree or one service, and returns pids."""

    def __init__(self, seen: ProcessMap, proven: Collection[Identity], is_in_doubt: bool) -> None:
        self._seen = seen
        self._proven = proven
        self._is_in_doubt = is_in_doubt

    def not_started_by(self, starters: Sequence[Starter], members: Sequence[Process]) -> set[int]:
        """The members that are older than all of these starters, or whose ancestor among the members is."""
        if self._is_in_doubt:
            return set()
        return self._seen.family.older_than_all(members, [starter.process for starter in starters], self._proven)

    def not_started_by_root(self, candidates: set[int], members: Sequence[Process]) -> set[int]:
        """The candidates that cannot come from any other root process either."""
        seen = self._seen
        orphans = candidates - seen.started_by_root
        if seen.possible_starters:
            orphans &= seen.family.older_than_all(members, seen.possible_starters, self._proven)
        return orphans


def _left_behind_in_trees(seen: ProcessMap, proof: _Proof) -> set[int]:
    """The processes that no claimant of their tree can have started. In an unclaimed tree, that is all of them."""
    left_behind: set[int] = set()
    for tree in seen.trees:
        left_behind |= proof.not_started_by(seen.claims[tree.id], seen.unowned_in(tree))
    return left_behind


def _descendants_of_starters(seen: ProcessMap) -> list[int]:
    """A schedd counts as a starter, since it runs jobs of the scheduler universe itself."""
    return list(seen.ancestor_of)


def _jobs_in_claimed_trees(seen: ProcessMap, left_behind: set[int]) -> list[int]:
    """A job's daemon has init for its parent, but is still in the job's cgroup."""
    jobs: list[int] = []
    for tree in seen.trees:
        if seen.claims[tree.id]:
            jobs += [process.pid for process in seen.unowned_in(tree) if process.pid not in left_behind]
    return jobs


def _strays_in_trees(seen: ProcessMap, proof: _Proof, left_behind: set[int]) -> list[Strays]:
    """What was left behind in a tree is a suspect if root may have started it, and otherwise an orphan."""
    strays = []
    for tree in seen.trees:
        members = seen.unowned_in(tree)
        candidates = [process for process in members if process.pid in left_behind]
        orphan_pids = proof.not_started_by_root({process.pid for process in candidates}, members)
        orphans, suspects = _split(candidates, orphan_pids)
        if orphans and seen.claims[tree.id]:
            strays.append(_group_in_tree(seen.census, Verdict.ORPHAN, tree, _OLDER_THAN_CLAIMANT, orphans))
        elif orphans:
            strays.append(_group_in_tree(seen.census, Verdict.ORPHAN, tree, _UNCLAIMED, orphans))
        if suspects:
            strays.append(_group_in_tree(seen.census, Verdict.SUSPECT, tree, _FROM_ROOT, suspects))
    return strays


def _strays_of_job_accounts(seen: ProcessMap, proof: _Proof) -> list[Strays]:
    """Outside the trees, an orphan can be proven only in HTCondor's service. The others are suspects."""
    strays = []
    for place, members in sorted(seen.of_job_accounts.items()):
        orphan_pids: set[int] = set()
        if _only_starters_run_jobs_in(seen, place):
            below_no_daemon = [process for process in members if process.pid not in seen.below_daemons]
            candidates = proof.not_started_by(seen.starters, below_no_daemon)
            orphan_pids = proof.not_started_by_root(candidates, members)
        orphans, suspects = _split(members, orphan_pids)
        strays += _groups_by_account(seen.census, Verdict.ORPHAN, place, _OLDER_THAN_ALL, orphans)
        strays += _groups_by_account(seen.census, Verdict.SUSPECT, place, _OUTSIDE_JOBS, suspects)
    return strays


def _only_starters_run_jobs_in(seen: ProcessMap, place: str) -> bool:
    """A schedd starts jobs without a starter, and a root process that is not recognised may be a schedd."""
    if place not in seen.services:
        return False
    has_schedd = any(daemon.exe == names.SCHEDD for daemon in seen.services[place])
    has_unknown_root_process = any(process.uid == 0 for process in seen.of_other_accounts.get(place, ()))
    return not has_schedd and not has_unknown_root_process


def _suspects_of_other_accounts(seen: ProcessMap, root_and_condor: set[int]) -> list[Strays]:
    """A user's process in HTCondor's service is reported even if that account is not known to run jobs."""
    strays = []
    for service in sorted(seen.services):
        suspects = []
        for process in seen.of_other_accounts.get(service, ()):
            if process.uid not in root_and_condor and process.pid not in seen.below_daemons:
                suspects.append(process)
        strays += _groups_by_account(seen.census, Verdict.SUSPECT, service, _UNKNOWN_ACCOUNT, suspects)
    return strays


def _verdicts_by_pid(jobs: Sequence[int], strays: Sequence[Strays]) -> dict[int, Verdict]:
    verdicts = dict.fromkeys(jobs, Verdict.JOB)
    for group in strays:
        for process in group.processes:
            verdicts[process.pid] = group.verdict
    return verdicts


def _split(processes: Sequence[Process], orphan_pids: set[int]) -> tuple[list[Process], list[Process]]:
    """The orphans, and the rest."""
    orphans = []
    rest = []
    for process in processes:
        if process.pid in orphan_pids:
            orphans.append(process)
        else:
            rest.append(process)
    return orphans, rest


def _key(census: Census, place: str, oldest: Process) -> str:
    return f"{census.boot_id}:{place}:{oldest.pid}:{oldest.started}"


def _group_in_tree(census: Census, verdict: Verdict, tree: Tree, proof: str, processes: Sequence[Process]) -> Strays:
    ordered = oldest_first(processes)
    return Strays(verdict, _key(census, tree.id, ordered[0]), tree.path, tree, proof, ordered)


def _groups_by_account(
    census: Census, verdict: Verdict, cgroup: str, proof: str, processes: Sequence[Process]
) -> list[Strays]:
    by_uid: dict[int, list[Process]] = {}
    for process in processes:
        by_uid.setdefault(process.uid, []).append(process)
    groups = []
    for members in by_uid.values():
        ordered = oldest_first(members)
        groups.append(Strays(verdict, _key(census, cgroup, ordered[0]), cgroup, None, proof, ordered))
    return groups
