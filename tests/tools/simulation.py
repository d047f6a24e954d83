"""A seeded pool in memory, on which the rollout's real chooser runs for weeks of simulated time."""

from __future__ import annotations

import random
from dataclasses import dataclass, field

from ansible_collections.roost.htcondor.plugins.module_utils._engine.rollout import state as phases
from ansible_collections.roost.htcondor.plugins.module_utils._engine.rollout.state import NodeState
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.choose import Choice, choose
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.limits import GroupBound, Limits

HOUR, DAY = 3600, 86400
CORES, RACK = 32, 40
STEP_SECONDS = 120
_LONGEST_ROLLOUT = 400 * DAY
_NAME = "kernel"


@dataclass
class Node:
    job_lengths: list[float]
    """What its running jobs have left when it is closed. None is longer than four days."""
    outage: tuple[float, float] | None
    breaks_jobs: bool
    state: NodeState = field(default_factory=lambda: NodeState(jobs=CORES, cores=CORES, usual_gap=300))
    closed_at: float | None = None
    opened_at: float = 0
    had_tasks: int = 0

    def idle_core_hours(self, closed_for: float) -> float:
        return sum(max(0, closed_for - left) for left in self.job_lengths) / HOUR


def _node(chance: random.Random, breaks_jobs: bool) -> Node:
    longest = chance.choice((4 * HOUR, 12 * HOUR, DAY, 2 * DAY, 4 * DAY))
    start = chance.uniform(0, 20 * DAY)
    outage = (start, start + chance.uniform(HOUR, 3 * DAY)) if chance.random() < 0.05 else None
    return Node([chance.uniform(0, longest) for _ in range(CORES)], outage, breaks_jobs)


class Simulation:
    def __init__(self, count: int, seed: int, failures: int = 0) -> None:
        chance, names = random.Random(seed), [f"wn{number:04}" for number in range(count)]
        broken = {names[count // (failures + 1) * (number + 1)] for number in range(failures)}
        self.nodes = {name: _node(chance, name in broken) for name in names}
        racks = [GroupBound(f"rack{n}", frozenset(names[n : n + RACK]), RACK // 4) for n in range(0, count, RACK)]
        self.limits = Limits(count // 10, drain_timeout=5 * DAY, groups=racks, task_name=_NAME)
        self.now = self.idle_core_hours = 0.0
        self.halts = self.most_closed = 0
        self.breaches: list[str] = []

    def _read(self, node: Node) -> NodeState:
        state = node.state
        if node.closed_at is not None:
            closed_for = self.now - node.closed_at
            jobs = sum(left > closed_for for left in node.job_lengths) if state.jobs else 0
            state = node.state = state._replace(closed_for=closed_for, jobs=jobs)
        if state.phase == phases.SOAKING and not state.halted:
            starts = int((self.now - node.opened_at) // 300)
            harm = "jobs fail" if node.breaks_jobs and starts else None
            return state._replace(soaking_for=self.now - node.opened_at, good_starts=0 if harm else starts, harm=harm)
        return state

    def _open(self, node: Node, phase: str | None) -> NodeState:
        if node.closed_at is not None:
            self.idle_core_hours += node.idle_core_hours(self.now - node.closed_at)
        node.closed_at, node.opened_at = None, self.now
        return node.state._replace(phase=phase, closed_for=None, jobs=CORES)

    def _take(self, name: str, step: str, choice: Choice) -> NodeState:
        node, state = self.nodes[name], self.nodes[name].state
        if step in ("maintain", "reboot") and (state.jobs or node.closed_at is None):
            self.breaches.append(f"{step} on {name}, which is open or has jobs")
        node.had_tasks += step == "maintain"
        if step in ("close", "reject") and node.closed_at is None:
            node.closed_at = self.now
        if step == "verify":
            return self._open(node, phases.SOAKING if choice.soaks else phases.DONE)._replace(asked=None)
        if step == "stop":
            kept = (
                state
                if state.asked
                else self._open(node, phases.HARDENED if state.phase == phases.CLOSED else state.phase)
            )
            return kept._replace(stopped_by=choice.halted_by)
        hardened = phases.HARDENED if node.closed_at is None else phases.CLOSED
        return {
            "enlist": state._replace(phase=phases.ENLISTED, campaign=choice.campaign),
            "harden": state._replace(phase=hardened, campaign=choice.campaign),
            "close": state._replace(phase=phases.CLOSED, closed_for=0),
            "maintain": state._replace(phase=phases.HARDENING, maintained=(_NAME,), asked="reboot"),
            "reboot": state._replace(phase=phases.RESTARTED),
            "accept": state._replace(phase=phases.DONE),
            "reject": state._replace(halted="jobs fail", closed_for=0),
        }[step]

    def _check_bounds(self, choice: Choice, unseen: list[str]) -> None:
        closing = {name for name, step in choice.steps.items() if step == "close"}
        closed = {name for name, node in self.nodes.items() if node.closed_at is not None}
        self.most_closed = max(self.most_closed, len(closed))
        for name, hosts, most in (("the pool", frozenset(self.nodes), self.limits.max_closed), *self.limits.groups):
            if closing & hosts and len(closed.union(unseen) & hosts) > most:
                self.breaches.append(f"the bound of {name}, after {self.now:.0f} s")

    def _run_playbook(self, poll: float, number: int) -> Choice:
        is_first = True
        while self.now < _LONGEST_ROLLOUT:
            unseen = [
                name for name, node in self.nodes.items() if node.outage and node.outage[0] <= self.now < node.outage[1]
            ]
            states = {name: self._read(node) for name, node in self.nodes.items() if name not in unseen}
            choice = choose(states, self.limits, f"c{number:04}", unseen=unseen, changing=() if is_first else None)
            if choice.finished:
                return choice
            for name, step in choice.steps.items():
                self.nodes[name].state = self._take(name, step, choice)
            self._check_bounds(choice, unseen)
            self.now += STEP_SECONDS if choice.steps else 900 if choice.soaking else poll
            is_first = False
        raise TimeoutError("the rollout never ends")

    def _clear(self) -> None:
        for node in self.nodes.values():
            if node.state.halted:
                self.halts += 1
                node.breaks_jobs, node.state = False, node.state._replace(halted=None, phase=phases.ENLISTED)
            node.state = node.state._replace(stopped_by=None)

    def roll_out(self, poll: float) -> None:
        """An administrator mends each halt, and runs the playbook again until every node is done."""
        for number in range(1000):
            if self._run_playbook(poll, number).halted_by:
                self._clear()
            if all(node.state.phase == phases.DONE for node in self.nodes.values()):
                return
            self.now += poll
        raise TimeoutError("the rollout never ends")

    def in_serial_batches(self, poll: float) -> tuple[float, float]:
        """Idle core-hours and seconds, if a batch waits for its slowest node. It has no canary, soak or outage."""
        nodes, size = list(self.nodes.values()), self.limits.max_closed
        idle = took = 0.0
        for first in range(0, len(nodes), size):
            batch = nodes[first : first + size]
            closed_for = max(max(node.job_lengths) for node in batch) + poll / 2 + 4 * STEP_SECONDS
            idle, took = idle + sum(node.idle_core_hours(closed_for) for node in batch), took + closed_for
        return idle, took
