"""Adds to a host's part of the report what a playbook has changed or repaired there."""

from __future__ import annotations

from typing import cast

from ...module_utils._engine.harden.roles.catalog import ROLES
from ...module_utils._engine.model.holds import BY_HAND
from ...module_utils._engine.model.results import Repairs, RoleResult
from .._base.ansible_values import Variables
from .._model.parts import ChangeEntry, HostPart
from .._model.playbooks import ROLLOUT_PART, Playbook
from .._model.task_result import TaskResult

_REPAIRS = {
    "orphans": ("roost_orphan_plan", "roost_orphan_result"),
    "cgroups": ("roost_cgroup_plan", "roost_cgroup_result"),
}


def changes_made(host: HostPart) -> list[ChangeEntry]:
    made = [entry for entry in host.get("changes", ()) if entry["made"]]
    if "rollout" in host:
        for step in host["rollout"]["steps"]:
            made.append({"role": ROLLOUT_PART, "made": True, "unproven": False, "change": step})
    return made


def note_part(host: HostPart, part: str, failed: bool) -> None:
    parts = host.setdefault("parts", {"done": [], "failed": []})
    if failed:
        parts["failed"].append(part)
    else:
        parts["done"].append(part)


def _note_role(host: HostPart, role: RoleResult, failed: bool) -> None:
    """A prediction runs no probe, so it cannot show that what an earlier run found is gone."""
    if failed and role.get("role") in (*ROLES, BY_HAND):
        note_part(host, role["role"], failed=True)
    if failed or role.get("predicted", True) or "skip_reason" in role:
        return
    for name in (role["role"], *role.get("reverted", ())):
        note_part(host, name, failed=False)


def _add_changes(host: HostPart, role: RoleResult) -> None:
    changes = host.setdefault("changes", [])
    for change in role.get("changes", ()):
        changes.append(
            {"role": role["role"], "made": not role["predicted"], "unproven": role["unproven"], "change": change}
        )
    notes = host.setdefault("notes", [])
    for note in role.get("notes", ()):
        notes.append(f"{role['role']}: {note}")
    for setting in role.get("kept", ()):
        host.setdefault("kept", []).append(f"{role['role']}: {setting}")
    known = {finding["key"] for finding in host["findings"]}
    for finding in role.get("findings", ()):
        if finding["key"] not in known:
            host["findings"].append(finding)


def _add_predicted_pending(host: HostPart, role: RoleResult) -> None:
    """What the audit has found pending stays so, since nothing was done."""
    pending = host.setdefault("pending", [])
    known = {(step["role"], step["step"]) for step in pending}
    for step in role.get("pending_steps", ()):
        if (step["role"], step["step"]) not in known:
            pending.append({**step, "predicted": True})


def _add_pending(host: HostPart, role: RoleResult) -> None:
    """A role knows better than the audit why its step is pending."""
    if role.get("predicted") and role.get("changes"):
        _add_predicted_pending(host, role)
        return
    own_steps = role.get("pending_steps", [])
    replaced = {(step["role"], step["step"]) for step in own_steps}
    # The startd has then read the earlier roles' settings too.
    has_reconfigured = "reconfigure-startd" in role.get("change_kinds", ())
    pending = []
    for step in host.get("pending", ()):
        is_done = has_reconfigured and step["step"] == "reconfig"
        if not is_done and (step["role"], step["step"]) not in replaced:
            pending.append(step)
    host["pending"] = pending + own_steps


def add_roles(playbook: Playbook, host: HostPart, host_vars: Variables) -> list[str]:
    """Returns what went wrong."""
    failures = []
    for name in playbook.role_results:
        result = TaskResult(host_vars, name)
        role = cast(RoleResult, result.data())
        _add_changes(host, role)
        _note_role(host, role, result.failed)
        if not playbook.rolls_out:  # There the roles ran before the restart.
            _add_pending(host, role)
        if result.failed:
            failures.append(result.message)
    rescued = TaskResult(host_vars, "roost_failure")
    if not failures and rescued.failed:
        failures.append(rescued.message)
    return failures


def _add_repairs(host: HostPart, result: TaskResult) -> None:
    done = cast(Repairs, result.data())
    host.setdefault("repairs", []).extend(done.get("repairs", ()))
    host.setdefault("spared", []).extend(done.get("spared", ()))
    host.setdefault("survivors", []).extend(done.get("survivors", ()))
    host["unknowns"] += [unknown for unknown in done.get("unknowns", ()) if unknown not in host["unknowns"]]
    refusal = done.get("refusal")
    if refusal:
        host.setdefault("notes", []).append(refusal)


def add_repairs(host: HostPart, host_vars: Variables) -> list[str]:
    """Returns what went wrong."""
    failures = []
    chosen = host_vars.get("roost_options", {}).get("chosen", _REPAIRS)
    for kind, (plan_name, result_name) in _REPAIRS.items():
        planned = TaskResult(host_vars, plan_name)
        acted = TaskResult(host_vars, result_name)
        _add_repairs(host, acted if acted.ran else planned)
        if acted.ran:
            note_part(host, kind, acted.failed)
        elif kind in chosen and planned.succeeded and not planned.changed:
            note_part(host, kind, failed=False)
        if acted.failed:
            failures.append(acted.message)
        # A module that cannot run at all has made the audit unknown too. One that rejects its arguments has not.
        if planned.failed and not planned.unreachable and not planned.known_cause:
            failures.append(planned.message)
    return failures
