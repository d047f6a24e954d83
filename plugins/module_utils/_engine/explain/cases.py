"""Joins each run with what the StartLog and the other logs say of its end."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from .archive import AUDIT, REPAIRS, SYSLOG, Archive
from .causes import EARLIEST, HIDDEN_KILL, JOURNAL_LAG, LATEST, Case, Event
from .events import RepairRecord, ServiceKill
from .query import EVER, Query
from .run_logs import Search, Sighting
from .runs import Run
from .start_log import Activation, StartLog, Step
from .starter_log import Kind

IsAlive = Callable[[Run], bool]
_FROM_THE_SCHEDD = (Kind.HELD, Kind.REMOVED, Kind.VACATED)
_PASSING = (Kind.SHADOW_LOST, Kind.UNKNOWN_FAILURE, Kind.STOPPED, Kind.VACATED)
_SAME_RUN = 120


class Gathered(NamedTuple):
    cases: list[Case]
    running: list[Run]
    foreign: list[Run]
    """Those with the same id from another schedd."""
    unread: list[Run]
    """The StartLog has them as ending normally, which it does however the job ended."""


def _is_wanted(query: Query, run: Run) -> bool:
    is_over = run.exited is not None and run.starter_status is not None
    if run.began > query.until or (is_over and run.last_seen < query.since):
        return False
    if run.job is None:
        is_job = run.has_banner or run.pid is not None or bool(set(run.troubles) - {Kind.STOPPED})
        return is_job and (query.job is None or run.has_banner)
    return query.names(run.job) and (query.job is not None or not run.is_success or run.status == HIDDEN_KILL)


def _add_activation(run: Run, activation: Activation) -> None:
    run.job, run.slot, run.user = run.job or activation.job, run.slot or activation.slot, run.user or activation.user
    asked, run.next_startd = activation.asked, activation.next_startd
    if asked and run.said(Kind.STOPPED, Kind.HELD) and not run.details(Kind.VACATED, Kind.HELD):
        run.mark(Kind.HELD if asked.step is Step.HELD else Kind.VACATED, asked.line, asked.detail)


def _from_start_log(activation: Activation) -> Run:
    end, began = activation.end, activation.began
    run = Run("StartLog", activation.slot, began, end.time if end else began, activation.starter_pid)
    run.succeeded_at, run.last_line = activation.over_by, (end.line if end else activation.line).partition(": ")[2]
    if activation.line:
        run.mark(Kind.JOB, activation.line)
    if activation.was_stopped and activation.asked:
        run.mark(Kind.STOPPED, activation.asked.line)
    _add_activation(run, activation)
    return run


def _join_start_log(runs: list[Run], sightings: Iterable[Sighting], start_log: StartLog, query: Query) -> list[Run]:
    """Returns the runs that only the StartLog has."""
    for run in runs:
        activation = start_log.activation_of(run.began, run.starter_pid, run.job, run.slot)
        if activation:
            _add_activation(run, activation)
    seen = {
        start_log.activation_of(moment, one.starter_pid, one.job, one.slot)
        for one in sightings
        for moment in (one.began, one.last_seen)
    }
    pids = {run.starter_pid for run in runs}
    return [
        _from_start_log(one)
        for one in start_log.activations
        if one not in seen
        and query.names(one.job)
        and one.began <= query.until
        and (one.job or (one.end and one.end.status != 0 and one.starter_pid not in pids))
    ]


def _join_event_log(runs: Sequence[Run]) -> list[Run]:
    """Where a starter's log has the same run, the event log adds the schedd's reason to it."""
    of_starters: dict[str | None, list[Run]] = {}
    for run in (run for run in runs if run.starter_pid and run.job):
        of_starters.setdefault(run.job, []).append(run)

    def is_joined(run: Run) -> bool:
        others = () if run.starter_pid else of_starters.get(run.job, ())
        same = min(others, key=lambda other: abs(other.began - run.began), default=None)
        if same is None or not same.began - _SAME_RUN <= run.began <= same.last_seen + LATEST:
            return False
        if same.is_success and not run.is_success:
            return False
        for kind in _FROM_THE_SCHEDD if same.troubles else ():
            for said in run.marks.get(kind, ()):
                same.mark(kind, *said)
        return True

    return [run for run in runs if not is_joined(run)]


def _distinct(runs: Sequence[Run], sightings: Iterable[Sighting]) -> list[Run]:
    """A mail thread quotes the same lines again and again. The copy that tells most is kept."""
    partial = {run.starter_pid for run in runs if run.starter_pid and not run.troubles and not run.is_success}
    whole = [one for one in sightings if one.is_success and one.starter_pid in partial]

    def is_part_of_a_success(run: Run) -> bool:
        tells_nothing = run.starter_pid in partial and not run.is_success and not run.troubles and not run.was_signalled
        spans = (one for one in whole if tells_nothing and one.starter_pid == run.starter_pid)
        return any(one.began - 1 <= run.began and run.last_seen <= one.last_seen + 1 for one in spans)

    fullest_last = sorted(runs, key=lambda run: (run.job is not None, len(run.marks), run.starter_status is not None))
    by_end = {(int(run.ended), run.pid or run.starter_pid or run.job): run for run in fullest_last}
    return [run for run in by_end.values() if not is_part_of_a_success(run)]


def _case(run: Run, start_log: StartLog, start_log_reach: float | None) -> Case:
    if run.starter_status == 0 or run.was_signalled:
        return Case(run, run.ended, run.ended)
    restarts = start_log.startd_began[bisect_right(start_log.startd_began, run.last_seen) :]
    unrecorded = [start_log_reach] if start_log_reach and start_log_reach > run.last_seen + EARLIEST else []
    over_by = min(run.succeeded_at or EVER, next(iter(restarts + unrecorded), EVER))
    end = start_log.end_of(run.starter_pid, run.last_seen, run.succeeded_at or EVER)
    if end and end.status != 0:
        return Case(run, run.exited or end.time, end.time, end)
    return Case(run, run.ended, end.time if end else run.last_seen if run.starter_status else over_by, quiet_end=end)


def gather(archive: Archive, query: Query, is_alive: IsAlive) -> Gathered:
    start_log = archive.start_log(query.since)
    slots = {one.slot for one in start_log.activations if query.job and query.names(one.job)}
    found = archive.runs(Search(query.job, query.since, query.until, lambda run: _is_wanted(query, run), slots))
    runs = _distinct(found.runs, found.sightings)
    runs = _join_event_log(runs + _join_start_log(runs, found.sightings, start_log, query))
    gathered = Gathered([], [], [], [])
    for run in (run for run in runs if query.names(run.job)):
        case = _case(run, start_log, archive.reach["StartLog"])
        is_open = not (case.starter_end or case.quiet_end or run.starter_status is not None or run.succeeded_at)
        has_failed = run.was_signalled or any(kind not in _PASSING for kind in run.troubles)
        if not query.is_from_schedd(run.submitter):
            gathered.foreign.append(run)
        elif is_open and not has_failed and is_alive(run):
            gathered.running.append(run)
        elif query.since <= (case.ended if has_failed and is_open else case.over_by) + 1 and case.ended <= query.until:
            is_unread = run.log == "StartLog" and case.quiet_end and not run.troubles
            gathered.unread.extend([run] if is_unread else [])
            gathered.cases.extend([] if is_unread and query.job is None else [case])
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
