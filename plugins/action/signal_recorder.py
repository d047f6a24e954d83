"""Hands the compiled recorder to the module."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._actions.bpf_objects import encoded_recorder
from ..plugin_utils._actions.node import NodeAction


class ActionModule(NodeAction):
    MODULE = "signal_recorder"

    def prepare(self, arguments: dict[str, Any]) -> None:
        arguments["program"] = encoded_recorder()
