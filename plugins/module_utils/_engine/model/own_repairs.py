"""What the command roost has repaired, for the timer or for a person. No playbook has seen that."""

from __future__ import annotations

from typing import TypedDict


class OwnRepair(TypedDict, total=False):
    time: float
    action: str
    key: str
    summary: str
    cgroup: str | None
    pids: list[int]
    """The first few."""
    user: str | None
    job: str | None
    age_seconds: int
    cpu_seconds: float
    proof: str


class OwnRepairs(TypedDict):
    total: int
    """Ever."""
    latest: list[OwnRepair]
