"""Gives a run its cause. Pure, and never more than the evidence shows."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from posixpath import basename
from signal import SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV
from typing import NamedTuple, Union

from ..base import names
from ..base.secrets import quoted_command
from .events import Kill, OomdKill, OomKill, RepairRecord, Sender, ServiceKill
from .record import SUBMIT_SIDE, Origin, Run
from .start_log import BY_ADMINISTRATOR, BY_SUBMITTER, StarterEnd
from .starter_log import Kind

Event = Union[OomKill, OomdKill, ServiceKill, Kill, RepairRecord]

EARLIEST = 60
"""Seconds before a logged exit in which its cause is looked for. A large process is slow to die."""
LATEST = 2
JOURNAL_LAG = 30
"""The kernel's lines get their time when they are read, and a node that is short of memory reads them late."""
_SHADOW_LOST = 2
"""A starter's exit code."""
_CRASHES = (SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGSEGV)
_FROM_SUBMITTER = "it was ended from the submit side: removed or held, which a node cannot tell apart"
_SILENT_HOLD = ". A hold for its disk looks the same"
# The schedd adds the user's name to the reason of condor_rm and condor_hold. DAGMan removes its own jobs.
_BY_A_PERSON = re.compile(r"via condor_(?:rm|hold)|Python-initiated|removed because <OtherJob|.*\(by user [^()]*\)\.?$")
_ASKED_FOR = "Nothing went wrong: that was asked for."
_HTCONDOR = ("condor_starter", "condor_startd", "condor_procd", "condor_master")
_RECORD = "Set roost_signal_audit_enabled: true and run roost.htcondor.harden, to learn the sender next time."

_NOT_RECORDED = (
    "Check that auditd was running then. cgroup.kill and CPU time limits leave no audit record. "
    "Nor does a sender that was started before auditing began, unless the node boots with audit=1."
)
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
    "unknown": _RECORD,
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


def _reason(run: Run, *kinds: Kind) -> str:
    """The fullest that the lines give, ready to end a sentence."""
    reason = max(run.details(*kinds), key=len, default="").strip(" .:")
    return f": {reason}" if reason else ""


def _by_starters_death(case: Case) -> Diagnosis | None:
    run, end = case.run, case.starter_end
    crash, lost = run.said(Kind.CRASHED), run.said(Kind.STARTER_LOST)
    if not (end or crash or lost or run.starter_status):
        return None
    was_killed = end is not None and end.signal is not None and end.signal not in _CRASHES
    last_words = [] if was_killed or crash else [said.line for said in run.last_words]
    evidence = run.said(Kind.JOB) + crash + lost + last_words + ([end.line] if end else [])
    evidence = (evidence or [f"{run.log}: {run.last_line}"]) + [repair.line for repair in case.later_repairs]
    kill = _kill_of(case)
    if kill:
        words = f"its starter was killed by {describe_sender(kill.sender)}"
        return Diagnosis("starter-died", words, evidence + _records(case, kill), kill.sender)
    if end and end.signal:
        how = "which is usually a crash" if end.signal in _CRASHES else "from an unknown sender"
        return Diagnosis("starter-died", f"its starter died on signal {end.signal}, {how}", evidence)
    if lost:
        return Diagnosis("starter-died", f"its shadow lost the starter{_reason(run, Kind.STARTER_LOST)}", evidence)
    status = end.status if end else run.starter_status
    words = f"its starter failed{f' with status {status}' if status else ''}{_reason(run, Kind.CRASHED)}"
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
        words = f"its shadow failed with an exception{_reason(run, Kind.SHADOW_FAILED)}"
        return Diagnosis("shadow-failed", words, run.said(Kind.SHADOW_FAILED))
    if not run.said(Kind.GAVE_UP) and _SHADOW_LOST not in (run.starter_status, end and end.status):
        return None
    evidence = run.said(Kind.SHADOW_LOST, Kind.GAVE_UP) + ([end.line] if end else [])
    words = "its starter lost the shadow and gave up, so the run is lost"
    return Diagnosis("shadow-lost", words, evidence or [f"{run.log}: {run.last_line}"])


def _vacate_words(detail: str) -> str:
    code, reason = detail.partition(" ")[0], detail.partition("reason=")[2]
    if code in (BY_SUBMITTER, "1017"):
        return _FROM_SUBMITTER
    if code == BY_ADMINISTRATOR:
        return "it was vacated by the administrator"
    return f"it was evicted: {reason}" if reason else "it was evicted"


def _by_removal(run: Run) -> Diagnosis:
    """Only a reason that names a person or a command shows that somebody asked. A policy's can be any text."""
    evidence, reason = run.said(Kind.REMOVED, Kind.VACATED), _reason(run, Kind.REMOVED)
    if all(map(_BY_A_PERSON.match, run.details(Kind.REMOVED))):
        return Diagnosis(
            "removed-or-evicted", f"it was removed{reason}", evidence, advice=_ASKED_FOR, was_asked_for=True
        )
    advice = "Keep the job within that policy, or ask whoever set it: the job's owner or the site."
    return Diagnosis("removed-or-evicted", f"a policy removed it{reason}", evidence, advice=advice)


def _by_eviction(run: Run) -> Diagnosis:
    evidence = run.said(Kind.VACATED) or run.said(Kind.STOPPED)
    told = [_vacate_words(detail) for detail in run.details(Kind.VACATED) if not detail.startswith(("0 ", "1023 "))]
    by_node = next((words for words in told if words != _FROM_SUBMITTER), None)
    # The ShadowLog and the history say no more of a job that failed and was held for it, nor does the StartLog.
    knows_of_failures = run.origin in (Origin.STARTER, Origin.EVENT_LOG)
    if by_node:
        is_harmless = run.origin is not Origin.HISTORY
        return Diagnosis(
            "removed-or-evicted", by_node, evidence, None, _ASKED_FOR if is_harmless else None, is_harmless
        )
    if told:
        words = _FROM_SUBMITTER + _SILENT_HOLD
    elif run.said(Kind.VACATED):
        words = f"it was evicted{_reason(run, Kind.VACATED).replace('0 reason=', '').rstrip(': ')}"
    elif run.origin is Origin.SHADOW_LOG:
        words = "it was evicted, which is all that a shadow says of a job that failed and was held, too"
    else:
        words = f"HTCondor removed, held or evicted it{_SILENT_HOLD}"
    return Diagnosis("removed-or-evicted", words, evidence, was_asked_for=knows_of_failures)


def _by_htcondor(case: Case) -> Diagnosis:
    run = case.run
    if run.said(Kind.HELD):
        reasons = run.details(Kind.HELD)
        is_asked = bool(reasons) and all(map(_BY_A_PERSON.match, reasons))
        return Diagnosis("held", f"it was held{_reason(run, Kind.HELD)}", run.said(Kind.HELD), was_asked_for=is_asked)
    if run.said(Kind.DISK_FULL):
        words, advice = (
            f"it was evicted{_reason(run, Kind.DISK_FULL)}",
            "Free or extend the thin pool of the jobs' disks.",
        )
        return Diagnosis("removed-or-evicted", words, run.said(Kind.DISK_FULL), advice=advice)
    return _by_removal(run) if run.said(Kind.REMOVED) else _by_eviction(run)


def _by_failed_output(case: Case) -> Diagnosis | None:
    run = case.run
    so = "so it was held" if run.said(Kind.HELD) else "which holds a job"
    words = f"its output could not be sent, {so}{_reason(run, Kind.OUTPUT_FAILED)}"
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


def _by_failed_start(case: Case) -> Diagnosis | None:
    run = case.run
    if run.said(Kind.NOT_ENTERED):
        busy = " because it was busy" if any("resource busy" in line for line in run.said(Kind.NOT_ENTERED)) else ""
        evidence = run.said(Kind.NOT_ENTERED, Kind.NOT_STARTED)
        return Diagnosis("cgroup-busy", f"its cgroup could not be entered{busy}", evidence)
    if run.exited is not None:
        return None
    if run.said(Kind.INPUT_FAILED):
        words = f"the transfer of its input failed{_reason(run, Kind.INPUT_FAILED)}"
        lines = sorted(run.marks[Kind.INPUT_FAILED], key=lambda said: not said.detail)
        return Diagnosis("input-transfer-failed", words, [one.line for one in lines[:3]] + run.said(Kind.NOT_STARTED))
    if run.said(Kind.REFUSED):
        advice = "The node's StartLog says why. The schedd tries the job again."
        return Diagnosis("start-failed", "the startd refused it", run.said(Kind.REFUSED), advice=advice)
    return _by_failed_container(run) if run.said(Kind.CONTAINER_FAILED) else _by_failed_process(run)


def _by_failed_container(run: Run) -> Diagnosis:
    reason = _reason(run, Kind.CONTAINER_FAILED) + _reason(run, Kind.HELD)
    advice = "Check the job's image and its container's options. condor_q -hold has the runtime's own message."
    evidence = run.said(Kind.CONTAINER_FAILED, Kind.HELD)
    return Diagnosis("start-failed", f"its container could not be started{reason}", evidence, advice=advice)


def _by_failed_process(run: Run) -> Diagnosis:
    evidence = run.said(Kind.NOT_STARTED, Kind.CRASHED)
    reason = _reason(run, Kind.NOT_STARTED) or _reason(run, Kind.CRASHED, Kind.HELD)
    if reason:
        return Diagnosis("start-failed", f"the starter could not start it{reason}", evidence)
    if run.last_words:
        words = f"the starter could not start it. Its last complaint was: {run.last_words[-1].detail.strip()}"
        return Diagnosis("start-failed", words, [said.line for said in run.last_words] + evidence)
    advice = "The log gives no reason. condor_q -hold or the job's event log may have it."
    return Diagnosis("start-failed", "the starter could not start it", evidence, advice=advice)


def _by_unknown_signal(run: Run, audited: bool) -> Diagnosis:
    evidence = run.said(Kind.OUTPUT_FAILED, Kind.CRASHED, Kind.GAVE_UP)
    if run.signal not in (9, None):
        return Diagnosis("unknown", "no log says why", evidence, advice=_advice_on(run.signal))
    if audited:
        words = "the sender is unknown: no audit record names this process"
        return Diagnosis("unknown", words, evidence, advice=_NOT_RECORDED)
    return Diagnosis("unknown", "the sender is unknown: there are no audit records of signals", evidence)


def _advice_on(signal: int | None) -> str:
    if signal == SIGKILL:
        return f"See the kernel's log. {_RECORD}"
    if signal in _CRASHES:
        return "See the job's output. That signal is usually a crash."
    return "See the job's output. Look for a time-out in its scripts, and for whatever else signals its account."


def _by_success(run: Run) -> Diagnosis:
    if run.said(Kind.CHECKPOINTED):
        words, advice = "it took a checkpoint, and left its slot to go on from there", "Nothing went wrong."
        return Diagnosis("exited", words, run.said(Kind.CHECKPOINTED), advice=advice)
    words = "it was interactive, and its user logged out" if run.was_interactive else "it ended by itself"
    if run.said(Kind.NO_LIMIT):
        advice = "Nothing killed it. Run roost.htcondor.audit to learn why the limit could not be set."
        return Diagnosis(
            "exited", f"{words}, but it ran without its memory limit", run.said(Kind.NO_LIMIT), advice=advice
        )
    return Diagnosis("exited", words)


def _missing_milestone(run: Run) -> tuple[str, str]:
    """What is missing, and where to look."""
    if run.origin is Origin.START_LOG:
        return "only the StartLog has it, which does not say how a job ended", "Get the slot's StarterLog."
    if run.origin is Origin.HISTORY:
        lacks = "has no exit of the job's" if run.exited is None else "does not say whether its output was sent"
        return f"only startd_history has it, which {lacks}", "Get the slot's StarterLog."
    if run.starter_status is None:
        waiting = " while the starter and the shadow are out of touch" if run.said(Kind.SHADOW_LOST) else ""
        advice = "Unless it was still running then, see the StartLog, the journal, and whether the node was rebooted."
        return f"its log stops before the run is over{waiting}", advice
    advice = "Read those lines, and the job's event log."
    if run.exited is None:
        return "its log does not have the job's own exit", advice
    if run.troubles:
        return "its log has a failure, and does not show what came of it", advice
    if not run.output_was_sent:
        return "its log does not show that its output was sent", advice
    return "its log does not show the run from its start", "Get the whole log, with its rotations."


def _without_evidence(case: Case) -> Diagnosis:
    """No ending is innocent by default."""
    run = case.run
    lines = run.said(*run.troubles)
    if run.is_success:
        return _by_success(run)
    if run.passed_on_signal:
        return Diagnosis("unknown", "no log says who sent that", lines, advice=_advice_on(run.passed_on_signal))
    if run.may_not_have_launched:
        words = "that is how Apptainer says that it could not launch a container, though a job can exit with it too"
        advice = "Apptainer's own message is in the job's standard error."
        return Diagnosis("unknown", words, run.said(Kind.IN_APPTAINER), advice=advice)
    words, advice = _missing_milestone(run)
    return Diagnosis("unknown", words, [*lines, *run.complaints.values(), f"{run.log}: {run.last_line}"], advice=advice)


def _with_lost_startd(run: Run, found: Diagnosis) -> Diagnosis:
    """When a startd dies, the master kills its starters and their jobs. A crash of the node looks the same."""
    if not run.next_startd or run.starter_status is not None:
        return found
    return found._replace(
        words=f"{found.words}, and its startd went away without logging the starter's end",
        evidence=[*found.evidence, run.next_startd],
        advice="See in the MasterLog and the journal whether the startd died or the node was rebooted.",
    )


_FAILED_START = (Kind.NOT_ENTERED, Kind.NOT_STARTED, Kind.CONTAINER_FAILED, Kind.REFUSED, Kind.INPUT_FAILED)
# What comes first in a log is the cause. The rest is how HTCondor cleans up after it.
_BY_FIRST_LINE: dict[Kind, Callable[[Case], Diagnosis | None]] = {
    **dict.fromkeys(_FAILED_START, _by_failed_start),
    **dict.fromkeys((Kind.HELD, Kind.REMOVED, Kind.VACATED, Kind.STOPPED, Kind.DISK_FULL), _by_htcondor),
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
    return found or _with_lost_startd(
        run, _by_unknown_signal(run, audited) if run.was_signalled else _without_evidence(case)
    )
