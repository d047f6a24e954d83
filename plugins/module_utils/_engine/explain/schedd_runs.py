"""Puts what the submit side logs of a job together into runs. The event log and the ShadowLog tell the same story."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..model.startd_history import exit_behind
from .record import Exit, Origin, Run
from .starter_log import Kind
from .vacate_codes import CLAIM_DEACTIVATED, FAILED_START_HOLD_CODES, FAILED_START_VACATE_CODES, NOT_GIVEN, UNSPECIFIC

# The claim was closing, or the slot was not ready. That is nobody's fault.
_TURNED_AWAY = range(1027, 1031)
_BY_CODE: dict[int, Kind | None] = {
    **dict.fromkeys((*FAILED_START_HOLD_CODES, *FAILED_START_VACATE_CODES), Kind.NOT_STARTED),
    **dict.fromkeys(_TURNED_AWAY, None),
    **dict.fromkeys((12, 13, 32, 33), Kind.TRANSFER_FAILED),
    1002: Kind.SHADOW_FAILED,
    1007: Kind.CRASHED,
    1008: Kind.STARTER_LOST,
    1012: Kind.STARTER_LOST,
}
# A starter's error comes as a hold, an eviction, a remote error or a shadow exception, by release and by luck.
_BY_REASON = [
    (kind, re.compile(rf"(?:Error from \S+(?: on \S+)?: )?(?:{pattern})"))
    for kind, pattern in (
        (Kind.OVER_LIMIT, r"(?:Docker j|J)ob has gone over (?:cgroup )?memory limit"),
        (Kind.OOM, r"Job has encountered an out-of-memory"),
        (Kind.NOT_STARTED, r"Failed to execute '|Failed to open '.*' as standard|Singularity test failed"),
        (Kind.NOT_STARTED, r"Cannot pull image|Error running docker job|Unable to find image"),
        (Kind.OUTPUT_FAILED, r"Transfer output files failure|Repeated attempts to transfer output failed"),
        (Kind.OUTPUT_FAILED, r"STARTER at \S+ failed to send file"),
        (Kind.INPUT_FAILED, r"Transfer input files failure|Failed to transfer files|SHADOW at \S+ failed to send file"),
    )
]
_ERRORS = (Kind.SHADOW_FAILED, Kind.CRASHED)
_NO_START = (Kind.NOT_STARTED, Kind.INPUT_FAILED)
_ENDINGS = (Kind.VACATED, Kind.STOPPED, Kind.HELD, Kind.REMOVED)
_AFTERMATH = 30
_AT_ONCE = 2


class JobEvent(NamedTuple):
    time: float
    job: str
    kind: Kind
    line: str
    reason: str = ""
    code: int | None = None
    """Of a hold or an eviction."""
    slot: str | None = None
    signal: int | None = None
    status: int | None = None
    leaves: bool = False
    """After it, the job has left its slot."""


def _cause_behind(run: Run, event: JobEvent) -> Kind | None:
    for kind, pattern in _BY_REASON:
        if pattern.match(event.reason):
            return kind
    by_code = _BY_CODE.get(event.code or 0)
    if by_code is Kind.TRANSFER_FAILED:
        return run.failed_transfer
    return by_code


def _forget_errors_behind_hold(run: Run, hold: JobEvent) -> None:
    """Where the starter's error has the hold's words, it was its way to ask for the hold."""
    for error in _ERRORS:
        if any(reason in hold.reason for reason in run.details(error)):
            run.forget(error)


def _take_failure(run: Run, event: JobEvent, line: str) -> None:
    kind = event.kind
    cause = _cause_behind(run, event)
    if kind in (Kind.INPUT_FAILED, Kind.OUTPUT_FAILED) and run.said(Kind.VACATED):  # The removal broke it off.
        return
    if kind is Kind.HELD:
        _forget_errors_behind_hold(run, event)
    if cause:
        run.mark(cause, line, event.reason)
    if kind in _NO_START or cause in _NO_START:  # The shadow logs the start before the starter has tried.
        run.started = None
    if kind is Kind.VACATED:
        run.mark(kind, line, event.reason, event.code or NOT_GIVEN)
    elif kind is not cause:
        run.mark(kind, line, event.reason)


def _take(run: Run, event: JobEvent) -> None:
    line = f"{run.log}: {event.line}"
    run.last_seen = event.time
    run.last_line = event.line
    run.slot = run.slot or event.slot
    if event.kind is Kind.STARTED:
        run.started = run.started or event.time
    elif event.kind is Kind.EXITED:  # It is logged only once the output has arrived.
        run.forget(Kind.SHADOW_LOST, Kind.OUTPUT_FAILED)
        signal, status = exit_behind(event.signal, event.status)
        run.set_exit(Exit(event.time, signal, status, line))
        run.output_was_sent = True
    elif event.kind is Kind.SHADOW_BACK:
        run.forget(Kind.SHADOW_LOST)
    elif event.kind is not Kind.ROUTINE:
        _take_failure(run, event, line)
    if event.leaves:
        run.starter_status = 0


def _may_be_for_a_removal(run: Run) -> bool:
    """Where the eviction has a code, that says whether a removal was its reason."""
    vacates = run.marks.get(Kind.VACATED)
    return not vacates or vacates[0].vacate_code in (CLAIM_DEACTIVATED, *UNSPECIFIC)


def _continues(run: Run, event: JobEvent) -> bool:
    """An eviction or an error is followed by the hold or the removal that it led to."""
    if run.starter_status is None and event.kind is Kind.STARTED:
        return run.origin is Origin.EVENT_LOG and not run.troubles  # There a restart after a checkpoint is logged too.
    if run.starter_status is None:
        return True
    if not event.leaves or event.kind is Kind.EXITED or event.time > run.last_seen + _AFTERMATH:
        return False
    has_failed = any(kind not in _ENDINGS for kind in (*run.troubles, event.kind))
    if has_failed and event.time <= run.last_seen + _AT_ONCE:
        return True
    if run.said(Kind.HELD, Kind.REMOVED):
        return event.kind is Kind.STOPPED
    if event.kind is Kind.REMOVED:
        return not has_failed and _may_be_for_a_removal(run)
    return True


def runs_in(log: str, origin: Origin, events: Iterable[JobEvent]) -> Iterator[Run]:
    """A job that was held or removed while it was idle has a run that never started."""
    latest: dict[str, Run] = {}
    ended: dict[str, tuple[int | None, int | None]] = {}
    for event in events:
        if event.job in latest and not _continues(latest[event.job], event):
            over = latest.pop(event.job)
            over.succeeded_at = event.time
            yield over
        run = latest.setdefault(event.job, Run(log, None, event.time, event.time, origin=origin, job=event.job))
        _take(run, event)
        if run.exited is not None:
            # A schedd that died before it had stored the job's end logs that end again.
            is_repeat = run.started is None and ended.get(event.job) == (run.signal, run.status)
            ended[event.job] = (run.signal, run.status)
            del latest[event.job]
            if not is_repeat:
                yield run
    yield from latest.values()
