"""The pool's runs by day, node, account and cause. Windows overlap, and each run counts once."""

from __future__ import annotations

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Sequence

from .._base.times import DAY, HOUR, start_of
from .._pool.outcomes import RunEnds
from .._pool.runs import is_failure
from .database import as_text, put
from .effects import outdate

_Ends = dict[tuple[str, str, str], list[int]]
"""By node, account and cause, the seconds of one day."""


def _stored(database: sqlite3.Connection, day: int, schedd: str) -> _Ends:
    query = "SELECT node, account, cause, ends FROM job_runs WHERE day = ? AND schedd = ?"
    found = database.execute(query, (day, schedd))
    return {(node, account, cause): json.loads(ends) for node, account, cause, ends in found}


def _save(database: sqlite3.Connection, day: int, schedd: str, ends: _Ends) -> None:
    database.execute("DELETE FROM job_runs WHERE day = ? AND schedd = ?", (day, schedd))
    database.execute("DELETE FROM job_hours WHERE hour >= ?1 AND hour < ?1 + ?2 AND schedd = ?3", (day, DAY, schedd))
    runs: Counter[int] = Counter()
    failed: Counter[int] = Counter()
    for (node, account, cause), seconds in ends.items():
        if not seconds:
            continue
        hours = [day + second - second % HOUR for second in seconds]
        runs.update(hours)
        failures = 0
        if is_failure(cause):
            failed.update(hours)
            failures = len(seconds)
        row = {"day": day, "schedd": schedd, "node": node, "account": account, "cause": cause}
        put(database, "job_runs", **row, runs=len(seconds), failed=failures, ends=as_text(sorted(seconds)))
    for hour, count in runs.items():
        put(database, "job_hours", hour=hour, schedd=schedd, runs=count, failed=failed[hour])


def _add_day(database: sqlite3.Connection, day: int, schedd: str, told: _Ends, span: range) -> None:
    """An answer has all runs from its first to its last, unless the schedd has forgotten some. So the fuller counts.

    Run by run they could not be matched, since a run's time and cause depend on which of its ads are left.
    """
    joined: _Ends = defaultdict(list, told)
    told_in_span = sum(len(seconds) for seconds in told.values())
    known_in_span = 0
    for kind, seconds in _stored(database, day, schedd).items():
        outside = [second for second in seconds if day + second not in span]
        known_in_span += len(seconds) - len(outside)
        joined[kind] = joined[kind] + outside
    if told_in_span >= known_in_span:
        _save(database, day, schedd, joined)


def add_runs(database: sqlite3.Connection, run_ends: Sequence[RunEnds], horizon: int, asked_at: int) -> None:
    """Before the horizon only sums are left, in which a run could not be found again. An ad can claim any time."""
    by_schedd: dict[str, list[RunEnds]] = defaultdict(list)
    for alike in run_ends:
        times = [time for time in alike["times"] if time <= asked_at + DAY]
        if times:
            by_schedd[alike["schedd"]].append({**alike, "times": times})
    for schedd, all_ends in by_schedd.items():
        first = min(min(alike["times"]) for alike in all_ends)
        last = max(max(alike["times"]) for alike in all_ends)
        by_day: dict[int, _Ends] = defaultdict(lambda: defaultdict(list))
        for alike in all_ends:
            kind = (alike["node"], alike["user"], alike["cause"])
            for time in alike["times"]:
                by_day[time - time % DAY][kind].append(time % DAY)
        for day, told in by_day.items():
            if day >= start_of(DAY, horizon):
                _add_day(database, day, schedd, told, range(first, last + 1))
        outdate(database, first, last)
