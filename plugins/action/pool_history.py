"""Asks the pool's schedds, and says which nodes explain has to ask."""

from __future__ import annotations

import json

from ..module_utils._engine.base import defaults
from ..module_utils._engine.base.durations import seconds
from ..module_utils._engine.base.errors import RoostError
from ..module_utils._engine.base.text import as_json
from ..module_utils._engine.explain.query import Query
from ..module_utils._engine.model.arguments import Arguments
from ..plugin_utils._actions.controller import ControllerAction
from ..plugin_utils._base.ansible_values import Variables, plain
from ..plugin_utils._options.declared import options_of
from ..plugin_utils._pool.names import hosts_named
from ..plugin_utils._pool.schedds import MOST_RUNS, PoolHistory, Question, ask_pool
from ..plugin_utils._report.story import gap_lines


def _hosts_with_runs(history: PoolHistory, hosts: list[str]) -> list[str]:
    found: set[str] = set()
    for node in {run["node"] for run in history["runs"]}:
        found.update(hosts_named(node, hosts))
    return sorted(found)


class ActionModule(ControllerAction):
    SPEC = {
        **options_of("pool_history"),
        "pool": {"type": "str"},
        "timeout": {"type": "raw", "default": defaults.EXPLAIN_TIMEOUT},
    }

    def act(self, options: Arguments, task_vars: Variables) -> dict[str, object]:
        if not options["pool"]:
            raise RoostError("roost_explain_owner and roost_explain_constraint need roost_pool")
        query = Query.parse(options["job"], options["since"], options["until"], options["timezone"]).with_window()
        question = Question(query, options["owner"], options["constraint"])
        history = ask_pool(options["pool"], question, seconds("timeout", options["timeout"]))
        answer: dict[str, object] = {"json": json.dumps(as_json(history, options["whole_commands"]))}
        # Where a run may be missing, any node could have had it.
        if 0 < len(history["runs"]) < MOST_RUNS and not gap_lines(history):
            answer["nodes"] = _hosts_with_runs(history, plain(task_vars["ansible_play_hosts_all"]))
        return answer
