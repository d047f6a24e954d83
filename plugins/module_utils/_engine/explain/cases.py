"""Gathers the runs that are asked about, each with what the other logs say of its end."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .archive import AUDIT, REPAIRS, SYSLOG, Archive
from .diagnosis import EARLIEST, JOURNAL_LAG, LATEST, Case, Event
from .events import RepairRecord, ServiceKill
from .joins import distinct, join_history, join_start_log, join_submit_side
from .query import EVER, Query
from .record import Origin, Run
from .run_logs import Search
from .start_log import StartLog
from .starter_log import Kind

IsAlive = Callable[[Run], bool]
_PASSING = (Kind.SHADOW_LOST, Kind.STOPPED, Kind.VACATED)


class Gathered(NamedTuple):
    cases: list[Case]
    running: list[Run]
    foreign: list[Run]
    """Those with the same id from another schedd."""
    unread: list[Run]
    """Only the startd has them, with nothing amiss. It does not know whether a job ended well."""
    unlimited: int
    """How many ran although their memory limit could not be set."""


def _is_wanted(query: Query, run: Run) -> bool:
    is_over = run.exited is not None and run.starter_status is not None
    if run.began > query.until or (is_over and run.last_seen < query.since):
        return False
    if run.job is None:
        is_job = run.has_banner or run.pid is not None or run.is_blank or bool(set(run.troubles) - {Kind.STOPPED})
        return is_job and (query.job is None or run.has_banner)
    if query.job is None:  # A job that the startd refused never came to a slot, and is sent elsewhere.
        return not run.is_success and not run.said(Kind.REFUSED)
    return query.names(run.job)


def _case(run: Run, start_log: StartLog, start_log_reach: float | None) -> Case:
    if run.starter_status == 0 or run.was_signalled:
        return Case(run, run.ended, run.ended)
    restarts = start_log.startd_began[bisect_right(start_log.startd_began, run.last_seen) :]
    unrecorded = [start_log_reach] if start_log_reach and start_log_reach > run.last_seen + EARLIEST else []
    over_by = min(run.succeeded_at or EVER, next(iter(restarts + unrecorded), EVER))
    end = start_log.end_of(run.starter_pid, run.last_seen, run.succeeded_at or EVER) or run.recorded_end
    if end and end.status != 0:
        return Case(run, run.exited or end.time, end.time, end)
    return Case(run, run.ended, end.time if end else run.last_seen if run.starter_status else over_by, quiet_end=end)


def _has_nothing_amiss(case: Case) -> bool:
    run = case.run
    if run.origin is Origin.HISTORY:
        return run.has_own_exit and not run.troubles and not case.starter_end
    return run.origin is Origin.START_LOG and case.quiet_end is not None and not run.troubles


def _runs(archive: Archive, query: Query, start_log: StartLog) -> tuple[list[Run], int]:
    stays = Counter(one.slot for one in start_log.activations if query.job and query.names(one.job))
    found = archive.runs(Search(query.job, query.since, query.until, lambda run: _is_wanted(query, run), stays))
    runs = join_start_log(distinct(found.runs, found.sightings), found.sightings, start_log, query)
    entries = [one for one in archive.history(query.since) if query.names(one.job) and one.began <= query.until]
    runs = join_history(join_submit_side(runs, found.sightings), found.sightings, entries)
    in_window = (one for one in found.sightings if query.since <= one.last_seen and one.began <= query.until)
    return runs, sum(one.was_unlimited for one in in_window)


def gather(archive: Archive, query: Query, is_alive: IsAlive) -> Gathered:
    start_log = archive.start_log(query.since)
    runs, unlimited = _runs(archive, query, start_log)
    gathered = Gathered([], [], [], [], unlimited)
    for run in (run for run in runs if query.names(run.job)):
        case = _case(run, start_log, archive.reach["StartLog"])
        is_open = not (case.starter_end or case.quiet_end or run.starter_status is not None or run.succeeded_at)
        has_failed = run.was_signalled or any(kind not in _PASSING for kind in run.troubles)
        if not query.is_from_schedd(run.submitter):
            gathered.foreign.append(run)
        elif is_open and not has_failed and is_alive(run):
            gathered.running.append(run)
        elif query.since <= (case.ended if has_failed and is_open else case.over_by) + 1 and case.ended <= query.until:
            if _has_nothing_amiss(case):
                gathered.unread.append(run)
            if query.job or not _has_nothing_amiss(case):
                gathered.cases.append(case)
    gathered.cases.sort(key=lambda case: (case.ended, case.run.began, case.run.pid or 0))
    return gathered


def _add_service_kills(cases: Sequence[Case], kills: Sequence[ServiceKill]) -> None:
    """A starter that dies with the whole service leaves no line, and nor does the startd."""
    for case in cases:
        run, since = case.run, case.run.last_seen - 1
        its_own = [kill for kill in kills if kill.starter_pid in (None, run.starter_pid) and kill.time >= since]
        first = min((kill.time for kill in its_own if kill.time <= case.over_by + LATEST), default=None)
        if first is not None:
            case.service_kills = [kill for kill in its_own if kill.time <= first + EARLIEST]
            case.ended = first


def add_events(archive: Archive, cases: Sequence[Case]) -> bool:
    """Returns whether the audit log has any record of a signal."""
    times = [case.ended for case in cases]
    cut_off = [case for case in cases if case.run.starter_status is None and not (case.starter_end or case.quiet_end)]
    cut_off = [case for case in cut_off if not case.run.was_signalled]

    def near(event: Event) -> Sequence[Case]:
        return cases[bisect_left(times, event.time - JOURNAL_LAG) : bisect_right(times, event.time + EARLIEST)]

    def counts(event: Event) -> bool:
        if isinstance(event, ServiceKill):
            return event.unit == archive.unit or "condor" in event.unit or event.starter_pid is not None
        return bool(near(event))

    since = times[0] - EARLIEST if times else EVER
    until = max([0, *times, *(case.over_by for case in cut_off)]) + JOURNAL_LAG
    events = archive.journal_events(since, until, counts) + archive.events_in(SYSLOG, since, counts)[0]
    kills, audited = archive.events_in(AUDIT, since, counts)
    repairs, _ = archive.events_in(REPAIRS, since, lambda _: True)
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
    _add_service_kills(cut_off, [event for event in events if isinstance(event, ServiceKill)])
    return audited
