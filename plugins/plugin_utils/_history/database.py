"""Rows into and out of pool.sqlite."""

from __future__ import annotations

import contextlib
import json
import sqlite3
import zlib
from collections.abc import Iterator
from typing import Any, Literal

Row = dict[str, Any]
"""By column."""
DAMAGE = (sqlite3.Error, zlib.error)
"""What a state that cannot be used raises."""


def as_text(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def packed(value: object) -> bytes:
    return zlib.compress(as_text(value).encode(), 1)


def unpacked(blob: bytes | None) -> Any:
    if not blob:
        return None
    return json.loads(zlib.decompress(blob))


def rows(database: sqlite3.Connection, query: str, *values: object) -> list[Row]:
    found = database.execute(query, values)
    names = [column[0] for column in found.description]
    return [dict(zip(names, row)) for row in found]


def value_of(database: sqlite3.Connection, query: str, *values: object) -> Any:
    """The first column of the first row, or None."""
    row = database.execute(query, values).fetchone()
    return row[0] if row else None


def put(
    database: sqlite3.Connection, table: str, if_present: Literal["REPLACE", "IGNORE"] = "REPLACE", /, **row: object
) -> bool:
    """Whether the row was written."""
    marks = ", ".join("?" * len(row))
    query = f"INSERT OR {if_present} INTO {table} ({', '.join(row)}) VALUES ({marks})"
    return database.execute(query, tuple(row.values())).rowcount > 0


@contextlib.contextmanager
def all_or_nothing(database: sqlite3.Connection) -> Iterator[None]:
    """Within a run's turn."""
    database.execute("SAVEPOINT part")
    try:
        yield
    except BaseException:
        if database.in_transaction:  # After a full disk, SQLite has taken back the whole turn.
            database.execute("ROLLBACK TO part")
        raise
    finally:
        if database.in_transaction:
            database.execute("RELEASE part")
