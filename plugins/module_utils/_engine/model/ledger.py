"""What the collection has done to a node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Literal, NamedTuple

from .edits import Edit
from .holds import Hold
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


class PersonsHold(NamedTuple):
    by: str
    since: float
    reason: str
    by_command: bool = False
    """The site's command has closed the node, and no file of ours."""

    def as_hold(self) -> Hold:
        return Hold("person", self.by, self.since, self.reason)


class SoakTerms(NamedTuple):
    """Those of the rollout's last step, by which the node judges its jobs until the next."""

    is_canary: bool
    elsewhere: Mapping[str, Sequence[int]]
    """By account, the good and the failed runs on other nodes."""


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
    soak_terms: SoakTerms | None = None
    """None if the soak is off."""
    closed_itself: str | None = None
    """For this harm, between two steps."""

    def as_hold(self, since: float) -> Hold:
        reason = "it is emptied for a restart, a reboot or the site's maintenance"
        return Hold("rollout", "a rollout", since, self.halted or self.closed_itself or reason)


class Ledger(SimpleNamespace):
    def __init__(self) -> None:
        self.edits: dict[str, list[Edit]] = {}
        """By role, in the order in which they were made."""
        self.folders: list[str] = []
        """Those that were made for them."""
        self.refusals: dict[str, Judgement] = {}
        self.proofs: dict[str, Judgement] = {}
        self.rollout = RolloutNotes()
        self.hold: PersonsHold | None = None
