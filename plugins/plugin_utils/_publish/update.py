"""Brings the pool's state up to date with the folder's reports, and writes what is made from it."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...module_utils._engine.base.stored import HISTORY
from .._base.staged import replacing
from .._history.database import epoch, opened, writing
from .._history.intake import take_in, take_in_last
from .._history.prune import prune
from .._history.spreadsheets import write_spreadsheets
from .._model.parts import Header
from .._page.render import render_page
from .._report.dated import dated_reports
from .._report.earlier import EarlierReport
from .._report.report_file import Report


class HistoryOptions(NamedTuple):
    prune_age: float | None = None
    csv_period: str = "week"
    inventory: Sequence[str] = ()
    """The run's sources, for the commands on the page."""


def keep_last_report(folder: Path, last: EarlierReport) -> None:
    """Before it is overwritten, since its dated copy may have been removed."""
    with suppress(sqlite3.Error), opened(folder) as database:  # The update will meet the same error, and tell it.
        take_in(database, dated_reports(folder))
        take_in_last(database, folder, last)


def _write_page(
    database: sqlite3.Connection, folder: Path, header: Header, options: HistoryOptions, notices: list[str]
) -> None:
    with replacing(folder / "report.html") as file:
        file.write(render_page(database, header, options.inventory, notices))


def update_history(dated: Path, report: Report, options: HistoryOptions, notices: list[str]) -> list[str]:
    """Returns what went wrong. The state can always be made anew from the reports, so that stops no run."""
    folder = dated.parent
    try:
        with opened(folder) as database:
            complaints = take_in(database, dated_reports(folder), in_memory={dated: report})
            if options.prune_age:
                prune(database, folder, epoch(report["generated_at"]) - options.prune_age)
            with writing(database):  # Of two runs, the one that writes last has seen both.
                _write_page(database, folder, report, options, notices + complaints)
                write_spreadsheets(database, folder, options.csv_period)
        return complaints
    except sqlite3.Error as error:
        complaint = (
            f"The page shows only this run, because {folder / HISTORY} could not be updated: {error}. "
            "If it is damaged, move it away, and the next run makes it anew from the dated reports."
        )
    with opened(None) as database:
        take_in(database, [dated], in_memory={dated: report})
        _write_page(database, folder, report, options, [*notices, complaint])
    return [complaint]
