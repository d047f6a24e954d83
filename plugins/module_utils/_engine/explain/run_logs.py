"""Reads the runs out of one log: a StarterLog or a ShadowLog with its rotations, syslog, an event log, or a mail."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from posixpath import basename
from typing import NamedTuple, Optional

from ..base import names
from ..model.condor_log import Line
from . import events, history, job_log, schedd_runs, shadow_log
from .excerpt import unquoted_lines, unquoted_text
from .history import HistoryEntry
from .lines import daemon_line, system_line, time_of_line
from .logfile import Hit, LogFile, TimeOf
from .record import Origin, Run
from .runs import BANNER, read_runs
from .starter_log import Kind, StarterEvent, event_of, is_complaint

_SMALL = 1 << 20
_HOUR = 3600
LONGEST_JOB = 14 * 24 * _HOUR
_SLOT = re.compile(r"StarterLog\.([A-Za-z_]+[0-9][0-9_]*)(?:\.\w+)?")
_EXIT = b"Process exited"
_IN_SYSLOG = re.compile(rb"condor_starter\[")
_OTHER_EVENT_LOGS = re.compile(rb'"?EventTypeNumber"')
_TIMES = (time_of_line, job_log.time_of_event, events.audit_time, history.history_time, events.repair_time)


class Search(NamedTuple):
    job: str | None
    since: float
    until: float
    keep: Callable[[Run], bool]
    stays: Mapping[str | None, int] = {}
    """By slot, how often the StartLog has the job there. A starter that fails early never logs its id."""
    exits_at: Callable[[float], bool] | None = None
    """Without a job: only runs that have an exit at such a time are wanted."""


class Sighting(NamedTuple):
    """What is kept of every run, also of those that went well."""

    origin: Origin
    began: float
    last_seen: float
    starter_pid: int | None
    pid: int | None
    job: str | None
    slot: str | None
    is_success: bool
    was_unlimited: bool

    @classmethod
    def of(cls, run: Run) -> Sighting:
        who = (run.starter_pid, run.pid, run.job, run.slot)
        was_unlimited = run.started is not None and Kind.NO_LIMIT in run.marks
        return cls(run.origin, run.began, run.last_seen, *who, run.is_success, was_unlimited)


class Found(NamedTuple):
    runs: list[Run]
    sightings: list[Sighting]
    first: float | None
    """The time of the log's first line."""
    is_rotated: bool = False


def is_mailed(file: LogFile, copied: bool) -> bool:
    """A small copy may have been through a mail, whatever its name."""
    return copied and file.size <= _SMALL and file.codec in (None, "utf-16")


@lru_cache(maxsize=16)
def _unmailed(raw: bytes) -> Sequence[str]:
    return unquoted_lines(raw, lambda text: any(time_of(text, 0) is not None for time_of in _TIMES))


def mailed_lines(file: LogFile) -> Sequence[str]:
    return _unmailed(b"".join(file.blocks()))


def first_time(file: LogFile, time_of: TimeOf, mailed: bool) -> float | None:
    if not mailed:
        return file.time_at(0, time_of)
    return next(filter(None, (time_of(text, file.modified) for text in mailed_lines(file))), None)


def _events(texts: Iterable[str], written_by: float) -> Iterator[StarterEvent]:
    """A line without a time goes on from the one before. It can be a job's own text, so it is a complaint at most."""
    last = None
    for text in texts:
        line = daemon_line(names.STARTER, text, written_by)
        if line:
            event = event_of(line, text)
            last = None if event.kind is Kind.STARTER_EXITED else line
            yield event
        elif last and time_of_line(text, written_by) is None and is_complaint(text):
            yield StarterEvent(last.time, last.pid, Kind.COMPLAINT, text, text)


def _in_syslog(texts: Iterable[str], written_by: float) -> Iterator[StarterEvent]:
    for text in texts:
        line = system_line(text, written_by)
        if line and line.writer == names.STARTER:
            yield event_of(Line(line.time, line.pid, line.message), text)


def _of_a_starter(found: Sequence[StarterEvent]) -> Iterator[StarterEvent]:
    """A mail mixes logs. The other daemons' lines show no pid, and have failures of their own."""
    shows_pids = any(event.pid for event in found)
    has_job = any(event.kind in (Kind.JOB, Kind.STARTED, Kind.EXITED) and not event.pid for event in found)
    vague = (Kind.ROUTINE, Kind.QUOTE, Kind.VERSION, Kind.COMPLAINT, Kind.STOPPED, Kind.CRASHED, Kind.STARTER_EXITED)
    return (e for e in found if e.pid or e.kind not in vague or (has_job and not shows_pids))


def _until_past(last: Hit, found: Iterable[StarterEvent]) -> Iterator[StarterEvent]:
    """Up to the slot's next starter after that line. One that is slow to go can log for a while beside the next."""
    passed, alive = None, set[Optional[int]]()
    for event in found:
        yield event
        if passed is None and event.text == last.text:
            passed = event.time
        if event.kind is Kind.STARTER_EXITED:
            alive.discard(event.pid)
        elif event.kind is Kind.BANNER and passed is None:
            alive.add(event.pid)
        elif event.kind is Kind.BANNER and passed and (not alive or event.time > passed + _HOUR):
            return


def _events_around(files: Sequence[LogFile], hits: Sequence[Sequence[Hit]]) -> Iterator[StarterEvent]:
    """From the banner before the first hit, which can be in the file before."""
    index = next(index for index, some in enumerate(hits) if some)
    starts = [0] * len(files)
    if files[index].codec is None:
        starts[index] = files[index].last_before(hits[index][0].offset, BANNER)
    if starts[index] == 0 and index > 0:
        index -= 1
        starts[index] = 0 if files[index].codec else files[index].last_before(files[index].size, BANNER)
    for file, start in zip(files[index:], starts[index:]):
        yield from _events(file.all_lines(start), file.modified)


class RunReader:
    def __init__(self, search: Search, copied: bool, records: Mapping[tuple[str, int], HistoryEntry]) -> None:
        self._search, self._copied, self._records = search, copied, records

    def _found(self, runs: Iterable[Run], first: float | None, is_rotated: bool = False) -> Found:
        found, search = Found([], [], first, is_rotated), self._search
        for number, run in enumerate(runs):
            for pid in (run.pid, *run.sshd_pids) if run.job else ():
                if (run.job, pid) in self._records:
                    history.correct(run, self._records[run.job or "", pid or 0])
            lost_to_rotation = is_rotated and number == 0 and run.job is None and run.ends_well
            is_kept = search.keep(run) and not lost_to_rotation
            if is_kept:
                found.runs.append(run)
            if is_kept or (search.job is None and run.last_seen >= search.since - _HOUR):
                found.sightings.append(Sighting.of(run))
        return found

    def _hits(self, file: LogFile) -> list[Hit]:
        """Lines of the first and of the last run that can be wanted."""
        search = self._search
        if search.exits_at:
            exits = file.hits_between(_EXIT, search.since, search.until, time_of_line)
            return [hit for moment, hit in exits if search.exits_at(moment)]
        job = search.job or ""
        return list(file.hits(f" {job}".encode() if "." in job else f" {job}.".encode()))

    def _may_hold_job(self, file: LogFile) -> bool:
        return self._search.job is None or is_mailed(file, self._copied) or bool(self._hits(file))

    def _texts(self, file: LogFile) -> Iterable[str]:
        if is_mailed(file, self._copied):
            return mailed_lines(file)
        return file.all_lines(file.last_before(file.offset_before(self._search.since, time_of_line), BANNER))

    def _until_over(self, found: Iterable[StarterEvent]) -> Iterator[StarterEvent]:
        """A slot's run that began in the window is read to its end, however late that is."""
        for event in found:
            yield event
            if event.kind is Kind.BANNER and event.time > self._search.until + _HOUR:
                return

    def _in_order(self, files: Iterable[LogFile]) -> list[tuple[float, LogFile]]:
        dated = []
        for file in files:
            first = first_time(file, time_of_line, is_mailed(file, self._copied))
            if first:
                dated.append((first, file))
            elif any(block.strip(b"\0\n\r ") for block in file.blocks()):
                file.faults.append(f"no line of {file.path} has a time that can be read")
        return sorted(dated, key=lambda pair: (pair[0], pair[1].modified))

    def starter_log(self, log: str, files: Iterable[LogFile]) -> Found:
        dated, name = self._in_order(files), basename(log)
        match = _SLOT.fullmatch(name)
        slot = match[1] if match else None
        # A run can have begun in the file before the one in which the window opens.
        earlier = sum(first < self._search.since for first, _ in dated)
        wanted = [file for _, file in dated[max(0, earlier - 2) :]]
        first, is_rotated = dated[0][0] if dated else None, len(dated) > 1
        found = self._found(self._runs_by_search(name, slot, wanted), first, is_rotated)
        if self._search.job and slot and sum(bool(run.job) for run in found.runs) < self._search.stays.get(slot, 0):
            return self._found(self._runs_in_window(name, slot, wanted), first, is_rotated)
        return found

    def _runs_in_window(self, name: str, slot: str | None, files: Sequence[LogFile]) -> Iterator[Run]:
        found = chain.from_iterable(_events(self._texts(file), file.modified) for file in files)
        if slot:
            return read_runs(name, slot, self._until_over(found))
        # The startd's trials of the starter, for Java, Docker and Apptainer, log complaints and nothing else.
        return (run for run in read_runs(name, slot, found) if not run.is_blank)

    def _runs_by_search(self, name: str, slot: str | None, files: Sequence[LogFile]) -> Iterable[Run]:
        """Parsing is slow, so a search for bytes finds the part of the log that is worth it."""
        is_about_all = self._search.job is None and self._search.exits_at is None
        if is_about_all or any(is_mailed(file, self._copied) for file in files):
            return self._runs_in_window(name, slot, files)
        hits = [self._hits(file) for file in files]
        if not any(hits):
            return ()
        if slot is None:
            return self._runs_in_window(name, slot, files)
        last = next(some[-1] for some in reversed(hits) if some)
        return read_runs(name, slot, _until_past(last, _events_around(files, hits)))

    def shadow_log(self, files: Iterable[LogFile]) -> Found:
        def told(file: LogFile) -> Iterator[schedd_runs.JobEvent]:
            texts = mailed_lines(file) if is_mailed(file, self._copied) else file.lines(shadow_log.TELLING)
            return shadow_log.shadow_events(texts, file.modified)

        dated = self._in_order(files)
        runs = schedd_runs.runs_in("ShadowLog", Origin.SHADOW_LOG, chain.from_iterable(told(file) for _, file in dated))
        return self._found(runs, dated[0][0] if dated else None)

    def _shared(self, name: str, found: Iterator[StarterEvent]) -> Found:
        first = next(found, None)
        runs = read_runs(name, None, chain([first], found)) if first else ()
        return self._found((run for run in runs if not run.is_blank), first.time if first else None)

    def journal(self, texts: Iterable[str]) -> Found:
        return self._shared("journal", _in_syslog(texts, 0))

    def syslog(self, files: Iterable[LogFile]) -> Found:
        def texts(file: LogFile) -> Iterable[str]:
            return mailed_lines(file) if is_mailed(file, self._copied) else file.lines(_IN_SYSLOG)

        recent = (file for file in files if self._copied or file.modified >= self._search.since - LONGEST_JOB)
        dated = sorted(recent, key=lambda file: first_time(file, time_of_line, False) or 0)
        return self._shared("syslog", chain.from_iterable(_in_syslog(texts(file), file.modified) for file in dated))

    def _event_log(self, file: LogFile, first: float) -> Found:
        raw = b"".join(file.blocks()) if is_mailed(file, self._copied) else None
        texts = file.all_lines() if raw is None else unquoted_text(raw).split("\n")
        told = job_log.job_events(texts, file.modified)
        return self._found(schedd_runs.runs_in(basename(file.path), Origin.EVENT_LOG, told), first)

    def excerpt(self, file: LogFile) -> Found:
        mailed = is_mailed(file, self._copied)
        first, first_event = (first_time(file, time_of, mailed) for time_of in (time_of_line, job_log.time_of_event))
        if first is None and _OTHER_EVENT_LOGS.search(next(file.blocks(), b"")):
            file.faults.append(f"{file.path} is a job event log in XML or JSON, and only the text form can be read")
        runs, sightings, *_ = self._event_log(file, first_event) if first_event else Found([], [], None)
        if first and self._may_hold_job(file):
            found = _events(self._texts(file), file.modified)
            told = self._found(read_runs(basename(file.path), None, _of_a_starter(list(found)) if mailed else found), 0)
            shadows = self.shadow_log([file])
            runs, sightings = runs + told.runs + shadows.runs, sightings + told.sightings + shadows.sightings
        return Found(runs, sightings, first or first_event)
