"""Opens pool.sqlite. Runs take turns, and each turn is kept whole or not at all."""

from __future__ import annotations

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.stored import HISTORY, HISTORY_FORMAT
from .database import value_of
from .migration import migrate
from .schema import TABLES

_WAIT_FOR_RUNS = 300
_WAIT_FOR_READERS = 2


def _format_of(database: sqlite3.Connection, path: object) -> int:
    found: int = value_of(database, "PRAGMA user_version")
    if not 0 <= found <= HISTORY_FORMAT:
        raise RoostError(
            f"{path} has format {found}, and this release writes format {HISTORY_FORMAT}. It is left as it is: "
            "upgrade the collection, or choose another roost_report_dir"
        )
    return found


@contextlib.contextmanager
def opened(folder: Path | None) -> Iterator[sqlite3.Connection]:
    """One turn, which changes nothing unless it is kept. Without a folder, the state is only in memory."""
    path = folder / HISTORY if folder else ":memory:"
    with contextlib.closing(sqlite3.connect(path, timeout=_WAIT_FOR_RUNS, isolation_level=None)) as database:
        database.execute("PRAGMA cache_spill = OFF")  # To write before the turn's end, it would wait for readers.
        database.execute("BEGIN IMMEDIATE")
        found = _format_of(database, path)
        if found == 0:
            for table in TABLES:
                database.execute(table)
        elif found == 1:
            migrate(database)
        if found != HISTORY_FORMAT:
            database.execute(f"PRAGMA user_version = {HISTORY_FORMAT}")
        yield database


def keep(database: sqlite3.Connection) -> None:
    """Ends the turn. It fails while another program reads the file, and the next run then catches up."""
    database.execute(f"PRAGMA busy_timeout = {_WAIT_FOR_READERS * 1000}")
    database.execute("COMMIT")


def refuse_newer(folder: Path) -> None:
    """A damaged one stops no run: the report says so afterwards."""
    if (folder / HISTORY).exists():
        with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(folder / HISTORY)) as database:
            _format_of(database, folder / HISTORY)
