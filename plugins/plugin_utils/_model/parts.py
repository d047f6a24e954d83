"""The parts of report.json that the controller adds to what a node has said."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils._engine.model.results import NodeResult, Repair


class ChangeEntry(TypedDict):
    role: str
    made: bool
    unproven: bool
    change: str


class OldFinding(TypedDict):
    rule: str
    key: str
    severity: str
    summary: str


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
    seen_at: str
    resolved: list[OldFinding]


class Disagreement(TypedDict):
    not_in_collector: list[str]
    not_in_inventory: list[str]
    error: str | None


class Header(TypedDict):
    format: int
    collection_version: str
    playbook: str
    check_mode: bool
    generated_at: str
    compared_with: str | None
