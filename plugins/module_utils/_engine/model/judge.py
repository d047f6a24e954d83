"""The one judge of failing jobs: do an account's jobs fail here, now, more than they did before or do elsewhere?

It answers with odds (a Bayes factor): how many times likelier the counts are if something fails jobs that would have
succeeded, than if nothing does. Where nothing does, the odds reach N in at most 1 case of N, however often one looks
while the counts grow (Ville's inequality). A p-value has no such bound, and a soak looks every few seconds.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

FEWEST_FAILURES = 3
"""Fewer are odd jobs, and prove nothing."""
FEWEST_RUNS = 3
"""An account with a shorter baseline has none to speak of."""
_MOST_WITHOUT_BASELINE = math.log(30)
"""All the odds that such an account can give, since its jobs may be broken by themselves."""

_HALF = 0.5
_SHARES_LOST = (0.03, 0.2, _HALF, 0.9, 0.999)
"""The harms that are looked for: the share of an account's good jobs that fail instead."""
_SHARES_OF_ACCOUNTS = (1, 0.1)
"""A harm hits all accounts, or a few."""
_PRIOR_FAILED, _PRIOR_GOOD = 0.5, 1.0
"""The beta distribution of an account's usual rate of failures, before any of its runs is known."""
_MOST_FAILURES = 200
"""Larger counts are scaled down, which bounds the work and can only weaken the odds."""
_LOG_OF_CERTAINTY = 100


class Tally(NamedTuple):
    """Of one account's runs."""

    good: int = 0
    failed: int = 0

    @property
    def runs(self) -> int:
        return self.good + self.failed

    def plus(self, other: Tally) -> Tally:
        return Tally(self.good + other.good, self.failed + other.failed)

    def minus(self, other: Tally) -> Tally:
        return Tally(self.good - other.good, self.failed - other.failed)


class Odds(NamedTuple):
    """Each is against "nothing has changed". 1 is no evidence either way."""

    worse: float
    """That the jobs of some or all accounts fail more than in their baseline."""
    half_lost: float
    """That half of all accounts' good jobs fail instead. Far below 1, it is evidence that they do not."""
    worst_first: Sequence[str]
    """The accounts whose own counts speak for a harm."""


def total(tallies: Iterable[Tally]) -> Tally:
    good = failed = 0
    for tally in tallies:
        good += tally.good
        failed += tally.failed
    return Tally(good, failed)


def _log_of_sum(logs: Sequence[float]) -> float:
    largest = max(logs)
    return largest + math.log(sum([math.exp(log - largest) for log in logs]))


def _log_of_mean(logs: Sequence[float]) -> float:
    return _log_of_sum(logs) - math.log(len(logs))


def _log_odds(now: Tally, baseline: Tally, share_lost: float) -> float:
    """For one account and one harm, over every rate of failures that the account may have by itself.

    Term k of the sum is the case that the harm caused k of the failures. Each term follows from the one before.
    """
    failed = _PRIOR_FAILED + baseline.failed + now.failed
    good = _PRIOR_GOOD + baseline.good + now.good
    terms = [0.0]
    for k in range(now.failed):
        choices = (now.failed - k) / (k + 1)
        terms.append(terms[-1] + math.log(choices * share_lost * (good + k) / (failed - k - 1)))
    return _log_of_sum(terms) + now.good * math.log(1 - share_lost)


@lru_cache(maxsize=1 << 14)
def _log_odds_by_harm(now: Tally, baseline: Tally) -> Sequence[float]:
    if now.failed > _MOST_FAILURES:
        now = Tally(math.ceil(now.good * _MOST_FAILURES / now.failed), _MOST_FAILURES)
    logs = [_log_odds(now, baseline, share) for share in _SHARES_LOST]
    if baseline.runs < FEWEST_RUNS:
        return [min(log, _MOST_WITHOUT_BASELINE) for log in logs]
    return logs


def _log_odds_together(log_of_each: Iterable[float], share_hit: float) -> float:
    """Each account is hit with that chance, and is otherwise as it was."""
    if share_hit == 1:
        return sum(log_of_each)
    return sum([math.log(share_hit * _odds(log) + 1 - share_hit) for log in log_of_each])


def _odds(log: float) -> float:
    return math.exp(min(log, _LOG_OF_CERTAINTY))


def judge(now: Mapping[str, Tally], baseline: Mapping[str, Tally]) -> Odds:
    """Both are by account. Each account is compared only with itself, so a change in the mix of accounts is no harm."""
    by_account = {name: _log_odds_by_harm(tally, baseline.get(name, Tally())) for name, tally in now.items()}
    if not by_account:
        return Odds(1, 1, [])
    by_harm = dict(zip(_SHARES_LOST, zip(*by_account.values())))
    half_lost = _odds(sum(by_harm[_HALF]))

    cases = []
    for log_of_each in by_harm.values():
        cases += [_log_odds_together(log_of_each, share) for share in _SHARES_OF_ACCOUNTS]
    worse = _odds(_log_of_mean(cases))
    if total(now.values()).failed < FEWEST_FAILURES:
        return Odds(min(worse, 1), half_lost, [])

    own_log_odds = {name: _log_of_mean(by_account[name]) for name in now if now[name].failed}
    suspects = [name for name, log in own_log_odds.items() if log > 0]
    return Odds(worse, half_lost, sorted(suspects, key=lambda name: (-own_log_odds[name], name)))
