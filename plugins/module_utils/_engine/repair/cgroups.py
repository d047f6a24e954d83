"""Removes stale job trees, enables controllers, and puts live jobs back into their cgroups."""

from __future__ import annotations

import errno
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ..accounts import account_of
from ..deadline import Deadline
from ..errors import RoostError
from ..jobs import Job
from ..model import UNIFIED, Cgroup, Process
from ..observe import procfs
from ..observe.node import Observer
from ..rules.base import Scene
from ..text import counted, listed
from ..trees import Tree
from . import cgroup_files
from .gate import RemovalGate
from .plan import CgroupOptions, CgroupPlan, plan_cgroups, stale_key
from .record import record

_NOT_RESTORED = (
    "Memory and CPU time used outside stay charged there, and on cgroup v2 daemons that left the job's "
    "process tree cannot be found."
)
_RETURN_PASSES = 5


def _enable(cgroup: Cgroup, controllers: Sequence[str]) -> bool:
    cgroup_files.write(UNIFIED, cgroup.path, "cgroup.subtree_control", " ".join(f"+{name}" for name in controllers))
    return True


def _return_job(job: Job, tree: Tree, escaped: Sequence[Process]) -> bool:
    """The kernel takes a pid here, not a pidfd, so each process is checked just before its move."""
    moved: set[int] = set()
    waiting = list(escaped)
    for _ in range(_RETURN_PASSES):
        for process in waiting:
            if not procfs.is_same(job.starter.process):
                return bool(moved)
            if procfs.is_same(process):
                try:
                    for cgroup in tree.cgroups:
                        if cgroup.path == tree.path:
                            cgroup_files.write(
                                cgroup.hierarchy, cgroup.path, f"{tree.leaf}cgroup.procs", str(process.pid)
                            )
                except ProcessLookupError:
                    continue
                moved.add(process.pid)
        waiting = _children_left_behind(moved, tree)
        if not waiting:
            break
    return bool(moved)


def _children_left_behind(moved: set[int], tree: Tree) -> list[Process]:
    processes = filter(None, map(procfs.read_process, procfs.list_pids()))
    children = (
        process for process in processes if process.ppid in moved and process.pid not in moved and not process.ended
    )
    return [
        child
        for child in children
        if not procfs.read_cgroups(child.pid).get(tree.main.hierarchy, tree.path).startswith(tree.path)
    ]


def _tree_entry(scene: Scene, tree: Tree) -> dict[str, Any]:
    return {
        "action": "remove",
        "key": stale_key(scene, tree),
        "summary": f"the stale cgroup {tree.path}",
        "cgroup": tree.path,
        "slot": tree.slot,
        "user": account_of(scene.node, tree.main.owner).name if tree.main.owner else None,
        "proof": "no starter claims it",
    }


def _job_entry(job: Job, count: int) -> dict[str, Any]:
    return {
        "action": "return",
        "key": f"return:{job.starter.pid}:{job.starter.process.started}",
        "summary": f"{counted(count, 'process')} of {job.label}",
        "cgroup": job.tree.path if job.tree else None,
        "job": job.id,
        "user": job.user,
        "proof": f"they belong to starter {job.starter.pid}",
    }


def _steps(scene: Scene, plan: CgroupPlan, gate: RemovalGate) -> list[tuple[dict[str, Any], Callable[[], bool]]]:
    steps: list[tuple[dict[str, Any], Callable[[], bool]]] = [
        (_tree_entry(scene, tree), partial(gate.remove, tree)) for tree in plan.remove
    ]
    for cgroup, controllers in plan.enable:
        entry = {
            "action": "enable",
            "key": f"enable:{cgroup.path}",
            "summary": f"{listed(controllers)} below {cgroup.path}",
            "cgroup": cgroup.path,
            "proof": "the cgroup is HTCondor's, and a live job below it lacks them",
            "limits": "Running jobs are counted from now on, but only the next jobs get limits.",
        }
        steps.append((entry, partial(_enable, cgroup, controllers)))
    for job, escaped in plan.return_jobs:
        if job.tree:
            entry = {**_job_entry(job, len(escaped)), "limits": _NOT_RESTORED}
            steps.append((entry, partial(_return_job, job, job.tree, escaped)))
    return steps


def carry_out(observer: Observer, scene: Scene, plan: CgroupPlan, check_mode: bool) -> dict[str, Any]:
    gate = RemovalGate(observer, scene)
    steps = _steps(scene, plan, gate)
    repairs = [entry for entry, _ in steps]
    spared = [{**_tree_entry(scene, tree), "reason": reason} for tree, reason in plan.spared]
    spared += [
        {**_job_entry(job, len(job.processes)), "reason": "it has no cgroup to go back to"} for job in plan.homeless
    ]
    if not check_mode:
        record(Deadline(observer.deadline.seconds), repairs)
    survivors = []
    failures = []
    for entry, act in steps:
        try:
            entry["outcome"] = (
                "planned" if check_mode else "done" if not gate.ownership.unknowns and act() else "not needed"
            )
        except OSError as error:
            busy = error.errno in (errno.EBUSY, errno.ENOENT, errno.ENODEV)
            entry["outcome"] = "survived" if busy else "failed"
            survivors.append({**entry, "reason": f"{error.strerror}. Run the audit to see what is there now."})
            if not busy:
                failures.append(f"could not {entry['action']} {entry['summary']}: {error.strerror}")
    result = {
        "changed": any(entry["outcome"] in ("planned", "done") for entry in repairs),
        "repairs": repairs,
        "spared": spared,
        "survivors": survivors,
        "refusal": None,
        "unknowns": list(gate.ownership.unknowns),
    }
    if failures:
        raise RoostError(listed(failures), result)
    return result


def repair_cgroups(observer: Observer, scene: Scene, options: CgroupOptions, check_mode: bool) -> dict[str, Any]:
    return carry_out(observer, scene, plan_cgroups(scene, options), check_mode)
