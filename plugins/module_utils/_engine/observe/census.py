"""Takes the census: processes first, then cgroups, and HTCondor's programs last.

In that order, whatever a starter has made is read before the last look for that starter.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from ..base import names
from ..base.errors import UnreadableError
from ..base.text import listed
from ..model.node import Census, Cgroup, Layout, Process, Program, Unknown
from ..system import clock
from ..system.cgroups import Cgroups
from ..system.deadline import Deadline
from ..system.proc import Proc
from .programs import StarterScan, is_candidate, read_program

_BATCH = 500
_MOST_HELPERS = 4
_CATCH_ATTEMPTS = 300
Placement = dict[str, dict[int, str]]


class CensusTaker:
    """Takes a census, and can then keep its list of programs fresh."""

    def __init__(self, deadline: Deadline, proc: Proc, cgroups: Cgroups) -> None:
        self._deadline, self._proc, self._cgroups = deadline, proc, cgroups
        self._starters = StarterScan(proc, {}, ())
        self._candidates: Mapping[tuple[int, int], str | None] = {}

    def _read_batch(self, pids: Iterable[int]) -> tuple[list[tuple[object, ...]], list[Program]]:
        processes = [process for process in map(self._proc.process, pids) if process]
        found = (read_program(self._proc, process) for process in processes if is_candidate(process))
        # Plain tuples cross the pipe several times faster than named ones.
        return [tuple(process) for process in processes], [program for program in found if program]

    def _scan(self, pids: Sequence[int]) -> tuple[dict[int, Process], list[Program], list[int]]:
        """The processes, HTCondor's programs among them, and the pids that could not be read."""
        batches = [tuple(pids[start : start + _BATCH]) for start in range(0, len(pids), _BATCH)]
        helpers = min(_MOST_HELPERS, self._proc.cores, 1 + len(batches) // 4)
        answers = self._deadline.each("processes", self._read_batch, batches, share=0.1, helpers=helpers)
        singles = [(pid,) for batch in batches if batch not in answers for pid in batch]
        answers.update(self._deadline.each("processes", self._read_batch, singles, share=0.03))
        processes = {process.pid: process for rows, _ in answers.values() for process in map(Process._make, rows)}
        found = [program for _, batch in answers.values() for program in batch]
        return processes, found, [single[0] for single in singles if single not in answers]

    def _catch(self, cgroup: Cgroup) -> list[Process]:
        """A process that forks and exits all the time is gone before a scan of /proc gets to it."""
        for _ in range(_CATCH_ATTEMPTS if cgroup.descendants < 100 else 1):
            pids = self._cgroups.pids_within(cgroup)
            caught = [process for process in map(self._proc.process, reversed(pids)) if process and not process.ended]
            if caught or not pids:
                return caught
        return []

    def _place(self, cgroups: Sequence[Cgroup], processes: Mapping[int, Process]) -> Placement:
        placement: Placement = {}
        for cgroup in cgroups:
            placement.setdefault(cgroup.hierarchy, {}).update(dict.fromkeys(cgroup.pids, cgroup.path))
        for hierarchy, paths in placement.items():
            walked = {cgroup.path for cgroup in cgroups if cgroup.hierarchy == hierarchy}
            # A process that moves between cgroups can slip through the walk.
            for pid in processes.keys() - paths.keys():
                path = self._proc.cgroups(pid).get(hierarchy)
                if path and not processes[pid].ended and self._proc.is_alive(processes[pid]):
                    paths[pid] = [level for level in names.lineage(path) if level in walked][-1]
        return placement

    def _read_cgroups(self, processes: Mapping[int, Process]) -> tuple[Layout, list[Cgroup], list[Process], Placement]:
        layout = self._cgroups.layout()
        cgroups = self._cgroups.walk(layout)
        latecomers: list[Process] = []
        for index, cgroup in enumerate(cgroups):
            if names.job_key(cgroup.name) and cgroup.pids:
                if 0 in cgroup.pids:
                    raise UnreadableError(f"{cgroup.path} holds processes that this PID namespace cannot see")
                if processes.keys().isdisjoint(cgroup.pids):
                    caught = self._catch(cgroup)
                    latecomers += caught
                    cgroups[index] = cgroup._replace(pids=tuple(process.pid for process in caught) or cgroup.pids)
        return layout, cgroups, latecomers, self._place(cgroups, processes)

    def take(self) -> Census:
        proc, unknowns = self._proc, []
        if not proc.is_root:
            unknowns.append(Unknown("starters", "only root can tell which processes are starters: run with become"))
        seen = proc.listing()
        processes, found, unread = self._scan(list(seen))
        if unread:
            unknowns.append(Unknown("processes", f"could not read the processes {listed(unread)}"))
        self._deadline.avoid_pile_up(processes.values())
        self._starters = StarterScan(proc, seen, (pid for pid, one in processes.items() if is_candidate(one)))

        layout: Layout | None
        try:
            read = partial(self._read_cgroups, processes)
            layout, cgroups, latecomers, placement = self._deadline.call("the cgroups", read, share=0.5)
            processes.update((process.pid, process) for process in latecomers)
        except UnreadableError as error:
            layout, cgroups, placement = None, [], {}
            unknowns.append(Unknown("cgroups", str(error)))

        moment = (proc.boot_id(), clock.now(), proc.uptime(), proc.ticks_per_second, proc.own_pid)
        census = self.relist(Census(layout, processes, (), placement, tuple(found), *moment, tuple(unknowns)))
        remaining = (one for one in cgroups if not names.job_key(one.name) or self._cgroups.exists(one))
        return census._replace(cgroups=tuple(remaining))

    def programs_appeared(self) -> bool:
        """Whether a possible starter has appeared since the last list. It never blocks and never forks."""
        return not self._starters.candidates().items() <= self._candidates.items()

    def relist(self, census: Census) -> Census:
        """The same census, with the programs of this moment. Those that have ended since are kept, and marked."""
        self._candidates = self._starters.candidates()
        _, current, unread = self._scan([pid for pid, _ in self._candidates])
        known = {program.process.identity: program._replace(departed=True) for program in census.programs}
        for program in current:
            earlier = known.get(program.process.identity)
            # One that is exiting no longer shows its exe or its arguments.
            fading = earlier and earlier.arguments and not program.arguments and earlier.exe == names.STARTER
            known[program.process.identity] = earlier._replace(departed=False) if fading and earlier else program
        unknowns = [Unknown("starters", f"could not read the root processes {listed(unread)}")] if unread else []
        return census._replace(programs=tuple(known.values()), unknowns=census.unknowns + tuple(unknowns))
