"""Where each node stands in a rollout. A run speaks only for the nodes that it had."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping

from .._report.order import Arrival
from .._rollout.progress import Progress
from . import latest
from .database import as_text, put, rows


def add_progress(
    database: sqlite3.Connection, progress: Progress, waiting: Mapping[str, str | None], time: int, arrival: Arrival
) -> None:
    """Only a rollout says why a node waits. That holds for as long as the node is in the same stage."""
    known = {row["node"]: row for row in rows(database, "SELECT * FROM stages")}
    draining = {one["node"]: as_text(one) for one in progress["draining"]}
    for stage, names in progress["stages"].items():
        for name in names:
            earlier = known.get(name)
            if earlier and arrival.is_before(time, earlier["time"]):
                continue
            why = waiting.get(name)
            if name not in waiting and earlier and earlier["stage"] == stage:
                why = earlier["waiting"]
            put(database, "stages", node=name, time=time, stage=stage, waiting=why, draining=draining.get(name))
    totals = {
        "nodes": sum(len(names) for names in progress["stages"].values()),
        "cores": progress["cores"],
        "closed_cores": progress["closed_cores"],
        "notes": progress.get("notes", []),
    }
    latest.say(database, "progress", time, arrival, totals)
