"""Reads runs and events out of the logs, and keeps track of how far back each source reaches."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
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
from .sources import Sources
from .start_log import StartLog

Result = TypeVar("Result")
_HELPERS = 2
_STARTD_IN_SYSLOG = re.compile(rb"condor_startd\[")


class Source(Generic[Result]):
    def __init__(
        self,
        name: str,
        title: str,
        telling: re.Pattern[bytes],
        time_of: TimeOf,
        read: Callable[[Iterable[str], float], Iterable[Result]],
    ) -> None:
        self.name, self.title, self.telling, self.time_of, self.read = name, title, telling, time_of, read


HISTORY = Source("history", "startd_history", history.TELLING, history.history_time, history.history_entries)
SYSLOG: Source[Event] = Source("system", "syslog", events.SYSTEM_TELLING, time_of_line, events.system_kills)
AUDIT: Source[Event] = Source("audit", "audit log", events.AUDIT_TELLING, events.audit_time, events.kills)
REPAIRS: Source[Event] = Source("repairs", "repair record", re.compile(b'"pids"'), events.repair_time, events.repairs)
_START_LOG = Source("startd", "StartLog", start_log.TELLING, time_of_line, start_log.slot_events)
_START_LOG_IN_SYSLOG = Source("system", "syslog", _STARTD_IN_SYSLOG, time_of_line, start_log.slot_events)


class Archive:
    """Every file is read in a helper, since logs can be on a file system that hangs."""

    def __init__(self, sources: Sources, system: System, copied: bool) -> None:
        self._sources, self._copied, self.unit = sources, copied, sources.unit
        self._deadline, self._files, self._systemd = system.deadline, system.files, system.systemd
        self._faults: list[str] = []
        self._history: list[HistoryEntry] | None = None
        self.unknowns = [Unknown("logs", f"{path} is not a file that can be read") for path in sources.unreadable]
        self.reach: dict[str, float | None] = dict.fromkeys((HISTORY.title, "StarterLog"))
        """By source, its oldest line. For the StarterLogs, the time from which all slots are covered."""

    def _open(self, path: str) -> LogFile:
        return LogFile.at(self._files, path, self._faults, self._sources.day_first)

    def _each(self, part: str, read: Callable[[str], Result], paths: Sequence[str]) -> list[Result]:
        def attempt(path: str) -> tuple[Result | None, list[str]]:
            self._faults.clear()
            try:
                return read(path), list(self._faults)
            except (OSError, UnreadableError) as error:
                return None, [str(error)]

        answers = self._deadline.each(part, attempt, paths, share=0.5, patience=1, helpers=_HELPERS)
        errors = list(dict.fromkeys(error for _, faults in answers.values() for error in faults))
        late = [basename(path) for path in paths if path not in answers]
        errors += [f"the time was up before {listed(late)} had been read"] if late else []
        self.unknowns += [Unknown(part, listed(errors, 3))] if errors else []
        return [result for result, _ in answers.values() if result is not None]

    def _journal(self, since: float, until: float, *matches: str) -> Iterator[str]:
        last = [f"--until=@{until:.0f}"] if until < EVER else []
        return self._systemd.journal(f"--since=@{max(0, since):.0f}", *last, *matches)

    def _in_journal(self, read: Callable[[], Result]) -> list[Result]:
        return self._each("journal", lambda _: read(), ["the journal"]) if self._sources.journal else []

    def _daemon_in_journal(self, daemon: str, since: float) -> Iterator[str]:
        """Any account can log under that name."""
        return self._journal(since - LONGEST_JOB, EVER, f"SYSLOG_IDENTIFIER={daemon}", "_UID=0")

    def history(self, since: float) -> list[HistoryEntry]:
        """It is read once, from the start of the window."""
        if self._history is None:
            self._history, _ = self.events_in(HISTORY, since, lambda _: True)
        return [entry for entry in self._history if entry.time >= since]

    def _shadow_logs(self, reader: RunReader) -> list[Found]:
        paths = self._sources.others.get("shadow", [])
        logs = self._each("ShadowLog", lambda _: reader.shadow_log(map(self._open, paths)), paths[:1])
        if paths:
            self.reach["ShadowLog"] = next((found.first for found in logs), None)
        return logs

    def runs(self, search: Search) -> Found:
        self.history(search.since)
        records = {(one.job, one.pid): one for one in self._history or () if one.pid}
        reader, sources = RunReader(search, self._copied, records), self._sources
        logs = self._each(
            "StarterLog", lambda log: reader.starter_log(log, map(self._open, sources.starter[log])), [*sources.starter]
        )
        logs += self._each("StarterLog", lambda path: reader.excerpt(self._open(path)), sources.excerpts)
        # The journal has all that syslog has, and knows who wrote it.
        in_journal = self._in_journal(lambda: reader.journal(self._daemon_in_journal(names.STARTER, search.since)))
        syslogs = [] if any(found.first for found in in_journal) else sources.others.get("system", [])
        logs += self._each("syslog", lambda _: reader.syslog(map(self._open, syslogs)), syslogs[:1]) + in_journal
        # A log that was never rotated is whole, however late it begins.
        firsts = [found.first for found in logs if found.first]
        rotated = [found.first for found in logs if found.first and found.is_rotated]
        self.reach["StarterLog"] = max(rotated) if rotated else min(firsts, default=None)
        logs += self._shadow_logs(reader)
        return Found(
            [run for found in logs for run in found.runs], [one for found in logs for one in found.sightings], None
        )

    def _events_of(
        self, path: str, source: Source[Result], since: float, keep: Callable[[Result], bool]
    ) -> tuple[list[Result], float | None, bool]:
        file = self._open(path)
        mailed = is_mailed(file, self._copied) and path not in self._sources.others.get("history", ())
        if since == EVER or (file.modified < since and not self._copied):
            texts: Iterable[str] = ()
        else:
            texts = (
                mailed_lines(file) if mailed else file.lines(source.telling, file.offset_before(since, source.time_of))
            )
        seen, kept = False, []
        for event in source.read(texts, file.modified):
            seen = True
            kept += [event] if keep(event) else []
        first = first_time(file, source.time_of, mailed)
        if first is None and file.size and source.name == "startd" and path not in self._sources.excerpts:
            file.faults.append(f"no line of {path} has a time that can be read")
        return kept, first if seen or path not in self._sources.excerpts else None, seen

    def events_in(
        self, source: Source[Result], since: float, keep: Callable[[Result], bool]
    ) -> tuple[list[Result], bool]:
        """Those that are kept, and whether there were any at all."""
        paths = self._sources.others.get(source.name, []) + self._sources.excerpts
        files = self._each(source.title, partial(self._events_of, source=source, since=since, keep=keep), paths)
        firsts = (self.reach.get(source.title), *(first for _, first, _ in files))
        self.reach[source.title] = min(filter(None, firsts), default=None)
        return [event for found, _, _ in files for event in found], any(seen for _, _, seen in files)

    def start_log(self, since: float) -> StartLog:
        found, _ = self.events_in(_START_LOG, since - LONGEST_JOB, lambda _: True)
        told = self._in_journal(lambda: list(start_log.slot_events(self._daemon_in_journal(names.STARTD, since), 0)))
        found += [event for some in told for event in some]
        if not found or self._copied:
            found += self.events_in(_START_LOG_IN_SYSLOG, since - LONGEST_JOB, lambda _: True)[0]
        return StartLog(found)

    def journal_events(self, since: float, until: float, keep: Callable[[Event], bool]) -> list[Event]:
        def read() -> tuple[list[Event], float | None]:
            oldest = time_of_line(next(self._systemd.journal(), ""), 0)
            writers = ("_TRANSPORT=kernel", "+", "_SYSTEMD_UNIT=systemd-oomd.service", "+", "_PID=1")
            lines = () if since == EVER else self._journal(since, until, *writers, f"UNIT={self.unit}")
            return list(filter(keep, events.system_kills(lines, 0))), oldest

        answers = self._in_journal(read)
        self.reach["journal"] = answers[0][1] if answers else None
        return answers[0][0] if answers else []
