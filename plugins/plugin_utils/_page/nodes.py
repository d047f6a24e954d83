"""Each node's last result, as the page is given it."""

from __future__ import annotations

import sqlite3
from typing import TypedDict

from ...module_utils._engine.model.results import Finding, JobEntry, Status
from .._history.database import rows, unpacked
from .._model.parts import HostPart
from .remedies import commands_for

_TREES_BUDGET = 1 << 20
"""Packed bytes of jobs with their process trees."""
_LARGE_POOL = 500
_FEW_PROCESSES = 5


class PageNode(TypedDict):
    name: str
    status: Status
    tried_at: int
    problem: str | None
    seen_at: int | None
    report: str | None
    result: dict[str, object]
    jobs: list[JobEntry] | None
    explained: HostPart | None


def _shorten_process_lists(result: HostPart) -> None:
    for finding in result["findings"]:
        del finding["evidence"].get("processes", [])[_FEW_PROCESSES:]
    for repair in (*result.get("repairs", ()), *result.get("spared", ())):
        del repair.get("processes", [])[_FEW_PROCESSES:]


def _page_finding(finding: Finding, since: int | None) -> dict[str, object]:
    shown = {**finding, "since": since}
    shown.pop("fix", None)  # The page has the commands once for each remedy.
    return shown


def nodes_and_commands(database: sqlite3.Connection) -> tuple[list[PageNode], dict[str, list[list[str]]]]:
    """The nodes by name, and the commands for each remedy of their findings."""
    standing = database.execute("SELECT node, key, since FROM findings WHERE resolved_at IS NULL")
    since = {(node, key): time for node, key, time in standing}
    # The newest results get their jobs' process trees, until the page has enough of them.
    newest_first = rows(database, "SELECT * FROM nodes ORDER BY seen_at DESC, name")
    budget = _TREES_BUDGET
    nodes: list[PageNode] = []
    example_of: dict[str, Finding] = {}
    for row in newest_first:
        result: HostPart = {"findings": [], "unknowns": []}
        if row["result"]:
            result = unpacked(row["result"])
        if len(newest_first) > _LARGE_POOL and not row["jobs"]:
            _shorten_process_lists(result)
        findings = []
        for finding in result["findings"]:
            findings.append(_page_finding(finding, since.get((row["name"], finding["key"]))))
            example_of.setdefault(finding["remedy"], finding)
        budget -= len(row["jobs"] or b"")
        explained = unpacked(row["explained"])
        node: PageNode = {
            "name": row["name"],
            "status": row["status"] or explained["status"],
            "tried_at": row["tried_at"],
            "problem": row["problem"],
            "seen_at": row["seen_at"],
            "report": row["report"],
            "result": {**result, "findings": findings},
            "jobs": unpacked(row["jobs"]) if budget > 0 else None,
            "explained": explained,
        }
        nodes.append(node)
    nodes.sort(key=lambda node: node["name"])
    return nodes, {remedy: commands_for(finding) for remedy, finding in example_of.items()}
