"""Lets the real jobs on a changed node judge the change."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import median
from typing import NamedTuple

from ..base.text import counted, listed
from ..model.ledger import JobsBefore
from ..model.node import EndedRun, LoggedJob
from ..ownership.facts import Facts
from ..rules.job_outcomes import RECENT_HOURS

_SETTLED_SECONDS = 5
_FEWEST_FAILURES = 3
_MARGIN = 0.1
"""By how much the share of failures may be above what it was."""
_BY_CHANCE = 0.01
_MOST_ACCOUNTS = 50
_FEWEST_STARTS = 3


class Verdict(NamedTuple):
    good: int
    failed: int
    harm: str | None


def good_starts(facts: Facts, ended: Sequence[EndedRun], settled_after: float) -> list[EndedRun]:
    """A long job is in no history for days, so those that are running count too."""
    census = facts.node.census
    running = [
        EndedRun(census.start_time(job.starter.process), job.user or "", job.starter.slot or "", job.root.pid)
        for job in facts.jobs
        if job.root and census.age(job.root) >= settled_after
    ]
    return [run for run in ended if run.is_good] + running


def failed_by_own_code(runs: Sequence[EndedRun]) -> list[EndedRun]:
    """Those that only exited with an error at once, as failures."""
    by_code = (run for run in runs if run.own_code and not run.failure)
    return [run._replace(failure=f"exited at once with {run.own_code}") for run in by_code]


def _failures(runs: Sequence[EndedRun], with_own_codes: bool) -> list[EndedRun]:
    """Where no job ends well any more, their exit codes are no longer their own business."""
    return [run for run in runs if run.failure] + (failed_by_own_code(runs) if with_own_codes else [])


def jobs_before(facts: Facts, ended: Sequence[EndedRun]) -> JobsBefore:
    now = facts.node.census.now
    recent = [run for run in ended if run.began > now - 7 * 86400]
    good, failed = good_starts(facts, recent, _SETTLED_SECONDS), _failures(recent, with_own_codes=True)
    by_account = [dict(Counter(run.owner for run in runs).most_common(_MOST_ACCOUNTS)) for runs in (good, failed)]
    starts = sorted(run.began for run in (*good, *failed) if run.began > now - RECENT_HOURS * 3600)
    gaps = [later - earlier for earlier, later in zip(starts, starts[1:])]
    return JobsBefore(by_account[0], by_account[1], median(gaps) if len(starts) >= _FEWEST_STARTS else None)


def _chance_of(failed: int, runs: int, share: float) -> float:
    """Of at least so many failures, if each run fails with that chance."""
    return sum(
        math.comb(runs, count) * share**count * (1 - share) ** (runs - count) for count in range(failed, runs + 1)
    )


def _excused(good: Sequence[EndedRun], failed: Sequence[EndedRun], before: JobsBefore) -> str | None:
    """The one account whose broken jobs are its own affair."""
    owners = Counter(run.owner for run in failed)
    worst = owners.most_common(1)[0][0]
    if good:
        return worst
    # With nothing but failures, only a newcomer beside accounts whose jobs ran gets the benefit of the doubt.
    return worst if len(owners) == 1 and before.good and worst not in before.good else None


def _worse_than_before(good: Sequence[EndedRun], failed: Sequence[EndedRun], before: JobsBefore) -> str | None:
    excused = _excused(good, failed, before) if failed else None
    failed = [run for run in failed if run.owner != excused]
    if len(failed) < _FEWEST_FAILURES:
        return None
    owners = {run.owner for run in failed}
    runs = len(failed) + sum(run.owner in owners for run in good)
    good_then, failed_then = (sum(counts.get(owner, 0) for owner in owners) for counts in (before.good, before.failed))
    share = min(1, failed_then / max(1, good_then + failed_then) + _MARGIN)
    if _chance_of(len(failed), runs, share) > _BY_CHANCE:
        return None
    commonest = Counter(run.failure for run in failed).most_common(1)[0][0]
    return (
        f"{len(failed)} of {counted(runs, 'real job')} of {listed(sorted(owners))} failed after the change, "
        f"against {failed_then} of {good_then + failed_then} before it; most {commonest}"
    )


def judge(
    facts: Facts,
    ended: Sequence[EndedRun],
    logged: Mapping[str, Sequence[LoggedJob]],
    since: float,
    before: JobsBefore,
    needs_cgroups: bool,
) -> Verdict:
    """Of the jobs since then, one that runs shows its cgroup itself. For one that has ended, its StarterLog must."""
    census = facts.node.census
    good = [run for run in good_starts(facts, ended, _SETTLED_SECONDS) if run.began >= int(since)]
    failed = _failures(ended, with_own_codes=not good)
    in_cgroup = {job.root_pid for jobs in logged.values() for job in jobs if job.in_cgroup} | set(
        facts.ownership.tree_of
    )
    running = [job for job in facts.jobs if job.starter.slot and census.start_time(job.starter.process) >= since]
    running = [job for job in running if job.container is None]
    roots = {job.label: job.root for job in running if job.root and census.age(job.root) >= _SETTLED_SECONDS}
    outside = [label for label, root in roots.items() if root.pid not in facts.ownership.tree_of]
    harm = f"after the change, {listed(outside)} got no cgroup" if needs_cgroups and outside else None
    started = good + (failed_by_own_code(ended) if good else [])
    shown = [run for run in started if run.pid in in_cgroup or not needs_cgroups]
    return Verdict(len(shown), len(failed), harm or _worse_than_before(good, failed, before))
