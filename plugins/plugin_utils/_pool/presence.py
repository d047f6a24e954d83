"""Whether nodes are still in the pool. The inventory cannot tell: a constraint, a cache or a slice may hide them."""

from __future__ import annotations

from collections.abc import Sequence

from .._base.ansible_values import Variables, plain
from .machines import Selection, ask_collector
from .names import missing_from

GROUP = "htcondor_execute"
POOLS_VARIABLE = "htcondor_inventory_pools"
"""The inventory plugin lists in it the pool of each of its files."""


def pools_of(roost_pool: str | None, task_vars: Variables) -> list[str]:
    pools: list[str] = plain(task_vars.get(POOLS_VARIABLE, []))
    if roost_pool and roost_pool not in pools:
        pools.append(roost_pool)
    return pools


def left_the_collector(names: Sequence[str], pools: Sequence[str], timeout: float) -> list[str]:
    """Those that none of the pools has. It is a RoostError if one cannot be asked."""
    missing = list(names)
    for pool in pools:
        if missing:
            missing = missing_from(missing, ask_collector(pool, Selection(include_glideins=True), timeout))
    return missing
