"""What is known of each node, as the page is given it."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict

from ...module_utils._engine.model.results import INFO, Finding, JobEntry, Repair, Status
from .._base.times import DAY
from .._history.database import rows, unpacked
from .._history.nodes import NodeRecord, load_all
from .._model.state import Failure
from .remedies import commands_for
from .shape import InRollout, PageNode, StandingFinding, Totals

_TREES_BUDGET = 1 << 20
"""Packed bytes of jobs with their process trees."""
_LARGE_POOL = 500
_FEW_PROCESSES = 5


def _status(node: NodeRecord, findings: list[StandingFinding]) -> Status:
    """Of all that stands, where a report has that of its own run."""
    if node.status is None:
        return "not_run"  # Only explain has told of it, which makes no audit.
    if node.failures and node.status != "unreachable":
        return "failed"
    if node.status in ("clean", "findings"):
        needs_attention = any(one["severity"] != INFO and not one["waiver"] for one in findings)
        return "findings" if needs_attention else "clean"
    return node.status


def _shorten_process_lists(page_node: PageNode) -> None:
    result = page_node["result"]
    for finding in result["findings"]:
        del finding["evidence"].get("processes", [])[_FEW_PROCESSES:]
    repairs: list[Repair] = [*result["spared"], *result["survivors"]]
    for prediction in page_node["predicted"]:
        repairs += prediction["repairs"]
    for repair in repairs:
        del repair.get("processes", [])[_FEW_PROCESSES:]


def _count_by_node(database: sqlite3.Connection, table: str, count: str = "count(*)") -> dict[str, int]:
    return defaultdict(int, database.execute(f"SELECT node, {count} FROM {table} GROUP BY node"))


class PageNodes:
    def __init__(self, database: sqlite3.Connection, now: int, exits_by_node: dict[str, int]) -> None:
        self._database = database
        self._now = now
        self.inventories: list[list[str]] = []
        self.remedies: dict[str, list[list[str]]] = {}
        """The commands for each remedy, which the page then has once."""
        self.missed_repairs = 0
        self._exits = exits_by_node
        self._repairs = _count_by_node(database, "repairs")
        self._changes = _count_by_node(database, "changes")
        self._resolved = _count_by_node(database, "resolved", "sum(count)")
        self._findings = self._read_findings()
        self._stages = self._read_stages()
        self._trees = self._read_trees()
        self.nodes = [self._page_node(node) for node in load_all(database)]
        if len(self.nodes) > _LARGE_POOL:
            for page_node in self.nodes:
                if page_node["jobs"] is None:
                    _shorten_process_lists(page_node)

    def _read_findings(self) -> dict[str, list[StandingFinding]]:
        by_node: dict[str, list[StandingFinding]] = defaultdict(list)
        for row in rows(self._database, "SELECT * FROM findings WHERE presence != 'unlisted' ORDER BY rowid"):
            finding: Finding = json.loads(row["finding"])
            if finding["remedy"] not in self.remedies:
                self.remedies[finding["remedy"]] = commands_for(finding)
            by_node[row["node"]].append(
                {
                    "rule": finding["rule"],
                    "key": finding["key"],
                    "severity": finding["severity"],
                    "summary": finding["summary"],
                    "remedy": finding["remedy"],
                    "pids": finding["pids"],
                    "pid_count": finding["pid_count"],
                    "cgroup": finding["cgroup"],
                    "evidence": finding["evidence"],
                    "waiver": finding.get("waiver"),
                    "since": row["since"],
                    "seen_at": row["seen_at"],
                    "new": finding.get("new", False),
                    "carried": row["presence"] == "carried",
                }
            )
        return by_node

    def _read_stages(self) -> dict[str, InRollout]:
        stages: dict[str, InRollout] = {}
        for node, time, stage, waiting in self._database.execute("SELECT node, time, stage, waiting FROM stages"):
            stages[node] = {"time": time, "stage": stage, "waiting": waiting}
        return stages

    def _read_trees(self) -> dict[str, list[JobEntry]]:
        """The newest results get their jobs' process trees, until the page has enough of them."""
        query = "SELECT node, trees FROM jobs JOIN nodes ON name = node WHERE trees NOTNULL ORDER BY seen_at DESC, name"
        trees = {}
        budget = _TREES_BUDGET
        for node, blob in self._database.execute(query):
            budget -= len(blob)
            if budget <= 0:
                break
            trees[node] = unpacked(blob)
        return trees

    def _inventory(self, node: NodeRecord) -> int | None:
        if node.inventory is None:
            return None
        if node.inventory not in self.inventories:
            self.inventories.append(node.inventory)
        return self.inventories.index(node.inventory)

    def _totals(self, name: str) -> Totals:
        return {
            "exits": self._exits.get(name, 0),
            "repairs": self._repairs[name],
            "changes": self._changes[name],
            "resolved": self._resolved[name],
        }

    def _page_node(self, node: NodeRecord) -> PageNode:
        self.missed_repairs += node.missed_repairs
        findings = self._findings[node.name]
        failures: list[Failure] = []
        for failure in node.failures:
            failures.append({"time": failure["time"], "playbook": failure["playbook"], "why": failure["why"]})
        is_recent = node.seen_at is not None and abs(self._now - node.seen_at) < DAY
        return {
            "name": node.name,
            "status": _status(node, findings),
            "tried_at": node.tried_at,
            "problem": node.problem,
            "seen_at": node.seen_at,
            "report": node.report,
            "inventory": self._inventory(node),
            "has_roost": bool(node.summary and node.summary.get("roost_version")),
            "result": {
                "findings": findings,
                "unknowns": node.unknowns,
                "pending": node.pending,
                "failures": failures,
                "spared": node.spared,
                "survivors": node.survivors,
                "notes": node.notes,
                "node": node.summary,
                "reason": node.reason,
            },
            "jobs": self._trees.get(node.name),
            "jobs_are_current": is_recent and node.problem is None,
            "predicted": node.predicted,
            "explained": node.explained,
            "rollout": self._stages.get(node.name),
            "totals": self._totals(node.name),
        }
