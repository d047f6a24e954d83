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
_MANY_SUB_CGROUPS = 100
Placement = dict[str, dict[int, str]]


def _deepest_walked(path: str, walked: set[str]) -> str:
    """The cgroup of the walk that stands for this one."""
    return [level for level in names.lineage(path) if level in walked][-1]


def _is_exiting_starter(earlier: Program, now: Program) -> bool:
    """A process that is exiting no longer shows its exe or its arguments."""
    return earlier.exe == names.STARTER and bool(earlier.arguments) and not now.arguments


class CensusTaker:
    """Takes a census, and can then keep its list of programs fresh."""

    def __init__(self, deadline: Deadline, proc: Proc, cgroups: Cgroups) -> None:
        self._deadline = deadline
        self._proc = proc
        self._cgroups = cgroups
        self._starters = StarterScan(proc, {}, ())
        self._candidates: Mapping[tuple[int, int], str | None] = {}

    def _read_batch(self, pids: Iterable[int]) -> tuple[list[tuple[object, ...]], list[Program]]:
        processes = self._proc.processes(pids)
        programs = []
        for process in processes:
            if is_candidate(process) and (program := read_program(self._proc, process)):
                programs.append(program)
        # Plain tuples cross the pipe several times faster than named ones.
        return [tuple(process) for process in processes], programs

    def _scan(self, pids: Sequence[int]) -> tuple[dict[int, Process], list[Program], list[int]]:
        """The processes, HTCondor's programs among them, and the pids that could not be read."""
        batches = [tuple(pids[start : start + _BATCH]) for start in range(0, len(pids), _BATCH)]
        helpers = min(_MOST_HELPERS, self._proc.cores, 1 + len(batches) // 4)
        answers = self._deadline.each("processes", self._read_batch, batches, share=0.1, helpers=helpers)
        # One process that blocks costs its whole batch, so the pids of such a batch are read again one by one.
        singles: list[tuple[int, ...]] = []
        for batch in batches:
            if batch not in answers:
                singles += [(pid,) for pid in batch]
        answers.update(self._deadline.each("processes", self._read_batch, singles, share=0.03))
        processes = {}
        programs = []
        for rows, programs_of_batch in answers.values():
            for row in rows:
                process = Process._make(row)
                processes[process.pid] = process
            programs += programs_of_batch
        unread = [single[0] for single in singles if single not in answers]
        return processes, programs, unread

    def _catch(self, cgroup: Cgroup) -> list[Process]:
        """A process that forks and exits all the time is gone before a scan of /proc gets to it."""
        attempts = _CATCH_ATTEMPTS
        if cgroup.descendants >= _MANY_SUB_CGROUPS:
            attempts = 1
        for _ in range(attempts):
            pids = self._cgroups.pids_within(cgroup)
            caught = [process for process in self._proc.processes(reversed(pids)) if not process.ended]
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
                    paths[pid] = _deepest_walked(path, walked)
        return placement

    def _read_cgroups(self, processes: Mapping[int, Process]) -> tuple[Layout, list[Cgroup], list[Process], Placement]:
        """Also returns the processes of job cgroups in which the scan of /proc had found none."""
        layout = self._cgroups.layout()
        cgroups = self._cgroups.walk(layout)
        latecomers: list[Process] = []
        for index, cgroup in enumerate(cgroups):
            if not names.job_key(cgroup.name) or not cgroup.pids:
                continue
            if 0 in cgroup.pids:
                raise UnreadableError(f"{cgroup.path} holds processes that this PID namespace cannot see")
            if processes.keys().isdisjoint(cgroup.pids) and (caught := self._catch(cgroup)):
                latecomers += caught
                cgroups[index] = cgroup._replace(pids=tuple(process.pid for process in caught))
        return layout, cgroups, latecomers, self._place(cgroups, processes)

    def take(self) -> Census:
        proc = self._proc
        unknowns = []
        if not proc.is_root:
            unknowns.append(Unknown("starters", "only root can tell which processes are starters: run with become"))
        seen = proc.listing()
        processes, programs, unread = self._scan(list(seen))
        if unread:
            unknowns.append(Unknown("processes", f"could not read the processes {listed(unread)}"))
        self._deadline.avoid_pile_up(processes.values())
        root_pids = [pid for pid, process in processes.items() if is_candidate(process)]
        self._starters = StarterScan(proc, seen, root_pids)

        layout: Layout | None
        try:
            read = partial(self._read_cgroups, processes)
            layout, cgroups, latecomers, placement = self._deadline.call("the cgroups", read, share=0.5)
            for process in latecomers:
                processes[process.pid] = process
        except UnreadableError as error:
            layout = None
            cgroups = []
            placement = {}
            unknowns.append(Unknown("cgroups", str(error)))

        census = Census(
            layout=layout,
            processes=processes,
            cgroups=(),
            placement=placement,
            programs=tuple(programs),
            boot_id=proc.boot_id(),
            now=clock.now(),
            uptime=proc.uptime(),
            ticks_per_second=proc.ticks_per_second,
            own_pid=proc.own_pid,
            unknowns=tuple(unknowns),
        )
        census = self.relist(census)
        # A job that has ended since the walk has taken its cgroup with it, and must not look like a stale one.
        remaining = [one for one in cgroups if not names.job_key(one.name) or self._cgroups.exists(one)]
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
            identity = program.process.identity
            earlier = known.get(identity)
            if earlier and _is_exiting_starter(earlier, program):
                known[identity] = earlier._replace(departed=False)
            else:
                known[identity] = program
        unknowns = census.unknowns
        if unread:
            unknowns += (Unknown("starters", f"could not read the root processes {listed(unread)}"),)
        return census._replace(programs=tuple(known.values()), unknowns=unknowns)
