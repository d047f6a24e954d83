"""Carries out one host's errands in a rollout, for as long as the playbook has nothing else to do."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase

from ..module_utils._engine.base.errors import RoostError
from ..module_utils._engine.base.text import printable
from ..module_utils._engine.harden.roles.catalog import ROLES
from ..plugin_utils._base.ansible_values import Variables, plain
from ..plugin_utils._model.registered import of_this_play
from ..plugin_utils._model.task_result import TaskResult
from ..plugin_utils._options.declared import VARIABLES, switch_of, variables_of
from ..plugin_utils._options.evaluation import evaluated
from ..plugin_utils._rollout import registered
from ..plugin_utils._rollout.desk import Desk
from ..plugin_utils._rollout.errands import Host
from ..plugin_utils._rollout.terminal import show

_MODULE = "_rollout_step"


def _shaping_variables() -> set[str]:
    """Those that say what a rollout does to a node."""
    names = {switch_of(role) for role in ROLES}
    for module in (*ROLES, _MODULE):
        names.update(variable.name for variable in variables_of(module))
    return names


class ActionModule(ActionBase):
    _supports_check_mode = True

    def _execute(self, arguments: Mapping[str, object], task_vars: Variables) -> Mapping[str, object]:
        try:
            result: Mapping[str, object] = self._execute_module(
                f"roost.htcondor.{_MODULE}", {**plain(self._task.args), **arguments}, task_vars=task_vars
            )
            self._remove_tmp_path(self._connection._shell.tmpdir)
        except AnsibleConnectionFailure as error:
            return {"unreachable": True, "msg": str(error)}
        except AnsibleError as error:
            return {"failed": True, "msg": str(error)}
        finally:
            self._connection._shell.tmpdir = None  # The node may have lost that folder by the next call.
        return result

    def _call(self, task_vars: Variables, arguments: Mapping[str, object]) -> TaskResult:
        return TaskResult({"result": self._execute(arguments, task_vars)}, "result")

    def _host(self, task_vars: Variables) -> Host:
        values = {}
        if "roost_look" in task_vars:
            values = evaluated(_shaping_variables(), task_vars, self._templar)
        names = [name for name, value in values.items() if value != VARIABLES[name].option.get("default")]
        results = of_this_play(task_vars)
        return Host(
            partial(self._call, task_vars),
            registered.first_look(results, names),
            registered.outcomes(results),
            render_only=boolean(values.get("roost_render_only", False)),
        )

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        task_vars = task_vars or {}
        folder = task_vars.get("roost_rollout_plan", {}).get("desk")
        if not folder:
            return {"failed": True, "msg": "Only the playbook roost.htcondor.rollout can take a node through a step."}
        desk = Desk(Path(folder), show)
        try:
            replies = desk.attend(plain(task_vars["inventory_hostname"]), self._host(task_vars))
        except (RoostError, OSError) as error:
            return {**result, "failed": True, "msg": printable(str(error))}
        result["changed"] = any(reply.changes for reply in replies)
        if replies and replies[-1].followup:
            result["followup"] = replies[-1].followup
            result["may_reboot"] = replies[-1].may_reboot
        return result
