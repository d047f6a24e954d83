"""Puts the diagnosed runs into a node's result: its exits, findings and notes."""

from __future__ import annotations

from ..base.secrets import quoted_line
from ..base.text import counted, listed
from ..model.exit_causes import Cause
from ..model.results import INFO, Finding, JobExit
from ..rules.base import Hit
from ..rules.unaudited import job_died
from .cases import Gathered
from .diagnosis import Case, Diagnosis
from .patterns import Diagnosed
from .query import Query, show_time
from .record import Run
from .runs import MOST_COMPLAINTS
from .starter_log import Kind

MOST_EXITS = 200
_MOST_UNLISTED = 10_000
_LONGEST_LINE = 500
_BEFORE_THE_START: tuple[Cause, ...] = ("cgroup-busy", "start-failed", "input-transfer-failed")


def _which_job(run: Run) -> str:
    if run.job:
        words = f"job {run.job}"
    elif run.pid:
        words = f"the job with pid {run.pid}"
    else:
        words = "a job"
    if run.user:
        words += f" of {run.user}"
    if run.slot:
        words += f" in {run.slot}"
    return words


def _ending(run: Run, cause: Cause) -> str:
    if run.was_signalled and run.signal:
        return f"died on signal {run.signal}"
    if run.was_signalled:
        return "died on a signal"
    if run.passed_on_signal:
        kill = f"a kill of its payload with signal {run.passed_on_signal}"
        return f"exited with status {run.status}, which passes on {kill},"
    if run.status is not None:
        return f"exited with status {run.status}"
    if run.was_interactive:
        return "ended"
    if cause == "unknown":
        return "was last seen"
    if run.never_started and (run.has_banner or cause in _BEFORE_THE_START):
        return "did not start"
    return "ended"


def _evidence(run: Run, diagnosis: Diagnosis) -> list[str]:
    evidence = []
    for line in (*run.said(Kind.EXITED), *diagnosis.evidence):
        if line[:_LONGEST_LINE] not in evidence:
            evidence.append(line[:_LONGEST_LINE])
    return evidence


def job_exit(case: Case, diagnosis: Diagnosis) -> JobExit:
    run = case.run
    why = quoted_line(diagnosis.words[:_LONGEST_LINE])
    return {
        "job": run.job,
        "pid": run.pid,
        "signal": run.signal,
        "exit_code": run.status,
        "cause": diagnosis.cause,
        "summary": f"{_which_job(run)} {_ending(run, diagnosis.cause)} at {show_time(case.ended)}: {why}",
        "advice": diagnosis.remedy.text,
        "evidence": _evidence(run, diagnosis),
        "sender": diagnosis.sender._asdict() if diagnosis.sender else None,
        "time": show_time(case.ended),
        "started": show_time(run.started) if run.started else None,
        "slot": run.slot,
        "user": run.user,
        "submitter": run.submitter,
        "starter_pid": run.starter_pid,
    }


def unlisted_exits(diagnosed: Diagnosed) -> dict[str, list[int]]:
    """With their times, so that the pool's state counts each once when windows overlap."""
    times: dict[str, list[int]] = {}
    for case, diagnosis in diagnosed[:-MOST_EXITS][-_MOST_UNLISTED:]:
        times.setdefault(diagnosis.cause, []).append(int(case.ended))
    return times


def findings_of(diagnosed: Diagnosed) -> list[Finding]:
    """One for each cause, the most frequent first, with the advice for its last run."""
    by_cause: dict[Cause, list[Diagnosis]] = {}
    for _, diagnosis in diagnosed:
        if diagnosis.cause != "exited":
            by_cause.setdefault(diagnosis.cause, []).append(diagnosis)
    findings = []
    for diagnoses in sorted(by_cause.values(), key=len, reverse=True):
        last = diagnoses[-1]
        hit = Hit(f"{counted(len(diagnoses), 'job')}: {last.cause}", last.cause, remedy=last.remedy)
        if all(diagnosis.was_asked_for for diagnosis in diagnoses):
            hit = hit._replace(severity=INFO)
        findings.append(job_died.finding(hit))
    return findings


def _complaint_notes(diagnosed: Diagnosed) -> list[str]:
    """Lines of failure that are not known here, from runs that ended well."""
    notes = {}
    for case, diagnosis in diagnosed:
        if not case.run.is_success:
            continue
        for first_words, line in case.run.complaints.items():
            if line not in diagnosis.evidence:
                shown = quoted_line(line[:_LONGEST_LINE])
                notes[first_words] = f"job {case.run.job} also logged this, which did not end it: {shown}"
    return list(notes.values())[-MOST_COMPLAINTS:]


def _running_job(run: Run) -> str:
    if run.pid:
        return f"job {run.job} (pid {run.pid})"
    return f"job {run.job}"


def notes_on(query: Query, gathered: Gathered, diagnosed: Diagnosed) -> list[str]:
    notes = []
    if len(diagnosed) > MOST_EXITS:
        notes.append(f"only the last {MOST_EXITS} of {len(diagnosed):,} exits are listed")
    if query.job and gathered.running:
        notes.append(f"no end is logged yet for {listed(_running_job(run) for run in gathered.running)}")
    if gathered.unlimited and not query.job:
        notes.append(f"the memory limit of {counted(gathered.unlimited, 'run')} could not be set: run the audit")
    if query.job:
        notes += _complaint_notes(diagnosed)
    if gathered.foreign:
        submitters = sorted({str(run.submitter) for run in gathered.foreign})
        notes.append(f"a job {query.job} from {listed(submitters)} is left out")
    return notes
