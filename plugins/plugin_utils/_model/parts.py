"""The parts of report.json that the controller adds to what a node has said."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils._engine.model.results import NodeResult, Repair


class _Merged(TypedDict, total=False):
    """In a merged report, on what comes from another run than its host."""

    seen_at: str
    playbook: str


class ChangeEntry(_Merged):
    role: str
    made: bool
    unproven: bool
    change: str


class _ForSeveral(TypedDict, total=False):
    stands_for: int


class OldFinding(_ForSeveral):
    rule: str
    key: str
    severity: str
    summary: str


class CarriedFinding(OldFinding):
    """An earlier run found it, and this one could not tell whether it is gone."""

    seen_at: str
    waiver: dict[str, str | None] | None


class EarlierFailure(TypedDict):
    playbook: str
    failed_at: str
    why: str


class PartsRun(TypedDict):
    """The roles or the kinds of repair that really ran."""

    done: list[str]
    failed: list[str]


class Origin(TypedDict):
    """The run that a host's part of a merged report comes from."""

    playbook: str
    check_mode: bool
    inventory: list[str] | None


class RolloutEntry(TypedDict):
    steps: list[str]
    waiting: str | None


class RolloutHistory(RolloutEntry, total=False):
    """What a run of the rollout hands to the report about a host."""

    failure: str
    notes: list[str]


class HostPart(NodeResult, total=False):
    changes: list[ChangeEntry]
    kept: list[str]
    repairs: list[Repair]
    spared: list[Repair]
    survivors: list[Repair]
    rollout: RolloutEntry
    failures: list[str]
    parts: PartsRun
    began: float
    """On a node that was changed, its time at the run's first look."""
    seen_at: str
    seen_by: Origin
    resolved: list[OldFinding]
    standing: list[CarriedFinding]
    earlier_failures: list[EarlierFailure]


class Disagreement(TypedDict):
    not_in_collector: list[str]
    not_in_inventory: list[str]
    error: str | None


class _NotInOldReports(TypedDict, total=False):
    run_id: str
    inventory: list[str]


class Header(_NotInOldReports):
    format: int
    collection_version: str
    playbook: str
    check_mode: bool
    generated_at: str
    compared_with: str | None
