"""The gate for ending strays and containers, and for removing job cgroups. Each act rests on a fresh proof."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from signal import SIGKILL

from ..base import names
from ..base.errors import UnreadableError
from ..model.node import UNIFIED, Census, Container, Process, Unknown
from ..observe.observer import Observer
from ..observe.survey import settle
from ..ownership.attribute import Ownership, Strays, Verdict
from ..ownership.containers import Leftover, find_leftovers, find_payloads
from ..ownership.facts import Facts
from ..ownership.jobs import Job
from ..ownership.trees import Tree
from ..system import clock
from ..system.cgroups import Cgroups
from ..system.docker import Docker
from ..system.pin import Pins, most_pins
from ..system.proc import Proc
from .plan import reason_to_spare

_BURST_SECONDS = 0.25
_FRESH_SECONDS, _LONGEST_FRESH_SECONDS = 0.02, 0.2
Place = tuple[object, ...]


def place_of(strays: Strays) -> Place:
    """What stays the same about a group while its processes come and go."""
    return (strays.verdict, strays.tree.id) if strays.tree else (strays.verdict, strays.cgroup, strays.processes[0].uid)


class SignalGate:
    """Signals the planned groups, for as long as they can be proven again."""

    def __init__(self, observer: Observer, facts: Facts, groups: Sequence[Strays]) -> None:
        self._observer, self._proc = observer, observer.system.proc
        self._node, self._ownership = facts.node, facts.ownership
        self._planned = {place_of(strays): strays for strays in groups}
        self._proven = {process.identity for strays in groups for process in strays.processes}
        self._pins = Pins(self._proc.pin)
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
        observer.system.deadline.restart()
        node = observer.with_busy_slots(observer.with_new_census(self._node))
        self._node, self._ownership = settle(observer, node, self._proven)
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
        trees = (self._planned[place_of(strays)].tree, strays.tree)
        then, now = (tree and (tree.main.inode, tree.main.modified) for tree in trees)
        return (now is not None and now == then) or any(one.identity in self._proven for one in strays.processes)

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
        """Kill processes that fork and exit faster than a census can follow."""
        tree, ownership = strays.tree, self._ownership
        if tree is None or self.unknowns or not self.is_unclaimed(strays):
            return
        if any(other.tree == tree for other in ownership.having(Verdict.SUSPECT)):
            return
        self.signalled.add(place_of(strays))
        if not self._observer.taker.programs_appeared():
            known_pids, judged_uids = set(self._node.census.processes), {one.uid for one in strays.processes}
            _chase(self._observer, tree, ownership, known_pids, judged_uids)


def _is_roots_child(proc: Proc, process: Process) -> bool:
    return process.ppid != 1 and proc.parent_if_roots(process.ppid) is not None


def _chase(observer: Observer, tree: Tree, ownership: Ownership, known_pids: set[int], judged_uids: set[int]) -> None:
    """Kill whatever turns up in a tree that no starter claims, for as long as no starter can have been born.

    Only a daemon starts a starter or a startd, and reading the daemons' children takes microseconds.
    There is no time to look an account up, so it stops at any that the last census has not judged.
    """
    proc, cgroups = observer.system.proc, observer.system.cgroups
    daemons = [one.process.pid for exe in (names.MASTER, names.STARTD, names.SCHEDD) for one in ownership.running(exe)]
    cgroup = next((cgroup for cgroup in tree.cgroups if cgroup.pids), tree.main)
    until = clock.monotonic() + _BURST_SECONDS
    while clock.monotonic() < until and (pids := cgroups.pids_within(cgroup)):
        for process in filter(None, map(proc.process, reversed(pids[-8:]))):
            pin = None if process.kill_pending else proc.pin(process)
            if pin is None:
                continue
            with contextlib.closing(pin):
                paths = proc.cgroups(process.pid)
                inside = names.is_within(paths.get(cgroup.hierarchy, ""), cgroup.path)
                if process.uid not in judged_uids or (inside and observer.policy.exemption((), paths.values())):
                    return
                starter_born = any(now is None or now - known_pids for now in map(proc.children, daemons))
                if clock.monotonic() > until or starter_born or _is_roots_child(proc, process):
                    return
                if inside:
                    pin.send(SIGKILL)


class ContainerGate:
    """Has Docker end the planned containers, for as long as each can be proven again."""

    def __init__(self, observer: Observer, facts: Facts, planned: Sequence[Leftover]) -> None:
        self._observer, self._node = observer, facts.node
        self._docker = Docker.of(observer.system.deadline, facts.node.config)
        self._remaining = [leftover.payload.container for leftover in planned]
        self.reached: set[str] = set()
        self.complaints: dict[str, str] = {}
        """Both by the container's id."""
        self.unknowns: tuple[Unknown, ...] = ()

    def _judge_again(self) -> Census:
        observer = self._observer
        observer.system.deadline.restart()
        node, ownership = settle(observer, observer.with_busy_slots(observer.with_new_census(self._node)))
        self.unknowns += ownership.unknowns + tuple(one for one in node.unknowns if one.part == "accounts")
        leftovers = () if self.unknowns else find_leftovers(node, ownership, observer.policy, self._remaining)
        self._remaining = [one.payload.container for one in leftovers if not one.reason_to_spare]
        return node.census

    def _each(self, act: Callable[[Container], None], containers: Sequence[Container]) -> None:
        for container in containers:
            self.reached.add(container.id)
            try:
                act(container)
            except UnreadableError as error:
                self.complaints[container.id] = str(error)

    def terminate(self) -> None:
        self._judge_again()
        self._each(self._docker.terminate_container, self._remaining)

    def remove(self) -> None:
        """Also those that have ended on SIGTERM, which would lie on the disk until the startd's next start."""
        asked = self._remaining
        census = self._judge_again()
        running = [payload.container for payload in find_payloads(census, asked)]
        ended = [container for container in asked if container not in running and not self.unknowns]
        self._each(self._docker.remove_container, self._remaining + ended)


class RemovalGate:
    """Removes job trees, and asks just before each rmdir whether the tree is still nobody's."""

    def __init__(self, observer: Observer, facts: Facts) -> None:
        self._observer = observer
        self._node, self.ownership = facts.node, facts.ownership
        self._stale = {tree.id for tree in facts.ownership.stale_trees}
        self._fresh_until, self._last_pid = 0.0, 0

    def is_stale(self, tree: Tree) -> bool:
        observer = self._observer
        while not self.ownership.unknowns and observer.taker.programs_appeared():
            observer.system.deadline.restart()
            relisted = self._node._replace(census=observer.taker.relist(self._node.census))
            self._node, self.ownership = settle(observer, observer.with_busy_slots(relisted))
            self._stale &= {tree.id for tree in self.ownership.stale_trees}
        return tree.id in self._stale

    def _may_remove(self, tree: Tree, name: str) -> bool:
        """A look lists all processes, and a job can leave thousands of sub-cgroups, so several rmdirs share a look.

        It lasts as long as it took, which keeps the whole linear. For a cgroup that a starter makes, it also lasts
        only while no process is born.
        """
        began, last_pid = clock.monotonic(), self._observer.system.proc.last_pid()
        is_a_starters = name == f"{tree.key}.scope" or any(name == cgroup.name for cgroup in tree.cgroups)
        if began < self._fresh_until and (last_pid == self._last_pid or not is_a_starters):
            return tree.id in self._stale
        self._last_pid = last_pid
        is_stale, ended = self.is_stale(tree), clock.monotonic()
        self._fresh_until = ended + min(max(_FRESH_SECONDS, ended - began), _LONGEST_FRESH_SECONDS)
        return is_stale

    def remove(self, tree: Tree) -> bool:
        cgroups = self._observer.system.cgroups
        return sum(cgroups.remove(cgroup, partial(self._may_remove, tree)) for cgroup in tree.cgroups) > 0

    def unblock(self, tree: Tree, job: Job) -> bool:
        """Remove only the sub-cgroups, after which HTCondor's own rmdir works.

        The job's starter reads its usage from the top one, and sends the shadow no update when it cannot.
        """
        proc = self._observer.system.proc

        def is_still_shut_out(_: str) -> bool:
            # While this starter lives, the slot has no other. A restart from a checkpoint has another root.
            if job.root is None or not (proc.is_alive(job.starter.process) and proc.is_alive(job.root)):
                return False
            return not names.is_within(proc.cgroups(job.root.pid).get(UNIFIED, tree.path), tree.path)

        return self._observer.system.cgroups.remove_below(tree.main, is_still_shut_out)


def clear_probe_tree(proc: Proc, cgroups: Cgroups, tree: Tree, processes: Sequence[Process]) -> None:
    """The proof is the name: HTCondor takes it from EXECUTE, and only a probe's is in a probe's folder."""
    if not tree.key.startswith(names.flatten(names.PROBE_FOLDER_PREFIX)):
        return
    for process in processes:
        proc.signal_once(process, SIGKILL)
    for cgroup in tree.cgroups:
        for _ in range(100):
            try:
                cgroups.remove(cgroup, lambda _: True)
                break
            except OSError:  # Its processes have not died yet.
                clock.sleep(0.02)
