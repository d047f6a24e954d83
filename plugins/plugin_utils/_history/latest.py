"""What was last said about the pool as a whole, by topic."""

from __future__ import annotations

import sqlite3
from typing import Literal

from .._report.order import Arrival
from .database import Row, packed, put, rows, unpacked, value_of

Topic = Literal["comparison", "progress", "all jobs", "some jobs", "copied logs", "pruned before"]


def say(database: sqlite3.Connection, topic: Topic, time: int, arrival: Arrival, said: object) -> bool:
    """Whether it is the latest."""
    known = value_of(database, "SELECT time FROM latest WHERE topic = ?", topic)
    if known is not None and arrival.is_before(time, known):
        return False
    return put(database, "latest", topic=topic, time=time, said=packed(said))


def recall(database: sqlite3.Connection, topic: Topic) -> Row | None:
    """With its time."""
    for row in rows(database, "SELECT time, said FROM latest WHERE topic = ?", topic):
        return {**unpacked(row["said"]), "time": row["time"]}
    return None


def forget(database: sqlite3.Connection, topic: Topic) -> None:
    database.execute("DELETE FROM latest WHERE topic = ?", (topic,))


def pruned_before(database: sqlite3.Connection) -> int:
    """What is older is only in the sums, so a second report of it could not be told from a first."""
    pruned = recall(database, "pruned before")
    return int(pruned["time"]) if pruned else 0
