"""Runs one of the collection's modules with the arguments that the variables give it."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._engine.base.errors import WRONG_OPTION, RoostError
from ..module_utils._engine.base.text import printable
from ..module_utils._engine.harden.roles.catalog import ROLES
from ..plugin_utils._options.module_arguments import ModuleArguments

# Ansible loads this file once, and then forks for each task. So no fork has to import the report's code again.
from . import fleet_report  # noqa: F401


class ActionModule(ActionBase):
    def _action_for(self, module: str, arguments: dict[str, object]) -> ActionBase:
        """The one that Ansible would take for a task with that module."""
        task = self._task.copy()
        task.action = f"roost.htcondor.{module}"
        task.args = arguments
        loader = self._shared_loader_obj.action_loader
        name = "ansible.legacy.normal"
        if loader.has_plugin(task.action):
            name = task.action
        return loader.get(
            name,
            task=task,
            connection=self._connection,
            play_context=self._play_context,
            loader=self._loader,
            templar=self._templar,
            shared_loader_obj=self._shared_loader_obj,
        )

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        given = dict(self._task.args)
        module = given.pop("run")
        variables = ModuleArguments(task_vars or {}, self._templar)
        try:
            if module in ROLES:
                variables.check_types(module)
            arguments = variables.of(module)
        except RoostError as error:
            return {"failed": True, "msg": printable(str(error)), "roost_error": WRONG_OPTION}
        result: dict[str, Any] = self._action_for(module, arguments | given).run(task_vars=task_vars)
        return result
