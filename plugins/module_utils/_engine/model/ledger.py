"""What the collection has done to a node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Literal, NamedTuple

from .edits import Edit
from .purpose import Purpose

Disruption = Literal["restart", "reboot"]


class Judgement(NamedTuple):
    """What came of a probe."""

    outcome: str
    reason: str = ""
    fingerprint: str = ""
    """Of what was tried on what."""


class JobsBefore(NamedTuple):
    """How a node's real jobs fared before a change."""

    good: Mapping[str, int] = {}
    failed: Mapping[str, int] = {}
    """Both by account."""
    usual_gap: float | None = None


class Maintenance(NamedTuple):
    """The site's tasks, from when they begin until they are known to have ended well."""

    name: str
    condor_version: str


class RolloutNotes(NamedTuple):
    """All that a rollout remembers, so that it can stop and go on."""

    campaign: str | None = None
    phase: str | None = None
    """A value of rollout.machine.Phase."""
    checkpoint: Mapping[str, Sequence[Edit]] | None = None
    """The roles' edits before the rollout."""
    baseline: Sequence[str] | None = None
    """The faults that the node had before it."""
    closed_at: float | None = None
    gave_up_at: float | None = None
    disruption: Disruption | None = None
    boot_and_master: str | None = None
    """The boot's id and the master's pid from before the disruption."""
    halted: str | None = None
    stopped_by: str | None = None
    jobs_before: JobsBefore | None = None
    soak_since: float | None = None
    maintenance: Maintenance | None = None
    maintained: Sequence[str] | None = None
    asked: Disruption | None = None
    """The restart or reboot that the site's tasks need."""
    attempt: int | None = None
    """How many steps the node has begun. A step that was chosen before the latest is refused."""
    purpose: Purpose | None = None
    must_verify: bool | None = None
    """It has failed or had the site's tasks since it was closed, so only a verification opens it."""
    good_jobs: int | None = None
    """The real jobs that had started well when it was verified."""


class Ledger(SimpleNamespace):
    def __init__(self) -> None:
        self.edits: dict[str, list[Edit]] = {}
        """By role, in the order in which they were made."""
        self.folders: list[str] = []
        """Those that were made for them."""
        self.refusals: dict[str, Judgement] = {}
        self.proofs: dict[str, Judgement] = {}
        self.rollout = RolloutNotes()
