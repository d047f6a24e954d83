"""Joins the results of a playbook's tasks on one host into that host's part of the report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, cast

from ...module_utils._engine.base.text import as_json
from ...module_utils._engine.explain.run import NOT_FOUND
from ...module_utils._engine.harden.roles.catalog import ROLES
from ...module_utils._engine.model.results import Repairs, RoleResult, Status, UnknownPart, status_of
from .._model.parts import HostPart, RolloutHistory
from .._model.task_result import TaskResult

_ROLE_RESULTS = tuple(f"roost_{role}_result" for role in ROLES)
_CHANGES = {"harden": _ROLE_RESULTS, "rollout": _ROLE_RESULTS, "revert": ("roost_revert_result",)}
_REPAIRS = (("roost_orphan_result", "roost_orphan_plan"), ("roost_cgroup_result", "roost_cgroup_plan"))


def _empty(status: Status, part: str = "", reason: str = "") -> HostPart:
    return {
        "status": status,
        "unknowns": [{"part": part, "reason": reason}] if part else [],
        "jobs": [],
        "findings": [],
    }


def _reading(*results: TaskResult) -> HostPart:
    """From the first of these that ran."""
    result = next((result for result in results if result.ran), None)
    if result is None:
        return _empty("not_run")
    if result.succeeded:
        return cast(HostPart, {**_empty("unknown"), **result.data()})
    if result.unreachable and not result.known_cause:
        return _empty("unreachable", "connection", result.message)
    return _empty("unknown", "module", result.message)


def _add_unknowns(host: HostPart, unknowns: list[UnknownPart]) -> None:
    host["unknowns"] += [unknown for unknown in unknowns if unknown not in host["unknowns"]]


def _add_changes(host: HostPart, data: RoleResult) -> None:
    host.setdefault("changes", []).extend(
        {"role": data["role"], "made": not data["predicted"], "unproven": data["unproven"], "change": change}
        for change in data.get("changes", ())
    )
    host.setdefault("notes", []).extend(f"{data['role']}: {note}" for note in data.get("notes", ()))
    known = {finding["key"] for finding in host["findings"]}
    host["findings"] += [finding for finding in data.get("findings", ()) if finding["key"] not in known]


def _add_pending(host: HostPart, data: RoleResult) -> None:
    if "reconfigure-startd" in data.get("change_kinds", ()):  # It has read the earlier roles' settings too.
        host["pending"] = [step for step in host.get("pending", ()) if step["step"] != "reconfig"]
    # A role knows better than the audit why its step is pending.
    steps = data.get("pending_steps", [])
    told = {(step["role"], step["step"]) for step in steps}
    host["pending"] = [step for step in host.get("pending", ()) if (step["role"], step["step"]) not in told] + steps


def _add_repairs(host: HostPart, data: Repairs) -> None:
    host.setdefault("repairs", []).extend(data.get("repairs", ()))
    host.setdefault("spared", []).extend(data.get("spared", ()))
    host.setdefault("survivors", []).extend(data.get("survivors", ()))
    _add_unknowns(host, data.get("unknowns", []))
    if refusal := data.get("refusal"):
        host.setdefault("notes", []).append(refusal)


def _failures(playbook: str, host: HostPart, host_vars: Mapping[str, Any]) -> list[str]:
    """Add what the playbook changed, and return what went wrong with that."""
    failures = []
    for result in (TaskResult(host_vars, name) for name in _CHANGES.get(playbook, ())):
        _add_changes(host, cast(RoleResult, result.data()))
        for setting in result.data().get("kept", ()):
            host.setdefault("kept", []).append(f"{result.data()['role']}: {setting}")
        if playbook != "rollout":  # There the roles ran before the restart.
            _add_pending(host, cast(RoleResult, result.data()))
        failures += [result.message] if result.failed else []
    for acted, planned in (
        (TaskResult(host_vars, a), TaskResult(host_vars, p)) for a, p in _REPAIRS if playbook == "repair"
    ):
        _add_repairs(host, cast(Repairs, (acted if acted.ran else planned).data()))
        failures += [acted.message] if acted.failed else []
        # A module that cannot run at all has made the audit unknown too. One that rejects its arguments has not.
        failures += [planned.message] if planned.failed and not planned.unreachable and not planned.known_cause else []
    rescued = TaskResult(host_vars, "roost_failure") if playbook in _CHANGES else None
    return failures or ([rescued.message] if rescued and rescued.failed else [])


def _roles_that_are_off(host_vars: Mapping[str, Any], named: Sequence[str]) -> list[str]:
    look = TaskResult(host_vars, "roost_look")
    off = [role for role in named if look.succeeded and role not in look.data()["enabled"]]
    return [
        f"{role}: --tags names this role, but it is off. To apply it, set roost_{role}_enabled: true" for role in off
    ]


def host_part(playbook: str, host_vars: Mapping[str, Any], rollout: RolloutHistory | None = None) -> HostPart:
    last = TaskResult(host_vars, "roost_explain_result" if playbook == "explain" else "roost_audit_result")
    if playbook == "explain" and not last.ran and "nodes" in host_vars.get("roost_pool_history", ()):
        return {**_empty("skipped"), "reason": "the job did not run here"}
    first = TaskResult(host_vars, "roost_first_audit_result") if playbook in (*_CHANGES, "repair") else last
    host = _reading(last, first)
    failures = _failures(playbook, host, host_vars)
    failures += [result.message for result in (last, first) if result.has_wrong_option]
    named = host_vars.get("roost_options", {}).get("named") if playbook in ("harden", "rollout") else None
    if named and host["status"] != "skipped":
        host.setdefault("notes", []).extend(_roles_that_are_off(host_vars, named))
    if rollout:
        host["rollout"] = {"steps": rollout["steps"], "waiting": rollout["waiting"]}
        host.setdefault("notes", []).extend(rollout.get("notes", ()))
        failures += [as_json(rollout["failure"])] if rollout.get("failure") else []
    if failures:
        host.update({"status": "failed", "failures": list(dict.fromkeys(failures))})
    return host


def has_the_job(host: HostPart) -> bool:
    return "exits" in host and host["status"] != "skipped" and all(one["part"] != NOT_FOUND for one in host["unknowns"])


def ran_elsewhere(host: HostPart) -> HostPart:
    """For a run of explain in which another node has the job."""
    if [unknown["part"] for unknown in host["unknowns"]] == [NOT_FOUND]:
        return {**host, "status": "skipped", "unknowns": [], "reason": host["unknowns"][0]["reason"]}
    return host


def settle_status(host: HostPart) -> None:
    """Once the roles' findings and the waivers are in."""
    if host["status"] in ("clean", "findings", "unknown"):
        host["status"] = status_of(host["unknowns"], host["findings"])
