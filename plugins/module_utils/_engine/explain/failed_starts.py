"""A job that never ran, or ran outside its cgroup."""

from __future__ import annotations

from ..model.remedies import by_hand
from .diagnosis import Case, Diagnosis, reason_in
from .record import Run
from .starter_log import Kind


def by_failed_start(case: Case) -> Diagnosis | None:
    run = case.run
    if run.said(Kind.NOT_ENTERED):
        words = "its cgroup could not be entered"
        if any("resource busy" in line for line in run.said(Kind.NOT_ENTERED)):
            words += " because it was busy"
        return Diagnosis("cgroup-busy", words, run.said(Kind.NOT_ENTERED, Kind.NOT_STARTED))
    if run.exited is not None:
        return None
    if run.said(Kind.INPUT_FAILED):
        return _by_failed_input(run)
    if run.said(Kind.REFUSED):
        advice = by_hand("The node's StartLog says why. The schedd tries the job again.")
        return Diagnosis("start-failed", "the startd refused it", run.said(Kind.REFUSED), advice=advice)
    if run.said(Kind.CONTAINER_FAILED):
        return _by_failed_container(run)
    return _by_failed_process(run)


def _by_failed_input(run: Run) -> Diagnosis:
    words = f"the transfer of its input failed{reason_in(run, Kind.INPUT_FAILED)}"
    reasons_first = sorted(run.marks[Kind.INPUT_FAILED], key=lambda said: not said.detail)
    evidence = [said.line for said in reasons_first[:3]] + run.said(Kind.NOT_STARTED)
    return Diagnosis("input-transfer-failed", words, evidence)


def _by_failed_container(run: Run) -> Diagnosis:
    reason = reason_in(run, Kind.CONTAINER_FAILED) + reason_in(run, Kind.HELD)
    advice = by_hand("Check the job's image and its container's options. condor_q -hold has the runtime's own message.")
    evidence = run.said(Kind.CONTAINER_FAILED, Kind.HELD)
    return Diagnosis("start-failed", f"its container could not be started{reason}", evidence, advice=advice)


def _by_failed_process(run: Run) -> Diagnosis:
    evidence = run.said(Kind.NOT_STARTED, Kind.CRASHED)
    reason = reason_in(run, Kind.NOT_STARTED) or reason_in(run, Kind.CRASHED, Kind.HELD)
    if reason:
        return Diagnosis("start-failed", f"the starter could not start it{reason}", evidence)
    if run.last_words:
        words = f"the starter could not start it. Its last complaint was: {run.last_words[-1].detail.strip()}"
        return Diagnosis("start-failed", words, [said.line for said in run.last_words] + evidence)
    advice = by_hand("The log gives no reason. condor_q -hold or the job's event log may have it.")
    return Diagnosis("start-failed", "the starter could not start it", evidence, advice=advice)
