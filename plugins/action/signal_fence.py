"""Hands the compiled fence to the module."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._actions.bpf_objects import encoded_fence
from ..plugin_utils._actions.node import NodeAction


class ActionModule(NodeAction):
    MODULE = "signal_fence"

    def prepare(self, arguments: dict[str, Any]) -> None:
        arguments["program"] = encoded_fence(arguments.get("object"))
