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
                    for cgroup in (cgroup for cgroup in tree.cgroups if cgroup.path == tree.path):
                        cgroups.write(cgroup.hierarchy, cgroup.path, f"{tree.leaf}cgroup.procs", str(process.pid))
                    moved.add(process.pid)
        children = (one for one in proc.living() if one.ppid in moved and one.pid not in moved)
        waiting = [one for one in children if _is_outside(proc.cgroups(one.pid), tree)]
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
    steps: list[_Step] = [(_tree_entry(facts, tree), partial(gate.remove, tree)) for tree in plan.remove]
    for tree, job in plan.unblock:
        steps.append(({**_blocked_entry(facts, tree), "limits": _STAYS_OUTSIDE}, partial(gate.unblock, tree, job)))
    for cgroup, controllers in plan.enable:
        steps.append((_controllers_entry(cgroup, controllers), partial(_enable, system.cgroups, cgroup, controllers)))
    for job, escaped in plan.return_jobs:
        if job.tree:
            entry: Repair = {**_job_entry(job, len(escaped)), "limits": _NOT_RESTORED}
            steps.append((entry, partial(_return_job, system.proc, system.cgroups, job, job.tree, escaped)))
    return steps


def _spared(system: System, facts: Facts, plan: CgroupPlan) -> list[Repair]:
    spared: list[Repair] = [{**_tree_entry(facts, tree), "reason": reason} for tree, reason in plan.spared]
    for tree, reason in plan.left_blocked:
        spared.append({**_blocked_entry(facts, tree), "proof": "it takes no process", "reason": reason})
    if plan.withheld:
        reason = _STARTS_LIMITS.format(jobs_over_request(facts, system.proc))
        spared += [{**_controllers_entry(cgroup, wanted), "reason": reason} for cgroup, wanted in plan.withheld]
    spared += [{**_job_entry(job, len(job.processes)), "reason": _NO_CGROUP} for job in plan.homeless]
    return spared


def _attempt(act: Callable[[], bool], patient_until: float) -> bool:
    """A cgroup stays busy for a moment after its last process has left the list of them."""
    while True:
        try:
            return act()
        except OSError as error:
            if error.errno != errno.EBUSY or clock.monotonic() >= patient_until:
                raise
        clock.sleep(0.05)


def _make(steps: Sequence[_Step], gate: RemovalGate) -> list[Repair]:
    """Gives each entry its outcome, and returns those that failed."""
    failures: list[Repair] = []
    patient_until = clock.monotonic() + _DYING_SECONDS
    for entry, act in steps:
        try:
            is_done = not gate.ownership.unknowns and _attempt(act, patient_until)
            entry["outcome"] = "done" if is_done else "not needed"
        except OSError as error:
            entry["outcome"] = "survived" if error.errno == errno.EBUSY else "failed"
            failures.append({**entry, "reason": f"{error.strerror}. Run the audit to see what is there now."})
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
