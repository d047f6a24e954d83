"""The repairs and the lost core-hours as CSV, for tickets and weekly reports."""

from __future__ import annotations

import csv
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from .._base.staged import replacing
from .._base.times import HOUR, iso
from .periods import by_period_and_account, period_of


def _as_text(cell: object) -> object:
    """A spreadsheet runs a cell that begins like a formula. Some also split a line at each semicolon."""
    if not isinstance(cell, str):
        return cell
    parts = []
    for part in cell.split(";"):
        if part.lstrip(' \t\r\n"').startswith(("=", "+", "-", "@")):
            parts.append(f"'{part}")
        else:
            parts.append(part)
    return ";".join(parts)


def _write(path: Path, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with replacing(path, "utf-8-sig") as file:  # Without the mark, Excel does not read UTF-8.
        writer = csv.writer(file)
        writer.writerow(headings)
        for row in rows:
            writer.writerow([_as_text(cell) for cell in row])


def _repair_rows(database: sqlite3.Connection, period: str) -> Iterator[Sequence[object]]:
    repairs = database.execute(
        "SELECT time, account, node, job, action, round(cpu_seconds / 3600.0, 2), summary, proof, made_by"
        " FROM repairs ORDER BY time, node"
    )
    for time, *cells in repairs:
        yield period_of(time, period), iso(time), *cells


def _account_rows(database: sqlite3.Connection, period: str) -> Iterator[Sequence[object]]:
    for (when, account), sums in by_period_and_account(database, period).items():
        yield when, account, round(sums.seconds / HOUR, 2), sums.repairs


def write_spreadsheets(database: sqlite3.Connection, folder: Path, period: str) -> None:
    headings = [period, "time", "account", "node", "job", "action", "core_hours", "summary", "proof", "made_by"]
    _write(folder / "repairs.csv", headings, _repair_rows(database, period))
    headings = [period, "account", "core_hours_lost", "repairs"]
    _write(folder / "accounts.csv", headings, _account_rows(database, period))
