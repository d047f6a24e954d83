"""Joins the results of a playbook's tasks on one host into that host's part of the report."""

from __future__ import annotations

from typing import cast

from ...module_utils._engine.base.text import as_json
from ...module_utils._engine.explain.query import NOT_FOUND
from ...module_utils._engine.model.results import Status, status_of
from .._base.ansible_values import Variables
from .._model.parts import HostPart, RolloutHistory
from .._model.playbooks import ROLLOUT_PART, Playbook, playbook_named
from .._model.registered import of_this_play
from .._model.task_result import TaskResult
from .work import add_repairs, add_roles, changes_made, note_part


def _empty(status: Status) -> HostPart:
    return {"status": status, "unknowns": [], "jobs": [], "findings": []}


def _unseen(status: Status, part: str, reason: str) -> HostPart:
    return {**_empty(status), "unknowns": [{"part": part, "reason": reason}]}


def _looks(playbook: Playbook, host_vars: Variables) -> list[TaskResult]:
    """The tasks that read the node, the latest first."""
    if playbook.explains:
        return [TaskResult(host_vars, "roost_explain_result")]
    looks = [TaskResult(host_vars, "roost_audit_result")]
    if playbook.changes_nodes:
        looks.append(TaskResult(host_vars, "roost_first_audit_result"))
    return looks


def _latest_look(looks: list[TaskResult]) -> HostPart:
    for look in looks:
        if not look.ran:
            continue
        if look.succeeded:
            return cast(HostPart, {**_empty("unknown"), **look.data()})
        if look.unreachable and not look.known_cause:
            return _unseen("unreachable", "connection", look.message)
        return _unseen("unknown", "module", look.message)
    return _empty("not_run")


def _note_roles_that_are_off(host: HostPart, host_vars: Variables) -> None:
    named = host_vars.get("roost_options", {}).get("named")
    if not named:
        return
    notes = host.setdefault("notes", [])
    look = TaskResult(host_vars, "roost_look")
    if not look.succeeded:
        return
    enabled = look.data()["enabled"]
    for role in named:
        if role not in enabled:
            notes.append(f"{role}: --tags names this role, but it is off. To apply it, set roost_{role}_enabled: true")


def _add_rollout(host: HostPart, rollout: RolloutHistory) -> list[str]:
    """Returns what went wrong."""
    host["rollout"] = {"steps": rollout["steps"], "waiting": rollout["waiting"]}
    host.setdefault("notes", []).extend(rollout.get("notes", ()))
    if rollout.get("failure"):
        note_part(host, ROLLOUT_PART, failed=True)
        return [as_json(rollout["failure"])]
    if "node" in host:
        note_part(host, ROLLOUT_PART, failed=False)
    return []


def _note_beginning(host: HostPart, first_look: TaskResult) -> None:
    """A rollout can take days. The runs of jobs meanwhile were neither before nor after it."""
    looked = first_look.data().get("looked")
    if looked:
        host["began"] = looked["time"]


def host_part(playbook_name: str, host_vars: Variables, rollout: RolloutHistory | None = None) -> HostPart:
    playbook = playbook_named(playbook_name)
    if playbook.changes_nodes:
        host_vars = of_this_play(host_vars)
    looks = _looks(playbook, host_vars)
    if playbook.explains and not looks[0].ran and "nodes" in host_vars.get("roost_pool_history", ()):
        return {**_empty("skipped"), "reason": "the job did not run here"}
    host = _latest_look(looks)
    if playbook.explains and host_vars.get("roost_explain_log_dir"):  # Also if the module has failed.
        host.setdefault("asked", {"job": None, "copied_logs": True})
    failures = []
    if playbook.role_results:
        failures += add_roles(playbook, host, host_vars)
    if playbook.repairs:
        failures += add_repairs(host, host_vars)
    for look in looks:
        if look.has_wrong_option:
            failures.append(look.message)
    if playbook.applies_roles and host["status"] != "skipped":
        _note_roles_that_are_off(host, host_vars)
    if rollout:
        failures += _add_rollout(host, rollout)
    if changes_made(host):
        _note_beginning(host, looks[-1])
    if failures:
        host["status"] = "failed"
        host["failures"] = list(dict.fromkeys(failures))
    return host


def _unknown_parts(host: HostPart) -> list[str]:
    return [unknown["part"] for unknown in host["unknowns"]]


def has_the_job(host: HostPart) -> bool:
    return "exits" in host and host["status"] != "skipped" and NOT_FOUND not in _unknown_parts(host)


def ran_elsewhere(host: HostPart) -> HostPart:
    """For a run of explain in which another node has the job."""
    if _unknown_parts(host) == [NOT_FOUND]:
        return {**host, "status": "skipped", "unknowns": [], "reason": host["unknowns"][0]["reason"]}
    return host


def settle_status(host: HostPart) -> None:
    """Once the roles' findings and the waivers are in."""
    if host["status"] in ("clean", "findings", "unknown"):
        host["status"] = status_of(host["unknowns"], host["findings"])
