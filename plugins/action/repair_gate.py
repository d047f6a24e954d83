"""Adds up what the repairs plan over the whole pool."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..module_utils._engine.base.errors import RoostError
from ..module_utils._engine.base.stored import REPORT_FOLDER
from ..module_utils._engine.base.text import counted
from ..plugin_utils import _exemptions
from ..plugin_utils._controller import ControllerAction
from ..plugin_utils._results import TaskResult


class ActionModule(ControllerAction):
    SPEC = {
        "max_jobs": {"type": "int", "default": 500},
        "folder": {"type": "path", "default": REPORT_FOLDER},
        "slices": {"type": "int", "default": 1},
    }

    def act(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        if options["max_jobs"] < 0:
            raise RoostError(f"roost_repair_pool_max_jobs must be 0 or more, not {options['max_jobs']}")
        plans = (
            TaskResult(task_vars["hostvars"][host], "roost_orphan_plan") for host in task_vars["ansible_play_hosts_all"]
        )
        planned = [plan.data() for plan in plans if plan.succeeded]
        total = sum(len(plan["repairs"]) for plan in planned)
        mistyped = _exemptions.refusal(planned, Path(options["folder"]))
        most, slices = options["max_jobs"], options["slices"]
        where, share = ("this slice", f", or {most // slices} for each slice") if slices > 1 else ("the pool", "")
        refusal = (
            f"Nothing was repaired: {where} has orphans from {counted(total, 'job')}, and roost_repair_pool_max_jobs "
            f"is {most}{share}. Review the report, then raise it or use --limit."
        )
        return {"jobs": total, "refusal": mistyped or (refusal if total > most // slices else "")}
