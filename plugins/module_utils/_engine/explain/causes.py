"""Gives a run its cause. Pure, and never more than the evidence shows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from posixpath import basename
from typing import NamedTuple, Union

from ..base import names
from . import runs
from .events import HistoryEntry, Kill, OomdKill, OomKill, RepairRecord, Sender, StarterEnd
from .runs import Run

Event = Union[StarterEnd, HistoryEntry, OomKill, OomdKill, Kill, RepairRecord]

EARLIEST = 60
"""Seconds before a logged exit in which its cause is looked for. A large process is slow to die."""
LATEST = 2
JOURNAL_LAG = 30
"""The kernel's lines get their time when they are read, and a node that is short of memory reads them late."""
_HTCONDOR = ("condor_starter", "condor_startd", "condor_procd", "condor_master")
_RECORD = "Set roost_signal_audit_enabled: true and run roost.htcondor.harden, to learn the sender next time."

_NOT_RECORDED = (
    "Check that auditd was running then. cgroup.kill and CPU time limits leave no audit record. "
    "Nor does a sender that was started before auditing began, unless the node boots with audit=1."
)
ADVICE = {
    "memory-limit": "Raise the job's request_memory.",
    "node-out-of-memory": "Run roost.htcondor.audit: look for jobs without a limit, and for orphans.",
    "out-of-memory": "The kernel's log says whose limit was reached. Keep it: make the journal persistent.",
    "systemd-oomd": "Take the jobs out of systemd-oomd's care, or disable it.",
    "removed-or-evicted": "The ShadowLog on the submit host and the StartLog say who asked for that.",
    "starter-died": "Run roost.htcondor.repair for what the job left behind.",
    "process-group-kill": "Ask the job's owner to start payloads with setsid, or set roost_signal_fence_enabled: true.",
    "killed-by-itself": "Ask the job's owner.",
    "killed-by-same-account": "Turn PID namespaces on, or give each slot its own account.",
    "killed-from-outside": "Find what runs the sender. A clean-up must not kill by account.",
    "ended-by-repair": "See the repair's record for its proof.",
    "cgroup-busy": "Run roost.htcondor.repair, and upgrade HTCondor as the audit advises.",
    "start-failed": "Correct what the evidence names.",
    "exited": "Nothing killed it. See the job's own output.",
    "unknown": _RECORD,
}


class Diagnosis(NamedTuple):
    cause: str
    words: str
    evidence: Sequence[str] = ()
    sender: Sender | None = None
    advice: str | None = None


@dataclass
class Case:
    """A run, with what others saw at the moment when it ended."""

    run: Run
    ended: float
    starter_end: StarterEnd | None = None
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
        return bool(path and self.run.slot and f"_{self.run.slot}@" in path)


def starter_end_of(run: Run, ends: Sequence[StarterEnd]) -> StarterEnd | None:
    """Pids are reused, so it must also fall between the run's last line and the slot's next starter."""
    if run.exited is not None or run.starter_exited:
        return None
    latest = (run.succeeded_at or float("inf")) + LATEST
    fitting = (end for end in ends if end.pid == run.starter_pid and run.last_seen - LATEST <= end.time <= latest)
    return min(fitting, key=lambda end: end.time, default=None)


def describe_sender(sender: Sender) -> str:
    return f"{sender.name} ({sender.exe}, pid {sender.pid}, parent {sender.ppid}, {sender.user or f'uid {sender.uid}'})"


def _by_kernel(case: Case) -> Diagnosis | None:
    """It comes first: by default HTCondor blames the job's limit even when the whole node ran out."""
    oom = [event for event in case.events if isinstance(event, OomKill)]
    # A job can survive the OOM kill of one of its processes, so the cgroup alone is not enough.
    noticed = case.run.said(runs.OVER_LIMIT, runs.NODE_FULL, runs.OOM)
    own = [kill for kill in oom if kill.pid == case.victim or (noticed and case.is_its_cgroup(kill.cgroup))]
    if not own:
        return None
    # The kernel names the limit once, for the first victim of a group.
    limit = next((k.limit for k in (*own, *oom) if k.limit and (k in own or case.is_its_cgroup(k.cgroup))), None)
    evidence = [kill.line for kill in own[:3]] + noticed
    if not any(kill.within_cgroup for kill in own) or any(not kill.within_cgroup for kill in own if kill.cgroup):
        return Diagnosis("node-out-of-memory", "the node ran out of memory, and the kernel chose it", evidence)
    if limit and not any(map(names.job_key, limit.split("/"))):
        return Diagnosis("node-out-of-memory", f"{limit}, which is above the job, reached its memory limit", evidence)
    return Diagnosis("memory-limit", "it reached its own memory limit", evidence)


def _by_oomd(case: Case) -> Diagnosis | None:
    for kill in case.events:
        if isinstance(kill, OomdKill):
            holds_all = basename(kill.cgroup) in (names.DEFAULT_UNIT, "htcondor")
            if holds_all or case.is_its_cgroup(kill.cgroup):
                return Diagnosis("systemd-oomd", f"systemd-oomd killed {kill.cgroup}", [kill.line])
    return None


def _by_starters_memory_lines(case: Case) -> Diagnosis | None:
    said = case.run.said
    if said(runs.NODE_FULL):
        return Diagnosis("node-out-of-memory", "the node ran out of memory", said(runs.OOM, runs.NODE_FULL))
    if said(runs.OVER_LIMIT):
        words = "HTCondor says that it reached its own memory limit"
        return Diagnosis("memory-limit", words, said(runs.OOM, runs.OVER_LIMIT))
    oom = said(runs.OOM)
    return Diagnosis("out-of-memory", "the kernel killed it for lack of memory", oom) if oom else None


def _kill_of(case: Case) -> Kill | None:
    signal = case.starter_end.signal if case.starter_end else case.run.signal
    kills = [e for e in case.events if isinstance(e, Kill) and e.signal == signal and case.victim in e.victims]
    # HTCondor's own clean-up follows any death. And of the others, the fence may have stopped the earlier ones.
    return max(kills, key=lambda kill: (basename(kill.sender.exe) not in _HTCONDOR, kill.time), default=None)


def _records(case: Case, kill: Kill) -> list[str]:
    return [kill.line, kill.victims[case.victim or 0][1]]


def _by_starters_death(case: Case) -> Diagnosis | None:
    crash, end = case.run.said(runs.CRASHED), case.starter_end
    if end is None and not (crash and case.run.exited is None):
        return None
    evidence = crash + ([end.line] if end else []) + [repair.line for repair in case.later_repairs]
    kill = _kill_of(case)
    if kill:
        words = f"its starter was killed by {describe_sender(kill.sender)}"
        return Diagnosis("starter-died", words, evidence + _records(case, kill), kill.sender)
    if end and end.signal:
        return Diagnosis("starter-died", f"its starter died on signal {end.signal}, from an unknown sender", evidence)
    return Diagnosis("starter-died", "its starter failed", evidence)


def _by_htcondor(case: Case) -> Diagnosis | None:
    evidence = case.run.said(runs.STOPPED)
    return Diagnosis("removed-or-evicted", "HTCondor removed, held or evicted it", evidence) if evidence else None


def _by_repair(case: Case) -> Diagnosis | None:
    lines = [event.line for event in case.events if isinstance(event, RepairRecord) and case.victim in event.pids]
    return Diagnosis("ended-by-repair", "a repair of roost.htcondor ended it", lines) if lines else None


def _by_sender(case: Case) -> Diagnosis | None:
    kill = _kill_of(case)
    if kill is None:
        return None
    sender, who = kill.sender, describe_sender(kill.sender)
    in_group = kill.target == 0 or ((kill.target or 0) < -1 and sender.pid in kill.victims)
    if in_group:
        cause, words = "process-group-kill", f"{who}, inside the job, signalled its whole process group"
    elif case.victim in (sender.pid, sender.ppid):
        cause, words = "killed-by-itself", f"its own process {who} killed it"
    elif sender.uid == kill.victims[case.victim or 0][0] and not sender.logged_in:
        cause, words = "killed-by-same-account", f"{who}, of this job or another with its account, killed it"
    else:
        cause, words = "killed-from-outside", f"{who} killed it from outside"
    return Diagnosis(cause, words, _records(case, kill), sender)


def _by_failed_start(case: Case) -> Diagnosis | None:
    run = case.run
    if run.said(runs.NOT_ENTERED):
        return Diagnosis("cgroup-busy", "its cgroup could not be entered", run.said(runs.NOT_ENTERED, runs.NOT_STARTED))
    failure = run.said(runs.NOT_STARTED) if run.exited is None else []
    return Diagnosis("start-failed", "the starter could not start it", failure) if failure else None


def _without_evidence(run: Run, audited: bool) -> Diagnosis:
    if run.status is not None:
        return Diagnosis("exited", "it ended by itself")
    if run.exited is None:
        advice = "See the StartLog, and whether the node was rebooted."
        return Diagnosis("unknown", "its starter logged no exit for it", advice=advice)
    if run.signal not in (9, None):
        return Diagnosis("unknown", "no log says why", advice="See the job's output. Most such signals are a crash.")
    if audited:
        advice = _NOT_RECORDED
        return Diagnosis("unknown", "the sender is unknown: no audit record names this process", advice=advice)
    return Diagnosis("unknown", "the sender is unknown: there are no audit records of signals")


def diagnose(case: Case, audited: bool) -> Diagnosis:
    run = case.run
    from_outside = run.was_signalled or case.starter_end is not None
    steps = (
        *((_by_kernel, _by_oomd) if from_outside or run.said(runs.OOM) else ()),
        _by_starters_memory_lines,
        *((_by_failed_start,) if run.pid is None else ()),
        _by_starters_death,
        _by_htcondor,
        *((_by_repair, _by_sender) if from_outside else ()),
        _by_failed_start,
    )
    return next(filter(None, (step(case) for step in steps)), None) or _without_evidence(run, audited)
