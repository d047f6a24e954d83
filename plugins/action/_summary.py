"""Prints the summary that the report's task has made, and sets the playbook's exit status."""

from __future__ import annotations

from ..module_utils._engine.base.errors import RoostError
from ..module_utils._engine.model.arguments import Arguments
from ..plugin_utils._actions.controller import ControllerAction
from ..plugin_utils._actions.display import show
from ..plugin_utils._base.ansible_values import Variables, plain
from ..plugin_utils._terminal.lines import from_json


class ActionModule(ControllerAction):
    SPEC = {"reason_to_stop": {"type": "str", "default": ""}}

    def act(self, options: Arguments, task_vars: Variables) -> dict[str, object]:
        report = plain(task_vars["roost_report"])
        show(from_json(report["lines"]))
        reason = options["reason_to_stop"] or report["reason_to_fail"]
        if reason:
            raise RoostError(reason)
        return {}
