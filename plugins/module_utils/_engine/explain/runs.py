"""Puts the events of a StarterLog together into runs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from signal import SIGTERM

from ..model.startd_history import RESCHEDULE
from .processes import ANNOUNCEMENTS, OF_PROCESSES, OF_THE_JOB, Processes
from .record import Run, Said
from .starter_log import Kind, StarterEvent, vacate_in

BANNER = b"STARTING UP"
MOST_COMPLAINTS = 20
_LAST_WORDS = 3
_FIRST_TO_LOG_ALL_DONE = 9
"""From this major version on, a starter always says so when it has sent the output and the job's exit."""
# The starter of a local universe job has no shadow, and tells the schedd by its status how the job ended.
_OF_LOCAL_JOBS = (100, 102, 103)
_LONGEST_SPAWN = 600
_NAMES = (Kind.BANNER, Kind.VERSION, Kind.OWN_PID, Kind.SUBMITTER, Kind.SLOT, Kind.USER, Kind.JOB, Kind.SKIPPED)
# A job logs under its own pid between its fork and its exec, and so does a transfer.
_ABOUT_THE_START = (Kind.NOT_ENTERED, Kind.NOT_STARTED, Kind.NO_LIMIT)
_OF_TRANSFERS = (Kind.OUTPUT_SENT, Kind.INPUT_FAILED, Kind.OUTPUT_FAILED, Kind.TRANSFER_FAILED)


class _Starter:
    """Follows one starter's lines."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._processes = Processes(run)
        self._logs_all_done = False
        self._is_all_done = False

    def _take_name(self, event: StarterEvent, line: str) -> None:
        run = self.run
        kind = event.kind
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
        run = self.run
        without_numbers = re.sub(r"[0-9]+", "", event.detail)
        first_words = " ".join(without_numbers.split()[:4])
        run.complaints.pop(first_words, None)
        run.complaints[first_words] = line
        if len(run.complaints) > MOST_COMPLAINTS:
            oldest = next(iter(run.complaints))
            del run.complaints[oldest]
        if not run.troubles:
            run.last_words.append(Said(line, event.detail))
            run.last_words = run.last_words[-_LAST_WORDS:]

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
            is_restart = self._processes.announced in OF_THE_JOB and run.pid is None
            return run.never_started or is_restart or f" {run.pid} " in text
        # A checkpoint that cannot be sent is tried again. If the starter gives up, it says so.
        return not (kind is Kind.OUTPUT_FAILED and run.started is not None and run.exited is None)

    def _take_failure(self, event: StarterEvent, line: str) -> None:
        run = self.run
        kind = event.kind
        if kind is Kind.TRANSFER_FAILED:
            kind = run.failed_transfer
        if kind is Kind.CONTAINER_FAILED:  # The exit was that of the runtime's own command.
            run.clear_exit()
            run.started = run.pid = None
        if not self._is_about_the_job(kind, event.text):
            return
        if kind is Kind.VACATED:
            code, reason = vacate_in(event)
            run.mark(kind, line, reason, code)
        else:
            run.mark(kind, line, event.detail)

    def _take_starters_exit(self, status: int) -> None:
        run = self.run
        is_rescheduled = Kind.CHECKPOINTED in run.marks
        is_well = status in _OF_LOCAL_JOBS or (is_rescheduled and status == RESCHEDULE)
        run.starter_status = 0 if is_well else status
        run.output_was_sent = self._is_all_done or is_rescheduled or not self._logs_all_done

    def _take_milestone(self, event: StarterEvent, line: str) -> None:
        run = self.run
        kind = event.kind
        if kind in OF_PROCESSES:
            self._processes.take(event, line)
        elif kind in ANNOUNCEMENTS:
            self._processes.announce(kind)
        else:
            self._take_name(event, line)
        if not run.troubles:
            run.last_words = []

    def take(self, event: StarterEvent) -> None:
        run = self.run
        kind = event.kind
        if kind is not Kind.COMPLAINT or event.pid in (None, run.starter_pid):
            run.last_seen = event.time
            run.last_line = event.text
        if kind in (Kind.ROUTINE, Kind.QUOTE) or run.starter_status is not None:
            return
        line = f"{run.log}: {event.text}"
        if kind is Kind.COMPLAINT:
            self._complain(event, line)
        elif kind in OF_PROCESSES or kind in ANNOUNCEMENTS or kind in _NAMES:
            self._take_milestone(event, line)
        elif kind is Kind.OUTPUT_SENT:
            run.forget(Kind.OUTPUT_PENDING)
        elif kind is Kind.ALL_DONE:  # A transfer's own word is not enough: a starter can leave without waiting.
            self._is_all_done = True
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
            if run.job is None:
                return run.pid is not None
            return run.job != event.detail
        if event.kind is not Kind.EXITED or event.pid is not None or run.has_banner or run.pid is None:
            return False
        exited_pid = int(event.detail.partition(",")[0])
        return exited_pid != run.pid and exited_pid not in self._processes.others

    def is_named_in(self, event: StarterEvent) -> bool:
        """By its folder or its slot."""
        return f"/dir_{self.run.starter_pid}/" in event.text or f"_{self.run.slot}@" in event.text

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
    named = [one for one in possible if one.is_named_in(event)]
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
    for starter in starters.values():
        yield starter.finish()


def read_runs(log: str, slot: str | None, events: Iterable[StarterEvent]) -> Iterator[Run]:
    """Each run once it is complete. Starters that share a log are told apart by the pid on their lines.

    Complaints that belong to no run make one only where a log has nothing else.
    """
    has_runs = False
    blank = None
    for run in _all_runs(log, slot, events):
        if not run.is_blank:
            has_runs = True
            yield run
        elif run.complaints and (slot or run.starter_pid):
            blank = run
    if blank and not has_runs:
        yield blank
