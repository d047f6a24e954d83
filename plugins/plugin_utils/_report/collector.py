"""Where the inventory and the collector disagree."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.text import printable
from .._base.ansible_values import Variables, plain
from .._base.hostlist import fold
from .._model.parts import Disagreement
from .._pool.machines import Selection, ask_collector
from .._pool.names import missing_from
from .._pool.presence import GROUP

PLUGINS_FILE = ("htcondor.yml", "htcondor.yaml")
"""How the name of the inventory plugin's file ends."""


class BothLists(NamedTuple):
    listed: Collection[str]
    """The hosts that the site's own inventory has."""
    advertised: Collection[str] = ()
    is_whole_pool: bool = True
    error: str | None = None


def _from_pool(pool: str, timeout: float, everyone: list[str]) -> BothLists:
    try:
        machines = ask_collector(pool, Selection(), timeout)
    except RoostError as error:
        return BothLists(everyone, error=printable(str(error)))
    return BothLists(everyone, [printable(name) for name in machines])


def _from_plugin(everyone: list[str], task_vars: Variables) -> BothLists | None:
    advertised: list[str] = plain(task_vars["groups"].get(GROUP, ()))
    if not advertised or len(task_vars["ansible_inventory_sources"]) < 2:
        return None
    host_vars = task_vars["hostvars"]
    is_whole_pool = host_vars[advertised[0]].get("htcondor_is_whole_pool")
    if is_whole_pool is None:  # The site's own inventory has a group of that name.
        return None
    only_advertised = set()
    for name in advertised:
        if str(host_vars[name].get("inventory_file")).endswith(PLUGINS_FILE):
            only_advertised.add(name)
    listed = [name for name in everyone if name not in only_advertised]
    if not listed:
        return None
    return BothLists(listed, advertised, bool(is_whole_pool))


def both_lists(pool: str | None, timeout: float, task_vars: Variables) -> BothLists | None:
    """From roost_pool, or from the inventory plugin where it comes after an inventory of the site's."""
    everyone = plain(task_vars["groups"]["all"])
    if pool:
        return _from_pool(pool, timeout, everyone)
    return _from_plugin(everyone, task_vars)


def disagreement(lists: BothLists, execute_nodes: Iterable[str]) -> Disagreement:
    """The execute nodes are those of this run that were not skipped."""
    not_in_collector = []
    if lists.is_whole_pool and not lists.error:
        not_in_collector = missing_from(execute_nodes, lists.advertised)
    return {
        "not_in_collector": not_in_collector,
        "not_in_inventory": sorted(missing_from(lists.advertised, lists.listed)),
        "error": lists.error,
    }


def in_words(found: Disagreement) -> list[str]:
    lines = []
    if found["error"]:
        lines.append(f"Not compared with the collector: {found['error']}")
    if found["not_in_collector"]:
        lines.append(f"In the inventory, but not in the collector: {fold(found['not_in_collector'])}")
    if found["not_in_inventory"]:
        lines.append(f"In the collector, but not in the inventory: {fold(found['not_in_inventory'])}")
    return lines
