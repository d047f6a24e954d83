"""Reads the end of the startd's history."""

from __future__ import annotations

from posixpath import basename, dirname

from ..model.node import Config, EndedRun
from ..model.startd_history import ended_runs
from ..system.clients import System
from ..system.files import Files

_TAIL = 1 << 20
"""About 250 ads, or 20 of jobs with a large environment."""


def _read(files: Files, path: str) -> list[EndedRun]:
    """Just after a rotation, the rest is in the file before."""
    folder, runs, room = dirname(path), list[EndedRun](), _TAIL
    rotated = [f"{folder}/{name}" for name in files.names_in(folder) if name.startswith(f"{basename(path)}.2")]
    for name in filter(files.exists, [path, *rotated[-1:]]):
        with files.open(name) as file:
            start = file.seek(max(0, files.status(name).st_size - room))
            tail = file.read(room)
        runs[:0], room = ended_runs(tail, is_whole=start == 0), room - len(tail)
    return runs


def read_ended_runs(system: System, config: Config | None) -> tuple[EndedRun, ...]:
    path = config.get("STARTD_HISTORY").value if config else ""
    return tuple(system.deadline.call(path, lambda: _read(system.files, path), share=0.05)) if path else ()
