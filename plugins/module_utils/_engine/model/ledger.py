"""What the collection has done to a node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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


@dataclass
class Ledger:
    edits: dict[str, list[Edit]] = field(default_factory=dict)
    """By role, in the order in which they were made."""
    folders: list[str] = field(default_factory=list)
    """Those that were made for them."""
    refusals: dict[str, Judgement] = field(default_factory=dict)
    proofs: dict[str, Judgement] = field(default_factory=dict)
    rollout: RolloutNotes = field(default_factory=RolloutNotes)
