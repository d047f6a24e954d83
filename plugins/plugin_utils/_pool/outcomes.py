"""Counts runs and failures."""

from __future__ import annotations

import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple, TypedDict

from ...module_utils._engine.base.text import printable
from ...module_utils._engine.model.judge import FEWEST_FAILURES
from .runs import EXITED, REFUSED, STILL_RUNNING, PoolRun, group_of, is_failure, is_quick_error, text

KINDS = ("node", "user", "group", "cause")
EXITED_AT_ONCE = "exited-at-once"
"""The cause of the quick exits with an error that count as failures."""
_NEARLY_ALL = 0.9
_LONGEST_NAME = 255

ByNodeAndUser = defaultdict[str, Counter[str]]


class Outcome(TypedDict):
    by: str
    name: str
    runs: int
    failed: int


class RunEnds(TypedDict):
    """The runs that ended alike."""

    schedd: str
    node: str
    user: str
    cause: str
    times: list[int]


class _Origin(NamedTuple):
    node: str
    user: str
    group: str


def shown_name(name: str) -> str:
    return printable(name[:_LONGEST_NAME])


class Counts:
    def __init__(self) -> None:
        self._runs: Counter[tuple[str, str]] = Counter()
        self._failed: Counter[tuple[str, str]] = Counter()
        self._quick_errors: Counter[_Origin] = Counter()
        """Whether they are failures is known only when all schedds have answered."""
        self.tried: ByNodeAndUser = defaultdict(Counter)
        """All runs but the refused ones, which never reached a slot."""
        self._failed_there: ByNodeAndUser = defaultdict(Counter)
        self._ends: dict[tuple[str, str, str], array[int]] = {}
        """By node, user and cause. They stay with their schedd's counts."""

    def count(self, runs: Iterable[PoolRun], since: float, until: float) -> None:
        for run in runs:
            if run.cause != STILL_RUNNING and since <= run.ended <= until:
                self._count(run)

    def _count(self, run: PoolRun) -> None:
        node, group = run.node, group_of(run.ad)
        user = sys.intern(text(run.ad, "Owner"))  # Each node's counts have it.
        keys = list(zip(KINDS, (node, user, group, run.cause)))
        for key in keys:
            self._runs[key] += 1
        if run.cause != REFUSED:
            self.tried[node][user] += 1
        cause = run.cause
        if is_failure(run.cause):
            self._failed.update(keys)
            self._failed_there[node][user] += 1
        elif is_quick_error(run):
            self._quick_errors[_Origin(node, user, group)] += 1
            cause = EXITED_AT_ONCE
        if (node, user, cause) not in self._ends:
            self._ends[sys.intern(node), user, cause] = array("q")
        self._ends[node, user, cause].append(int(run.ended))

    def add(self, other: Counts) -> None:
        self._runs.update(other._runs)
        self._failed.update(other._failed)
        self._quick_errors.update(other._quick_errors)
        for node, by_user in other.tried.items():
            self.tried[node].update(by_user)
        for node, by_user in other._failed_there.items():
            self._failed_there[node].update(by_user)

    def _with_quick_errors(self, quick_errors: Counter[_Origin]) -> ByNodeAndUser:
        failed: ByNodeAndUser = defaultdict(Counter)
        for node, by_user in self._failed_there.items():
            failed[node].update(by_user)
        for origin, count in quick_errors.items():
            failed[origin.node][origin.user] += count
        return failed

    def _users_that_always_end_so(self) -> set[str]:
        """Their jobs do on every node that ran them, and on several nodes that run other users' jobs well."""
        bad = self._with_quick_errors(self._quick_errors)
        healthy_nodes: Counter[str] = Counter()
        end_otherwise = set()
        for node, by_user in self.tried.items():
            does_well = {user for user, runs in by_user.items() if bad[node][user] < _NEARLY_ALL * runs}
            end_otherwise |= does_well
            if does_well:
                healthy_nodes.update(by_user.keys() - does_well)
        return {user for user, nodes in healthy_nodes.items() if nodes > 1} - end_otherwise

    def users_whose_quick_errors_fail(self) -> set[str]:
        """A quick error is a failure, unless it is an odd job or how its user's jobs always end."""
        by_user: Counter[str] = Counter()
        for origin, count in self._quick_errors.items():
            by_user[origin.user] += count
        users = {user for user, count in by_user.items() if count >= FEWEST_FAILURES}
        if users:
            users -= self._users_that_always_end_so()
        return users

    def _failed_quick_errors(self) -> Counter[_Origin]:
        users = self.users_whose_quick_errors_fail()
        return Counter({origin: count for origin, count in self._quick_errors.items() if origin.user in users})

    def run_ends(self, schedd: str, users_whose_quick_errors_fail: set[str]) -> list[RunEnds]:
        alike: dict[tuple[str, str, str], list[int]] = {}
        for (node, user, cause), times in self._ends.items():
            is_no_failure = cause == EXITED_AT_ONCE and user not in users_whose_quick_errors_fail
            kind = (shown_name(node), shown_name(user), EXITED if is_no_failure else cause)
            alike.setdefault(kind, []).extend(times)
        ends: list[RunEnds] = []
        for (node, user, cause), all_times in alike.items():
            ends.append({"schedd": schedd, "node": node, "user": user, "cause": cause, "times": sorted(all_times)})
        return ends

    def failed_by_node_and_user(self) -> ByNodeAndUser:
        return self._with_quick_errors(self._failed_quick_errors())

    def rows(self) -> list[Outcome]:
        """Most failures first. Runs without a group are in no group's row."""
        runs, failed = self._runs.copy(), self._failed.copy()
        for origin, count in self._failed_quick_errors().items():
            for key in zip(KINDS, (*origin, EXITED_AT_ONCE)):
                failed[key] += count
            runs["cause", EXITED] -= count
            runs["cause", EXITED_AT_ONCE] += count

        rows = []
        for by, name in sorted(runs, key=lambda key: (KINDS.index(key[0]), -failed[key], -runs[key], key[1])):
            if name and runs[by, name]:
                rows.append(Outcome(by=by, name=shown_name(name), runs=runs[by, name], failed=failed[by, name]))
        return rows
