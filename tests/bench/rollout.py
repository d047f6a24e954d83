"""The rollout's choices for 1,000 hosts: what they cost the controller, and the cores that they leave idle."""

from __future__ import annotations

import time

from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.vars.hostvars import HostVars
from ansible.vars.manager import VariableManager
from ansible_collections.roost.htcondor.plugins.action.rollout_plan import ActionModule
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.limits import checked_options
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.passes import Pool, next_pass

from lab.host import LabError
from tools.simulation import DAY, Simulation

from .figures import Figure, Figures

_HOSTS, _POLL = 1000, 1800


def _one_pass() -> float:
    """The first, which has most to read, through Ansible's own hostvars."""
    simulation, loader = Simulation(_HOSTS, 0), DataLoader()
    inventory = InventoryManager(loader, [",".join(simulation.nodes)])
    variables = VariableManager(loader, inventory)
    for name, node in simulation.nodes.items():
        variables.set_nonpersistent_facts(name, {"roost_rollout_state": {"state": node.state._asdict()}})
    given = {"name": "kernel", "task_file": "tasks.yml", "max_closed_per_group": {"rack*": "25%"}}
    options = checked_options({name: spec.get("default") for name, spec in ActionModule.SPEC.items()} | given)
    groups = {group.name: list(group.hosts) for group in simulation.limits.groups}
    pool = Pool(HostVars(inventory, variables, loader), list(simulation.nodes), (), groups)
    started = time.perf_counter()
    plan = next_pass(options, {"number": 0, "steps": {}, "history": {}}, pool, check_mode=False).plan
    if len(plan["steps"]) != _HOSTS:
        raise LabError(f"the benchmark is void: {len(plan['steps'])} steps")
    return time.perf_counter() - started


def rollout() -> Figures:
    yield Figure(f"one pass over {_HOSTS:,} hosts", _one_pass(), "s", 2)
    simulation = Simulation(_HOSTS, 0, failures=2)
    simulation.roll_out(_POLL)
    serial_idle, serial_took = simulation.in_serial_batches(_POLL)
    yield Figure("bounds exceeded", len(simulation.breaches), "", 0)
    yield Figure("idle core-hours, in thousands", simulation.idle_core_hours / 1000, "")
    yield Figure("the same with serial batches", serial_idle / 1000, "")
    yield Figure("days until all are done", simulation.now / DAY, "d")
    yield Figure("the same with serial batches", serial_took / DAY, "d")
