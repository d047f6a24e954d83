"""Runs the module only for a host whose variables can all be evaluated."""

from __future__ import annotations

from ..plugin_utils._actions.node import NodeAction


class ActionModule(NodeAction):
    MODULE = "repair_info"
