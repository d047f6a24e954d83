"""Tells the job among a starter's children."""

from __future__ import annotations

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
    return int(pid), Exit(event.time, int(number) if number else None, None, line)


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
        self._strangers: dict[int, Exit] = {}
        """Exits of processes whose start is not logged: a Docker job's, or any in a log that begins late."""
        self._last_exited: int | None = None

    @property
    def has_session(self) -> bool:
        return Kind.NEXT_IS_SSHD in self.others.values()

    def announce(self, kind: Kind) -> None:
        self.announced = kind
        self.is_placeholder |= kind is Kind.NEXT_IS_PLACEHOLDER
        if kind in OF_THE_JOB and self._run.exited is not None:
            self._await_job()

    def _await_job(self) -> None:
        """A self-checkpointing job is started again."""
        self._job_pid = self._run.pid = None
        self._strangers.clear()
        self._run.clear_exit()

    def _begin(self, moment: float) -> None:
        """What had failed until now was tried again, or was not needed."""
        self._await_job()
        self._run.started = self._run.started or moment
        self._run.forget(Kind.NOT_STARTED, Kind.INPUT_FAILED, Kind.OUTPUT_FAILED, Kind.OUTPUT_PENDING)

    def _take_start(self, pid: int, moment: float) -> None:
        run, kind, self.announced = self._run, self.announced, None
        is_running = run.exited is None and (self._job_pid or self._created) is not None
        if not is_running and (kind in OF_THE_JOB or (kind is None and not self.has_session)):
            self._begin(moment)
            self._job_pid = run.pid = pid
        elif kind is Kind.NEXT_IS_DOCKER_CREATE:
            self.others[pid], self._created = kind, moment
        elif kind is Kind.NEXT_IS_SCRIPT:
            self.others[pid] = kind
        else:
            self.others[pid], run.logged_out = Kind.NEXT_IS_SSHD, None
            run.sshd_pids.append(pid)

    def _take_exit(self, pid: int, end: Exit) -> None:
        run, self._last_exited = self._run, pid
        if pid in self.others:
            self._take_helpers_exit(self.others.pop(pid), end)
        elif pid == self._job_pid:
            run.set_exit(end)
        elif self._job_pid is None:
            self._strangers[pid] = end
            self._choose_stranger()

    def _take_helpers_exit(self, kind: Kind | None, end: Exit) -> None:
        if kind is Kind.NEXT_IS_SSHD and not self.has_session:
            self._run.logged_out = end.time
        elif kind is Kind.NEXT_IS_DOCKER_CREATE and end.status != 0:
            how = f"died on signal {end.signal}" if end.status is None else f"exited with status {end.status}"
            self._run.mark(Kind.CONTAINER_FAILED, end.line, f"docker create {how}")

    def _choose_stranger(self) -> None:
        """The first that the starter has not disowned, or the first that was killed."""
        run = self._run
        if self._strangers:
            run.pid, end = min(self._strangers.items(), key=lambda pair: pair[1].status is not None)
            run.started = run.started or self._created
            run.set_exit(end)
        else:
            self._await_job()

    def _disown(self, pid: int | None) -> None:
        """The starter says only afterwards that an exit was a helper's. It says the same of a Docker job it holds."""
        if pid in self._strangers and pid and not self._run.said(Kind.HELD, Kind.OVER_LIMIT):
            del self._strangers[pid]
            self._choose_stranger()

    def take(self, event: StarterEvent, line: str) -> None:
        if event.kind is Kind.STARTED:
            self._take_start(int(event.detail), event.time)
        elif event.kind is Kind.EXITED:
            self._take_exit(*_exit_of(event, line))
        elif event.kind is Kind.HELPER_EXITED:
            self._disown(int(event.detail))
        elif event.kind is Kind.SSHD_EXITED:
            self._disown(self._last_exited)
        elif self._created:
            self._begin(event.time)
        else:
            self._await_job()
