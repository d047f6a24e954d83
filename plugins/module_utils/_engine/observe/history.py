"""Reads the end of the startd's history, and of our own record of repairs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from posixpath import basename, dirname
from typing import NamedTuple

from ..base.stored import REPAIRS
from ..base.text import decode
from ..model.condor_log import BEFORE_THE_START, Line, parse_line, starters_stopped_first
from ..model.judge import total
from ..model.node import Config, EndedRun
from ..model.startd_history import NOT_STARTED, ended_runs, tallies
from ..system.clients import System
from ..system.files import Files

TAIL = 1 << 20
"""About 250 ads, or 20 of jobs with a large environment."""
_SAMPLES, _SAMPLE = 4, 1 << 17
_TAIL_FOR_ACCOUNTS = 4 << 20
_TAIL_OF_A_LOG = 1 << 18
_MOST_ACCOUNTS = 100
_SLOW_START = 20
_OWNER = re.compile(rb'\nOwner = "([^"\n]{1,255})"')
_REPAIRED_USER = re.compile(rb'"user": "([^"\\ ]{1,255})"')


class _Part(NamedTuple):
    data: bytes
    begins_its_file: bool


class _RotatedFile:
    """A file and its rotations, as one stream of bytes."""

    def __init__(self, files: Files, path: str) -> None:
        folder = dirname(path)
        paths = [f"{folder}/{name}" for name in files.names_in(folder) if name.startswith(f"{basename(path)}.2")]
        self._files = files
        self._sizes = {one: files.status(one).st_size for one in [*paths, path] if files.exists(one)}
        self.size = sum(self._sizes.values())

    def parts(self, start: int, length: int) -> Iterator[_Part]:
        """One for each file that has some of those bytes, the oldest first."""
        for path, size in self._sizes.items():
            if start >= size:
                start -= size
            elif length > 0:
                with self._files.open(path) as file:
                    file.seek(start)
                    data = file.read(length)
                yield _Part(data, start == 0)
                length -= len(data)
                start = 0

    def tail(self, length: int) -> Iterator[_Part]:
        return self.parts(max(0, self.size - length), length)


def _runs_in(history: _RotatedFile, start: int, length: int) -> list[EndedRun]:
    runs: list[EndedRun] = []
    for part in history.parts(start, length):
        runs += ended_runs(part.data, part.begins_its_file, follows_gap=start > 0 and not runs)
    return runs


def _samples_before(history: _RotatedFile, end: int) -> list[EndedRun]:
    """From evenly spaced places, beginning with the oldest."""
    step = max(_SAMPLE, end // _SAMPLES)
    runs = []
    for start in range(0, end, step)[:_SAMPLES]:
        runs += _runs_in(history, start, min(_SAMPLE, end - start))
    return runs


def _read(files: Files, path: str, room: int) -> list[EndedRun]:
    """A node that swallows jobs fills the tail within minutes. Samples of the rest then show how jobs used to fare."""
    history = _RotatedFile(files, path)
    start = max(0, history.size - room)
    runs = _runs_in(history, start, room)
    tally = total(tallies(runs).values())
    if tally.failed * 3 > tally.runs:
        return _samples_before(history, start) + runs
    return runs


def starter_at(run: EndedRun, starts: Sequence[float]) -> int | None:
    """Which of a slot's starters, given when each began, is that of the run."""
    for index, began in enumerate(starts):
        if -1 <= began - run.began <= _SLOW_START:
            return index
    return None


def log_lines(files: Files, path: str, wanted: re.Pattern[bytes], room: int) -> list[Line]:
    """The wanted lines of the end of a daemon's log."""
    if not files.exists(path):
        return []
    status = files.status(path)
    with files.open(path) as file:
        file.seek(max(0, status.st_size - room))
        tail = file.read(room)
    lines = []
    for raw in tail.split(b"\n"):
        if wanted.search(raw) and (line := parse_line(decode(raw), status.st_mtime)):
            lines.append(line)
    return lines


def slots_of(runs: Iterable[EndedRun]) -> list[str]:
    """Those that can be the suffix of a StarterLog."""
    return sorted(slot for slot in {run.slot for run in runs} if re.fullmatch(r"\w+", slot))


def _starters_in(files: Files, path: str) -> list[tuple[float, bool]]:
    if not files.exists(path):
        return []
    with files.open(path) as file:
        file.seek(max(0, files.status(path).st_size - _TAIL_OF_A_LOG))
        if b"Got SIG" not in file.read(_TAIL_OF_A_LOG):  # The usual case, and much quicker to see.
            return []
    return starters_stopped_first(log_lines(files, path, BEFORE_THE_START, _TAIL_OF_A_LOG))


def _was_stopped_first(run: EndedRun, starters: Sequence[tuple[float, bool]]) -> bool:
    index = starter_at(run, [began for began, _ in starters])
    return index is not None and starters[index][1]


def excuse_stopped_starts(system: System, starter_log: str, runs: list[EndedRun]) -> Iterator[EndedRun]:
    """Without vacate codes, a job that was removed during its input transfer has the record of a failed start."""
    slots = slots_of(run for run in runs if run.failure == NOT_STARTED)
    logs = system.deadline.each(
        "StarterLog", lambda slot: _starters_in(system.files, f"{starter_log}.{slot}"), slots, share=0.05, patience=1
    )
    for run in runs:
        if run.failure == NOT_STARTED and _was_stopped_first(run, logs.get(run.slot, ())):
            yield run._replace(failure=None, tells_nothing=True)
        else:
            yield run


def read_ended_runs(system: System, config: Config | None, room: int = TAIL) -> tuple[EndedRun, ...]:
    """In the order in which they ended."""
    if config is None or not config.get("STARTD_HISTORY").value:
        return ()
    path = config.get("STARTD_HISTORY").value
    runs = system.deadline.call(path, lambda: _read(system.files, path, room), share=0.05)
    return tuple(excuse_stopped_starts(system, config.get("STARTER_LOG").value, runs))


def read_past_job_accounts(system: System, config: Config | None) -> tuple[str, ...]:
    """The record of repairs keeps the account of a cgroup that a repair has removed."""
    sources = {REPAIRS: _REPAIRED_USER}
    if config and config.get("STARTD_HISTORY").value and not config.get("STARTER_ALLOW_RUNAS_OWNER").is_false:
        sources[config.get("STARTD_HISTORY").value] = _OWNER

    def read(path: str) -> list[str]:
        names: list[bytes] = []
        for part in _RotatedFile(system.files, path).tail(_TAIL_FOR_ACCOUNTS):
            names += sources[path].findall(b"\n" + part.data)
        latest_first = list(dict.fromkeys(reversed(names)))
        return [decode(name) for name in latest_first[:_MOST_ACCOUNTS]]

    accounts: list[str] = []
    for found in system.deadline.each("past accounts", read, list(sources), share=0.05, patience=1).values():
        accounts += found
    return tuple(dict.fromkeys(accounts))
