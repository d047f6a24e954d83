"""A job that HTCondor stopped: who wanted that, and whether it is a fault."""

from __future__ import annotations

import re

from ..model.remedies import by_hand, by_owner
from . import vacate_codes
from .diagnosis import Case, Diagnosis, reason_in
from .record import Origin, Run, Said
from .starter_log import Kind

_FROM_SUBMITTER = "it was ended from the submit side: removed or held, which a node cannot tell apart"
_SILENT_HOLD = ". A hold for its disk looks the same"
# The schedd adds the user's name to the reason of condor_rm and condor_hold. DAGMan removes its own jobs.
_BY_A_PERSON = re.compile(r"via condor_(?:rm|hold)|Python-initiated|removed because <OtherJob|.*\(by user [^()]*\)\.?$")
_ASKED_FOR = by_hand("Nothing went wrong: that was asked for.")


def _name_a_person(reasons: list[str]) -> bool:
    return all(_BY_A_PERSON.match(reason) for reason in reasons)


def _by_removal(run: Run) -> Diagnosis:
    """Only a reason that names a person or a command shows that somebody asked. A policy's can be any text."""
    evidence = run.said(Kind.REMOVED, Kind.VACATED)
    reason = reason_in(run, Kind.REMOVED)
    if _name_a_person(run.details(Kind.REMOVED)):
        words = f"it was removed{reason}"
        return Diagnosis("removed-or-evicted", words, evidence, advice=_ASKED_FOR, was_asked_for=True)
    advice = by_owner("Keep the job within that policy, or ask whoever set it: the job's owner or the site.")
    return Diagnosis("removed-or-evicted", f"a policy removed it{reason}", evidence, advice=advice)


def _by_the_node(run: Run, vacate: Said) -> Diagnosis:
    if vacate.vacate_code == vacate_codes.BY_ADMINISTRATOR:
        words = "it was vacated by the administrator"
    elif vacate.detail:
        words = f"it was evicted: {vacate.detail}"
    else:
        words = "it was evicted"
    evidence = run.said(Kind.VACATED)
    if run.origin is Origin.HISTORY:  # A job that failed and was held for it has the same record.
        return Diagnosis("removed-or-evicted", words, evidence)
    return Diagnosis("removed-or-evicted", words, evidence, advice=_ASKED_FOR, was_asked_for=True)


def _by_eviction(run: Run) -> Diagnosis:
    vacates = run.marks.get(Kind.VACATED, [])
    for vacate in vacates:
        if vacate.vacate_code not in vacate_codes.BY_SUBMITTER + vacate_codes.UNSPECIFIC:
            return _by_the_node(run, vacate)
    if any(vacate.vacate_code in vacate_codes.BY_SUBMITTER for vacate in vacates):
        words = _FROM_SUBMITTER + _SILENT_HOLD
    elif vacates:
        words = f"it was evicted{reason_in(run, Kind.VACATED)}"
    elif run.origin is Origin.SHADOW_LOG:
        words = "it was evicted, which is all that a shadow says of a job that failed and was held, too"
    else:
        words = f"HTCondor removed, held or evicted it{_SILENT_HOLD}"
    evidence = run.said(Kind.VACATED) or run.said(Kind.STOPPED)
    # In the ShadowLog, the StartLog and the history, a job that failed and was held for it looks evicted too.
    would_show_a_failure = run.origin in (Origin.STARTER, Origin.EVENT_LOG)
    return Diagnosis("removed-or-evicted", words, evidence, was_asked_for=would_show_a_failure)


def by_htcondor(case: Case) -> Diagnosis:
    run = case.run
    if run.said(Kind.HELD):
        reasons = run.details(Kind.HELD)
        is_asked = bool(reasons) and _name_a_person(reasons)
        return Diagnosis("held", f"it was held{reason_in(run, Kind.HELD)}", run.said(Kind.HELD), was_asked_for=is_asked)
    if run.said(Kind.DISK_FULL):
        words = f"it was evicted{reason_in(run, Kind.DISK_FULL)}"
        advice = by_hand("Free or extend the thin pool of the jobs' disks.")
        return Diagnosis("removed-or-evicted", words, run.said(Kind.DISK_FULL), advice=advice)
    if run.said(Kind.REMOVED):
        return _by_removal(run)
    return _by_eviction(run)
