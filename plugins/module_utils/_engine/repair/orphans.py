"""Ends orphans: SIGTERM, a grace period, SIGKILL, and a last look."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from signal import SIGCONT, SIGKILL, SIGSTOP, SIGTERM
from typing import cast

from ..model.node import Process
from ..model.results import Repair, Repairs, unknown_parts
from ..observe.observer import Observer
from ..ownership.attribute import Strays
from ..ownership.describe import describe_strays, strays_in_words
from ..ownership.facts import Facts
from ..ownership.trees import Tree
from ..system import clock
from ..system.cgroups import Cgroups
from ..system.clients import System
from ..system.proc import Proc
from .gate import SignalGate, place_of
from .plan import OrphanPlan, key_of
from .record import record

_KILL_SECONDS = 10
_DYING_SECONDS = 2
_UNKILLABLE = (
    "It has been sent SIGKILL and is stuck in the kernel, usually on a file system that does not answer. "
    "Restore or force-unmount that file system, and it will die. Failing that, drain and reboot."
)
_OUTRAN = "It was still there when the time was up. Run the repair again."


def await_end(proc: Proc, processes: Sequence[Process], seconds: float) -> bool:
    until = clock.monotonic() + seconds
    waiting = list(processes)
    while waiting and clock.monotonic() < until:
        if proc.is_alive(waiting[-1]):
            clock.sleep(0.01)
        else:
            waiting.pop()
    return not waiting


def _thaw(proc: Proc, cgroups: Cgroups, tree: Tree | None, killed: Sequence[Process]) -> None:
    """The v1 freezer holds even SIGKILL back. Thawing the tree could wake a suspended job, so move the processes."""
    if tree and tree.is_frozen_on_v1:
        for process in filter(proc.is_same, killed):
            with contextlib.suppress(OSError):
                cgroups.write("freezer", tree.base, "cgroup.procs", str(process.pid))


def _kill(system: System, gate: SignalGate) -> None:
    if not all(map(gate.is_unclaimed, gate.remaining)):
        # There, a child is known to be an orphan only through its parent, so none may be born unseen.
        gate.send(SIGSTOP)
    before = {process.identity for process in gate.processes}
    for strays, reached in gate.send(SIGKILL):
        _thaw(system.proc, system.cgroups, strays.tree, reached)
    for strays in gate.remaining:
        if any(process.identity not in before for process in strays.processes):
            gate.chase(strays)


def _escalate(system: System, gate: SignalGate, grace: float) -> None:
    gate.send(SIGTERM, SIGCONT)
    is_over = gate.unknowns or await_end(system.proc, gate.processes, grace)
    # Otherwise SIGKILL is next, which judges anyway.
    if is_over or not all(map(gate.is_unclaimed, gate.remaining)):
        gate.judge_again()
    until = clock.monotonic() + _KILL_SECONDS
    for attempt in range(1000):
        if not gate.remaining or (attempt > 1 and clock.monotonic() > until):
            return
        doomed = all(process.kill_pending for process in gate.processes) and attempt > 0
        if doomed:
            await_end(system.proc, gate.processes, _DYING_SECONDS)
        else:
            _kill(system, gate)
            await_end(system.proc, gate.processes, 0.1)
        gate.judge_again()
        if doomed and all(process.kill_pending for process in gate.processes):
            return


def _entry(facts: Facts, strays: Strays) -> Repair:
    described = describe_strays(facts.node, facts.details, strays)
    entry: Repair = {
        "action": "end",
        "key": key_of(strays),
        "summary": strays_in_words(strays, described),
        "cgroup": strays.cgroup,
        "pids": [process.pid for process in strays.processes[:100]],
        "pid_count": len(strays.processes),
    }
    return cast(Repair, {**entry, **described})


def _survivor(facts: Facts, strays: Strays) -> Repair:
    stuck = all(process.kill_pending for process in strays.processes)
    return {**_entry(facts, strays), "reason": _UNKILLABLE if stuck else _OUTRAN}


def carry_out(observer: Observer, facts: Facts, plan: OrphanPlan, grace: float, check_mode: bool) -> Repairs:
    repairs = [_entry(facts, strays) for strays in plan.end]
    result: Repairs = {
        "repairs": [{**repair, "outcome": "planned"} for repair in repairs],
        "spared": [{**_entry(facts, strays), "reason": reason} for strays, reason in plan.spared],
        "survivors": [_survivor(facts, strays) for strays in plan.unkillable],
        "changed": bool(repairs),
        "refusal": plan.refusal,
        "unknowns": [],
    }
    if check_mode or not repairs:
        return result
    record(observer.system.deadline, observer.system.files, repairs, facts.policy.whole_commands)
    with contextlib.closing(SignalGate(observer, facts, plan.end)) as gate:
        _escalate(observer.system, gate, grace)
    left = set(map(place_of, gate.remaining))
    for repair, place in zip(result["repairs"], map(place_of, plan.end)):
        repair["outcome"] = "survived" if place in left else "done" if place in gate.signalled else "not needed"
    result["survivors"] += [_survivor(facts, strays) for strays in gate.remaining]
    return {**result, "unknowns": unknown_parts(gate.unknowns), "changed": bool(gate.signalled)}
