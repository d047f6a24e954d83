"""The findings that stand on each node, and those that were resolved."""

from __future__ import annotations

import json
import sqlite3

from .._report.comparison import Comparison, Known, Standing, count_of, in_brief, weight_of
from .._report.observation import Observation, role_of
from .database import as_text, put
from .nodes import NodeRecord


def known(database: sqlite3.Connection, node: NodeRecord) -> Known:
    query = "SELECT key, finding, since, seen_at, presence FROM findings WHERE node = ? ORDER BY rowid"
    standing = {}
    for key, finding, since, seen_at, presence in database.execute(query, (node.name,)):
        standing[key] = Standing(json.loads(finding), since, seen_at, presence)
    return Known(standing, node.scope)


def add_standing(database: sqlite3.Connection, node: str, standing: Standing) -> None:
    finding = standing.finding
    put(
        database,
        "findings",
        node=node,
        key=finding["key"],
        rule=finding["rule"],
        weight=weight_of(finding),
        count=0 if standing.presence == "unlisted" else count_of(finding),
        since=standing.since,
        seen_at=standing.seen_at,
        presence=standing.presence,
        finding=as_text(finding),
    )


def add_resolved(database: sqlite3.Connection, node: str, standing: Standing, time: int) -> None:
    brief = in_brief(standing.finding)
    count = brief.pop("stands_for", 1)
    put(database, "resolved", time=time, node=node, count=count, since=standing.since, **brief)


def _take_waivers(comparison: Comparison, observation: Observation) -> None:
    """A run's waivers hold also for the findings that it carries."""
    waivers = {carried["key"]: carried["waiver"] for carried in observation.host.get("standing", ())}
    for standing in comparison.carried:
        finding = standing.finding
        if finding["key"] in waivers:
            finding.pop("waiver", None)
        waiver = waivers.get(finding["key"])
        if waiver:
            finding["waiver"] = waiver


def update(database: sqlite3.Connection, node: NodeRecord, comparison: Comparison, observation: Observation) -> None:
    _take_waivers(comparison, observation)
    node.scope = comparison.known.scope
    database.execute("DELETE FROM findings WHERE node = ?", (node.name,))
    for standing in comparison.known.findings.values():
        add_standing(database, node.name, standing)
    for standing in comparison.resolved:
        add_resolved(database, node.name, standing, observation.time)


def add_overlooked(database: sqlite3.Connection, node: NodeRecord, observation: Observation) -> None:
    """Of a look that comes late, when the later ones have all missed a part of the node."""
    standing = known(database, node).findings
    for finding in observation.host["findings"]:
        if role_of(finding) is None and finding["key"] not in standing:
            add_standing(database, node.name, Standing(finding, observation.time, observation.time, "carried"))


def backdate(database: sqlite3.Connection, node: str, observation: Observation) -> None:
    """A look that comes late can show that a finding is older than was known."""
    for finding in observation.sight().findings:
        database.execute(
            "UPDATE findings SET since = min(since, :time) WHERE node = :node AND key = :key"
            " AND NOT EXISTS (SELECT 1 FROM resolved WHERE node = :node AND key = :key AND time > :time)",
            {"node": node, "key": finding["key"], "time": observation.time},
        )
