"""Checks the options of the playbook explain, and then asks the schedds if it has a pool."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._actions.with_variables import VariablesAction


class ActionModule(VariablesAction):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        given = self._task.args
        to_check = {"playbook": "explain", "validate_only": True, "wanted_hosts": given.get("wanted_hosts")}
        checked = self.call("fleet_report", to_check, task_vars or {})
        if checked.get("failed") or not given["ask_schedds"]:
            return checked
        return self.call("pool_history", {"pool": given["pool"]}, task_vars or {})
