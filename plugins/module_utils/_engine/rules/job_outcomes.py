"""The rule about how the node's own jobs have fared."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..base.text import counted, listed
from ..model.judge import Tally, judge, total
from ..model.node import EndedRun
from ..model.remedies import by_playbook
from ..model.results import CRITICAL, WARNING
from ..model.spells import BASELINE_RUNS, MANY_FAILURES, starts_of_spells
from ..model.startd_history import AT_ONCE, commonest_failure, failure_of, latest_of_each_account, tallies
from ..ownership.facts import Facts
from ..ownership.started_runs import as_run, has_started_well, in_order_of_start, settled, slot_jobs
from .base import Hit, rule

RECENT_HOURS = 6
_ODDS = 100_000
"""A pool has thousands of nodes, and each is audited again and again."""
_NEARLY_ALL, _HARDLY_ANY = 0.8, 0.1
_RECOVERED = 0.02
"""The failing is over once good jobs in a row would have had less than this chance while it lasted."""


class _Spell(NamedTuple):
    """The runs from some start up to now, beside those before it."""

    runs: Sequence[EndedRun]
    now: dict[str, Tally]
    before: dict[str, Tally]


def _spell(runs: Sequence[EndedRun], first: int) -> _Spell:
    return _Spell(runs[first:], tallies(runs[first:]), tallies(latest_of_each_account(runs[:first], BASELINE_RUNS)))


def _goes_on(spell: _Spell, accounts: Sequence[str], since: float) -> bool:
    """Many of those accounts' jobs have failed since then, and their latest jobs do not show that it is over."""
    theirs = [run for run in spell.runs if run.owner in accounts]
    failures = [index for index, run in enumerate(theirs) if failure_of(run)]
    if len([index for index in failures if theirs[index].began > since]) < MANY_FAILURES:
        return False
    length = failures[-1] + 1 - failures[0]
    good_since = len(theirs) - 1 - failures[-1]
    if len(accounts) > 1:  # Then the fault was the node's, and any account's job shows that it is mended.
        later = [run for run in spell.runs if run.began > theirs[failures[-1]].began]
        good_since = total(tallies(later).values()).good
    return (1 - len(failures) / length) ** good_since >= _RECOVERED


def _hit(spell: _Spell, accounts: Sequence[str], is_critical: bool) -> Hit:
    now = total(spell.now[account] for account in accounts)
    before = total(spell.before.get(account, Tally()) for account in accounts)
    how, count = commonest_failure(run for run in spell.runs if run.owner in accounts)
    if now.good:
        summary = f"{now.failed:,} of the last {counted(now.runs, 'job')} failed"
    else:
        summary = f"the last {counted(now.failed, 'job')} failed"
    summary += f", and {count:,} of them {how}; they are of {listed(accounts)}"
    if before.runs:
        summary += f"; before, {before.failed:,} of {before.runs:,} failed"
    by_account = {account: spell.now[account].failed for account in accounts[:20]}
    return Hit(
        summary, severity=CRITICAL if is_critical else WARNING, evidence={"count": now.failed, "by_account": by_account}
    )


def _worse_than_before(spells: Sequence[_Spell], since: float) -> Hit | None:
    judged = [(judge(spell.now, spell.before), spell) for spell in spells]
    odds, spell = max(judged, key=lambda pair: pair[0].worse)
    if odds.worse < _ODDS * len(spells) or not _goes_on(spell, odds.worst_first, since):
        return None
    others = {account: tally for account, tally in spell.now.items() if account != odds.worst_first[0]}
    others_do_well = total(others.values()).good > 0 and judge(others, spell.before).worse < 1
    return _hit(spell, odds.worst_first, is_critical=not others_do_well)


def _failing_without_proof(runs: Sequence[EndedRun], spell: _Spell, since: float) -> Hit | None:
    """Too little is known of the past for the judge, and nothing in it says that these accounts' jobs used to fail."""
    accounts = []
    for account, now in spell.now.items():
        before = spell.before.get(account, Tally())
        if now.failed >= _NEARLY_ALL * now.runs and before.failed <= _HARDLY_ANY * before.runs:
            accounts.append(account)
    failed = total(spell.now[account] for account in accounts).failed
    if failed < _NEARLY_ALL * len(spell.runs) or not _goes_on(spell, accounts, since):
        return None
    meanwhile = [run for run in runs if run.began >= spell.runs[0].began - AT_ONCE and run.owner not in accounts]
    others_do_well = total(tallies(meanwhile).values()).good > 0
    if len(accounts) == 1 and others_do_well:
        return None
    return _hit(spell, accounts, is_critical=len(accounts) > 1 and not others_do_well)


def failing_jobs(runs: Sequence[EndedRun], now: float) -> Hit | None:
    """The runs are in the order of their starts."""
    since = now - RECENT_HOURS * 3600
    if len([run for run in runs if run.began > since and failure_of(run)]) < MANY_FAILURES:
        return None
    spells = [_spell(runs, first) for first in starts_of_spells(runs)]
    hits = [_worse_than_before(spells, since)]
    hits += [_failing_without_proof(runs, spell, since) for spell in spells if spell.runs]
    found = [hit for hit in hits if hit]
    return max(found, key=lambda hit: hit.severity == CRITICAL, default=None)


@rule(
    "jobs-failing",
    CRITICAL,
    cause=f"At least {MANY_FAILURES} jobs have failed to start, died at once or exited at once with an error, within "
    f"{RECENT_HOURS} hours, and their accounts' jobs did not use to end so here. Such a node swallows jobs faster "
    "than a healthy one runs them. It is a warning if other accounts' jobs do well meanwhile, or if the jobs are of "
    "one account with too short a past on the node.",
    remedy=by_playbook(
        "explain",
        "Run {playbook} on the node. Its administrator has to correct what that names. The next good jobs end the "
        "finding.",
    ),
)
def jobs_failing(facts: Facts) -> Iterator[Hit]:
    now, jobs = facts.node.census.now, slot_jobs(facts)
    started_well = [as_run(facts, job) for job in jobs if has_started_well(facts, job)]
    runs = in_order_of_start(facts.details.ended_runs, started_well)
    hit = failing_jobs(settled(runs, [as_run(facts, job) for job in jobs], now), now)
    if hit:
        yield hit
