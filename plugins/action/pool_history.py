"""Asks the pool's schedds, and says which nodes explain has to ask."""

from __future__ import annotations

import json
from typing import Any

from ..module_utils._engine.base import defaults
from ..module_utils._engine.base.durations import seconds
from ..module_utils._engine.base.errors import RoostError
from ..module_utils._engine.base.text import as_json
from ..module_utils._engine.explain.query import Query
from ..plugin_utils._actions.controller import ControllerAction
from ..plugin_utils._base.ansible_values import plain
from ..plugin_utils._pool.names import hosts_named
from ..plugin_utils._pool.schedds import MOST_RUNS, Question, ask_pool
from ..plugin_utils._report.story import gap_lines


class ActionModule(ControllerAction):
    SPEC = {
        "job": {"type": "raw"},
        **{name: {"type": "str"} for name in ("pool", "since", "until", "timezone", "owner", "constraint")},
        "timeout": {"type": "raw", "default": defaults.EXPLAIN_TIMEOUT},
        "whole_commands": {"type": "bool", "default": False},
    }

    def act(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        if not options["pool"]:
            raise RoostError("roost_explain_owner and roost_explain_constraint need roost_pool")
        query = Query.parse(options["job"], options["since"], options["until"], options["timezone"]).with_window()
        question = Question(query, options["owner"], options["constraint"])
        history = ask_pool(options["pool"], question, seconds("timeout", options["timeout"]))
        hosts, nodes = plain(task_vars["ansible_play_hosts_all"]), {run["node"] for run in history["runs"]}
        # Where a run may be missing, any node could have had it.
        is_whole = 0 < len(history["runs"]) < MOST_RUNS and not gap_lines(history)
        answer = {"json": json.dumps(as_json(history, options["whole_commands"]))}
        return (
            {**answer, "nodes": sorted({h for node in nodes for h in hosts_named(node, hosts)})} if is_whole else answer
        )
