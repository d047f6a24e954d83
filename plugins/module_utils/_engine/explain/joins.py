"""Several logs tell of the same run. These make one run of it, and keep those that only one log has."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from .diagnosis import LATEST
from .history import HistoryEntry, correct, run_of
from .query import Query
from .record import SUBMIT_SIDE, Exit, Origin, Run
from .run_logs import Sighting
from .start_log import Activation, StartLog, Step
from .starter_log import Kind

_SAME_RUN = 120
"""Seconds by which a shadow may begin before its starter."""
_SLACK = 5
_REASONS = (Kind.HELD, Kind.REMOVED, Kind.VACATED)
_ONLY_STOPPED = frozenset({Kind.STOPPED, Kind.VACATED, Kind.SHADOW_LOST})
_ONLY_SENT_TO_THE_SHADOW = (Kind.OVER_LIMIT, Kind.OOM, Kind.NOT_STARTED, Kind.CRASHED, Kind.SHADOW_FAILED)
Seen = TypeVar("Seen", Run, Sighting)


def _by_job(runs: Iterable[Seen]) -> dict[str | None, list[Seen]]:
    found: dict[str | None, list[Seen]] = defaultdict(list)
    for run in runs:
        found[run.job].append(run)
    return found


def distinct(runs: Sequence[Run], sightings: Iterable[Sighting]) -> list[Run]:
    """A mail thread quotes the same lines again and again. The copy that tells most is kept."""
    partial = {run.starter_pid for run in runs if run.starter_pid and not run.troubles and not run.is_success}
    whole = [one for one in sightings if one.is_success and one.starter_pid in partial]

    def is_part_of_a_success(run: Run) -> bool:
        tells_nothing = run.starter_pid in partial and not run.is_success and not run.troubles and not run.was_signalled
        spans = (one for one in whole if tells_nothing and one.starter_pid == run.starter_pid)
        return any(one.began - 1 <= run.began and run.last_seen <= one.last_seen + 1 for one in spans)

    def identity(run: Run) -> tuple[object, ...]:
        if run.origin is Origin.STARTER:
            return int(run.ended), run.pid or run.starter_pid or run.job
        # A job can end twice in a second, as when it fails and is then removed.
        first_word = next(((kind, said[0].detail) for kind, said in run.marks.items()), None)
        return int(run.ended), run.job, run.origin, first_word

    fullest_last = sorted(runs, key=lambda run: (run.job is not None, len(run.marks), run.starter_status is not None))
    fullest = {identity(run): run for run in fullest_last}
    return [run for run in fullest.values() if not is_part_of_a_success(run)]


def _add_activation(run: Run, activation: Activation) -> None:
    run.job, run.slot, run.user = run.job or activation.job, run.slot or activation.slot, run.user or activation.user
    asked, run.next_startd = activation.asked, activation.next_startd
    if run.origin in SUBMIT_SIDE and activation.end and activation.end.status != 0:
        run.recorded_end = activation.end
    if asked and run.said(Kind.STOPPED, Kind.HELD) and not run.details(Kind.VACATED, Kind.HELD):
        run.mark(Kind.HELD if asked.step is Step.HELD else Kind.VACATED, asked.line, asked.detail)


def _from_start_log(activation: Activation) -> Run:
    end, began = activation.end, activation.began
    run = Run("StartLog", activation.slot, began, end.time if end else began, activation.starter_pid, Origin.START_LOG)
    run.succeeded_at, run.last_line = activation.over_by, (end.line if end else activation.line).partition(": ")[2]
    if activation.line:
        run.mark(Kind.JOB, activation.line)
    if activation.was_stopped and activation.asked:
        run.mark(Kind.STOPPED, activation.asked.line)
    _add_activation(run, activation)
    return run


def join_start_log(runs: list[Run], sightings: Iterable[Sighting], start_log: StartLog, query: Query) -> list[Run]:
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
    return runs + [
        _from_start_log(one)
        for one in start_log.activations
        if one not in seen
        and query.names(one.job)
        and one.began <= query.until
        and (one.job or (one.end and one.end.status != 0 and one.starter_pid not in pids))
    ]


def _same_run(told: Run, candidates: Iterable[Seen]) -> Seen | None:
    """In a log that knows more."""
    better = (one for one in candidates if one.origin < told.origin)
    fitting = [one for one in better if one.began - _SAME_RUN <= told.began <= one.last_seen + LATEST]
    return min(
        fitting, key=lambda one: (abs(one.began - told.began), abs(one.last_seen - told.last_seen)), default=None
    )


def _add_schedds_word(run: Run, told: Run) -> None:
    """A starter that was only told to stop does not know why."""
    faults = [kind for kind in told.troubles if kind in _ONLY_SENT_TO_THE_SHADOW]
    if run.troubles and _ONLY_STOPPED.issuperset(run.troubles):
        run.marks = {**{kind: told.marks[kind] for kind in faults}, **run.marks}
    for kind in _REASONS if run.troubles else ():
        for said in told.marks.get(kind, ()):
            run.mark(kind, *said)
    if run.exited is None and not run.troubles and told.signal:
        run.set_exit(Exit(told.ended, told.signal, None, told.said(Kind.EXITED)[0]))


def _adds_nothing_to_a_success(told: Run) -> bool:
    """A shadow calls it an eviction when a job goes back to the queue, and takes an sshd's end for the job's."""
    return told.is_success or (told.origin is Origin.SHADOW_LOG and _ONLY_STOPPED.issuperset(told.troubles))


def join_submit_side(runs: Sequence[Run], sightings: Iterable[Sighting]) -> list[Run]:
    kept, successes = _by_job(runs), _by_job(one for one in sightings if one.is_success)

    def is_joined(told: Run) -> bool:
        if told.origin not in SUBMIT_SIDE or told.said(Kind.REFUSED):
            return False
        same, success = _same_run(told, kept[told.job]), _same_run(told, successes[told.job])
        if success and (same is None or abs(success.began - told.began) <= abs(same.began - told.began)):
            return _adds_nothing_to_a_success(told)
        if same:
            _add_schedds_word(same, told)
        return same is not None

    return [run for run in runs if not is_joined(run)]


def _is_recorded_in(entry: HistoryEntry, run: Run | Sighting) -> bool:
    if run.job not in (None, entry.job):
        return False
    overlaps = run.began <= entry.time + _SLACK and entry.began <= run.last_seen + _SLACK
    if run.job is None:
        return overlaps and run.slot in (None, entry.slot) and run.pid in (None, entry.pid)
    return overlaps or (entry.pid is not None and run.pid == entry.pid)


def _add_record(run: Run, entry: HistoryEntry) -> None:
    run.recorded_end = run.recorded_end or entry.failed_starter
    run.slot, run.user = run.slot or entry.slot, run.user or entry.owner
    if run.origin is Origin.START_LOG and entry.signal:
        run.pid = entry.pid
        correct(run, entry)


def join_history(runs: list[Run], sightings: Iterable[Sighting], entries: Sequence[HistoryEntry]) -> list[Run]:
    kept, seen = _by_job(runs), _by_job(sightings)
    # Copied logs may have been given the wrong zone. So a job gets no more runs than its record has.
    unseen = Counter(entry.job for entry in entries)
    for job in unseen:
        counts = Counter(one.origin for one in seen[job])
        unseen[job] -= max(counts.values(), default=0)
    only_here = []
    for entry in entries:
        fitting = [run for run in kept[entry.job] + kept[None] if _is_recorded_in(entry, run)]
        if fitting:
            run = min(fitting, key=lambda run: (run.job is None, abs(run.began - entry.began)))
            if abs(run.began - entry.began) <= _SAME_RUN and run.pid in (None, entry.pid or run.pid):
                _add_record(run, entry)
        elif unseen[entry.job] > 0 and not any(_is_recorded_in(entry, one) for one in seen[entry.job] + seen[None]):
            unseen[entry.job] -= 1
            only_here.append(run_of(entry))
    return runs + only_here
