"""Where a rollout stands, as one short table."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Literal, TypedDict

from ...module_utils._engine.base.text import counted, duration
from ...module_utils._engine.rollout.machine import AT_REST, FAILED, Phase
from ...module_utils._engine.rollout.state import NodeState
from .._base.hostlist import fold

Stage = Literal[
    "waiting", "draining", "in maintenance", "soaking", "done", "failed", "not enlisted", "not seen", "lost"
]
_USUAL: tuple[Stage, ...] = ("waiting", "draining", "in maintenance", "soaking", "done", "failed")
_MOST_LINES = 10


class Draining(TypedDict):
    node: str
    jobs: int
    job: str | None
    """The oldest."""
    age_seconds: int
    closed_seconds: int


class _Counts(TypedDict):
    stages: dict[Stage, list[str]]
    cores: int
    closed_cores: int
    draining: list[Draining]


class Progress(_Counts, total=False):
    notes: list[str]


def stage_of(state: NodeState, has_work: bool = False) -> Stage:
    """The one place where the controller calls a node done."""
    if state.phase in FAILED:
        return "failed"
    if state.is_held_closed:
        if state.jobs or state.blocked:
            return "draining"
        return "in maintenance"
    if state.takes_no_jobs or state.disruption or has_work:
        return "waiting"
    if state.phase in AT_REST:
        return "done"
    if state.phase == Phase.SOAKING:
        return "soaking"
    return "waiting"


def _draining(host: str, state: NodeState) -> Draining:
    return {
        "node": host,
        "jobs": state.jobs,
        "job": state.oldest_job,
        "age_seconds": round(state.oldest_job_age),
        "closed_seconds": round(state.closed_for or 0),
    }


def progress_of(
    states: Mapping[str, NodeState],
    unseen: Collection[str],
    lost: Collection[str],
    failed: Collection[str],
    with_work: Collection[str],
) -> Progress:
    stages: dict[Stage, list[str]] = {stage: [] for stage in _USUAL}
    for host, state in states.items():
        if host in failed:
            stages["failed"].append(host)
        else:
            stages[stage_of(state, host in with_work)].append(host)
    stages["not seen"] = sorted(unseen)
    if lost:
        stages["lost"] = sorted(lost)
    for hosts in stages.values():
        hosts.sort()
    draining = [_draining(host, states[host]) for host in stages["draining"]]
    return {
        "stages": stages,
        "cores": sum(state.cores for state in states.values()),
        "closed_cores": sum(state.cores for state in states.values() if state.is_held_closed),
        "draining": sorted(draining, key=lambda one: -one["closed_seconds"]),
    }


def set_aside(progress: Progress, states: Mapping[str, NodeState]) -> None:
    """For a run that only looks, and so cannot tell a node that needs nothing from one that a rollout has missed."""
    unfinished = {state.campaign for state in states.values() if state.phase not in AT_REST}
    done, not_enlisted = [], []
    for host in progress["stages"]["done"]:
        state = states[host]
        if state.phase == Phase.DONE and (not unfinished or state.campaign in unfinished):
            done.append(host)
        else:
            not_enlisted.append(host)
    progress["stages"]["done"] = done
    if not_enlisted:
        progress["stages"]["not enlisted"] = not_enlisted


def _waits_for(one: Draining) -> str:
    line = f"  {one['node']} waits for {one['job'] or 'a job'}, {duration(one['age_seconds'])} old"
    if one["jobs"] > 1:
        line += f", and {counted(one['jobs'] - 1, 'younger job')}"
    return line


def progress_lines(progress: Progress, with_empty_stages: bool = True) -> Iterator[str]:
    for stage, hosts in progress["stages"].items():
        if hosts or (with_empty_stages and stage in _USUAL):
            yield f"  {stage:<15}{len(hosts):>6,}  {fold(hosts)}".rstrip()
    if progress["closed_cores"] or with_empty_stages:
        yield f"  {'cores closed':<15}{progress['closed_cores']:>6,}  of {progress['cores']:,}"
    with_jobs = [one for one in progress["draining"] if one["jobs"]]
    for one in with_jobs[:_MOST_LINES]:
        yield _waits_for(one)
    if len(with_jobs) > _MOST_LINES:
        yield f"  {len(with_jobs) - _MOST_LINES:,} more are draining: see the report"
    for note in progress.get("notes", ()):
        yield f"  {note}"
