"""What the state holds of one node, apart from its findings and its jobs."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...module_utils._engine.model.results import NodeSummary, PendingStep, Repair, Status, UnknownPart
from .._model.state import Explanation, Failure, Prediction
from .._report.observation import Observation, Scope, Sight
from .._report.order import Moment
from .database import Row, packed, put, rows, unpacked

AUDIT = "the audit"
WHOLE_AUDIT = "the whole audit"
_COLUMNS = ("name", "status", "tried_at", "problem", "seen_at", "report")


class StandingFailure(Failure):
    parts: list[str]
    """The roles or the kinds of repair that have yet to run well. Without any, its playbook has to."""


@dataclass
class NodeRecord:
    name: str
    status: Status | None = None
    tried_at: int = 0
    problem: str | None = None
    seen_at: int | None = None
    report: str | None = None
    inventory: list[str] | None = None
    moments: dict[str, Moment] = field(default_factory=dict)
    """The last of the audit, and of each playbook that changes nodes. Each has its own order."""
    part_moments: dict[str, Moment] = field(default_factory=dict)
    """The last of each role and each kind of repair."""
    scope: Scope = field(default_factory=Scope)
    summary: NodeSummary | None = None
    reason: str | None = None
    unknowns: list[UnknownPart] = field(default_factory=list)
    pending: list[PendingStep] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[StandingFailure] = field(default_factory=list)
    spared: list[Repair] = field(default_factory=list)
    survivors: list[Repair] = field(default_factory=list)
    predicted: list[Prediction] = field(default_factory=list)
    explained: list[Explanation] = field(default_factory=list)
    own_repairs: int = 0
    """The node's own count of them, when it was last seen."""
    missed_repairs: int = 0

    def outdated_parts(self, observation: Observation) -> set[str]:
        return {part for part, moment in self.part_moments.items() if observation.is_late(moment)}

    def sight(self, observation: Observation) -> Sight:
        """As much of the observation as is not outdated."""
        return observation.sight(
            with_audit=not observation.is_late(self.moments.get(AUDIT)),
            without_roles=self.outdated_parts(observation),
        )

    def advance(self, what: str, moment: Moment) -> None:
        self.moments[what] = moment.following(self.moments.get(what))

    def advance_parts(self, observation: Observation) -> None:
        for part in {*observation.parts_done, *observation.parts_failed} - self.outdated_parts(observation):
            self.part_moments[part] = observation.moment.following(self.part_moments.get(part))


def _record(row: Row) -> NodeRecord:
    detail = unpacked(row.pop("detail"))
    for name in ("moments", "part_moments"):
        detail[name] = {what: Moment(*moment) for what, moment in detail[name].items()}
    detail["scope"] = Scope(*detail["scope"])
    return NodeRecord(**row, **detail)


def load(database: sqlite3.Connection, name: str) -> NodeRecord | None:
    for row in rows(database, "SELECT * FROM nodes WHERE name = ?", name):
        return _record(row)
    return None


def load_all(database: sqlite3.Connection) -> Iterator[NodeRecord]:
    """By name."""
    for row in rows(database, "SELECT * FROM nodes ORDER BY name"):
        yield _record(row)


def save(database: sqlite3.Connection, node: NodeRecord) -> None:
    detail = dict(vars(node))
    columns = {name: detail.pop(name) for name in _COLUMNS}
    put(database, "nodes", **columns, detail=packed(detail))
