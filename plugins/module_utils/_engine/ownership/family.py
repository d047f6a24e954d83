"""Who descends from whom."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

from ..model.node import Census, Process

Identity = tuple[int, int]
"""A pid and a start time. Unlike the pid alone, it is never reused."""


def oldest_first(processes: Iterable[Process]) -> tuple[Process, ...]:
    return tuple(sorted(processes, key=lambda process: (process.started, process.pid)))


def parent_of(processes: Mapping[int, Process], process: Process) -> Process | None:
    """A parent that is younger than its child is another process with the same pid."""
    parent = processes.get(process.ppid)
    if parent and parent.started <= process.started and parent.pid != process.pid:
        return parent
    return None


class Family:
    def __init__(self, census: Census) -> None:
        self._processes = census.processes
        self._children: dict[int, list[Process]] = {}
        for process in census.processes.values():
            if parent_of(census.processes, process):
                self._children.setdefault(process.ppid, []).append(process)

    def has_children(self, process: Process) -> bool:
        return process.pid in self._children

    def nearest_ancestors(self, ancestors: Sequence[Process]) -> dict[int, int]:
        """For each descendant of these ancestors, by its pid, the pid of the nearest of them."""
        ancestor_pids = {ancestor.pid for ancestor in ancestors}
        nearest: dict[int, int] = {}
        for ancestor in ancestors:
            waiting = [child for child in self._children.get(ancestor.pid, ()) if child.started >= ancestor.started]
            while waiting:
                pid = waiting.pop().pid
                if pid not in nearest:
                    nearest[pid] = ancestor.pid
                    if pid not in ancestor_pids:
                        waiting += self._children.get(pid, ())
        return nearest

    def older_than_all(
        self, members: Sequence[Process], others: Sequence[Process], proven: Collection[Identity]
    ) -> set[int]:
        """The members that are older than all the others or already proven, and their descendants through members."""
        first_start = min((other.started for other in others), default=float("inf"))
        member_pids = {process.pid for process in members}
        waiting = [process for process in members if process.started < first_start or process.identity in proven]
        found: set[int] = set()
        while waiting:
            pid = waiting.pop().pid
            if pid in member_pids and pid not in found:
                found.add(pid)
                waiting += self._children.get(pid, ())
        return found

    def with_ancestors(self, pid: int) -> set[int]:
        """This pid, its parent's, and so on up to init."""
        pids: set[int] = set()
        process = self._processes.get(pid)
        while process and process.pid not in pids:
            pids.add(process.pid)
            process = parent_of(self._processes, process)
        return pids
