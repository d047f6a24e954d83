"""What the page is given of the pool's state."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._engine.rules import unaudited
from ...module_utils._engine.rules.catalog import RULES
from .._history.database import DAY, unpacked
from .remedies import commands_for

MOST_ROWS = 2000
"""Of each list over time. The state and the CSV have them all."""
_TREES_BUDGET = 1 << 20
_LARGE_POOL, _BRIEF = 500, 5
_EVERY_RUN = 14 * DAY


def _rows(database: sqlite3.Connection, query: str, *values: object) -> list[dict[str, Any]]:
    found = database.execute(query, values)
    names = [column[0] for column in found.description]
    return [dict(zip(names, row)) for row in found]


def _shorten(result: Mapping[str, Any]) -> None:
    for one in (
        *(finding["evidence"] for finding in result["findings"]),
        *result.get("repairs", ()),
        *result.get("spared", ()),
    ):
        del one.get("processes", [])[_BRIEF:]


def _nodes(database: sqlite3.Connection) -> Iterator[dict[str, Any]]:
    """The newest results get their jobs' process trees, until the page has enough of them."""
    standing = database.execute("SELECT node, key, since FROM findings WHERE resolved_at IS NULL")
    since, budget = {(node, key): time for node, key, time in standing}, _TREES_BUDGET
    columns = "name, status, tried_at, problem, seen_at, report, result, jobs, explained"
    nodes = _rows(database, f"SELECT {columns} FROM nodes ORDER BY seen_at DESC, name")
    for node in nodes:
        budget -= len(node["jobs"] or b"")
        result = unpacked(node["result"]) or {"findings": [], "unknowns": []}
        if len(nodes) > _LARGE_POOL and not node["jobs"]:
            _shorten(result)
        for finding in result["findings"]:
            finding["since"] = since.get((node["name"], finding["key"]))
        jobs, explained = unpacked(node["jobs"]) if budget > 0 else None, unpacked(node["explained"])
        yield {
            **node,
            "status": node["status"] or explained["status"],
            "result": result,
            "jobs": jobs,
            "explained": explained,
        }


def _last_about_pool(database: sqlite3.Connection, *playbooks: str) -> dict[str, Any] | None:
    """The outcomes of a window say more about the pool than those of one job that was asked about later."""
    marks = ", ".join("?" * len(playbooks))
    found = database.execute(
        f"SELECT time, pool FROM runs WHERE pool NOTNULL AND playbook IN ({marks})"
        " ORDER BY time DESC, rowid DESC LIMIT 50",
        playbooks,
    )
    recent = [{"time": time, **unpacked(blob)} for time, blob in found]
    return next((one for one in recent if not one.get("pool", {}).get("runs")), next(iter(recent), None))


def job_lists(database: sqlite3.Connection) -> dict[str, str]:
    return dict(database.execute("SELECT name, job_list FROM nodes WHERE job_list != ''"))


def pool_data(database: sqlite3.Connection, now: int) -> dict[str, Any]:
    def newest(columns: str, table: str) -> list[dict[str, Any]]:
        return _rows(database, f"SELECT {columns} FROM {table} ORDER BY time DESC, rowid DESC LIMIT {MOST_ROWS}")

    nodes = sorted(_nodes(database), key=lambda node: node["name"])
    by_remedy = {finding["remedy"]: finding for node in nodes for finding in node["result"]["findings"]}
    last_of_day = f"SELECT max(time) FROM trend GROUP BY time / {DAY}"
    return {
        "nodes": nodes,
        "rules": {rule.id: rule.cause for rule in (*RULES, *unaudited.RULES)},
        "remedies": {remedy: commands_for(finding) for remedy, finding in by_remedy.items()},
        "runs": newest("time, playbook, check_mode, nodes, repairs, changes", "runs"),
        "repairs": newest("*", "repairs"),
        "changes": newest("*", "changes"),
        "exits": [
            {**json.loads(one["detail"]), "time": one["time"], "node": one["node"]} for one in newest("*", "exits")
        ],
        "resolved": _rows(
            database, f"SELECT * FROM findings WHERE resolved_at NOTNULL ORDER BY resolved_at DESC LIMIT {MOST_ROWS}"
        ),
        "trend": _rows(
            database, f"SELECT * FROM trend WHERE time > ? OR time IN ({last_of_day}) ORDER BY time", now - _EVERY_RUN
        ),
        "lost_by_day": _rows(database, "SELECT day, sum(cpu_seconds) AS seconds FROM losses GROUP BY day ORDER BY day"),
        "lost_by_account": _rows(
            database,
            "SELECT account, sum(cpu_seconds * (day > ?)) AS week, sum(cpu_seconds * (day > ?)) AS month,"
            " sum(cpu_seconds) AS ever FROM losses GROUP BY account ORDER BY month DESC, ever DESC",
            now - 7 * DAY,
            now - 30 * DAY,
        ),
        "explained": _last_about_pool(database, "explain"),
        "rollout": _last_about_pool(database, "rollout", "progress"),
        "most_rows": MOST_ROWS,
    }
