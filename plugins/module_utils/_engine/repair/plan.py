"""Decides what the repairs will do. Pure: check mode is this and no more."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from ..base import defaults, names
from ..base.errors import check_at_least
from ..base.kernel_arguments import CONTROLLERS
from ..base.text import counted, duration, printable
from ..model.node import Cgroup, Node, Process
from ..model.policy import Policy
from ..ownership.accounts import account_of, daemon_uids
from ..ownership.attribute import Ownership, Strays, Verdict
from ..ownership.blocked import blocked_trees, reason_to_leave_blocked
from ..ownership.containers import Leftover
from ..ownership.facts import Facts
from ..ownership.jobs import Job
from ..ownership.trees import Tree
from ..rules import cgroups as cgroup_rules
from ..rules import processes as process_rules

NOT_REVIEWED = "it is not among the reviewed findings"
_OVER_MAX_JOBS = "the node is over max_jobs"


@dataclass(frozen=True)
class OrphanOptions:
    grace: float = defaults.GRACE
    max_jobs: int = defaults.MAX_JOBS
    suspects: bool = False
    only_keys: Collection[str] | None = None

    def __post_init__(self) -> None:
        check_at_least(0, grace=self.grace, max_jobs=self.max_jobs)


class CgroupOptions(NamedTuple):
    return_jobs: bool = False
    only_keys: Collection[str] | None = None
    assume_ended: Collection[str] = ()
    """The keys of orphans that a repair before this one would have ended."""
    accept_limits: bool = False


@dataclass
class OrphanPlan:
    end: list[Strays] = field(default_factory=list)
    spared: list[tuple[Strays, str]] = field(default_factory=list)
    unkillable: list[Strays] = field(default_factory=list)
    containers: list[Leftover] = field(default_factory=list)
    spared_containers: list[tuple[Leftover, str]] = field(default_factory=list)
    refusal: str | None = None


@dataclass
class CgroupPlan:
    remove: list[Tree] = field(default_factory=list)
    spared: list[tuple[Tree, str]] = field(default_factory=list)
    unblock: list[tuple[Tree, Job]] = field(default_factory=list)
    left_blocked: list[tuple[Tree, str]] = field(default_factory=list)
    enable: list[tuple[Cgroup, list[str]]] = field(default_factory=list)
    withheld: list[tuple[Cgroup, list[str]]] = field(default_factory=list)
    """Controllers with which memory limits would begin."""
    return_jobs: list[tuple[Job, list[Process]]] = field(default_factory=list)
    homeless: list[Job] = field(default_factory=list)


def key_of(strays: Strays) -> str:
    rule = process_rules.orphan_process if strays.verdict is Verdict.ORPHAN else process_rules.suspect_process
    return printable(rule.key(strays.key))


def container_key(leftover: Leftover) -> str:
    return printable(process_rules.leftover_container.key(leftover.key))


def stale_key(facts: Facts, tree: Tree) -> str:
    return printable(cgroup_rules.stale_cgroup.key(cgroup_rules.stale_subject(facts, tree)))


def blocked_key(facts: Facts, tree: Tree) -> str:
    return printable(cgroup_rules.cgroup_blocked.key(cgroup_rules.stale_subject(facts, tree)))


def could_be_owned(suspects: Strays, node: Node, ownership: Ownership) -> bool:
    """Whether a live job may have started any of them. A job that shows no account yet may have any."""
    processes = node.census.processes
    uid, youngest = suspects.processes[0].uid, suspects.processes[-1].started
    if any(process.started <= youngest for process in ownership.possible_starters):
        return True
    not_users = daemon_uids(node)
    accounts: dict[int, set[int]] = {starter.pid: set() for starter in ownership.starters}
    for pid, ancestor in ownership.ancestor_of.items():
        process = processes[pid]
        if ancestor not in accounts:
            if process.uid == uid and process.started <= youngest:
                return True
        elif process.uid not in not_users:
            accounts[ancestor].add(process.uid)
    return any(
        starter.process.started <= youngest and (uid in accounts[starter.pid] or not accounts[starter.pid])
        for starter in ownership.starters
    )


def _too_young(age: float, policy: Policy) -> str | None:
    return f"it is {duration(age)} old, and min_age is {policy.min_age:g} s" if age < policy.min_age else None


def reason_to_spare(strays: Strays, node: Node, ownership: Ownership, policy: Policy) -> str | None:
    """The reasons that are checked again before every signal."""
    if strays.verdict is Verdict.SUSPECT:
        if strays.tree:
            has_roots = any(process.uid == 0 for process in strays.processes)
            return "root put it there" if has_roots else "a root process could be its starter"
        account = account_of(node, strays.processes[0].uid)
        if not policy.job_only_accounts.match(account):
            return f"{account.name} is not declared job-only"
        if could_be_owned(strays, node, ownership):
            return "a live job could own it"
    return strays.exemption(node, policy)


def is_unkillable(strays: Strays) -> bool:
    """SIGKILL has been sent already. Only the v1 freezer can be made to let it through."""
    frozen = strays.tree is not None and strays.tree.is_frozen_on_v1
    return not frozen and all(process.kill_pending for process in strays.processes)


def blind_spots(facts: Facts) -> bool:
    """Whether an unknown part forbids any repair. Without names, neither exemptions nor job accounts can be told."""
    return bool(facts.ownership.unknowns) or any(unknown.part == "accounts" for unknown in facts.node.unknowns)


def _plan_containers(facts: Facts, options: OrphanOptions, plan: OrphanPlan) -> None:
    for leftover in () if blind_spots(facts) else facts.leftover_containers:
        unreviewed = options.only_keys is not None and container_key(leftover) not in options.only_keys
        reason = (
            leftover.reason_to_spare
            or (NOT_REVIEWED if unreviewed else None)
            or _too_young(facts.node.census.age(leftover.payload.root), facts.policy)
        )
        if reason:
            plan.spared_containers.append((leftover, reason))
        else:
            plan.containers.append(leftover)


def plan_orphans(facts: Facts, options: OrphanOptions) -> OrphanPlan:
    plan = OrphanPlan()
    for strays in () if blind_spots(facts) else facts.ownership.strays:
        if strays.verdict is Verdict.SUSPECT and not options.suspects:
            continue
        reason = (
            reason_to_spare(strays, facts.node, facts.ownership, facts.policy)
            or (NOT_REVIEWED if options.only_keys is not None and key_of(strays) not in options.only_keys else None)
            or _too_young(_age(facts, strays), facts.policy)
        )
        if reason:
            plan.spared.append((strays, reason))
        else:
            (plan.unkillable if is_unkillable(strays) else plan.end).append(strays)
    _plan_containers(facts, options, plan)
    jobs = len(plan.end) + len(plan.containers)
    if jobs > options.max_jobs:
        plan.refusal = (
            f"nothing was ended: the orphans come from {counted(jobs, 'job')}, and max_jobs is "
            f"{options.max_jobs}. Review the audit, then raise it."
        )
        plan.spared += [(strays, _OVER_MAX_JOBS) for strays in plan.end]
        plan.spared_containers += [(leftover, _OVER_MAX_JOBS) for leftover in plan.containers]
        plan.end, plan.containers = [], []
    return plan


def _age(facts: Facts, strays: Strays) -> float:
    census = facts.node.census
    age = census.age(strays.processes[0])
    # A process that forks and exits all the time is always young, but its cgroup is not.
    unclaimed = strays.tree and not facts.ownership.claims[strays.tree.id]
    return max(age, _tree_age(facts, strays.tree)) if strays.tree and unclaimed else age


def _tree_age(facts: Facts, tree: Tree) -> float:
    return max(0.0, facts.node.census.now - max(cgroup.modified for cgroup in tree.cgroups))


def _reason_to_keep(facts: Facts, tree: Tree, key: str, options: CgroupOptions, emptied: Collection[str]) -> str | None:
    owners = [account_of(facts.node, cgroup.owner) for cgroup in tree.cgroups if cgroup.owner]
    unreviewed = options.only_keys is not None and key not in options.only_keys
    return (
        facts.policy.exemption(owners, [tree.path])
        or (NOT_REVIEWED if unreviewed else None)
        or ("it still holds processes" if tree.is_populated and tree.id not in emptied else None)
        or _too_young(_tree_age(facts, tree), facts.policy)
    )


def _plan_trees(facts: Facts, options: CgroupOptions, plan: CgroupPlan) -> None:
    in_trees = [(one.tree.id, key_of(one) in options.assume_ended) for one in facts.ownership.strays if one.tree]
    emptied = {tree for tree, ended in in_trees if ended} - {tree for tree, ended in in_trees if not ended}
    for tree in facts.ownership.stale_trees:
        reason = _reason_to_keep(facts, tree, stale_key(facts, tree), options, emptied)
        if reason:
            plan.spared.append((tree, reason))
        else:
            plan.remove.append(tree)
    for tree, job in blocked_trees(facts):
        claimants = facts.ownership.claims[tree.id]
        if not claimants:
            continue
        if job is None or claimants != (job.starter,):
            plan.left_blocked.append((tree, "its starter's job may still enter it"))
            continue
        reason = reason_to_leave_blocked(facts, tree)
        reason = reason or _reason_to_keep(facts, tree, blocked_key(facts, tree), options, emptied)
        if reason:
            plan.left_blocked.append((tree, reason))
        else:
            plan.unblock.append((tree, job))


def _is_condors(cgroup: Cgroup, facts: Facts) -> bool:
    """HTCondor made it, or it is the service's cgroup and systemd has delegated that."""
    unit = facts.node.unit
    if unit and cgroup.path == unit.loaded.get("ControlGroup"):
        return unit.loaded.get("Delegate") == "yes"
    return not (cgroup.path == "/" or cgroup.by_systemd or cgroup.name.endswith(".slice") or names.is_unit(cgroup.name))


def _controllers_to_enable(facts: Facts) -> list[tuple[Cgroup, list[str]]]:
    enabled: dict[str, list[str]] = {}
    steps = []
    for cgroup, missing in cgroup_rules.controller_gaps(facts):
        available = cgroup.words("cgroup.controllers") + enabled.get(cgroup.parent, [])
        wanted = [name for name in CONTROLLERS if name in missing and name in available]
        # The kernel would turn a cgroup that holds processes into a threaded domain, which takes no job.
        if wanted and not cgroup.pids and _is_condors(cgroup, facts):
            enabled[cgroup.path] = wanted
            steps.append((cgroup, wanted))
    return steps


def plan_cgroups(facts: Facts, options: CgroupOptions) -> CgroupPlan:
    plan = CgroupPlan()
    if blind_spots(facts):
        return plan

    def is_reviewed(key: str) -> bool:
        return options.only_keys is None or printable(key) in options.only_keys

    _plan_trees(facts, options, plan)
    controllers = [
        (cgroup, wanted)
        for cgroup, wanted in _controllers_to_enable(facts)
        if any(is_reviewed(cgroup_rules.controller_missing.key(level)) for level in names.lineage(cgroup.path))
    ]
    if cgroup_rules.would_start_memory_limits(facts) and not options.accept_limits:
        plan.withheld = controllers
    else:
        plan.enable = controllers
    for job in facts.jobs if options.return_jobs else ():
        escaped = process_rules.escaped_processes(facts, job)
        key = process_rules.job_outside_cgroup.key(process_rules.identity(facts, job.starter.process))
        if escaped and is_reviewed(key):
            if job.tree and facts.ownership.claims[job.tree.id] == (job.starter,):
                plan.return_jobs.append((job, escaped))
            else:
                plan.homeless.append(job)
    return plan
