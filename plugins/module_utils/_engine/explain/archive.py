"""Reads runs and events out of the logs, and keeps track of how far back each source reaches."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from posixpath import basename
from typing import NamedTuple, TypeVar

from ..base.errors import UnreadableError
from ..base.text import encode, listed
from ..model.condor_log import Line, parse_line
from ..model.node import Unknown
from ..system.clients import System
from . import events, runs
from .causes import Event
from .events import HistoryEntry
from .excerpt import unquoted_lines
from .logfile import LogFile, TimeOf
from .query import EVER
from .runs import Run
from .sources import Sources

Result = TypeVar("Result")
_SMALL = 1 << 20
_SLOT = re.compile(r"StarterLog\.([A-Za-z_]+[0-9][0-9_]*)(?:\.\w+)?")


class _Kind(NamedTuple):
    title: str
    telling: re.Pattern[bytes]
    time_of: TimeOf
    events: Callable[[Iterable[str], float], Iterable[Event]]


_KINDS = {
    "startd": _Kind("StartLog", events.STARTD_TELLING, events.condor_time, events.starter_ends),
    "history": _Kind("startd_history", events.HISTORY_TELLING, events.history_time, events.history_entries),
    "system": _Kind("syslog", events.SYSTEM_TELLING, events.system_time, events.memory_kills),
    "audit": _Kind("audit log", events.AUDIT_TELLING, events.audit_time, events.kills),
    "repairs": _Kind("repair record", re.compile(b'"pids"'), events.repair_time, events.repairs),
}


def _is_dated(text: str) -> bool:
    return any(kind.time_of(text, 0) is not None for kind in _KINDS.values())


def _mailed_lines(file: LogFile) -> list[str]:
    return unquoted_lines(b"".join(file.blocks()), _is_dated)


def _parsed(file: LogFile, texts: Iterable[str]) -> Iterator[tuple[Line, str]]:
    return ((line, text) for text in texts if (line := parse_line(text, file.modified)))


class Archive:
    """Every file is read in a helper, since logs can be on a file system that hangs."""

    def __init__(self, sources: Sources, system: System, copied: bool) -> None:
        self._sources, self._copied = sources, copied
        self._deadline, self._files, self._systemd = system.deadline, system.files, system.systemd
        self.unknowns: list[Unknown] = []
        self.reach: dict[str, float | None] = {}
        """By source, its oldest line. For the StarterLogs, the time from which all slots are covered."""

    def _each(self, part: str, read: Callable[[str], Result], paths: Sequence[str]) -> list[Result]:
        def attempt(path: str) -> tuple[Result | None, str | None]:
            try:
                return read(path), None
            except (OSError, UnreadableError) as error:
                return None, str(error)

        answers = self._deadline.each(part, attempt, paths, share=0.5, patience=1)
        errors = [error for _, error in answers.values() if error]
        late = [basename(path) for path in paths if path not in answers]
        errors += [f"the time was up before {listed(late)} had been read"] if late else []
        self.unknowns += [Unknown(part, listed(errors, 3))] if errors else []
        return [result for result, _ in answers.values() if result is not None]

    def _is_mailed(self, file: LogFile) -> bool:
        """A small copy may have been through a mail, whatever its name."""
        is_history = file.path in self._sources.others.get("history", ())
        return self._copied and file.size <= _SMALL and file.codec in (None, "utf-16") and not is_history

    def _first_time(self, file: LogFile, time_of: TimeOf) -> float | None:
        if not self._is_mailed(file):
            return file.time_at(0, time_of)
        return next(filter(None, (time_of(text, file.modified) for text in _mailed_lines(file))), None)

    def _starter_lines(self, file: LogFile, since: float, until: float) -> Iterator[tuple[Line, str]]:
        if self._is_mailed(file):
            telling = (text for text in _mailed_lines(file) if runs.TELLING.search(encode(text)))
            yield from _parsed(file, telling)
            return
        start = file.last_before(file.offset_before(since, events.condor_time), runs.BANNER)
        for line, text in _parsed(file, file.lines(runs.TELLING, start)):
            if line.time > until + 3600:
                return
            yield line, text

    def _runs_of(
        self, log: str, job: str | None, since: float, until: float
    ) -> tuple[Iterable[Run], float | None, bool]:
        """The runs, the time of the log's first line, and whether it has been rotated."""
        files = (LogFile.at(self._files, path) for path in self._sources.starter.get(log, [log]))
        dated = [(first, file) for file in files if (first := self._first_time(file, events.condor_time))]
        dated.sort(key=lambda pair: (pair[0], pair[1].modified))
        if not dated:
            return [], None, False
        # A run can have begun in the file before the one in which the window opens.
        earlier = sum(first < since for first, _ in dated)
        wanted = [file for first, file in dated[max(0, earlier - 2) :] if first <= until + 3600]
        if job and not any(self._is_mailed(file) or file.holds(f"job with ID: {job}".encode()) for file in wanted):
            wanted = []
        name = basename(log)
        slot = _SLOT.fullmatch(name)
        lines = (line for file in wanted for line in self._starter_lines(file, since, until))
        return runs.read_runs(name, slot[1] if slot else None, lines), dated[0][0], len(dated) > 1

    def runs(self, job: str | None, since: float, until: float, keep: Callable[[Run], bool]) -> list[Run]:
        history, _ = self.events_in("history", since, lambda _: True)
        history_entries = {(one.job, one.pid): one for one in history if isinstance(one, HistoryEntry)}

        def corrected(run: Run) -> Run:
            outcome = history_entries.get((run.job or "", run.pid or 0))
            if outcome:
                run.correct_exit(outcome.signal, outcome.code, outcome.line)
            return run

        def read(log: str) -> tuple[list[Run], float | None, bool]:
            found, first, is_rotated = self._runs_of(log, job, since, until)
            return list(filter(keep, map(corrected, found))), first, is_rotated

        logs = self._each("StarterLog", read, [*self._sources.starter, *self._sources.excerpts])
        firsts = [first for _, first, _ in logs if first]
        # A log that was never rotated is whole, however late it begins.
        rotated = [first for _, first, is_rotated in logs if first and is_rotated]
        self.reach["StarterLog"] = max(rotated) if rotated else min(firsts, default=None)
        return [run for found, _, _ in logs for run in found]

    def _events_of(
        self, path: str, kind: _Kind, since: float, keep: Callable[[Event], bool]
    ) -> tuple[list[Event], float | None, bool]:
        file = LogFile.at(self._files, path)
        if since == EVER or (file.modified < since and not self._copied):
            texts: Iterable[str] = ()
        elif self._is_mailed(file):
            texts = _mailed_lines(file)
        else:
            texts = file.lines(kind.telling, file.offset_before(since, kind.time_of))
        seen, kept = False, []
        for event in kind.events(texts, file.modified):
            seen = True
            kept += [event] if keep(event) else []
        return kept, self._first_time(file, kind.time_of), seen

    def events_in(self, name: str, since: float, keep: Callable[[Event], bool]) -> tuple[list[Event], bool]:
        """Those that are kept, and whether there were any at all."""
        kind = _KINDS[name]
        paths = self._sources.others.get(name, []) + self._sources.excerpts
        files = self._each(kind.title, partial(self._events_of, kind=kind, since=since, keep=keep), paths)
        self.reach[kind.title] = min((first for _, first, _ in files if first), default=None)
        return [event for found, _, _ in files for event in found], any(seen for _, _, seen in files)

    def journal_events(self, since: float, until: float, keep: Callable[[Event], bool]) -> list[Event]:
        def read(_: str) -> tuple[list[Event], float | None]:
            oldest = events.system_time(next(self._systemd.journal(), ""), 0)
            if since == EVER:
                return [], oldest
            window = (f"--since=@{max(0, since):.0f}", f"--until=@{until:.0f}")
            lines = self._systemd.journal(*window, "_TRANSPORT=kernel", "+", "_SYSTEMD_UNIT=systemd-oomd.service")
            return list(filter(keep, events.memory_kills(lines, 0))), oldest

        answers = self._each("journal", read, ["the journal"]) if self._sources.journal else []
        self.reach["journal"] = answers[0][1] if answers else None
        return answers[0][0] if answers else []
