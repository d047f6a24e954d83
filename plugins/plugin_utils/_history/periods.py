"""The lost CPU time and the repairs by calendar period and account, for the page and for accounts.csv."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timezone

from .._base.times import DAY

PERIODS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}


@dataclass
class Sums:
    seconds: float = 0
    repairs: int = 0


def period_of(time: float, period: str) -> str:
    return datetime.fromtimestamp(time, timezone.utc).strftime(PERIODS[period])


def by_period_and_account(database: sqlite3.Connection, period: str) -> dict[tuple[str, str], Sums]:
    """In that order."""
    sums: dict[tuple[str, str], Sums] = defaultdict(Sums)
    by_day = f"SELECT time - time % {DAY}, account, sum(cpu_seconds) FROM losses GROUP BY 1, 2"
    for day, account, seconds in database.execute(by_day):
        sums[period_of(day, period), account].seconds += seconds
    for day, account, repairs in database.execute("SELECT day, account, repairs FROM repair_counts"):
        sums[period_of(day, period), account].repairs += repairs
    return {key: sums[key] for key in sorted(sums)}
