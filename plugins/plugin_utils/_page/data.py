"""What the page is given of the pool's state."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Sequence
from typing import TypedDict

from ...module_utils._engine.rules import unaudited
from ...module_utils._engine.rules.catalog import RULES
from .._history.database import DAY, Row, rows, unpacked
from .._model.playbooks import PLAYBOOKS
from .nodes import PageNode, nodes_and_commands

MOST_ROWS = 2000
"""Of each list over time. The state and the CSV have them all."""
_EVERY_RUN = 14 * DAY
"""The trend has each run of this time, and the last of each day before."""
_RUNS_SEARCHED = 50


class PoolData(TypedDict):
    nodes: list[PageNode]
    rules: dict[str, str]
    remedies: dict[str, list[list[str]]]
    runs: list[Row]
    repairs: list[Row]
    changes: list[Row]
    exits: list[Row]
    resolved: list[Row]
    trend: list[Row]
    lost_by_day: list[Row]
    lost_by_account: list[Row]
    explained: Row | None
    rollout: Row | None
    most_rows: int


def _newest(database: sqlite3.Connection, table: str, columns: str = "*") -> list[Row]:
    return rows(database, f"SELECT {columns} FROM {table} ORDER BY time DESC, rowid DESC LIMIT {MOST_ROWS}")


def _exits(database: sqlite3.Connection) -> list[Row]:
    exits = []
    for row in _newest(database, "exits"):
        exits.append({**json.loads(row["detail"]), "time": row["time"], "node": row["node"]})
    return exits


def _resolved(database: sqlite3.Connection) -> list[Row]:
    query = f"SELECT * FROM findings WHERE resolved_at NOTNULL ORDER BY resolved_at DESC LIMIT {MOST_ROWS}"
    return rows(database, query)


def _trend(database: sqlite3.Connection, now: int) -> list[Row]:
    last_of_day = f"SELECT max(time) FROM trend GROUP BY time / {DAY}"
    query = f"SELECT * FROM trend WHERE time > ? OR time IN ({last_of_day}) ORDER BY time"
    return rows(database, query, now - _EVERY_RUN)


def _lost_by_day(database: sqlite3.Connection) -> list[Row]:
    return rows(database, "SELECT day, sum(cpu_seconds) AS seconds FROM losses GROUP BY day ORDER BY day")


def _lost_by_account(database: sqlite3.Connection, now: int) -> list[Row]:
    sum_since = "sum(CASE WHEN day > ? THEN cpu_seconds ELSE 0 END)"
    query = (
        f"SELECT account, {sum_since} AS week, {sum_since} AS month, sum(cpu_seconds) AS ever"
        " FROM losses GROUP BY account ORDER BY month DESC, ever DESC"
    )
    return rows(database, query, now - 7 * DAY, now - 30 * DAY)


def _last_about_pool(database: sqlite3.Connection, playbooks: Sequence[str]) -> Row | None:
    """The outcomes of a window say more about the pool than those of one job that was asked about later."""
    marks = ", ".join("?" * len(playbooks))
    found = database.execute(
        f"SELECT time, pool FROM runs WHERE pool NOTNULL AND playbook IN ({marks})"
        f" ORDER BY time DESC, rowid DESC LIMIT {_RUNS_SEARCHED}",
        playbooks,
    )
    newest = None
    for time, blob in found.fetchall():
        about_pool: Row = {"time": time, **unpacked(blob)}
        is_about_one_job = bool(about_pool.get("pool", {}).get("runs"))
        if not is_about_one_job:
            return about_pool
        if newest is None:
            newest = about_pool
    return newest


def job_lists(database: sqlite3.Connection) -> dict[str, str]:
    return dict(database.execute("SELECT name, job_list FROM nodes WHERE job_list != ''"))


def pool_data(database: sqlite3.Connection, now: int) -> PoolData:
    nodes, commands = nodes_and_commands(database)
    explaining = [name for name, playbook in PLAYBOOKS.items() if playbook.explains]
    with_progress = [name for name, playbook in PLAYBOOKS.items() if playbook.shows_progress]
    return {
        "nodes": nodes,
        "rules": {rule.id: rule.cause for rule in (*RULES, *unaudited.RULES)},
        "remedies": commands,
        "runs": _newest(database, "runs", "time, playbook, check_mode, nodes, repairs, changes"),
        "repairs": _newest(database, "repairs"),
        "changes": _newest(database, "changes"),
        "exits": _exits(database),
        "resolved": _resolved(database),
        "trend": _trend(database, now),
        "lost_by_day": _lost_by_day(database),
        "lost_by_account": _lost_by_account(database, now),
        "explained": _last_about_pool(database, explaining),
        "rollout": _last_about_pool(database, with_progress),
        "most_rows": MOST_ROWS,
    }
