"""Adds up what the repairs plan over the whole pool."""

from __future__ import annotations

from pathlib import Path

from ansible.utils.display import Display

from ..module_utils._engine.base.errors import check_at_least
from ..module_utils._engine.base.text import counted, printable
from ..module_utils._engine.model.arguments import Arguments
from ..plugin_utils._actions.controller import ControllerAction
from ..plugin_utils._base.ansible_values import Variables
from ..plugin_utils._model.exemptions import PoolExemptions
from ..plugin_utils._model.registered import of_this_play
from ..plugin_utils._model.task_result import TaskResult
from ..plugin_utils._options.declared import options_of
from ..plugin_utils._report.earlier import exemptions_seen
from ..plugin_utils._report.room import check_room


def _refusal_of_total(total: int, most: int, slices: int) -> str:
    """Empty if the total is within the limit."""
    share = most // slices
    if total <= share:
        return ""
    where = "the pool"
    limit = str(most)
    if slices > 1:
        where = "this slice"
        limit = f"{most}, or {share} for each slice"
    return (
        f"Nothing was repaired: {where} has orphans from {counted(total, 'job')}, and roost_repair_pool_max_jobs "
        f"is {limit}. Review the report, then raise it or use --limit."
    )


class ActionModule(ControllerAction):
    SPEC = {**options_of("repair_gate"), "slices": {"type": "int", "default": 1}}

    def act(self, options: Arguments, task_vars: Variables) -> dict[str, object]:
        check_at_least(0, max_jobs=options["max_jobs"])
        folder = Path(options["folder"]).absolute()
        hosts = task_vars["ansible_play_hosts_all"]
        exemptions = PoolExemptions()
        total = 0
        result_bytes = 0
        for host in hosts:
            host_vars = of_this_play(task_vars["hostvars"][host])
            plan = TaskResult(host_vars, "roost_orphan_plan")
            if plan.succeeded:
                planned = plan.data()
                total += len(planned["repairs"])
                exemptions.add(host, planned["exemptions"])
                result_bytes += plan.size + TaskResult(host_vars, "roost_first_audit_result").size
        if exemptions.has_unmatched_accounts:
            exemptions.add_accounts_seen(exemptions_seen(folder))
        if not self._task.check_mode:
            check_room(folder, len(hosts), result_bytes)
        for idle in exemptions.idle():
            Display().warning(printable(idle))
        refusal = exemptions.refusal() or _refusal_of_total(total, options["max_jobs"], options["slices"])
        return {"jobs": total, "refusal": refusal}
