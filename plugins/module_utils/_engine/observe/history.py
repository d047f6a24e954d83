"""Reads the end of the startd's history, and of our own record of repairs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from posixpath import basename, dirname

from ..base.stored import REPAIRS
from ..base.text import decode
from ..model.node import Config, EndedRun
from ..model.startd_history import ended_runs
from ..system.clients import System
from ..system.files import Files

_TAIL = 1 << 20
"""About 250 ads, or 20 of jobs with a large environment."""
_TAIL_FOR_ACCOUNTS = 4 << 20
_MOST_ACCOUNTS = 100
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


def read_ended_runs(system: System, config: Config | None) -> tuple[EndedRun, ...]:
    path = config.get("STARTD_HISTORY").value if config else ""
    return tuple(system.deadline.call(path, lambda: _read(system.files, path), share=0.05)) if path else ()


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
