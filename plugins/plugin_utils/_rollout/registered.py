"""Reads what the rollout's tasks have registered on a host."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._engine.rollout.orders import Followup, Needs
from .._base.ansible_values import Variables, plain
from .._model.playbooks import ROLE_RESULTS
from .._model.task_result import TaskResult
from .errands import FirstLook, Outcome

_NEEDS: dict[str, Needs] = {"restart": "restart", "reboot": "reboot"}


def first_look(task_vars: Variables, variables: Sequence[str]) -> FirstLook:
    roles = [TaskResult(task_vars, name) for name in ROLE_RESULTS]
    pending = []
    for role in roles:
        pending += [one["step"] for one in role.data().get("pending_steps", ())]
    was_unreachable = any(role.unreachable for role in roles)
    return FirstLook(
        has_seen_it=TaskResult(task_vars, "roost_look").succeeded and not was_unreachable,
        would_change=any(role.changed for role in roles),
        has_failed=TaskResult(task_vars, "roost_failure").failed,
        pending=pending,
        variables=variables,
    )


def _of_roles(task_vars: Variables) -> Outcome:
    for name in ROLE_RESULTS:
        role = TaskResult(task_vars, name)
        if role.unreachable:  # The play goes on as if that role had run.
            return Outcome(role.message, was_unreachable=True)
    failure = TaskResult(task_vars, "roost_failure")
    if failure.failed:
        return Outcome(failure.data()["msg"] or "a role failed")
    return Outcome()


def _of_tasks(task_vars: Variables) -> Outcome:
    needs = str(task_vars.get("roost_rollout_needs"))
    return Outcome(plain(task_vars.get("roost_maintenance_failure", "")), needs=_NEEDS.get(needs, "nothing"))


def _of_reboot(task_vars: Variables) -> Outcome:
    reboot = TaskResult(task_vars, "roost_reboot_result")
    if reboot.failed:
        return Outcome(reboot.message)
    return Outcome()


def outcomes(task_vars: Variables) -> dict[Followup, Outcome]:
    return {"roles": _of_roles(task_vars), "tasks": _of_tasks(task_vars), "reboot": _of_reboot(task_vars)}
