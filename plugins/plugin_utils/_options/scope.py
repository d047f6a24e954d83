"""Which hosts a run is for, and whether it is one slice of several."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.text import listed
from .._base.ansible_values import Variables
from .._model.playbooks import Playbook


def check_hosts(hosts: Sequence[str], wanted: Collection[str] | None) -> None:
    """Ansible picks a play's hosts before it reads the inventory's variables, so it would ignore roost_hosts there."""
    if wanted is None:
        return
    others = sorted(set(hosts).difference(wanted))
    if others:
        raise RoostError(f"roost_hosts does not cover {listed(others)}: it works only with -e, not in the inventory")


def _is_sliced(given: int | None, task_vars: Variables) -> bool:
    """AWX runs the slices of a job as a workflow of the same name, and does not tell how many there are."""
    if given:
        return given > 1
    workflow = task_vars.get("awx_workflow_job_name")
    return workflow is not None and workflow == task_vars.get("awx_job_template_name")


def count_slices(playbook: Playbook, given: int | None, task_vars: Variables) -> int:
    if given is not None and given < 1:
        raise RoostError(f"roost_slices must be 1 or more, not {given}")
    is_sliced = _is_sliced(given, task_vars)
    if is_sliced and playbook.slicing == "refused":
        raise RoostError(
            "A rollout cannot be sliced: each slice would have its own canary, and close its own share of nodes. "
            "Run it as one job. If it is one, set roost_slices: 1."
        )
    if is_sliced and playbook.slicing == "counted" and not given:
        raise RoostError(
            "This job is one slice of several, which cannot add up their orphans. "
            "Set roost_slices to their number, and each gets its share of roost_repair_pool_max_jobs."
        )
    return given or 1
