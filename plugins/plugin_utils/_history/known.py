"""The execute nodes that the pool's state knows."""

from __future__ import annotations

import sqlite3

from .._pool.names import missing_from
from .._report.lost import LostNode, Reach
from .database import iso, unpacked


def _is_execute_node(database: sqlite3.Connection, name: str, reach: Reach) -> bool:
    (result,) = database.execute("SELECT result FROM nodes WHERE name = ?", (name,)).fetchone()
    if result is None:  # No run has reached it, so only its being in the collector's inventory tells.
        return reach.is_collector_only
    return "node" in unpacked(result)


def nodes_out_of_reach(database: sqlite3.Connection, reach: Reach) -> dict[str, LostNode]:
    """Those that the inventory lacks, by name."""
    # A node of which only explain has told has no status.
    rows = database.execute("SELECT name, status, seen_at FROM nodes WHERE status NOTNULL")
    last_tried = {name: (status, seen_at) for name, status, seen_at in rows}
    nodes: dict[str, LostNode] = {}
    for name in missing_from(last_tried, reach.inventory):
        if not _is_execute_node(database, name, reach):
            continue
        status, seen_at = last_tried[name]
        nodes[name] = {"node": name, "status": status, "seen_at": None, "rollout": None, "waiver": None}
        if seen_at is not None:
            nodes[name]["seen_at"] = iso(seen_at)
    return nodes
