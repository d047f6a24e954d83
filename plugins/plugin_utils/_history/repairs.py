"""The repairs that were made, by a playbook or by a node itself."""

from __future__ import annotations

import sqlite3
from typing import Literal

from ...module_utils._engine.model.own_repairs import OwnRepair
from ...module_utils._engine.model.results import Repair
from .._base.times import DAY, epoch, start_of
from .._report.observation import Observation
from .database import put
from .nodes import NodeRecord

Made = tuple[int, "Repair | OwnRepair"]
"""With its time."""


def count_repair(database: sqlite3.Connection, time: int, account: str | None) -> None:
    database.execute(
        "INSERT INTO repair_counts (day, account, repairs) VALUES (?, ?, 1)"
        " ON CONFLICT (day, account) DO UPDATE SET repairs = repairs + 1",
        (start_of(DAY, time), account or ""),
    )


def _add(database: sqlite3.Connection, node: str, made: Made, made_by: Literal["playbook", "node"]) -> bool:
    """Whether it is new."""
    time, repair = made
    is_new = put(
        database,
        "repairs",
        "IGNORE",
        time=time,
        node=node,
        key=repair["key"],
        action=repair["action"],
        account=repair.get("user"),
        job=repair.get("job"),
        cpu_seconds=repair.get("cpu_seconds"),
        summary=repair["summary"],
        proof=repair.get("proof"),
        made_by=made_by,
    )
    if is_new:
        count_repair(database, time, repair.get("user"))
    return is_new


def add_playbooks(database: sqlite3.Connection, node: str, observation: Observation, horizon: int) -> list[Made]:
    """Returns the new ones. A merged report repeats others, which before the horizon are no longer on record."""
    new: list[Made] = []
    for repair in observation.host.get("repairs", ()):
        time = epoch(repair["seen_at"]) if "seen_at" in repair else observation.time
        may_be_counted = time < horizon and "seen_at" in observation.host
        if repair["outcome"] == "done" and not may_be_counted and _add(database, node, (time, repair), "playbook"):
            new.append((time, repair))
    return new


def add_own(database: sqlite3.Connection, node: NodeRecord, observation: Observation) -> list[Made]:
    """Of the node's latest look. Each audit repeats the list, so the node's count says how many are new."""
    own = observation.host.get("own_repairs")
    if own is None:
        return []
    unseen = own["total"] - node.own_repairs
    if unseen < 0:  # The node has been installed anew.
        unseen = own["total"]
    listed = own["latest"][max(len(own["latest"]) - unseen, 0) :]
    node.own_repairs = own["total"]
    node.missed_repairs += unseen - len(listed)
    new: list[Made] = []
    for repair in listed:
        made = (min(int(repair["time"]), observation.time), repair)
        if _add(database, node.name, made, "node"):
            new.append(made)
    return new
