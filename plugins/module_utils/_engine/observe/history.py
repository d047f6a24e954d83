"""Reads the end of the startd's history, and of our own record of repairs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from posixpath import basename, dirname

from ..base.stored import REPAIRS
from ..base.text import decode
from ..model.condor_log import BEFORE_THE_START, parse_line, starters_stopped_first
from ..model.node import Config, EndedRun
from ..model.startd_history import NOT_STARTED, ended_runs
from ..system.clients import System
from ..system.files import Files

_TAIL = 1 << 20
"""About 250 ads, or 20 of jobs with a large environment."""
_TAIL_FOR_ACCOUNTS = 4 << 20
_TAIL_OF_A_LOG = 1 << 18
_MOST_ACCOUNTS = 100
_SLOW_START = 20
_OWNER = re.compile(rb'\nOwner = "([^"\n]{1,255})"')
_REPAIRED_USER = re.compile(rb'"user": "([^"\\ ]{1,255})"')


def _tails(files: Files, path: str, room: int) -> Iterator[tuple[bytes, bool]]:
    """The latest first, each with whether it is a whole file. Just after a rotation, the rest is in the file before."""
    folder = dirname(path)
    rotated = [f"{folder}/{name}" for name in files.names_in(folder) if name.startswith(f"{basename(path)}.2")]
    for name in filter(files.exists, [path, *rotated[-1:]]):
        with files.open(name) as file:
            start = file.seek(max(0, files.status(name).st_size - room))
            tail = file.read(room)
        room -= len(tail)
        yield tail, start == 0


def _read(files: Files, path: str) -> list[EndedRun]:
    runs: list[EndedRun] = []
    for tail, is_whole in _tails(files, path, _TAIL):
        runs[:0] = ended_runs(tail, is_whole)
    return runs


def _starters_in(files: Files, path: str) -> list[tuple[float, bool]]:
    tail, _ = next(_tails(files, path, _TAIL_OF_A_LOG), (b"", True))
    if b"Got SIG" not in tail:
        return []
    modified = files.status(path).st_mtime
    lines = (parse_line(decode(raw), modified) for raw in tail.split(b"\n") if BEFORE_THE_START.search(raw))
    return starters_stopped_first(filter(None, lines))


def _excuse_stopped_starts(system: System, starter_log: str, runs: list[EndedRun]) -> Iterator[EndedRun]:
    """Without vacate codes, a job that was removed during its input transfer has the record of a failed start."""
    slots = sorted({run.slot for run in runs if run.failure == NOT_STARTED and re.fullmatch(r"\w+", run.slot)})
    logs = system.deadline.each(
        "StarterLog", lambda slot: _starters_in(system.files, f"{starter_log}.{slot}"), slots, share=0.05, patience=1
    )
    for run in runs:
        its_own = (
            was_stopped for began, was_stopped in logs.get(run.slot, ()) if -1 <= began - run.began <= _SLOW_START
        )
        if run.failure == NOT_STARTED and next(its_own, False):
            yield run._replace(failure=None, tells_nothing=True)
        else:
            yield run


def read_ended_runs(system: System, config: Config | None) -> tuple[EndedRun, ...]:
    path = config.get("STARTD_HISTORY").value if config else ""
    if config is None or not path:
        return ()
    runs = system.deadline.call(path, lambda: _read(system.files, path), share=0.05)
    return tuple(_excuse_stopped_starts(system, config.get("STARTER_LOG").value, runs))


def read_past_job_accounts(system: System, config: Config | None) -> tuple[str, ...]:
    """The record of repairs keeps the account of a cgroup that a repair has removed."""
    sources = {REPAIRS: _REPAIRED_USER}
    if config and config.get("STARTD_HISTORY").value and not config.get("STARTER_ALLOW_RUNAS_OWNER").is_false:
        sources[config.get("STARTD_HISTORY").value] = _OWNER

    def read(path: str) -> list[str]:
        latest_first: dict[bytes, None] = {}
        for tail, _ in _tails(system.files, path, _TAIL_FOR_ACCOUNTS):
            latest_first.update(dict.fromkeys(reversed(sources[path].findall(b"\n" + tail))))
        return [decode(name) for name in latest_first][:_MOST_ACCOUNTS]

    found = system.deadline.each("past accounts", read, list(sources), share=0.05, patience=1)
    return tuple(dict.fromkeys(name for names in found.values() for name in names))
