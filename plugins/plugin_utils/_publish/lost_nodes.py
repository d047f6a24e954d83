"""Looks for lost nodes among all that the report's folder knows."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from pathlib import Path

from ...module_utils._engine.base.stored import HISTORY
from .._history.database import opened
from .._history.intake import take_in
from .._history.known import nodes_out_of_reach
from .._report import lost
from .._report.dated import dated_reports
from .._report.lost import Reach, Search
from .._report.waivers import Waiver


def search_for_lost(folder: Path, reach: Reach, waivers: Sequence[Waiver]) -> Search:
    try:
        with opened(folder) as database:
            take_in(database, dated_reports(folder))
            nodes = nodes_out_of_reach(database, reach)
    except sqlite3.Error as error:
        return Search(error=f"{folder / HISTORY} cannot be read: {error}")
    return lost.search([nodes[name] for name in sorted(nodes)], reach, waivers)
