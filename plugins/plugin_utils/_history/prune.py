"""Removes old detail. The charts, the lost core-hours and the age of a standing finding stay."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from ...module_utils._engine.base.durations import seconds
from ...module_utils._engine.base.errors import RoostError
from .._report.dated import dated_reports, name_begins
from .database import DAY, writing
from .intake import reports_taken_in


def checked_age(given: object) -> float | None:
    """A bare 90 would be seconds, and would take nearly all."""
    if given is None:
        return None
    age = seconds("roost_prune_older_than", given)
    if age < DAY:
        raise RoostError(f"roost_prune_older_than must be at least a day, as in 90d, not {given!r}")
    return age


def prune(database: sqlite3.Connection, folder: Path, before: float) -> None:
    gone = "SELECT name FROM nodes WHERE tried_at BETWEEN 1 AND ?1"
    with writing(database):
        for table in ("runs", "repairs", "changes", "exits"):
            database.execute(f"DELETE FROM {table} WHERE time < ?", (before,))
        database.execute(f"DELETE FROM findings WHERE resolved_at < ?1 OR node IN ({gone})", (before,))
        database.execute(f"DELETE FROM nodes WHERE name IN ({gone})", (before,))
        standing = "SELECT node, key FROM findings WHERE resolved_at IS NULL"
        database.execute(f"DELETE FROM orphans WHERE seen_at < ? AND (node, key) NOT IN ({standing})", (before,))
    taken = reports_taken_in(database)
    first_kept = name_begins(before)
    for path in dated_reports(folder):
        if path.name in taken and path.name < first_kept:
            path.unlink(missing_ok=True)
