"""Since when each finding has stood on a node, and when it was resolved."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from ...module_utils._engine.model.results import Finding
from .._model.parts import HostPart
from .._report.comparison import rules_that_could_not_look


class _Standing(NamedTuple):
    rule: str
    severity: str
    rowid: int


def _standing(database: sqlite3.Connection, node: str) -> dict[str, _Standing]:
    query = "SELECT key, rule, severity, rowid FROM findings WHERE node = ? AND resolved_at IS NULL"
    return {key: _Standing(rule, severity, rowid) for key, rule, severity, rowid in database.execute(query, (node,))}


def update(database: sqlite3.Connection, node: str, host: HostPart, time: int) -> None:
    """A finding is resolved only on a node that is seen whole, by a rule that could look."""
    standing = _standing(database, node)
    found = {finding["key"]: finding for finding in host["findings"]}
    for key, finding in found.items():
        severity = "waived" if finding.get("waiver") else finding["severity"]
        if key not in standing:
            database.execute(
                "INSERT INTO findings (node, key, rule, severity, since) VALUES (?, ?, ?, ?, ?)",
                (node, key, finding["rule"], severity, time),
            )
        elif standing[key].severity != severity:
            database.execute("UPDATE findings SET severity = ? WHERE rowid = ?", (severity, standing[key].rowid))
    if host["unknowns"]:
        return
    blind_rules = rules_that_could_not_look(host)
    for key, earlier in standing.items():
        if key not in found and earlier.rule not in blind_rules:
            database.execute("UPDATE findings SET resolved_at = ? WHERE rowid = ?", (time, earlier.rowid))


def backdate(database: sqlite3.Connection, node: str, findings: Iterable[Finding], time: int) -> None:
    """A report that comes late can only show that a finding is older than was known."""
    for finding in findings:
        database.execute(
            "UPDATE findings SET since = min(since, :time) WHERE node = :node AND key = :key AND resolved_at IS NULL"
            " AND NOT EXISTS (SELECT 1 FROM findings WHERE node = :node AND key = :key AND resolved_at > :time)",
            {"node": node, "key": finding["key"], "time": time},
        )
