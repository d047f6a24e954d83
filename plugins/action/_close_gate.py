"""Stops the playbook close where a forgotten --limit would close the pool."""

from __future__ import annotations

from ..module_utils._engine.base.errors import RoostError
from ..module_utils._engine.model.arguments import Arguments
from ..plugin_utils._actions.controller import ControllerAction
from ..plugin_utils._base.ansible_values import Variables, plain
from ..plugin_utils._model.task_result import TaskResult
from ..plugin_utils._options.declared import options_of
from ..plugin_utils._rollout.bounds import THE_POOL, bounds_of, group_patterns, refusal_to_close


def _is_no_execute_node(task_vars: Variables, host: str) -> bool:
    audit = TaskResult(task_vars["hostvars"][host], "roost_first_audit_result")
    return bool(audit.data().get("status") == "skipped")


class ActionModule(ControllerAction):
    SPEC = {**options_of("_close_gate"), "pool": {"type": "list", "elements": "str", "required": True}}

    def act(self, options: Arguments, task_vars: Variables) -> dict[str, object]:
        hosts, groups = set(plain(task_vars["ansible_play_hosts_all"])), plain(task_vars["groups"])
        others = {host for host in hosts if _is_no_execute_node(task_vars, host)}
        patterns = {THE_POOL: str(options["max_closed"]), **group_patterns(options["max_closed_per_group"], groups)}
        bounds = bounds_of(patterns, groups, hosts.union(options["pool"]) - others)
        refusal = refusal_to_close(hosts - others, bounds)
        if refusal:
            raise RoostError(refusal)
        return {"nodes": len(hosts - others)}
