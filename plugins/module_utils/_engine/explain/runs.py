"""Puts the events of a StarterLog together into runs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from signal import SIGTERM

from ..model.startd_history import RESCHEDULE
from .record import Exit, Run, Said
from .starter_log import Kind, StarterEvent

BANNER = b"STARTING UP"
MOST_COMPLAINTS = 20
_LAST_WORDS = 3
_FIRST_TO_LOG_ALL_DONE = 9
"""From this major version on, a starter always says so when it has sent the output and the job's exit."""
# The starter of a local universe job has no shadow, and tells the schedd by its status how the job ended.
_OF_LOCAL_JOBS = (100, 102, 103)
_LONGEST_SPAWN = 600
_NAMES = (Kind.BANNER, Kind.VERSION, Kind.OWN_PID, Kind.SUBMITTER, Kind.SLOT, Kind.USER, Kind.JOB, Kind.SKIPPED)
_OF_THE_JOB = (Kind.NEXT_IS_JOB, Kind.NEXT_IS_PLACEHOLDER)
_ANNOUNCEMENTS = (*_OF_THE_JOB, Kind.NEXT_IS_SSHD, Kind.NEXT_IS_SCRIPT, Kind.NEXT_IS_DOCKER_CREATE)
_OF_PROCESSES = (Kind.STARTED, Kind.CONTAINER_STARTED, Kind.EXITED, Kind.HELPER_EXITED, Kind.SSHD_EXITED)
# A job logs under its own pid between its fork and its exec, and so does a transfer.
_ABOUT_THE_START = (Kind.NOT_ENTERED, Kind.NOT_STARTED, Kind.NO_LIMIT)
_OF_TRANSFERS = (Kind.OUTPUT_SENT, Kind.INPUT_FAILED, Kind.OUTPUT_FAILED, Kind.TRANSFER_FAILED)


def _exit_of(event: StarterEvent, line: str) -> tuple[int, Exit]:
    pid, _, how = event.detail.partition(", ")
    name, _, number = how.partition("=")
    if name == "status":
        return int(pid), Exit(event.time, None, int(number), line)
    return int(pid), Exit(event.time, int(number) if number else None, None, line)


class _Processes:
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
        if kind in _OF_THE_JOB and self._run.exited is not None:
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
        if not is_running and (kind in _OF_THE_JOB or (kind is None and not self.has_session)):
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


class _Starter:
    """Follows one starter's lines."""

    def __init__(self, run: Run) -> None:
        self.run, self._processes = run, _Processes(run)
        self._logs_all_done = self._is_all_done = False

    def _take_name(self, event: StarterEvent, line: str) -> None:
        run, kind = self.run, event.kind
        if kind is Kind.BANNER:
            run.has_banner = True
        elif kind is Kind.VERSION:
            self._logs_all_done = int(event.detail) >= _FIRST_TO_LOG_ALL_DONE
        elif kind is Kind.OWN_PID:
            run.starter_pid = int(event.detail)
        elif kind is Kind.SUBMITTER:
            run.submitter = event.detail
        elif kind is Kind.SLOT:
            run.slot = run.slot or event.detail
        elif kind is Kind.USER:
            run.user = run.user or event.detail
        else:
            run.job = event.detail
        if kind is Kind.SKIPPED:
            run.mark(Kind.NOT_STARTED, line)

    def _complain(self, event: StarterEvent, line: str) -> None:
        run, first_words = self.run, " ".join(re.sub(r"[0-9]+", "", event.detail).split()[:4])
        run.complaints.pop(first_words, None)
        run.complaints[first_words] = line
        if len(run.complaints) > MOST_COMPLAINTS:
            del run.complaints[next(iter(run.complaints))]
        if not run.troubles:
            run.last_words = [*run.last_words, Said(line, event.detail)][-_LAST_WORDS:]

    def _is_too_late(self, kind: Kind) -> bool:
        """The startd also stops the starter of a job that has ended by itself."""
        run = self.run
        is_sending = kind is Kind.VACATED and Kind.OUTPUT_PENDING in run.marks
        may_be_interactive = run.signal == SIGTERM and self._processes.has_session
        return run.exited is not None and not is_sending and not may_be_interactive

    def _is_about_the_job(self, kind: Kind, text: str) -> bool:
        run = self.run
        if kind in (Kind.STOPPED, Kind.VACATED):
            return not self._is_too_late(kind)
        if kind in _ABOUT_THE_START:  # An sshd or a hook can fail to start too.
            is_restart = self._processes.announced in _OF_THE_JOB and run.pid is None
            return run.never_started or is_restart or f" {run.pid} " in text
        # A checkpoint that cannot be sent is tried again. If the starter gives up, it says so.
        return not (kind is Kind.OUTPUT_FAILED and run.started is not None and run.exited is None)

    def _take_failure(self, event: StarterEvent, line: str) -> None:
        run, kind = self.run, event.kind
        if kind is Kind.TRANSFER_FAILED:
            kind = Kind.INPUT_FAILED if run.never_started else Kind.OUTPUT_FAILED
        if kind is Kind.CONTAINER_FAILED:  # The exit was that of the runtime's own command.
            run.clear_exit()
            run.started = run.pid = None
        if self._is_about_the_job(kind, event.text):
            run.mark(kind, line, event.detail)

    def _take_starters_exit(self, status: int) -> None:
        run = self.run
        is_rescheduled = Kind.CHECKPOINTED in run.marks
        is_well = status in _OF_LOCAL_JOBS or (is_rescheduled and status == RESCHEDULE)
        run.starter_status = 0 if is_well else status
        run.output_was_sent = self._is_all_done or is_rescheduled or not self._logs_all_done

    def _take_milestone(self, event: StarterEvent, line: str) -> None:
        run, kind = self.run, event.kind
        if kind in _OF_PROCESSES:
            self._processes.take(event, line)
        elif kind in _ANNOUNCEMENTS:
            self._processes.announce(kind)
        else:
            self._take_name(event, line)
        self._is_all_done &= run.exited is not None
        if not run.troubles:
            run.last_words = []

    def take(self, event: StarterEvent) -> None:
        run, kind = self.run, event.kind
        if kind is not Kind.COMPLAINT or event.pid in (None, run.starter_pid):
            run.last_seen, run.last_line = event.time, event.text
        if kind in (Kind.ROUTINE, Kind.QUOTE) or run.starter_status is not None:
            return
        line = f"{run.log}: {event.text}"
        if kind is Kind.COMPLAINT:
            self._complain(event, line)
        elif kind in _OF_PROCESSES or kind in _ANNOUNCEMENTS or kind in _NAMES:
            self._take_milestone(event, line)
        elif kind is Kind.OUTPUT_SENT:
            self._is_all_done = run.exited is not None
            run.forget(Kind.OUTPUT_PENDING)
        elif kind is Kind.SHADOW_BACK:  # The starter tries again what it could not do meanwhile.
            run.forget(Kind.SHADOW_LOST, Kind.GAVE_UP, Kind.OUTPUT_FAILED)
        elif kind is Kind.STARTER_EXITED:
            self._take_starters_exit(int(event.detail))
        else:
            self._take_failure(event, line)

    def finish(self) -> Run:
        if self._processes.is_placeholder:
            self.run.end_as_interactive()
        return self.run

    def is_followed_by(self, event: StarterEvent) -> bool:
        """Whether the event must be another run's, where lines are missing or show no pid."""
        run = self.run
        if run.starter_status is not None:
            # A starter that is stopped during a transfer trips over itself as it exits.
            return not (event.kind is Kind.CRASHED and event.pid and event.time <= run.last_seen + 1)
        if event.kind is Kind.JOB:
            return run.pid is not None if run.job is None else run.job != event.detail
        if event.kind is not Kind.EXITED or event.pid is not None or run.has_banner:
            return False
        return run.pid is not None and int(event.detail.partition(",")[0]) not in (run.pid, *self._processes.others)

    def may_be_parent_of(self, event: StarterEvent) -> bool:
        run = self.run
        if run.starter_status is not None or run.succeeded_at or run.is_blank:
            return False
        if event.kind in _OF_TRANSFERS:
            return True
        is_spawning = run.never_started or self._processes.announced is not None
        if event.kind is Kind.COMPLAINT:
            return is_spawning or run.exited is not None
        is_of_a_start = event.kind in _ABOUT_THE_START or event.kind is Kind.SLOT
        return is_of_a_start and is_spawning and event.time < run.last_seen + _LONGEST_SPAWN


def _parent(event: StarterEvent, starters: Iterable[_Starter]) -> _Starter | None:
    """Where starters share a log, a child's line often names its starter's folder or slot."""
    possible = [one for one in starters if one.may_be_parent_of(event)]
    named = [
        one for one in possible if f"/dir_{one.run.starter_pid}/" in event.text or f"_{one.run.slot}@" in event.text
    ]
    return max(reversed(named or possible), key=lambda one: one.run.last_seen, default=None)


def _writer(event: StarterEvent, starters: dict[int | None, _Starter]) -> _Starter | None:
    if event.kind is Kind.BANNER:
        return None
    if event.pid in starters:
        return starters[event.pid]
    if event.pid is None:
        return next(reversed(starters.values()), None)
    return _parent(event, starters.values())


def _all_runs(log: str, slot: str | None, events: Iterable[StarterEvent]) -> Iterator[Run]:
    starters: dict[int | None, _Starter] = {}
    for event in events:
        starter = _writer(event, starters)
        if starter and not starter.is_followed_by(event):
            starter.take(event)
            continue
        if event.kind in (Kind.ROUTINE, Kind.QUOTE):
            continue
        is_banner = event.kind is Kind.BANNER
        for pid, earlier in list(starters.items()):
            if is_banner and slot:
                earlier.run.succeeded_at = earlier.run.succeeded_at or event.time
            is_over = earlier.run.starter_status is not None or (is_banner and earlier.run.is_blank)
            if is_over or earlier is starter or pid == event.pid:
                yield starters.pop(pid).finish()
        starters[event.pid] = _Starter(Run(log, slot, event.time, event.time, event.pid))
        starters[event.pid].take(event)
    yield from (starter.finish() for starter in starters.values())


def read_runs(log: str, slot: str | None, events: Iterable[StarterEvent]) -> Iterator[Run]:
    """Each run once it is complete. Starters that share a log are told apart by the pid on their lines.

    Complaints that belong to no run make one only where a log has nothing else.
    """
    has_runs, blank = False, None
    for run in _all_runs(log, slot, events):
        if not run.is_blank:
            has_runs = True
            yield run
        elif run.complaints and (slot or run.starter_pid):
            blank = run
    if blank and not has_runs:
        yield blank
