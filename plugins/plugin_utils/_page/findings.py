"""The pool's findings for the page: by cause, since the last run, and over time."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from typing import cast

from .._base.times import DAY
from .._history import latest
from .._history.database import rows, value_of
from .._model.state import NamedFinding
from .._report.comparison import WEIGHTS
from . import caps
from .lists import NodeIndex, newest
from .shape import Cause, Comparison, Listing, RuleCount, TrendPoint

_EVERY_RUN = 14 * DAY
"""The trend has each run of this time, and the last of each day before."""


def causes(database: sqlite3.Connection, index: NodeIndex) -> list[Cause]:
    alike = defaultdict(list)
    for row in rows(database, "SELECT rule, weight, node, count, since FROM findings WHERE presence != 'unlisted'"):
        alike[row["rule"], row["weight"]].append(row)
    found: list[Cause] = []
    for (rule, weight), standing in alike.items():
        found.append(
            {
                "rule": rule,
                "weight": weight,
                "findings": sum(row["count"] for row in standing),
                "since": min(row["since"] for row in standing),
                "nodes": index.nodes(row["node"] for row in standing),
            }
        )
    return sorted(found, key=lambda cause: (WEIGHTS.index(cause["weight"]), -cause["nodes"]["count"], cause["rule"]))


def _total(findings: list[NamedFinding]) -> int:
    return sum(finding.get("stands_for", 1) for finding in findings)


def _gravest(findings: list[NamedFinding]) -> Listing:
    gravest_first = sorted(findings, key=lambda finding: WEIGHTS.index(finding["severity"]))
    return {"total": _total(findings), "rows": gravest_first[: caps.MOST_ROWS]}


def _by_rule(findings: list[NamedFinding], index: NodeIndex) -> list[RuleCount]:
    alike = defaultdict(list)
    for finding in findings:
        alike[finding["rule"]].append(finding)
    counts: list[RuleCount] = []
    for rule, of_rule in alike.items():
        counts.append({"rule": rule, "findings": _total(of_rule), "nodes": index.nodes(one["node"] for one in of_rule)})
    return sorted(counts, key=lambda count: (-count["findings"], count["rule"]))


def comparison(database: sqlite3.Connection, index: NodeIndex) -> Comparison | None:
    said = latest.recall(database, "comparison")
    if said is None:
        return None
    return {
        "time": said["time"],
        "playbook": said["playbook"],
        "compared_with": said["compared_with"],
        "compared": said["compared"],
        "new": _gravest(said["new"]),
        "resolved": _gravest(said["resolved"]),
        "new_by_rule": _by_rule(said["new"], index),
        "resolved_by_rule": _by_rule(said["resolved"], index),
    }


def resolved(database: sqlite3.Connection, now: int) -> Listing:
    columns = "node, rule, key, severity, summary, count AS stands_for, since, time AS resolved_at"
    listing = newest(database, "resolved", columns, now)
    listing["total"] = value_of(database, "SELECT coalesce(sum(count), 0) FROM resolved")
    return listing


def trend(database: sqlite3.Connection, now: int) -> list[TrendPoint]:
    """Without what a wrong clock has dated in the future."""
    last_of_day = f"SELECT max(time) FROM trend GROUP BY time / {DAY}"
    query = f"SELECT * FROM trend WHERE time <= ? AND (time > ? OR time IN ({last_of_day})) ORDER BY time"
    return cast(list[TrendPoint], rows(database, query, now + DAY, now - _EVERY_RUN))
