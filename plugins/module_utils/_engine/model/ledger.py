"""What the collection has done to a node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import NamedTuple

from .edits import Edit


class Judgement(NamedTuple):
    """What came of a probe."""

    outcome: str
    reason: str = ""
    fingerprint: str = ""
    """Of what was tried on what."""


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

    def without_attempt(self) -> RolloutNotes:
        return self._replace(checkpoint=None, baseline=None, life=None, disruption=None)


class Ledger(SimpleNamespace):
    def __init__(self) -> None:
        self.edits: dict[str, list[Edit]] = {}
        """By role, in the order in which they were made."""
        self.folders: list[str] = []
        """Those that were made for them."""
        self.refusals: dict[str, Judgement] = {}
        self.proofs: dict[str, Judgement] = {}
        self.rollout = RolloutNotes()
