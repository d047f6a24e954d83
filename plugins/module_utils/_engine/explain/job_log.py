"""The job event log, which is all that a job's owner has."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..model.log_times import STAMP, moment_of
from .runs import Run
from .starter_log import Kind

HEADER = re.compile(rf"([0-9]{{3}}) \(([0-9]{{1,9}})\.([0-9]{{1,9}})\.[0-9]+\) ({STAMP}) (.*)")
_EXECUTING, _TERMINATED, _HELD, _RECONNECTED, _TRANSFER = "001", "005", "012", "023", "040"
_FAILURES = {
    "002": Kind.NOT_STARTED,
    "004": Kind.VACATED,
    "007": Kind.SHADOW_FAILED,
    "009": Kind.REMOVED,
    _HELD: Kind.HELD,
    "021": Kind.CRASHED,
    "022": Kind.SHADOW_LOST,
    "024": Kind.STARTER_LOST,
}
# Submission, sizes, suspension, release, and the notes of DAGMan, of job factories and of transfers.
_ROUTINE = {0, 3, 6, 8, 10, 11, 13, 14, 15, 16, 28, *range(31, 48)}
# After these the job has left its slot.
_LEAVING = (Kind.VACATED, Kind.SHADOW_FAILED, Kind.STARTER_LOST, Kind.REMOVED, Kind.HELD)
FAILED_START_HOLD_CODES = (6, 7, 8, 9, 10, 14, 19, 23, 35, 43, 45, 48, 49)
# From 1026 on they are the startd's reasons to refuse a job, for all of which older releases give 1006.
FAILED_START_VACATE_CODES = (1003, 1006, 1020, 1021, 1024, *range(1026, 1037))
_BY_HOLD_CODE = {
    **dict.fromkeys(FAILED_START_HOLD_CODES, Kind.NOT_STARTED),
    **dict.fromkeys((12, 13, 32, 33), Kind.TRANSFER_FAILED),
}
# An eviction that nobody asked for.
_BY_VACATE_CODE = {
    **dict.fromkeys(FAILED_START_VACATE_CODES, Kind.NOT_STARTED),
    1002: Kind.SHADOW_FAILED,
    1007: Kind.CRASHED,
    1008: Kind.STARTER_LOST,
    1012: Kind.STARTER_LOST,
}
_FAULTS = (Kind.SHADOW_FAILED, Kind.CRASHED, Kind.STARTER_LOST)
_SUBMITTED_ON_HOLD = (15, 16)
_AFTERMATH = 30
_FIGURES = re.compile(r"\([01]\) (?!Normal|Abnormal)|Usr |[0-9.]+ +- |Partitionable |[\w ()]+ +: +[0-9. ]*$|Code [0-9]")
_TERMINATION = re.compile(r"termination \((return value|signal) ([0-9]{1,3})\)")
_ABOUT_OUTPUT = re.compile(r"STARTER at \S+ failed to send file|attempts to transfer output failed")
_MOST_LINES = 40


class JobEvent(NamedTuple):
    time: float
    number: str
    job: str
    header: str
    title: str
    body: list[str]

    @property
    def reason(self) -> str:
        return next((line.removeprefix("Reason: ") for line in self.body if not _FIGURES.match(line)), "")

    @property
    def is_end(self) -> bool:
        """A job that is to run again, as with max_retries, has its end logged as an eviction."""
        return self.number == _TERMINATED or "(0) Job terminated and was requeued" in self.body

    @property
    def code(self) -> int | None:
        match = re.search(r"\bCode ([0-9]{1,5}) Subcode", " ".join([self.title, *self.body]))
        return int(match[1]) if match else None


def time_of_event(text: str, written_by: float) -> float | None:
    match = HEADER.match(text)
    return moment_of(match[4], written_by) if match else None


def job_events(lines: Iterable[str], written_by: float) -> Iterator[JobEvent]:
    event = None
    for text in map(str.strip, lines):
        match = HEADER.match(text)
        moment = moment_of(match[4], written_by) if match else None
        if match and moment is not None:
            yield from filter(None, [event])
            event = JobEvent(moment, match[1], f"{int(match[2])}.{int(match[3])}", text, match[5], [])
        elif event and text not in ("", "...") and len(event.body) < _MOST_LINES:
            event.body.append(text)
    yield from filter(None, [event])


def _take_end(run: Run, event: JobEvent, line: str) -> None:
    how = _TERMINATION.search(event.reason)
    if how is None:
        run.mark(Kind.UNKNOWN_FAILURE, line)
        return
    run.exited, run.starter_status = event.time, 0
    run.signal, run.status = (int(how[2]) if how[1] == one else None for one in ("signal", "return value"))
    run.marks.pop(Kind.SHADOW_LOST, None)
    run.mark(Kind.EXITED, line)


def _take_failure(run: Run, event: JobEvent, line: str) -> None:
    kind, reason = _FAILURES.get(event.number, Kind.UNKNOWN_FAILURE), event.reason
    by_code = {Kind.HELD: _BY_HOLD_CODE, Kind.VACATED: _BY_VACATE_CODE}.get(kind, {}).get(event.code or 0)
    if kind is Kind.HELD:  # The starter's error was its way to ask for the hold.
        run.marks.pop(Kind.CRASHED, None)
    if by_code is Kind.TRANSFER_FAILED:
        by_code = Kind.INPUT_FAILED if run.never_started or "Transfer input" in reason else Kind.OUTPUT_FAILED
    if kind is Kind.HELD and re.search("over (cgroup )?memory limit", reason):
        by_code = Kind.OVER_LIMIT
    if kind is Kind.CRASHED and not run.never_started and _ABOUT_OUTPUT.search(reason):
        by_code = Kind.OUTPUT_FAILED
    if by_code:
        run.mark(by_code, line, reason)
    if by_code in (Kind.NOT_STARTED, Kind.INPUT_FAILED):  # The shadow logs the start before the starter has tried.
        run.started = None
    run.mark(kind, line, f"{event.code or 0} reason={reason}" if kind is Kind.VACATED else reason)
    if kind in _LEAVING:
        run.starter_status = 0


def _take(run: Run, event: JobEvent) -> None:
    line = f"{run.log}: {event.header} {event.reason}".rstrip()
    run.last_seen, run.last_line = event.time, event.header
    where = re.search(
        r"(?:SlotName: |starter on |reconnect to )([^\s:,]+@[^\s:,]+)", " ".join([event.title, *event.body])
    )
    run.slot = run.slot or (where[1] if where else None)
    if event.number == _EXECUTING:
        run.started = run.started or event.time
    elif event.is_end:
        _take_end(run, event, line)
    elif event.number == _RECONNECTED:
        run.marks.pop(Kind.SHADOW_LOST, None)
    elif event.number != _TRANSFER and not event.title.startswith(("Warning", "Message")):
        _take_failure(run, event, line)


def _continues(run: Run, event: JobEvent) -> bool:
    """An eviction is followed by the hold or the removal that it was for."""
    if run.starter_status is None:
        return event.number != _EXECUTING or not run.troubles
    was_settled = run.exited is not None or bool(run.said(Kind.HELD, Kind.REMOVED))
    kind, code = _FAILURES.get(event.number), next(iter(run.details(Kind.VACATED)), "0").split()[0]
    # Where the eviction has a code, that says whether a removal was its reason.
    is_its_reason = kind is not Kind.REMOVED or (code in ("0", "1009", "1023") and not run.said(*_FAULTS))
    return kind in _LEAVING and is_its_reason and not was_settled and event.time <= run.last_seen + _AFTERMATH


def runs_in(log: str, events: Iterable[JobEvent]) -> Iterator[Run]:
    """A job that was held or removed while it was idle has a run that never started."""
    latest: dict[str, Run] = {}
    ended: dict[str, tuple[int | None, int | None]] = {}
    for event in events:
        is_routine = int(event.number) in _ROUTINE and not event.title.startswith("Started transferring input")
        if is_routine or (event.number == _HELD and event.code in _SUBMITTED_ON_HOLD):
            continue
        if event.job in latest and not _continues(latest[event.job], event):
            over = latest.pop(event.job)
            over.succeeded_at = event.time
            yield over
        run = latest.setdefault(event.job, Run(log, None, event.time, event.time, job=event.job))
        _take(run, event)
        if run.exited is not None:
            # A schedd that died before it had stored the job's end logs that end again.
            is_repeat = run.started is None and ended.get(event.job) == (run.signal, run.status)
            ended[event.job] = (run.signal, run.status)
            del latest[event.job]
            if not is_repeat:
                yield run
    yield from latest.values()
