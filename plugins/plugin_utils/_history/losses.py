"""The CPU time that orphans have used, by hour and account.

An orphan's CPU time is its total so far, so only what it has added since it was last counted is new. Where it cannot
be known whether some time was counted before, it is left out: the sums are never too high.
"""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...module_utils._engine.model.own_repairs import OwnRepair
from ...module_utils._engine.model.results import Finding, Repair, cpu_seconds_by_user
from ...module_utils._engine.rules.processes import orphan_process
from .._base.times import DAY, HOUR, start_of
from .._report.groups import Group, earlier_keys
from .database import as_text, put, rows

HOURLY_DAYS = 32
_SPREAD_DAYS = 400
_REMAINDER = f"{orphan_process.id}:more"


class Meter(NamedTuple):
    group: Group
    cpu_seconds: float
    is_gone: bool = False

    @classmethod
    def ended_by(cls, repair: Repair | OwnRepair, time: int) -> Meter:
        pids = repair.get("pids", [])
        account = repair.get("user") or ""
        group = Group(repair["key"], repair.get("cgroup"), account, pids, len(pids), repair.get("age_seconds", 0), time)
        return cls(group, repair.get("cpu_seconds", 0), is_gone=True)

    @property
    def is_remainder(self) -> bool:
        return self.group.key == _REMAINDER

    @property
    def identity(self) -> str:
        """The remainder has a meter for each account. A group keeps its meter when one of its accounts leaves it."""
        if self.is_remainder:
            return f"{self.group.key}:{self.group.account}"
        return self.group.key


def _meters_of(findings: Sequence[Finding], time: int) -> Iterator[Meter]:
    for finding in findings:
        if finding["rule"] == orphan_process.id:
            for account, seconds in cpu_seconds_by_user([finding]).items():
                yield Meter(Group.of(finding, time)._replace(account=account), seconds)


def spread(start: float, end: float, seconds: float) -> Iterator[tuple[int, float]]:
    """Evenly, since nothing says when in between the CPU was used."""
    start = min(max(start, end - _SPREAD_DAYS * DAY), end - 1)
    first_hourly = start_of(DAY, end - HOURLY_DAYS * DAY)
    time = start_of(DAY if start < first_hourly else HOUR, start)
    while time < end:
        span = DAY if time < first_hourly else HOUR
        yield time, seconds * (min(end, time + span) - max(start, time)) / (end - start)
        time += span


def add_losses(database: sqlite3.Connection, seconds_by_time_and_account: dict[tuple[int, str], float]) -> None:
    database.executemany(
        "INSERT INTO losses (time, account, cpu_seconds) VALUES (?, ?, ?)"
        " ON CONFLICT (time, account) DO UPDATE SET cpu_seconds = cpu_seconds + excluded.cpu_seconds",
        [(time, account, seconds) for (time, account), seconds in seconds_by_time_and_account.items()],
    )


def join_old_hours(database: sqlite3.Connection, now: int) -> None:
    old = f"FROM losses WHERE time < ? AND time % {DAY}"
    before = (start_of(DAY, now - HOURLY_DAYS * DAY),)
    by_day = database.execute(f"SELECT time - time % {DAY}, account, sum(cpu_seconds) {old} GROUP BY 1, 2", before)
    add_losses(database, {(day, account): seconds for day, account, seconds in by_day.fetchall()})
    database.execute(f"DELETE {old}", before)


def save_meter(database: sqlite3.Connection, node: str, meter: Meter) -> None:
    group = meter.group
    put(
        database,
        "orphans",
        node=node,
        key=group.key,
        account=group.account,
        cpu_seconds=meter.cpu_seconds,
        seen_at=group.seen_at,
        is_gone=meter.is_gone,
        cgroup=group.cgroup,
        pids=as_text(group.pids),
        pid_count=group.pid_count,
        age_seconds=group.age,
    )


class Losses:
    """Those of one run."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._seconds: dict[tuple[int, str], float] = defaultdict(float)

    def save(self) -> None:
        add_losses(self._database, self._seconds)

    def _stored(self, node: str, condition: str = "TRUE") -> dict[str, Meter]:
        meters = {}
        for row in rows(self._database, f"SELECT * FROM orphans WHERE node = ? AND {condition} ORDER BY seen_at", node):
            pids = json.loads(row["pids"])
            group = Group(
                row["key"], row["cgroup"], row["account"], pids, row["pid_count"], row["age_seconds"], row["seen_at"]
            )
            meter = Meter(group, row["cpu_seconds"], bool(row["is_gone"]))
            meters[meter.identity] = meter
        return meters

    def _bill(self, account: str, seconds: float, start: float, end: int) -> None:
        if seconds > 0:
            for time, share in spread(start, end, seconds):
                self._seconds[time, account] += share

    def _bill_whole(self, meter: Meter) -> None:
        group = meter.group
        self._bill(group.account, meter.cpu_seconds, group.seen_at - group.age, group.seen_at)

    def _bill_growth(self, meter: Meter, earlier: Meter) -> None:
        growth = meter.cpu_seconds - earlier.cpu_seconds
        self._bill(meter.group.account, growth, earlier.group.seen_at, meter.group.seen_at)

    def _bill_remainder(
        self, account: str, appeared: list[Meter], vanished: list[Meter], last_look: int | None
    ) -> None:
        """Orphans move into and out of the remainder unseen. So those that may have are counted as one."""
        remainder_before = [meter for meter in vanished if meter.is_remainder]
        unsure = []
        for meter in appeared:
            if meter.is_remainder or (remainder_before and meter.group.existed_at(remainder_before[0].group.seen_at)):
                unsure.append(meter)
            else:
                self._bill_whole(meter)
        if not unsure:
            return
        counted = vanished if any(meter.is_remainder for meter in unsure) else remainder_before
        growth = sum(meter.cpu_seconds for meter in unsure) - sum(meter.cpu_seconds for meter in counted)
        end = max(meter.group.seen_at for meter in unsure)
        oldest = max(meter.group.age for meter in appeared)
        self._bill(account, growth, last_look or end - oldest, end)

    def add_look(
        self,
        node: str,
        findings: Sequence[Finding],
        ended: Sequence[Meter],
        time: int,
        is_whole: bool,
        last_look: int | None,
    ) -> None:
        """The node's latest. The ended orphans are those that have not been counted as such."""
        meters = {meter.identity: meter for meter in (*_meters_of(findings, time), *ended)}
        before = self._stored(node, "NOT is_gone")
        keys = earlier_keys(
            [meter.group for identity, meter in meters.items() if identity not in before and not meter.is_remainder],
            [meter.group for identity, meter in before.items() if identity not in meters and not meter.is_remainder],
        )
        # One that a whole look has missed can come back, as when its account was not known for a while.
        gone = self._stored(node, "is_gone") if meters.keys() - before.keys() else {}
        appeared: dict[str, list[Meter]] = defaultdict(list)
        for identity, meter in meters.items():
            earlier = None
            if not meter.is_remainder:
                earlier = before.pop(keys.get(identity, identity), None)
            if earlier is None and identity in gone and not meter.is_remainder and not self._is_cut(before):
                earlier = gone[identity]
            if earlier is None:
                appeared[meter.group.account].append(meter)
                continue
            self._bill_growth(meter, earlier)
            self._retire(node, earlier, meter.group.seen_at)
        for account, new in appeared.items():
            vanished = [meter for meter in before.values() if meter.group.account == account]
            self._bill_remainder(account, new, vanished, last_look)
        self._settle(node, list(before.values()), list(meters.values()), is_whole)

    @staticmethod
    def _is_cut(meters: dict[str, Meter]) -> bool:
        return any(meter.is_remainder for meter in meters.values())

    def _retire(self, node: str, meter: Meter, counted_until: int) -> None:
        save_meter(self._database, node, Meter(meter.group._replace(seen_at=counted_until), meter.cpu_seconds, True))

    def _settle(self, node: str, vanished: list[Meter], meters: list[Meter], is_whole: bool) -> None:
        """A look that missed a part of the node does not show that an orphan is gone."""
        cut_accounts = {meter.group.account for meter in meters if meter.is_remainder}
        for meter in vanished:
            if meter.group.account in cut_accounts:
                self._retire(node, meter, max(one.group.seen_at for one in meters))
            elif is_whole:
                self._retire(node, meter, meter.group.seen_at)
        for meter in meters:
            save_meter(self._database, node, meter)

    def add_late(self, node: str, findings: Sequence[Finding], ended: Sequence[Meter], time: int) -> None:
        """A later look is known, and has counted all that still stood then."""
        meters = {meter.identity: meter for meter in (*_meters_of(findings, time), *ended)}
        if not meters:
            return
        stored = self._stored(node)
        for identity, meter in meters.items():
            group = meter.group
            earlier = stored.get(identity)
            was_cut = f"{_REMAINDER}:{group.account}" in stored
            if meter.is_remainder or was_cut:
                continue
            if earlier is None:
                if any(_may_be_the_same(group, other.group) for other in stored.values()):
                    continue
                self._bill_whole(meter)
                save_meter(self._database, node, meter._replace(is_gone=True))
            elif earlier.group.seen_at < group.seen_at:
                self._bill_growth(meter, earlier)
                save_meter(self._database, node, meter._replace(is_gone=meter.is_gone or earlier.is_gone))


def _may_be_the_same(one: Group, other: Group) -> bool:
    earlier, later = sorted((one, other), key=lambda group: group.seen_at)
    return one.cgroup == other.cgroup and later.is_left_of(earlier)
