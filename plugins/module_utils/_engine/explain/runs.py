"""Puts the events of a StarterLog together into runs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .starter_log import Kind, StarterEvent

BANNER = b"STARTING UP"
_MOST_LINES = 5
# The starter of a local universe job has no shadow, and tells the schedd by its status how the job ended.
_OF_LOCAL_JOBS = ("100", "102", "103")
_NO_TROUBLE = frozenset({Kind.JOB, Kind.EXITED, Kind.BY_LOGIN, Kind.OUTPUT_PENDING})
_ABOUT_THE_START = (Kind.NOT_ENTERED, Kind.NOT_STARTED)
# A job logs under its own pid between its fork and its exec, and so does a transfer.
_ALSO_OF_CHILDREN = frozenset(
    {Kind.SLOT, Kind.OUTPUT_SENT, Kind.INPUT_FAILED, Kind.OUTPUT_FAILED, Kind.TRANSFER_FAILED}
    | {Kind.UNKNOWN_FAILURE, *_ABOUT_THE_START}
)


class Said(NamedTuple):
    line: str
    """After the name of its log."""
    detail: str = ""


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
    has_banner: bool = False
    started: float | None = None
    exited: float | None = None
    signal: int | None = None
    status: int | None = None
    starter_status: int | None = None
    succeeded_at: float | None = None
    """When the slot's next starter began, if this one had not logged its exit by then."""
    next_startd: str | None = None
    """The StartLog's line that shows that its startd did not outlive it."""
    last_line: str = ""
    side_pids: list[int] = field(default_factory=list)
    """Those of condor_ssh_to_job's sshd, which is logged like a job."""
    marks: dict[Kind, list[Said]] = field(default_factory=dict)
    """In the order in which each kind first came, which tells a cause from its consequences."""
    _before_exit: tuple[int | None, float | None, int | None, int | None, list[Said]] = (None, None, None, None, [])

    @property
    def ended(self) -> float:
        return self.last_seen if self.exited is None else self.exited

    @property
    def was_signalled(self) -> bool:
        return self.exited is not None and self.status is None

    @property
    def never_started(self) -> bool:
        return self.started is None and self.exited is None

    @property
    def troubles(self) -> list[Kind]:
        """A shadow that has the job's exit need not wait for the starter's last words."""
        kinds = list(self.marks)
        was_reported = self.starter_status == 0 and Kind.EXITED in kinds
        too_late = kinds[kinds.index(Kind.EXITED) :] if was_reported else []
        return [k for k in kinds if k not in _NO_TROUBLE and not (k is Kind.SHADOW_LOST and k in too_late)]

    @property
    def ends_well(self) -> bool:
        return self.status is not None and self.starter_status == 0 and not self.troubles

    @property
    def is_success(self) -> bool:
        """The logs show it from its start to its starter's exit. The job's own exit code is its own business."""
        return self.ends_well and self.job is not None and self.started is not None

    def said(self, *kinds: Kind) -> list[str]:
        return [said.line for kind in kinds for said in self.marks.get(kind, ())]

    def details(self, *kinds: Kind) -> list[str]:
        return [said.detail for kind in kinds for said in self.marks.get(kind, ()) if said.detail]

    def mark(self, kind: Kind, line: str, detail: str = "") -> None:
        kept = self.marks.setdefault(kind, [])
        if len(kept) < _MOST_LINES:
            kept.append(Said(line, detail))

    def _keep(self, kind: Kind, event: StarterEvent, detail: str | None = None) -> None:
        self.mark(kind, f"{self.log}: {event.text}", event.detail if detail is None else detail)

    def _forget(self, *kinds: Kind) -> None:
        self.marks = {kind: said for kind, said in self.marks.items() if kind not in kinds}

    def _take_start(self, event: StarterEvent) -> None:
        self.started = self.started or event.time
        if self.pid is None or self.exited is not None:  # A self-checkpointing job is started again.
            self.pid, self.exited, self.signal, self.status = int(event.detail), None, None, None
            self._forget(Kind.EXITED, Kind.OUTPUT_PENDING)
        else:
            self.side_pids.append(int(event.detail))

    def _take_exit(self, event: StarterEvent) -> None:
        """The pid need not be the one that was logged at the start: in the docker universe it never is."""
        pid, _, how = event.detail.partition(", ")
        name, _, number = how.partition("=")
        if int(pid) not in self.side_pids:
            self._before_exit = (self.pid, self.exited, self.signal, self.status, self.marks.pop(Kind.EXITED, []))
            self.pid, self.exited = int(pid), event.time
            self.signal, self.status = (int(number) if number and name == one else None for one in ("signal", "status"))
            self._keep(Kind.EXITED, event)

    def _retract_exit(self, event: StarterEvent) -> None:
        """It was a helper's, which the starter says only afterwards. It says the same of a Docker job that it holds."""
        if event.detail.startswith(f"{self.pid},") and not self.said(Kind.HELD, Kind.OVER_LIMIT):
            self.pid, self.exited, self.signal, self.status, lines = self._before_exit
            self._forget(Kind.EXITED)
            self.marks.update({Kind.EXITED: list(lines)} if lines else {})

    def _take_failure(self, event: StarterEvent) -> None:
        kind, is_running = event.kind, self.pid is not None and self.exited is None
        if kind is Kind.TRANSFER_FAILED:
            kind = Kind.INPUT_FAILED if self.never_started else Kind.OUTPUT_FAILED
        # The startd also stops the starter of a job that has ended by itself.
        is_sending = kind is Kind.VACATED and Kind.OUTPUT_PENDING in self.marks
        too_late = kind in (Kind.STOPPED, Kind.VACATED) and self.exited is not None and not is_sending
        about_sshd = kind in _ABOUT_THE_START and is_running and f" {self.pid} " not in event.text
        if not too_late and not about_sshd:
            self._keep(kind, event)

    def _take_name(self, event: StarterEvent) -> None:
        if event.kind is Kind.OWN_PID:
            self.starter_pid = int(event.detail)
        elif event.kind is Kind.SUBMITTER:
            self.submitter = event.detail
        elif event.kind is Kind.SLOT:
            self.slot = self.slot or event.detail
        elif event.kind is Kind.USER:
            self.user = self.user or event.detail
        else:
            self.job = event.detail

    def take(self, event: StarterEvent) -> None:
        self.last_seen, self.last_line, kind = event.time, event.text, event.kind
        if kind in (Kind.ROUTINE, Kind.BANNER):
            self.has_banner |= kind is Kind.BANNER
        elif kind in (Kind.OWN_PID, Kind.SUBMITTER, Kind.SLOT, Kind.USER, Kind.JOB):
            self._take_name(event)
        elif kind is Kind.SKIPPED:
            self._take_name(event)
            self._keep(Kind.NOT_STARTED, event, "")
        elif kind is Kind.STARTED:
            self._take_start(event)
        elif kind is Kind.EXITED:
            self._take_exit(event)
        elif kind is Kind.HELPER_EXITED:
            self._retract_exit(event)
        elif kind is Kind.OUTPUT_SENT:
            self._forget(Kind.OUTPUT_PENDING)
        elif kind is Kind.SHADOW_BACK:  # The starter tries again what it could not do meanwhile.
            self._forget(Kind.SHADOW_LOST, Kind.GAVE_UP, Kind.OUTPUT_FAILED)
        elif kind is Kind.STARTER_EXITED:
            self.starter_status = 0 if event.detail in _OF_LOCAL_JOBS else int(event.detail)
        else:
            self._take_failure(event)

    def correct_exit(self, signal: int | None, status: int | None, evidence: str) -> None:
        """With USE_PID_NAMESPACES the log has the exit of HTCondor's init, which is 0 however the job ended."""
        if self.status == 0:
            self.signal, self.status = signal, status
            self.marks[Kind.EXITED] = [Said(evidence)]

    def is_followed_by(self, event: StarterEvent) -> bool:
        """Whether the event must be another run's, where lines are missing or show no pid."""
        if self.starter_status is not None:
            return True
        if event.kind is Kind.JOB:
            return self.pid is not None if self.job is None else self.job != event.detail
        if event.kind is not Kind.EXITED or (self.started is not None and event.pid is not None):
            return False
        return self.pid is not None and int(event.detail.partition(",")[0]) not in (self.pid, *self.side_pids)


def _parent(event: StarterEvent, runs: Iterable[Run]) -> Run | None:
    """Where starters share a log, a child's line often names its starter's folder or slot."""
    alive = [run for run in runs if run.starter_status is None and not run.succeeded_at]
    named = [run for run in alive if f"/dir_{run.starter_pid}/" in event.text or f"_{run.slot}@" in event.text]
    return max(reversed(named or alive), key=lambda run: run.last_seen, default=None)


def _owner(event: StarterEvent, open_runs: dict[int | None, Run]) -> Run | None:
    if event.pid in open_runs:
        return open_runs[event.pid]
    if event.pid is None:
        return next(reversed(open_runs.values()), None)
    return _parent(event, open_runs.values()) if event.kind in _ALSO_OF_CHILDREN else None


def read_runs(log: str, slot: str | None, events: Iterable[StarterEvent]) -> Iterator[Run]:
    """Each run once it is complete. Starters that share a log are told apart by the pid on their lines."""
    open_runs: dict[int | None, Run] = {}
    for event in events:
        is_banner = event.kind is Kind.BANNER
        run = None if is_banner else _owner(event, open_runs)
        is_new = run is None or run.is_followed_by(event)
        if is_new and event.kind is Kind.ROUTINE:
            continue
        if run is None or is_new:
            for earlier in open_runs.values() if is_banner and slot else ():
                earlier.succeeded_at = earlier.succeeded_at or event.time
            over = [k for k, one in open_runs.items() if one is run or k == event.pid or one.starter_status is not None]
            yield from map(open_runs.pop, over)
            run = open_runs[event.pid] = Run(log, slot, event.time, event.time, event.pid)
        run.take(event)
    yield from open_runs.values()
