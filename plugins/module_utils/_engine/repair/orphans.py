"""Ends orphans: SIGTERM, a grace period, SIGKILL, and a last look."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from signal import SIGCONT, SIGKILL, SIGSTOP, SIGTERM
from typing import cast

from ..model.node import Process
from ..model.results import Repair, RepairOutcome, Repairs, unknown_parts
from ..observe.observer import Observer
from ..ownership.attribute import Strays
from ..ownership.describe import describe_strays, strays_in_words
from ..ownership.facts import Facts
from ..ownership.trees import Tree
from ..system import clock
from ..system.cgroups import Cgroups
from ..system.clients import System
from ..system.proc import Proc
from .gate import Place, SignalGate, place_of
from .gpus import tell_whether_free
from .plan import OrphanPlan, key_of
from .record import record

_KILL_SECONDS = 10
_MOST_KILL_ROUNDS = 1000
_DYING_SECONDS = 2
_UNKILLABLE = (
    "It has been sent SIGKILL and is stuck in the kernel, usually on a file system that does not answer. "
    "Restore or force-unmount that file system, and it will die. Failing that, drain and reboot."
)
_OUT_OF_TIME = "It was still there when the time was up. Run the repair again."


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
    if tree is None or not tree.is_frozen_on_v1:
        return
    for process in killed:
        if proc.is_same(process):
            with contextlib.suppress(OSError):
                cgroups.write("freezer", tree.base, "cgroup.procs", str(process.pid))


def _kill(system: System, gate: SignalGate) -> None:
    if not gate.all_are_in_unclaimed_trees:
        # Elsewhere a child is known to be an orphan only through its parent, so none may be born unseen.
        gate.send(SIGSTOP)
    before = {process.identity for process in gate.processes}
    for strays, reached in gate.send(SIGKILL):
        _thaw(system.proc, system.cgroups, strays.tree, reached)
    for strays in gate.remaining:
        if any(process.identity not in before for process in strays.processes):
            gate.chase(strays)


def _ask_to_end(system: System, gate: SignalGate, grace: float) -> None:
    gate.send(SIGTERM, SIGCONT)
    if gate.unknowns:
        gate.judge_again()
        return
    have_ended = await_end(system.proc, gate.processes, grace)
    # Survivors in unclaimed trees need no look now, since SIGKILL is next and begins with one.
    if have_ended or not gate.all_are_in_unclaimed_trees:
        gate.judge_again()


def _have_sigkill_pending(processes: Sequence[Process]) -> bool:
    return all(process.kill_pending for process in processes)


def _kill_until_gone(system: System, gate: SignalGate) -> None:
    """It gives up when the time is over, though not before two rounds, or when SIGKILL does not end them."""
    until = clock.monotonic() + _KILL_SECONDS
    for rounds_made in range(_MOST_KILL_ROUNDS):
        if not gate.remaining:
            return
        if rounds_made >= 2 and clock.monotonic() > until:
            return
        if rounds_made > 0 and _have_sigkill_pending(gate.processes):
            await_end(system.proc, gate.processes, _DYING_SECONDS)
            gate.judge_again()
            if _have_sigkill_pending(gate.processes):
                return
        else:
            _kill(system, gate)
            await_end(system.proc, gate.processes, 0.1)
            gate.judge_again()


def _entry(facts: Facts, strays: Strays) -> Repair:
    described = describe_strays(facts, strays)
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
    if _have_sigkill_pending(strays.processes):
        return {**_entry(facts, strays), "reason": _UNKILLABLE}
    return {**_entry(facts, strays), "reason": _OUT_OF_TIME}


def _outcome(place: Place, survived: set[Place], signalled: set[Place]) -> RepairOutcome:
    if place in survived:
        return "survived"
    if place in signalled:
        return "done"
    return "not needed"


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
        _ask_to_end(observer.system, gate, grace)
        _kill_until_gone(observer.system, gate)
    survived = {place_of(strays) for strays in gate.remaining}
    for repair, strays in zip(result["repairs"], plan.end):
        repair["outcome"] = _outcome(place_of(strays), survived, gate.signalled)
    tell_whether_free(observer.system, result["repairs"])
    result["survivors"] += [_survivor(facts, strays) for strays in gate.remaining]
    return {**result, "unknowns": unknown_parts(gate.unknowns), "changed": bool(gate.signalled)}
