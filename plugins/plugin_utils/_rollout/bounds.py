"""How many nodes may be closed at once, in the pool and in groups of the inventory."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.text import counted
from .._base.hostlist import fold
from .options import Request

THE_POOL = ""
"""In place of a group's name, or of a pattern of names."""
_OF_POOL = "roost_rollout_max_closed"
_PER_GROUP = "roost_rollout_max_closed_per_group"
Groups = Mapping[str, Collection[str]]


class Bound(NamedTuple):
    group: str
    hosts: frozenset[str]
    most: int

    def when_full(self, closed: int) -> str:
        name = "the bound"
        if self.group != THE_POOL:
            name = f"the bound of {self.group}"
        return f"{name} is {self.most}, with {counted(closed, 'node')} closed or unreachable"


def _count(option: str, given: str, nodes: int) -> int:
    match = re.fullmatch(r"([1-9][0-9]*) ?(%?)", given.strip())
    if match is None:
        raise RoostError(f"{option} must be a count such as 20 or a share such as 10%, not {given!r}")
    number, is_share = int(match[1]), bool(match[2])
    if is_share:
        return max(1, nodes * number // 100)
    return number


def _matching(pattern: str, groups: Groups) -> list[str]:
    return [name for name in groups if fnmatchcase(name, pattern)]


def group_patterns(given: Mapping[str, object], groups: Groups) -> dict[str, str]:
    for pattern in given:
        if not _matching(str(pattern), groups):  # A mistyped group would be no bound.
            raise RoostError(f"{_PER_GROUP}: the inventory has no group {pattern!r}")
    return {str(pattern): str(bound) for pattern, bound in given.items()}


def set_bounds(request: Request, remembered: Sequence[Sequence[str]], groups: Groups) -> dict[str, str]:
    """By pattern, those that the site has set, for this run or else for the one that began the rollout."""
    bounds = {}
    for pattern, bound in remembered:
        if pattern == THE_POOL or ("max_closed_per_group" not in request.given and _matching(pattern, groups)):
            bounds[pattern] = bound
    if "max_closed" in request.given:
        bounds[THE_POOL] = str(request.options.max_closed)
    return bounds | group_patterns(request.options.max_closed_per_group, groups)


def bounds_of(patterns: Mapping[str, str], groups: Groups, nodes: Collection[str]) -> list[Bound]:
    bounds = [Bound(THE_POOL, frozenset(nodes), _count(_OF_POOL, patterns[THE_POOL], len(nodes)))]
    for pattern, given in patterns.items():
        for name in _matching(pattern, groups):
            hosts = frozenset(groups[name]).intersection(nodes)
            bounds.append(Bound(name, hosts, _count(f"{_PER_GROUP}: {pattern}", given, len(hosts))))
    return bounds


def refusal_to_close(hosts: Collection[str], bounds: Sequence[Bound]) -> str | None:
    """For a person, who closes them all at once."""
    for bound in bounds:
        within = bound.hosts.intersection(hosts)
        if len(within) <= bound.most:
            continue
        name, way = _OF_POOL, f"add -e {_OF_POOL}={len(within)}"
        if bound.group != THE_POOL:
            name, way = f"the bound of {bound.group}", f"raise that in {_PER_GROUP}"
        return (
            f"Nothing was closed: this run is for {counted(len(within), 'node')} ({fold(within)}), and {name} allows "
            f"{bound.most}. Choose the nodes with --limit. If you mean them all, {way}"
        )
    return None
