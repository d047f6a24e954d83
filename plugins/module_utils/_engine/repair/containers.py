"""Ends leftover containers: SIGTERM, a grace period, and Docker's forced removal."""

from __future__ import annotations

from typing import cast

from ..model.results import Repair, Repairs, unknown_parts
from ..observe.observer import Observer
from ..ownership.containers import Leftover
from ..ownership.describe import describe_leftover, leftover_in_words
from ..ownership.facts import Facts
from .gate import ContainerGate
from .orphans import await_end
from .plan import OrphanPlan, container_key
from .record import record

_DYING_SECONDS = 2
_STILL_THERE = "Docker has not ended it. See docker ps, and Docker's journal."


def _entry(facts: Facts, leftover: Leftover) -> Repair:
    payload = leftover.payload
    entry: Repair = {
        "action": "end",
        "key": container_key(leftover),
        "summary": leftover_in_words(payload),
        "cgroup": payload.cgroup.path,
        "pids": [process.pid for process in payload.processes[:100]],
        "pid_count": len(payload.processes),
    }
    return cast(Repair, {**entry, **describe_leftover(facts.node, facts.details, payload)})


def carry_out(observer: Observer, facts: Facts, plan: OrphanPlan, grace: float, check_mode: bool) -> Repairs:
    system = observer.system
    repairs = [_entry(facts, leftover) for leftover in plan.containers]
    result: Repairs = {
        "repairs": [{**repair, "outcome": "planned"} for repair in repairs],
        "spared": [{**_entry(facts, leftover), "reason": reason} for leftover, reason in plan.spared_containers],
        "survivors": [],
        "changed": bool(repairs),
        "refusal": None,
        "unknowns": unknown_parts(one for one in facts.details.unknowns if one.part == "docker"),
    }
    if check_mode or not repairs:
        return result
    record(system.deadline, system.files, repairs, facts.policy.whole_commands)
    gate = ContainerGate(observer, facts, plan.containers)
    payloads = [leftover.payload for leftover in plan.containers]
    gate.terminate()
    # A container's other processes die with its first.
    roots = [payload.root for payload in payloads if payload.container.id in gate.reached]
    await_end(system.proc, roots, grace)
    gate.remove()
    await_end(system.proc, roots, _DYING_SECONDS)
    for repair, payload in zip(result["repairs"], payloads):
        container_id = payload.container.id
        if container_id not in gate.reached:
            repair["outcome"] = "not needed"
        elif system.proc.is_alive(payload.root):
            repair["outcome"] = "survived"
            result["survivors"].append({**repair, "reason": gate.complaints.get(container_id, _STILL_THERE)})
        else:
            repair["outcome"] = "done"
    changed = any(repair["outcome"] == "done" for repair in result["repairs"])
    return {**result, "unknowns": unknown_parts(gate.unknowns), "changed": changed}
