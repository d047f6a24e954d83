"""The repairs and the lost core-hours as CSV, for tickets and weekly reports."""

from __future__ import annotations

import csv
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timezone
from pathlib import Path

from .._base.staged import replacing

PERIODS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}


def _shown(moment: float, form: str) -> str:
    return datetime.fromtimestamp(moment, timezone.utc).strftime(form)


def _as_text(cell: object) -> object:
    """A spreadsheet runs a cell that begins like a formula. Some also split a line at each semicolon."""
    if not isinstance(cell, str):
        return cell
    return ";".join(
        f"'{part}" if part.lstrip(' \t\r\n"').startswith(tuple("=+-@")) else part for part in cell.split(";")
    )


def _write(path: Path, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with replacing(path, "utf-8-sig") as file:  # Without the mark, Excel does not read UTF-8.
        writer = csv.writer(file)
        writer.writerow(headings)
        writer.writerows(map(_as_text, row) for row in rows)


def write_spreadsheets(database: sqlite3.Connection, folder: Path, period: str) -> None:
    form = PERIODS[period]
    repairs = database.execute(
        "SELECT time, account, node, job, action, round(cpu_seconds / 3600.0, 2), summary, proof"
        " FROM repairs ORDER BY time, node"
    ).fetchall()
    _write(
        folder / "repairs.csv",
        (period, "time", "account", "node", "job", "action", "core_hours", "summary", "proof"),
        ((_shown(time, form), _shown(time, "%Y-%m-%dT%H:%M:%SZ"), *rest) for time, *rest in repairs),
    )
    counts = Counter((_shown(time, form), account or "") for time, account, *_ in repairs)
    lost: dict[tuple[str, str], float] = dict.fromkeys(counts, 0)
    for day, account, seconds in database.execute("SELECT * FROM losses"):
        key = (_shown(day, form), account)
        lost[key] = lost.get(key, 0) + seconds / 3600
    rows = ((*key, round(lost[key], 2), counts[key]) for key in sorted(lost))
    _write(folder / "accounts.csv", (period, "account", "core_hours_lost", "repairs"), rows)
