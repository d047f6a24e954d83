"""Decides a soak from counts of real jobs. Pure: the controller decides, and the node decides again before it acts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from statistics import median_high
from typing import NamedTuple

from ..base.text import counted, listed
from ..model.judge import FEWEST_FAILURES, FEWEST_RUNS, Odds, Tally, judge, total
from ..model.startd_history import AT_ONCE

Counts = Mapping[str, Sequence[int]]
"""By account, its good and its failed runs: a Tally that may have been through JSON."""

_NONE: Counts = {}

_FAILURES_TO_HALT = 5
# Where a change is harmless, odds of N are reached on at most 1 node of N. So of the rollouts of 1,000 nodes,
# at most 0.1% halt at the canary, and at most 0.5% later.
_ODDS_TO_HALT_A_CANARY = 1000
_ODDS_TO_HALT = 200_000
_ODDS_TO_CLEAR_A_CANARY = 1000
"""Against a change that fails half of the good jobs. At most 1 such change of 1,000 gets there."""
_ODDS_TO_WAIT = 3
_ODDS_TO_DOUBT = 30
_ODDS_OF_BROKEN_JOBS = 100
_JOBS_WITHOUT_CGROUP = 2
_PLENTY = 200
"""Runs. A baseline has no more, so further ones would add little to the odds, and waiting might never end."""

_SHORTEST_SOAK, _LONGEST_SOAK = AT_ONCE, 30 * 60
_GAPS_FOR_A_CANARY, _LONGEST_GAP_FOR_A_CANARY = 30, 2 * 3600
"""A canary waits so long for its next good job. It may need dozens, and chance must not end the wait for any."""
_LONGEST_FOR_A_CANARY = 12 * 3600
_MARGIN = 3
"""Times what jobs usually need."""


class Lately(NamedTuple):
    """What any node says of its jobs."""

    usual_gap: float | None = None
    """Seconds between the starts of its good jobs. None on an idle node."""
    runs: Counts = _NONE
    """Each account's last few, of the last minutes."""


class Look(NamedTuple):
    """What a changed node says of the jobs that began since the change."""

    seconds: float = 0
    started: Counts = _NONE
    """All of them. One that may yet fail counts as good, so these counts can show a harm, and never its absence."""
    proven: Counts = _NONE
    """Those whose start is known to be good or bad."""
    before: Counts = _NONE
    seconds_since_good: float = 0
    seconds_since_failure: float = 0
    """Both are those of the soak until there is such a job."""
    cause: str = ""
    """How most of the failed ones ended."""
    jobs_outside: Sequence[str] = ()
    """Running jobs that never left their starter's cgroup."""

    @property
    def good(self) -> int:
        return total(_tallies(self.proven).values()).good

    @property
    def failed(self) -> int:
        return total(_tallies(self.started).values()).failed


class Terms(NamedTuple):
    """What a pass of the rollout demands of every soaking node."""

    jobs: int = 0
    timeout: float = 0
    required: bool = False
    is_canary: bool = False
    follows_the_jobs: bool = False
    """The site has given no timeout, so a canary's begins anew with each good job."""
    elsewhere: Counts = _NONE
    """How each account's jobs fare on nodes that do not have the change."""

    @property
    def soaks(self) -> bool:
        return self.jobs > 0 and (self.timeout > 0 or self.required)


class Decision(str, Enum):
    ACCEPT = "accept"
    WAIT = "wait"
    OVERDUE = "overdue"
    """Waiting is over, and the node has shown neither a harm nor what it needs to be verified."""
    REJECT = "reject"


class Verdict(NamedTuple):
    decision: Decision
    reason: str = ""
    """With ACCEPT, a warning if there is one."""


def _tallies(counts: Counts) -> dict[str, Tally]:
    return {account: Tally(*pair) for account, pair in counts.items()}


def _default_timeout(jobs: int, required: bool, is_canary: bool, pool: Iterable[Lately]) -> float:
    """It follows the pace of a typical busy node. An idle pool is waited for only on demand."""
    timeouts: list[float] = [0]
    if required:
        timeouts.append(_LONGEST_SOAK)
    gaps = [node.usual_gap for node in pool if node.usual_gap is not None]
    if gaps:
        gap = median_high(gaps)
        timeouts.append(min(_LONGEST_SOAK, _SHORTEST_SOAK + _MARGIN * jobs * gap))
        if is_canary:
            timeouts.append(min(_LONGEST_GAP_FOR_A_CANARY, _SHORTEST_SOAK + _GAPS_FOR_A_CANARY * gap))
    return max(timeouts)


def _elsewhere(nodes: Iterable[Lately]) -> dict[str, Tally]:
    """An account's worst node is left out, so that one broken node excuses no change."""
    on_nodes: dict[str, list[Tally]] = {}
    for node in nodes:
        for account, tally in _tallies(node.runs).items():
            on_nodes.setdefault(account, []).append(tally)
    sums = {}
    for account, tallies in on_nodes.items():
        if len(tallies) > 1:
            tallies.remove(max(tallies, key=lambda tally: tally.failed - tally.good))
        sums[account] = total(tallies)
    return sums


def terms_of(
    jobs: int,
    timeout: float | None,
    required: bool,
    is_canary: bool,
    pool: Iterable[Lately],
    unchanged: Iterable[Lately],
) -> Terms:
    follows_the_jobs = timeout is None
    if timeout is None:
        timeout = _default_timeout(jobs, required, is_canary, pool)
    return Terms(jobs, timeout, required, is_canary, follows_the_jobs, _elsewhere(unchanged))


def _fails_everywhere(account: str, before: Tally, elsewhere: Tally) -> bool:
    """Its jobs have just gone bad on nodes that do not have the change."""
    return judge({account: elsewhere}, {account: before}).half_lost >= _ODDS_OF_BROKEN_JOBS


class _Case:
    """A look, with each account's baseline and the judge's odds."""

    def __init__(self, look: Look, elsewhere: Counts) -> None:
        self.look = look
        self.started = _tallies(look.started)
        self.baseline: dict[str, Tally] = {}
        broken = []
        for account in self.started:
            before = Tally(*look.before.get(account, ()))
            on_others = Tally(*elsewhere.get(account, ()))
            if on_others.failed >= FEWEST_FAILURES and _fails_everywhere(account, before, on_others):
                broken.append(account)
            elif before.runs < FEWEST_RUNS:
                self.baseline[account] = before.plus(on_others)
            else:
                self.baseline[account] = before

        proven = _tallies(look.proven)
        self.odds = self._judge(self.started)
        self.proven_odds = self._judge(proven)
        self.unjudged = [account for account in self.started if self._is_unjudged(account)]
        """The accounts whose jobs mostly fail, and that have nothing to be compared with."""
        self.good = total(tally for account, tally in proven.items() if account not in self.unjudged).good
        self.suspects = total(self.started[account] for account in self.odds.worst_first)
        self.has_seen_plenty = self.good >= _PLENTY or self.suspects.runs >= _PLENTY

    def _judge(self, tallies: Mapping[str, Tally]) -> Odds:
        return judge({account: tally for account, tally in tallies.items() if account in self.baseline}, self.baseline)

    def _is_unjudged(self, account: str) -> bool:
        now = self.started[account]
        has_baseline = self.baseline.get(account, Tally()).runs >= FEWEST_RUNS
        return not has_baseline and now.failed >= max(FEWEST_FAILURES, now.good)

    def failures(self, accounts: Sequence[str]) -> str:
        now = total(self.started[account] for account in accounts)
        return (
            f"{now.failed:,} of {counted(now.runs, 'real job')} of {listed(sorted(accounts))} failed after the change"
        )

    def harm(self) -> str:
        accounts = self.odds.worst_first or list(self.baseline)
        before = total(self.baseline[account] for account in accounts)
        is_own_past = all(Tally(*self.look.before.get(account, ())) == self.baseline[account] for account in accounts)
        where = "before it" if is_own_past else "before it or on other nodes"
        return (
            f"{self.failures(accounts)}, against {before.failed:,} of {before.runs:,} {where}; most {self.look.cause}"
        )

    def unjudged_failures(self) -> str:
        return f"{self.failures(self.unjudged)}, and nothing shows that they would run without it"


def wants_comparison(look: Look) -> bool:
    """Whether the same accounts' jobs on other nodes could change the decision."""
    case = _Case(look, {})
    return case.odds.worse >= _ODDS_TO_WAIT or bool(case.unjudged)


def _harm(case: _Case, terms: Terms) -> str | None:
    look = case.look
    if len(look.jobs_outside) >= _JOBS_WITHOUT_CGROUP and len(look.jobs_outside) > look.good:
        return f"after the change, {listed(look.jobs_outside)} got no cgroup"
    needed = _ODDS_TO_HALT_A_CANARY if terms.is_canary else _ODDS_TO_HALT
    if look.failed >= _FAILURES_TO_HALT and case.odds.worse >= needed:
        return case.harm()
    return None


def harm_to_close_for(look: Look, terms: Terms) -> str | None:
    """For a node that cannot ask the others. Many can soak at once, so one user's broken jobs must not close them."""
    case = _Case(look, terms.elsewhere)
    others = [tally for account, tally in _tallies(look.proven).items() if account not in case.odds.worst_first[:1]]
    others_do_well = total(others).good > total(others).failed
    if others_do_well and not terms.is_canary:
        return None
    return _harm(case, terms)


def _is_late(look: Look, terms: Terms) -> bool:
    if terms.is_canary and terms.follows_the_jobs and look.seconds < _LONGEST_FOR_A_CANARY:
        return look.seconds_since_good >= terms.timeout
    return look.seconds >= terms.timeout


def _while_failures_come(case: _Case, terms: Terms) -> Verdict | None:
    """No timeout accepts a node while failures pile up."""
    look = case.look
    patience = min(_LONGEST_SOAK, max(_SHORTEST_SOAK, terms.timeout))
    if look.seconds_since_failure >= patience:
        return None
    if case.odds.worse >= _ODDS_TO_WAIT and not case.has_seen_plenty:
        return Verdict(Decision.WAIT, f"soaking, and failures are piling up: {case.harm()}")
    if not case.unjudged or case.good >= terms.jobs:
        return None
    if look.seconds < _MARGIN * max(patience, terms.timeout):
        return Verdict(Decision.WAIT, f"soaking, and failures are piling up: {case.unjudged_failures()}")
    return Verdict(Decision.OVERDUE, f"not verified, since failures keep coming: {case.unjudged_failures()}")


def _doubt(case: _Case, terms: Terms) -> str | None:
    """Why a node is not verified in the end, although no harm is proven."""
    most_fail = case.has_seen_plenty and case.suspects.failed > case.suspects.good
    if case.odds.worse >= _ODDS_TO_DOUBT and (terms.is_canary or most_fail or not case.good):
        return case.harm()
    if case.good:
        return None
    if len(case.unjudged) > 1:
        return case.unjudged_failures()
    if case.look.jobs_outside:
        return f"after the change, {listed(case.look.jobs_outside)} got no cgroup"
    return None


def _accept(case: _Case) -> Verdict:
    if case.odds.worse >= _ODDS_TO_WAIT:
        return Verdict(Decision.ACCEPT, f"{case.harm()}. That may be chance")
    if case.unjudged:
        return Verdict(Decision.ACCEPT, case.unjudged_failures())
    return Verdict(Decision.ACCEPT)


def _when_waiting_is_over(case: _Case, terms: Terms) -> Verdict:
    doubt = _doubt(case, terms)
    if doubt:
        return Verdict(Decision.OVERDUE, f"not verified, since {doubt}")
    if terms.required and case.good < terms.jobs:
        return Verdict(Decision.OVERDUE, "too few real jobs have started, and roost_rollout_soak_required is set")
    if terms.is_canary and case.good and not (case.unjudged or case.odds.worse >= _ODDS_TO_WAIT):
        return Verdict(
            Decision.ACCEPT, f"{counted(case.good, 'good job')} cannot rule out that the change fails others"
        )
    return _accept(case)


def _still_needs(case: _Case, terms: Terms) -> str | None:
    if case.good < terms.jobs:
        return f"{case.good} of {counted(terms.jobs, 'real job')} started well"
    if case.odds.worse >= _ODDS_TO_WAIT:
        return case.harm()
    if terms.is_canary and case.proven_odds.half_lost * _ODDS_TO_CLEAR_A_CANARY > 1:
        return f"{counted(case.good, 'real job')} started well, and a canary needs more"
    return None


def decide(look: Look, terms: Terms) -> Verdict:
    if not terms.jobs:
        return Verdict(Decision.ACCEPT)
    case = _Case(look, terms.elsewhere)
    harm = _harm(case, terms)
    if harm:
        return Verdict(Decision.REJECT, harm)
    piling_up = _while_failures_come(case, terms)
    if piling_up:
        return piling_up
    need = _still_needs(case, terms)
    if need is None:
        return _accept(case)
    if _is_late(look, terms) or (case.has_seen_plenty and case.good >= terms.jobs):
        return _when_waiting_is_over(case, terms)
    return Verdict(Decision.WAIT, f"soaking: {need}")
