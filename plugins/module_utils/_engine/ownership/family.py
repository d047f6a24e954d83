"""Who descends from whom."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from ..model.node import Census, Process


def parent_of(processes: Mapping[int, Process], process: Process) -> Process | None:
    """A parent that is younger than its child is another process with the same pid."""
    parent = processes.get(process.ppid)
    return parent if parent and parent.started <= process.started and parent.pid != process.pid else None


class Family:
    def __init__(self, census: Census) -> None:
        self._processes = census.processes
        self._children: dict[int, list[Process]] = {}
        for process in census.processes.values():
            if parent_of(census.processes, process):
                self._children.setdefault(process.ppid, []).append(process)

    def has_children(self, process: Process) -> bool:
        return process.pid in self._children

    def nearest(self, ancestors: Sequence[Process]) -> dict[int, int]:
        """By each descendant's pid, the pid of the nearest of these ancestors."""
        stops = {ancestor.pid for ancestor in ancestors}
        nearest: dict[int, int] = {}
        for ancestor in ancestors:
            waiting = [child for child in self._children.get(ancestor.pid, ()) if child.started >= ancestor.started]
            while waiting:
                pid = waiting.pop().pid
                if pid not in nearest:
                    nearest[pid] = ancestor.pid
                    if pid not in stops:
                        waiting += self._children.get(pid, ())
        return nearest

    def older_lines(self, members: Sequence[Process], than: float, proven: Collection[tuple[int, int]]) -> set[int]:
        """The members that are older than a tick, or that descend through members from one that is."""
        pids = {process.pid for process in members}
        waiting = [process for process in members if process.started < than or process.identity in proven]
        found: set[int] = set()
        while waiting:
            pid = waiting.pop().pid
            if pid in pids and pid not in found:
                found.add(pid)
                waiting += self._children.get(pid, ())
        return found

    def line_of(self, pid: int) -> Iterator[int]:
        seen, process = set(), self._processes.get(pid)
        while process and process.pid not in seen:
            seen.add(process.pid)
            yield process.pid
            process = parent_of(self._processes, process)
