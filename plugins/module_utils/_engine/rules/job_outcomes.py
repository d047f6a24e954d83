"""The rule about how the node's own jobs have fared."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from ..base.text import counted, listed
from ..model.node import EndedRun
from ..model.remedies import by_playbook
from ..model.results import CRITICAL, WARNING
from ..model.startd_history import AT_ONCE
from ..ownership.facts import Facts
from .base import Hit, rule

RECENT_HOURS = 6
MANY_FAILURES = 5
_MANY_USERS = 3


def good_starts(facts: Facts, ended: Sequence[EndedRun], settled_after: float = AT_ONCE) -> list[EndedRun]:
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


def _failures(runs: Sequence[EndedRun]) -> list[EndedRun]:
    """A job's own exit code is its own business, unless the jobs of many accounts do nothing else."""
    by_code = failed_by_own_code(runs)
    is_the_nodes = len({run.owner for run in by_code}) >= _MANY_USERS
    return [run for run in runs if run.failure] + (by_code if is_the_nodes else [])


@rule(
    "jobs-failing",
    CRITICAL,
    cause=f"At least {MANY_FAILURES} jobs in a row have failed to start or died at once, within {RECENT_HOURS} hours. "
    "Such a node swallows jobs faster than a healthy one runs them. It is a warning if they are all of one account.",
    remedy=by_playbook(
        "explain",
        "Run {playbook} on the node. Its administrator has to correct what that names. The next good job ends the "
        "finding.",
    ),
)
def jobs_failing(facts: Facts) -> Iterator[Hit]:
    runs = [run for run in facts.details.ended_runs if run.began > facts.node.census.now - RECENT_HOURS * 3600]
    good = good_starts(facts, runs)
    last_good = max((run.began for run in good), default=0)
    failed = _failures([run for run in runs if run.began > last_good])
    owners = Counter(run.owner for run in failed)
    if len(failed) < MANY_FAILURES:
        return
    others = [run for run in good_starts(facts, runs, 0) if run.owner not in owners]
    # Beside another account's good jobs, one account's failures are its own. Unless its jobs were good here too.
    if len(owners) == 1 and others and not any(run.owner in owners for run in good):
        return
    if len(owners) == 1 and any(run.began >= min(one.began for one in failed) - AT_ONCE for run in others):
        return
    commonest, count = Counter(run.failure for run in failed).most_common(1)[0]
    yield Hit(
        f"the last {counted(len(failed), 'job')} failed, and {count} of them {commonest}; they are of {listed(owners)}",
        severity=WARNING if len(owners) == 1 else None,
        evidence={"count": len(failed), "by_account": dict(owners.most_common(20))},
    )
