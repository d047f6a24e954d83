"""Removes stale job trees, unblocks claimed ones, enables controllers, and puts live jobs back into their cgroups."""

from __future__ import annotations

import contextlib
import errno
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ..base.text import counted, listed
from ..model.node import UNIFIED, Cgroup, Process
from ..model.results import Repair, Repairs, unknown_parts
from ..observe.memory import jobs_over_request
from ..observe.observer import Observer
from ..ownership.accounts import account_of
from ..ownership.facts import Facts
from ..ownership.jobs import Job
from ..ownership.trees import Tree
from ..system import clock
from ..system.cgroups import Cgroups
from ..system.clients import System
from ..system.proc import Proc
from .gate import RemovalGate
from .plan import CgroupPlan, blocked_key, stale_key
from .record import record

_Step = tuple[Repair, Callable[[], bool]]
"""A repair's entry in the result, and what makes the repair and says whether it has changed anything."""

_NOT_RESTORED = (
    "Memory and CPU time used outside stay charged there, and on cgroup v2 daemons that left the job's "
    "process tree cannot be found."
)
_NO_CGROUP = "it has no cgroup to go back to"
_STAYS_OUTSIDE = "The running job stays outside, without limits. The slot's next job gets a cgroup."
_STARTS_LIMITS = "memory limits would begin that are not in force, and {}. roost_accept_limits: true accepts that"
_RETURN_PASSES = 5
_DYING_SECONDS = 1


def _enable(cgroups: Cgroups, cgroup: Cgroup, controllers: Sequence[str]) -> bool:
    cgroups.write(UNIFIED, cgroup.path, "cgroup.subtree_control", " ".join(f"+{name}" for name in controllers))
    return True


def _is_outside(paths: Mapping[str, str], tree: Tree) -> bool:
    return any(not paths.get(cgroup.hierarchy, tree.path).startswith(tree.path) for cgroup in tree.cgroups)


def _move_into(cgroups: Cgroups, tree: Tree, pid: int) -> None:
    for cgroup in tree.cgroups:
        if cgroup.path == tree.path:
            cgroups.write(cgroup.hierarchy, cgroup.path, f"{tree.leaf}cgroup.procs", str(pid))


def _children_outside(proc: Proc, tree: Tree, moved: set[int]) -> list[Process]:
    """Those that were born before their parent had been moved."""
    children = []
    for process in proc.living():
        if process.ppid in moved and process.pid not in moved and _is_outside(proc.cgroups(process.pid), tree):
            children.append(process)
    return children


def _return_job(proc: Proc, cgroups: Cgroups, job: Job, tree: Tree, escaped: Sequence[Process]) -> bool:
    """The kernel takes a pid here, not a pidfd, so each process is checked just before its move."""
    moved: set[int] = set()
    waiting = list(escaped)
    for _ in range(_RETURN_PASSES):
        for process in waiting:
            if not proc.is_same(job.starter.process):
                return bool(moved)
            if proc.is_same(process):
                with contextlib.suppress(ProcessLookupError):
                    _move_into(cgroups, tree, process.pid)
                    moved.add(process.pid)
        waiting = _children_outside(proc, tree, moved)
        if not waiting:
            break
    return bool(moved)


def _tree_entry(facts: Facts, tree: Tree) -> Repair:
    return {
        "action": "remove",
        "key": stale_key(facts, tree),
        "summary": f"the stale cgroup {tree.path}",
        "cgroup": tree.path,
        "slot": tree.slot,
        "user": account_of(facts.node, tree.main.owner).name if tree.main.owner else None,
        "proof": "no starter claims it",
    }


def _job_entry(job: Job, count: int) -> Repair:
    return {
        "action": "return",
        "key": f"return:{job.starter.pid}:{job.starter.process.started}",
        "summary": f"{counted(count, 'process')} of {job.label}",
        "cgroup": job.tree.path if job.tree else None,
        "job": job.id,
        "user": job.user,
        "proof": f"they belong to starter {job.starter.pid}",
    }


def _blocked_entry(facts: Facts, tree: Tree) -> Repair:
    return {
        **_tree_entry(facts, tree),
        "key": blocked_key(facts, tree),
        "summary": f"the sub-cgroups that block {tree.path}",
        "proof": "it is empty and older than its starter, whose job has failed to enter it",
    }


def _controllers_entry(cgroup: Cgroup, controllers: Sequence[str]) -> Repair:
    return {
        "action": "enable",
        "key": f"enable:{cgroup.path}",
        "summary": f"{listed(controllers)} below {cgroup.path}",
        "cgroup": cgroup.path,
        "proof": "the cgroup is HTCondor's, and a live job below it lacks them",
        "limits": "Running jobs are counted from now on, but only the next jobs get limits.",
    }


def _steps(system: System, facts: Facts, plan: CgroupPlan, gate: RemovalGate) -> list[_Step]:
    steps: list[_Step] = []
    for tree in plan.remove:
        steps.append((_tree_entry(facts, tree), partial(gate.remove, tree)))
    for tree, job in plan.unblock:
        entry: Repair = {**_blocked_entry(facts, tree), "limits": _STAYS_OUTSIDE}
        steps.append((entry, partial(gate.unblock, tree, job)))
    for cgroup, controllers in plan.enable:
        steps.append((_controllers_entry(cgroup, controllers), partial(_enable, system.cgroups, cgroup, controllers)))
    for job, escaped in plan.return_jobs:
        if job.tree:
            entry = {**_job_entry(job, len(escaped)), "limits": _NOT_RESTORED}
            steps.append((entry, partial(_return_job, system.proc, system.cgroups, job, job.tree, escaped)))
    return steps


def _spared(system: System, facts: Facts, plan: CgroupPlan) -> list[Repair]:
    spared: list[Repair] = []
    for tree, reason in plan.spared:
        spared.append({**_tree_entry(facts, tree), "reason": reason})
    for tree, reason in plan.left_blocked:
        spared.append({**_blocked_entry(facts, tree), "proof": "it takes no process", "reason": reason})
    if plan.would_start_limits:
        reason = _STARTS_LIMITS.format(jobs_over_request(facts, system.proc))
        for cgroup, controllers in plan.would_start_limits:
            spared.append({**_controllers_entry(cgroup, controllers), "reason": reason})
    for job in plan.jobs_without_cgroup:
        spared.append({**_job_entry(job, len(job.processes)), "reason": _NO_CGROUP})
    return spared


def _attempt(act: Callable[[], bool], retry_until: float) -> bool:
    """A cgroup stays busy for a moment after its last process has left the list of them."""
    while True:
        try:
            return act()
        except OSError as error:
            if error.errno != errno.EBUSY or clock.monotonic() >= retry_until:
                raise
        clock.sleep(0.05)


def _make(steps: Sequence[_Step], gate: RemovalGate) -> list[Repair]:
    """Gives each entry its outcome, and returns those that failed."""
    failures: list[Repair] = []
    retry_until = clock.monotonic() + _DYING_SECONDS
    for entry, act in steps:
        if gate.ownership.unknowns:
            entry["outcome"] = "not needed"
            continue
        try:
            has_acted = _attempt(act, retry_until)
        except OSError as error:
            entry["outcome"] = "survived" if error.errno == errno.EBUSY else "failed"
            failures.append({**entry, "reason": f"{error.strerror}. Run the audit to see what is there now."})
        else:
            entry["outcome"] = "done" if has_acted else "not needed"
    return failures


def carry_out(observer: Observer, facts: Facts, plan: CgroupPlan, check_mode: bool) -> Repairs:
    gate = RemovalGate(observer, facts)
    steps = _steps(observer.system, facts, plan, gate)
    repairs = [entry for entry, _ in steps]
    failures: list[Repair] = []
    if check_mode:
        for entry in repairs:
            entry["outcome"] = "planned"
    else:
        record(observer.system.deadline, observer.system.files, repairs, facts.policy.whole_commands)
        failures = _make(steps, gate)
    return {
        "changed": any(entry["outcome"] in ("planned", "done") for entry in repairs),
        "repairs": repairs,
        "spared": _spared(observer.system, facts, plan),
        "survivors": failures,
        "refusal": None,
        "unknowns": unknown_parts(gate.ownership.unknowns),
    }
