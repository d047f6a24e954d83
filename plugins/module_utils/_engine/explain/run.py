"""Joins the logs into the list of exits."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from posixpath import dirname

from ..audit.run import judge, looked
from ..base import names
from ..base.errors import OptionError, RoostError
from ..base.text import counted, listed
from ..model.node import Unknown
from ..model.policy import Policy
from ..model.results import LogReach, NodeResult, status_of, unknown_parts
from ..observe.observer import Observer
from ..observe.survey import survey
from ..ownership.facts import Facts
from ..rules.processes import able_to_signal_outside
from ..system.clients import System
from . import sources
from .archive import Archive
from .cases import IsAlive, add_events, gather
from .causes import diagnose
from .diagnosis import Case, Diagnosis
from .killers import find_killers
from .patterns import Diagnosed, find_patterns, search_for_neighbours
from .query import EVER, NOT_FOUND, Query, show_time
from .record import Run
from .results import MOST_EXITS, findings_of, job_exit, notes_on, unlisted_exits
from .signal_record import add_deaths

_LOGS_OF_JOBS = ("StarterLog", "StartLog", "startd_history", "ShadowLog")
_SLOW_START = 60


def _neighbours(archive: Archive, diagnosed: Diagnosed) -> list[Run]:
    search = search_for_neighbours(diagnosed)
    if search is None:
        return []
    return archive.runs(search).runs


def _not_found(query: Query, archive: Archive) -> Unknown:
    """That is no good news: it may have run elsewhere, or before the logs begin."""
    words = f"job {query.job} was not found"
    has_chosen_start = query.since > -EVER and not query.schedd  # A GlobalJobId brings a start of its own.
    if has_chosen_start or query.until < EVER:
        words += " in that window"
    reaches = []
    for source in _LOGS_OF_JOBS:
        if moment := archive.reach.get(source):
            reaches.append(f"{source} to {show_time(moment)}")
    if not reaches:
        return Unknown(NOT_FOUND, f"{words}. There are no logs of jobs")
    return Unknown(NOT_FOUND, f"{words}. The logs reach back: {', '.join(reaches)}")


def _without_starter_log(runs: list[Run]) -> Unknown:
    slots = sorted({str(run.slot) for run in runs})
    missing = f"it is missing for {counted(len(runs), 'run')} in {listed(slots)}"
    return Unknown("StarterLog", f"{missing}. The startd saw nothing amiss, which does not show that a job ended well")


def _reaches(archive: Archive) -> list[LogReach]:
    reaches: list[LogReach] = []
    for source, moment in archive.reach.items():
        reaches.append({"source": source, "since": show_time(moment) if moment else None})
    return reaches


def _diagnosed(query: Query, archive: Archive, cases: list[Case]) -> list[tuple[Case, Diagnosis]]:
    """Runs that ended well are listed only for a job that was asked about."""
    audited = add_events(archive, cases)
    diagnosed = []
    for case in cases:
        diagnosis = diagnose(case, audited)
        if query.job or diagnosis.cause != "exited":
            diagnosed.append((case, diagnosis))
    return diagnosed


def explain_logs(query: Query, archive: Archive, is_alive: IsAlive, exposed: Collection[str | None] = ()) -> NodeResult:
    """The exposed accounts are those whose running jobs have the shape of incident A."""
    gathered = gather(archive, query, is_alive)
    for case in gathered.cases:
        case.has_exposed_pilots = case.run.user in exposed
    on_dropped = add_deaths(archive, query, gathered.cases)
    diagnosed = _diagnosed(query, archive, gathered.cases)
    patterns = find_patterns(diagnosed, _neighbours(archive, diagnosed))
    findings = findings_of(diagnosed)
    if gathered.unread:
        archive.unknowns.append(_without_starter_log(gathered.unread))
    if query.job and not gathered.cases and not gathered.running:
        archive.unknowns.append(_not_found(query, archive))
    unknowns = unknown_parts(archive.unknowns)
    return {
        "status": status_of(unknowns, findings),
        "unknowns": unknowns,
        "findings": findings,
        "exits": [job_exit(case, diagnosis) for case, diagnosis in diagnosed[-MOST_EXITS:]],
        "exit_count": len(diagnosed),
        "unlisted_exits": unlisted_exits(diagnosed),
        "patterns": patterns,
        "killers": find_killers(diagnosed),
        "sources": _reaches(archive),
        "notes": notes_on(query, gathered, diagnosed) + on_dropped,
        "asked": {"job": query.job, "copied_logs": False},
    }


def _explain_folder(system: System, query: Query, log_dir: str) -> NodeResult:
    found = system.deadline.call(log_dir, partial(sources.in_folder, system.files, log_dir))
    archive = Archive(found, system, copied=True)
    result = explain_logs(query, archive, lambda _: False)
    if all(one.part == NOT_FOUND for one in archive.unknowns) and not any(archive.reach.values()):
        raise OptionError(f"log_dir: no line in {log_dir} is in the format of a log that can be read here")
    result["asked"]["copied_logs"] = True
    return result


def _is_alive(facts: Facts, run: Run) -> bool:
    """The logs are read after the processes, so a run may have begun in between."""
    census = facts.node.census
    for starter in facts.ownership.live_starters:
        is_the_runs = starter.pid == run.starter_pid or (run.slot and starter.slot == run.slot)
        if is_the_runs and census.start_time(starter.process) < run.began + _SLOW_START:
            return True
    return run.began > census.now - 2 and bool(facts.ownership.running(names.STARTD))


def _log_path(facts: Facts, knob: str, usual_name: str) -> str:
    if facts.node.config:
        return facts.node.config.get(knob).value
    return f"/var/log/condor/{usual_name}"


def _logs_day_first(facts: Facts) -> bool:
    if facts.node.config is None:
        return False
    time_format = facts.node.config.get("DEBUG_TIME_FORMAT").value
    return "%d/%m" in time_format or "%e/%m" in time_format


def _nodes_archive(system: System, facts: Facts) -> Archive:
    starter_log = _log_path(facts, "STARTER_LOG", "StarterLog")
    startd_log = _log_path(facts, "STARTD_LOG", "StartLog")
    history = _log_path(facts, "STARTD_HISTORY", "startd_history")

    def find_logs() -> sources.Sources:
        return sources.on_node(system.files, system.auditd.log_path(), starter_log, startd_log, history)

    def has_folder() -> bool:
        return system.files.is_folder(dirname(starter_log))

    found = system.deadline.call("the log folders", find_logs)
    found.unit = facts.node.unit.name if facts.node.unit else names.DEFAULT_UNIT
    found.day_first = _logs_day_first(facts)
    archive = Archive(found, system, copied=False)
    archive.unknowns += [unknown for unknown in facts.node.unknowns if unknown.part == "config"]
    if starter_log != "SYSLOG" and not system.deadline.call(starter_log, has_folder):
        archive.unknowns.append(Unknown("StarterLog", f"STARTER_LOG is {starter_log}, which is in no folder"))
    return archive


def _explain_node(system: System, query: Query) -> NodeResult:
    if not system.proc.is_root:
        raise RoostError("only root can read the journal and the audit log: run with become, or give log_dir")
    observer = Observer(system, Policy())
    facts = survey(observer, observer.essentials(), for_audit=False)
    if facts.reason_to_skip:
        return {**judge(facts), "exits": [], "exit_count": 0, "patterns": [], "killers": [], "sources": [], "notes": []}
    exposed = {job.user for job in facts.jobs if job.user and able_to_signal_outside(job)}
    result = explain_logs(query.with_window(), _nodes_archive(system, facts), partial(_is_alive, facts), exposed)
    result["looked"] = looked(facts)
    return result


def explain(system: System, query: Query, log_dir: str | None) -> NodeResult:
    if log_dir:
        return _explain_folder(system, query, log_dir)
    return _explain_node(system, query)
