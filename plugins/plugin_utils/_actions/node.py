"""The base of the actions that prepare something on the controller, and then run the module of their name."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ...module_utils._engine.base.errors import WRONG_OPTION, RoostError
from ...module_utils._engine.base.text import printable
from .._base.ansible_values import plain
from .._options.declared import VARIABLES
from .._options.evaluation import evaluated


class NodeAction(ActionBase):
    MODULE = ""

    def prepare(self, arguments: dict[str, Any]) -> None:
        """Add to the module's arguments."""

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        arguments = plain(self._task.args)
        try:
            evaluated(VARIABLES, task_vars or {}, self._templar)
            self.prepare(arguments)
        except RoostError as error:
            return {**result, "failed": True, "msg": printable(str(error)), "roost_error": WRONG_OPTION}
        try:
            return {**result, **self._execute_module(f"roost.htcondor.{self.MODULE}", arguments, task_vars=task_vars)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
