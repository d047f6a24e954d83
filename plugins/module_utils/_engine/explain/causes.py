"""Gives a run its cause. Pure, and never more than the evidence shows."""

from __future__ import annotations

from collections.abc import Callable
from posixpath import basename
from signal import SIGKILL

from ..base import names
from ..base.secrets import quoted_command
from .diagnosis import CRASHES, Case, Diagnosis, reason_in
from .events import Kill, OomdKill, OomKill, RepairRecord, Sender
from .failed_starts import by_failed_start
from .record import SUBMIT_SIDE, Origin
from .starter_log import Kind
from .stops import by_htcondor
from .unexplained import by_unknown_signal, with_lost_startd, without_evidence

_SHADOW_LOST = 2
"""A starter's exit code."""
_HTCONDOR = ("condor_starter", "condor_startd", "condor_procd", "condor_master")


def describe_sender(sender: Sender) -> str:
    user = sender.user or f"uid {sender.uid}"
    return f"{quoted_command(sender.name)} ({sender.exe}, pid {sender.pid}, parent {sender.ppid}, {user})"


def _by_kernel(case: Case) -> Diagnosis | None:
    """It comes first: by default HTCondor blames the job's limit even when the whole node ran out."""
    oom = [event for event in case.events if isinstance(event, OomKill)]
    # A job can survive the OOM kill of one of its processes, so the cgroup alone is not enough.
    noticed = case.run.said(Kind.OVER_LIMIT, Kind.NODE_FULL, Kind.OOM)
    was_killed = noticed or case.run.passed_on_signal == SIGKILL
    pids = {kill.pid for kill in oom if kill.pid == case.victim or (was_killed and case.is_its_cgroup(kill.cgroup))}
    own = [kill for kill in oom if kill.pid in pids]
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
    if said(Kind.NODE_FULL):
        return Diagnosis("node-out-of-memory", "the node ran out of memory", said(Kind.OOM, Kind.NODE_FULL))
    if said(Kind.OVER_LIMIT):
        words = "HTCondor says that it reached its own memory limit"
        words += ", and held it" if said(Kind.HELD) or any("hold" in line for line in said(Kind.OVER_LIMIT)) else ""
        return Diagnosis("memory-limit", words, said(Kind.OOM, Kind.OVER_LIMIT))
    if said(Kind.OOM):
        words = "the kernel killed it for lack of memory" + (", and it was held" if said(Kind.HELD) else "")
        return Diagnosis("out-of-memory", words, said(Kind.OOM, Kind.HELD))
    return None


def _kill_of(case: Case) -> Kill | None:
    signal = case.starter_end.signal if case.starter_end else case.run.signal
    kills = [e for e in case.events if isinstance(e, Kill) and e.signal == signal and case.victim in e.victims]
    # HTCondor's own clean-up follows any death. And of the others, the fence may have stopped the earlier ones.
    return max(kills, key=lambda kill: (basename(kill.sender.exe) not in _HTCONDOR, kill.time), default=None)


def _records(case: Case, kill: Kill) -> list[str]:
    return [kill.line, kill.victims[case.victim or 0][1]]


def _by_starters_death(case: Case) -> Diagnosis | None:
    run, end = case.run, case.starter_end
    crash, lost = run.said(Kind.CRASHED), run.said(Kind.STARTER_LOST)
    if not (end or crash or lost or run.starter_status):
        return None
    was_killed = end is not None and end.signal is not None and end.signal not in CRASHES
    last_words = [] if was_killed or crash else [said.line for said in run.last_words]
    evidence = run.said(Kind.JOB) + crash + lost + last_words + ([end.line] if end else [])
    evidence = (evidence or [f"{run.log}: {run.last_line}"]) + [repair.line for repair in case.later_repairs]
    kill = _kill_of(case)
    if kill:
        words = f"its starter was killed by {describe_sender(kill.sender)}"
        return Diagnosis("starter-died", words, evidence + _records(case, kill), kill.sender)
    if end and end.signal:
        how = "which is usually a crash" if end.signal in CRASHES else "from an unknown sender"
        return Diagnosis("starter-died", f"its starter died on signal {end.signal}, {how}", evidence)
    if lost:
        return Diagnosis("starter-died", f"its shadow lost the starter{reason_in(run, Kind.STARTER_LOST)}", evidence)
    status = end.status if end else run.starter_status
    words = f"its starter failed{f' with status {status}' if status else ''}{reason_in(run, Kind.CRASHED)}"
    return Diagnosis("starter-died", words, evidence, advice="Correct what the evidence names." if crash else None)


def _by_service(case: Case) -> Diagnosis | None:
    lines = [kill.line for kill in case.service_kills]
    if not lines:
        return None
    on_request = " with SIGKILL, on request" if any("on client request" in line for line in lines) else ""
    return Diagnosis(
        "service-killed", f"it lost its starter when {case.service_kills[0].unit} was killed{on_request}", lines
    )


def _by_lost_shadow(case: Case) -> Diagnosis | None:
    run, end = case.run, case.starter_end
    if run.said(Kind.SHADOW_FAILED):
        words = f"its shadow failed with an exception{reason_in(run, Kind.SHADOW_FAILED)}"
        return Diagnosis("shadow-failed", words, run.said(Kind.SHADOW_FAILED))
    if not run.said(Kind.GAVE_UP) and _SHADOW_LOST not in (run.starter_status, end and end.status):
        return None
    evidence = run.said(Kind.SHADOW_LOST, Kind.GAVE_UP) + ([end.line] if end else [])
    words = "its starter lost the shadow and gave up, so the run is lost"
    return Diagnosis("shadow-lost", words, evidence or [f"{run.log}: {run.last_line}"])


def _by_failed_output(case: Case) -> Diagnosis | None:
    run = case.run
    so = "so it was held" if run.said(Kind.HELD) else "which holds a job"
    words = f"its output could not be sent, {so}{reason_in(run, Kind.OUTPUT_FAILED)}"
    evidence = run.said(Kind.OUTPUT_FAILED)
    return Diagnosis("output-transfer-failed", words, evidence) if evidence else None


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


_FAILED_START = (Kind.NOT_ENTERED, Kind.NOT_STARTED, Kind.CONTAINER_FAILED, Kind.REFUSED, Kind.INPUT_FAILED)
# What comes first in a log is the cause. The rest is how HTCondor cleans up after it.
_BY_FIRST_LINE: dict[Kind, Callable[[Case], Diagnosis | None]] = {
    **dict.fromkeys(_FAILED_START, by_failed_start),
    **dict.fromkeys((Kind.HELD, Kind.REMOVED, Kind.VACATED, Kind.STOPPED, Kind.DISK_FULL), by_htcondor),
    **dict.fromkeys((Kind.GAVE_UP, Kind.SHADOW_FAILED), _by_lost_shadow),
    **dict.fromkeys((Kind.CRASHED, Kind.STARTER_LOST), _by_starters_death),
    Kind.OUTPUT_FAILED: _by_failed_output,
}


def _by_first_failure(case: Case) -> Diagnosis | None:
    run, kinds = case.run, list(case.run.marks)
    before_death = kinds[: kinds.index(Kind.EXITED)] if run.was_signalled else kinds
    diagnoses = list(filter(None, (_BY_FIRST_LINE[kind](case) for kind in before_death if kind in _BY_FIRST_LINE)))
    if run.origin in SUBMIT_SIDE:  # There the eviction comes before the failure that it was for.
        diagnoses.sort(key=lambda one: (one.was_asked_for, one.cause in ("held", "removed-or-evicted")))
    found = diagnoses[0] if diagnoses else None
    was_killed_too = case.service_kills or (case.starter_end and case.starter_end.signal)
    # A starter is also told to stop after its job has ended, so the exit must show which came first.
    lacks_exit = run.origin is Origin.STARTER and run.starter_status == 0 and run.started and run.exited is None
    return None if found and found.was_asked_for and (was_killed_too or lacks_exit) else found


def diagnose(case: Case, audited: bool) -> Diagnosis:
    run = case.run
    from_outside = run.was_signalled or case.starter_end is not None
    steps = (
        *((_by_kernel, _by_oomd) if from_outside or run.said(Kind.OOM) or run.passed_on_signal == SIGKILL else ()),
        _by_starters_memory_lines,
        _by_first_failure,
        *((_by_repair, _by_sender) if run.was_signalled else (_by_lost_shadow, _by_starters_death, _by_service)),
    )
    found = next(filter(None, (step(case) for step in steps)), None)
    return found or with_lost_startd(
        run, by_unknown_signal(run, audited) if run.was_signalled else without_evidence(case)
    )
