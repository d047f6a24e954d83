"""A job that HTCondor stopped: who wanted that, and whether it is a fault."""

from __future__ import annotations

import re

from .diagnosis import Case, Diagnosis, reason_in
from .record import Origin, Run
from .start_log import BY_ADMINISTRATOR, BY_SUBMITTER
from .starter_log import Kind

_FROM_SUBMITTER = "it was ended from the submit side: removed or held, which a node cannot tell apart"
_SILENT_HOLD = ". A hold for its disk looks the same"
# The schedd adds the user's name to the reason of condor_rm and condor_hold. DAGMan removes its own jobs.
_BY_A_PERSON = re.compile(r"via condor_(?:rm|hold)|Python-initiated|removed because <OtherJob|.*\(by user [^()]*\)\.?$")
_ASKED_FOR = "Nothing went wrong: that was asked for."


def _vacate_words(detail: str) -> str:
    code, reason = detail.partition(" ")[0], detail.partition("reason=")[2]
    if code in (BY_SUBMITTER, "1017"):
        return _FROM_SUBMITTER
    if code == BY_ADMINISTRATOR:
        return "it was vacated by the administrator"
    return f"it was evicted: {reason}" if reason else "it was evicted"


def _by_removal(run: Run) -> Diagnosis:
    """Only a reason that names a person or a command shows that somebody asked. A policy's can be any text."""
    evidence, reason = run.said(Kind.REMOVED, Kind.VACATED), reason_in(run, Kind.REMOVED)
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
        words = f"it was evicted{reason_in(run, Kind.VACATED).replace('0 reason=', '').rstrip(': ')}"
    elif run.origin is Origin.SHADOW_LOG:
        words = "it was evicted, which is all that a shadow says of a job that failed and was held, too"
    else:
        words = f"HTCondor removed, held or evicted it{_SILENT_HOLD}"
    return Diagnosis("removed-or-evicted", words, evidence, was_asked_for=knows_of_failures)


def by_htcondor(case: Case) -> Diagnosis:
    run = case.run
    if run.said(Kind.HELD):
        reasons = run.details(Kind.HELD)
        is_asked = bool(reasons) and all(map(_BY_A_PERSON.match, reasons))
        return Diagnosis("held", f"it was held{reason_in(run, Kind.HELD)}", run.said(Kind.HELD), was_asked_for=is_asked)
    if run.said(Kind.DISK_FULL):
        words, advice = (
            f"it was evicted{reason_in(run, Kind.DISK_FULL)}",
            "Free or extend the thin pool of the jobs' disks.",
        )
        return Diagnosis("removed-or-evicted", words, run.said(Kind.DISK_FULL), advice=advice)
    return _by_removal(run) if run.said(Kind.REMOVED) else _by_eviction(run)
