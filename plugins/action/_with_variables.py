"""Runs one of the collection's modules with the arguments that the variables give it."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._actions.with_variables import VariablesAction
from ..plugin_utils._model.registered import STAMP, play_id

# Ansible loads this file once, and then forks for each task. So no fork has to import the report's code again.
from . import fleet_report  # noqa: F401


class ActionModule(VariablesAction):
    def _save_rendered(self, role: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        saved = self.call("save_rendered", {"files": role["rendered"]}, task_vars)
        if saved.get("failed"):
            return {**role, "failed": True, "msg": saved["msg"]}
        return {**role, "changed": role["changed"] or saved["changed"], "diff": [*role.get("diff", ()), *saved["diff"]]}

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        given = dict(self._task.args)
        module = given.pop("run")
        saves_rendered = given.pop("save_rendered", False)
        result = self.call(module, given, task_vars)
        if saves_rendered and result.get("rendered") and not result.get("failed"):
            result = self._save_rendered(result, task_vars)
        return {**result, STAMP: play_id(task_vars)}
