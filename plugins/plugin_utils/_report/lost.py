"""Execute nodes that the report's folder knows, and that neither the inventory nor the collector has any more.

A host that the inventory has is not lost: it has its status in the run, or the run was not meant for it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timezone
from typing import NamedTuple, TypedDict

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.text import printable
from ...module_utils._engine.model.results import CRITICAL, Status
from .._base.ansible_values import Variables, plain
from .._base.hostlist import fold
from .._pool.presence import GROUP, left_the_collector, pools_of
from .waivers import BLANK_FINDING, Waiver, in_force, waiver_for

RULE = "left-the-collector"
"""What a waiver matches to retire a node."""
_AS_FINDING = {**BLANK_FINDING, "rule": RULE, "key": RULE, "severity": CRITICAL}
_MOST_LINES = 12
_ADVICE = f"Bring such a node back. If it is retired, waive it with: rule == '{RULE}' && host == 'NAME'"


class InRollout(TypedDict):
    stage: str
    closed: bool


class LostNode(TypedDict):
    node: str
    status: Status | None
    """In the last run that tried it."""
    seen_at: str | None
    rollout: InRollout | None
    waiver: dict[str, str | None] | None


class Reach(NamedTuple):
    """Which nodes a play can get to, and where to ask about the others."""

    inventory: Collection[str]
    pools: Sequence[str]
    timeout: float
    is_collector_only: bool = False
    """Every host of the inventory is one of the collector's."""
    is_narrowed: bool = False
    """--limit or roost_hosts leaves out some of the execute nodes."""


class Search(NamedTuple):
    lost: Sequence[LostNode] = ()
    error: str | None = None

    @property
    def unwaived(self) -> list[LostNode]:
        return [node for node in self.lost if not node["waiver"]]


def reach_of(pool: str | None, timeout: float, task_vars: Variables) -> Reach | None:
    """None if the play knows no collector."""
    pools = pools_of(pool, task_vars)
    if not pools:
        return None
    inventory = set(plain(task_vars["groups"]["all"]))
    advertised = set(plain(task_vars["groups"].get(GROUP, ())))
    in_play = set(plain(task_vars["ansible_play_hosts_all"]))
    execute_nodes = advertised or inventory
    return Reach(inventory, pools, timeout, inventory == advertised, not execute_nodes <= in_play)


def search(candidates: Sequence[LostNode], reach: Reach, waivers: Sequence[Waiver]) -> Search:
    """The candidates are the known nodes that the inventory lacks."""
    names = [node["node"] for node in candidates]
    try:
        gone = set(left_the_collector(names, reach.pools, reach.timeout))
    except RoostError as error:
        return Search(error=printable(f"the inventory lacks {fold(names)}, and {error}"))
    lost = [node for node in candidates if node["node"] in gone]
    for node in lost:
        node["waiver"] = waiver_for(waivers, node["node"], _AS_FINDING)
    return Search(lost)


def retired(names: Iterable[str], waivers: Sequence[Waiver]) -> set[str]:
    """Those of the lost nodes that the site has waived."""
    today = datetime.now(timezone.utc).date()
    holding = in_force(waivers, today)
    return {name for name in names if waiver_for(holding, name, _AS_FINDING)}


def _what_is_known(node: LostNode) -> str:
    facts = []
    if node["seen_at"]:
        facts.append(f"last seen at {node['seen_at']}")
    if node["rollout"]:
        closed = ", closed" if node["rollout"]["closed"] else ""
        facts.append(f"a rollout had it: {node['rollout']['stage']}{closed}")
    return "; ".join(facts) or "never reached"


def in_words(found: Search) -> list[str]:
    if found.error:
        return [f"Not checked for nodes that have left the collector: {found.error}"]
    alike: dict[str, list[str]] = {}
    # Those of a rollout come first, since the list may be cut.
    for node in sorted(found.unwaived, key=lambda node: node["rollout"] is None):
        alike.setdefault(_what_is_known(node), []).append(node["node"])
    lines = [f"Left the collector: {fold(names)} ({known})" for known, names in alike.items()]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"Left the collector: {len(found.unwaived):,} nodes in all, which report.json lists"]
    if lines:
        lines.append(_ADVICE)
    return lines
