"""Brings the pool's state up to date with the folder's reports, and writes what is made from it."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...module_utils._engine.base.stored import HISTORY
from .._base.staged import replacing
from .._history.database import opened, writing
from .._history.intake import dated_reports, take_in
from .._history.prune import prune
from .._history.record import epoch
from .._history.spreadsheets import write_spreadsheets
from .._model.parts import Header
from .._page.render import render_page


class HistoryOptions(NamedTuple):
    prune_age: float | None = None
    csv_period: str = "week"
    inventory: Sequence[str] = ()
    """The run's sources, for the commands on the page."""


def keep_last_report(folder: Path) -> None:
    """Before it is overwritten, since its dated copy may have been removed."""
    if (folder / "report.json").exists():
        with suppress(sqlite3.Error), opened(folder) as database:  # The update will meet the same error, and tell it.
            take_in(database, [*dated_reports(folder), folder / "report.json"])


def _write_page(
    database: sqlite3.Connection, folder: Path, header: Header, options: HistoryOptions, notices: list[str]
) -> None:
    with replacing(folder / "report.html") as file:
        file.write(render_page(database, header, options.inventory, notices))


def update_history(report: Path, header: Header, options: HistoryOptions, notices: list[str]) -> list[str]:
    """Returns what went wrong. The state can always be made anew from the reports, so that stops no run."""
    folder = report.parent
    try:
        with opened(folder) as database:
            complaints = take_in(database, dated_reports(folder))
            if options.prune_age:
                prune(database, folder, epoch(header["generated_at"]) - options.prune_age)
            with writing(database):  # Of two runs, the one that writes last has seen both.
                _write_page(database, folder, header, options, notices + complaints)
                write_spreadsheets(database, folder, options.csv_period)
        return complaints
    except sqlite3.Error as error:
        complaint = (
            f"The page shows only this run, because {folder / HISTORY} could not be updated: {error}. "
            "If it is damaged, move it away, and the next run makes it anew from the dated reports."
        )
    with opened(None) as database:
        take_in(database, [report])
        _write_page(database, folder, header, options, [*notices, complaint])
    return [complaint]
