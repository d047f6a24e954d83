"""Joins the logs into the list of exits."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import partial
from posixpath import dirname

from ..audit.run import judge
from ..base import names
from ..base.errors import OptionError, RoostError
from ..base.secrets import quoted_line
from ..base.text import counted, listed
from ..model.node import Unknown
from ..model.policy import Policy
from ..model.remedies import by_hand
from ..model.results import INFO, Finding, JobExit, NodeResult, status_of, unknown_parts
from ..observe.observer import Observer
from ..observe.survey import survey
from ..ownership.facts import Facts
from ..rules.base import Hit
from ..rules.unaudited import job_died
from ..system.clients import System
from . import sources
from .archive import Archive
from .cases import Gathered, IsAlive, add_events, gather
from .causes import diagnose
from .diagnosis import ADVICE, Case, Diagnosis
from .patterns import COINCIDENCE, Diagnosed, find_patterns, may_be_siblings_doing
from .query import EVER, Query, show_time
from .record import Run
from .run_logs import Search
from .runs import MOST_COMPLAINTS
from .starter_log import Kind

MOST_EXITS = 200
NOT_FOUND = "job"
"""The part that is unknown where no log has the job."""
_USUAL_LOGS = {"STARTER_LOG": "StarterLog", "STARTD_LOG": "StartLog", "STARTD_HISTORY": "startd_history"}
_LONGEST_LINE = 500
_SLOW_START = 60


def _neighbours(archive: Archive, diagnosed: Diagnosed) -> list[Run]:
    times = [case.ended for case, diagnosis in diagnosed if may_be_siblings_doing(case, diagnosis)]

    def is_near(moment: float) -> bool:
        return bisect_left(times, moment - 2) < bisect_right(times, moment + COINCIDENCE)

    def is_neighbour(run: Run) -> bool:
        return run.status is not None and is_near(run.ended)

    if not times:
        return []
    return archive.runs(Search(None, times[0] - COINCIDENCE, times[-1] + 2, is_neighbour, exits_at=is_near)).runs


def _ending(run: Run, cause: str) -> str:
    if run.was_signalled:
        return f"died on signal {run.signal}" if run.signal else "died on a signal"
    if run.passed_on_signal:
        kill = f"a kill of its payload with signal {run.passed_on_signal}"
        return f"exited with status {run.status}, which passes on {kill},"
    if run.status is not None:
        return f"exited with status {run.status}"
    if run.was_interactive:
        return "ended"
    if cause == "unknown":
        return "was last seen"
    if run.never_started and (run.has_banner or cause in ("cgroup-busy", "start-failed", "input-transfer-failed")):
        return "did not start"
    return "ended"


def _exit(case: Case, diagnosis: Diagnosis) -> JobExit:
    run = case.run
    who = f"job {run.job}" if run.job else f"the job with pid {run.pid}" if run.pid else "a job"
    where = (f" of {run.user}" if run.user else "") + (f" in {run.slot}" if run.slot else "")
    ending = (
        f"{_ending(run, diagnosis.cause)} at {show_time(case.ended)}: {quoted_line(diagnosis.words[:_LONGEST_LINE])}"
    )
    return {
        "job": run.job,
        "pid": run.pid,
        "signal": run.signal,
        "exit_code": run.status,
        "cause": diagnosis.cause,
        "summary": f"{who}{where} {ending}",
        "advice": diagnosis.advice or ADVICE[diagnosis.cause],
        "evidence": list(dict.fromkeys(line[:_LONGEST_LINE] for line in (*run.said(Kind.EXITED), *diagnosis.evidence))),
        "sender": diagnosis.sender._asdict() if diagnosis.sender else None,
        "time": show_time(case.ended),
        "started": show_time(run.started) if run.started else None,
        "slot": run.slot,
        "user": run.user,
        "submitter": run.submitter,
        "starter_pid": run.starter_pid,
    }


def _findings(diagnosed: Diagnosed) -> Iterator[Finding]:
    advice = {diagnosis.cause: diagnosis.advice or ADVICE[diagnosis.cause] for _, diagnosis in diagnosed}
    faults = {diagnosis.cause for _, diagnosis in diagnosed if not diagnosis.was_asked_for}
    for cause, count in Counter(found.cause for _, found in diagnosed if found.cause != "exited").most_common():
        severity = None if cause in faults else INFO
        remedy = by_hand(advice[cause])
        yield job_died.finding(Hit(f"{counted(count, 'job')}: {cause}", cause, severity=severity, remedy=remedy))


def _complaint_notes(diagnosed: Diagnosed) -> list[str]:
    """Lines of failure that are not known here, from runs whose end is known without them."""
    notes = {}
    for case, diagnosis in diagnosed:
        for first_words, line in case.run.complaints.items():
            if line not in diagnosis.evidence:
                notes[first_words] = (
                    f"job {case.run.job} also logged this, which did not end it: {quoted_line(line[:_LONGEST_LINE])}"
                )
    return list(notes.values())[-MOST_COMPLAINTS:]


def _notes(query: Query, gathered: Gathered, diagnosed: Diagnosed) -> list[str]:
    notes = []
    if len(diagnosed) > MOST_EXITS:
        notes.append(f"only the last {MOST_EXITS} of {len(diagnosed):,} exits are listed")
    if query.job and gathered.running:
        running = listed(f"job {run.job}" + (f" (pid {run.pid})" if run.pid else "") for run in gathered.running)
        notes.append(f"no end is logged yet for {running}")
    if gathered.unlimited and not query.job:
        notes.append(f"the memory limit of {counted(gathered.unlimited, 'run')} could not be set: run the audit")
    if query.job:
        notes += _complaint_notes([pair for pair in diagnosed if pair[0].run.is_success])
    if gathered.foreign:
        submitters = sorted({str(run.submitter) for run in gathered.foreign})
        notes.append(f"a job {query.job} from {listed(submitters)} is left out")
    return notes


def _not_found(query: Query, archive: Archive) -> Unknown:
    """That is no good news: it may have run elsewhere, or before the logs begin."""
    reaches = [
        (source, archive.reach.get(source)) for source in ("StarterLog", "StartLog", "startd_history", "ShadowLog")
    ]
    back_to = ", ".join(f"{source} to {show_time(moment)}" for source, moment in reaches if moment)
    window = " in that window" if query.until < EVER or (query.since > -EVER and not query.schedd) else ""
    logs = f"The logs reach back: {back_to}" if back_to else "There are no logs of jobs"
    return Unknown(NOT_FOUND, f"job {query.job} was not found{window}. {logs}")


def explain_logs(query: Query, archive: Archive, is_alive: IsAlive) -> NodeResult:
    gathered = gather(archive, query, is_alive)
    audited = add_events(archive, gathered.cases)
    diagnosed = [(case, diagnose(case, audited)) for case in gathered.cases]
    diagnosed = [(case, diagnosis) for case, diagnosis in diagnosed if query.job or diagnosis.cause != "exited"]
    patterns, findings = find_patterns(diagnosed, _neighbours(archive, diagnosed)), list(_findings(diagnosed))
    if gathered.unread:
        runs = f"{counted(len(gathered.unread), 'run')} in {listed(sorted({str(run.slot) for run in gathered.unread}))}"
        reason = f"it is missing for {runs}. The startd saw nothing amiss, which does not show that a job ended well"
        archive.unknowns.append(Unknown("StarterLog", reason))
    if query.job and not gathered.cases and not gathered.running:
        archive.unknowns.append(_not_found(query, archive))
    unknowns = unknown_parts(archive.unknowns)
    return {
        "status": status_of(unknowns, findings),
        "unknowns": unknowns,
        "findings": findings,
        "exits": [_exit(*pair) for pair in diagnosed[-MOST_EXITS:]],
        "exit_count": len(diagnosed),
        "patterns": patterns,
        "sources": [{"source": name, "since": show_time(at) if at else None} for name, at in archive.reach.items()],
        "notes": _notes(query, gathered, diagnosed),
    }


def _explain_folder(system: System, query: Query, log_dir: str) -> NodeResult:
    found = system.deadline.call(log_dir, partial(sources.in_folder, system.files, log_dir))
    archive = Archive(found, system, copied=True)
    result = explain_logs(query, archive, lambda _: False)
    if all(one.part == NOT_FOUND for one in archive.unknowns) and not any(archive.reach.values()):
        raise OptionError(f"log_dir: no line in {log_dir} is in the format of a log that can be read here")
    return result


def _is_alive(facts: Facts, run: Run) -> bool:
    """The logs are read after the processes, so a run may have begun in between."""
    census = facts.node.census
    starters = (
        one for one in facts.ownership.live_starters if census.start_time(one.process) < run.began + _SLOW_START
    )
    is_listed = any(one.pid == run.starter_pid or (run.slot and one.slot == run.slot) for one in starters)
    return is_listed or (run.began > census.now - 2 and bool(facts.ownership.running(names.STARTD)))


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
    found.unit = facts.node.unit.name if facts.node.unit else names.DEFAULT_UNIT
    found.day_first = config is not None and "%d/%m" in config.get("DEBUG_TIME_FORMAT").value.replace("%e", "%d")
    archive = Archive(found, system, copied=False)
    archive.unknowns += [unknown for unknown in facts.node.unknowns if unknown.part == "config"]
    if logs[0] != "SYSLOG" and not deadline.call(logs[0], partial(files.is_folder, dirname(logs[0]))):
        archive.unknowns.append(Unknown("StarterLog", f"STARTER_LOG is {logs[0]}, which is in no folder"))
    return explain_logs(query.with_window(), archive, partial(_is_alive, facts))


def explain(system: System, query: Query, log_dir: str | None) -> NodeResult:
    return _explain_folder(system, query, log_dir) if log_dir else _explain_node(system, query)
