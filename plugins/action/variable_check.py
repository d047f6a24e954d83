"""Stops a role at a variable or an exemption that is mistyped."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..module_utils._engine.errors import RoostError
from ..plugin_utils import _exemptions
from ..plugin_utils._controller import ControllerAction
from ..plugin_utils._results import Result
from ..plugin_utils._variables import check_names


class ActionModule(ControllerAction):
    SPEC = {"exemptions_in": {"type": "str"}, "folder": {"type": "path", "default": "roost-report"}}

    def act(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        if not options["exemptions_in"]:
            check_names(task_vars)
            return {}
        hosts = (task_vars["hostvars"][host] for host in task_vars["ansible_play_hosts_all"])
        audits = (Result(host, options["exemptions_in"]).data() for host in hosts)
        refusal = _exemptions.refusal(audits, Path(options["folder"]))
        if refusal:
            raise RoostError(refusal)
        return {}
