"""What the site allows a rollout to do."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ...module_utils._engine.base.durations import seconds
from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.rollout.state import NodeState

SOAK_JOBS = 3
_SHORTEST_SOAK, _LONGEST_SOAK = 60, 1800
_LEAST = {"canary": 1, "drain_timeout": 1, "reboot_timeout": 1, "poll": 0, "soak_jobs": 0, "soak_timeout": 0}


class GroupBound(NamedTuple):
    name: str
    hosts: frozenset[str]
    max_closed: int


@dataclass(frozen=True)
class Limits:
    max_closed: int
    canary: int = 1
    restart: bool = False
    reboot: bool = False
    drain_timeout: float = 172800
    reopen_on_timeout: bool = False
    groups: Sequence[GroupBound] = ()
    soak_jobs: int = SOAK_JOBS
    soak_timeout: float | None = None
    soak_required: bool = False
    task_name: str | None = None

    def disruption_for(self, state: NodeState) -> str | None:
        """The next step for which the node has to be closed and empty."""
        if self.task_name and self.task_name not in state.maintained:
            return "maintain"
        if state.asked == "reboot" or (self.reboot and "reboot" in state.pending):
            return "reboot"
        is_pending = self.restart and not {"restart", "reload"}.isdisjoint(state.pending)
        return "restart" if state.asked or is_pending else None

    def soak_patience(self, states: Collection[NodeState]) -> float:
        """Unless the site says otherwise: thrice what a typical busy node needs for its jobs. An idle pool has none."""
        if self.soak_timeout is not None:
            return self.soak_timeout
        gaps = sorted(state.usual_gap for state in states if state.usual_gap is not None)
        if self.soak_required or not gaps:
            return _LONGEST_SOAK if self.soak_required else 0
        return min(_LONGEST_SOAK, max(_SHORTEST_SOAK, 3 * self.soak_jobs * gaps[len(gaps) // 2]))


def _bound(option: str, given: object, nodes: int) -> int:
    bound = re.fullmatch(r"([1-9][0-9]*) ?(%?)", str(given).strip())
    if bound is None:
        raise RoostError(f"{option} must be a count such as 20 or a share such as 10%, not {given!r}")
    return max(1, nodes * int(bound[1]) // 100) if bound[2] else int(bound[1])


def _group_bounds(
    given: Mapping[str, object], groups: Mapping[str, Sequence[str]], nodes: Collection[str]
) -> list[GroupBound]:
    """A mistyped group would be no bound."""
    option, bounds = "roost_rollout_max_closed_per_group", []
    for pattern, bound in given.items():
        names = [name for name in groups if fnmatchcase(name, str(pattern))]
        if not names:
            raise RoostError(f"{option}: the inventory has no group {pattern!r}")
        for name in names:
            hosts = frozenset(host for host in groups[name] if host in nodes)
            bounds.append(GroupBound(name, hosts, _bound(f"{option}: {pattern}", bound, len(hosts))))
    return bounds


def checked_options(options: Mapping[str, Any]) -> dict[str, Any]:
    durations = (
        name for name in ("drain_timeout", "reboot_timeout", "poll", "soak_timeout") if options[name] is not None
    )
    checked = {**options, **{name: seconds(f"roost_rollout_{name}", options[name]) for name in durations}}
    for name, least in _LEAST.items():
        if checked[name] is not None and checked[name] < least:
            raise RoostError(f"roost_rollout_{name} must be at least {least}, not {checked[name]}")
    if checked["soak_required"] and not checked["soak_jobs"]:
        raise RoostError("roost_rollout_soak_required needs a roost_rollout_soak_jobs of 1 or more")
    if isinstance(checked["name"], float):
        raise RoostError(f"roost_rollout_name: put it in quotes. As the number {checked['name']}, it may have lost a 0")
    checked["name"] = str(checked["name"] if checked["name"] is not None else "").strip()
    if bool(checked["name"]) != bool(checked["task_file"]):
        raise RoostError(
            "roost_rollout_task_file and roost_rollout_name go together: a node remembers the tasks by that name"
        )
    return checked


def limits_of(options: Mapping[str, Any], groups: Mapping[str, Sequence[str]], nodes: Collection[str]) -> Limits:
    return Limits(
        _bound("roost_rollout_max_closed", options["max_closed"], len(nodes)),
        reopen_on_timeout=options["on_timeout"] == "reopen",
        groups=_group_bounds(options["max_closed_per_group"], groups, nodes),
        task_name=options["name"] or None,
        **{name: options[name] for name in ("canary", "restart", "reboot", "drain_timeout")},
        **{name: options[name] for name in ("soak_jobs", "soak_timeout", "soak_required")},
    )
