"""Takes in each report of the folder that the state does not have yet. So a run that was killed loses nothing."""

from __future__ import annotations

import json
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, cast

from ...module_utils._engine.base.harmless import without_old_commands
from ...module_utils._engine.base.stored import REPORT_FORMAT
from .._model.parts import HostPart
from .database import writing
from .record import Recorder, Run, epoch

DATED = re.compile(r"report-([0-9]{8}T[0-9]{6}Z)-[a-z]+(?:-[0-9]+)?\.json")
_HOSTS_FOLLOW = b', "hosts": {\n'
_SMALL_REPORT = 8 << 20
_ABOUT_THE_POOL = ("outcomes", "pool", "progress")


def _by_line(file: IO[bytes]) -> Iterator[tuple[str, Any]]:
    for line in file:
        if line.startswith(b"}"):
            json.loads(b"{" + line[1:].lstrip(b", "))
            return
        yield from json.loads(b"{" + line.rstrip(b",\r\n") + b"}").items()
    raise ValueError("it is cut off")


def _header_and_hosts(file: IO[bytes]) -> tuple[dict[str, Any], Iterator[tuple[str, Any]]]:
    """Every release writes a host to a line, so one at a time is in memory. Any other layout is read whole."""
    first = file.readline()
    if first.endswith(_HOSTS_FOLLOW):
        return json.loads(first.removesuffix(_HOSTS_FOLLOW) + b"}"), _by_line(file)
    report = json.loads(first + file.read())
    return report, iter(report["hosts"].items())


def _record(database: sqlite3.Connection, path: Path) -> None:
    with path.open("rb") as file:
        header, hosts = _header_and_hosts(file)
        if header["format"] != REPORT_FORMAT:
            raise ValueError(f"it has format {header['format']!r}")
        size = path.stat().st_size
        run = Run(
            path.name,
            epoch(header["generated_at"]),
            header["playbook"],
            header["check_mode"],
            size,
            size < _SMALL_REPORT,
        )
        known = "SELECT 1 FROM runs WHERE (time, playbook, size) = (?, ?, ?)"
        if not DATED.fullmatch(path.name):
            copies = path.parent.glob(f"report-{re.sub('[-:]', '', header['generated_at'])}-*.json")
            if any(copies) or database.execute(known, (run.time, run.playbook, size)).fetchone():
                return
        recorder = Recorder(database, run)
        for name, host in hosts:
            recorder.add(name, cast(HostPart, host if "collection_version" in header else without_old_commands(host)))
        recorder.finish({part: header[part] for part in _ABOUT_THE_POOL if header.get(part) is not None})


def dated_reports(folder: Path) -> list[Path]:
    """Oldest first."""
    found = ((match[1], path) for path in folder.glob("report-*.json") if (match := DATED.fullmatch(path.name)))
    return [path for _, path in sorted(found, key=lambda pair: (pair[0], pair[1].stat().st_mtime_ns))]


def take_in(database: sqlite3.Connection, paths: list[Path]) -> list[str]:
    """Returns a line for each report that cannot be read."""
    complaints, taken = [], {name for (name,) in database.execute("SELECT name FROM reports")}
    for path in (path for path in paths if path.name not in taken):
        try:
            with writing(database):
                is_dated = DATED.fullmatch(path.name)
                if not is_dated or database.execute("INSERT OR IGNORE INTO reports VALUES (?)", (path.name,)).rowcount:
                    _record(database, path)
        except (OSError, ValueError, KeyError, TypeError, AttributeError, sqlite3.ProgrammingError) as error:
            complaints.append(f"{path.name} is not in the history, since it cannot be read as a report: {error}")
    return complaints
