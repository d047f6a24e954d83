"""What a StarterLog tells about each start of a job."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ..model.condor_log import JOB_PID, JOB_START, JOB_USER, STARTER_EXIT, Line

BANNER = b"STARTING UP"
TELLING = re.compile(
    rb"STARTING UP|\*\* PID =|S(?:ubmitting machine|tarting a |hutdown[FG])|R(?:unning job |emove all jobs)"
    rb"|Create_Process|Process (?:exited|pid)|E(?:XITING WITH|RROR \"|rror writing procid|victing job)|Got SIG"
    rb"|Hold all jobs|Job (?:was held|has )|Failed to start job|Tracking process family by login|unhandled job"
)
_STARTER_BANNER = re.compile(r"\*\* condor_starter .*STARTING UP")
_STARTER_PID = re.compile(r"\*\* PID = ([0-9]{1,9})")
_SUBMITTER = re.compile(r'Submitting machine is "([^"]*)"')
_EXIT = re.compile(r"Process exited, pid=([0-9]{1,9}), (?:signal=([0-9]{0,3})|status=([0-9]{1,3}))")

# What a line says about the end of a job. Any other line is never a cause.
OVER_LIMIT, NODE_FULL, OOM, NOT_ENTERED, NOT_STARTED, STOPPED, CRASHED, BY_LOGIN, EXITED = range(9)
_MARKS = {
    OVER_LIMIT: r"(Job was held due to OOM event: )?Job has gone over (cgroup )?memory limit"
    r"|Error: Create_Process.*OOM killed by cgroup memory limit",
    NODE_FULL: r"Evicting job because system is out of memory",
    OOM: r"Process pid [0-9]+ was OOM killed|Job was held due to OOM event|Job has encountered an out-of-memory",
    NOT_ENTERED: r"Error writing procid .*: (Device or resource busy|Operation not supported)"
    r"|Create_Process: error tracking family .* via cgroup",
    NOT_STARTED: r'(ERROR "(ERROR )?)?Create_Process\(.*failed|Failed to start job',
    STOPPED: r"Got SIG(QUIT|TERM)\.|Shutdown(Fast|Graceful) all jobs|(Remove|Hold) all jobs",
    CRASHED: r'ERROR ".*" at line',
    BY_LOGIN: r"Tracking process family by login",
}
_PATTERNS = {mark: re.compile(pattern) for mark, pattern in _MARKS.items()}
_MOST_LINES = 3


@dataclass
class Run:
    """One starter's life. An excerpt or a rotation can leave any part of it unknown."""

    log: str
    slot: str | None
    began: float
    last_seen: float
    starter_pid: int | None = None
    job: str | None = None
    submitter: str | None = None
    user: str | None = None
    pid: int | None = None
    was_started: bool = False
    exited: float | None = None
    signal: int | None = None
    status: int | None = None
    starter_exited: bool = False
    succeeded_at: float | None = None
    """When the slot's next starter began, if this one had not logged its exit by then."""
    side_pids: list[int] = field(default_factory=list)
    """Those of condor_ssh_to_job's sshd, which is logged like a job."""
    marks: dict[int, list[str]] = field(default_factory=dict)
    _before_exit: tuple[int | None, float | None, int | None, int | None, Sequence[str]] = (None, None, None, None, ())

    @property
    def ended(self) -> float:
        return self.last_seen if self.exited is None else self.exited

    @property
    def was_signalled(self) -> bool:
        return self.exited is not None and self.status is None

    def said(self, *marks: int) -> list[str]:
        return [line for mark in marks for line in self.marks.get(mark, ())]

    def _keep(self, mark: int, text: str) -> None:
        kept = self.marks.setdefault(mark, [])
        if len(kept) < _MOST_LINES:
            kept.append(f"{self.log}: {text}")

    def _take_start(self, pid: int) -> None:
        self.was_started = True
        if self.pid is None or self.exited is not None:  # A self-checkpointing job is started again.
            self.pid, self.exited, self.signal, self.status = pid, None, None, None
            self.marks.pop(EXITED, None)
        else:
            self.side_pids.append(pid)

    def _take_exit(self, match: re.Match[str], moment: float, text: str) -> None:
        """The pid need not be the one that was logged at the start: in the docker universe it never is."""
        if int(match[1]) not in self.side_pids:
            self._before_exit = (self.pid, self.exited, self.signal, self.status, self.marks.pop(EXITED, []))
            self.pid, self.exited = int(match[1]), moment
            self.signal, self.status = (int(number) if number else None for number in (match[2], match[3]))
            self._keep(EXITED, text)

    def _retract_exit(self) -> None:
        """It was a helper's, which the starter says only in its next line."""
        self.pid, self.exited, self.signal, self.status, lines = self._before_exit
        self.marks.pop(EXITED, None)
        if lines:
            self.marks[EXITED] = list(lines)

    def _take_mark(self, line: Line, text: str) -> None:
        mark = next((mark for mark, pattern in _PATTERNS.items() if pattern.match(line.message)), None)
        # The startd also stops the starter of a job that has ended by itself.
        too_late = mark == STOPPED and self.exited is not None
        about_sshd = mark in (NOT_ENTERED, NOT_STARTED) and self.pid is not None and self.exited is None
        if mark is not None and not too_late and not (about_sshd and f" {self.pid} " not in line.message):
            self._keep(mark, text)

    def take(self, line: Line, text: str) -> None:
        self.last_seen, message = line.time, line.message
        if match := _STARTER_PID.match(message):
            self.starter_pid = int(match[1])
        elif match := _SUBMITTER.match(message):
            self.submitter = match[1]
        elif match := JOB_START.match(message):
            self.job = match[1]
        elif match := JOB_USER.match(message):
            self.user = self.user or match[1]
        elif match := JOB_PID.match(message):
            self._take_start(int(match[1]))
        elif match := _EXIT.match(message):
            self._take_exit(match, line.time, text)
        elif message.startswith(f"unhandled job exit: pid={self.pid},"):
            self._retract_exit()
        elif STARTER_EXIT.match(message):
            self.starter_exited = True
        else:
            self._take_mark(line, text)

    def correct_exit(self, signal: int | None, status: int | None, evidence: str) -> None:
        """With USE_PID_NAMESPACES the log has the exit of HTCondor's init, which is 0 however the job ended."""
        if self.status == 0:
            self.signal, self.status = signal, status
            self.marks[EXITED] = [evidence]

    def is_followed_by(self, line: Line) -> bool:
        """Whether the line must be another run's, where lines are missing or show no pid."""
        started, exited = JOB_START.match(line.message), _EXIT.match(line.message)
        if exited and self.was_started and line.pid is not None:
            return self.starter_exited
        return bool(
            self.starter_exited
            or (started and self.job not in (None, started[1]))
            or (started and self.job is None and self.pid is not None)
            or (exited and self.pid is not None and int(exited[1]) not in (self.pid, *self.side_pids))
        )


def _owner(line: Line, open_runs: dict[int | None, Run]) -> Run | None:
    latest = next(reversed(open_runs.values()), None)
    # A job logs under its own pid between its fork and its exec.
    from_child = "procid" in line.message or "error tracking family" in line.message
    return open_runs.get(line.pid) or (latest if line.pid is None or from_child else None)


def read_runs(log: str, slot: str | None, lines: Iterable[tuple[Line, str]]) -> Iterator[Run]:
    """Each run once it is complete. Starters that share a log are told apart by the pid on their lines."""
    open_runs: dict[int | None, Run] = {}
    for line, text in lines:
        is_banner = _STARTER_BANNER.match(line.message) is not None
        run = None if is_banner else _owner(line, open_runs)
        if run is None or run.is_followed_by(line):
            over = [pid for pid, one in open_runs.items() if one is run or pid == line.pid or one.starter_exited]
            for earlier in open_runs.values() if is_banner and slot else ():
                earlier.succeeded_at = earlier.succeeded_at or line.time
            yield from map(open_runs.pop, over)
            run = open_runs[line.pid] = Run(log, slot, line.time, line.time, line.pid)
        run.take(line, text)
    yield from open_runs.values()
