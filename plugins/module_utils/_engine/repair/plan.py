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
    would_start_limits: list[tuple[Cgroup, list[str]]] = field(default_factory=list)
    """Controllers with which memory limits would begin."""
    return_jobs: list[tuple[Job, list[Process]]] = field(default_factory=list)
    jobs_without_cgroup: list[Job] = field(default_factory=list)


def key_of(strays: Strays) -> str:
    if strays.verdict is Verdict.ORPHAN:
        return printable(process_rules.orphan_process.key(strays.key))
    return printable(process_rules.suspect_process.key(strays.key))


def container_key(leftover: Leftover) -> str:
    return printable(process_rules.leftover_container.key(leftover.key))


def stale_key(facts: Facts, tree: Tree) -> str:
    return printable(cgroup_rules.stale_cgroup.key(cgroup_rules.stale_subject(facts, tree)))


def blocked_key(facts: Facts, tree: Tree) -> str:
    return printable(cgroup_rules.cgroup_blocked.key(cgroup_rules.stale_subject(facts, tree)))


def _accounts_by_starter(node: Node, ownership: Ownership) -> dict[int, set[int]]:
    """By each starter's pid, the uids of its descendants, without root and condor."""
    root_and_condor = daemon_uids(node)
    accounts: dict[int, set[int]] = {starter.pid: set() for starter in ownership.starters}
    for pid, ancestor in ownership.ancestor_of.items():
        uid = node.census.processes[pid].uid
        if ancestor in accounts and uid not in root_and_condor:
            accounts[ancestor].add(uid)
    return accounts


def _below_schedds(node: Node, ownership: Ownership) -> list[Process]:
    """The descendants of a schedd that have no starter between."""
    starters = {starter.pid for starter in ownership.starters}
    return [node.census.processes[pid] for pid, ancestor in ownership.ancestor_of.items() if ancestor not in starters]


def could_be_owned(suspects: Strays, node: Node, ownership: Ownership) -> bool:
    """Whether a live job may have started any of them. A job that shows no account yet may have any."""
    uid = suspects.processes[0].uid
    youngest = suspects.processes[-1].started
    if any(process.started <= youngest for process in ownership.possible_starters):
        return True
    for process in _below_schedds(node, ownership):
        if process.uid == uid and process.started <= youngest:
            return True
    accounts = _accounts_by_starter(node, ownership)
    for starter in ownership.starters:
        may_run_as_them = uid in accounts[starter.pid] or not accounts[starter.pid]
        if may_run_as_them and starter.process.started <= youngest:
            return True
    return False


def _too_young(age: float, policy: Policy) -> str | None:
    if age < policy.min_age:
        return f"it is {duration(age)} old, and min_age is {policy.min_age:g} s"
    return None


def _is_reviewed(key: str, only_keys: Collection[str] | None) -> bool:
    return only_keys is None or key in only_keys


def _reason_to_spare_suspects(suspects: Strays, node: Node, ownership: Ownership, policy: Policy) -> str | None:
    if suspects.tree:
        if any(process.uid == 0 for process in suspects.processes):
            return "root put it there"
        return "a root process could be its starter"
    account = account_of(node, suspects.processes[0].uid)
    if not policy.job_only_accounts.match(account):
        return f"{account.name} is not declared job-only"
    if could_be_owned(suspects, node, ownership):
        return "a live job could own it"
    return None


def reason_to_spare(strays: Strays, node: Node, ownership: Ownership, policy: Policy) -> str | None:
    """The reasons that are checked again before every signal."""
    if strays.verdict is Verdict.SUSPECT:
        reason = _reason_to_spare_suspects(strays, node, ownership, policy)
        if reason:
            return reason
    return strays.exemption(node, policy)


def is_unkillable(strays: Strays) -> bool:
    """Whether SIGKILL has been sent already, and a repair can do no more."""
    if strays.tree and strays.tree.is_frozen_on_v1:
        return False  # The freezer holds the signal back, and the repair can thaw them.
    return all(process.kill_pending for process in strays.processes)


def forbids_repairs(facts: Facts) -> bool:
    """Whether an unknown part forbids any repair. Without names, neither exemptions nor job accounts can be told."""
    return bool(facts.ownership.unknowns or facts.node.unread_accounts)


def _reason_to_leave_strays(facts: Facts, strays: Strays, options: OrphanOptions) -> str | None:
    reason = reason_to_spare(strays, facts.node, facts.ownership, facts.policy)
    if reason:
        return reason
    if not _is_reviewed(key_of(strays), options.only_keys):
        return NOT_REVIEWED
    return _too_young(_age(facts, strays), facts.policy)


def _reason_to_leave_container(facts: Facts, leftover: Leftover, options: OrphanOptions) -> str | None:
    if leftover.reason_to_spare:
        return leftover.reason_to_spare
    if not _is_reviewed(container_key(leftover), options.only_keys):
        return NOT_REVIEWED
    return _too_young(facts.node.census.age(leftover.payload.root), facts.policy)


def _plan_strays(facts: Facts, options: OrphanOptions, plan: OrphanPlan) -> None:
    for strays in facts.ownership.strays:
        if strays.verdict is Verdict.SUSPECT and not options.suspects:
            continue
        reason = _reason_to_leave_strays(facts, strays, options)
        if reason:
            plan.spared.append((strays, reason))
        elif is_unkillable(strays):
            plan.unkillable.append(strays)
        else:
            plan.end.append(strays)


def _plan_containers(facts: Facts, options: OrphanOptions, plan: OrphanPlan) -> None:
    for leftover in facts.leftover_containers:
        reason = _reason_to_leave_container(facts, leftover, options)
        if reason:
            plan.spared_containers.append((leftover, reason))
        else:
            plan.containers.append(leftover)


def _refuse_all(plan: OrphanPlan, jobs: int, max_jobs: int) -> None:
    plan.refusal = (
        f"nothing was ended: the orphans come from {counted(jobs, 'job')}, and max_jobs is "
        f"{max_jobs}. Review the audit, then raise it."
    )
    for strays in plan.end:
        plan.spared.append((strays, _OVER_MAX_JOBS))
    for leftover in plan.containers:
        plan.spared_containers.append((leftover, _OVER_MAX_JOBS))
    plan.end = []
    plan.containers = []


def plan_orphans(facts: Facts, options: OrphanOptions) -> OrphanPlan:
    plan = OrphanPlan()
    if not forbids_repairs(facts):
        _plan_strays(facts, options, plan)
        _plan_containers(facts, options, plan)
    jobs = len(plan.end) + len(plan.containers)
    if jobs > options.max_jobs:
        _refuse_all(plan, jobs, options.max_jobs)
    return plan


def _age(facts: Facts, strays: Strays) -> float:
    age = facts.node.census.age(strays.processes[0])
    if strays.tree and not facts.ownership.claims[strays.tree.id]:
        # A process that forks and exits all the time is always young, but its cgroup is not.
        return max(age, _tree_age(facts, strays.tree))
    return age


def _tree_age(facts: Facts, tree: Tree) -> float:
    return max(0.0, facts.node.census.now - max(cgroup.modified for cgroup in tree.cgroups))


def _reason_to_keep(facts: Facts, tree: Tree, key: str, options: CgroupOptions, emptied: Collection[str]) -> str | None:
    owners = [account_of(facts.node, cgroup.owner) for cgroup in tree.cgroups if cgroup.owner]
    exemption = facts.policy.exemption(owners, [tree.path])
    if exemption:
        return exemption
    if not _is_reviewed(key, options.only_keys):
        return NOT_REVIEWED
    if tree.is_populated and tree.id not in emptied:
        return "it still holds processes"
    return _too_young(_tree_age(facts, tree), facts.policy)


def _emptied_trees(facts: Facts, ended_keys: Collection[str]) -> set[str]:
    """The ids of the trees in which the repair before this one would have ended every stray."""
    with_ended = set()
    with_others = set()
    for strays in facts.ownership.strays:
        if strays.tree is None:
            continue
        if key_of(strays) in ended_keys:
            with_ended.add(strays.tree.id)
        else:
            with_others.add(strays.tree.id)
    return with_ended - with_others


def _plan_stale_trees(facts: Facts, options: CgroupOptions, emptied: Collection[str], plan: CgroupPlan) -> None:
    for tree in facts.ownership.stale_trees:
        reason = _reason_to_keep(facts, tree, stale_key(facts, tree), options, emptied)
        if reason:
            plan.spared.append((tree, reason))
        else:
            plan.remove.append(tree)


def _plan_blocked_trees(facts: Facts, options: CgroupOptions, emptied: Collection[str], plan: CgroupPlan) -> None:
    for tree, job in blocked_trees(facts):
        claimants = facts.ownership.claims[tree.id]
        if not claimants:
            continue  # It is stale, and is planned as such.
        if job is None or claimants != (job.starter,):
            plan.left_blocked.append((tree, "its starter's job may still enter it"))
            continue
        reason = reason_to_leave_blocked(facts, tree)
        if reason is None:
            reason = _reason_to_keep(facts, tree, blocked_key(facts, tree), options, emptied)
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


def _is_gap_reviewed(cgroup: Cgroup, options: CgroupOptions) -> bool:
    """The finding may name any cgroup above it."""
    for level in names.lineage(cgroup.path):
        if _is_reviewed(printable(cgroup_rules.controller_missing.key(level)), options.only_keys):
            return True
    return False


def _plan_controllers(facts: Facts, options: CgroupOptions, plan: CgroupPlan) -> None:
    reviewed = []
    for cgroup, controllers in _controllers_to_enable(facts):
        if _is_gap_reviewed(cgroup, options):
            reviewed.append((cgroup, controllers))
    if cgroup_rules.would_start_memory_limits(facts) and not options.accept_limits:
        plan.would_start_limits = reviewed
    else:
        plan.enable = reviewed


def _plan_returns(facts: Facts, options: CgroupOptions, plan: CgroupPlan) -> None:
    for job in facts.jobs:
        escaped = process_rules.escaped_processes(facts, job)
        key = process_rules.job_outside_cgroup.key(process_rules.identity(facts, job.starter.process))
        if not escaped or not _is_reviewed(printable(key), options.only_keys):
            continue
        if job.tree and facts.ownership.claims[job.tree.id] == (job.starter,):
            plan.return_jobs.append((job, escaped))
        else:
            plan.jobs_without_cgroup.append(job)


def plan_cgroups(facts: Facts, options: CgroupOptions) -> CgroupPlan:
    plan = CgroupPlan()
    if forbids_repairs(facts):
        return plan
    emptied = _emptied_trees(facts, options.assume_ended)
    _plan_stale_trees(facts, options, emptied, plan)
    _plan_blocked_trees(facts, options, emptied, plan)
    _plan_controllers(facts, options, plan)
    if options.return_jobs:
        _plan_returns(facts, options, plan)
    return plan
