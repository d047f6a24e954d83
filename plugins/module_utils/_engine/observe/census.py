"""Takes the census: processes first, then cgroups, and HTCondor's programs last.

In that order, whatever a starter has made is read before the last look for that starter.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from .. import names
from ..deadline import Deadline
from ..errors import UnreadableError
from ..model import Census, Cgroup, Layout, Process, Program, Unknown
from ..text import listed
from . import cgroupfs, procfs, programs
from .files import read_text

_BATCH = 500
_MOST_HELPERS = 4
_CATCH_ATTEMPTS = 300


def _read_batch(pids: Iterable[int]) -> tuple[list[tuple[object, ...]], list[Program]]:
    processes = [process for process in map(procfs.read_process, pids) if process]
    found = (programs.read_program(process) for process in processes if programs.is_candidate(process))
    # Plain tuples cross the pipe several times faster than named ones.
    return [tuple(process) for process in processes], [program for program in found if program]


def _scan(deadline: Deadline, pids: Sequence[int]) -> tuple[dict[int, Process], list[Program], list[int]]:
    """The processes, HTCondor's programs among them, and the pids that could not be read."""
    batches = [tuple(pids[start : start + _BATCH]) for start in range(0, len(pids), _BATCH)]
    helpers = min(_MOST_HELPERS, os.cpu_count() or 1, 1 + len(batches) // 4)
    answers = deadline.each("processes", _read_batch, batches, share=0.1, helpers=helpers)
    singles = [(pid,) for batch in batches if batch not in answers for pid in batch]
    answers.update(deadline.each("processes", _read_batch, singles, share=0.03))
    processes = {process.pid: process for rows, _ in answers.values() for process in map(Process._make, rows)}
    found = [program for _, batch in answers.values() for program in batch]
    return processes, found, [single[0] for single in singles if single not in answers]


def _catch(cgroup: Cgroup) -> list[Process]:
    """A process that forks and exits all the time is gone before a scan of /proc gets to it."""
    top = cgroupfs.open_folder(cgroupfs.folder_of(cgroup.hierarchy, cgroup.path))
    if top is None:
        return []
    try:
        for _ in range(_CATCH_ATTEMPTS if cgroup.descendants < 100 else 1):
            pids = cgroupfs.read_subtree(top)[0]
            caught = [process for process in map(procfs.read_process, reversed(pids)) if process and not process.ended]
            if caught or not pids:
                return caught
        return []
    finally:
        os.close(top)


def _read_cgroups(processes: Mapping[int, Process]) -> tuple[Layout, list[Cgroup], list[Process]]:
    layout = cgroupfs.read_layout()
    cgroups = cgroupfs.read_cgroups(layout)
    latecomers: list[Process] = []
    for index, cgroup in enumerate(cgroups):
        if names.job_key(cgroup.name) and cgroup.pids:
            if 0 in cgroup.pids:
                raise UnreadableError(f"{cgroup.path} holds processes that this PID namespace cannot see")
            if processes.keys().isdisjoint(cgroup.pids):
                caught = _catch(cgroup)
                latecomers += caught
                cgroups[index] = replace(cgroup, pids=tuple(process.pid for process in caught) or cgroup.pids)
    return layout, cgroups, latecomers


def _place(cgroups: Sequence[Cgroup], processes: Mapping[int, Process]) -> dict[str, dict[int, str]]:
    placement: dict[str, dict[int, str]] = {}
    for cgroup in cgroups:
        placement.setdefault(cgroup.hierarchy, {}).update(dict.fromkeys(cgroup.pids, cgroup.path))
    for hierarchy, paths in placement.items():
        walked = {cgroup.path for cgroup in cgroups if cgroup.hierarchy == hierarchy}
        # A process that moves between cgroups can slip through the walk.
        for pid in processes.keys() - paths.keys():
            path = procfs.read_cgroups(pid).get(hierarchy)
            now = procfs.read_process(pid) if path and not processes[pid].ended else None
            if path and now and not now.ended and now.identity == processes[pid].identity:
                paths[pid] = [level for level in names.lineage(path) if level in walked][-1]
    return placement


class CensusTaker:
    """Takes a census, and can then keep its list of programs fresh."""

    def __init__(self, deadline: Deadline) -> None:
        self.deadline = deadline
        self._lookout = programs.Lookout({}, ())
        self._candidates: Mapping[tuple[int, int], str | None] = {}

    def take(self) -> Census:
        unknowns = []
        if os.geteuid() != 0:
            unknowns.append(Unknown("starters", "only root can tell which processes are starters: run with become"))
        seen = programs.listing()
        processes, found, unread = _scan(self.deadline, list(seen))
        if unread:
            unknowns.append(Unknown("processes", f"could not read the processes {listed(unread)}"))
        self.deadline.avoid_pile_up(processes.values())
        self._lookout = programs.Lookout(seen, (pid for pid, p in processes.items() if programs.is_candidate(p)))

        layout: Layout | None = None
        cgroups: list[Cgroup] = []
        placement: dict[str, dict[int, str]] = {}
        try:
            layout, cgroups, latecomers = self.deadline.call("the cgroups", lambda: _read_cgroups(processes), 0.4)
            processes.update((process.pid, process) for process in latecomers)
            placement = self.deadline.call("the cgroups of processes", lambda: _place(cgroups, processes))
        except UnreadableError as error:
            layout, cgroups = None, []
            unknowns.append(Unknown("cgroups", str(error)))

        census = self.relist(
            Census(
                layout,
                processes,
                tuple(cgroups),
                placement,
                tuple(found),
                boot_id=(read_text("/proc/sys/kernel/random/boot_id") or "").strip(),
                now=time.time(),
                uptime=time.clock_gettime(time.CLOCK_BOOTTIME),
                ticks_per_second=os.sysconf("SC_CLK_TCK"),
                own_pid=os.getpid(),
                unknowns=tuple(unknowns),
            )
        )
        return replace(census, cgroups=tuple(filter(_still_exists, census.cgroups)))

    def programs_appeared(self) -> bool:
        """Whether a possible starter has appeared since the last list. It never blocks and never forks."""
        return not self._lookout.candidates().items() <= self._candidates.items()

    def relist(self, census: Census) -> Census:
        """The same census, with the programs of this moment. Those that have ended since are kept, and marked."""
        self._candidates = self._lookout.candidates()
        _, current, unread = _scan(self.deadline, [pid for pid, _ in self._candidates])
        listed_programs = {program.process.identity: replace(program, departed=True) for program in census.programs}
        for program in current:
            earlier = listed_programs.get(program.process.identity)
            # One that is exiting no longer shows its exe or its arguments.
            fading = earlier and earlier.arguments and not program.arguments and earlier.exe == names.STARTER
            listed_programs[program.process.identity] = (
                replace(earlier, departed=False) if fading and earlier else program
            )
        unknowns = [Unknown("starters", f"could not read the root processes {listed(unread)}")] if unread else []
        return replace(census, programs=tuple(listed_programs.values()), unknowns=census.unknowns + tuple(unknowns))


def _still_exists(cgroup: Cgroup) -> bool:
    return not names.job_key(cgroup.name) or os.path.isdir(cgroupfs.folder_of(cgroup.hierarchy, cgroup.path))
