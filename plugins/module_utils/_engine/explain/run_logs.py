"""Reads the runs out of one log: a StarterLog or a ShadowLog with its rotations, syslog, an event log, or a mail."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from posixpath import basename
from typing import NamedTuple

from ..base import names
from ..model.condor_log import Line
from . import events, history, job_log, schedd_runs, shadow_log
from .copies import contents_of, may_be_mail
from .excerpt import log_lines, without_quoting
from .history import HistoryEntry
from .lines import daemon_line, system_line, time_of_line
from .logfile import Hit, LogFile, TimeOf
from .record import Origin, Run
from .runs import BANNER, read_runs
from .starter_log import Kind, StarterEvent, event_of, is_complaint

_HOUR = 3600
LONGEST_JOB = 14 * 24 * _HOUR
_SLOT = re.compile(r"StarterLog\.([A-Za-z_]+[0-9][0-9_]*)(?:\.\w+)?")
_EXIT = b"Process exited"
_IN_SYSLOG = re.compile(rb"condor_starter\[")
_OTHER_EVENT_LOGS = re.compile(rb'"?EventTypeNumber"')
_TIMES = (
    time_of_line,
    job_log.time_of_event,
    events.audit_time,
    history.history_time,
    events.repair_time,
    events.signal_time,
)
_OF_A_JOB = (Kind.JOB, Kind.STARTED, Kind.EXITED)
_OF_ANY_DAEMON = (
    Kind.ROUTINE,
    Kind.QUOTE,
    Kind.VERSION,
    Kind.COMPLAINT,
    Kind.STOPPED,
    Kind.CRASHED,
    Kind.STARTER_EXITED,
)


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
        return cls(
            origin=run.origin,
            began=run.began,
            last_seen=run.last_seen,
            starter_pid=run.starter_pid,
            pid=run.pid,
            job=run.job,
            slot=run.slot,
            is_success=run.is_success,
            was_unlimited=run.started is not None and Kind.NO_LIMIT in run.marks,
        )


class Found(NamedTuple):
    runs: list[Run]
    sightings: list[Sighting]
    first: float | None
    """The time of the log's first line."""
    is_rotated: bool = False

    def add(self, other: Found) -> None:
        self.runs.extend(other.runs)
        self.sightings.extend(other.sightings)


class _Dated(NamedTuple):
    first: float
    file: LogFile


def is_mailed(file: LogFile, copied: bool) -> bool:
    return copied and may_be_mail(file)


def _starts_a_log_line(text: str) -> bool:
    return any(time_of(text, 0) is not None for time_of in _TIMES)


@lru_cache(maxsize=16)
def _lines_of_mail(raw: bytes) -> Sequence[str]:
    lines = []
    for text in contents_of(raw).texts:
        lines += log_lines(text, _starts_a_log_line)
    return lines


def mailed_lines(file: LogFile) -> Sequence[str]:
    return _lines_of_mail(b"".join(file.blocks()))


def first_time(file: LogFile, time_of: TimeOf, mailed: bool) -> float | None:
    if not mailed:
        return file.time_at(0, time_of)
    for text in mailed_lines(file):
        if moment := time_of(text, file.modified):
            return moment
    return None


def _start_of_log(dated: Sequence[_Dated]) -> float | None:
    return dated[0].first if dated else None


def _slot_of(log: str) -> str | None:
    match = _SLOT.fullmatch(log)
    return match[1] if match else None


def _without_blanks(runs: Iterable[Run]) -> Iterator[Run]:
    return (run for run in runs if not run.is_blank)


def _events(texts: Iterable[str], written_by: float) -> Iterator[StarterEvent]:
    """A line without a time goes on from the one before. It can be a job's own text, so it is a complaint at most."""
    last = None
    for text in texts:
        line = daemon_line(names.STARTER, text, written_by)
        if line:
            event = event_of(line, text)
            last = line
            if event.kind is Kind.STARTER_EXITED:
                last = None
            yield event
        elif last and time_of_line(text, written_by) is None and is_complaint(text):
            yield StarterEvent(last.time, last.pid, Kind.COMPLAINT, text, text)


def _in_syslog(texts: Iterable[str], written_by: float) -> Iterator[StarterEvent]:
    for text in texts:
        line = system_line(text, written_by)
        if line and line.writer == names.STARTER:
            yield event_of(Line(line.time, line.pid, line.message), text)


def _of_a_starter(found: Sequence[StarterEvent]) -> Sequence[StarterEvent]:
    """A mail mixes logs. The other daemons' lines show no pid, and have failures of their own."""
    shows_pids = any(event.pid for event in found)
    if not shows_pids and any(event.kind in _OF_A_JOB for event in found):
        return found
    return [event for event in found if event.pid or event.kind not in _OF_ANY_DAEMON]


def _until_past(last: Hit, found: Iterable[StarterEvent]) -> Iterator[StarterEvent]:
    """Up to the slot's next starter after that line. One that is slow to go can log for a while beside the next."""
    passed = None
    alive: set[int | None] = set()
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


def _banner_before(file: LogFile, offset: int) -> int:
    """A compressed file cannot be read backwards, so it is read from its start."""
    if file.codec:
        return 0
    return file.last_before(offset, BANNER)


def _events_from(first: Hit, files: Sequence[LogFile], index: int) -> Iterator[StarterEvent]:
    """From the banner before that hit in files[index]. The banner can be in the file before."""
    start = _banner_before(files[index], first.offset)
    if start == 0 and index > 0:
        index -= 1
        start = _banner_before(files[index], files[index].size)
    for file in files[index:]:
        yield from _events(file.all_lines(start), file.modified)
        start = 0


class RunReader:
    def __init__(self, search: Search, copied: bool, records: Mapping[tuple[str, int], HistoryEntry]) -> None:
        self._search = search
        self._copied = copied
        self._records = records

    def _correct_by_history(self, run: Run) -> None:
        for pid in (run.pid, *run.sshd_pids):
            if run.job and pid and (run.job, pid) in self._records:
                history.correct(run, self._records[run.job, pid])

    def _found(self, runs: Iterable[Run], first: float | None, is_rotated: bool = False) -> Found:
        search = self._search
        found = Found([], [], first, is_rotated)
        for number, run in enumerate(runs):
            self._correct_by_history(run)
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
        needle = f" {search.job}"
        if "." not in needle:  # It is a cluster's number.
            needle += "."
        return list(file.hits(needle.encode()))

    def _may_hold_job(self, file: LogFile) -> bool:
        return self._search.job is None or is_mailed(file, self._copied) or bool(self._hits(file))

    def _lines_in_window(self, file: LogFile) -> Iterable[str]:
        if is_mailed(file, self._copied):
            return mailed_lines(file)
        window_opens = file.offset_before(self._search.since, time_of_line)
        return file.all_lines(file.last_before(window_opens, BANNER))

    def _lines_with(self, telling: re.Pattern[bytes], file: LogFile) -> Iterable[str]:
        """At least those in which the pattern occurs."""
        if is_mailed(file, self._copied):
            return mailed_lines(file)
        return file.lines(telling)

    def _until_over(self, found: Iterable[StarterEvent]) -> Iterator[StarterEvent]:
        """A slot's run that began in the window is read to its end, however late that is."""
        for event in found:
            yield event
            if event.kind is Kind.BANNER and event.time > self._search.until + _HOUR:
                return

    def _in_order(self, files: Iterable[LogFile]) -> list[_Dated]:
        dated = []
        for file in files:
            first = first_time(file, time_of_line, is_mailed(file, self._copied))
            if first:
                dated.append(_Dated(first, file))
            elif any(block.strip(b"\0\n\r ") for block in file.blocks()):
                file.faults.append(f"no line of {file.path} has a time that can be read")
        return sorted(dated, key=lambda one: (one.first, one.file.modified))

    def _for_window(self, dated: Sequence[_Dated]) -> list[LogFile]:
        """A run can have begun in the file before the one in which the window opens."""
        earlier = [one.file for one in dated if one.first < self._search.since]
        later = [one.file for one in dated if one.first >= self._search.since]
        return earlier[-2:] + later

    def _lacks_a_stay(self, found: Found, slot: str | None) -> bool:
        """Whether the StartLog has the job in this slot more often than the search for its id has found it."""
        if not self._search.job or not slot:
            return False
        with_id = [run for run in found.runs if run.job]
        return len(with_id) < self._search.stays.get(slot, 0)

    def starter_log(self, log: str, files: Iterable[LogFile]) -> Found:
        name = basename(log)
        slot = _slot_of(name)
        dated = self._in_order(files)
        wanted = self._for_window(dated)
        first = _start_of_log(dated)
        is_rotated = len(dated) > 1
        found = self._found(self._runs_by_search(name, slot, wanted), first, is_rotated)
        if self._lacks_a_stay(found, slot):
            return self._found(self._runs_in_window(name, slot, wanted), first, is_rotated)
        return found

    def _events_in_window(self, files: Sequence[LogFile]) -> Iterator[StarterEvent]:
        for file in files:
            yield from _events(self._lines_in_window(file), file.modified)

    def _runs_in_window(self, name: str, slot: str | None, files: Sequence[LogFile]) -> Iterator[Run]:
        found = self._events_in_window(files)
        if slot:
            return read_runs(name, slot, self._until_over(found))
        # The startd's trials of the starter, for Java, Docker and Apptainer, log complaints and nothing else.
        return _without_blanks(read_runs(name, slot, found))

    def _runs_by_search(self, name: str, slot: str | None, files: Sequence[LogFile]) -> Iterable[Run]:
        """Parsing is slow, so a search for bytes finds the part of the log that is worth it."""
        is_about_all = self._search.job is None and self._search.exits_at is None
        if is_about_all or any(is_mailed(file, self._copied) for file in files):
            return self._runs_in_window(name, slot, files)
        hits_by_index = {}
        for index, file in enumerate(files):
            if hits := self._hits(file):
                hits_by_index[index] = hits
        if not hits_by_index:
            return ()
        if slot is None:
            return self._runs_in_window(name, slot, files)
        first_index = min(hits_by_index)
        first_hit = hits_by_index[first_index][0]
        last_hit = hits_by_index[max(hits_by_index)][-1]
        return read_runs(name, slot, _until_past(last_hit, _events_from(first_hit, files, first_index)))

    def shadow_log(self, files: Iterable[LogFile]) -> Found:
        dated = self._in_order(files)

        def job_events() -> Iterator[schedd_runs.JobEvent]:
            for _, file in dated:
                yield from shadow_log.shadow_events(self._lines_with(shadow_log.TELLING, file), file.modified)

        return self._found(schedd_runs.runs_in("ShadowLog", Origin.SHADOW_LOG, job_events()), _start_of_log(dated))

    def _in_shared_log(self, name: str, found: Iterator[StarterEvent]) -> Found:
        first = next(found, None)
        if first is None:
            return Found([], [], None)
        runs = read_runs(name, None, chain([first], found))
        return self._found(_without_blanks(runs), first.time)

    def journal(self, texts: Iterable[str]) -> Found:
        return self._in_shared_log("journal", _in_syslog(texts, 0))

    def syslog(self, files: Iterable[LogFile]) -> Found:
        recent = [file for file in files if self._copied or file.modified >= self._search.since - LONGEST_JOB]
        recent.sort(key=lambda file: file.time_at(0, time_of_line) or 0)

        def starter_events() -> Iterator[StarterEvent]:
            for file in recent:
                yield from _in_syslog(self._lines_with(_IN_SYSLOG, file), file.modified)

        return self._in_shared_log("syslog", starter_events())

    def _lines_of_event_log(self, file: LogFile) -> Iterator[str]:
        """An event has several lines, so those of a mail are not joined."""
        if not is_mailed(file, self._copied):
            yield from file.all_lines()
            return
        for text in contents_of(b"".join(file.blocks())).texts:
            yield from without_quoting(text)

    def _as_event_log(self, file: LogFile) -> Found:
        job_events = job_log.job_events(self._lines_of_event_log(file), file.modified)
        return self._found(schedd_runs.runs_in(basename(file.path), Origin.EVENT_LOG, job_events), None)

    def _as_starter_log(self, file: LogFile) -> Found:
        found: Iterable[StarterEvent] = self._events_in_window([file])
        if is_mailed(file, self._copied):
            found = _of_a_starter(list(found))
        return self._found(read_runs(basename(file.path), None, found), None)

    def excerpt(self, file: LogFile) -> Found:
        mailed = is_mailed(file, self._copied)
        first_line = first_time(file, time_of_line, mailed)
        first_event = first_time(file, job_log.time_of_event, mailed)
        if first_line is None and _OTHER_EVENT_LOGS.search(next(file.blocks(), b"")):
            file.faults.append(f"{file.path} is a job event log in XML or JSON, and only the text form can be read")
        found = Found([], [], first_line or first_event)
        if first_event:
            found.add(self._as_event_log(file))
        if first_line and self._may_hold_job(file):
            found.add(self._as_starter_log(file))
            found.add(self.shadow_log([file]))
        return found
