"""The pool's rate of failures over time, and before and after each change, for the page."""

from __future__ import annotations

import sqlite3
from typing import cast

from .._base.times import DAY, HOUR
from .._history.database import rows, value_of
from .._history.effects import DAYS_COMPARED, changed_by, effect_of
from . import caps
from .lists import NodeIndex, newest_first
from .shape import Failures, Listing, Mark, RateAt, Recent

_CHANGING_RUNS = "SELECT DISTINCT time, playbook FROM changed_nodes"


def _rates(database: sqlite3.Connection, span: int, since: int) -> list[RateAt]:
    query = (
        f"SELECT hour - hour % {span} AS time, sum(runs) AS runs, sum(failed) AS failed"
        " FROM job_hours WHERE hour >= ? GROUP BY 1 ORDER BY 1"
    )
    return cast(list[RateAt], rows(database, query, since))


def _outcomes(database: sqlite3.Connection, column: str, by: str, since: int) -> Listing:
    query = (
        f"SELECT ? AS by, {column} AS name, sum(runs) AS runs, sum(failed) AS failed FROM job_runs WHERE day >= ?"
        f" GROUP BY {column} ORDER BY 4 DESC, 3 DESC, 2"
    )
    outcomes = rows(database, query, by, since)
    return {"total": len(outcomes), "rows": outcomes[: caps.MOST_OUTCOMES]}


def _recent(database: sqlite3.Connection, since: int) -> Recent | None:
    first_day = value_of(database, "SELECT min(day) FROM job_runs WHERE day >= ?", since)
    if first_day is None:
        return None
    hours = _rates(database, HOUR, first_day)
    return {
        "since": hours[0]["time"],
        "until": hours[-1]["time"] + HOUR,
        "runs": sum(hour["runs"] for hour in hours),
        "failed": sum(hour["failed"] for hour in hours),
        "by_cause": _outcomes(database, "cause", "cause", since),
        "by_node": _outcomes(database, "node", "node", since),
        "by_account": _outcomes(database, "account", "user", since),
    }


def _marks(database: sqlite3.Connection, index: NodeIndex, now: int) -> list[Mark]:
    marks: list[Mark] = []
    query = f"{_CHANGING_RUNS} {newest_first(now)} LIMIT {caps.MOST_MARKS}"
    for time, playbook in database.execute(query).fetchall():
        began = changed_by(database, time, playbook)
        effect = effect_of(database, time, playbook)
        marks.append(
            {"playbook": playbook, "began": min(began.values()), "ended": time, "nodes": index.nodes(began), **effect}
        )
    return marks


def failures(database: sqlite3.Connection, index: NodeIndex, now: int) -> Failures:
    by_day = _rates(database, DAY, 0)
    last_day = by_day[-1]["time"] if by_day else now
    since = last_day - (DAYS_COMPARED - 1) * DAY
    return {
        "by_day": by_day,
        "by_hour": _rates(database, HOUR, since),
        "recent": _recent(database, since),
        "marks": _marks(database, index, now),
        "mark_count": value_of(database, f"SELECT count(*) FROM ({_CHANGING_RUNS})"),
        "days_compared": DAYS_COMPARED,
    }
