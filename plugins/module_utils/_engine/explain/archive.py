"""Reads runs and events out of the logs, and keeps track of how far back each source reaches."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from ..condor_log import Line, parse_line
from ..deadline import SYSTEM_PATH, Deadline
from ..errors import UnreadableError
from ..model import Unknown
from ..text import decode, encode, listed
from . import runs, witnesses
from .causes import Event
from .excerpt import unquoted_lines
from .logfile import LogFile, TimeOf
from .query import EVER
from .runs import Run
from .sources import Sources
from .witnesses import Outcome

Result = TypeVar("Result")
_SMALL = 1 << 20
_SLOT = re.compile(r"StarterLog\.([A-Za-z_]+[0-9][0-9_]*)(?:\.\w+)?")
_JOURNAL = ("journalctl", "--quiet", "--no-pager", "--output=short-unix")


class _Kind(NamedTuple):
    title: str
    telling: re.Pattern[bytes]
    time_of: TimeOf
    events: Callable[[Iterable[str], float], Iterable[Event]]


_KINDS = {
    "startd": _Kind("StartLog", witnesses.STARTD_TELLING, witnesses.condor_time, witnesses.starter_ends),
    "history": _Kind("startd_history", witnesses.HISTORY_TELLING, witnesses.history_time, witnesses.outcomes),
    "system": _Kind("syslog", witnesses.SYSTEM_TELLING, witnesses.system_time, witnesses.memory_kills),
    "audit": _Kind("audit log", witnesses.AUDIT_TELLING, witnesses.audit_time, witnesses.kills),
    "repairs": _Kind("repair record", re.compile(b'"pids"'), witnesses.repair_time, witnesses.repairs),
}


def _is_dated(text: str) -> bool:
    return any(kind.time_of(text, 0) is not None for kind in _KINDS.values())


def _mailed_lines(file: LogFile) -> list[str]:
    return unquoted_lines(b"".join(file.blocks()), _is_dated)


def _parsed(file: LogFile, texts: Iterable[str]) -> Iterator[tuple[Line, str]]:
    return ((line, text) for text in texts if (line := parse_line(text, file.modified)))


def _journal(*arguments: str) -> Iterator[str]:
    with subprocess.Popen((*_JOURNAL, *arguments), env={"PATH": SYSTEM_PATH}, stdout=subprocess.PIPE) as journal:
        yield from (decode(raw).rstrip() for raw in journal.stdout or ())
    if journal.returncode != 0:
        raise UnreadableError(f"journalctl exited with {journal.returncode}")


class Archive:
    """Every file is read in a helper, since logs can be on a file system that hangs."""

    def __init__(self, sources: Sources, deadline: Deadline, copied: bool) -> None:
        self._sources, self._deadline, self._copied = sources, deadline, copied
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
        late = [os.path.basename(path) for path in paths if path not in answers]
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
        start = file.last_before(file.offset_before(since, witnesses.condor_time), runs.BANNER)
        for line, text in _parsed(file, file.lines(runs.TELLING, start)):
            if line.time > until + 3600:
                return
            yield line, text

    def _runs_of(
        self, log: str, job: str | None, since: float, until: float
    ) -> tuple[Iterable[Run], float | None, bool]:
        """The runs, the time of the log's first line, and whether it has been rotated."""
        files = map(LogFile.at, self._sources.starter.get(log, [log]))
        dated = [(first, file) for file in files if (first := self._first_time(file, witnesses.condor_time))]
        dated.sort(key=lambda pair: (pair[0], pair[1].modified))
        if not dated:
            return [], None, False
        # A run can have begun in the file before the one in which the window opens.
        earlier = sum(first < since for first, _ in dated)
        wanted = [file for first, file in dated[max(0, earlier - 2) :] if first <= until + 3600]
        if job and not any(self._is_mailed(file) or file.holds(f"job with ID: {job}".encode()) for file in wanted):
            wanted = []
        name = os.path.basename(log)
        slot = _SLOT.fullmatch(name)
        lines = (line for file in wanted for line in self._starter_lines(file, since, until))
        return runs.read_runs(name, slot[1] if slot else None, lines), dated[0][0], len(dated) > 1

    def runs(self, job: str | None, since: float, until: float, keep: Callable[[Run], bool]) -> list[Run]:
        history, _ = self.events("history", since, lambda _: True)
        outcomes = {(one.job, one.pid): one for one in history if isinstance(one, Outcome)}

        def corrected(run: Run) -> Run:
            outcome = outcomes.get((run.job or "", run.pid or 0))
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
        file = LogFile.at(path)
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

    def events(self, name: str, since: float, keep: Callable[[Event], bool]) -> tuple[list[Event], bool]:
        """Those that are kept, and whether there were any at all."""
        kind = _KINDS[name]
        paths = self._sources.others.get(name, []) + self._sources.excerpts
        files = self._each(kind.title, partial(self._events_of, kind=kind, since=since, keep=keep), paths)
        self.reach[kind.title] = min((first for _, first, _ in files if first), default=None)
        return [event for found, _, _ in files for event in found], any(seen for _, _, seen in files)

    def journal_events(self, since: float, until: float, keep: Callable[[Event], bool]) -> list[Event]:
        def read(_: str) -> tuple[list[Event], float | None]:
            oldest = witnesses.system_time(next(_journal(), ""), 0)
            if since == EVER:
                return [], oldest
            window = (f"--since=@{max(0, since):.0f}", f"--until=@{until:.0f}")
            lines = _journal(*window, "_TRANSPORT=kernel", "+", "_SYSTEMD_UNIT=systemd-oomd.service")
            return list(filter(keep, witnesses.memory_kills(lines, 0))), oldest

        answers = self._each("journal", read, ["the journal"]) if self._sources.journal else []
        self.reach["journal"] = answers[0][1] if answers else None
        return answers[0][0] if answers else []
