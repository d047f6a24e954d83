"""A seeded pool in memory, on which the rollout's real controller runs for weeks of simulated time.

Its nodes move only as the table of phases and steps allows.
"""

from __future__ import annotations

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible_collections.roost.htcondor.plugins.module_utils._engine.rollout import machine
from ansible_collections.roost.htcondor.plugins.module_utils._engine.rollout.claim import Claimant
from ansible_collections.roost.htcondor.plugins.module_utils._engine.rollout.machine import Phase, Step
from ansible_collections.roost.htcondor.plugins.module_utils._engine.rollout.orders import Followup, Order
from ansible_collections.roost.htcondor.plugins.module_utils._engine.rollout.soak_decision import Lately, Look
from ansible_collections.roost.htcondor.plugins.module_utils._engine.rollout.state import NodeState
from ansible_collections.roost.htcondor.plugins.plugin_utils._options.declared import options_of
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.errands import Errand, Reply
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.knowledge import Inventory
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.options import Mode, Options, Request
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.passes import Rollout

HOUR = 3600
DAY = 86400
CORES = 32
RACK = 40
STEP_SECONDS = 120
TASKS = "kernel"
_JOB_GAP = 300
_LONGEST_ROLLOUT = 400 * DAY
_FOLLOWUPS: dict[Step, Followup] = {Step.HARDEN: "roles", Step.MAINTAIN: "tasks", Step.REBOOT: "reboot"}


def request(folder: Path, mode: Mode = "roll out", **given: Any) -> Request:
    """With the defaults of the variables that are not given."""
    defaults: dict[str, Any] = {name: option.get("default") for name, option in options_of("_rollout_plan").items()}
    values = {**defaults, "name": "", **given}
    return Request(Options(**values), list(given), ["systemd_delegation"], folder, mode)


@dataclass
class Node:
    job_lengths: list[float]
    """What its running jobs have left when it is closed. None is longer than four days."""
    outage: tuple[float, float] | None
    breaks_jobs: bool
    state: NodeState
    closed_at: float | None = None
    changed_at: float = 0
    had_tasks: int = 0

    def idle_core_hours(self, closed_for: float) -> float:
        return sum(max(0, closed_for - left) for left in self.job_lengths) / HOUR

    def is_down(self, now: float) -> bool:
        return self.outage is not None and self.outage[0] <= now < self.outage[1]

    def _look(self, now: float) -> Look:
        seconds = now - self.changed_at
        starts = int(seconds // _JOB_GAP)
        counts = {"pilot": (starts, 0)}
        if self.breaks_jobs and self.had_tasks and starts:
            counts = {"pilot": (0, 20)}
        return Look(seconds, counts, counts, {"pilot": (100, 0)}, seconds % _JOB_GAP, seconds)

    def read(self, now: float) -> NodeState:
        if self.closed_at is not None:
            closed_for = now - self.closed_at
            jobs = len([left for left in self.job_lengths if left > closed_for])
            return self.state._replace(closed_for=closed_for, jobs=jobs)
        if self.state.phase in (Phase.HARDENED, Phase.SOAKING):
            return self.state._replace(look=self._look(now))
        return self.state


def _node(chance: random.Random, breaks_jobs: bool) -> Node:
    longest = chance.choice((4 * HOUR, 12 * HOUR, DAY, 2 * DAY, 4 * DAY))
    start = chance.uniform(0, 20 * DAY)
    outage = None
    if chance.random() < 0.05:
        outage = (start, start + chance.uniform(HOUR, 3 * DAY))
    state = NodeState(jobs=CORES, cores=CORES, lately=Lately(usual_gap=_JOB_GAP))
    return Node([chance.uniform(0, longest) for _ in range(CORES)], outage, breaks_jobs, state)


class Simulation:
    def __init__(self, folder: Path, count: int, seed: int, failures: int = 0, max_closed: int | None = None) -> None:
        chance = random.Random(seed)
        names = [f"wn{number:04}" for number in range(count)]
        broken = {names[count // (failures + 1) * (number + 1)] for number in range(failures)}
        self.nodes = {name: _node(chance, name in broken) for name in names}
        self.racks = {f"rack{first}": names[first : first + RACK] for first in range(0, count, RACK)}
        self.max_closed = max_closed or count // 10
        self.folder = folder
        self.now = self.idle_core_hours = self._asked_at = 0.0
        self.runs = self.halts = self.most_closed = 0
        self.breaches: list[str] = []

    def _open(self, node: Node) -> None:
        if node.closed_at is not None:
            self.idle_core_hours += node.idle_core_hours(self.now - node.closed_at)
            node.changed_at = self.now
        node.closed_at = None

    def _phase_after(self, node: Node, order: Order) -> Phase:
        row = machine.row_for(order.phase, order.step)
        if order.step == Step.END_HARDENING and node.closed_at is not None:
            return Phase.CLOSED
        if row is None or (order.step == Step.STOP and node.state.must_verify):
            return order.phase
        if row.leads_to:
            return row.leads_to[0]
        if row.can_fail:
            return Phase.HALTED
        return order.phase

    def _act(self, node: Node, order: Order) -> NodeState:
        state = node.state
        if order.step in (Step.CLOSE, Step.REJECT) and node.closed_at is None:
            node.closed_at = self.now
        if order.step == Step.VERIFY or (order.step == Step.STOP and not state.must_verify):
            self._open(node)
        if order.step == Step.END_HARDENING:
            node.changed_at = self.now
        if order.step == Step.MAINTAIN:
            node.had_tasks += 1
        if order.step == Step.CLEAR:  # The administrator has mended it.
            self.halts += 1
            node.breaks_jobs = False
        effects: dict[Step, dict[str, Any]] = {
            Step.ENLIST: {"campaign": order.campaign},
            Step.HARDEN: {"campaign": order.campaign},
            Step.END_MAINTENANCE: {"maintained": (TASKS,), "asked": "reboot", "must_verify": True},
            Step.REBOOT: {"asked": None},
            Step.VERIFY: {"must_verify": False},
            Step.ACCEPT: {"good_jobs": order.terms.jobs},
            Step.REJECT: {"halted": "jobs fail", "must_verify": True},
            Step.STOP: {"stopped_by": order.reason},
            Step.RESUME: {"stopped_by": None},
            Step.CLEAR: {"stopped_by": None, "halted": None},
        }
        return state._replace(**effects.get(order.step, {}))

    def _take(self, name: str, order: Order) -> None:
        node = self.nodes[name]
        before = node.read(self.now)
        phase = self._phase_after(node, order)
        is_stale = (order.phase, order.attempt) != (before.phase, before.attempt)
        if is_stale or not machine.may_follow(before.phase, order.step, phase):
            self.breaches.append(f"{order.step.value} on {name}, which is {before.phase.value}")
        if order.step in (Step.MAINTAIN, Step.REBOOT) and (before.jobs or not before.is_held_closed):
            self.breaches.append(f"{order.step.value} on {name}, which is open or has jobs")
        node.state = self._act(node, order)._replace(phase=phase, attempt=order.attempt + 1, purpose=order.purpose)

    def _reply(self, name: str, errand: Errand) -> Reply:
        node = self.nodes[name]
        if node.is_down(self.now) and not errand.ends:
            return Reply(unreadable="it is down")
        if errand.order:
            self._take(name, errand.order)
            if errand.order.step in _FOLLOWUPS:
                return Reply(followup=_FOLLOWUPS[errand.order.step])
        return Reply(state=node.read(self.now))

    def closed(self) -> set[str]:
        return {name for name, node in self.nodes.items() if node.closed_at is not None}

    def _check_bounds(self, closing: set[str], asked_at: float) -> None:
        closed = self.closed()
        self.most_closed = max(self.most_closed, len(closed))
        closed.update(name for name, node in self.nodes.items() if node.is_down(asked_at))
        if len(closed) > self.max_closed:
            self.breaches.append(f"the bound of the pool, after {self.now:.0f} s")
        for rack, hosts in self.racks.items():
            if closing.intersection(hosts) and len(closed.intersection(hosts)) > RACK // 4:
                self.breaches.append(f"the bound of {rack}, after {self.now:.0f} s")

    def begin_run(self, **given: Any) -> Rollout:
        self.runs += 1
        bounds: dict[str, Any] = {"max_closed": self.max_closed, "max_closed_per_group": {"rack*": RACK // 4}}
        wanted = request(self.folder, name=TASKS, drain_timeout=5 * DAY, **bounds, **given)
        inventory = Inventory(list(self.nodes), {"all": list(self.nodes), **self.racks})
        return Rollout(wanted, inventory, Claimant(f"run{self.runs:04}"))

    def make_pass(self, rollout: Rollout, shortest_wait: float = 0) -> None:
        steps = {name: errand.order.step for name, errand in rollout.errands.items() if errand.order}
        replies = {name: self._reply(name, errand) for name, errand in rollout.errands.items()}
        closing = {name for name, step in steps.items() if step == Step.CLOSE}
        if closing:
            self._check_bounds(closing, self._asked_at)
        self._asked_at = self.now
        if steps:
            self.now += STEP_SECONDS
        wait = rollout.next_pass(replies, self.now).wait
        if wait:
            self.now += max(wait, shortest_wait)
        if self.now > _LONGEST_ROLLOUT:
            raise TimeoutError("the rollout never ends")

    def roll_out(self, poll: float) -> None:
        """An administrator mends each halt, and runs the playbook again until every node is done."""
        while any(node.state.phase != Phase.DONE for node in self.nodes.values()):
            rollout = self.begin_run(poll=poll, clear=True)
            while not rollout.ending:
                self.make_pass(rollout, shortest_wait=poll / 2)
            self.now += poll

    def in_serial_batches(self, poll: float) -> tuple[float, float]:
        """Idle core-hours and seconds, if a batch waits for its slowest node. It has no canary, soak or outage."""
        nodes = list(self.nodes.values())
        idle = took = 0.0
        for first in range(0, len(nodes), self.max_closed):
            batch = nodes[first : first + self.max_closed]
            closed_for = max(max(node.job_lengths) for node in batch) + poll / 2 + 4 * STEP_SECONDS
            idle += sum(node.idle_core_hours(closed_for) for node in batch)
            took += closed_for
        return idle, took
