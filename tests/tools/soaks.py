"""Seeded nodes, judged by the real soak with its default variables. docs/benchmarks.md has the method."""

from __future__ import annotations

import heapq
import math
import random
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from _engine.model.ledger import JobsBefore
from _engine.model.node import EndedRun
from _engine.model.spells import BASELINE_RUNS
from _engine.model.startd_history import AT_ONCE
from _engine.ownership.started_runs import settled
from _engine.rollout.soak_decision import Decision, Lately, Look, Terms, decide, terms_of, wants_comparison
from _engine.rollout.soak_jobs import latest_runs, look_at
from _engine.rules.base import Hit
from _engine.rules.job_outcomes import failing_jobs

SOAK_JOBS = 3
SLOTS = 32
MINUTE, HOUR, DAY = 60, 3600, 86400
_POLL = 10
_RUNS_IN_THE_HISTORY = 4000
_RUNS_IN_AN_AUDIT = 250
_UNCHANGED_NODES = 20


class Site(NamedTuple):
    shares: Sequence[float]
    """Of the jobs, for each account."""
    failure_rates: Sequence[float]
    job_seconds: float
    """The mean of a good job."""
    is_drained: bool = False
    """The change needs a restart, so that all slots take a job at once."""
    has_past: bool = True

    @property
    def gap(self) -> float:
        return self.job_seconds / SLOTS


def site_of(chance: random.Random, accounts: int, worst_rate: float | None = None) -> Site:
    """Without a rate, each account draws its own."""
    skew = chance.choice((0, 1))
    weights = [1 / rank**skew for rank in range(1, accounts + 1)]
    rates = [chance.uniform(0, 0.3) if worst_rate is None else worst_rate for _ in weights]
    job_seconds = math.exp(chance.uniform(math.log(5 * MINUTE), math.log(4 * HOUR)))
    return Site([weight / sum(weights) for weight in weights], rates, job_seconds, is_drained=chance.random() < 0.5)


class Trouble(NamedTuple):
    share_lost: float = 0
    """Of the good jobs, on a node that has the change."""
    broken_from: float = math.inf
    """When the first account's jobs all begin to fail, on every node."""


class _Node:
    """A failed job ends within a minute and frees its slot for the next. A good one keeps it."""

    def __init__(self, chance: random.Random, site: Site, trouble: Trouble, since: float = 0) -> None:
        self._chance, self._site, self._trouble = chance, site, trouble
        self._accounts, self._weights = range(len(site.shares)), list(accumulate(site.shares))
        wait = AT_ONCE if site.is_drained else site.job_seconds
        self._free_at = sorted(since + chance.expovariate(1 / wait) for _ in range(SLOTS))
        self._runs: list[tuple[EndedRun, float]] = []
        self.lost = 0
        self._good_before: dict[str, int] = {}
        self._failed_before: dict[str, int] = {}

    def _recall(self, account: int) -> None:
        """Its last week on this node, as far as the soak reads it."""
        site, name = self._site, str(account)
        if name in self._good_before or not site.has_past:
            return
        expected = min(_RUNS_IN_THE_HISTORY, 7 * DAY / site.gap) * site.shares[account]
        runs = min(BASELINE_RUNS, max(0, round(self._chance.gauss(expected, math.sqrt(expected)))))
        failed = len([1 for _ in range(runs) if self._chance.random() < site.failure_rates[account]])
        self._good_before[name], self._failed_before[name] = runs - failed, failed

    def run_until(self, now: float) -> None:
        chance, site, trouble = self._chance, self._site, self._trouble
        while self._free_at[0] <= now:
            began = self._free_at[0]
            (account,) = chance.choices(self._accounts, cum_weights=self._weights)
            self._recall(account)
            is_broken = account == 0 and began >= trouble.broken_from
            run = EndedRun(began, str(account), "slot", 0)
            fails_anyway = is_broken or chance.random() < site.failure_rates[account]
            is_lost = not fails_anyway and chance.random() < trouble.share_lost
            if is_lost:
                self.lost += 1
            if fails_anyway or is_lost:
                run, ends = run._replace(failure="failed"), began + chance.uniform(1, AT_ONCE - 1)
            else:
                ends = began + chance.expovariate(1 / site.job_seconds)
            self._runs.append((run, ends))
            heapq.heapreplace(self._free_at, ends + 1)

    def _as_seen(self, now: float) -> tuple[list[EndedRun], list[EndedRun]]:
        """All runs, and those that are running. Nothing shows yet that a running one will fail."""
        started, running = [], []
        for run, ends in self._runs:
            if ends > now:
                running.append(run._replace(failure=None) if run.failure else run)
                started.append(running[-1])
            else:
                started.append(run)
        return started, running

    def look(self, now: float) -> Look:
        self.run_until(now)
        started, running = self._as_seen(now)
        before = JobsBefore(self._good_before, self._failed_before)
        return look_at(started, settled(started, running, now), before, 0, now)

    def lately(self, now: float) -> Lately:
        self.run_until(now)
        return Lately(None, latest_runs(self._as_seen(now)[0], now))

    def audit(self) -> Hit | None:
        """When its history holds as much as an audit reads."""
        now = 0.0
        while len(self._runs) < _RUNS_IN_AN_AUDIT:
            now += self._site.gap
            self.run_until(now)
        started, running = self._as_seen(now)
        return failing_jobs(settled(started, running, now), now)

    def next_change(self, now: float) -> float:
        moments = [self._free_at[0]]
        for run, ends in reversed(self._runs):
            if run.began + AT_ONCE <= now:
                break
            moments += [moment for moment in (ends, run.began + AT_ONCE) if moment > now]
        return min(moments)


class Soak(NamedTuple):
    decision: Decision
    seconds: float
    lost: int
    """The jobs that failed only for the change."""
    good: int


def _terms(site: Site, is_canary: bool, timeout: float | None, unchanged: Sequence[Lately] = ()) -> Terms:
    median_gap = Lately(site.gap * math.log(2))
    return terms_of(SOAK_JOBS, timeout, False, is_canary, [median_gap], unchanged)


def soak(
    chance: random.Random,
    site: Site,
    trouble: Trouble,
    is_canary: bool,
    compares: bool = False,
    timeout: float | None = None,
) -> Soak:
    """Polls that could see nothing new are left out, but for enough of them to meet the timeouts."""
    node, terms, now = _Node(chance, site, trouble), _terms(site, is_canary, timeout), 0.0
    unchanged = []
    if compares:
        busy, without_change = site._replace(is_drained=False), trouble._replace(share_lost=0)
        unchanged = [_Node(chance, busy, without_change, since=-10 * MINUTE) for _ in range(_UNCHANGED_NODES)]
    while True:
        now = max(now + _POLL, min(node.next_change(now), now + terms.timeout / 20))
        look = node.look(now)
        if unchanged and wants_comparison(look):
            terms = _terms(site, is_canary, timeout, [other.lately(now) for other in unchanged])
        decision = decide(look, terms).decision
        if decision is not Decision.WAIT:
            return Soak(decision, now, node.lost, look.good)


def audit_of_a_healthy_node(chance: random.Random, site: Site) -> Hit | None:
    return _Node(chance, site._replace(has_past=False), Trouble()).audit()


def harmless_rollout(chance: random.Random, site: Site, nodes: int) -> list[Soak]:
    """Up to the first node that is not accepted."""
    soaks = []
    is_canary = True
    for _ in range(nodes):
        soaks.append(soak(chance, site, Trouble(), is_canary))
        if soaks[-1].decision is not Decision.ACCEPT:
            break
        if soaks[-1].good >= SOAK_JOBS:
            is_canary = False
    return soaks
