"""Removes old detail. The charts, the sums and the age of a standing finding stay."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from ...module_utils._engine.base.durations import seconds
from ...module_utils._engine.base.errors import RoostError
from .._base.times import DAY, start_of
from .._report.dated import dated_reports, name_begins
from .._report.order import Arrival
from . import effects, latest, nodes
from .intake import reports_taken_in

_WITH_TIME = ("runs", "resolved", "repairs", "changes", "stages", "exits", "unlisted_exits")
_OF_A_NODE = ("jobs", "findings", "orphans")


def checked_age(given: object) -> float | None:
    """A bare 90 would be seconds, and would take nearly all."""
    if given is None:
        return None
    age = seconds("roost_prune_older_than", given)
    if age < DAY:
        raise RoostError(f"roost_prune_older_than must be at least a day, as in 90d, not {given!r}")
    return age


def _prune_nodes(database: sqlite3.Connection, before: int) -> None:
    for node in nodes.load_all(database):
        explained = [one for one in node.explained if one["time"] >= before]
        predicted = [one for one in node.predicted if one["time"] >= before]
        if node.tried_at < before and not explained:
            database.execute("DELETE FROM nodes WHERE name = ?", (node.name,))
            for table in _OF_A_NODE:
                database.execute(f"DELETE FROM {table} WHERE node = ?", (node.name,))
        elif (explained, predicted) != (node.explained, node.predicted):
            node.explained = explained
            node.predicted = predicted
            nodes.save(database, node)


def prune(database: sqlite3.Connection, folder: Path, before: int) -> list[Path]:
    """Returns the reports to remove once the turn is kept."""
    for time, playbook in database.execute("SELECT DISTINCT time, playbook FROM changed_nodes").fetchall():
        effects.effect_of(database, time, playbook)  # While its runs are still there.
    for table in _WITH_TIME:
        database.execute(f"DELETE FROM {table} WHERE time < ?", (before,))
    database.execute("DELETE FROM schedd_runs WHERE asked_at < ?", (before,))
    database.execute("DELETE FROM job_runs WHERE day < ?", (start_of(DAY, before),))
    database.execute("DELETE FROM orphans WHERE is_gone AND seen_at < ?", (before,))
    _prune_nodes(database, before)
    if before > latest.pruned_before(database):
        latest.say(database, "pruned before", before, Arrival(before, is_live=True), {})
    taken = reports_taken_in(database)
    first_kept = name_begins(before)
    return [path for path in dated_reports(folder) if path.name in taken and path.name < first_kept]
