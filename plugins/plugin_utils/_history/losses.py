"""The CPU time that orphans have used, by day and account."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Iterator

from ...module_utils._engine.model.results import Finding, Repair, cpu_seconds_by_user
from .database import DAY

_SPREAD_DAYS = 400


def _by_day(start: float, end: float, seconds: float) -> Iterator[tuple[int, float]]:
    """Spread evenly, since nothing says when in between the CPU was used."""
    start = max(start, end - _SPREAD_DAYS * DAY)
    start = min(start, end - 1)
    first_midnight = int(start // DAY) * DAY
    for midnight in range(first_midnight, int(end), DAY):
        overlap = min(end, midnight + DAY) - max(start, midnight)
        yield midnight, seconds * overlap / (end - start)


class Losses:
    """Those of one run."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._seconds: dict[tuple[int, str], float] = defaultdict(float)

    def add_ended(self, node: str, repair: Repair, time: int) -> None:
        account = repair.get("user") or ""
        self._add(node, repair["key"], account, repair.get("cpu_seconds", 0), time, repair.get("age_seconds", 0))

    def add_standing(self, node: str, finding: Finding, time: int) -> None:
        age = finding["evidence"].get("age_seconds", 0)
        for account, total in cpu_seconds_by_user([finding]).items():
            self._add(node, finding["key"], account, total, time, age)

    def _add(self, node: str, key: str, account: str, total: float, time: int, age: float) -> None:
        """An orphan's CPU time is its total so far, so only what it has added since it was last seen is new."""
        last_seen = self._database.execute(
            "SELECT cpu_seconds, seen_at FROM orphans WHERE node = ? AND key = ? AND account = ?", (node, key, account)
        ).fetchone()
        if last_seen is None:
            last_seen = (0, time - age)
        counted, since = last_seen
        if total > counted:
            for day, seconds in _by_day(since, time, total - counted):
                self._seconds[day, account] += seconds
        self._database.execute(
            "INSERT OR REPLACE INTO orphans (node, key, account, cpu_seconds, seen_at) VALUES (?, ?, ?, ?, ?)",
            (node, key, account, max(total, counted), max(time, since)),
        )

    def save(self) -> None:
        for (day, account), seconds in self._seconds.items():
            self._database.execute(
                "INSERT INTO losses (day, account, cpu_seconds) VALUES (?, ?, ?)"
                " ON CONFLICT (day, account) DO UPDATE SET cpu_seconds = cpu_seconds + excluded.cpu_seconds",
                (day, account, seconds),
            )
