"""A run with all that was seen of its end, and the answer that is given for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from signal import SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV
from typing import NamedTuple, Union

from ..model.exit_causes import Cause
from ..model.remedies import Remedy
from ..model.signal_record import Death
from .advice import ADVICE
from .events import Kill, OomdKill, OomKill, RepairRecord, Sender, ServiceKill
from .record import Run
from .start_log import StarterEnd
from .starter_log import Kind

Event = Union[OomKill, OomdKill, ServiceKill, Kill, RepairRecord]

EARLIEST = 60
"""Seconds before a logged exit in which its cause is looked for. A large process is slow to die."""
LATEST = 2
JOURNAL_LAG = 30
"""The kernel's lines get their time when they are read, and a node that is short of memory reads them late."""
CRASHES = (SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGSEGV)


class Diagnosis(NamedTuple):
    cause: Cause
    words: str
    evidence: Sequence[str] = ()
    sender: Sender | None = None
    advice: Remedy | None = None
    """In place of the usual advice for the cause."""
    was_asked_for: bool = False
    """It is no fault of the node's or of the job's."""

    @property
    def remedy(self) -> Remedy:
        return self.advice or ADVICE[self.cause]


@dataclass
class Case:
    """A run, with what others saw at the moment when it ended."""

    run: Run
    ended: float
    over_by: float
    """Later than that, where a log just stops."""
    starter_end: StarterEnd | None = None
    """The StartLog's word that the starter failed."""
    quiet_end: StarterEnd | None = None
    """Or that it exited with 0, where its own log does not get that far."""
    service_kills: list[ServiceKill] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    later_repair: RepairRecord | None = None
    """The first that ended what a dead starter had left behind."""
    deaths: list[Death] = field(default_factory=list)
    """Of its processes, from the record of signals."""
    dropped_deaths: int = 0
    was_recorded: bool = False
    """The recorder of signals was running when it ended."""
    jobs_of_senders: dict[int, str] = field(default_factory=dict)
    """By a sender's pid."""
    accounts: Mapping[int, str] = field(default_factory=dict)
    has_exposed_pilots: bool = False
    """Jobs of its account are running with a payload that could signal out of its PID namespace."""

    @property
    def victim(self) -> int | None:
        return self.run.starter_pid if self.starter_end else self.run.pid

    def drop_later_events(self) -> None:
        """They are about the slot's next job, unless they lead up to the kernel's line about this very process."""
        last = self.ended + LATEST
        last_of_kernel = last
        for event in self.events:
            if isinstance(event, OomKill) and event.pid == self.victim:
                last_of_kernel = max(last_of_kernel, event.time)

        def is_in_time(event: Event) -> bool:
            return event.time <= last or (isinstance(event, OomKill) and event.time <= last_of_kernel)

        self.events = [event for event in self.events if is_in_time(event)]

    def is_its_cgroup(self, path: str | None) -> bool:
        if not path or not self.run.slot:
            return False
        slot = self.run.slot.partition("@")[0]
        return f"_{slot}@" in path


def reason_in(run: Run, *kinds: Kind) -> str:
    """The longest reason that those lines give, ready to end a sentence."""
    reason = max(run.details(*kinds), key=len, default="").strip(" .:")
    return f": {reason}" if reason else ""
