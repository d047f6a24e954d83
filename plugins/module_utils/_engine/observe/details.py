"""Reads the evidence that the verdicts ask for. A job's sandbox is never opened: all of it is the job's to forge."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..base import names
from ..base.errors import UnreadableError
from ..base.text import decode
from ..model.condor_log import Line, logged_jobs, parse_line
from ..model.node import Config, Container, Details, LoggedJob, Node, Process, Unknown
from ..ownership.attribute import Ownership, Verdict
from ..ownership.containers import docker_daemons, find_payloads
from ..system import clock
from ..system.clients import System
from ..system.deadline import Deadline
from ..system.docker import Docker
from ..system.files import Files
from ..system.proc import Proc
from .gpus import read_gpus_held
from .history import read_ended_runs
from .hung_mounts import read_hung_mounts
from .scratch import read_scratch

STUCK_SECONDS = 3
_MOST_COMMANDS = 1500
_LOG_TAIL = 1 << 20
_JOB_MILESTONES = re.compile(
    rb"Starting a |Running job |Create_Process succ|Process exited|EXITING WITH|oved proc|/sshd_config"
)
_RECENT_SECONDS = 3600
# With 0 or 99 it has exited because it was told to.
_STARTD_DEATH = re.compile(r"The STARTD \(pid [0-9]+\) (died due to .*|was killed .*|exited with status (?!0$|99$).*)")


def read_commands(deadline: Deadline, proc: Proc, processes: Sequence[Process]) -> dict[int, str]:
    def read(pid: int) -> str:
        return " ".join(proc.strings(pid, "cmdline", limit=4096))

    pids = [process.pid for process in processes if process.state != "D"]
    return deadline.each("commands", read, pids[:_MOST_COMMANDS], share=0.03)


def _last_lines(files: Files, path: str, wanted: re.Pattern[bytes]) -> Iterator[Line]:
    """The lines near the end of a log that match."""
    with files.open(path) as log:
        info = files.status(path)
        log.seek(max(0, info.st_size - _LOG_TAIL))
        tail = log.read(_LOG_TAIL)
    for raw in tail.split(b"\n"):
        if wanted.search(raw) and (line := parse_line(decode(raw), info.st_mtime)):
            yield line


def read_logged_jobs(system: System, config: Config, suffixes: Sequence[str]) -> dict[str, tuple[LoggedJob, ...]]:
    def read(suffix: str) -> tuple[LoggedJob, ...]:
        path = config.get("STARTER_LOG").value
        if suffix:
            path += f".{suffix}"
        return logged_jobs(_last_lines(system.files, path, _JOB_MILESTONES))

    return system.deadline.each("StarterLog", read, sorted(set(suffixes)), share=0.05, patience=1)


def _read_startd_deaths(system: System, node: Node, ownership: Ownership) -> tuple[str, ...]:
    since = node.census.now - _RECENT_SECONDS

    def read(path: str) -> list[str]:
        deaths = []
        for line in _last_lines(system.files, path, re.compile(b"The STARTD ")):
            match = _STARTD_DEATH.match(line.message)
            if match and line.time > since:
                deaths.append(match[1])
        return deaths

    startds = ownership.running(names.STARTD)
    if node.config is None or any(node.census.start_time(startd.process) < since for startd in startds):
        return ()
    log = node.config.get("MASTER_LOG").value
    return tuple(system.deadline.each("MasterLog", read, [log], share=0.05, patience=1).get(log, ()))


def _read_stuck(deadline: Deadline, proc: Proc, waiting: Sequence[Process]) -> dict[int, str]:
    """Any read from a disk passes through D state, so only a process that does not run at all counts."""
    stuck = {}
    for process in waiting:
        mark = proc.wait_mark(process.pid)
        if mark:
            stuck[process.pid] = mark
    until = clock.monotonic() + min(STUCK_SECONDS, deadline.remaining / 2)
    while stuck and clock.monotonic() < until:
        clock.sleep(0.1)
        stuck = {pid: mark for pid, mark in stuck.items() if proc.wait_mark(pid) == mark}
    places = deadline.each("wchan", lambda pid: "".join(proc.strings(pid, "wchan")), list(stuck)[:50], share=0.03)
    return {pid: places.get(pid) or "" for pid in stuck}


def read_containers(system: System, node: Node) -> tuple[Container, ...]:
    census = node.census
    has_containers = any(cgroup.pids and names.container_id(cgroup.path) for cgroup in census.cgroups)
    # Asking a Docker that is not running would start it.
    if not (system.proc.is_root and has_containers and docker_daemons(census)):
        return ()
    return Docker.of(system.deadline, node.config).running()


def _busiest(processes: Sequence[Process]) -> Process:
    return max(processes, key=lambda process: process.cpu_ticks)


def notable_strays(ownership: Ownership) -> list[Process]:
    """Of each group of strays, the oldest process and the one that has used most CPU. Orphans come first."""
    notable = []
    for group in ownership.having(Verdict.ORPHAN) + ownership.having(Verdict.SUSPECT):
        oldest = group.processes[0]
        busiest = _busiest(group.processes)
        notable.append(oldest)
        if busiest != oldest:
            notable.append(busiest)
    return notable


def _log_suffixes(ownership: Ownership) -> list[str]:
    """Of the StarterLogs of the slots that have strays or a live job."""
    suffixes = []
    for strays in ownership.strays:
        if strays.tree and strays.tree.slot:
            suffixes.append(strays.tree.slot)
    for starter in ownership.live_starters:
        if starter.slot:
            suffixes.append(starter.log_suffix)
    return suffixes


def read_evidence(system: System, node: Node, ownership: Ownership) -> Details:
    """What the jobs and the strays run, and which jobs they are."""
    try:
        details = Details(containers=read_containers(system, node))
    except UnreadableError as error:
        details = Details(unknowns=(Unknown("docker", str(error)),))
    starters = {starter.pid for starter in ownership.live_starters}
    shown = notable_strays(ownership)
    shown += [process for process in node.census.processes.values() if process.ppid in starters and process.uid != 0]
    for payload in find_payloads(node.census, details.containers):
        shown += [*payload.processes[:2], _busiest(payload.processes)]
    details = details._replace(commands=read_commands(system.deadline, system.proc, shown))
    if node.config:
        details = details._replace(logged_jobs=read_logged_jobs(system, node.config, _log_suffixes(ownership)))
    pids = [process.pid for strays in ownership.strays for process in strays.processes]
    with suppress(UnreadableError):  # No verdict depends on it.
        details = details._replace(gpus=read_gpus_held(system, pids))
    return details


def _may_hang(node: Node, ownership: Ownership, details: Details) -> list[Process]:
    """Those of jobs, strays and HTCondor's daemons."""
    others = {daemon.process.pid for daemon in ownership.daemons}
    for payload in find_payloads(node.census, details.containers):
        others.update(process.pid for process in payload.processes)
    processes = []
    for pid, process in node.census.processes.items():
        if process.ended or not (pid in ownership.verdicts or pid in others):
            continue
        # The v1 freezer shows a suspended job in D state too.
        tree = ownership.tree_of.get(pid)
        if tree is None or not tree.is_frozen_on_v1:
            processes.append(process)
    return processes


def _with_unknown(details: Details, part: str, error: Exception) -> Details:
    return details._replace(unknowns=(*details.unknowns, Unknown(part, str(error))))


def _with_scratch(details: Details, system: System, node: Node, ownership: Ownership) -> Details:
    if node.config is None:
        return details
    starts = [node.census.start_time(starter.process) for starter in ownership.starters]
    try:
        return details._replace(scratch=read_scratch(system, node.config, ownership.starters, starts))
    except UnreadableError as error:
        return _with_unknown(details, "scratch", error)


def _with_hangs(details: Details, system: System, node: Node, ownership: Ownership) -> Details:
    processes = _may_hang(node, ownership, details)
    try:
        details = details._replace(hung_mounts=read_hung_mounts(system, [process.pid for process in processes]))
    except UnreadableError as error:
        details = _with_unknown(details, "waits", error)
    in_d_state = [process for process in processes if process.state == "D"]
    return details._replace(stuck=_read_stuck(system.deadline, system.proc, in_d_state))


def add_symptoms(details: Details, system: System, node: Node, ownership: Ownership) -> Details:
    """What only the audit needs: the startd's deaths and history, scratch space that is left, and what hangs."""
    details = details._replace(startd_deaths=_read_startd_deaths(system, node, ownership))
    try:
        details = details._replace(ended_runs=read_ended_runs(system, node.config))
    except (UnreadableError, OSError) as error:
        details = _with_unknown(details, "startd_history", error)
    return _with_hangs(_with_scratch(details, system, node, ownership), system, node, ownership)
