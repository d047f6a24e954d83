"""Adds up what the repairs plan over the whole pool."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ..module_utils._engine.base.errors import check_at_least
from ..module_utils._engine.base.stored import REPORT_FOLDER
from ..module_utils._engine.base.text import counted, printable
from ..plugin_utils._actions.controller import ControllerAction
from ..plugin_utils._model.exemptions import PoolExemptions
from ..plugin_utils._model.task_result import TaskResult
from ..plugin_utils._report.earlier import exemptions_seen
from ..plugin_utils._report.room import check_room


class ActionModule(ControllerAction):
    SPEC = {
        "max_jobs": {"type": "int", "default": 500},
        "folder": {"type": "path", "default": REPORT_FOLDER},
        "slices": {"type": "int", "default": 1},
    }

    def act(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        check_at_least(0, max_jobs=options["max_jobs"])
        folder, hosts = Path(options["folder"]).absolute(), task_vars["ansible_play_hosts_all"]
        exemptions = PoolExemptions(exemptions_seen(folder))
        total = result_bytes = 0
        for host in hosts:
            host_vars = task_vars["hostvars"][host]
            plan = TaskResult(host_vars, "roost_orphan_plan")
            if plan.succeeded:
                planned = plan.data()
                total += len(planned["repairs"])
                exemptions.add(host, planned["exemptions"])
                result_bytes += plan.size + TaskResult(host_vars, "roost_audit_result").size
        if not self._task.check_mode:
            check_room(folder, len(hosts), result_bytes)
        for idle in exemptions.idle():
            Display().warning(printable(idle))
        most, slices = options["max_jobs"], options["slices"]
        where, share = ("this slice", f", or {most // slices} for each slice") if slices > 1 else ("the pool", "")
        refusal = (
            f"Nothing was repaired: {where} has orphans from {counted(total, 'job')}, and roost_repair_pool_max_jobs "
            f"is {most}{share}. Review the report, then raise it or use --limit."
        )
        return {"jobs": total, "refusal": exemptions.refusal() or (refusal if total > most // slices else "")}
