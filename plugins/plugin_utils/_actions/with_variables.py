"""The base of the actions that run the collection's modules with the arguments that the variables give them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ...module_utils._engine.base.errors import WRONG_OPTION, RoostError
from ...module_utils._engine.base.text import printable
from ...module_utils._engine.harden.roles.catalog import ROLES
from .._options.module_arguments import ModuleArguments


class VariablesAction(ActionBase):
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

    def call(self, module: str, given: Mapping[str, object], task_vars: dict[str, Any]) -> dict[str, Any]:
        """A failure is returned and not raised, so that the caller can add to it."""
        variables = ModuleArguments(task_vars, self._templar)
        try:
            if module in ROLES:
                variables.check_types(module)
            arguments = variables.of(module)
        except RoostError as error:
            return {"failed": True, "msg": printable(str(error)), "roost_error": WRONG_OPTION}
        try:
            result: dict[str, Any] = self._action_for(module, {**arguments, **given}).run(task_vars=task_vars)
        except AnsibleConnectionFailure as error:
            return {"unreachable": True, "msg": str(error)}
        except AnsibleError as error:
            return {"failed": True, "msg": str(error)}
        return result
