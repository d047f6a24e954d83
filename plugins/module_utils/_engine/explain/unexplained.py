"""A run with no known failure: it ended well, or what is missing is said."""

from __future__ import annotations

from signal import SIGKILL

from ..base.text import counted
from ..model.remedies import Remedy, by_hand, by_owner, by_playbook
from .advice import FENCE, RECORD_SIGNALS
from .diagnosis import CRASHES, Case, Diagnosis
from .record import Origin, Run
from .starter_log import Kind

_NOT_RECORDED = by_hand(
    "Check that auditd was running then. cgroup.kill and CPU time limits leave no audit record. "
    "Nor does a sender that was started before auditing began, unless the node boots with audit=1."
)


def by_unknown_signal(run: Run, audited: bool) -> Diagnosis:
    evidence = run.said(Kind.OUTPUT_FAILED, Kind.CRASHED, Kind.GAVE_UP)
    if run.signal not in (SIGKILL, None):
        return Diagnosis("unknown", "no log says why", evidence, advice=_advice_on(run.signal))
    if audited:
        words = "the sender is unknown: no audit record names this process"
        return Diagnosis("unknown", words, evidence, advice=_NOT_RECORDED)
    return Diagnosis("unknown", "the sender is unknown: there are no audit records of signals", evidence)


def _advice_on(signal: int | None) -> Remedy:
    if signal == SIGKILL:
        return by_hand("See the kernel's log.")
    if signal in CRASHES:
        return by_owner("See the job's output. That signal is usually a crash.")
    return by_owner(
        "See the job's output. Look for a time-out in its scripts, and for whatever else signals its account."
    )


def _by_success(run: Run) -> Diagnosis:
    if run.said(Kind.CHECKPOINTED):
        words = "it took a checkpoint, and left its slot to go on from there"
        return Diagnosis("exited", words, run.said(Kind.CHECKPOINTED), advice=by_hand("Nothing went wrong."))
    words = "it ended by itself"
    if run.was_interactive:
        words = "it was interactive, and its user logged out"
    if run.said(Kind.NO_LIMIT):
        advice = by_playbook("audit", "Nothing killed it. Run {playbook} to learn why the limit could not be set.")
        words += ", but it ran without its memory limit"
        return Diagnosis("exited", words, run.said(Kind.NO_LIMIT), advice=advice)
    return Diagnosis("exited", words)


def _missing_milestone(run: Run) -> tuple[str, str]:
    """What is missing, and where to look."""
    advice = "Get the slot's StarterLog."
    if run.origin is Origin.START_LOG:
        return "only the StartLog has it, which does not say how a job ended", advice
    if run.origin is Origin.HISTORY and run.exited is None:
        return "only startd_history has it, which has no exit of the job's", advice
    if run.origin is Origin.HISTORY:
        return "only startd_history has it, which does not say whether its output was sent", advice
    if run.starter_status is None:
        words = "its log stops before the run is over"
        if run.said(Kind.SHADOW_LOST):
            words += " while the starter and the shadow are out of touch"
        advice = "Unless it was still running then, see the StartLog, the journal, and whether the node was rebooted."
        return words, advice
    advice = "Read those lines, and the job's event log."
    if run.exited is None:
        return "its log does not have the job's own exit", advice
    if run.troubles:
        return "its log has a failure, and does not show what came of it", advice
    if not run.output_was_sent:
        return "its log does not show that its output and its exit were sent", advice
    return "its log does not show the run from its start", "Get the whole log, with its rotations."


def without_evidence(case: Case) -> Diagnosis:
    """A run counts as a success only if its log shows that."""
    run = case.run
    lines = run.said(*run.troubles)
    if run.is_success:
        return _by_success(run)
    if run.passed_on_signal:
        return Diagnosis("unknown", "no log says who sent that", lines, advice=_advice_on(run.passed_on_signal))
    if run.may_not_have_launched:
        words = "that is how Apptainer says that it could not launch a container, though a job can exit with it too"
        advice = by_owner("Apptainer's own message is in the job's standard error.")
        return Diagnosis("unknown", words, run.said(Kind.IN_APPTAINER), advice=advice)
    words, where_to_look = _missing_milestone(run)
    return Diagnosis(
        "unknown", words, [*lines, *run.complaints.values(), run.final_line], advice=by_hand(where_to_look)
    )


def _shape_of_incident_a(case: Case) -> str | None:
    run = case.run
    if SIGKILL not in (run.signal, run.passed_on_signal):
        return None
    if run.said(Kind.IN_APPTAINER):
        return "it ran in Apptainer"
    if case.has_exposed_pilots:
        return f"running jobs of {run.user} have a payload in a PID namespace and in their pilot's process group"
    return None


def with_advice_on_signals(case: Case, found: Diagnosis) -> Diagnosis:
    """For a death by a signal whose sender is not known: why the record of signals does not have it."""
    run = case.run
    if found.cause != "unknown" or not (run.was_signalled or run.passed_on_signal):
        return found
    if case.dropped_deaths:
        dropped = counted(case.dropped_deaths, "death")
        advice = by_owner("Ask the job's owner why so many of its processes die of signals.")
        return found._replace(words=f"the signal record has dropped {dropped} of its processes", advice=advice)
    if case.was_recorded and run.passed_on_signal:
        advice = by_owner("See the job's output: it may have chosen that status itself.")
        return found._replace(words="the signal record has no such death of any of its processes", advice=advice)
    advice = found.remedy
    if advice != RECORD_SIGNALS:
        advice = advice.then(RECORD_SIGNALS)
    shape = _shape_of_incident_a(case)
    if shape:
        fits = f"Its shape fits incident A, a payload's kill of its process group: {shape}. If that proves true:"
        advice = advice._replace(text=f"{advice.text} {fits} {FENCE.text}")
    return found._replace(advice=advice)


def with_lost_startd(run: Run, found: Diagnosis) -> Diagnosis:
    """When a startd dies, the master kills its starters and their jobs. A crash of the node looks the same."""
    if not run.next_startd or run.starter_status is not None:
        return found
    return found._replace(
        words=f"{found.words}, and its startd went away without logging the starter's end",
        evidence=[*found.evidence, run.next_startd],
        advice=by_hand("See in the MasterLog and the journal whether the startd died or the node was rebooted."),
    )
