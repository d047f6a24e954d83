"""Finds the nodes, users and releases whose jobs fail more than the judge puts down to chance."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ...module_utils._engine.base.text import counted
from ...module_utils._engine.model.judge import FEWEST_FAILURES, Tally, judge, total
from .outcomes import Counts, Outcome, shown_name

_ODDS = 30
"""For each peer. One look at the counts reaches odds of N by chance in far fewer than 1 case of N."""
_TIMES_THE_OTHERS = 2
_NEARLY_ALL = 0.9
_MOST_STANDOUTS = 20

ByUser = Mapping[str, Tally]


class Standout(Outcome):
    summary: str


class _Places:
    """Nodes or releases, each with its users' runs."""

    def __init__(self, tried: Mapping[str, Counter[str]], failed: Mapping[str, Counter[str]]) -> None:
        self._tried = tried
        self._failed = failed

    @property
    def names(self) -> Collection[str]:
        return self._tried.keys()

    def with_failures(self) -> list[str]:
        return [name for name, by_user in self._failed.items() if sum(by_user.values()) >= FEWEST_FAILURES]

    def by_user(self, places: Iterable[str]) -> dict[str, Tally]:
        tried: Counter[str] = Counter()
        failed: Counter[str] = Counter()
        for place in places:
            tried.update(self._tried[place])
            failed.update(self._failed.get(place, ()))
        return {user: Tally(runs - failed[user], failed[user]) for user, runs in tried.items()}

    def grouped(self, group_of: Mapping[str, str | None]) -> _Places:
        tried: defaultdict[str, Counter[str]] = defaultdict(Counter)
        failed: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for place, by_user in self._tried.items():
            group = group_of.get(place)
            if group:
                tried[group].update(by_user)
                failed[group].update(self._failed.get(place, ()))
        return _Places(tried, failed)


class _Comparison(NamedTuple):
    name: str
    here: ByUser
    elsewhere: ByUser

    @property
    def expected_failures(self) -> float:
        """If each user's jobs failed here as they do elsewhere. A user who ran nowhere else gives no surprise."""
        expected = 0.0
        for user, here in self.here.items():
            usual = self.elsewhere[user] if self.elsewhere[user].runs else here
            expected += here.runs * usual.failed / usual.runs
        return expected

    def is_significant(self, peers: int) -> bool:
        expected = self.expected_failures
        runs, failed = total(self.here.values()).runs, total(self.here.values()).failed
        # Spares the judge the thousands of nodes that are within a standard deviation.
        if failed <= expected + math.sqrt(expected * (1 - expected / runs)):
            return False
        return judge(self.here, self.elsewhere).worse >= _ODDS * peers

    def stands_out(self, peers: int) -> bool:
        failed = total(self.here.values()).failed
        return failed >= _TIMES_THE_OTHERS * self.expected_failures and self.is_significant(peers)


def _beside_the_others(name: str, here: ByUser, everywhere: ByUser) -> _Comparison:
    return _Comparison(name, here, {user: everywhere[user].minus(tally) for user, tally in here.items()})


def _places_that_stand_out(places: _Places) -> list[_Comparison]:
    """Nodes that swallow jobs have most of the pool's runs, and would hide each other. So no suspect is a baseline."""
    everywhere, peers = places.by_user(places.names), len(places.names)
    suspects = set()
    for name in places.with_failures():
        here = places.by_user([name])
        tally = total(here.values())
        if tally.failed >= _NEARLY_ALL * tally.runs or _beside_the_others(name, here, everywhere).is_significant(peers):
            suspects.add(name)
    if not suspects:
        return []

    unsuspected = places.by_user(name for name in places.names if name not in suspects)
    found = []
    for name in suspects:
        here = places.by_user([name])
        comparison = _Comparison(name, here, {user: unsuspected.get(user, Tally()) for user in here})
        if comparison.stands_out(peers):
            found.append(comparison)
    return found


def _users_that_stand_out(by_user: ByUser) -> list[_Comparison]:
    """To the judge, the other users are this one's baseline."""
    everyone = total(by_user.values())
    comparisons = [_Comparison(user, {user: own}, {user: everyone.minus(own)}) for user, own in by_user.items()]
    return [comparison for comparison in comparisons if comparison.stands_out(len(by_user))]


def _standout(by: str, comparison: _Comparison) -> Standout:
    name, here = shown_name(comparison.name), total(comparison.here.values())
    others = total(comparison.elsewhere.values())
    whose = "the other" if by == "user" else "the same users' other"
    return Standout(
        by=by,
        name=name,
        runs=here.runs,
        failed=here.failed,
        summary=f"{by} {name} stands out: {here.failed:,} of {counted(here.runs, 'run')} failed "
        f"({here.failed / here.runs:.0%}), against {others.failed:,} of {whose} {others.runs:,} "
        f"({others.failed / others.runs:.0%})",
    )


def standouts(counts: Counts, releases: Mapping[str, str | None]) -> list[Standout]:
    """A node's release is the one that it has now. No user is blamed for the runs on a node that stands out."""
    nodes = _Places(counts.tried, counts.failed_by_node_and_user())
    bad_nodes = _places_that_stand_out(nodes)
    other_nodes = set(nodes.names) - {comparison.name for comparison in bad_nodes}
    found = {
        "node": bad_nodes,
        "user": _users_that_stand_out(nodes.by_user(other_nodes)),
        "release": _places_that_stand_out(nodes.grouped(releases)),
    }
    result = []
    for by, comparisons in found.items():
        of_kind = [_standout(by, comparison) for comparison in comparisons if comparison.name]
        result += sorted(of_kind, key=lambda one: (-one["failed"], one["name"]))[:_MOST_STANDOUTS]
        if len(of_kind) > _MOST_STANDOUTS:
            result[-1]["summary"] += f". Not listed: {counted(len(of_kind) - _MOST_STANDOUTS, f'more {by}')}"
    return result
