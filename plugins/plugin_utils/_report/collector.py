"""Where the inventory and the collector disagree."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.text import printable
from .._base.ansible_values import plain
from .._base.hostlist import fold
from .._model.parts import Disagreement
from .._pool.machines import Selection, ask_collector

GROUP = "htcondor_execute"
_PLUGINS_FILE = ("htcondor.yml", "htcondor.yaml")


class BothLists(NamedTuple):
    listed: Collection[str]
    """The hosts that the site's own inventory has."""
    advertised: Collection[str] = ()
    is_whole_pool: bool = True
    error: str | None = None


def both_lists(pool: str | None, timeout: float, task_vars: Mapping[str, Any]) -> BothLists | None:
    """From roost_pool, or from the inventory plugin where it comes after an inventory of the site's."""
    groups, host_vars = task_vars["groups"], task_vars["hostvars"]
    everyone, advertised = plain(groups["all"]), plain(groups.get(GROUP, ()))
    if pool:
        try:
            return BothLists(everyone, list(map(printable, ask_collector(pool, Selection(), timeout))))
        except RoostError as error:
            return BothLists(everyone, error=printable(str(error)))
    is_whole_pool = host_vars[advertised[0]].get("htcondor_is_whole_pool") if advertised else None
    if is_whole_pool is None or len(task_vars["ansible_inventory_sources"]) < 2:
        return None
    from_plugin = {name for name in advertised if str(host_vars[name].get("inventory_file")).endswith(_PLUGINS_FILE)}
    listed = [name for name in everyone if name not in from_plugin]
    return BothLists(listed, advertised, bool(is_whole_pool)) if listed else None


def _missing(names: Iterable[str], among: Collection[str]) -> list[str]:
    """A short name and a full one are the same host."""
    whole = {name.lower() for name in among}
    short = {name.partition(".")[0] for name in whole}
    return [n for n in names if not ({n.lower(), n.lower().partition(".")[0]} & whole or n.lower() in short)]


def disagreement(lists: BothLists, execute_nodes: Iterable[str]) -> Disagreement:
    """The execute nodes are those of this run that were not skipped."""
    can_tell = lists.is_whole_pool and not lists.error
    return {
        "not_in_collector": _missing(execute_nodes, lists.advertised) if can_tell else [],
        "not_in_inventory": sorted(_missing(lists.advertised, lists.listed)),
        "error": lists.error,
    }


def in_words(found: Disagreement) -> list[str]:
    lines = [f"Not compared with the collector: {found['error']}"] if found["error"] else []
    if found["not_in_collector"]:
        lines.append(f"In the inventory, but not in the collector: {fold(found['not_in_collector'])}")
    if found["not_in_inventory"]:
        lines.append(f"In the collector, but not in the inventory: {fold(found['not_in_inventory'])}")
    return lines
