"""Takes in each report of the folder that the state does not have yet. So a run that was killed loses nothing."""

from __future__ import annotations

import contextlib
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from .._base.times import epoch
from .._report import report_file
from .._report.dated import dated_reports, has_dated_copy
from .._report.earlier import LAST_REPORT, EarlierReport
from .._report.order import Arrival
from .._report.report_file import Report
from .database import all_or_nothing, put, value_of
from .latest import pruned_before
from .record import Recorder

_SMALL_REPORT = 8 << 20
_UNREADABLE = (*report_file.UNREADABLE, sqlite3.ProgrammingError, sqlite3.InterfaceError, sqlite3.IntegrityError)


def _record(
    database: sqlite3.Connection, path: Path, report: Report, arrival: Arrival, name: str | None = None
) -> None:
    """Once for each run, under whichever name it comes. One with a name is of another folder, and is being merged."""
    run_id = report_file.identity(report)
    is_known = value_of(database, "SELECT 1 FROM reports WHERE run_id = ?", run_id)
    put(database, "reports", name=name or path.name, run_id=run_id)
    if is_known:
        return
    # No layout takes less than a quarter of ours, so most reports need no measuring.
    is_small = path.stat().st_size < _SMALL_REPORT / 4 or report_file.is_smaller_than(report, _SMALL_REPORT)
    recorder = Recorder(database, report, path.name, arrival, keeps_trees=is_small)
    for host_name, host in report_file.hosts_of(report):
        recorder.add(host_name, host)
    recorder.finish(adds_to_trend=name is None)


def reports_taken_in(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM reports")}


def _complaint(name: object, error: Exception) -> str:
    return f"{name} is not in the history, since it cannot be read as a report: {error}"


def take_in_own(database: sqlite3.Connection, path: Path, report: Report, arrival: Arrival) -> list[str]:
    """The report that this run has just stored."""
    try:
        with all_or_nothing(database):
            _record(database, path, report, arrival)
    except _UNREADABLE as error:
        return [_complaint(path.name, error)]
    return []


def take_in(database: sqlite3.Connection, paths: Iterable[Path], now: int) -> list[str]:
    """Of dated reports. Returns a line for each that cannot be read."""
    complaints = []
    taken = reports_taken_in(database)
    for path in paths:
        if path.name in taken:
            continue
        try:
            with all_or_nothing(database):
                _record(database, path, report_file.read(path), Arrival(now))
        except _UNREADABLE as error:
            complaints.append(_complaint(path.name, error))
    return complaints


def take_in_merged(database: sqlite3.Connection, paths: Iterable[Path], now: int) -> list[str]:
    """Each whole, since the merged report has only one result for each node. None that pruning may have taken."""
    horizon = pruned_before(database)
    complaints = []
    for path in paths:
        try:
            report = report_file.read(path)
            # The state of an earlier release knew its own folder's reports only by their names.
            is_known = value_of(database, "SELECT 1 FROM reports WHERE name = ? AND run_id ISNULL", path.name)
            if not is_known and epoch(report["generated_at"]) >= horizon:
                with all_or_nothing(database):
                    _record(database, path, report, Arrival(now), name=f"merged {report_file.identity(report)}")
        except _UNREADABLE as error:
            complaints.append(_complaint(path, error))
    return complaints


def _take_in_last(database: sqlite3.Connection, folder: Path, last: EarlierReport, now: int) -> None:
    """Takes in report.json if it is all that is left of its run."""
    with contextlib.suppress(*_UNREADABLE), all_or_nothing(database):
        time = epoch(last.generated_at)
        known = value_of(database, "SELECT 1 FROM runs WHERE time = ? AND playbook = ?", time, last.playbook.name)
        if not known and not has_dated_copy(folder, time):
            report = report_file.read(folder / LAST_REPORT)
            _record(database, folder / LAST_REPORT, report, Arrival(now))


def catch_up(database: sqlite3.Connection, folder: Path, last: EarlierReport | None, now: int) -> list[str]:
    """Returns a line for each report that cannot be read."""
    complaints = take_in(database, dated_reports(folder), now)
    if last:
        _take_in_last(database, folder, last, now)
    return complaints
