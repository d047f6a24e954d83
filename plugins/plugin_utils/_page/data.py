"""What the page is given of the pool's state."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from typing import cast

from ...module_utils._engine.base.stored import VERSION
from ...module_utils._engine.rules import unaudited
from ...module_utils._engine.rules.catalog import RULES
from .._history import latest
from .._history.database import value_of
from .._model.state import Explanation
from . import exits, findings, losses, rates, work
from .lists import NodeIndex, newest
from .nodes import PageNodes
from .shape import PoolData, SearchData

_RUN = "time, playbook, check_mode, nodes, repairs, changes"
_REPAIR = "time, node, key, action, account, job, cpu_seconds, summary, proof, made_by AS by"
_KNOWN_SINCE = "SELECT min(time) FROM (SELECT min(time) AS time FROM runs UNION SELECT min(time) FROM trend)"


def _copied_logs(database: sqlite3.Connection) -> list[Explanation]:
    explanation = latest.recall(database, "copied logs")
    return [cast(Explanation, explanation)] if explanation else []


def search_data(database: sqlite3.Connection) -> SearchData:
    exit_lines, exit_count = exits.searched(database)
    jobs = dict(database.execute("SELECT node, listed FROM jobs WHERE listed != '' ORDER BY node"))
    return {"jobs": jobs, "exits": exit_lines, "exit_count": exit_count}


def pool_data(
    database: sqlite3.Connection, now: int, notices: Sequence[str] = (), partial: str | None = None
) -> PoolData:
    job_exits = exits.Exits(database, now)
    nodes = PageNodes(database, now, job_exits.by_node)
    index = NodeIndex([node["name"] for node in nodes.nodes])
    return {
        "time": now,
        "version": VERSION,
        "notices": list(notices),
        "partial": partial,
        "known_since": value_of(database, _KNOWN_SINCE),
        "nodes": nodes.nodes,
        "copied_logs": _copied_logs(database),
        "inventories": nodes.inventories,
        "rules": {rule.id: rule.cause for rule in (*RULES, *unaudited.RULES)},
        "remedies": nodes.remedies,
        "causes": findings.causes(database, index),
        "comparison": findings.comparison(database, index),
        "resolved": findings.resolved(database, now),
        "trend": findings.trend(database, now),
        "runs": newest(database, "runs", _RUN, now),
        "repairs": newest(database, "repairs", _REPAIR, now),
        "missed_repairs": nodes.missed_repairs,
        "changes": work.changes(database, index, now),
        "rollout": work.rollout(database, index),
        "lost_by_day": losses.by_day(database),
        "lost_by_account": losses.by_account(database, now),
        "lost_by_week": losses.by_week(database),
        "lost_seconds": losses.total(database),
        "exits": job_exits.listing(),
        "exit_causes": job_exits.causes(index),
        "killers": exits.take_killers(nodes.nodes, index),
        "schedd_runs": exits.schedd_runs(database),
        "explained": exits.answer(database, "all jobs"),
        "asked": exits.answer(database, "some jobs"),
        "failures": rates.failures(database, index, now),
    }
