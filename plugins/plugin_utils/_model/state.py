"""Parts of the pool's state that the page is given as they are stored. Times are seconds since 1970."""

from __future__ import annotations

from typing import Literal, TypedDict

from ...module_utils._engine.model.results import (
    ExitPattern,
    Killer,
    LogReach,
    PendingStep,
    Repair,
    Status,
    UnknownPart,
)
from .parts import ChangeEntry, OldFinding


class Failure(TypedDict):
    time: int
    playbook: str
    why: str


class Prediction(TypedDict):
    """What a run would have done: one in check mode, or a repair that was only planned."""

    time: int
    playbook: str
    changes: list[ChangeEntry]
    repairs: list[Repair]
    pending: list[PendingStep]
    findings: list[OldFinding]
    failures: list[str]
    rollout: str | None


class Explanation(TypedDict):
    """What explain said beside the exits. A node has that of its last window, and that of its last job."""

    time: int
    job: str | None
    """The one that was asked about. None for a window."""
    status: Status
    unknowns: list[UnknownPart]
    patterns: list[ExitPattern]
    """The leads."""
    killers: list[Killer]
    sources: list[LogReach]
    notes: list[str]
    unlisted: int
    """The exits that the node counted and did not list."""


class NamedFinding(OldFinding):
    node: str


class Rate(TypedDict):
    runs: int
    failed: int


class CauseBeforeAndAfter(TypedDict):
    cause: str
    before: int
    after: int


class Effect(TypedDict):
    """The runs that ended before a change began, and those that ended after it and before the node's next change."""

    before: Rate
    after: Rate
    others_before: Rate
    others_after: Rate
    """On the nodes that it did not change."""
    causes: list[CauseBeforeAndAfter]
    """The failed runs on its nodes."""
    verdict: Literal["fell", "rose", "unclear"]
    """The judge's, which compares each account with itself."""
