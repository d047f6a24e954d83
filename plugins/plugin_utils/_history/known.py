"""The execute nodes that the pool's state knows."""

from __future__ import annotations

import sqlite3

from .._base.times import iso
from .._pool.names import missing_from
from .._report.lost import LostNode, Reach
from . import nodes
from .nodes import NodeRecord


def _is_execute_node(node: NodeRecord, reach: Reach) -> bool:
    if node.seen_at is None:  # No run has reached it, so only its being in the collector's inventory tells.
        return reach.is_collector_only
    return node.summary is not None


def nodes_out_of_reach(database: sqlite3.Connection, reach: Reach) -> dict[str, LostNode]:
    """Those that the inventory lacks, by name."""
    # A node of which only explain has told has no status.
    names = [name for (name,) in database.execute("SELECT name FROM nodes WHERE status NOTNULL")]
    lost: dict[str, LostNode] = {}
    for name in missing_from(names, reach.inventory):
        node = nodes.load(database, name)
        if node is None or not _is_execute_node(node, reach):
            continue
        status = "failed" if node.failures else node.status
        lost[name] = {"node": name, "status": status, "seen_at": None, "rollout": None, "waiver": None}
        if node.seen_at is not None:
            lost[name]["seen_at"] = iso(node.seen_at)
    return lost
