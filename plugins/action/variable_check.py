"""Stops a role at a variable or an exemption that is mistyped."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ..module_utils._engine.base.errors import RoostError
from ..module_utils._engine.base.stored import REPORT_FOLDER
from ..module_utils._engine.base.text import printable
from ..plugin_utils._actions.controller import ControllerAction
from ..plugin_utils._model.exemptions import PoolExemptions
from ..plugin_utils._model.task_result import TaskResult
from ..plugin_utils._options.names import check_names, unread_in_words, variables_by_host
from ..plugin_utils._options.values import check_values
from ..plugin_utils._report.earlier import exemptions_seen


def _check_exemptions(registered: str, folder: Path, task_vars: dict[str, Any]) -> list[str]:
    """Only those that are given, since this run may be the one that corrects those on the nodes."""
    pool = PoolExemptions(exemptions_seen(folder))
    for host in task_vars["ansible_play_hosts_all"]:
        audit = TaskResult(task_vars["hostvars"][host], registered).data()
        pool.add(host, [one for one in audit.get("exemptions", ()) if not one["stored"]])
    if pool.refusal():
        raise RoostError(pool.refusal())
    return pool.idle()


class ActionModule(ControllerAction):
    SPEC = {"exemptions_in": {"type": "str"}, "folder": {"type": "path", "default": REPORT_FOLDER}}

    def _check_variables(self, task_vars: dict[str, Any]) -> list[str]:
        by_host = variables_by_host(task_vars)
        unread = check_names([task_vars, *by_host.values()])
        check_values("harden", task_vars, by_host, self._templar)
        return [unread_in_words(unread)] if unread else []

    def act(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        if options["exemptions_in"]:
            warnings = _check_exemptions(options["exemptions_in"], Path(options["folder"]), task_vars)
        else:
            warnings = self._check_variables(task_vars)
        for warning in warnings:
            Display().warning(printable(warning))
        return {}
