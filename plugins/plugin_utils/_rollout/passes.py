"""One pass of a rollout: take in the nodes' results, choose their next steps, and say how long to wait."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any, NamedTuple, TypedDict

from ...module_utils._engine.harden.roles.catalog import ROLES
from ...module_utils._engine.model.changes import FILE_CHANGES
from ...module_utils._engine.model.failures import Failure
from ...module_utils._engine.rollout.state import DONE, MAINTAINING, NodeState
from .._base.hostlist import fold
from .._model.parts import RolloutHistory
from .._model.task_result import TaskResult
from .choose import Choice, choose
from .limits import Limits, limits_of
from .progress import Progress, progress_lines, progress_of

MOST_PASSES = 1000
"""Each 25 are one more level of includes, and Python's stack is finite."""
UNSHOWN = "no real job has shown the change"
_LONGEST_WAIT = 600
_SOAK_POLL = 10
_LOST = "it became unreachable during the site's tasks. What they have done is not undone"


class Plan(TypedDict, total=False):
    """The playbook reads it, and hands it to the next pass."""

    number: int
    finished: bool
    campaign: str
    steps: dict[str, str]
    halted_by: str
    reboot_timeout: int
    task_file: str
    name: str
    soak: bool
    history: dict[str, RolloutHistory]
    progress: Progress


class Pool(NamedTuple):
    host_vars: Mapping[str, Mapping[str, Any]]
    hosts: Sequence[str]
    dropped: Collection[str] = ()
    """Those that Ansible has taken out of the play."""
    groups: Mapping[str, Sequence[str]] = {}


class Pass(NamedTuple):
    plan: Plan
    lines: list[str]
    wait: float


@dataclass
class _Seen:
    states: dict[str, NodeState] = field(default_factory=dict)
    unseen: list[str] = field(default_factory=list)
    predicted: dict[str, list[str]] = field(default_factory=dict)
    changing: set[str] = field(default_factory=set)
    postponed: int = 0


def _take_in(host_vars: Mapping[str, Any], entry: RolloutHistory) -> bool:
    """Note what came of a node's last step, and say whether it was put off."""
    results = [TaskResult(host_vars, "roost_rollout_step")]
    results += [TaskResult(host_vars, "roost_rollout_followup")] if results[0].data().get("followup") else []
    for result in results:
        data = result.data()
        for kind, text in zip(data.get("change_kinds", ()), data.get("changes", ())):
            if kind not in FILE_CHANGES:
                entry["steps"].append(text)
                entry.setdefault("step_kinds", []).append(kind)
        if result.failed:
            entry["failure"] = result.message
        elif data.get("halted"):
            entry["failure"] = Failure(data["failure_kind"], data["halted"]).text
        entry["stalled"] = (
            entry.get("stalled") or data.get("stalled") or ("its last step failed" if result.failed else None)
        )
    return any(result.data().get("postponed") for result in results)


def _gather(pool: Pool, last: Plan, history: Mapping[str, RolloutHistory]) -> _Seen:
    seen = _Seen()
    for host in pool.hosts:
        host_vars, entry = pool.host_vars[host], history[host]
        if host in pool.dropped:
            seen.states[host] = NodeState(phase=MAINTAINING, closed_for=0, halted=_LOST)
            continue
        seen.postponed += host in last["steps"] and _take_in(host_vars, entry)
        status = TaskResult(host_vars, "roost_rollout_state")
        entry["waiting"] = entry.get("stalled") or None
        if "state" in status.data():
            seen.states[host] = NodeState(**status.data()["state"])
        elif not status.data().get("skip_reason"):
            seen.unseen.append(host)
            entry["waiting"] = f"counted as closed, since its state could not be read: {status.message}"
        roles = [TaskResult(host_vars, f"roost_{role}_result") for role in ROLES] if last["number"] == 0 else []
        seen.predicted[host] = [step["step"] for role in roles for step in role.data().get("pending_steps", ())]
        if roles and TaskResult(host_vars, "roost_failure").failed:
            entry["stalled"] = "its roles failed in check mode"
        elif host in seen.states and any(role.changed for role in roles):
            seen.changing.add(host)
    return seen


def _would_do(state: NodeState, limits: Limits, predicted: Sequence[str]) -> str | None:
    disruption = limits.disruption_for(state._replace(pending=(*state.pending, *predicted)))
    words = f"the site's tasks {limits.task_name}" if disruption == "maintain" else f"a {disruption}"
    obstacle = state.closed_by_another or state.blocked
    if disruption and obstacle:
        return f"no {'maintenance' if disruption == 'maintain' else disruption}, because {obstacle}"
    return disruption and f"would be closed, drained, and get {words}"


def _note_waiting(
    seen: _Seen, choice: Choice, limits: Limits, history: Mapping[str, RolloutHistory], predicts: bool
) -> None:
    for host, state in seen.states.items():
        entry, is_out = history[host], predicts or state.phase in (None, DONE)
        left = _would_do(state, limits, seen.predicted.get(host, ())) if is_out else None
        entry["waiting"] = (left if predicts else None) or choice.waiting.get(host) or entry["waiting"] or left
        if state.takes_no_jobs and not entry["waiting"]:
            entry["waiting"] = f"it takes no jobs: {state.takes_no_jobs}"
        if host == choice.halted_by or (choice.halted_by and choice.halted_by not in seen.states and state.stopped_by):
            entry.setdefault("failure", f"the rollout has stopped at {choice.halted_by}: {state.halted or 'see there'}")


def _by_step(choice: Choice) -> Iterator[str]:
    by_step: dict[str, list[str]] = {}
    for host, step in {**choice.waiting, **choice.steps}.items():
        by_step.setdefault(step, []).append(host)
    return (f"  {fold(hosts)}: {step}" for step, hosts in by_step.items())


def seconds_to_wait(choice: Choice, poll: float) -> float:
    """A drain of days is looked at less often. A soak is not, since a bad node swallows jobs meanwhile."""
    if choice.soaking:
        return min(poll, max(_SOAK_POLL, min(choice.soaking) / 20))
    return max(poll, min(min(choice.draining, default=0) / 20, _LONGEST_WAIT))


def next_pass(options: Mapping[str, Any], last: Plan, pool: Pool, check_mode: bool) -> Pass:
    history = {host: last["history"].get(host) or RolloutHistory(steps=[], waiting=None) for host in pool.hosts}
    seen = _gather(pool, last, history)
    limits = limits_of(options, pool.groups, {*seen.states, *seen.unseen})
    choice = choose(
        seen.states,
        limits,
        last.get("campaign") or f"{datetime.now(timezone.utc):%Y%m%dT%H%M%S.%fZ}",
        unseen=seen.unseen,
        changing=seen.changing if last["number"] == 0 else None,
        stalled={host for host, entry in history.items() if entry.get("stalled")},
    )
    number, only_looks = last["number"] + 1, options["only_look"]
    finished = choice.finished or check_mode or only_looks or number > (1 if options["one_pass"] else MOST_PASSES)
    if not only_looks:
        _note_waiting(seen, choice, limits, history, check_mode)
    for host in choice.overdue if finished and not (check_mode or only_looks) else ():
        history[host].setdefault("failure", "too few real jobs have started, and roost_rollout_soak_required is set")
    failed = {
        host
        for host, entry in history.items()
        if "failure" in entry and not seen.states.get(host, NodeState()).stopped_by
    }
    progress = progress_of(seen.states, seen.unseen, failed, () if only_looks else {*choice.steps, *choice.waiting})
    choice.steps = {} if finished else choice.steps
    lines = [] if finished else [f"Rollout, pass {number}", *progress_lines(progress), "Next", *_by_step(choice)]
    is_still = not finished and not options["one_pass"] and seen.postponed >= len(choice.steps)
    plan: Plan = {
        "number": number,
        "finished": finished,
        "campaign": choice.campaign,
        "steps": choice.steps,
        "halted_by": choice.halted_by or "",
        "reboot_timeout": round(options["reboot_timeout"]),
        "task_file": last.get("task_file", ""),
        "name": options["name"],
        "soak": choice.soaks,
        "history": history,
        "progress": progress,
    }
    for entry in history.values() if finished and limits.soak_jobs else ():
        kinds = entry.get("step_kinds", ())
        if "verified" in kinds and "jobs-started" not in kinds:
            entry["notes"] = [UNSHOWN]
    return Pass(plan, lines, seconds_to_wait(choice, options["poll"]) if is_still else 0)
