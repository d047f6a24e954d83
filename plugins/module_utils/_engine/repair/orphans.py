"""Ends orphans: SIGTERM, a grace period, SIGKILL, and a last look."""

from __future__ import annotations

import contextlib
import signal
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..attribute import Strays
from ..deadline import Deadline
from ..describe import describe_strays, strays_in_words
from ..model import Process, Unknown
from ..observe import procfs
from ..observe.node import Observer
from ..rules.base import Scene
from ..survey import settle
from ..trees import Tree
from . import cgroup_files
from .chase import chase
from .pin import Pins, is_same, most_pins
from .plan import OrphanOptions, OrphanPlan, key_of, plan_orphans, reason_to_spare
from .record import record

_KILL_SECONDS = 10
_DYING_SECONDS = 2
_UNKILLABLE = (
    "It has been sent SIGKILL and is stuck in the kernel, usually on a file system that does not answer. "
    "Restore or force-unmount that file system, and it will die. Failing that, drain and reboot."
)
_OUTRAN = "It was still there when the time was up. Run the repair again."


def _place(strays: Strays) -> tuple[object, ...]:
    """What stays the same about a group while its processes come and go."""
    return (strays.verdict, strays.tree.id) if strays.tree else (strays.verdict, strays.cgroup, strays.processes[0].uid)


def _is_alive(process: Process) -> bool:
    now = procfs.read_process(process.pid)
    return now is not None and now.identity == process.identity and not now.ended


def _await_end(processes: Sequence[Process], seconds: float) -> bool:
    until = time.monotonic() + seconds
    waiting = list(processes)
    while waiting and time.monotonic() < until:
        if _is_alive(waiting[-1]):
            time.sleep(0.01)
        else:
            waiting.pop()
    return not waiting


def _thaw(tree: Tree | None, killed: Sequence[Process]) -> None:
    """The v1 freezer holds even SIGKILL back. Thawing the tree could wake a suspended job, so move the processes."""
    if tree and tree.is_frozen_on_v1:
        for process in filter(is_same, killed):
            with contextlib.suppress(OSError):
                cgroup_files.write("freezer", tree.base, "cgroup.procs", str(process.pid))


class Ending:
    """One attempt to end the groups of a plan. Every signal rests on a census taken after its target was pinned."""

    def __init__(self, observer: Observer, scene: Scene, groups: Sequence[Strays]) -> None:
        self._observer = observer
        self._node, self._ownership = scene.node, scene.ownership
        self._planned = {_place(strays): strays for strays in groups}
        self._proven = {process.identity for strays in groups for process in strays.processes}
        self._pins = Pins()
        self.remaining = list(groups)
        self.signalled: set[tuple[object, ...]] = set()
        self.unknowns: tuple[Unknown, ...] = ()

    def judge_again(self) -> None:
        observer = self._observer
        observer.deadline.restart()
        node = replace(self._node, census=observer.taker.take())
        if observer.policy.exempt_accounts:
            node = observer.with_accounts(node)
        self._node, self._ownership = settle(observer, node, self._proven)
        self.unknowns = self._ownership.unknowns + tuple(one for one in node.unknowns if one.part == "accounts")
        if self.unknowns:
            return
        self.remaining = [
            strays
            for strays in self._ownership.strays
            if _place(strays) in self._planned
            and self._is_same_job(strays)
            and not reason_to_spare(strays, self._node, self._ownership, observer.policy)
        ]
        self._proven.update(process.identity for process in self._processes())

    def _is_same_job(self, strays: Strays) -> bool:
        """The slot's next job may have left orphans of its own since. Those were neither planned nor recorded."""
        planned = self._planned[_place(strays)].tree
        untouched = (
            planned
            and strays.tree
            and (planned.main.inode, planned.main.modified) == (strays.tree.main.inode, strays.tree.main.modified)
        )
        return bool(untouched) or any(process.identity in self._proven for process in strays.processes)

    def _processes(self) -> list[Process]:
        return [process for strays in self.remaining for process in strays.processes]

    def _unclaimed(self, strays: Strays) -> bool:
        return strays.tree is not None and not self._ownership.claims.get(strays.tree.id)

    def send(self, *signals: int) -> None:
        targets, size = self._processes(), most_pins()
        for start in range(0, len(targets), size):
            self._pins.hold(targets[start : start + size])
            self.judge_again()
            for strays in () if self.unknowns else self.remaining:
                # The first signal can end a process, and its parent reap it, before the next is sent.
                reached = [one for one in strays.processes if sum(self._pins.send(one, number) for number in signals)]
                if reached:
                    self.signalled.add(_place(strays))
                if signal.SIGKILL in signals:
                    _thaw(strays.tree, reached)

    def _kill(self) -> None:
        if not all(map(self._unclaimed, self.remaining)):
            # There, a child is known to be an orphan only through its parent, so none may be born unseen.
            self.send(signal.SIGSTOP)
        before = {process.identity for process in self._processes()}
        self.send(signal.SIGKILL)
        for strays in () if self.unknowns else self.remaining:
            moving = any(process.identity not in before for process in strays.processes)
            if moving and strays.tree and self._unclaimed(strays) and not self._observer.policy.exempt_accounts:
                self.signalled.add(_place(strays))
                if not self._observer.taker.programs_appeared():
                    chase(strays.tree, self._ownership, set(self._node.census.processes))

    def run(self, grace: float) -> None:
        with contextlib.closing(self._pins):
            self._escalate(grace)

    def _escalate(self, grace: float) -> None:
        self.send(signal.SIGTERM, signal.SIGCONT)
        # Otherwise SIGKILL is next, which judges anyway.
        if self.unknowns or _await_end(self._processes(), grace) or not all(map(self._unclaimed, self.remaining)):
            self.judge_again()
        until = time.monotonic() + _KILL_SECONDS
        for attempt in range(1000):
            if not self.remaining or (attempt > 1 and time.monotonic() > until):
                return
            doomed = all(process.kill_pending for process in self._processes()) and attempt > 0
            if doomed:
                _await_end(self._processes(), _DYING_SECONDS)
            else:
                self._kill()
                _await_end(self._processes(), 0.1)
            self.judge_again()
            if doomed and all(process.kill_pending for process in self._processes()):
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
    ending = Ending(observer, scene, plan.end)
    ending.run(grace)
    left = set(map(_place, ending.remaining))
    for repair, strays in zip(repairs, plan.end):
        signalled = _place(strays) in ending.signalled
        repair["outcome"] = "survived" if _place(strays) in left else "done" if signalled else "not needed"
    return {
        **result,
        "changed": bool(ending.signalled),
        "survivors": result["survivors"] + [_survivor(scene, strays) for strays in ending.remaining],
        "unknowns": list(ending.unknowns),
    }


def repair_orphans(observer: Observer, scene: Scene, options: OrphanOptions, check_mode: bool) -> dict[str, Any]:
    return carry_out(observer, scene, plan_orphans(scene, options), options.grace, check_mode)
