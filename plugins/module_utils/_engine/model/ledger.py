"""What the collection has done to a node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import NamedTuple

from .edits import Edit
from .purpose import Purpose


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
    checkpoint: Mapping[str, Sequence[Edit]] | None = None
    """The roles' edits before the rollout."""
    baseline: Sequence[str] | None = None
    """The faults that the node had before it."""
    closed_at: float | None = None
    gave_up_at: float | None = None
    disruption: str | None = None
    life: str | None = None
    """The boot and the master from before the disruption."""
    halted: str | None = None
    stopped_by: str | None = None
    jobs_before: JobsBefore | None = None
    soak_since: float | None = None
    maintenance: Maintenance | None = None
    maintained: Sequence[str] | None = None
    asked: str | None = None
    """The restart or reboot that the site's tasks need."""
    attempt: int | None = None
    """Grows with each change of these notes, so that a step that was chosen before it can be refused."""
    purpose: Purpose | None = None
    must_verify: bool | None = None
    """It has failed or had the site's tasks since it was closed, so only a verification opens it."""

    def without_attempt(self) -> RolloutNotes:
        return self._replace(
            checkpoint=None, baseline=None, life=None, disruption=None, jobs_before=None, soak_since=None
        )


class Ledger(SimpleNamespace):
    def __init__(self) -> None:
        self.edits: dict[str, list[Edit]] = {}
        """By role, in the order in which they were made."""
        self.folders: list[str] = []
        """Those that were made for them."""
        self.refusals: dict[str, Judgement] = {}
        self.proofs: dict[str, Judgement] = {}
        self.rollout = RolloutNotes()
