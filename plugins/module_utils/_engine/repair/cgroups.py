"""Removes stale job trees, enables controllers, and puts live jobs back into their cgroups."""

from __future__ import annotations

import contextlib
import errno
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ..base.errors import RoostError
from ..base.text import counted, listed
from ..model.node import UNIFIED, Cgroup, Process
from ..model.results import Repair, Repairs, unknown_parts
from ..observe.observer import Observer
from ..ownership.accounts import account_of
from ..ownership.facts import Facts
from ..ownership.jobs import Job
from ..ownership.trees import Tree
from ..system.cgroups import Cgroups
from ..system.clients import System
from ..system.proc import Proc
from .gate import RemovalGate
from .plan import CgroupPlan, stale_key
from .record import record

_Step = tuple[Repair, Callable[[], bool]]

_NOT_RESTORED = (
    "Memory and CPU time used outside stay charged there, and on cgroup v2 daemons that left the job's "
    "process tree cannot be found."
)
_NO_CGROUP = "it has no cgroup to go back to"
_RETURN_PASSES = 5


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


def _steps(system: System, facts: Facts, plan: CgroupPlan, gate: RemovalGate) -> list[_Step]:
    steps: list[_Step] = [(_tree_entry(facts, tree), partial(gate.remove, tree)) for tree in plan.remove]
    for cgroup, controllers in plan.enable:
        entry: Repair = {
            "action": "enable",
            "key": f"enable:{cgroup.path}",
            "summary": f"{listed(controllers)} below {cgroup.path}",
            "cgroup": cgroup.path,
            "proof": "the cgroup is HTCondor's, and a live job below it lacks them",
            "limits": "Running jobs are counted from now on, but only the next jobs get limits.",
        }
        steps.append((entry, partial(_enable, system.cgroups, cgroup, controllers)))
    for job, escaped in plan.return_jobs:
        if job.tree:
            entry = {**_job_entry(job, len(escaped)), "limits": _NOT_RESTORED}
            steps.append((entry, partial(_return_job, system.proc, system.cgroups, job, job.tree, escaped)))
    return steps


def carry_out(observer: Observer, facts: Facts, plan: CgroupPlan, check_mode: bool) -> Repairs:
    gate = RemovalGate(observer, facts)
    steps = _steps(observer.system, facts, plan, gate)
    repairs = [entry for entry, _ in steps]
    spared: list[Repair] = [{**_tree_entry(facts, tree), "reason": reason} for tree, reason in plan.spared]
    spared += [{**_job_entry(job, len(job.processes)), "reason": _NO_CGROUP} for job in plan.homeless]
    if not check_mode:
        record(observer.system.deadline, observer.system.files, repairs, facts.policy.whole_commands)
    survivors: list[Repair] = []
    failures = []
    for entry, act in steps:
        try:
            is_done = not check_mode and not gate.ownership.unknowns and act()
            entry["outcome"] = "planned" if check_mode else "done" if is_done else "not needed"
        except OSError as error:
            busy = error.errno in (errno.EBUSY, errno.ENOENT, errno.ENODEV)
            entry["outcome"] = "survived" if busy else "failed"
            survivors.append({**entry, "reason": f"{error.strerror}. Run the audit to see what is there now."})
            if not busy:
                failures.append(f"could not {entry['action']} {entry['summary']}: {error.strerror}")
    result: Repairs = {
        "changed": any(entry["outcome"] in ("planned", "done") for entry in repairs),
        "repairs": repairs,
        "spared": spared,
        "survivors": survivors,
        "refusal": None,
        "unknowns": unknown_parts(gate.ownership.unknowns),
    }
    if failures:
        raise RoostError(listed(failures), result)
    return result
