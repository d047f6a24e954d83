"""A run with all that was seen of its end, and the answer that is given for it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from signal import SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV
from typing import NamedTuple, Union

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
RECORD_SIGNALS = "Set roost_signal_audit_enabled: true and run roost.htcondor.harden, to learn the sender next time."
ADVICE = {
    "memory-limit": "Raise the job's request_memory.",
    "node-out-of-memory": "Run roost.htcondor.audit: look for jobs without a limit, and for orphans.",
    "out-of-memory": "Compare its peak memory with its request_memory. The node's kernel log says whose limit it was.",
    "systemd-oomd": "Take the jobs out of systemd-oomd's care, or disable it.",
    "removed-or-evicted": "The job's event log has the reason, and so has condor_q -hold or condor_history -long.",
    "starter-died": "Run roost.htcondor.repair for what the job left behind.",
    "process-group-kill": "Ask the job's owner to start payloads with setsid, or set roost_signal_fence_enabled: true.",
    "killed-by-itself": "Ask the job's owner.",
    "killed-by-same-account": "Turn PID namespaces on, or give each slot its own account.",
    "killed-from-outside": "Find what runs the sender. A clean-up must not kill by account.",
    "ended-by-repair": "See the repair's record for its proof.",
    "cgroup-busy": "Run roost.htcondor.repair, and upgrade HTCondor as the audit advises.",
    "start-failed": "Correct what the evidence names.",
    "input-transfer-failed": "Make the file readable where the job expects it, then release the job.",
    "output-transfer-failed": "Have the job write that file, or correct transfer_output_files. Then release the job.",
    "held": "condor_q -hold on the submit host has the reason. Remove it, then run condor_release.",
    "shadow-lost": "See the ShadowLog and the SchedLog on the submit host, and the network in between.",
    "shadow-failed": "See the ShadowLog on the submit host, and run explain on the job's node.",
    "service-killed": "Run roost.htcondor.repair for what the jobs left behind. Stop the service without SIGKILL.",
    "exited": "Nothing killed it. See the job's own output.",
    "unknown": RECORD_SIGNALS,
}


class Diagnosis(NamedTuple):
    cause: str
    words: str
    evidence: Sequence[str] = ()
    sender: Sender | None = None
    advice: str | None = None
    was_asked_for: bool = False
    """It is no fault of the node's or of the job's."""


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
    later_repairs: list[RepairRecord] = field(default_factory=list)

    @property
    def victim(self) -> int | None:
        return self.run.starter_pid if self.starter_end else self.run.pid

    def drop_later_events(self) -> None:
        """They are about the slot's next job, unless they lead up to the kernel's line about this very process."""
        own = [event.time for event in self.events if isinstance(event, OomKill) and event.pid == self.victim]
        last = self.ended + LATEST
        last_of_kernel = max([last, *own])
        self.events = [one for one in self.events if one.time <= (last_of_kernel if isinstance(one, OomKill) else last)]

    def is_its_cgroup(self, path: str | None) -> bool:
        return bool(path and self.run.slot and f"_{self.run.slot.partition('@')[0]}@" in path)


def reason_in(run: Run, *kinds: Kind) -> str:
    """The fullest that the lines give, ready to end a sentence."""
    reason = max(run.details(*kinds), key=len, default="").strip(" .:")
    return f": {reason}" if reason else ""
