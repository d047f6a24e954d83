"""Follows a group of processes from look to look. Its key names its oldest process, and changes when that exits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...module_utils._engine.model.results import Finding
from ...module_utils._engine.rules import processes
from .._base.times import HOUR

RULES = (processes.orphan_process.id, processes.suspect_process.id, processes.process_stuck.id)
"""Those whose keys are made so."""
_SLACK = HOUR
"""A run is dated by its end, and may have read the node long before."""


class Group(NamedTuple):
    key: str
    cgroup: str | None
    account: str
    pids: Sequence[int]
    """The oldest first. The list may be cut."""
    pid_count: int
    age: float
    """That of its oldest process."""
    seen_at: int

    @classmethod
    def of(cls, finding: Finding, seen_at: int) -> Group:
        account = finding["evidence"].get("user") or ""
        age = finding["evidence"].get("age_seconds", 0)
        return cls(finding["key"], finding["cgroup"], account, finding["pids"], finding["pid_count"], age, seen_at)

    @property
    def rule(self) -> str:
        return self.key.partition(":")[0]

    def existed_at(self, time: int) -> bool:
        return self.seen_at - self.age <= time + _SLACK

    def is_left_of(self, earlier: Group) -> bool:
        """Pids and cgroups are reused, so it must also be old enough."""
        if self.rule != processes.process_stuck.id and not self.existed_at(earlier.seen_at):
            return False
        if set(self.pids) & set(earlier.pids):
            return True
        may_have_been_unlisted = len(earlier.pids) < earlier.pid_count
        return may_have_been_unlisted and self.account == earlier.account


def earlier_keys(appeared: Iterable[Group], vanished: Iterable[Group]) -> dict[str, str]:
    """For each group that has only changed its key, the one that it had."""
    by_place: dict[tuple[str, str | None], list[Group]] = {}
    for group in vanished:
        by_place.setdefault((group.rule, group.cgroup), []).append(group)
    keys = {}
    for group in appeared:
        candidates = by_place.get((group.rule, group.cgroup), [])
        for earlier in candidates:
            if group.is_left_of(earlier):
                keys[group.key] = earlier.key
                candidates.remove(earlier)
                break
    return keys
