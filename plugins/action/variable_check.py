"""Stops a role at a variable or an exemption that is mistyped."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..module_utils._engine.base.errors import RoostError
from ..module_utils._engine.base.stored import REPORT_FOLDER
from ..plugin_utils import _exemptions
from ..plugin_utils._controller import ControllerAction
from ..plugin_utils._results import TaskResult
from ..plugin_utils._variables import check_names, check_values


class ActionModule(ControllerAction):
    SPEC = {"exemptions_in": {"type": "str"}, "folder": {"type": "path", "default": REPORT_FOLDER}}

    def act(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        if not options["exemptions_in"]:
            check_names(task_vars)
            check_values(task_vars, self._templar.template)
            return {}
        hosts = (task_vars["hostvars"][host] for host in task_vars["ansible_play_hosts_all"])
        audits = (TaskResult(host, options["exemptions_in"]).data() for host in hosts)
        refusal = _exemptions.refusal(audits, Path(options["folder"]))
        if refusal:
            raise RoostError(refusal)
        return {}
