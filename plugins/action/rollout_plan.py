"""One pass of a rollout on the controller, which waits if no node can move."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

from ansible.utils.display import Display

from ..module_utils._engine.base.text import printable
from ..plugin_utils._actions.controller import ControllerAction
from ..plugin_utils._base.ansible_values import plain
from ..plugin_utils._rollout.limits import Limits, checked_options, limits_of
from ..plugin_utils._rollout.passes import Plan, Pool, next_pass
from ..plugin_utils._rollout.task_file import checked_task_file

_FLAGS = ("start", "restart", "reboot", "one_pass", "soak_required", "only_look")


class ActionModule(ControllerAction):
    SPEC = {
        **{name: {"type": "bool", "default": False} for name in _FLAGS},
        "max_closed": {"type": "raw", "default": "10%"},
        "max_closed_per_group": {"type": "dict", "default": {}},
        "canary": {"type": "int", "default": Limits.canary},
        "reboot_timeout": {"type": "raw", "default": 1800},
        "drain_timeout": {"type": "raw", "default": Limits.drain_timeout},
        "on_timeout": {"type": "str", "default": "leave", "choices": ["leave", "reopen"]},
        "poll": {"type": "raw", "default": 30},
        "soak_jobs": {"type": "int", "default": Limits.soak_jobs},
        "soak_timeout": {"type": "raw"},
        "task_file": {"type": "path"},
        "name": {"type": "raw"},
    }

    def act(self, options: Mapping[str, Any], task_vars: Mapping[str, Any]) -> dict[str, Any]:
        options, hosts = checked_options(options), plain(task_vars["ansible_play_hosts_all"])
        groups = plain(task_vars["groups"]) if options["max_closed_per_group"] else {}
        first: Plan = {"number": 0, "steps": {}, "history": {}, "finished": False}
        if options["start"]:
            limits_of(options, groups, set(hosts))
            return {**first, "task_file": checked_task_file(options["task_file"]) if options["task_file"] else ""}
        last = first if options["only_look"] else plain(task_vars["roost_rollout_plan"])
        pool = Pool(task_vars["hostvars"], hosts, set(hosts).difference(task_vars["ansible_play_hosts"]), groups)
        plan, lines, wait = next_pass(options, last, pool, self._task.check_mode)
        if lines:
            Display().display("\n".join(map(printable, lines)))
        time.sleep(wait)
        return dict(plan)
