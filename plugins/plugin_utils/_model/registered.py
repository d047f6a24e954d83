"""What the tasks of one play have registered on a host. An earlier play of the same run leaves its results behind."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from typing import Any, cast

from ...module_utils._engine.harden.roles.catalog import ROLES
from .._base.ansible_values import Variables, plain
from .playbooks import ROLE_RESULTS

STAMP = "roost_play"
"""In each result of our playbooks' tasks, the id of its play."""
_NOT_ALWAYS_REACHED = (*ROLE_RESULTS, "roost_failure", "roost_audit_result")


def play_id(variables: Variables) -> str | None:
    """A site's own play has none."""
    found: str | None = plain(variables.get("roost_options", {}).get("play"))
    return found


def _is_of(play: str, result: object) -> bool:
    return isinstance(result, Mapping) and result.get(STAMP) == play


def _parts_of(look: Variables) -> dict[str, Any]:
    """Under the names of the tasks that they stand for. A look that has failed stands for each as it is."""
    parts = {
        "roost_first_audit_result": look.get("audit", look),
        "roost_orphan_plan": look.get("orphans", look),
        "roost_cgroup_plan": look.get("cgroups"),
    }
    for role, result in look.get("idle", {}).items():
        parts[ROLE_RESULTS[ROLES.index(role)]] = result
    return parts


def of_this_play(host_vars: Variables) -> Variables:
    """The host's variables without stale results, and with the parts of its first look."""
    play = play_id(host_vars)
    if play is None:
        return host_vars
    results: dict[str, Any] = dict.fromkeys(_NOT_ALWAYS_REACHED)
    look = host_vars.get("roost_look", {})
    if _is_of(play, look):
        results.update(_parts_of(look))
    for name in _NOT_ALWAYS_REACHED:
        result = host_vars.get(name)
        if _is_of(play, result):
            results[name] = result
    return ChainMap(results, cast("dict[str, Any]", host_vars))
