"""Joins the logs into the list of exits."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from posixpath import dirname

from ..audit.run import judge
from ..base.errors import RoostError
from ..base.text import counted, listed, without_secrets
from ..model.node import Unknown
from ..model.policy import Policy
from ..model.results import INFO, Finding, JobExit, NodeResult, status_of, unknown_parts
from ..observe.observer import Observer
from ..observe.survey import survey
from ..rules.base import Hit
from ..rules.unaudited import job_died
from ..system import clock
from ..system.clients import System
from . import runs, sources
from .archive import Archive
from .causes import ADVICE, EARLIEST, JOURNAL_LAG, LATEST, Case, Diagnosis, Event, diagnose, starter_end_of
from .events import RepairRecord, StarterEnd
from .patterns import COINCIDENCE, Diagnosed, find_patterns, may_be_siblings_doing
from .query import EVER, Query, show_time
from .runs import Run

DEFAULT_WINDOW = 86400
MOST_EXITS = 200
_USUAL_LOGS = {"STARTER_LOG": "StarterLog", "STARTD_LOG": "StartLog", "STARTD_HISTORY": "startd_history"}
_LONGEST_LINE = 400
# The starter logs the command that it failed to run.
_ARGUMENTS = re.compile(r"(?<=Create_Process\()(.*)(?=\) failed)")


def _is_wanted(query: Query, run: Run) -> bool:
    if not query.names(run.job) or run.began > query.until or (run.exited is not None and run.ended < query.since):
        return False
    trouble = run.marks.keys() - {runs.EXITED, runs.BY_LOGIN}
    is_job = run.job is not None or run.pid is not None or bool(trouble - {runs.STOPPED, runs.CRASHED})
    return is_job and (query.job is not None or run.status is None or bool(trouble))


def _cases(archive: Archive, found: Sequence[Run]) -> tuple[list[Case], list[Run]]:
    """The runs that have ended, and those that have not."""
    unfinished = [run for run in found if run.exited is None]
    pids, since = {run.starter_pid for run in unfinished}, min((run.last_seen for run in unfinished), default=EVER)
    events, _ = archive.events_in("startd", since, lambda event: isinstance(event, StarterEnd) and event.pid in pids)
    ends = [event for event in events if isinstance(event, StarterEnd)]
    cases, running = [], []
    for run in found:
        end = starter_end_of(run, ends)
        is_over = run.exited is not None or run.starter_exited or run.succeeded_at
        if end or is_over or run.marks.keys() - {runs.BY_LOGIN}:
            cases.append(Case(run, end.time if end else run.ended, end))
        else:
            running.append(run)
    # A mail thread quotes the same lines again and again. The copy that tells most is kept.
    cases.sort(key=lambda case: (case.run.job is not None, len(case.run.marks)))
    distinct = {(case.ended, case.run.pid, None if case.run.pid else case.run.starter_pid): case for case in cases}
    return sorted(distinct.values(), key=lambda case: (case.ended, case.run.began, case.run.pid or 0)), running


def _add_events(archive: Archive, cases: Sequence[Case]) -> bool:
    """Returns whether the audit log has any record of a signal."""
    times = [case.ended for case in cases]

    def near(event: Event) -> Sequence[Case]:
        return cases[bisect_left(times, event.time - JOURNAL_LAG) : bisect_right(times, event.time + EARLIEST)]

    def is_near(event: Event) -> bool:
        return bool(near(event))

    since = times[0] - EARLIEST if times else EVER
    events = archive.journal_events(since, max(times, default=0) + JOURNAL_LAG, is_near)
    events += archive.events_in("system", since, is_near)[0]
    kills, audited = archive.events_in("audit", since, is_near)
    repairs, _ = archive.events_in("repairs", since, lambda _: True)
    for event in (*events, *kills, *repairs):
        for case in near(event):
            if event.time >= case.run.began - LATEST or case.run.job is None:
                case.events.append(event)
    records = [one for one in repairs if isinstance(one, RepairRecord)]
    for case in cases:
        case.drop_later_events()
        later = (one for one in records if one.time >= case.ended) if case.starter_end else ()
        its_own = [one for one in later if case.run.pid in one.pids or (one.job and one.job == case.run.job)]
        case.later_repairs = its_own[:1]
    return audited


def _neighbours(archive: Archive, diagnosed: Diagnosed) -> list[Run]:
    times = [case.ended for case, diagnosis in diagnosed if may_be_siblings_doing(case, diagnosis)]

    def is_near(run: Run) -> bool:
        first, end = bisect_left(times, run.ended - 2), bisect_right(times, run.ended + COINCIDENCE)
        return run.status is not None and first < end

    return archive.runs(None, times[0] - COINCIDENCE, times[-1] + 2, is_near) if times else []


def _ending(run: Run) -> str:
    if run.was_signalled:
        return f"died on signal {run.signal}" if run.signal else "died on a signal"
    if run.status is not None:
        return f"exited with status {run.status}"
    return "ended" if run.pid else "did not start"


def _exit(case: Case, diagnosis: Diagnosis) -> JobExit:
    run = case.run
    who = f"job {run.job}" if run.job else f"the job with pid {run.pid}" if run.pid else "a job"
    where = (f" of {run.user}" if run.user else "") + (f" in {run.slot}" if run.slot else "")
    said = (*run.said(runs.EXITED), *diagnosis.evidence)
    lines = (_ARGUMENTS.sub(lambda m: without_secrets(m[1]), line) for line in said)
    return {
        "job": run.job,
        "pid": run.pid,
        "signal": run.signal,
        "exit_code": run.status,
        "cause": diagnosis.cause,
        "summary": f"{who}{where} {_ending(run)} at {show_time(case.ended)}: {diagnosis.words}",
        "advice": diagnosis.advice or ADVICE[diagnosis.cause],
        "evidence": [line[:_LONGEST_LINE] for line in dict.fromkeys(lines)],
        "sender": diagnosis.sender._asdict() if diagnosis.sender else None,
        "time": show_time(case.ended),
        "slot": run.slot,
        "user": run.user,
        "submitter": run.submitter,
        "starter_pid": run.starter_pid,
    }


def _findings(diagnosed: Diagnosed) -> Iterator[Finding]:
    advice = {diagnosis.cause: diagnosis.advice or ADVICE[diagnosis.cause] for _, diagnosis in diagnosed}
    for cause, count in Counter(found.cause for _, found in diagnosed if found.cause != "exited").most_common():
        severity = INFO if cause == "removed-or-evicted" else None
        yield job_died.finding(Hit(f"{counted(count, 'job')}: {cause}", cause, severity=severity, remedy=advice[cause]))


def _notes(query: Query, running: Sequence[Run], foreign: Sequence[Run], count: int) -> list[str]:
    notes = [f"only the last {MOST_EXITS} of {count:,} exits are listed"] if count > MOST_EXITS else []
    if query.job and running:
        notes.append(f"no end is logged yet for {listed(f'job {run.job} (pid {run.pid})' for run in running)}")
    if foreign:
        notes.append(f"a job {query.job} from {listed(sorted({str(run.submitter) for run in foreign}))} is left out")
    return notes


def explain_logs(query: Query, archive: Archive) -> NodeResult:
    found = archive.runs(query.job, query.since, query.until, partial(_is_wanted, query))
    foreign = [run for run in found if not query.is_from_schedd(run.submitter)]
    cases, running = _cases(archive, [run for run in found if query.is_from_schedd(run.submitter)])
    cases = [case for case in cases if query.since <= case.ended + 1 and case.ended <= query.until]
    audited = _add_events(archive, cases)
    diagnosed = [(case, diagnose(case, audited)) for case in cases]
    diagnosed = [(case, diagnosis) for case, diagnosis in diagnosed if query.job or diagnosis.cause != "exited"]
    patterns, findings = find_patterns(diagnosed, _neighbours(archive, diagnosed)), list(_findings(diagnosed))
    unknowns = unknown_parts(archive.unknowns)
    return {
        "status": status_of(unknowns, findings),
        "unknowns": unknowns,
        "findings": findings,
        "exits": [_exit(*pair) for pair in diagnosed[-MOST_EXITS:]],
        "exit_count": len(diagnosed),
        "patterns": patterns,
        "sources": [{"source": name, "since": show_time(at) if at else None} for name, at in archive.reach.items()],
        "notes": _notes(query, running, foreign, len(diagnosed)),
    }


def _explain_folder(system: System, query: Query, log_dir: str) -> NodeResult:
    found = system.deadline.call(log_dir, partial(sources.in_folder, system.files, log_dir))
    archive = Archive(found, system, copied=True)
    result = explain_logs(query, archive)
    if not archive.unknowns and not any(archive.reach.values()):
        raise RoostError(f"log_dir: no line in {log_dir} is in the format of a log that can be read here")
    return result


def _explain_node(system: System, query: Query) -> NodeResult:
    if not system.proc.is_root:
        raise RoostError("only root can read the journal and the audit log: run with become, or give log_dir")
    observer = Observer(system, Policy())
    facts = survey(observer, observer.essentials(), for_audit=False)
    if facts.reason_to_skip:
        return {**judge(facts), "exits": [], "exit_count": 0, "patterns": [], "sources": [], "notes": []}
    config, deadline, files = facts.node.config, system.deadline, system.files
    logs = [config.get(name).value if config else f"/var/log/condor/{usual}" for name, usual in _USUAL_LOGS.items()]
    found = deadline.call("the log folders", lambda: sources.on_node(files, system.auditd.log_path(), *logs))
    archive = Archive(found, system, copied=False)
    archive.unknowns += [unknown for unknown in facts.node.unknowns if unknown.part == "config"]
    if not deadline.call(logs[0], partial(files.is_folder, dirname(logs[0]))):
        archive.unknowns.append(Unknown("StarterLog", f"STARTER_LOG is {logs[0]}, which is in no folder"))
    if query.job is None and query.since == -EVER:
        query = query._replace(since=min(clock.now(), query.until) - DEFAULT_WINDOW)
    return explain_logs(query, archive)


def explain(system: System, query: Query, log_dir: str | None) -> NodeResult:
    return _explain_folder(system, query, log_dir) if log_dir else _explain_node(system, query)
