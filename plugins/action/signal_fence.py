"""Hands the compiled fence to the module."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._actions.fence import encoded_program
from ..plugin_utils._actions.node import NodeAction


class ActionModule(NodeAction):
    MODULE = "signal_fence"

    def prepare(self, arguments: dict[str, Any]) -> None:
        arguments["program"] = encoded_program(arguments.get("object"))
