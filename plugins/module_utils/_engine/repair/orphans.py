"""Ends orphans: SIGTERM, a grace period, SIGKILL, and a last look."""

from __future__ import annotations

import contextlib
import signal
import time
from collections.abc import Sequence
from typing import Any

from ..attribute import Strays
from ..deadline import Deadline
from ..describe import describe_strays, strays_in_words
from ..model import Process
from ..observe import procfs
from ..observe.node import Observer
from ..rules.base import Scene
from ..trees import Tree
from . import cgroup_files
from .gate import SignalGate, place_of
from .plan import OrphanOptions, OrphanPlan, key_of, plan_orphans
from .record import record

_KILL_SECONDS = 10
_DYING_SECONDS = 2
_UNKILLABLE = (
    "It has been sent SIGKILL and is stuck in the kernel, usually on a file system that does not answer. "
    "Restore or force-unmount that file system, and it will die. Failing that, drain and reboot."
)
_OUTRAN = "It was still there when the time was up. Run the repair again."


def _await_end(processes: Sequence[Process], seconds: float) -> bool:
    until = time.monotonic() + seconds
    waiting = list(processes)
    while waiting and time.monotonic() < until:
        if procfs.is_alive(waiting[-1]):
            time.sleep(0.01)
        else:
            waiting.pop()
    return not waiting


def _thaw(tree: Tree | None, killed: Sequence[Process]) -> None:
    """The v1 freezer holds even SIGKILL back. Thawing the tree could wake a suspended job, so move the processes."""
    if tree and tree.is_frozen_on_v1:
        for process in filter(procfs.is_same, killed):
            with contextlib.suppress(OSError):
                cgroup_files.write("freezer", tree.base, "cgroup.procs", str(process.pid))


def _kill(gate: SignalGate) -> None:
    if not all(map(gate.is_unclaimed, gate.remaining)):
        # There, a child is known to be an orphan only through its parent, so none may be born unseen.
        gate.send(signal.SIGSTOP)
    before = {process.identity for process in gate.processes}
    for strays, reached in gate.send(signal.SIGKILL):
        _thaw(strays.tree, reached)
    for strays in gate.remaining:
        if any(process.identity not in before for process in strays.processes):
            gate.chase(strays)


def _escalate(gate: SignalGate, grace: float) -> None:
    gate.send(signal.SIGTERM, signal.SIGCONT)
    # Otherwise SIGKILL is next, which judges anyway.
    if gate.unknowns or _await_end(gate.processes, grace) or not all(map(gate.is_unclaimed, gate.remaining)):
        gate.judge_again()
    until = time.monotonic() + _KILL_SECONDS
    for attempt in range(1000):
        if not gate.remaining or (attempt > 1 and time.monotonic() > until):
            return
        doomed = all(process.kill_pending for process in gate.processes) and attempt > 0
        if doomed:
            _await_end(gate.processes, _DYING_SECONDS)
        else:
            _kill(gate)
            _await_end(gate.processes, 0.1)
        gate.judge_again()
        if doomed and all(process.kill_pending for process in gate.processes):
            return


def _entry(scene: Scene, strays: Strays) -> dict[str, Any]:
    described = describe_strays(scene.node, scene.details, strays)
    return {
        "action": "end",
        "key": key_of(strays),
        "summary": strays_in_words(strays, described),
        "cgroup": strays.cgroup,
        "pids": [process.pid for process in strays.processes[:100]],
        "pid_count": len(strays.processes),
        **described,
    }


def _survivor(scene: Scene, strays: Strays) -> dict[str, Any]:
    stuck = all(process.kill_pending for process in strays.processes)
    return {**_entry(scene, strays), "reason": _UNKILLABLE if stuck else _OUTRAN}


def carry_out(observer: Observer, scene: Scene, plan: OrphanPlan, grace: float, check_mode: bool) -> dict[str, Any]:
    repairs = [_entry(scene, strays) for strays in plan.end]
    result: dict[str, Any] = {
        "changed": bool(repairs),
        "repairs": repairs,
        "spared": [{**_entry(scene, strays), "reason": reason} for strays, reason in plan.spared],
        "survivors": [_survivor(scene, strays) for strays in plan.unkillable],
        "refusal": plan.refusal,
        "unknowns": [],
    }
    if check_mode or not repairs:
        return {**result, "repairs": [{**repair, "outcome": "planned"} for repair in repairs]}
    record(Deadline(observer.deadline.seconds), repairs)
    with contextlib.closing(SignalGate(observer, scene, plan.end)) as gate:
        _escalate(gate, grace)
    left = set(map(place_of, gate.remaining))
    for repair, strays in zip(repairs, plan.end):
        signalled = place_of(strays) in gate.signalled
        repair["outcome"] = "survived" if place_of(strays) in left else "done" if signalled else "not needed"
    return {
        **result,
        "changed": bool(gate.signalled),
        "survivors": result["survivors"] + [_survivor(scene, strays) for strays in gate.remaining],
        "unknowns": list(gate.unknowns),
    }


def repair_orphans(observer: Observer, scene: Scene, options: OrphanOptions, check_mode: bool) -> dict[str, Any]:
    return carry_out(observer, scene, plan_orphans(scene, options), options.grace, check_mode)
