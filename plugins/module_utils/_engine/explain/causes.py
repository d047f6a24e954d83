"""Gives a run its cause. Pure, and never more than the evidence shows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from posixpath import basename
from signal import SIGKILL
from typing import Optional

from ..base import names
from ..base.secrets import quoted_command
from ..model.exit_causes import Cause
from .advice import FOLLOW_THE_EVIDENCE
from .diagnosis import CRASHES, Case, Diagnosis, reason_in
from .events import Kill, OomdKill, OomKill, RepairRecord, Sender
from .failed_starts import by_failed_start
from .record import SUBMIT_SIDE, Origin, Run
from .recorded import by_recorded_death, by_recorded_starters_death, by_recorded_stop
from .starter_log import Kind
from .stops import by_htcondor
from .unexplained import by_unknown_signal, with_advice_on_signals, with_lost_startd, without_evidence

Step = Callable[[Case], Optional[Diagnosis]]

_STARTERS_EXIT_FOR_LOST_SHADOW = 2
_OF_MEMORY: tuple[Cause, ...] = ("memory-limit", "node-out-of-memory", "out-of-memory")
_STOPS: tuple[Cause, ...] = ("removed-or-evicted", "held", "shadow-lost", "shadow-failed")
_HTCONDOR = ("condor_starter", "condor_startd", "condor_procd", "condor_master")


def describe_sender(sender: Sender) -> str:
    user = sender.user or f"uid {sender.uid}"
    return f"{quoted_command(sender.name)} ({sender.exe}, pid {sender.pid}, parent {sender.ppid}, {user})"


def _own_oom_kills(case: Case, kills: Sequence[OomKill], was_noticed: bool) -> list[OomKill]:
    """A job can survive the OOM kill of one of its processes, so the cgroup alone is not enough."""
    was_killed = was_noticed or case.run.passed_on_signal == SIGKILL
    pids = set()
    for kill in kills:
        if kill.pid == case.victim or (was_killed and case.is_its_cgroup(kill.cgroup)):
            pids.add(kill.pid)
    return [kill for kill in kills if kill.pid in pids]


def _limit_reached(case: Case, own: list[OomKill], kills: Sequence[OomKill]) -> str | None:
    """The kernel names the limit once, for the first victim of a group."""
    in_its_cgroup = [kill for kill in kills if case.is_its_cgroup(kill.cgroup)]
    for kill in own + in_its_cgroup:
        if kill.limit:
            return kill.limit
    return None


def _was_node_full(own: Sequence[OomKill]) -> bool:
    """Of the kernel's two lines, the one that names the victim's cgroup decides."""
    if any(kill.cgroup and not kill.within_cgroup for kill in own):
        return True
    return not any(kill.within_cgroup for kill in own)


def _is_within_a_job(cgroup: str) -> bool:
    return any(names.job_key(part) for part in cgroup.split("/"))


def _by_kernel(case: Case) -> Diagnosis | None:
    """It comes first: by default HTCondor blames the job's limit even when the whole node ran out."""
    kills = [event for event in case.events if isinstance(event, OomKill)]
    starters_lines = case.run.said(Kind.OVER_LIMIT, Kind.NODE_FULL, Kind.OOM)
    own = _own_oom_kills(case, kills, was_noticed=bool(starters_lines))
    if not own:
        return None
    evidence = [kill.line for kill in own[:3]] + starters_lines
    if _was_node_full(own):
        return Diagnosis("node-out-of-memory", "the node ran out of memory, and the kernel chose it", evidence)
    limit = _limit_reached(case, own, kills)
    if limit and not _is_within_a_job(limit):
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
        if said(Kind.HELD) or any("hold" in line for line in said(Kind.OVER_LIMIT)):
            words += ", and held it"
        return Diagnosis("memory-limit", words, said(Kind.OOM, Kind.OVER_LIMIT))
    if said(Kind.OOM):
        words = "the kernel killed it for lack of memory"
        if said(Kind.HELD):
            words += ", and it was held"
        return Diagnosis("out-of-memory", words, said(Kind.OOM, Kind.HELD))
    return None


def _kill_of(case: Case) -> Kill | None:
    signal = case.starter_end.signal if case.starter_end else case.run.signal
    kills = []
    for event in case.events:
        if isinstance(event, Kill) and event.signal == signal and case.victim in event.victims:
            kills.append(event)
    # HTCondor's own clean-up follows any death. And of the others, the fence may have stopped the earlier ones.
    by_others = [kill for kill in kills if basename(kill.sender.exe) not in _HTCONDOR]
    return max(by_others or kills, key=lambda kill: kill.time, default=None)


def _records(case: Case, kill: Kill) -> list[str]:
    return [kill.line, kill.victims[case.victim or 0].line]


def _evidence_of_starters_death(case: Case) -> list[str]:
    run = case.run
    end = case.starter_end
    evidence = run.said(Kind.JOB, Kind.CRASHED, Kind.STARTER_LOST)
    was_killed = end is not None and end.signal is not None and end.signal not in CRASHES
    if not was_killed and not run.said(Kind.CRASHED):
        evidence += [said.line for said in run.last_words]
    if end:
        evidence.append(end.line)
    if not evidence:
        evidence.append(run.final_line)
    if case.later_repair:
        evidence.append(case.later_repair.line)
    return evidence


def _by_starters_failure(case: Case, evidence: list[str]) -> Diagnosis:
    run = case.run
    status = case.starter_end.status if case.starter_end else run.starter_status
    words = "its starter failed"
    if status:
        words += f" with status {status}"
    if run.said(Kind.CRASHED):
        words += reason_in(run, Kind.CRASHED)
        return Diagnosis("starter-died", words, evidence, advice=FOLLOW_THE_EVIDENCE)
    return Diagnosis("starter-died", words, evidence)


def _by_starters_death(case: Case) -> Diagnosis | None:
    run = case.run
    end = case.starter_end
    if not (end or run.starter_status or run.said(Kind.CRASHED, Kind.STARTER_LOST)):
        return None
    evidence = _evidence_of_starters_death(case)
    if recorded := by_recorded_starters_death(case):
        return recorded._replace(evidence=[*evidence, *recorded.evidence])
    kill = _kill_of(case)
    if kill:
        words = f"its starter was killed by {describe_sender(kill.sender)}"
        return Diagnosis("starter-died", words, evidence + _records(case, kill), kill.sender)
    if end and end.signal in CRASHES:
        return Diagnosis("starter-died", f"its starter died on signal {end.signal}, which is usually a crash", evidence)
    if end and end.signal:
        return Diagnosis("starter-died", f"its starter died on signal {end.signal}, from an unknown sender", evidence)
    if run.said(Kind.STARTER_LOST):
        return Diagnosis("starter-died", f"its shadow lost the starter{reason_in(run, Kind.STARTER_LOST)}", evidence)
    return _by_starters_failure(case, evidence)


def _by_service(case: Case) -> Diagnosis | None:
    lines = [kill.line for kill in case.service_kills]
    if not lines:
        return None
    words = f"it lost its starter when {case.service_kills[0].unit} was killed"
    if any("on client request" in line for line in lines):
        words += " with SIGKILL, on request"
    return Diagnosis("service-killed", words, lines)


def _has_given_up(case: Case) -> bool:
    if case.run.said(Kind.GAVE_UP) or case.run.starter_status == _STARTERS_EXIT_FOR_LOST_SHADOW:
        return True
    return case.starter_end is not None and case.starter_end.status == _STARTERS_EXIT_FOR_LOST_SHADOW


def _by_lost_shadow(case: Case) -> Diagnosis | None:
    run = case.run
    if run.said(Kind.SHADOW_FAILED):
        words = f"its shadow failed with an exception{reason_in(run, Kind.SHADOW_FAILED)}"
        return Diagnosis("shadow-failed", words, run.said(Kind.SHADOW_FAILED))
    if not _has_given_up(case):
        return None
    evidence = run.said(Kind.SHADOW_LOST, Kind.GAVE_UP)
    if case.starter_end:
        evidence.append(case.starter_end.line)
    words = "its starter lost the shadow and gave up, so the run is lost"
    return Diagnosis("shadow-lost", words, evidence or [run.final_line])


def _by_failed_output(case: Case) -> Diagnosis | None:
    run = case.run
    if not run.said(Kind.OUTPUT_FAILED):
        return None
    consequence = "so it was held" if run.said(Kind.HELD) else "which holds a job"
    words = f"its output could not be sent, {consequence}{reason_in(run, Kind.OUTPUT_FAILED)}"
    return Diagnosis("output-transfer-failed", words, run.said(Kind.OUTPUT_FAILED))


def _by_repair(case: Case) -> Diagnosis | None:
    lines = [event.line for event in case.events if isinstance(event, RepairRecord) and case.victim in event.pids]
    if not lines:
        return None
    return Diagnosis("ended-by-repair", "a repair of roost.htcondor ended it", lines)


def _by_sender(case: Case) -> Diagnosis | None:
    kill = _kill_of(case)
    if kill is None:
        return None
    sender = kill.sender
    who = describe_sender(sender)

    def with_records(cause: Cause, words: str) -> Diagnosis:
        return Diagnosis(cause, words, _records(case, kill), sender)

    if kill.is_to_own_group:
        return with_records("process-group-kill", f"{who}, inside the job, signalled its whole process group")
    if case.victim in (sender.pid, sender.ppid):
        return with_records("killed-by-itself", f"its own process {who} killed it")
    if sender.uid == kill.victims[case.victim or 0].uid and not sender.logged_in:
        return with_records("killed-by-same-account", f"{who}, of this job or another with its account, killed it")
    return with_records("killed-from-outside", f"{who} killed it from outside")


# What comes first in a log is the cause. The rest is how HTCondor cleans up after it.
_BY_FIRST_LINE: dict[Kind, Step] = {
    Kind.NOT_ENTERED: by_failed_start,
    Kind.NOT_STARTED: by_failed_start,
    Kind.CONTAINER_FAILED: by_failed_start,
    Kind.REFUSED: by_failed_start,
    Kind.INPUT_FAILED: by_failed_start,
    Kind.HELD: by_htcondor,
    Kind.REMOVED: by_htcondor,
    Kind.VACATED: by_htcondor,
    Kind.STOPPED: by_htcondor,
    Kind.DISK_FULL: by_htcondor,
    Kind.GAVE_UP: _by_lost_shadow,
    Kind.SHADOW_FAILED: _by_lost_shadow,
    Kind.CRASHED: _by_starters_death,
    Kind.STARTER_LOST: _by_starters_death,
    Kind.OUTPUT_FAILED: _by_failed_output,
}


def _logged_failures(case: Case, was_killed: bool) -> list[Diagnosis]:
    """In the order of the log. What follows a death by a signal is not its cause."""
    failures = []
    for kind in case.run.marks:
        if kind is Kind.EXITED and was_killed:
            break
        if kind in _BY_FIRST_LINE and (failure := _BY_FIRST_LINE[kind](case)):
            failures.append(failure)
    return failures


def _lacks_jobs_exit(run: Run) -> bool:
    return run.origin is Origin.STARTER and run.starter_status == 0 and bool(run.started) and run.exited is None


def _by_first_failure(case: Case, was_killed: bool = False) -> Diagnosis | None:
    failures = _logged_failures(case, was_killed or case.run.was_signalled)
    if not failures:
        return None
    if case.run.origin in SUBMIT_SIDE:  # There the eviction comes before the failure that it was for.
        failures.sort(key=lambda one: (one.was_asked_for, one.cause in ("held", "removed-or-evicted")))
    first = failures[0]
    was_killed_too = case.service_kills or (case.starter_end and case.starter_end.signal)
    # A starter is also told to stop after its job has ended, so the exit must show which came first.
    if first.was_asked_for and (was_killed_too or _lacks_jobs_exit(case.run)):
        return None
    return first


def _steps_for(case: Case) -> list[Step]:
    """From the strongest evidence to the weakest."""
    run = case.run
    steps: list[Step] = []
    if run.was_signalled or case.starter_end or run.said(Kind.OOM) or run.passed_on_signal == SIGKILL:
        steps += [_by_kernel, _by_oomd]
    steps += [_by_starters_memory_lines, _by_first_failure]
    if run.was_signalled:
        steps += [by_recorded_death, _by_repair, _by_sender]
    else:
        steps += [_by_lost_shadow, _by_starters_death, _by_service, by_recorded_starters_death, by_recorded_death]
    return steps


def _by_logs(case: Case, audited: bool) -> Diagnosis:
    for step in _steps_for(case):
        if found := step(case):
            return found
    if case.run.was_signalled:
        return with_lost_startd(case.run, with_advice_on_signals(case, by_unknown_signal(case.run, audited)))
    return with_lost_startd(case.run, with_advice_on_signals(case, without_evidence(case)))


def _with_sender(logged: Diagnosis, recorded: Diagnosis) -> Diagnosis:
    """The logs say why, and the record says who."""
    if logged.sender or logged.cause not in (*_OF_MEMORY, *_STOPS):
        return logged
    if logged.cause in _OF_MEMORY and recorded.cause not in _OF_MEMORY:  # That was the clean-up after it.
        return logged
    words = f"{logged.words}; {recorded.words}"
    return logged._replace(words=words, evidence=[*logged.evidence, *recorded.evidence], sender=recorded.sender)


def diagnose(case: Case, audited: bool) -> Diagnosis:
    """The record of signals comes first, unless the sender only carried out what the logs know more about."""
    recorded = by_recorded_death(case)
    if recorded is None or recorded.sender is None:
        logged = _by_logs(case, audited)
        if logged.cause in _STOPS and (stop := by_recorded_stop(case)):
            return _with_sender(logged, stop)
        return logged
    if recorded.cause == "out-of-memory" or recorded.sender.kind in ("htcondor", "docker"):
        return _with_sender(_by_logs(case, audited), recorded)
    before_the_death = _by_first_failure(case, was_killed=True)
    if before_the_death and before_the_death.cause in _STOPS:
        return _with_sender(before_the_death, recorded)
    return recorded
