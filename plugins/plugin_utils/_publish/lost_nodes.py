"""Looks for lost nodes among all that the report's folder knows."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.stored import HISTORY
from ...module_utils._engine.base.text import printable
from .._history.database import DAMAGE
from .._history.intake import catch_up
from .._history.known import nodes_out_of_reach
from .._history.turns import keep, opened
from .._pool.names import missing_from
from .._report import lost
from .._report.earlier import EarlierReport
from .._report.lost import LostNode, Reach, Search
from .._report.waivers import Waiver
from .._rollout.record import nodes_under_way


def _add_rollouts(nodes: dict[str, LostNode], folder: Path, reach: Reach) -> None:
    """A rollout whose controller was killed has left no report, so its record may know more nodes than the state."""
    under_way = nodes_under_way(folder)
    for name in missing_from(under_way, reach.inventory):
        if name not in nodes:
            nodes[name] = {"node": name, "status": None, "seen_at": None, "rollout": None, "waiver": None}
        nodes[name]["rollout"] = {"stage": under_way[name].stage, "closed": under_way[name].closed}


def search_for_lost(
    folder: Path, last: EarlierReport | None, now: int, reach: Reach, waivers: Sequence[Waiver]
) -> Search:
    """In a turn of its own, so that no other run waits for the collector's answer."""
    try:
        with opened(folder) as database:
            catch_up(database, folder, last, now)
            nodes = nodes_out_of_reach(database, reach)
            with suppress(*DAMAGE):  # The run's own turn will meet the same error, and tell it.
                keep(database)
    except DAMAGE as error:
        return Search(error=f"{folder / HISTORY} cannot be read: {error}")
    try:
        _add_rollouts(nodes, folder, reach)
    except (RoostError, OSError) as error:
        return Search(error=printable(str(error)))
    return lost.search([nodes[name] for name in sorted(nodes)], reach, waivers)
