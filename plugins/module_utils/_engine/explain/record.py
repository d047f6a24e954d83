"""What is known of one run of a job, and the one test of whether it ended well."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum, auto
from signal import SIGTERM
from typing import NamedTuple

from .start_log import StarterEnd
from .starter_log import Kind
from .vacate_codes import NOT_GIVEN

_MOST_LINES = 5
_NO_TROUBLE = frozenset(
    {Kind.JOB, Kind.EXITED, Kind.BY_LOGIN, Kind.OUTPUT_PENDING, Kind.IN_APPTAINER, Kind.NO_LIMIT, Kind.CHECKPOINTED}
)
# A shell and Docker exit with 128 + N for a child that died on signal N. The signals left out end no process.
_PASSED_ON = frozenset({*range(129, 145), *range(152, 156), 157, 158, 159})
_APPTAINERS_OWN = 255
_LONGEST_LAUNCH = 900
"""Seconds. Apptainer may have to fetch and convert the image first."""


class Origin(IntEnum):
    """From the log that knows most about a run to the one that knows least."""

    STARTER = auto()
    EVENT_LOG = auto()
    SHADOW_LOG = auto()
    START_LOG = auto()
    HISTORY = auto()


SUBMIT_SIDE = (Origin.EVENT_LOG, Origin.SHADOW_LOG)


class Said(NamedTuple):
    line: str
    """After the name of its log."""
    detail: str = ""
    """The reason that the line gives."""
    vacate_code: int = NOT_GIVEN


class Exit(NamedTuple):
    time: float
    signal: int | None
    status: int | None
    line: str


@dataclass
class Run:
    """One starter's life. An excerpt or a rotation can leave any part of it unknown."""

    log: str
    slot: str | None
    began: float
    last_seen: float
    starter_pid: int | None = None
    origin: Origin = Origin.STARTER
    job: str | None = None
    submitter: str | None = None
    user: str | None = None
    pid: int | None = None
    has_banner: bool = False
    started: float | None = None
    exited: float | None = None
    signal: int | None = None
    status: int | None = None
    output_was_sent: bool = False
    starter_status: int | None = None
    recorded_end: StarterEnd | None = None
    """The startd's word that the starter failed, where no pid of the starter leads to it."""
    succeeded_at: float | None = None
    """When the slot's next starter began, if this one had not logged its exit by then."""
    next_startd: str | None = None
    """The banner of the next startd, if the one that started this run never logged its end."""
    last_line: str = ""
    sshd_pids: list[int] = field(default_factory=list)
    logged_out: float | None = None
    """When the last session of condor_ssh_to_job ended."""
    was_interactive: bool = False
    marks: dict[Kind, list[Said]] = field(default_factory=dict)
    """In the order in which each kind first came, which tells a cause from its consequences."""
    complaints: dict[str, str] = field(default_factory=dict)
    """By their first words, the lines of failure that are not known here."""
    last_words: list[Said] = field(default_factory=list)
    """The complaints that came between its last milestone and its first known failure."""

    @property
    def ended(self) -> float:
        return self.last_seen if self.exited is None else self.exited

    @property
    def final_line(self) -> str:
        """The last line, as evidence."""
        return f"{self.log}: {self.last_line}"

    @property
    def was_signalled(self) -> bool:
        return self.exited is not None and self.status is None and not self.was_interactive

    @property
    def passed_on_signal(self) -> int | None:
        if self.status is not None and self.status in _PASSED_ON:
            return self.status - 128
        return None

    @property
    def may_not_have_launched(self) -> bool:
        is_early = self.ended - (self.started or self.began) < _LONGEST_LAUNCH
        return self.status == _APPTAINERS_OWN and Kind.IN_APPTAINER in self.marks and is_early

    @property
    def never_started(self) -> bool:
        return self.started is None and self.exited is None

    @property
    def failed_transfer(self) -> Kind:
        """What a failed transfer is at this point, where its line does not say which way it went."""
        return Kind.INPUT_FAILED if self.never_started else Kind.OUTPUT_FAILED

    @property
    def troubles(self) -> list[Kind]:
        """A shadow can leave once it has the job's exit, so losing it after that is no trouble."""
        troubles = []
        is_exit_reported = False
        for kind in self.marks:
            if kind not in _NO_TROUBLE:
                if not (is_exit_reported and kind is Kind.SHADOW_LOST):
                    troubles.append(kind)
            elif kind is Kind.EXITED:
                is_exit_reported = self.starter_status == 0
        return troubles

    @property
    def has_own_exit(self) -> bool:
        """Any exit code counts as the job's own, unless it stands for a kill or for a failed container launch."""
        if self.exited is None or self.was_signalled:
            return False
        return not self.passed_on_signal and not self.may_not_have_launched

    @property
    def ends_well(self) -> bool:
        return self.has_own_exit and self.output_was_sent and self.starter_status == 0 and not self.troubles

    @property
    def is_success(self) -> bool:
        """All its milestones are there, and no known failure."""
        return self.ends_well and self.job is not None and self.started is not None

    @property
    def is_blank(self) -> bool:
        """Its log has complaints, and nothing that shows a starter or a job."""
        return not (self.has_banner or self.job or self.pid or self.marks) and self.starter_status is None

    def said(self, *kinds: Kind) -> list[str]:
        lines = []
        for kind in kinds:
            for said in self.marks.get(kind, ()):
                lines.append(said.line)
        return lines

    def details(self, *kinds: Kind) -> list[str]:
        details = []
        for kind in kinds:
            for said in self.marks.get(kind, ()):
                if said.detail:
                    details.append(said.detail)
        return details

    def mark(self, kind: Kind, line: str, detail: str = "", vacate_code: int = NOT_GIVEN) -> None:
        kept = self.marks.setdefault(kind, [])
        if len(kept) < _MOST_LINES:
            kept.append(Said(line, detail, vacate_code))

    def forget(self, *kinds: Kind) -> None:
        for kind in kinds:
            self.marks.pop(kind, None)

    def set_exit(self, end: Exit) -> None:
        self.exited = end.time
        self.signal = end.signal
        self.status = end.status
        self.marks[Kind.EXITED] = [Said(end.line)]

    def clear_exit(self) -> None:
        self.exited = self.signal = self.status = None
        self.forget(Kind.EXITED)

    def end_as_interactive(self) -> None:
        """The login ends the placeholder that such a job runs. The job lasts until the logout, and has no exit code."""
        if self.signal == SIGTERM and self.sshd_pids:
            self.clear_exit()
            self.exited = self.logged_out
            self.was_interactive = True
