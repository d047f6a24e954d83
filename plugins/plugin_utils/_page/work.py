"""What has been done, for the page: the changes, and where a rollout stands."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from typing import get_args

from .._history import latest
from .._history.database import rows, value_of
from .._rollout.progress import Stage
from . import caps
from .lists import NodeIndex, newest_first
from .shape import ChangeRow, Listing, Rollout


def changes(database: sqlite3.Connection, index: NodeIndex, now: int) -> Listing:
    """They are grouped before the list is cut."""
    distinct = "SELECT DISTINCT time, playbook, change FROM changes"
    shown: list[ChangeRow] = []
    for time, playbook, change in database.execute(f"{distinct} {newest_first(now)} LIMIT {caps.MOST_ROWS}").fetchall():
        query = "SELECT node FROM changes WHERE time = ? AND playbook = ? AND change = ?"
        nodes = index.nodes(node for (node,) in database.execute(query, (time, playbook, change)))
        shown.append({"time": time, "playbook": playbook, "change": change, "nodes": nodes})
    return {"total": value_of(database, f"SELECT count(*) FROM ({distinct})"), "rows": shown}


def rollout(database: sqlite3.Connection, index: NodeIndex) -> Rollout | None:
    stages = rows(database, "SELECT * FROM stages ORDER BY node")
    last = latest.recall(database, "progress")
    if not stages or last is None:
        return None
    by_stage: dict[str, list[str]] = {stage: [] for stage in get_args(Stage)}
    by_reason = defaultdict(list)
    draining = []
    for row in stages:
        by_stage.setdefault(row["stage"], []).append(row["node"])
        if row["waiting"]:
            by_reason[row["waiting"]].append(row["node"])
        if row["draining"]:
            draining.append(json.loads(row["draining"]))
    commonest_first = sorted(by_reason, key=lambda why: -len(by_reason[why]))
    had_all = last["nodes"] == len(stages)
    return {
        "time": last["time"],
        "oldest": min(row["time"] for row in stages),
        "nodes": len(stages),
        "cores": last["cores"] if had_all else None,
        "closed_cores": last["closed_cores"] if had_all else None,
        "stages": [{"stage": stage, "nodes": index.nodes(names)} for stage, names in by_stage.items() if names],
        "waiting": [{"why": why, "nodes": index.nodes(by_reason[why])} for why in commonest_first],
        "draining": sorted(draining, key=lambda one: -one["closed_seconds"]),
        "notes": last["notes"],
    }
