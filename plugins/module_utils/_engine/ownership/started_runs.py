"""The runs that the judge counts: those in the startd's history, and those that are running."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from ..model.node import EndedRun
from ..model.startd_history import AT_ONCE, failure_of
from .facts import Facts
from .jobs import Job


def as_run(facts: Facts, job: Job) -> EndedRun:
    """The history names a job's owner, which is not its account on a node with slot users."""
    owner = job.user or ""
    for ad in facts.node.busy_slots:
        if ad.slot == job.starter.slot and ad.user:
            owner = ad.user.partition("@")[0]
    pid = job.root.pid if job.root else 0
    return EndedRun(facts.node.census.start_time(job.starter.process), owner, job.starter.slot or "", pid)


def slot_jobs(facts: Facts) -> list[Job]:
    """A schedd's local jobs are in no startd's history."""
    return [job for job in facts.jobs if job.starter.slot]


def has_started_well(facts: Facts, job: Job) -> bool:
    return job.root is not None and facts.node.census.age(job.root) >= AT_ONCE


def settled(runs: Sequence[EndedRun], running: Iterable[EndedRun], now: float) -> list[EndedRun]:
    """Those that began before every job that may yet fail at once. Later ones would show only the quick outcomes."""
    first_young = min((run.began for run in running if run.began > now - AT_ONCE), default=math.inf)
    return [run for run in runs if run.began < first_young]


def in_order_of_start(ended: Sequence[EndedRun], running: Iterable[EndedRun]) -> list[EndedRun]:
    """A failure is in the history at once, and a good job may not be for days, so running jobs count as good.

    A job that began in a part of the history that was not read is left out, since the failures of its time are.
    """
    runs = []
    complete_from = 0.0
    for run in ended:
        if run.history_begins:
            complete_from = run.history_begins - AT_ONCE
        if run.began >= complete_from and not run.tells_nothing:
            runs.append(run)
    # Unless nothing else shows that the account's jobs ever ran here.
    shown = {run.owner for run in runs if not failure_of(run)}
    runs += [run for run in running if run.began >= complete_from or run.owner not in shown]
    return sorted(runs, key=lambda run: run.began)
