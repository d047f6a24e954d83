"""The core-hours lost to orphans, for the page."""

from __future__ import annotations

import sqlite3
from datetime import datetime, timezone
from typing import cast

from .._base.times import DAY, HOUR, start_of
from .._history.database import rows, value_of
from .._history.periods import PERIODS, by_period_and_account
from .shape import LostByAccount, LostOnDay, Week


def total(database: sqlite3.Connection) -> float:
    return float(value_of(database, "SELECT total(cpu_seconds) FROM losses"))


def by_day(database: sqlite3.Connection) -> list[LostOnDay]:
    query = f"SELECT time - time % {DAY} AS day, sum(cpu_seconds) AS seconds FROM losses GROUP BY 1 ORDER BY 1"
    return cast(list[LostOnDay], rows(database, query))


def _sum_since(since: int) -> str:
    """With its share of the hour in which it begins."""
    hour = start_of(HOUR, since)
    share = 1 - (since - hour) / HOUR
    return f"total(cpu_seconds * CASE WHEN time > {hour} THEN 1 WHEN time = {hour} THEN {share} ELSE 0 END)"


def by_account(database: sqlite3.Connection, now: int) -> list[LostByAccount]:
    query = (
        f"SELECT account, {_sum_since(now - 7 * DAY)} AS week, {_sum_since(now - 30 * DAY)} AS month,"
        " total(cpu_seconds) AS ever FROM losses GROUP BY account ORDER BY month DESC, ever DESC"
    )
    return cast(list[LostByAccount], rows(database, query))


def _empty_week(name: str) -> Week:
    monday = datetime.strptime(f"{name} 1", f"{PERIODS['week']} %u").replace(tzinfo=timezone.utc)
    first_day = int(monday.timestamp())
    last_day = first_day + 6 * DAY
    return {"week": name, "first_day": first_day, "last_day": last_day, "seconds": 0, "repairs": 0, "accounts": []}


def by_week(database: sqlite3.Connection) -> list[Week]:
    weeks: dict[str, Week] = {}
    for (name, account), sums in by_period_and_account(database, "week").items():
        if name not in weeks:
            weeks[name] = _empty_week(name)
        weeks[name]["seconds"] += sums.seconds
        weeks[name]["repairs"] += sums.repairs
        weeks[name]["accounts"].append({"account": account, "seconds": sums.seconds, "repairs": sums.repairs})
    return list(reversed(weeks.values()))
