"""What the record of signals says of a run's end."""

from __future__ import annotations

from signal import SIGALRM, SIGKILL, SIGPIPE, SIGPROF, SIGSYS, SIGTRAP, SIGVTALRM, SIGXCPU, SIGXFSZ

from ..base.secrets import quoted_command
from ..model.exit_causes import Cause, SenderKind
from ..model.remedies import by_owner
from ..model.signal_record import Death, How, Party
from .advice import FENCE
from .diagnosis import CRASHES, EARLIEST, LATEST, Case, Diagnosis
from .events import Sender
from .query import show_time
from .senders import remedy_for, sender_of
from .signal_record import belongs_to

_LONGEST_TIDYING = 3600
"""Seconds for which a script may go on after its payload's death, such as to send its output."""
_LONGEST_CHAIN = 8
_MOST_LATER_SENDERS = 3
_FAULTS = (*CRASHES, SIGSYS, SIGTRAP)
_CAUSES: dict[SenderKind | None, Cause] = {
    "own-job": "killed-by-itself",
    "other-job": "killed-by-another-job",
    "htcondor": "killed-by-htcondor",
    "systemd-oomd": "systemd-oomd",
    "repair": "ended-by-repair",
}
_ADDRESSED: dict[How, str] = {
    "group": " with its whole process group",
    "all": " with every process that it may signal",
    "cgroup": " with its whole cgroup",
    "exit": " by ending",
}


def _traced_back(case: Case, death: Death) -> Death:
    """A PID namespace ends with its init, so whoever killed that has killed the others."""
    for _ in range(_LONGEST_CHAIN):
        if death.how != "exit" or death.sender is None:
            break
        ended = death.sender.pid
        origin = next((one for one in case.deaths if one.victim.pid == ended), None)
        if origin is None:
            break
        death = death._replace(how=origin.how, sender=origin.sender, crossed=origin.crossed)
    return death


def _is_from_within(case: Case, death: Death) -> bool:
    sender = death.sender
    return sender is not None and not sender.is_starter and belongs_to(sender, case.run)


def _first_process_death(case: Case, deaths: list[Death]) -> Death | None:
    run = case.run
    for death in deaths:
        if death.victim.pid == run.pid and not death.was_caught:
            return death
    # With USE_PID_NAMESPACES and in Docker, the pid in the log is not that of the job's own process.
    below_an_init = [one for one in deaths if one.victim.ppid == run.pid or one.victim.container]
    return min(below_an_init, key=lambda death: death.victim.started, default=None)


def _payloads_death(case: Case, deaths: list[Death]) -> Death | None:
    """Jobs kill helpers of their own all the time, so such a death counts only just before the end, and comes last."""
    likely = []
    for death in deaths:
        is_clean_up = death.how == "exit" or (death.share == "by-starter" and death.signal == SIGKILL)
        is_recent = death.time >= case.ended - EARLIEST
        if not is_clean_up and (is_recent or not _is_from_within(case, death)):
            likely.append(death)

    def rank(death: Death) -> tuple[bool, bool, float]:
        return death.time >= case.ended - EARLIEST, not _is_from_within(case, death), death.time

    return max(likely, key=rank, default=None)


def _fatal_death(case: Case) -> Death | None:
    run = case.run
    signal = run.signal or run.passed_on_signal
    deaths = []
    for death in case.deaths:
        is_in_time = case.ended - _LONGEST_TIDYING <= death.time <= case.ended + LATEST
        if is_in_time and signal in (None, death.signal) and not death.victim.is_starter:
            deaths.append(_traced_back(case, death))
    if run.was_signalled:
        return _first_process_death(case, [death for death in deaths if death.time >= case.ended - EARLIEST])
    if run.passed_on_signal:
        return _payloads_death(case, deaths)
    return None


def _described(party: Party) -> str:
    return f"{quoted_command(party.name)} (pid {party.pid}, uid {party.uid}, cgroup {quoted_command(party.cgroup)})"


def _line(death: Death) -> str:
    sender = "the kernel"
    if death.sender:
        sender = _described(death.sender)
    return f"signal record: {show_time(death.time)} signal {death.signal} to {_described(death.victim)} from {sender}"


def _named(sender: Sender) -> str:
    """As in: pkill in epilogue.service (root, pid 7, started by sh from systemd)."""
    details = [sender.user or f"uid {sender.uid}", f"pid {sender.pid}"]
    if sender.parents:
        details.append(f"started by {' from '.join(sender.parents[:3])}")
    return f"{sender.who} ({', '.join(details)})"


def _by_kernel(death: Death, whom: str) -> tuple[Cause, str, str]:
    """The cause, the words, and the kernel's reason."""
    if death.how == "memory":
        return "out-of-memory", f"the kernel killed {whom} for lack of memory", "lack of memory"
    if death.how == "cpu-time" or death.signal == SIGXCPU:
        return "resource-limit", f"the kernel killed {whom} at its limit of CPU time", "a limit of CPU time"
    if death.signal == SIGXFSZ:
        return "resource-limit", f"the kernel killed {whom} at its limit of file size", "a limit of file size"
    if death.signal in _FAULTS:
        return "crashed", f"the kernel killed {whom} for a fault of its own", "a fault"
    if death.signal == SIGPIPE:
        return "killed-by-kernel", f"the kernel killed {whom} for writing to a pipe that nobody reads", "a broken pipe"
    if death.signal in (SIGALRM, SIGVTALRM, SIGPROF):
        return "killed-by-kernel", f"the kernel killed {whom} when a timer of its own ran out", "a timer"
    return "killed-by-kernel", f"the kernel killed {whom} with signal {death.signal}", f"signal {death.signal}"


def _by_own_process(case: Case, death: Death, found: Diagnosis, sender: Sender) -> Diagnosis:
    is_to_itself = sender.pid == death.victim.pid
    if is_to_itself and death.signal in _FAULTS:
        words = f"{sender.who} raised signal {death.signal} itself, as a program does that aborts"
        return found._replace(cause="crashed", words=words, advice=None)
    if death.how not in ("group", "all") or is_to_itself:
        return found
    if death.crossed == "outward":
        words = f"{_named(sender)} signalled its whole process group, which reaches out of its PID namespace"
        sender = sender._replace(killer=f"{sender.name} in the job's own payload, through its process group")
        return found._replace(cause="process-group-kill", words=words, advice=FENCE, sender=sender)
    if case.run.was_signalled and death.how == "group":
        advice = by_owner("Ask the job's owner to start payloads with setsid.")
        return found._replace(cause="process-group-kill", advice=advice)
    return found


def _diagnosis(case: Case, death: Death, whom: str) -> Diagnosis:
    sender = sender_of(case, death)
    if death.sender is None:
        cause, words, reason = _by_kernel(death, whom)
        return Diagnosis(cause, words, [_line(death)], sender._replace(killer=f"the kernel, for {reason}"))
    words = f"{_named(sender)} killed {whom}{_ADDRESSED.get(death.how, '')}"
    if death.passed_on_by and death.passed_on_by not in (death.victim.name, death.sender.name):
        words += f", through {quoted_command(death.passed_on_by)}"
    cause = _CAUSES.get(sender.kind, "killed-from-outside")
    found = Diagnosis(cause, words, [_line(death)], sender, remedy_for(sender))
    if sender.kind == "own-job":
        return _by_own_process(case, death, found, sender)
    return found


def by_recorded_death(case: Case) -> Diagnosis | None:
    death = _fatal_death(case)
    if death is None:
        return None
    if case.run.was_signalled or death.victim.pid == case.run.pid:
        return _diagnosis(case, death, "it")
    return _diagnosis(case, death, f"its process {quoted_command(death.victim.name)}")


def by_recorded_stop(case: Case) -> Diagnosis | None:
    """For a job that HTCondor has stopped. Under USE_PID_NAMESPACES, its init can hide the signal and exit with 0."""
    for death in case.deaths:
        is_by_starter = death.sender is not None and death.sender.is_starter
        if is_by_starter and death.share == "first-process" and death.time >= case.ended - EARLIEST:
            return _diagnosis(case, death, f"its process {quoted_command(death.victim.name)}")
    return None


def _killings_of_the_rest(case: Case, of_starter: Death) -> list[Diagnosis]:
    """One for each sender outside the job, in their order."""
    by_sender: dict[int, Diagnosis] = {}
    for death in case.deaths:
        is_later = death is not of_starter and death.time >= of_starter.time
        if is_later and death.sender and not _is_from_within(case, death) and death.sender.pid not in by_sender:
            by_sender[death.sender.pid] = _diagnosis(case, death, "what was left")
    return list(by_sender.values())[:_MOST_LATER_SENDERS]


def by_recorded_starters_death(case: Case) -> Diagnosis | None:
    death = next((one for one in case.deaths if one.victim.pid == case.run.starter_pid), None)
    if death is None:
        return None
    found = _diagnosis(case, death, "its starter")
    words = found.words
    evidence = list(found.evidence)
    for later in _killings_of_the_rest(case, death):
        words += f". Then {later.words}"
        evidence += later.evidence
    return Diagnosis("starter-died", words, evidence, found.sender)
