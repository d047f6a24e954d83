"""The gate for signals to strays and for removing job cgroups. Each act rests on a proof that is newer than its pin."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from .. import names
from ..attribute import Ownership, Strays, Verdict
from ..model import Process, Unknown
from ..observe import cgroupfs, procfs
from ..observe.node import Observer
from ..rules.base import Scene
from ..survey import settle
from ..trees import Tree
from .pin import Pin, Pins, most_pins
from .plan import reason_to_spare

_BURST_SECONDS = 0.25
Place = tuple[object, ...]


def place_of(strays: Strays) -> Place:
    """What stays the same about a group while its processes come and go."""
    return (strays.verdict, strays.tree.id) if strays.tree else (strays.verdict, strays.cgroup, strays.processes[0].uid)


class SignalGate:
    """Signals the planned groups, for as long as they can be proven again."""

    def __init__(self, observer: Observer, scene: Scene, groups: Sequence[Strays]) -> None:
        self._observer = observer
        self._node, self._ownership = scene.node, scene.ownership
        self._planned = {place_of(strays): strays for strays in groups}
        self._proven = {process.identity for strays in groups for process in strays.processes}
        self._pins = Pins()
        self.remaining = list(groups)
        self.signalled: set[Place] = set()
        self.unknowns: tuple[Unknown, ...] = ()

    def close(self) -> None:
        self._pins.close()

    @property
    def processes(self) -> list[Process]:
        return [process for strays in self.remaining for process in strays.processes]

    def is_unclaimed(self, strays: Strays) -> bool:
        return strays.tree is not None and not self._ownership.claims.get(strays.tree.id)

    def judge_again(self) -> None:
        observer = self._observer
        observer.deadline.restart()
        self._node, self._ownership = settle(observer, observer.with_new_census(self._node), self._proven)
        self.unknowns = self._ownership.unknowns + tuple(one for one in self._node.unknowns if one.part == "accounts")
        if self.unknowns:
            return
        self.remaining = [
            strays
            for strays in self._ownership.strays
            if place_of(strays) in self._planned
            and self._is_same_job(strays)
            and not reason_to_spare(strays, self._node, self._ownership, observer.policy)
        ]
        self._proven.update(process.identity for process in self.processes)

    def _is_same_job(self, strays: Strays) -> bool:
        """The slot's next job may have left orphans of its own since. Those were neither planned nor recorded."""
        planned = self._planned[place_of(strays)].tree
        untouched = (
            planned
            and strays.tree
            and (planned.main.inode, planned.main.modified) == (strays.tree.main.inode, strays.tree.main.modified)
        )
        return bool(untouched) or any(process.identity in self._proven for process in strays.processes)

    def send(self, *signals: int) -> list[tuple[Strays, list[Process]]]:
        """Pin, judge again, and signal. Returns each group with the processes that were reached."""
        targets, size = self.processes, most_pins()
        sent = []
        for start in range(0, len(targets), size):
            self._pins.hold(targets[start : start + size])
            self.judge_again()
            for strays in () if self.unknowns else self.remaining:
                # The first signal can end a process, and its parent reap it, before the next is sent.
                reached = [one for one in strays.processes if sum(self._pins.send(one, number) for number in signals)]
                if reached:
                    self.signalled.add(place_of(strays))
                    sent.append((strays, reached))
        return sent

    def chase(self, strays: Strays) -> None:
        """Kill processes that fork and exit faster than a census can follow. Whose they are is not looked up."""
        tree, ownership = strays.tree, self._ownership
        if tree is None or self.unknowns or self._observer.policy.exempt_accounts or not self.is_unclaimed(strays):
            return
        if any(other.tree == tree for other in ownership.having(Verdict.SUSPECT)):
            return
        self.signalled.add(place_of(strays))
        if not self._observer.taker.programs_appeared():
            _chase(tree, ownership, set(self._node.census.processes))


def is_roots(process: Process) -> bool:
    """Root's own process, or a child of one other than the node's init."""
    parent = procfs.read_process(process.ppid) if process.ppid != 1 else None
    return process.uid == 0 or (parent is not None and parent.uid == 0)


def _chase(tree: Tree, ownership: Ownership, known_pids: set[int]) -> None:
    """Kill whatever turns up in a tree that no starter claims, for as long as no starter can have been born.

    Only a daemon starts a starter or a startd, and reading the daemons' children takes microseconds.
    """
    daemons = [
        daemon.process.pid for exe in (names.MASTER, names.STARTD, names.SCHEDD) for daemon in ownership.running(exe)
    ]
    cgroup = next((cgroup for cgroup in tree.cgroups if cgroup.pids), tree.main)
    top = cgroupfs.open_folder(cgroupfs.folder_of(cgroup.hierarchy, cgroup.path))
    if top is None:
        return
    until = time.monotonic() + _BURST_SECONDS
    try:
        while time.monotonic() < until:
            pids = cgroupfs.read_subtree(top)[0]
            if not pids:
                return
            for process in filter(None, map(procfs.read_process, reversed(pids[-8:]))):
                pin = None if process.kill_pending else Pin.take(process)
                if pin is None:
                    continue
                try:
                    inside = names.is_within(procfs.read_cgroups(process.pid).get(cgroup.hierarchy, ""), cgroup.path)
                    starter_born = any(procfs.read_children(daemon) - known_pids for daemon in daemons)
                    if time.monotonic() > until or starter_born or is_roots(process):
                        return
                    if inside:
                        pin.send(signal.SIGKILL)
                finally:
                    pin.close()
    except procfs.GONE:  # A daemon has ended, or this kernel does not list children.
        return
    finally:
        os.close(top)


class RemovalGate:
    """Removes job trees, and asks just before each rmdir whether the tree is still nobody's."""

    def __init__(self, observer: Observer, scene: Scene) -> None:
        self._observer = observer
        self._node, self.ownership = scene.node, scene.ownership
        self._stale = {tree.id for tree in scene.ownership.stale_trees}

    def is_stale(self, tree: Tree) -> bool:
        observer = self._observer
        while not self.ownership.unknowns and observer.taker.programs_appeared():
            observer.deadline.restart()
            relisted = replace(self._node, census=observer.taker.relist(self._node.census))
            self._node, self.ownership = settle(observer, relisted)
            self._stale &= {tree.id for tree in self.ownership.stale_trees}
        return tree.id in self._stale

    def remove(self, tree: Tree) -> bool:
        folders = ((cgroupfs.folder_of(cgroup.hierarchy, cgroup.path), cgroup.inode) for cgroup in tree.cgroups)
        return sum(_remove_folder(folder, inode, lambda: self.is_stale(tree)) for folder, inode in folders) > 0


def _remove_folder(folder: str, inode: int, is_stale: Callable[[], bool]) -> bool:
    """Remove a cgroup deepest first, unless it has been made anew, for as long as it stays stale."""
    top = cgroupfs.open_folder(folder)
    if top is None:
        return False
    try:
        if os.fstat(top).st_ino != inode:
            return False
        for parent, name in cgroupfs.descend(top):
            if name is not None:
                if not is_stale():
                    return False
                os.rmdir(name, dir_fd=parent)
        if not is_stale():
            return False
        os.rmdir(folder)
        return True
    except FileNotFoundError:
        return False
    finally:
        os.close(top)


def clear_probe_tree(tree: Tree, processes: Sequence[Process]) -> None:
    """The proof is the name: HTCondor takes it from EXECUTE, and only a probe's is in a probe's folder."""
    if not tree.key.startswith(names.flatten(names.PROBE_FOLDER_PREFIX)):
        return
    for process in processes:
        Pin.send_once(process, signal.SIGKILL)
    for cgroup in tree.cgroups:
        for _ in range(100):
            try:
                _remove_folder(cgroupfs.folder_of(cgroup.hierarchy, cgroup.path), cgroup.inode, lambda: True)
                break
            except OSError:  # Its processes have not died yet.
                time.sleep(0.02)
