"""The rollout's choices for 1,000 hosts: what they cost, how many nodes they ask, and the cores left idle."""

from __future__ import annotations

import statistics
import tempfile
from pathlib import Path

from ansible_collections.roost.htcondor.plugins.module_utils._engine.rollout.machine import Phase
from ansible_collections.roost.htcondor.plugins.plugin_utils._model.task_result import TaskResult
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.desk import Desk
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.errands import FirstLook, Host

from lab.host import LabError
from tools.simulation import DAY, TASKS, Node, Simulation

from .figures import Figure, Figures, seconds

_HOSTS = 1000
_POLL = 1800
_DRAINING = 10
_FORKS = 5


def _answering(node: Node) -> Host:
    result = TaskResult({"result": {"state": node.state.to_data()}}, "result")
    return Host(lambda _: result, FirstLook(), {})


def _one_pass(folder: Path) -> float:
    """The first, which has most to read, through the files in which the tasks meet."""
    simulation = Simulation(folder, _HOSTS, 0)
    desk = Desk.create(str(folder), lambda _: None)
    desk.hand_out(simulation.begin_run(), _FORKS)
    for name, node in simulation.nodes.items():
        desk.attend(name, _answering(node))

    def plan() -> None:
        rollout = desk.rollout()
        desk.collect(rollout, (), str)
        desk.hand_out(rollout, _FORKS)

    took = seconds(plan)
    orders = [errand for errand in desk.sheet().errands.values() if errand.order]
    if len(orders) != _HOSTS:
        raise LabError(f"the benchmark is void: {len(orders)} steps")
    return took


def nodes_reached(folder: Path, hosts: int, days: float) -> float:
    """In each pass of a rollout that is half done, with the default poll. The run's first passes count too."""
    simulation = Simulation(folder, hosts, 0, max_closed=_DRAINING)
    for node in list(simulation.nodes.values())[::2]:
        node.state = node.state._replace(phase=Phase.DONE, campaign="begun", maintained=(TASKS,), good_jobs=3)
    for node in list(simulation.nodes.values())[1::2]:
        node.state = node.state._replace(phase=Phase.ENLISTED, campaign="begun")
    for node in simulation.nodes.values():
        node.outage = None
    rollout = simulation.begin_run()
    reached, closed = [], []
    while simulation.now < days * DAY and not rollout.ending:
        reached.append(len(rollout.errands))
        simulation.make_pass(rollout)
        closed.append(len(simulation.closed()))
    if statistics.mean(closed) < _DRAINING - 1 or simulation.breaches:
        raise LabError(f"the benchmark is void: {statistics.mean(closed):.1f} nodes closed, {simulation.breaches}")
    return statistics.mean(reached)


def rollout() -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        yield Figure(f"one pass over {_HOSTS:,} hosts", _one_pass(Path(folder)), "s", 2)
    with tempfile.TemporaryDirectory() as folder:
        reached = nodes_reached(Path(folder), _HOSTS, days=3)
    yield Figure(f"nodes that a pass reaches while {_DRAINING} of {_HOSTS:,} drain", reached, "", 50)
    with tempfile.TemporaryDirectory() as folder:
        simulation = Simulation(Path(folder), _HOSTS, 0, failures=2)
        simulation.roll_out(_POLL)
    serial_idle, serial_took = simulation.in_serial_batches(_POLL)
    yield Figure("bounds exceeded", len(simulation.breaches), "", 0)
    yield Figure("idle core-hours, in thousands", simulation.idle_core_hours / 1000, "")
    yield Figure("the same with serial batches", serial_idle / 1000, "")
    yield Figure("days until all are done", simulation.now / DAY, "d")
    yield Figure("the same with serial batches", serial_took / DAY, "d")
