"""The file pool.sqlite, which docs/architecture.md describes."""

from __future__ import annotations

import contextlib
import json
import sqlite3
import zlib
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.stored import HISTORY, HISTORY_FORMAT

Row = dict[str, Any]
"""By column. The columns have no types."""

DAY = 86400
_PATIENCE = 1800
"""Seconds to wait for another run, which may be taking in years of reports."""
_TABLES = (
    "reports (name TEXT PRIMARY KEY)",
    "runs (time, playbook, size, check_mode, nodes, repairs, changes, pool)",
    "nodes (name TEXT PRIMARY KEY, status, tried_at, problem, seen_at, report, result, job_list, jobs, explained)",
    "findings (node, key, rule, severity, since, resolved_at)",
    "repairs (time, node, key, action, account, job, cpu_seconds, summary, proof, UNIQUE (time, node, key, action))",
    "changes (time, node, playbook, change, UNIQUE (time, node, change))",
    "exits (time, node, job, cause, detail, UNIQUE (time, node, job))",
    "orphans (node, key, account, cpu_seconds, seen_at, PRIMARY KEY (node, key, account))",
    "losses (day, account, cpu_seconds, PRIMARY KEY (day, account))",
    "trend (time PRIMARY KEY, critical, warning, unseen)",
)
_INDEXES = ("standing ON findings (node) WHERE resolved_at IS NULL",)


def epoch(iso_time: str) -> int:
    """The state has its times as whole seconds."""
    return int(datetime.fromisoformat(iso_time.replace("Z", "+00:00")).timestamp())


def iso(time: float) -> str:
    return f"{datetime.fromtimestamp(time, timezone.utc):%Y-%m-%dT%H:%M:%SZ}"


def packed(value: object) -> bytes:
    return zlib.compress(json.dumps(value, separators=(",", ":")).encode(), 1)


def unpacked(blob: bytes | None) -> Any:
    if not blob:
        return None
    return json.loads(zlib.decompress(blob))


def rows(database: sqlite3.Connection, query: str, *values: object) -> list[Row]:
    found = database.execute(query, values)
    names = [column[0] for column in found.description]
    return [dict(zip(names, row)) for row in found]


@contextlib.contextmanager
def writing(database: sqlite3.Connection) -> Iterator[None]:
    """All or nothing, and one run at a time."""
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def _format_of(database: sqlite3.Connection, path: object) -> int:
    found: int = database.execute("PRAGMA user_version").fetchone()[0]
    if found not in (0, HISTORY_FORMAT):
        raise RoostError(
            f"{path} has format {found}, and this release writes format {HISTORY_FORMAT}. It is left as it is: "
            "upgrade the collection, or choose another roost_report_dir"
        )
    return found


def _create_tables(database: sqlite3.Connection) -> None:
    for table in _TABLES:
        database.execute(f"CREATE TABLE {table}")
    for index in _INDEXES:
        database.execute(f"CREATE INDEX {index}")
    database.execute(f"PRAGMA user_version = {HISTORY_FORMAT}")


@contextlib.contextmanager
def opened(folder: Path | None) -> Iterator[sqlite3.Connection]:
    """Without a folder, it is only in memory."""
    path = folder / HISTORY if folder else ":memory:"
    with contextlib.closing(sqlite3.connect(path, timeout=_PATIENCE, isolation_level=None)) as database:
        with writing(database):
            if not _format_of(database, path):
                _create_tables(database)
        yield database


def refuse_newer(folder: Path) -> None:
    """A damaged one stops no run: the report says so afterwards."""
    if (folder / HISTORY).exists():
        with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(folder / HISTORY)) as database:
            _format_of(database, folder / HISTORY)
