"""Reads the runs out of one log: a StarterLog with its rotations, syslog, a job event log, or a mail."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from posixpath import basename
from typing import NamedTuple

from ..base import names
from ..model.condor_log import Line
from . import events, job_log
from .events import HistoryEntry
from .excerpt import unquoted_lines, unquoted_text
from .lines import daemon_line, system_line, time_of_line
from .logfile import LogFile, TimeOf
from .runs import BANNER, Run, read_runs
from .starter_log import Kind, StarterEvent, event_of

_SMALL = 1 << 20
_HOUR = 3600
LONGEST_JOB = 14 * 24 * _HOUR
_SLOT = re.compile(r"StarterLog\.([A-Za-z_]+[0-9][0-9_]*)(?:\.\w+)?")
_IN_SYSLOG = re.compile(rb"condor_starter\[")
_OTHER_EVENT_LOGS = re.compile(rb'"?EventTypeNumber"')
_TIMES = (time_of_line, job_log.time_of_event, events.audit_time, events.history_time, events.repair_time)


class Search(NamedTuple):
    job: str | None
    since: float
    until: float
    keep: Callable[[Run], bool]
    slots: Collection[str | None] = ()
    """Where the StartLog says that the job was. A starter that fails early never logs its id."""


class Sighting(NamedTuple):
    """What is kept of every run, also of those that went well."""

    began: float
    last_seen: float
    starter_pid: int | None
    job: str | None
    slot: str | None
    is_success: bool


class Found(NamedTuple):
    runs: list[Run]
    sightings: list[Sighting]
    first: float | None
    """The time of the log's first line."""
    is_rotated: bool = False


def is_mailed(file: LogFile, copied: bool) -> bool:
    """A small copy may have been through a mail, whatever its name."""
    return copied and file.size <= _SMALL and file.codec in (None, "utf-16")


def mailed_lines(file: LogFile) -> list[str]:
    return unquoted_lines(b"".join(file.blocks()), lambda text: any(time_of(text, 0) is not None for time_of in _TIMES))


def first_time(file: LogFile, time_of: TimeOf, mailed: bool) -> float | None:
    if not mailed:
        return file.time_at(0, time_of)
    return next(filter(None, (time_of(text, file.modified) for text in mailed_lines(file))), None)


def _events(texts: Iterable[str], written_by: float) -> Iterator[StarterEvent]:
    """A line without a time goes on from the one before, and counts if it tells of a failure."""
    last = None
    for text in texts:
        line = daemon_line(names.STARTER, text, written_by)
        if line:
            event = event_of(line, text)
            last = None if event.kind is Kind.STARTER_EXITED else line
            yield event
        elif last and time_of_line(text, written_by) is None:
            event = event_of(Line(last.time, last.pid, text), text)
            yield from [event._replace(kind=Kind.UNKNOWN_FAILURE)] if event.kind is not Kind.ROUTINE else ()


def _in_syslog(texts: Iterable[str], written_by: float) -> Iterator[StarterEvent]:
    for text in texts:
        line = system_line(text, written_by)
        if line and line.writer == names.STARTER:
            yield event_of(Line(line.time, line.pid, line.message), text)


def _of_a_starter(found: Sequence[StarterEvent]) -> Iterator[StarterEvent]:
    """A mail mixes logs. The other daemons' lines show no pid, and have failures of their own."""
    shows_pids = any(event.pid for event in found)
    has_job = any(event.kind in (Kind.JOB, Kind.STARTED, Kind.EXITED) and not event.pid for event in found)
    vague = (Kind.ROUTINE, Kind.UNKNOWN_FAILURE, Kind.STOPPED, Kind.CRASHED, Kind.STARTER_EXITED)
    return (e for e in found if e.pid or e.kind not in vague or (has_job and not shows_pids))


class RunReader:
    def __init__(self, search: Search, copied: bool, corrections: Mapping[tuple[str, int], HistoryEntry]) -> None:
        self._search, self._copied, self._corrections = search, copied, corrections

    def _found(self, runs: Iterable[Run], first: float | None, is_rotated: bool = False) -> Found:
        found, search = Found([], [], first, is_rotated), self._search
        for number, run in enumerate(runs):
            entry = self._corrections.get((run.job or "", run.pid or 0))
            if entry:
                run.correct_exit(entry.signal, entry.code, entry.line)
            lost_to_rotation = is_rotated and number == 0 and run.job is None and run.ends_well
            is_kept = search.keep(run) and not lost_to_rotation
            found.runs.extend([run] if is_kept else [])
            if is_kept or (search.job is None and run.last_seen >= search.since - _HOUR):
                found.sightings.append(
                    Sighting(run.began, run.last_seen, run.starter_pid, run.job, run.slot, run.is_success)
                )
        return found

    def _may_hold_job(self, file: LogFile) -> bool:
        job = self._search.job
        return job is None or is_mailed(file, self._copied) or file.holds(f" {job}".encode())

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
        if not (slot and slot in self._search.slots) and not any(map(self._may_hold_job, wanted)):
            wanted = []
        found = chain.from_iterable(_events(self._texts(file), file.modified) for file in wanted)
        runs = read_runs(name, slot, self._until_over(found) if slot else found)
        # Without a banner, these are the startd's trials of the starter: for Java, Docker and Apptainer.
        real = (run for run in runs if slot or run.has_banner or run.troubles != [Kind.UNKNOWN_FAILURE])
        return self._found(real, dated[0][0] if dated else None, len(dated) > 1)

    def _shared(self, name: str, found: Iterator[StarterEvent]) -> Found:
        first = next(found, None)
        runs = read_runs(name, None, chain([first], found)) if first else ()
        real = (run for run in runs if run.has_banner or run.troubles != [Kind.UNKNOWN_FAILURE] or run.exited)
        return self._found(real, first.time if first else None)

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
        return self._found(job_log.runs_in(basename(file.path), job_log.job_events(texts, file.modified)), first)

    def excerpt(self, file: LogFile) -> Found:
        mailed = is_mailed(file, self._copied)
        first, first_event = (first_time(file, time_of, mailed) for time_of in (time_of_line, job_log.time_of_event))
        if first is None and _OTHER_EVENT_LOGS.search(next(file.blocks(), b"")):
            file.faults.append(f"{file.path} is a job event log in XML or JSON, and only the text form can be read")
        runs, sightings, *_ = self._event_log(file, first_event) if first_event else Found([], [], None)
        if first and self._may_hold_job(file):
            found = _events(self._texts(file), file.modified)
            told = self._found(read_runs(basename(file.path), None, _of_a_starter(list(found)) if mailed else found), 0)
            runs, sightings = runs + told.runs, sightings + told.sightings
        return Found(runs, sightings, first or first_event)
