"""Gathers the runs that are asked about, each with what the other logs say of its end."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from .archive import AUDIT, REPAIRS, SYSLOG, Archive
from .diagnosis import EARLIEST, JOURNAL_LAG, LATEST, Case, Event
from .events import RepairRecord, ServiceKill
from .joins import distinct, join_history, join_start_log, join_submit_side
from .query import EVER, Query
from .record import Origin, Run
from .run_logs import Found, Search
from .start_log import StartLog
from .starter_log import Kind

IsAlive = Callable[[Run], bool]
_MAY_PASS = (Kind.SHADOW_LOST, Kind.STOPPED, Kind.VACATED)
"""A job can still be running after these."""


class Gathered(NamedTuple):
    cases: list[Case]
    running: list[Run]
    foreign: list[Run]
    """Those with the same id from another schedd."""
    unread: list[Run]
    """Only the startd has them, with nothing amiss. It does not know whether a job ended well."""
    unlimited: int
    """How many ran although their memory limit could not be set."""


def _looks_like_a_job(run: Run) -> bool:
    has_failure = any(kind is not Kind.STOPPED for kind in run.troubles)
    return run.has_banner or run.pid is not None or run.is_blank or has_failure


def _is_wanted(query: Query, run: Run) -> bool:
    is_over = run.exited is not None and run.starter_status is not None
    if run.began > query.until or (is_over and run.last_seen < query.since):
        return False
    if run.job is None and query.job is None:
        return _looks_like_a_job(run)
    if run.job is None:  # The StartLog may yet show that this starter had the job.
        return run.has_banner
    if query.job is None:  # A job that the startd refused never came to a slot, and is sent elsewhere.
        return not run.is_success and not run.said(Kind.REFUSED)
    return query.names(run.job)


def _latest_end(run: Run, start_log: StartLog, start_log_reach: float | None) -> float:
    """For a run whose log just stops: the slot's next starter, the next startd, or the start of the StartLog."""
    next_starter = run.succeeded_at or EVER
    next_startd = start_log.next_startd_after(run.last_seen)
    if next_startd is not None:
        return min(next_starter, next_startd)
    if start_log_reach and start_log_reach > run.last_seen + EARLIEST:
        return min(next_starter, start_log_reach)
    return next_starter


def _case(run: Run, start_log: StartLog, start_log_reach: float | None) -> Case:
    if run.starter_status == 0 or run.was_signalled:
        return Case(run, run.ended, over_by=run.ended)
    end = start_log.end_of(run.starter_pid, run.last_seen, run.succeeded_at or EVER) or run.recorded_end
    if end and end.status != 0:
        return Case(run, run.exited or end.time, over_by=end.time, starter_end=end)
    if end:
        return Case(run, run.ended, over_by=end.time, quiet_end=end)
    if run.starter_status:
        return Case(run, run.ended, over_by=run.last_seen)
    return Case(run, run.ended, over_by=_latest_end(run, start_log, start_log_reach))


def _has_nothing_amiss(case: Case) -> bool:
    run = case.run
    if run.origin is Origin.HISTORY:
        return run.has_own_exit and not run.troubles and not case.starter_end
    return run.origin is Origin.START_LOG and case.quiet_end is not None and not run.troubles


def _lacks_starters_end(case: Case) -> bool:
    return case.run.starter_status is None and case.starter_end is None and case.quiet_end is None


def _is_open(case: Case) -> bool:
    """No log shows that it is over."""
    return _lacks_starters_end(case) and not case.run.succeeded_at


def _has_failed(run: Run) -> bool:
    return run.was_signalled or any(kind not in _MAY_PASS for kind in run.troubles)


def _ended_in_window(case: Case, query: Query) -> bool:
    latest = case.over_by
    if _is_open(case) and _has_failed(case.run):
        latest = case.ended
    return query.since <= latest + 1 and case.ended <= query.until


def _search(query: Query, start_log: StartLog) -> Search:
    stays: Counter[str | None] = Counter()
    if query.job:
        stays.update(one.slot for one in start_log.activations if query.names(one.job))
    return Search(query.job, query.since, query.until, partial(_is_wanted, query), stays)


def _joined_runs(found: Found, archive: Archive, query: Query, start_log: StartLog) -> list[Run]:
    entries = [one for one in archive.history(query.since) if query.names(one.job) and one.began <= query.until]
    runs = distinct(found.runs, found.sightings)
    runs = join_start_log(runs, found.sightings, start_log, query)
    runs = join_submit_side(runs, found.sightings)
    runs = join_history(runs, found.sightings, entries)
    return [run for run in runs if query.names(run.job)]


def _count_unlimited(found: Found, query: Query) -> int:
    count = 0
    for one in found.sightings:
        if one.was_unlimited and query.since <= one.last_seen and one.began <= query.until:
            count += 1
    return count


def gather(archive: Archive, query: Query, is_alive: IsAlive) -> Gathered:
    start_log = archive.start_log(query.since)
    found = archive.runs(_search(query, start_log))
    gathered = Gathered([], [], [], [], _count_unlimited(found, query))
    for run in _joined_runs(found, archive, query, start_log):
        case = _case(run, start_log, archive.reach["StartLog"])
        if not query.is_from_schedd(run.submitter):
            gathered.foreign.append(run)
        elif _is_open(case) and not _has_failed(run) and is_alive(run):
            gathered.running.append(run)
        elif _ended_in_window(case, query):
            if _has_nothing_amiss(case):
                gathered.unread.append(run)
            if query.job or not _has_nothing_amiss(case):
                gathered.cases.append(case)
    gathered.cases.sort(key=lambda case: (case.ended, case.run.began, case.run.pid or 0))
    return gathered


def _add_service_kills(case: Case, events: Sequence[Event]) -> None:
    """A starter that dies with the whole service leaves no line, and nor does the startd."""
    run = case.run
    its_own = []
    for kill in events:
        if (
            isinstance(kill, ServiceKill)
            and kill.starter_pid in (None, run.starter_pid)
            and kill.time >= run.last_seen - 1
        ):
            its_own.append(kill)
    first = min((kill.time for kill in its_own), default=None)
    if first is not None and first <= case.over_by + LATEST:
        case.service_kills = [kill for kill in its_own if kill.time <= first + EARLIEST]
        case.ended = first


def _first_repair_after(case: Case, repairs: Sequence[Event]) -> RepairRecord | None:
    run = case.run
    for repair in repairs:
        if not isinstance(repair, RepairRecord) or repair.time < case.ended:
            continue
        if run.pid in repair.pids or (repair.job and repair.job == run.job):
            return repair
    return None


def _window_of(cases: Sequence[Case], cut_off: Sequence[Case]) -> tuple[float, float]:
    """The times between which a cause can be logged. Without a case there are none."""
    if not cases:
        return EVER, EVER
    last = cases[-1].ended
    for case in cut_off:
        last = max(last, case.over_by)
    return cases[0].ended - EARLIEST, last + JOURNAL_LAG


def add_events(archive: Archive, cases: Sequence[Case]) -> bool:
    """Takes the cases in the order of their ends. Returns whether the audit log has any record of a signal."""
    times = [case.ended for case in cases]
    cut_off = [case for case in cases if _lacks_starters_end(case) and not case.run.was_signalled]

    def cases_near(event: Event) -> Sequence[Case]:
        return cases[bisect_left(times, event.time - JOURNAL_LAG) : bisect_right(times, event.time + EARLIEST)]

    def matters(event: Event) -> bool:
        if isinstance(event, ServiceKill):
            return event.unit == archive.unit or "condor" in event.unit or event.starter_pid is not None
        return bool(cases_near(event))

    since, until = _window_of(cases, cut_off)
    of_the_system = archive.journal_events(since, until, matters) + archive.events_in(SYSLOG, since, matters).kept
    audit = archive.events_in(AUDIT, since, matters)
    repairs = archive.events_in(REPAIRS, since).kept
    for event in of_the_system + audit.kept + repairs:
        for case in cases_near(event):
            if event.time >= case.run.began - LATEST or case.run.job is None:
                case.events.append(event)
    for case in cases:
        case.drop_later_events()
        if case.starter_end:
            case.later_repair = _first_repair_after(case, repairs)
    for case in cut_off:
        _add_service_kills(case, of_the_system)
    return audit.has_any
