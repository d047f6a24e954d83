"""Gives each case the part of the record of signals that is about its run."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Union

from ..base.text import counted, listed
from ..model.signal_record import Death, Dropped, Entry, Party, Started, Stopped, entry_of
from .archive import Archive, Source
from .diagnosis import LATEST, Case
from .events import signal_time
from .query import EVER, Query, show_time
from .record import Run
from .run_logs import Search

_Name = Union[int, str, None]
"""A pid or a slot."""


def _entries(lines: Iterable[str], written_by: float) -> Iterator[Entry]:
    for text in lines:
        if entry := entry_of(text):
            yield entry


_DEATHS = Source("signals", "signal record", re.compile(rb'"event":"d(?:eath|ropped)"'), signal_time, _entries)
_STATES = Source("signals", _DEATHS.title, re.compile(rb'"event":"st(?:arted|opped)"'), signal_time, _entries)


def _is_state(entry: Entry) -> bool:
    return isinstance(entry, (Started, Stopped))


def _slot_of(run: Run) -> str | None:
    return run.slot and run.slot.partition("@")[0]


def belongs_to(party: Party, run: Run) -> bool:
    """Pids and slots are used again, so the process must also have begun in the run's time."""
    if party.started > max(run.last_seen, run.ended) + LATEST and run.starter_status is not None:
        return False
    if party.pid in (run.pid, run.starter_pid):
        return party.started <= run.last_seen + LATEST
    if party.started < run.began - LATEST and run.has_banner:
        return False
    if party.starter and run.starter_pid:
        return party.starter == run.starter_pid
    if party.ppid == run.pid:
        return True
    return party.slot is not None and party.slot == _slot_of(run) and party.started <= (run.succeeded_at or EVER)


class _Index:
    def __init__(self, cases: Sequence[Case]) -> None:
        self._by_name: dict[_Name, list[Case]] = defaultdict(list)
        for case in sorted(cases, key=lambda case: case.run.began):
            for name in {case.run.pid, case.run.starter_pid, _slot_of(case.run)} - {None}:
                self._by_name[name].append(case)
        self._began = {name: [case.run.began for case in found] for name, found in self._by_name.items()}

    def case_of(self, victim: Party, moment: float) -> Case | None:
        for name in (victim.starter, victim.pid, victim.ppid, victim.slot):
            index = bisect_right(self._began.get(name, ()), moment + LATEST)
            for case in reversed(self._by_name.get(name, [])[max(0, index - 3) : index]):
                if belongs_to(victim, case.run):
                    return case
        return None


def _was_recording(states: Sequence[Entry], times: Sequence[float], moment: float) -> bool:
    """A start that follows a start shows a crash, of which the time is not known."""
    index = bisect_right(times, moment)
    if index == 0 or not isinstance(states[index - 1], Started):
        return False
    return index == len(states) or isinstance(states[index], Stopped)


def _name_other_jobs(archive: Archive, cases: Sequence[Case]) -> None:
    """The runs of the senders have ended well or are still going, so they have not been read yet."""
    wanted: list[tuple[Case, Death, Party]] = []
    for case in cases:
        for death in case.deaths:
            sender = death.sender
            if sender and sender.is_of_a_job and not sender.is_starter and not belongs_to(sender, case.run):
                wanted.append((case, death, sender))
    if not wanted:
        return
    names = {sender.starter or sender.slot for _, _, sender in wanted}
    since = min(sender.started for _, _, sender in wanted)
    until = max(death.time for _, death, _ in wanted)
    runs = archive.runs(Search(None, since, until, lambda run: run.starter_pid in names or _slot_of(run) in names)).runs
    index = _Index([Case(run, run.ended, run.ended) for run in runs])
    for case, death, sender in wanted:
        other = index.case_of(sender, death.time)
        if other and other.run.job:
            case.jobs_of_senders[sender.pid] = other.run.job


def _name_accounts(archive: Archive, cases: Sequence[Case]) -> None:
    uids = {death.sender.uid for case in cases for death in case.deaths if death.sender}
    accounts = archive.account_names(sorted(uids))
    for case in cases:
        case.accounts = accounts


def _notes_on(dropped: Sequence[Dropped]) -> list[str]:
    notes = []
    of_runs = [one for one in dropped if one.victim]
    if of_runs:
        slots = sorted({one.victim.slot for one in of_runs if one.victim and one.victim.slot})
        where = f" in {listed(slots)}" if slots else ""
        deaths = counted(sum(one.deaths for one in of_runs), "death")
        notes.append(f"the signal record has dropped {deaths} of processes{where}, beyond their own job's share of it")
    of_any = [one for one in dropped if one.victim is None]
    if of_any:
        deaths = counted(sum(one.deaths for one in of_any), "death")
        until = show_time(max(one.time for one in of_any))
        notes.append(f"the signal record has dropped {deaths} of any jobs until {until}, for its size or a full disk")
    return notes


def add_deaths(archive: Archive, query: Query, cases: Sequence[Case]) -> list[str]:
    """Returns notes on what the record has dropped."""
    index = _Index(cases)
    since = min((case.run.began - LATEST for case in cases), default=EVER)
    if not query.job:
        since = min(since, query.since)

    def is_of_the_window(entry: Dropped) -> bool:
        is_wanted = entry.victim is None or not query.job
        return is_wanted and max(since, query.since) <= entry.time and entry.since <= query.until

    def matters(entry: Entry) -> bool:
        if isinstance(entry, Death):
            return index.case_of(entry.victim, entry.time) is not None
        return True

    dropped = []
    for entry in archive.events_in(_DEATHS, since, matters).kept:
        case = None
        if isinstance(entry, (Death, Dropped)) and entry.victim:
            case = index.case_of(entry.victim, entry.time)
        if isinstance(entry, Death) and case:
            case.deaths.append(entry)
        if isinstance(entry, Dropped) and case:
            case.dropped_deaths += entry.deaths
        if isinstance(entry, Dropped) and (case or is_of_the_window(entry)):
            dropped.append(entry)
    if cases and archive.reach[_STATES.title]:
        states = sorted(archive.events_in(_STATES, -EVER, _is_state).kept, key=lambda state: state.time)
        times = [state.time for state in states]
        for case in cases:
            case.was_recorded = _was_recording(states, times, case.ended)
    _name_other_jobs(archive, cases)
    _name_accounts(archive, cases)
    return _notes_on(dropped)
