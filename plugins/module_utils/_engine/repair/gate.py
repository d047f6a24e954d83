"""The gate for ending strays and containers, and for removing job cgroups. Each act rests on a fresh proof."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from signal import SIGKILL
from typing import Optional

from ..base import names
from ..base.errors import UnreadableError
from ..model.node import UNIFIED, Census, Cgroup, Container, Process, Unknown
from ..observe.observer import Observer
from ..observe.survey import settle
from ..ownership.attribute import Ownership, Strays, Verdict
from ..ownership.containers import Leftover, find_leftovers, find_payloads
from ..ownership.facts import Facts
from ..ownership.family import Identity
from ..ownership.jobs import Job
from ..ownership.trees import Tree
from ..system import clock
from ..system.cgroups import Cgroups
from ..system.docker import Docker
from ..system.pin import Pins, most_pins
from ..system.proc import Proc
from .plan import reason_to_spare

_CHASE_SECONDS = 0.25
_CHASED_AT_ONCE = 8
_SHORTEST_REUSE_SECONDS = 0.02
_LONGEST_REUSE_SECONDS = 0.2
Place = tuple[Verdict, str, Optional[int]]
"""A verdict with a tree's id, or with a cgroup and a uid."""


def place_of(strays: Strays) -> Place:
    """What stays the same about a group while its processes come and go."""
    if strays.tree:
        return strays.verdict, strays.tree.id, None
    return strays.verdict, strays.cgroup, strays.processes[0].uid


def _is_same_folder(then: Tree | None, now: Tree | None) -> bool:
    if then is None or now is None:
        return False
    return then.main.inode == now.main.inode and then.main.modified == now.main.modified


class SignalGate:
    """Signals the planned groups, for as long as they can be proven again."""

    def __init__(self, observer: Observer, facts: Facts, groups: Sequence[Strays]) -> None:
        self._observer = observer
        self._node = facts.node
        self._ownership = facts.ownership
        self._planned = {place_of(strays): strays for strays in groups}
        self._pins = Pins(observer.system.proc.pin)
        self.remaining = list(groups)
        """The planned groups that the last look has proven."""
        self._proven: set[Identity] = {process.identity for process in self.processes}
        self.signalled: set[Place] = set()
        self.unknowns: tuple[Unknown, ...] = ()

    def close(self) -> None:
        self._pins.close()

    @property
    def processes(self) -> list[Process]:
        processes: list[Process] = []
        for strays in self.remaining:
            processes += strays.processes
        return processes

    def _is_in_unclaimed_tree(self, strays: Strays) -> bool:
        return strays.tree is not None and not self._ownership.claims.get(strays.tree.id)

    @property
    def all_are_in_unclaimed_trees(self) -> bool:
        return all(self._is_in_unclaimed_tree(strays) for strays in self.remaining)

    def judge_again(self) -> None:
        observer = self._observer
        observer.system.deadline.restart()
        node = observer.with_busy_slots(observer.with_new_census(self._node))
        self._node, self._ownership = settle(observer, node, self._proven)
        self.unknowns = self._ownership.unknowns + self._node.unread_accounts
        if self.unknowns:
            return
        self.remaining = [strays for strays in self._ownership.strays if self._may_signal(strays)]
        self._proven.update(process.identity for process in self.processes)

    def _may_signal(self, strays: Strays) -> bool:
        planned = self._planned.get(place_of(strays))
        if planned is None:
            return False
        if not self._is_same_job(planned, strays):
            return False
        return not reason_to_spare(strays, self._node, self._ownership, self._observer.policy)

    def _is_same_job(self, planned: Strays, now: Strays) -> bool:
        """The slot's next job may have left orphans of its own since. Those were neither planned nor recorded."""
        if _is_same_folder(planned.tree, now.tree):
            return True
        return any(process.identity in self._proven for process in now.processes)

    def send(self, *signals: int) -> list[tuple[Strays, list[Process]]]:
        """Pin, judge again, and signal. Returns each group with the processes that were reached."""
        targets = self.processes
        batch_size = most_pins()
        sent = []
        for start in range(0, len(targets), batch_size):
            self._pins.hold(targets[start : start + batch_size])
            self.judge_again()
            if self.unknowns:
                continue
            for strays in self.remaining:
                reached = self._signal_pinned(strays, signals)
                if reached:
                    self.signalled.add(place_of(strays))
                    sent.append((strays, reached))
        return sent

    def _signal_pinned(self, strays: Strays, signals: Sequence[int]) -> list[Process]:
        """One signal that arrives is enough: the first can end a process before the next is sent."""
        reached = []
        for process in strays.processes:
            was_reached = False
            for number in signals:
                if self._pins.send(process, number):
                    was_reached = True
            if was_reached:
                reached.append(process)
        return reached

    def chase(self, strays: Strays) -> None:
        """Kill processes that fork and exit faster than a census can follow."""
        tree = strays.tree
        if tree is None or self.unknowns or not self._is_in_unclaimed_tree(strays):
            return
        if any(suspects.tree == tree for suspects in self._ownership.having(Verdict.SUSPECT)):
            return
        self.signalled.add(place_of(strays))
        if not self._observer.taker.programs_appeared():
            known_pids = set(self._node.census.processes)
            judged_uids = {process.uid for process in strays.processes}
            _chase(self._observer, tree, self._ownership, known_pids, judged_uids)


def _is_roots_child(proc: Proc, process: Process) -> bool:
    return process.ppid != 1 and proc.parent_if_roots(process.ppid) is not None


def _daemon_pids(ownership: Ownership) -> list[int]:
    """Only these start a starter or a startd."""
    pids: list[int] = []
    for exe in (names.MASTER, names.STARTD, names.SCHEDD):
        pids += [program.process.pid for program in ownership.running(exe)]
    return pids


def _may_have_new_child(proc: Proc, parents: Sequence[int], known_pids: set[int]) -> bool:
    for parent in parents:
        children = proc.children(parent)
        if children is None or not children <= known_pids:
            return True
    return False


def _populated_cgroup(tree: Tree) -> Cgroup:
    for cgroup in tree.cgroups:
        if cgroup.pids:
            return cgroup
    return tree.main


def _chase(observer: Observer, tree: Tree, ownership: Ownership, known_pids: set[int], judged_uids: set[int]) -> None:
    """Kill whatever turns up in a tree that no starter claims, for as long as no starter can have been born."""
    proc = observer.system.proc
    daemons = _daemon_pids(ownership)
    cgroup = _populated_cgroup(tree)
    until = clock.monotonic() + _CHASE_SECONDS

    def must_stop(process: Process) -> bool:
        # There is no time to look an account up, so one that the last census has not judged ends the chase.
        if process.uid not in judged_uids:
            return True
        # Unlike a census, reading the daemons' children takes microseconds.
        if _may_have_new_child(proc, daemons, known_pids):
            return True
        return clock.monotonic() > until or _is_roots_child(proc, process)

    while clock.monotonic() < until and (pids := observer.system.cgroups.pids_within(cgroup)):
        for pid in reversed(pids[-_CHASED_AT_ONCE:]):
            process = proc.process(pid)
            if process is None or process.kill_pending:
                continue
            pin = proc.pin(process)
            if pin is None:
                continue
            with contextlib.closing(pin):
                paths = proc.cgroups(process.pid)
                is_inside = names.is_within(paths.get(cgroup.hierarchy, ""), cgroup.path)
                is_exempt = is_inside and observer.policy.exemption((), paths.values())
                if is_exempt or must_stop(process):
                    return
                if is_inside:
                    pin.send(SIGKILL)


class ContainerGate:
    """Has Docker end the planned containers, for as long as each can be proven again."""

    def __init__(self, observer: Observer, facts: Facts, planned: Sequence[Leftover]) -> None:
        self._observer = observer
        self._node = facts.node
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
        self.unknowns += ownership.unknowns + node.unread_accounts
        if self.unknowns:
            self._remaining = []
        else:
            leftovers = find_leftovers(node, ownership, observer.policy, self._remaining)
            self._remaining = [leftover.payload.container for leftover in leftovers if not leftover.reason_to_spare]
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
        terminated = self._remaining
        census = self._judge_again()
        if self.unknowns:
            return
        running = [payload.container for payload in find_payloads(census, terminated)]
        ended = [container for container in terminated if container not in running]
        self._each(self._docker.remove_container, self._remaining + ended)


class RemovalGate:
    """Removes job trees, and asks just before each rmdir whether the tree is still nobody's."""

    def __init__(self, observer: Observer, facts: Facts) -> None:
        self._observer = observer
        self._node = facts.node
        self.ownership = facts.ownership
        self._stale = {tree.id for tree in facts.ownership.stale_trees}
        self._reusable_until = 0.0
        self._last_pid = 0

    def is_stale(self, tree: Tree) -> bool:
        observer = self._observer
        while not self.ownership.unknowns and observer.taker.programs_appeared():
            observer.system.deadline.restart()
            relisted = self._node._replace(census=observer.taker.relist(self._node.census))
            self._node, self.ownership = settle(observer, observer.with_busy_slots(relisted))
            self._stale &= {tree.id for tree in self.ownership.stale_trees}
        return tree.id in self._stale

    def _may_remove(self, tree: Tree, name: str) -> bool:
        """A check lists all processes, and a job can leave thousands of sub-cgroups, so several rmdirs share one.

        It is reused for as long as it took, which keeps the total time linear. For a cgroup that a starter makes,
        it is reused only if no process has been born since.
        """
        began = clock.monotonic()
        last_pid = self._observer.system.proc.last_pid()
        is_made_by_starter = name == f"{tree.key}.scope" or any(name == cgroup.name for cgroup in tree.cgroups)
        could_be_new = is_made_by_starter and last_pid != self._last_pid
        if began < self._reusable_until and not could_be_new:
            return tree.id in self._stale
        self._last_pid = last_pid
        is_stale = self.is_stale(tree)
        ended = clock.monotonic()
        self._reusable_until = ended + min(max(_SHORTEST_REUSE_SECONDS, ended - began), _LONGEST_REUSE_SECONDS)
        return is_stale

    def remove(self, tree: Tree) -> bool:
        """Says whether any of its cgroups was removed."""
        cgroups = self._observer.system.cgroups
        removed_any = False
        for cgroup in tree.cgroups:
            if cgroups.remove(cgroup, partial(self._may_remove, tree)):
                removed_any = True
        return removed_any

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
