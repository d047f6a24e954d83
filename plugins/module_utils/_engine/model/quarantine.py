"""Decides, for one account, whether the node takes its jobs. docs/closing.md has the steps in a table."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from ..base.text import counted, listed
from .holds import Hold
from .judge import FEWEST_FAILURES, Tally, judge, total
from .node import EndedRun
from .spells import BASELINE_RUNS, MANY_FAILURES, starts_of_spells
from .startd_history import AT_ONCE, commonest_failure, failure_of, tallies

Phase = Literal["refused", "on-trial", "let-through", "over"]
Step = Literal["refuse", "try", "refuse-again", "let-through", "return"]
STEPS: tuple[Step, ...] = ("refuse", "try", "refuse-again", "let-through", "return")

FIRST_PAUSE, LONGEST_PAUSE = 30, 30 * 60
_ODDS = 1000
"""Less than a finding needs. A false alarm costs one account half a minute on one node."""
_LONGEST_SPELL = 3600
_STILL_FAILING = 600
"""Seconds since the last failure."""
_RELAPSE = 3600
"""Within this time, the pauses go on growing from where they were."""
_TRIAL_RUNS = 20
_RARELY = 0.1
_ENOUGH_NODES = 3
_TRIALS_WITH_PEERS, _TRIALS_ALONE = 1, 3


class Case(NamedTuple):
    """One account's."""

    phase: Phase
    since: float
    """When it was first refused."""
    changed_at: float
    reason: str
    baseline: Tally
    """Its runs before the trouble."""
    pause: float = FIRST_PAUSE
    failed_trials: int = 0
    hangs: bool = False
    """Its jobs hang on a mount, which is never their own fault."""

    def is_failing(self, now: float) -> bool:
        """A trial that no job has come to says nothing after a while."""
        if self.phase == "on-trial":
            return now - self.changed_at < _STILL_FAILING
        return self.phase != "over"


class Jobs(NamedTuple):
    """Of one account on this node."""

    runs: Sequence[EndedRun] = ()
    """In the order of their starts. One that has run for a minute is among them, as a good one."""
    young: Sequence[EndedRun] = ()
    """They are running, and may yet fail at once."""
    hung_on: str | None = None
    """A mount that several jobs wait for, one of these among them."""


class Peers(NamedTuple):
    """The pool's other execute nodes, as to one account."""

    nodes: int
    failing: int
    running: int
    """They have lately started a job of it, and do not say that its jobs fail."""


AskPool = Callable[[str], "Peers | None"]
"""None if the collector gives no answer."""


class Move(NamedTuple):
    case: Case
    step: Step


class State(NamedTuple):
    cases: Mapping[str, Case] = {}
    steps: Mapping[Step, int] = {}
    """How often each has been taken."""

    def accounts(self, *phases: Phase) -> list[str]:
        return sorted(account for account, case in self.cases.items() if case.phase in phases)

    def as_hold(self) -> Hold | None:
        refused = self.accounts("refused")
        if not refused:
            return None
        first = min((self.cases[account] for account in refused), key=lambda case: case.since)
        return Hold("quarantine", "its quarantine", first.since, f"no jobs of {listed(refused)}, as {first.reason}")


def _tally(runs: Sequence[EndedRun]) -> Tally:
    return total(tallies(runs).values())


def _since(runs: Sequence[EndedRun], moment: float) -> list[EndedRun]:
    return [run for run in runs if run.began >= int(moment)]


def _rarely_failed(baseline: Tally) -> bool:
    return baseline.failed <= _RARELY * baseline.runs


def _in_words(runs: Sequence[EndedRun]) -> str:
    tally = _tally(runs)
    return f"{tally.failed:,} of {counted(tally.runs, 'job')} failed, and most {commonest_failure(runs)[0]}"


def _runs_and_baseline(jobs: Jobs, case: Case | None) -> tuple[Sequence[EndedRun], Tally]:
    """The failures of a quarantine that is over are no evidence any more, and no part of the baseline."""
    if case is None:
        return jobs.runs, Tally()
    return _since(jobs.runs, case.changed_at), case.baseline


def _baseline(earlier: Sequence[EndedRun], from_case: Tally) -> Tally:
    if len(earlier) >= BASELINE_RUNS:
        return _tally(earlier[-BASELINE_RUNS:])
    return _tally(earlier).plus(from_case)


def _failures_in_a_row(runs: Sequence[EndedRun], now: float) -> int:
    count = 0
    for run in reversed(runs):
        if not failure_of(run) or run.began < now - _LONGEST_SPELL:
            break
        count += 1
    return count


def _fails_now(runs: Sequence[EndedRun], now: float) -> bool:
    return any(failure_of(run) for run in _since(runs[-MANY_FAILURES:], now - _STILL_FAILING))


def _fail_together(by_account: Mapping[str, Jobs], now: float) -> list[str]:
    """Several accounts whose jobs all fail, while nobody's do well. That speaks against the node without any past."""
    failing = []
    began = 0.0
    for account, jobs in by_account.items():
        count = _failures_in_a_row(jobs.runs, now)
        if count >= MANY_FAILURES and _rarely_failed(_tally(jobs.runs[:-count])):
            failing.append(account)
            began = max(began, jobs.runs[-count].began)
    for account, jobs in by_account.items():
        if account not in failing and (_tally(_since(jobs.runs, began)).good or _since(jobs.young, began)):
            return []
    if len(failing) < 2:
        return []
    return failing


def _proven_spell(runs: Sequence[EndedRun], young: int, from_case: Tally, now: float) -> int | None:
    """Where a spell begins in which most jobs fail, and far more than before. Young jobs count against it."""
    starts = [first for first in starts_of_spells(runs) if first < len(runs)]
    for first in starts:
        spell = _tally(runs[first:])
        if runs[first].began < now - _LONGEST_SPELL or spell.failed < max(MANY_FAILURES, spell.good):
            continue
        odds = judge({"": spell.plus(Tally(good=young))}, {"": _baseline(runs[:first], from_case)})
        if odds.worse >= _ODDS * len(starts):
            return first
    return None


def _accuse(jobs: Jobs, case: Case | None, is_one_of_several: bool, now: float) -> Case | None:
    runs, from_case = _runs_and_baseline(jobs, case)
    if jobs.hung_on:
        return Case("refused", now, now, f"jobs hang on {jobs.hung_on}", _baseline(runs, from_case), hangs=True)
    if not _fails_now(runs, now):
        return None
    first = _proven_spell(runs, len(jobs.young), from_case, now)
    in_a_row = _failures_in_a_row(runs, now)
    if first is None and is_one_of_several and in_a_row >= MANY_FAILURES:
        first = len(runs) - in_a_row
    if first is None:
        return None
    return Case("refused", now, now, _in_words(runs[first:]), _baseline(runs[:first], from_case))


def _doubled(pause: float) -> float:
    return min(LONGEST_PAUSE, 2 * pause)


def _while_open(jobs: Jobs, case: Case | None, is_one_of_several: bool, now: float) -> Move | None:
    accused = _accuse(jobs, case, is_one_of_several, now)
    if accused is None:
        return None
    if case and now - case.changed_at < _RELAPSE:
        accused = accused._replace(pause=_doubled(case.pause), failed_trials=case.failed_trials + 1)
    return Move(accused, "refuse")


def _does_well_again(runs: Sequence[EndedRun], young: Sequence[EndedRun]) -> bool:
    """A quick success proves nothing while an older job may still fail at once."""
    first_young = min((run.began for run in young), default=float("inf"))
    settled = _tally([run for run in runs if run.began < first_young])
    return settled.good > 2 * _tally(runs).failed


def _on_trial(jobs: Jobs, case: Case, now: float) -> Move | None:
    runs = _since(jobs.runs, case.changed_at)[-_TRIAL_RUNS:]
    young = _since(jobs.young, case.changed_at)
    tally = _tally(runs)
    most_fail = tally.failed > tally.good + len(young)
    again = case._replace(phase="refused", changed_at=now, pause=_doubled(case.pause), hangs=bool(jobs.hung_on))
    again = again._replace(failed_trials=case.failed_trials + 1)
    if jobs.hung_on:
        return Move(again._replace(reason=f"jobs hang on {jobs.hung_on}"), "refuse-again")
    if most_fail and (tally.failed >= FEWEST_FAILURES or _rarely_failed(case.baseline)):
        return Move(again._replace(reason=_in_words(runs)), "refuse-again")
    if _does_well_again(runs, young):
        return Move(case._replace(phase="over", changed_at=now), "return")
    return None


def _has_nowhere_to_go(account: str, case: Case, ask_pool: AskPool) -> bool:
    """Whether to refuse the account's jobs would only keep them in the queue, since they fail wherever they run."""
    if case.hangs or case.failed_trials < _TRIALS_WITH_PEERS:
        return False
    peers = ask_pool(account)
    if peers is None:
        return False
    if peers.nodes == 0:
        return case.failed_trials >= _TRIALS_ALONE
    failing = peers.failing + 1
    return peers.failing == peers.nodes or (failing >= _ENOUGH_NODES and failing > peers.running)


def _while_refused(jobs: Jobs, case: Case, is_excused: bool, now: float) -> Move | None:
    if jobs.hung_on:
        return None
    if is_excused:
        return Move(case._replace(phase="let-through", changed_at=now), "let-through")
    if not 0 <= now - case.changed_at < case.pause:  # The clock may have been set back.
        return Move(case._replace(phase="on-trial", changed_at=now), "try")
    return None


def _while_let_through(jobs: Jobs, case: Case, is_excused: bool, now: float) -> Move | None:
    runs = _since(jobs.runs, case.changed_at)[-MANY_FAILURES:]
    if _does_well_again(runs, jobs.young):
        return Move(case._replace(phase="over", changed_at=now), "return")
    if now - max([case.changed_at, *(run.began for run in runs)]) > _STILL_FAILING:
        return Move(case._replace(phase="on-trial", changed_at=now), "try")
    if jobs.hung_on or (_fails_now(runs, now) and now - case.changed_at > AT_ONCE and not is_excused):
        return Move(case._replace(phase="refused", changed_at=now, hangs=bool(jobs.hung_on)), "refuse-again")
    return None


def _only_failures(by_account: Mapping[str, Jobs], cases: Mapping[str, Case], now: float) -> bool:
    """Several accounts' jobs fail here and nobody's do well, so no user's broken jobs explain it."""
    failing = [account for account, case in cases.items() if case.is_failing(now)]
    if len(failing) < 2:
        return False
    began = max(cases[account].since for account in failing)
    return not any(_tally(_since(jobs.runs, began)).good for jobs in by_account.values())


def moves(cases: Mapping[str, Case], by_account: Mapping[str, Jobs], ask_pool: AskPool, now: float) -> dict[str, Move]:
    """By account, for those whose case changes."""
    together = _fail_together(by_account, now)
    is_the_nodes_fault = _only_failures(by_account, cases, now)
    found = {}
    for account in sorted({*cases, *by_account}):
        jobs, case = by_account.get(account, Jobs()), cases.get(account)
        if case is None or case.phase == "over":
            move = _while_open(jobs, case, account in together, now)
        elif case.phase == "on-trial":
            move = _on_trial(jobs, case, now)
        else:
            is_excused = not is_the_nodes_fault and _has_nowhere_to_go(account, case, ask_pool)
            decide = _while_refused if case.phase == "refused" else _while_let_through
            move = decide(jobs, case, is_excused, now)
        if move:
            found[account] = move
    return found
