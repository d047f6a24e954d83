"""Reads runs and events out of the logs, and keeps track of how far back each source reaches."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from posixpath import basename
from typing import Generic, TypeVar

from ..base import names
from ..base.errors import UnreadableError
from ..base.text import listed
from ..model.node import Unknown
from ..system.clients import System
from . import events, history, start_log
from .diagnosis import Event
from .history import HistoryEntry
from .lines import time_of_line
from .logfile import LogFile, TimeOf
from .query import EVER
from .run_logs import LONGEST_JOB, Found, RunReader, Search, first_time, is_mailed, mailed_lines
from .sources import LogKind, Sources
from .start_log import SlotEvent, StartLog

Result = TypeVar("Result")
_HELPERS = 2
_STARTD_IN_SYSLOG = re.compile(rb"condor_startd\[")


@dataclass
class Source(Generic[Result]):
    """A kind of log whose lines are events on their own."""

    kind: LogKind
    title: str
    telling: re.Pattern[bytes]
    """Only lines with this are parsed."""
    time_of: TimeOf
    read: Callable[[Iterable[str], float], Iterable[Result]]


@dataclass
class Events(Generic[Result]):
    kept: list[Result]
    has_any: bool
    """Also of those that were not kept."""
    oldest_line: float | None


HISTORY = Source("history", "startd_history", history.TELLING, history.history_time, history.history_entries)
SYSLOG: Source[Event] = Source("system", "syslog", events.SYSTEM_TELLING, time_of_line, events.system_kills)
AUDIT: Source[Event] = Source("audit", "audit log", events.AUDIT_TELLING, events.audit_time, events.kills)
REPAIRS: Source[Event] = Source("repairs", "repair record", re.compile(b'"pids"'), events.repair_time, events.repairs)
_START_LOG = Source("startd", "StartLog", start_log.TELLING, time_of_line, start_log.slot_events)
_START_LOG_IN_SYSLOG = Source("system", "syslog", _STARTD_IN_SYSLOG, time_of_line, start_log.slot_events)


def _keep_all(event: object) -> bool:
    return True


def _earliest(times: Iterable[float | None]) -> float | None:
    return min((time for time in times if time), default=None)


def _covered_from(logs: Sequence[Found]) -> float | None:
    """A log that was never rotated is whole, however late it begins."""
    rotated = [found.first for found in logs if found.first and found.is_rotated]
    if rotated:
        return max(rotated)
    return _earliest(found.first for found in logs)


class Archive:
    """Every file is read in a helper, since logs can be on a file system that hangs."""

    def __init__(self, sources: Sources, system: System, copied: bool) -> None:
        self._sources = sources
        self._system = system
        self._copied = copied
        self._faults: list[str] = []
        self._history: list[HistoryEntry] | None = None
        self.unit = sources.unit
        self.unknowns = [Unknown("logs", problem) for problem in sources.problems]
        self.reach: dict[str, float | None] = {HISTORY.title: None, "StarterLog": None}
        """By source, its oldest line. For the StarterLogs, the time from which all slots are covered."""

    def _open(self, path: str) -> LogFile:
        return LogFile.at(self._system.files, path, self._faults, self._sources.day_first)

    def _open_all(self, paths: Iterable[str]) -> list[LogFile]:
        return [self._open(path) for path in paths]

    def _each(self, part: str, read: Callable[[str], Result], paths: Sequence[str]) -> list[Result]:
        """What could be read. The rest makes that part unknown."""

        def attempt(path: str) -> tuple[Result | None, list[str]]:
            self._faults.clear()
            try:
                return read(path), list(self._faults)
            except (OSError, UnreadableError) as error:
                return None, [str(error)]

        answers = self._system.deadline.each(part, attempt, paths, share=0.5, patience=1, helpers=_HELPERS)
        results = []
        errors = []
        for result, faults in answers.values():
            if result is not None:
                results.append(result)
            errors += faults
        late = [basename(path) for path in paths if path not in answers]
        if late:
            errors.append(f"the time was up before {listed(late)} had been read")
        if errors:
            self.unknowns.append(Unknown(part, listed(dict.fromkeys(errors), 3)))
        return results

    def _as_one(self, part: str, read: Callable[[list[LogFile]], Found], paths: Sequence[str]) -> list[Found]:
        """Reads a log and its rotations in one helper."""
        if not paths:
            return []
        return self._each(part, lambda _: read(self._open_all(paths)), [paths[0]])

    def _journal(self, since: float, until: float, *matches: str) -> Iterator[str]:
        window = [f"--since=@{max(0, since):.0f}"]
        if until < EVER:
            window.append(f"--until=@{until:.0f}")
        return self._system.systemd.journal(*window, *matches)

    def _in_journal(self, read: Callable[[], Result]) -> list[Result]:
        """One result, or none where there is no journal or it does not answer."""
        if not self._sources.journal:
            return []
        return self._each("journal", lambda _: read(), ["the journal"])

    def _daemon_in_journal(self, daemon: str, since: float) -> Iterator[str]:
        """Only root's lines, since any account can log under that name."""
        return self._journal(since - LONGEST_JOB, EVER, f"SYSLOG_IDENTIFIER={daemon}", "_UID=0")

    def _whole_history(self, since: float) -> list[HistoryEntry]:
        """It is read once, from the start of the window."""
        if self._history is None:
            self._history = self.events_in(HISTORY, since).kept
        return self._history

    def history(self, since: float) -> list[HistoryEntry]:
        return [entry for entry in self._whole_history(since) if entry.time >= since]

    def _starters_logs(self, reader: RunReader, since: float) -> list[Found]:
        sources = self._sources

        def read_slots_log(log: str) -> Found:
            return reader.starter_log(log, self._open_all(sources.starter[log]))

        logs = self._each("StarterLog", read_slots_log, list(sources.starter))
        logs += self._each("StarterLog", lambda path: reader.excerpt(self._open(path)), sources.excerpts)
        in_journal = self._in_journal(lambda: reader.journal(self._daemon_in_journal(names.STARTER, since)))
        # The journal has all that syslog has, and knows who wrote it.
        if not any(found.first for found in in_journal):
            logs += self._as_one("syslog", reader.syslog, sources.others.get("system", []))
        logs += in_journal
        self.reach["StarterLog"] = _covered_from(logs)
        return logs

    def _shadow_logs(self, reader: RunReader) -> list[Found]:
        paths = self._sources.others.get("shadow", [])
        logs = self._as_one("ShadowLog", reader.shadow_log, paths)
        if paths:
            self.reach["ShadowLog"] = _earliest(found.first for found in logs)
        return logs

    def runs(self, search: Search) -> Found:
        records = {(entry.job, entry.pid): entry for entry in self._whole_history(search.since) if entry.pid}
        reader = RunReader(search, self._copied, records)
        together = Found([], [], None)
        for found in self._starters_logs(reader, search.since) + self._shadow_logs(reader):
            together.add(found)
        return together

    def _lines_since(self, file: LogFile, source: Source[Result], since: float, mailed: bool) -> Iterable[str]:
        if since == EVER or (file.modified < since and not self._copied):
            return ()
        if mailed:
            return mailed_lines(file)
        return file.lines(source.telling, file.offset_before(since, source.time_of))

    def _events_of(
        self, path: str, source: Source[Result], since: float, keep: Callable[[Result], bool]
    ) -> Events[Result]:
        file = self._open(path)
        mailed = is_mailed(file, self._copied) and path not in self._sources.others.get("history", ())
        is_excerpt = path in self._sources.excerpts
        found: Events[Result] = Events([], has_any=False, oldest_line=None)
        for event in source.read(self._lines_since(file, source, since, mailed), file.modified):
            found.has_any = True
            if keep(event):
                found.kept.append(event)
        first = first_time(file, source.time_of, mailed)
        if first is None and file.size and source.kind == "startd" and not is_excerpt:
            file.faults.append(f"no line of {path} has a time that can be read")
        if found.has_any or not is_excerpt:
            found.oldest_line = first
        return found

    def events_in(
        self, source: Source[Result], since: float, keep: Callable[[Result], bool] = _keep_all
    ) -> Events[Result]:
        paths = self._sources.others.get(source.kind, []) + self._sources.excerpts
        read = partial(self._events_of, source=source, since=since, keep=keep)
        together: Events[Result] = Events([], has_any=False, oldest_line=self.reach.get(source.title))
        for found in self._each(source.title, read, paths):
            together.kept += found.kept
            together.has_any = together.has_any or found.has_any
            together.oldest_line = _earliest([together.oldest_line, found.oldest_line])
        self.reach[source.title] = together.oldest_line
        return together

    def start_log(self, since: float) -> StartLog:
        def read_journal() -> list[SlotEvent]:
            return list(start_log.slot_events(self._daemon_in_journal(names.STARTD, since), 0))

        found = self.events_in(_START_LOG, since - LONGEST_JOB).kept
        for in_journal in self._in_journal(read_journal):
            found += in_journal
        if not found or self._copied:
            found += self.events_in(_START_LOG_IN_SYSLOG, since - LONGEST_JOB).kept
        return StartLog(found)

    def account_names(self, uids: Sequence[int]) -> dict[int, str]:
        """Copied logs are of another machine's accounts."""
        if self._copied:
            return {0: "root"}
        accounts = self._system.users.look_up_all(uids, with_groups=False).values()
        return {account.uid: account.name for account in accounts if account}

    def journal_events(self, since: float, until: float, keep: Callable[[Event], bool]) -> list[Event]:
        def read() -> tuple[list[Event], float | None]:
            oldest_line = time_of_line(next(self._system.systemd.journal(), ""), 0)
            if since == EVER:
                return [], oldest_line
            writers = ("_TRANSPORT=kernel", "+", "_SYSTEMD_UNIT=systemd-oomd.service", "+", "_PID=1")
            lines = self._journal(since, until, *writers, f"UNIT={self.unit}")
            return [kill for kill in events.system_kills(lines, 0) if keep(kill)], oldest_line

        answers = self._in_journal(read)
        if not answers:
            self.reach["journal"] = None
            return []
        kept, self.reach["journal"] = answers[0]
        return kept
