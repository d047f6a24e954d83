"""Whether a change has helped: how the jobs of its nodes fared before it and after it."""

from __future__ import annotations

import json
import sqlite3
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from typing import Literal

from ...module_utils._engine.model.judge import Tally, judge
from .._base.times import DAY
from .._model.state import CauseBeforeAndAfter, Effect, Rate
from .._pool.names import by_pool_name
from .database import packed, put, unpacked, value_of

DAYS_COMPARED = 7
"""A whole week on each side, since a pool's jobs differ from weekday to weekend."""
_SPAN = DAYS_COMPARED * DAY
_ODDS = 100


def outdate(database: sqlite3.Connection, first: int, last: int) -> None:
    """Something is newly known about that time."""
    database.execute(
        "DELETE FROM effects WHERE time >= ? AND (SELECT min(began) FROM changed_nodes"
        " WHERE changed_nodes.time = effects.time AND changed_nodes.playbook = effects.playbook) <= ?",
        (first - _SPAN, last + _SPAN),
    )


class _Side:
    """The runs of some nodes in some time."""

    def __init__(self) -> None:
        self.runs: Counter[str] = Counter()
        self.failed: Counter[str] = Counter()
        """Like the runs, by account."""
        self.causes: Counter[str] = Counter()

    def add(self, account: str, cause: str, runs: int, are_failures: bool) -> None:
        if runs:
            self.runs[account] += runs
        if runs and are_failures:
            self.failed[account] += runs
            self.causes[cause] += runs

    def rate(self) -> Rate:
        return {"runs": sum(self.runs.values()), "failed": sum(self.failed.values())}

    def tally(self, account: str) -> Tally:
        return Tally(self.runs[account] - self.failed[account], self.failed[account])


def _runs_within(day: int, runs: int, ends: str, span: range) -> int:
    if span.start <= day and day + DAY <= span.stop:
        return runs
    if day + DAY <= span.start or span.stop <= day or not span:
        return 0
    seconds = json.loads(ends)
    return bisect_left(seconds, span.stop - day) - bisect_left(seconds, span.start - day)


def _verdict(before: _Side, after: _Side) -> Literal["fell", "rose", "unclear"]:
    """An account that ran on one side only shows nothing: its failures may have left or come with it."""
    accounts = before.runs.keys() & after.runs.keys()
    earlier = {account: before.tally(account) for account in accounts}
    later = {account: after.tally(account) for account in accounts}
    fell = judge(earlier, later).worse >= _ODDS
    rose = judge(later, earlier).worse >= _ODDS
    if fell == rose:
        return "unclear"
    return "fell" if fell else "rose"


def _causes(before: _Side, after: _Side) -> list[CauseBeforeAndAfter]:
    causes: list[CauseBeforeAndAfter] = []
    for cause, _ in (before.causes + after.causes).most_common():
        causes.append({"cause": cause, "before": before.causes[cause], "after": after.causes[cause]})
    return causes


def _effect(database: sqlite3.Connection, ended: int, began_by_host: Mapping[str, int]) -> Effect:
    began = min(began_by_host.values())
    before, after = range(began - _SPAN, began), range(ended + 1, ended + 1 + _SPAN)
    query = "SELECT node, min(began) FROM changed_nodes WHERE time > ? GROUP BY node"
    changed_next: dict[str, int] = dict(database.execute(query, (ended,)))
    in_reach = "FROM job_runs WHERE day > ? AND day < ?"
    reach = (before.start - DAY, after.stop)
    pool_names = [node for (node,) in database.execute(f"SELECT DISTINCT node {in_reach}", reach)]
    host_of = by_pool_name(pool_names, began_by_host)

    own_before, own_after, others_before, others_after = _Side(), _Side(), _Side(), _Side()
    for day, node, account, cause, runs, failed, ends in database.execute(
        f"SELECT day, node, account, cause, runs, failed, ends {in_reach}", reach
    ):
        sides = ((others_before, before), (others_after, after))
        if node in host_of:
            until = min(after.stop, changed_next.get(host_of[node], after.stop))
            sides = ((own_before, before), (own_after, range(after.start, until)))
        for side, span in sides:
            side.add(account, cause, _runs_within(day, runs, ends, span), are_failures=bool(failed))
    return {
        "before": own_before.rate(),
        "after": own_after.rate(),
        "others_before": others_before.rate(),
        "others_after": others_after.rate(),
        "causes": _causes(own_before, own_after),
        "verdict": _verdict(own_before, own_after),
    }


def changed_by(database: sqlite3.Connection, time: int, playbook: str) -> dict[str, int]:
    """By node, when the run began there."""
    query = "SELECT node, began FROM changed_nodes WHERE time = ? AND playbook = ?"
    return dict(database.execute(query, (time, playbook)))


def effect_of(database: sqlite3.Connection, time: int, playbook: str) -> Effect:
    """It is stored until it is outdated, so it also outlives the runs that pruning takes."""
    effect: Effect | None = unpacked(
        value_of(database, "SELECT effect FROM effects WHERE time = ? AND playbook = ?", time, playbook)
    )
    if effect is None:
        effect = _effect(database, time, changed_by(database, time, playbook))
        put(database, "effects", time=time, playbook=playbook, effect=packed(effect))
    return effect
