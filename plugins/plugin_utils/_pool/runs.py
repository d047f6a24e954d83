"""What a schedd's ads say about each run of a job. Whoever submits has written much of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Final, NamedTuple

from ...module_utils._engine.explain.vacate_codes import FAILED_START_HOLD_CODES, FAILED_START_VACATE_CODES
from ...module_utils._engine.model.startd_history import AT_ONCE, exit_behind

Ad = Mapping[str, object]
ATTRIBUTES = (
    *("GlobalJobId", "ClusterId", "ProcId", "Owner", "AcctGroup", "AccountingGroup", "JobStatus", "LastJobStatus"),
    *("RemoteHost", "LastRemoteHost", "NumShadowStarts", "JobStartDate", "JobCurrentStartDate", "EpochWriteDate"),
    *("EnteredCurrentStatus", "LastVacateTime", "ExitBySignal", "ExitSignal", "ExitCode", "RemoveReason"),
    *("HoldReason", "HoldReasonCode", "LastHoldReason", "LastHoldReasonCode", "VacateReason", "VacateReasonCode"),
    *("NumJobMatches", "NumJobCompletions", "QDate", "JobCurrentStartExecutingDate"),
    "JobCurrentStartTransferOutputDate",
)
IDLE, RUNNING, REMOVED, COMPLETED, HELD, SENDING, SUSPENDED = range(1, 8)
_IN_A_SLOT = (RUNNING, SENDING, SUSPENDED)

# A run's cause is one of these, or "signal-N".
STILL_RUNNING: Final = "running"
NOT_KNOWN: Final = "unknown"
REFUSED: Final = "refused"
EXITED: Final = "exited"
_REMOVED: Final = "removed"
_EVICTED: Final = "evicted"
_HELD: Final = "held"
_START_FAILED: Final = "start-failed"
_STARTER_LOST: Final = "starter-lost"
_NO_FAILURES = (EXITED, _REMOVED, _EVICTED, REFUSED, STILL_RUNNING, NOT_KNOWN)

_FIRST_VACATE_CODE = 1000
# The claim took no further job: its slot is closed or still cleans up, or it has expired or was preempted.
# Most releases give 1006 for all of that.
_REFUSALS = (1006, 1027, 1028, 1029, 1030)
_BY_CODE: dict[int, str] = {
    **dict.fromkeys((*FAILED_START_HOLD_CODES, *FAILED_START_VACATE_CODES), _START_FAILED),
    **dict.fromkeys((1002, 1007, 1008, 1012), _STARTER_LOST),
    **dict.fromkeys(_REFUSALS, REFUSED),
    1023: _REMOVED,
}
_MOST_EARLIER_RUNS = 10**5


class PoolRun(NamedTuple):
    ad: Ad
    where: str
    """Its slot and node."""
    ended: float
    cause: str
    reason_in: str | None = None
    """The attribute that has the schedd's words for it."""

    @property
    def node(self) -> str:
        return self.where.rpartition("@")[2].lower()


def is_failure(cause: str) -> bool:
    return cause not in _NO_FAILURES


def is_quick_error(run: PoolRun) -> bool:
    """It exited at once with a code other than 0. Without a start of its own, the code is an earlier run's."""
    if run.cause != EXITED:
        return False
    if not number(run.ad, "ExitCode") and run.ad.get("ExitBySignal") is not True:  # Docker's codes above 192.
        return False
    matched = number(run.ad, "JobCurrentStartDate")
    began = number(run.ad, "JobCurrentStartExecutingDate")
    ended = run.ended
    if ended == matched:  # Its ad may have no time for its end.
        ended = number(run.ad, "JobCurrentStartTransferOutputDate")
    return matched <= began <= ended < began + AT_ONCE


def text(ad: Ad, name: str) -> str:
    value = ad.get(name)
    return value if isinstance(value, str) else ""


def number(ad: Ad, name: str) -> int:
    """The bindings give undefined and error as members of a subclass of int."""
    value = ad.get(name)
    return value if type(value) is int else 0


def group_of(ad: Ad) -> str:
    return text(ad, "AcctGroup") or text(ad, "AccountingGroup").rpartition(".")[0]


def _run_number(ad: Ad) -> int:
    """A schedd that restarts gives each running job a new shadow, but no new match."""
    return number(ad, "NumJobMatches") or number(ad, "NumShadowStarts")


def _by_code(code: int) -> str:
    if code in _BY_CODE:
        return _BY_CODE[code]
    if code < _FIRST_VACATE_CODE:
        return _HELD
    return _EVICTED


def _by_exit(ad: Ad) -> str:
    """ExitBySignal says which of the two counts. The other can be left from an earlier run."""
    if ad.get("ExitBySignal") is True:
        signal, _ = exit_behind(number(ad, "ExitSignal"), None)
        if signal is None:
            return EXITED
        return f"signal-{signal}"
    if type(ad.get("ExitCode")) is int:
        return EXITED
    return NOT_KNOWN


def _vacate_code(ad: Ad) -> int:
    """0 if it is left from an earlier run."""
    code = number(ad, "VacateReasonCode")
    if code and 0 < number(ad, "LastVacateTime") < number(ad, "JobCurrentStartDate"):
        return 0
    return code


def _settled(ad: Ad, where: str, status: int) -> PoolRun | None:
    """The job has its present status because its last run goes on, or because of how that ended."""
    if status in _IN_A_SLOT:
        return PoolRun(ad, where, 0, STILL_RUNNING)
    ended = number(ad, "EnteredCurrentStatus")
    if status == COMPLETED:
        return PoolRun(ad, where, ended, _by_exit(ad))
    if status in (HELD, REMOVED) and number(ad, "LastJobStatus") in _IN_A_SLOT:
        if status == REMOVED:
            return PoolRun(ad, where, ended, _REMOVED, "RemoveReason")
        return PoolRun(ad, where, ended, _by_code(number(ad, "HoldReasonCode")), "HoldReason")
    return None


def _by_what_is_left(ad: Ad, where: str) -> PoolRun:
    """The job has been idle, held or released since its last run."""
    ended = max(number(ad, "LastVacateTime"), number(ad, "JobCurrentStartDate"))
    code = _vacate_code(ad)
    if code:
        return PoolRun(ad, where, ended, _by_code(code), "VacateReason")
    if number(ad, "LastJobStatus") == HELD and number(ad, "LastHoldReasonCode"):
        return PoolRun(ad, where, ended, _by_code(number(ad, "LastHoldReasonCode")), "LastHoldReason")
    if number(ad, "NumJobCompletions") == _run_number(ad):  # It is to be tried again.
        return PoolRun(ad, where, ended, _by_exit(ad))
    return PoolRun(ad, where, ended, NOT_KNOWN)


def _of_epoch(ad: Ad, may_be_evicted: bool) -> PoolRun:
    """The shadow writes it before the schedd moves RemoteHost to LastRemoteHost."""
    where = text(ad, "RemoteHost")
    code = _vacate_code(ad)
    hold = number(ad, "HoldReasonCode")
    ended = number(ad, "EpochWriteDate") or number(ad, "JobCurrentStartDate")
    if hold:
        return PoolRun(ad, where, ended, _by_code(hold), "HoldReason")
    if code:
        return PoolRun(ad, where, ended, _by_code(code), "VacateReason")
    ended_by_itself = number(ad, "NumJobCompletions") == _run_number(ad)
    if may_be_evicted and not ended_by_itself and ad.get("ExitBySignal") is True:
        return PoolRun(ad, where, ended, NOT_KNOWN)
    return PoolRun(ad, where, ended, _by_exit(ad))


def _last_slot(ad: Ad, status: int) -> str:
    if status != COMPLETED and text(ad, "RemoteHost"):
        return text(ad, "RemoteHost")
    return text(ad, "LastRemoteHost")


class RunsOfSchedd:
    """Each run once. A job's own ad has only its last run, and an epoch ad lacks what the schedd did afterwards."""

    def __init__(self, jobs: Iterable[Ad], epochs: Iterable[Ad], since: float, has_vacate_codes: bool = True) -> None:
        """Without vacate codes, the epoch of an eviction has only the signal that HTCondor sent."""
        self._jobs = jobs
        self._epochs = epochs
        self._since = since
        self._has_vacate_codes = has_vacate_codes
        self._seen: set[int] = set()
        self._restarted: list[tuple[str, int]] = []

    def _is_new(self, job: str, start: int) -> bool:
        key = hash((job, start))
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _note_restarts(self, ad: Ad, job: str, start: int) -> None:
        if start > 1 and number(ad, "JobStartDate") >= self._since:
            self._restarted.append((job, start))

    def __iter__(self) -> Iterator[PoolRun]:
        unsettled = []
        for ad in self._jobs:
            job, start = text(ad, "GlobalJobId"), _run_number(ad)
            self._note_restarts(ad, job, start)
            status = number(ad, "JobStatus")
            where = _last_slot(ad, status)
            if not where:
                continue
            run = _settled(ad, where, status)
            if run is None:
                unsettled.append((ad, where))
            elif self._is_new(job, start):
                yield run
        for ad in self._epochs:
            job, start = text(ad, "GlobalJobId"), _run_number(ad)
            self._note_restarts(ad, job, start)
            if self._is_new(job, start) and text(ad, "RemoteHost"):
                yield _of_epoch(ad, may_be_evicted=not self._has_vacate_codes)
        for ad, where in unsettled:
            if self._is_new(text(ad, "GlobalJobId"), _run_number(ad)):
                yield _by_what_is_left(ad, where)

    @property
    def unrecorded(self) -> int:
        """Afterwards: the earlier runs of jobs that began in the window, of which no ad is left."""
        missing = 0
        for job, last_start in dict(sorted(self._restarted)).items():
            for start in range(1, min(last_start, _MOST_EARLIER_RUNS)):
                if hash((job, start)) not in self._seen:
                    missing += 1
        return missing
