"""Takes in each report of the folder that the state does not have yet. So a run that was killed loses nothing."""

from __future__ import annotations

import contextlib
import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path

from .._model.playbooks import playbook_named
from .._report import report_file
from .._report.dated import has_dated_copy
from .._report.earlier import LAST_REPORT, EarlierReport
from .._report.report_file import Report
from .database import epoch, writing
from .record import Recorder, Run

_SMALL_REPORT = 8 << 20
_ABOUT_THE_POOL = ("outcomes", "pool", "progress")
_UNREADABLE = (*report_file.UNREADABLE, sqlite3.ProgrammingError)


def _record(database: sqlite3.Connection, path: Path, report: Report) -> None:
    size = path.stat().st_size
    # No layout takes less than a quarter of ours, so most reports need no measuring.
    is_small = size < _SMALL_REPORT / 4 or report_file.is_smaller_than(report, _SMALL_REPORT)
    run = Run(
        report=path.name,
        time=epoch(report["generated_at"]),
        playbook=playbook_named(report["playbook"]),
        check_mode=report["check_mode"],
        size=size,
        keeps_jobs=is_small,
    )
    recorder = Recorder(database, run)
    for name, host in report_file.hosts_of(report):
        recorder.add(name, host)
    about_pool = {}
    for part in _ABOUT_THE_POOL:
        if report.get(part) is not None:
            about_pool[part] = report.get(part)
    recorder.finish(about_pool)


def reports_taken_in(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM reports")}


def _take_in_one(database: sqlite3.Connection, path: Path, report: Report | None) -> None:
    with writing(database):
        added = database.execute("INSERT OR IGNORE INTO reports VALUES (?)", (path.name,))
        if added.rowcount:  # Otherwise another run has just taken it in.
            _record(database, path, report or report_file.read(path))


def take_in(database: sqlite3.Connection, paths: Iterable[Path], in_memory: Mapping[Path, Report] = {}) -> list[str]:
    """Of dated reports. Returns a line for each that cannot be read."""
    complaints = []
    taken = reports_taken_in(database)
    for path in paths:
        if path.name in taken:
            continue
        try:
            _take_in_one(database, path, in_memory.get(path))
        except _UNREADABLE as error:
            complaints.append(f"{path.name} is not in the history, since it cannot be read as a report: {error}")
    return complaints


def take_in_last(database: sqlite3.Connection, folder: Path, last: EarlierReport) -> None:
    """Takes in report.json if it is all that is left of its run."""
    with contextlib.suppress(*_UNREADABLE), writing(database):
        time = epoch(last.generated_at)
        known = database.execute("SELECT 1 FROM runs WHERE time = ? AND playbook = ?", (time, last.playbook.name))
        if known.fetchone() or has_dated_copy(folder, time):
            return
        report = report_file.read(folder / LAST_REPORT)
        if report["generated_at"] == last.generated_at:  # Otherwise another run has just replaced it.
            _record(database, folder / LAST_REPORT, report)
