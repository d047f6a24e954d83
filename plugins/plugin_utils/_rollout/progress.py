"""Where a rollout stands, as one short table."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import TypedDict

from ...module_utils._engine.base.text import counted, duration
from ...module_utils._engine.rollout.state import CLOSED, DONE, MAINTAINING, RESTARTED, SOAKING, NodeState
from .._base.hostlist import fold

STAGES = ("waiting", "draining", "in maintenance", "soaking", "done", "failed", "not seen")
_MOST_LINES = 10


class Draining(TypedDict):
    node: str
    jobs: int
    job: str | None
    """The oldest."""
    age_seconds: int
    closed_seconds: int


class Progress(TypedDict):
    stages: dict[str, list[str]]
    cores: int
    closed_cores: int
    draining: list[Draining]


def _stage(state: NodeState, has_work: bool) -> str:
    if state.takes_no_jobs:
        return "waiting"
    if state.phase in (None, DONE):
        return "waiting" if has_work else "done"
    if state.phase == SOAKING:
        return "soaking"
    if state.closed_for is None and state.phase not in (CLOSED, MAINTAINING, RESTARTED):
        return "waiting"
    return "draining" if state.jobs or state.blocked else "in maintenance"


def progress_of(
    states: Mapping[str, NodeState], unseen: Collection[str], failed: Collection[str], with_work: Collection[str]
) -> Progress:
    stages: dict[str, list[str]] = {stage: [] for stage in STAGES}
    for host, state in states.items():
        stages["failed" if state.halted or host in failed else _stage(state, host in with_work)].append(host)
    stages["not seen"] += unseen
    draining = [
        Draining(
            node=host,
            jobs=states[host].jobs,
            job=states[host].oldest_job,
            age_seconds=round(states[host].oldest_job_age),
            closed_seconds=round(states[host].closed_for or 0),
        )
        for host in stages["draining"]
    ]
    return {
        "stages": stages,
        "cores": sum(state.cores for state in states.values()),
        "closed_cores": sum(state.cores for state in states.values() if state.closed_for is not None),
        "draining": sorted(draining, key=lambda one: -one["closed_seconds"]),
    }


def progress_lines(progress: Progress) -> Iterator[str]:
    for stage, hosts in progress["stages"].items():
        if hosts or stage != "not seen":
            yield f"  {stage:<15}{len(hosts):>6,}  {fold(hosts)}".rstrip()
    yield f"  {'cores closed':<15}{progress['closed_cores']:>6,}  of {progress['cores']:,}"
    with_jobs = [one for one in progress["draining"] if one["jobs"]]
    for one in with_jobs[:_MOST_LINES]:
        others = f", and {counted(one['jobs'] - 1, 'younger job')}" if one["jobs"] > 1 else ""
        yield f"  {one['node']} waits for {one['job'] or 'a job'}, {duration(one['age_seconds'])} old{others}"
    if len(with_jobs) > _MOST_LINES:
        yield f"  {len(with_jobs) - _MOST_LINES:,} more are draining: see the report"
