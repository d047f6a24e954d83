"""Where one node stands in a rollout. All of it is read from the node, so a rollout can stop and go on."""

from __future__ import annotations

from typing import NamedTuple

ENLISTED, HARDENING, HARDENED = "enlisted", "hardening", "hardened"
CLOSED, MAINTAINING, RESTARTED, SOAKING, DONE = "closed", "maintaining", "restarted", "soaking", "done"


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
    takes_no_jobs: str | None = None
    """Why, on a node that we do not hold closed. Such a node is not verified."""
    took_no_jobs: bool = False
    """Before the rollout changed it."""
    blocked: str | None = None
    """Why it must not be restarted even when it is empty."""
    gave_up_since: float | None = None
    halted: str | None = None
    stopped_by: str | None = None
    cores: int = 0
    oldest_job: str | None = None
    oldest_job_age: float = 0
    maintained: tuple[str, ...] = ()
    """The names of the site's tasks that it has had."""
    asked: str | None = None
    """The restart or reboot that those tasks still need."""
    usual_gap: float | None = None
    """Seconds between the starts of its jobs before the change. None on a node that was idle."""
    soaking_for: float = 0
    good_starts: int = 0
    failed_starts: int = 0
    harm: str | None = None
    """How the change makes real jobs fail."""
