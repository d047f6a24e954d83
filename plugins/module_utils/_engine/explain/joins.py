"""Several logs tell of the same run. These make one run of it, and keep those that only one log has."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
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


def _identity(run: Run) -> tuple[object, ...]:
    if run.origin is Origin.STARTER:
        return int(run.ended), run.pid or run.starter_pid or run.job
    identity = (int(run.ended), run.job, run.origin)
    if not run.marks:
        return identity
    # A job can end twice in a second, as when it fails and is then removed.
    first_kind = next(iter(run.marks))
    first = run.marks[first_kind][0]
    return (*identity, first_kind, first.detail, first.vacate_code)


def _fullness(run: Run) -> tuple[bool, int, bool]:
    return run.job is not None, len(run.marks), run.starter_status is not None


def _is_part_of_a_success(run: Run, successes: Mapping[int | None, list[Sighting]]) -> bool:
    """It is a few lines of a run that another copy shows whole."""
    if not run.starter_pid or run.is_success or run.troubles or run.was_signalled:
        return False
    for whole in successes.get(run.starter_pid, ()):
        if whole.began - 1 <= run.began and run.last_seen <= whole.last_seen + 1:
            return True
    return False


def distinct(runs: Sequence[Run], sightings: Iterable[Sighting]) -> list[Run]:
    """A mail thread quotes the same lines again and again. The copy that tells most is kept."""
    successes_by_starter: dict[int | None, list[Sighting]] = defaultdict(list)
    for sighting in sightings:
        if sighting.is_success:
            successes_by_starter[sighting.starter_pid].append(sighting)
    fullest = {_identity(run): run for run in sorted(runs, key=_fullness)}
    return [run for run in fullest.values() if not _is_part_of_a_success(run, successes_by_starter)]


def _add_activation(run: Run, activation: Activation) -> None:
    run.job = run.job or activation.job
    run.slot = run.slot or activation.slot
    run.user = run.user or activation.user
    run.next_startd = activation.next_startd
    if run.origin in SUBMIT_SIDE and activation.has_failed_starter:
        run.recorded_end = activation.end
    asked = activation.asked
    knows_why = run.said(Kind.VACATED) or run.details(Kind.HELD)
    if asked is None or knows_why or not run.said(Kind.STOPPED, Kind.HELD):
        return
    if asked.step is Step.HELD:
        run.mark(Kind.HELD, asked.line, asked.detail)
    else:
        run.mark(Kind.VACATED, asked.line, asked.detail, asked.vacate_code)


def _from_start_log(activation: Activation) -> Run:
    run = Run("StartLog", activation.slot, activation.began, activation.began, activation.starter_pid, Origin.START_LOG)
    run.succeeded_at = activation.over_by
    if activation.activated:
        run.mark(Kind.JOB, activation.activated.line)
        run.last_line = activation.activated.text
    if activation.end:
        run.last_seen = activation.end.time
        run.last_line = activation.end.text
    if activation.was_stopped and activation.asked:
        run.mark(Kind.STOPPED, activation.asked.line)
    _add_activation(run, activation)
    return run


def join_start_log(runs: list[Run], sightings: Iterable[Sighting], start_log: StartLog, query: Query) -> list[Run]:
    for run in runs:
        activation = start_log.activation_of(run.began, run.starter_pid, run.job, run.slot)
        if activation:
            _add_activation(run, activation)
    seen = set()
    for one in sightings:
        for moment in (one.began, one.last_seen):
            seen.add(start_log.activation_of(moment, one.starter_pid, one.job, one.slot))
    starter_pids = {run.starter_pid for run in runs}
    only_here = []
    for activation in start_log.activations:
        if activation in seen or not query.names(activation.job) or activation.began > query.until:
            continue
        if activation.job or (activation.has_failed_starter and activation.starter_pid not in starter_pids):
            only_here.append(_from_start_log(activation))
    return runs + only_here


def _same_run(told: Run, candidates: Iterable[Seen]) -> Seen | None:
    """The same run as the submit side has told of, in a log that knows more."""
    fitting = []
    for one in candidates:
        if one.origin < told.origin and one.began - _SAME_RUN <= told.began <= one.last_seen + LATEST:
            fitting.append(one)

    def distance(one: Seen) -> tuple[float, float]:
        return abs(one.began - told.began), abs(one.last_seen - told.last_seen)

    return min(fitting, key=distance, default=None)


def _add_submit_side(run: Run, told: Run) -> None:
    if not run.troubles:
        if run.exited is None and told.signal:
            run.set_exit(Exit(told.ended, told.signal, None, told.said(Kind.EXITED)[0]))
        return
    if _ONLY_STOPPED.issuperset(run.troubles):
        # A starter that was only told to stop does not know why. The faults go first, since they are the cause.
        faults = {kind: told.marks[kind] for kind in told.troubles if kind in _ONLY_SENT_TO_THE_SHADOW}
        run.marks = faults | run.marks
    for kind in _REASONS:
        for said in told.marks.get(kind, ()):
            run.mark(kind, said.line, said.detail, said.vacate_code)


def _adds_nothing_to_a_success(told: Run) -> bool:
    """A shadow calls it an eviction when a job goes back to the queue, and takes an sshd's end for the job's."""
    return told.is_success or (told.origin is Origin.SHADOW_LOG and _ONLY_STOPPED.issuperset(told.troubles))


def join_submit_side(runs: Sequence[Run], sightings: Iterable[Sighting]) -> list[Run]:
    kept = _by_job(runs)
    successes = _by_job(one for one in sightings if one.is_success)
    remaining = []
    for run in runs:
        if run.origin not in SUBMIT_SIDE or run.said(Kind.REFUSED):
            remaining.append(run)
            continue
        same = _same_run(run, kept[run.job])
        success = _same_run(run, successes[run.job])
        if success and (same is None or abs(success.began - run.began) <= abs(same.began - run.began)):
            if not _adds_nothing_to_a_success(run):
                remaining.append(run)
        elif same:
            _add_submit_side(same, run)
        else:
            remaining.append(run)
    return remaining


def _is_recorded_in(entry: HistoryEntry, run: Run | Sighting) -> bool:
    if run.job not in (None, entry.job):
        return False
    overlaps = run.began <= entry.time + _SLACK and entry.began <= run.last_seen + _SLACK
    if run.job is None:
        return overlaps and run.slot in (None, entry.slot) and run.pid in (None, entry.pid)
    return overlaps or (entry.pid is not None and run.pid == entry.pid)


def _add_record(run: Run, entry: HistoryEntry) -> None:
    run.recorded_end = run.recorded_end or entry.failed_starter
    run.slot = run.slot or entry.slot
    run.user = run.user or entry.owner
    if run.origin is Origin.START_LOG and entry.signal:
        run.pid = entry.pid
        correct(run, entry)


def _add_to_nearest(runs: Sequence[Run], entry: HistoryEntry) -> None:
    run = min(runs, key=lambda run: (run.job is None, abs(run.began - entry.began)))
    pids_agree = run.pid is None or entry.pid is None or run.pid == entry.pid
    if pids_agree and abs(run.began - entry.began) <= _SAME_RUN:
        _add_record(run, entry)


def _count_unseen(entries: Sequence[HistoryEntry], seen: Mapping[str | None, list[Sighting]]) -> Counter[str]:
    """By job, how many more runs the history has than the log that has most of them."""
    unseen = Counter(entry.job for entry in entries)
    for job in unseen:
        runs_by_log = Counter(one.origin for one in seen.get(job, ()))
        unseen[job] -= max(runs_by_log.values(), default=0)
    return unseen


def join_history(runs: list[Run], sightings: Iterable[Sighting], entries: Sequence[HistoryEntry]) -> list[Run]:
    kept = _by_job(runs)
    seen = _by_job(sightings)
    # Copied logs may have been given the wrong zone. So a job gets no more runs than its record has.
    unseen = _count_unseen(entries, seen)
    only_here = []
    for entry in entries:
        fitting = [run for run in kept[entry.job] + kept[None] if _is_recorded_in(entry, run)]
        if fitting:
            _add_to_nearest(fitting, entry)
        elif unseen[entry.job] > 0 and not any(_is_recorded_in(entry, one) for one in seen[entry.job] + seen[None]):
            unseen[entry.job] -= 1
            only_here.append(run_of(entry))
    return runs + only_here
