"""Counts runs and failures, and finds those that stand out."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import TypedDict

from ...module_utils._engine.base.text import counted, printable
from .runs import STILL_RUNNING, PoolRun, group_of, is_failure, text

KINDS = ("node", "user", "group", "cause")
_FEWEST_FAILURES = 3
_FALSE_ALARM = 0.01
_MOST_STANDOUTS = 20
_LONGEST_NAME = 255


class Outcome(TypedDict):
    by: str
    name: str
    runs: int
    failed: int


class Standout(Outcome):
    summary: str


class Counts:
    def __init__(self) -> None:
        self.runs: Counter[tuple[str, str]] = Counter()
        self.failed: Counter[tuple[str, str]] = Counter()

    def count(self, runs: Iterable[PoolRun], since: float, until: float) -> None:
        for run in runs:
            if run.cause != STILL_RUNNING and since <= run.ended <= until:
                names = (run.node, text(run.ad, "Owner"), group_of(run.ad), run.cause)
                for key in zip(KINDS, names):
                    self.runs[key] += 1
                    if is_failure(run.cause):
                        self.failed[key] += 1

    def add(self, other: Counts) -> None:
        self.runs.update(other.runs)
        self.failed.update(other.failed)

    def rows(self) -> list[Outcome]:
        """Most failures first. Runs without a group are in no group's row."""
        keys = sorted(self.runs, key=lambda key: (KINDS.index(key[0]), -self.failed[key], -self.runs[key], key[1]))
        return [
            Outcome(by=by, name=printable(name[:_LONGEST_NAME]), runs=self.runs[by, name], failed=self.failed[by, name])
            for by, name in keys
            if name
        ]


def _by_release(rows: Iterable[Outcome], releases: Mapping[str, str | None]) -> list[Outcome]:
    sums: dict[str, Outcome] = {}
    for row in rows:
        release = releases.get(row["name"]) if row["by"] == "node" else None
        if release:
            total = sums.setdefault(release, Outcome(by="release", name=release, runs=0, failed=0))
            total["runs"] += row["runs"]
            total["failed"] += row["failed"]
    return list(sums.values())


def _log_likelihood(failed: int, runs: int) -> float:
    return sum(count * math.log(count / runs) for count in (failed, runs - failed) if count)


def _standing_out(peers: list[Outcome]) -> Iterator[Standout]:
    """At twice the others' rate, and so far off that chance would do that to one of them in 1 report of 100."""
    all_runs, all_failed = (sum(row["runs"] for row in peers), sum(row["failed"] for row in peers))
    for row in peers:
        runs, failed = row["runs"], row["failed"]
        other_runs, other_failed = all_runs - runs, all_failed - failed
        if failed < _FEWEST_FAILURES or not other_runs or failed / runs < 2 * other_failed / other_runs:
            continue
        apart = _log_likelihood(failed, runs) + _log_likelihood(other_failed, other_runs)
        chance = math.erfc(math.sqrt(max(0.0, apart - _log_likelihood(all_failed, all_runs)))) / 2
        if chance * len(peers) < _FALSE_ALARM:
            yield Standout(
                **row,
                summary=f"{row['by']} {row['name']} stands out: {failed:,} of {counted(runs, 'run')} failed "
                f"({failed / runs:.0%}), against {other_failed:,} of the other {other_runs:,} "
                f"({other_failed / other_runs:.0%})",
            )


def standouts(rows: list[Outcome], releases: Mapping[str, str | None]) -> list[Standout]:
    """A node's release is the one that it has now."""
    kinds = [[row for row in rows if row["by"] == by] for by in ("node", "user")] + [_by_release(rows, releases)]
    return [one for peers in kinds for one in list(_standing_out(peers))[:_MOST_STANDOUTS]]
