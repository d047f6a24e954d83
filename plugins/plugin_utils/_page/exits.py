"""How jobs have ended, for the page."""

from __future__ import annotations

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import cast

from .._history import latest
from .._history.database import rows, value_of
from .._history.exits import COPIED
from .._report.killers import Killers
from . import caps
from .lists import NodeIndex, newest_first
from .shape import Answer, ExitCause, Listing, PageNode

_LISTED = "SELECT node, cause, count(*) FROM exits GROUP BY cause, node"
_UNLISTED = """
    SELECT node, cause, sum(max(0, exits - (
        SELECT count(*) FROM exits AS listed
        WHERE listed.node = counted.node AND listed.time = counted.time AND listed.cause = counted.cause
    ))) FROM unlisted_exits AS counted GROUP BY cause, node
"""


class Exits:
    def __init__(self, database: sqlite3.Connection, now: int) -> None:
        self._database = database
        self._now = now
        self._by_cause: dict[str, Counter[str]] = defaultdict(Counter)
        """And by node."""
        self.by_node: Counter[str] = Counter()
        for query in (_LISTED, _UNLISTED):
            for node, cause, count in database.execute(query):
                self._by_cause[cause][node] += count
                self.by_node[node] += count

    def _newest_of(self, cause: str, most: int) -> list[int]:
        query = "SELECT rowid FROM exits WHERE cause = ? ORDER BY time DESC LIMIT ?"
        return [rowid for (rowid,) in self._database.execute(query, (cause, most))]

    def listing(self) -> Listing:
        newest = f"SELECT rowid FROM exits {newest_first(self._now)} LIMIT {caps.MOST_ROWS}"
        asked = f"SELECT rowid FROM exits WHERE asked_in NOTNULL ORDER BY asked_in DESC LIMIT {caps.MOST_ASKED}"
        chosen = {rowid for query in (newest, asked) for (rowid,) in self._database.execute(query)}
        for cause in self._by_cause:
            chosen.update(self._newest_of(cause, caps.MOST_OF_A_CAUSE))
        rowids = ", ".join(map(str, chosen))
        query = f"SELECT time, node, detail FROM exits WHERE rowid IN ({rowids}) {newest_first(self._now)}, rowid DESC"
        shown = []
        for time, node, detail in self._database.execute(query):
            shown.append({**json.loads(detail), "time": time, "node": node})
        return {"total": sum(self.by_node.values()), "rows": shown}

    def _advice(self, cause: str) -> str:
        for rowid in self._newest_of(cause, 1):
            detail = value_of(self._database, "SELECT detail FROM exits WHERE rowid = ?", rowid)
            return str(json.loads(detail).get("advice", ""))
        return "Run explain for a shorter window, so that the node lists these."

    def causes(self, index: NodeIndex) -> list[ExitCause]:
        found: list[ExitCause] = []
        for cause, by_node in self._by_cause.items():
            nodes = index.nodes(node for node, count in by_node.items() if count and node != COPIED)
            found.append(
                {"cause": cause, "count": sum(by_node.values()), "advice": self._advice(cause), "nodes": nodes}
            )
        return sorted(found, key=lambda one: (-one["count"], one["cause"]))


def take_killers(nodes: Sequence[PageNode], index: NodeIndex) -> Listing:
    """The nodes lose theirs, which would repeat each remedy thousands of times."""
    killers = Killers()
    for node in nodes:
        for explanation in node["explained"]:
            if explanation["job"] is None:
                killers.add(node["name"], explanation["killers"])
            explanation["killers"] = []
    found = killers.worst_first()
    shown = []
    for one in found[: caps.MOST_OUTCOMES]:
        shown.append({"killer": one.killer, "count": one.count, "remedy": one.remedy, "nodes": index.nodes(one.hosts)})
    return {"total": len(found), "rows": shown}


def searched(database: sqlite3.Connection) -> tuple[dict[str, str], int]:
    """The lines by node, and their number. The jobs that were asked about come first."""
    query = "SELECT node, time, job, pid, cause, schedd, account FROM exits ORDER BY asked_in DESC, time DESC LIMIT ?"
    lines = defaultdict(list)
    for node, time, job, pid, cause, schedd, account in database.execute(query, (caps.MOST_SEARCHED,)):
        job_id = "?" if " " in job else job
        schedd_name = "".join((schedd or "-").split())
        lines[node].append(f"{time} {job_id} {pid or '-'} {cause} {schedd_name} {account or '?'}\n")
    return {node: "".join(own) for node, own in lines.items()}, sum(len(own) for own in lines.values())


def schedd_runs(database: sqlite3.Connection) -> Listing:
    columns = "coalesce(ended, started) AS time, asked_at, schedd, job, node, slot, started, ended, cause, reason"
    untold = "FROM schedd_runs WHERE NOT has_exit"
    query = f"SELECT {columns} {untold} ORDER BY asked_at DESC, time DESC LIMIT {caps.MOST_ROWS}"
    return {"total": value_of(database, f"SELECT count(*) {untold}"), "rows": rows(database, query)}


def answer(database: sqlite3.Connection, topic: latest.Topic) -> Answer | None:
    return cast("Answer | None", latest.recall(database, topic))
