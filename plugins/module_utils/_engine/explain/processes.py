"""Tells the job among a starter's children."""

from __future__ import annotations

from .lines import optional_int
from .record import Exit, Run
from .starter_log import Kind, StarterEvent

OF_THE_JOB = (Kind.NEXT_IS_JOB, Kind.NEXT_IS_PLACEHOLDER)
ANNOUNCEMENTS = (*OF_THE_JOB, Kind.NEXT_IS_SSHD, Kind.NEXT_IS_SCRIPT, Kind.NEXT_IS_DOCKER_CREATE)
OF_PROCESSES = (Kind.STARTED, Kind.CONTAINER_STARTED, Kind.EXITED, Kind.HELPER_EXITED, Kind.SSHD_EXITED)


def _exit_of(event: StarterEvent, line: str) -> tuple[int, Exit]:
    pid, _, how = event.detail.partition(", ")
    name, _, number = how.partition("=")
    if name == "status":
        return int(pid), Exit(event.time, None, int(number), line)
    return int(pid), Exit(event.time, optional_int(number), None, line)


class Processes:
    """A starter logs all its children alike. This tells the job from an sshd, a script and docker create."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.announced: Kind | None = None
        self.others: dict[int, Kind | None] = {}
        """Those that are alive and are not the job, each with its announcement."""
        self.is_placeholder = False
        self._job_pid: int | None = None
        self._created: float | None = None
        """When docker create began."""
        self._unmatched_exits: dict[int, Exit] = {}
        """Exits of processes whose start is not logged: a Docker job's, or any in a log that begins late."""
        self._last_exited: int | None = None

    @property
    def has_session(self) -> bool:
        return Kind.NEXT_IS_SSHD in self.others.values()

    def announce(self, kind: Kind) -> None:
        self.announced = kind
        if kind is Kind.NEXT_IS_PLACEHOLDER:
            self.is_placeholder = True
        if kind in OF_THE_JOB and self._run.exited is not None:
            self._await_job()

    def _await_job(self) -> None:
        """A self-checkpointing job is started again."""
        self._job_pid = self._run.pid = None
        self._unmatched_exits.clear()
        self._run.clear_exit()

    def _begin(self, moment: float) -> None:
        """What had failed until now was tried again, or was not needed."""
        self._await_job()
        self._run.started = self._run.started or moment
        self._run.forget(Kind.NOT_STARTED, Kind.INPUT_FAILED, Kind.OUTPUT_FAILED, Kind.OUTPUT_PENDING)

    def _take_start(self, pid: int, moment: float) -> None:
        run = self._run
        kind = self.announced
        self.announced = None
        is_running = run.exited is None and (self._job_pid or self._created) is not None
        may_be_the_job = kind in OF_THE_JOB or (kind is None and not self.has_session)
        if may_be_the_job and not is_running:
            self._begin(moment)
            self._job_pid = run.pid = pid
        elif kind is Kind.NEXT_IS_DOCKER_CREATE:
            self.others[pid] = kind
            self._created = moment
        elif kind is Kind.NEXT_IS_SCRIPT:
            self.others[pid] = kind
        else:
            self.others[pid] = Kind.NEXT_IS_SSHD
            run.logged_out = None
            run.sshd_pids.append(pid)

    def _take_exit(self, pid: int, end: Exit) -> None:
        self._last_exited = pid
        if pid in self.others:
            self._take_helpers_exit(self.others.pop(pid), end)
        elif pid == self._job_pid:
            self._run.set_exit(end)
        elif self._job_pid is None:
            self._unmatched_exits[pid] = end
            self._choose_the_jobs_exit()

    def _take_helpers_exit(self, kind: Kind | None, end: Exit) -> None:
        if kind is Kind.NEXT_IS_SSHD and not self.has_session:
            self._run.logged_out = end.time
        elif kind is Kind.NEXT_IS_DOCKER_CREATE and end.status is None:
            self._run.mark(Kind.CONTAINER_FAILED, end.line, f"docker create died on signal {end.signal}")
        elif kind is Kind.NEXT_IS_DOCKER_CREATE and end.status != 0:
            self._run.mark(Kind.CONTAINER_FAILED, end.line, f"docker create exited with status {end.status}")

    def _choose_the_jobs_exit(self) -> None:
        """Of those that the starter has not disowned, the first that was killed, or else the first."""
        if not self._unmatched_exits:
            self._await_job()
            return
        killed = [pid for pid, end in self._unmatched_exits.items() if end.status is None]
        candidates = killed or list(self._unmatched_exits)
        run = self._run
        run.pid = candidates[0]
        run.started = run.started or self._created
        run.set_exit(self._unmatched_exits[run.pid])

    def _disown(self, pid: int | None) -> None:
        """The starter says only afterwards that an exit was a helper's. It says the same of a Docker job it holds."""
        if pid in self._unmatched_exits and pid and not self._run.said(Kind.HELD, Kind.OVER_LIMIT):
            del self._unmatched_exits[pid]
            self._choose_the_jobs_exit()

    def take(self, event: StarterEvent, line: str) -> None:
        if event.kind is Kind.STARTED:
            self._take_start(int(event.detail), event.time)
        elif event.kind is Kind.EXITED:
            pid, end = _exit_of(event, line)
            self._take_exit(pid, end)
        elif event.kind is Kind.HELPER_EXITED:
            self._disown(int(event.detail))
        elif event.kind is Kind.SSHD_EXITED:
            self._disown(self._last_exited)
        elif self._created:
            self._begin(event.time)
        else:
            self._await_job()
