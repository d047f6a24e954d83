"""Where one node stands in a rollout. All of it is read from the node, so a rollout can stop and go on."""

from __future__ import annotations

from typing import NamedTuple

ENLISTED, HARDENING, HARDENED = "enlisted", "hardening", "hardened"
CLOSED, RESTARTED, DONE = "closed", "restarted", "done"


class NodeState(NamedTuple):
    campaign: str | None = None
    """Shared by the nodes of one rollout, so that a later run knows how many have been verified."""
    phase: str | None = None
    pending: tuple[str, ...] = ()
    jobs: int = 0
    closed_for: float | None = None
    """Seconds since we closed it."""
    reopened_behind_us: bool = False
    closed_by_another: str | None = None
    blocked: str | None = None
    """Why it must not be restarted even when it is empty."""
    gave_up_since: float | None = None
    halted: str | None = None
    stopped_by: str | None = None
