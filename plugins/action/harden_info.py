"""Hands the compiled fence to the module, if that role is on."""

from __future__ import annotations

import contextlib
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils._engine.base.errors import RoostError
from ..plugin_utils._actions.fence import encoded_program
from ..plugin_utils._actions.node import NodeAction


class ActionModule(NodeAction):
    MODULE = "harden_info"

    def prepare(self, arguments: dict[str, Any]) -> None:
        fence = arguments.get("roles", {}).get("signal_fence", {})
        if boolean(fence.get("enabled"), strict=False):
            with contextlib.suppress(RoostError):  # With no program the role has work, and says what is wrong.
                fence["program"] = encoded_program(fence.get("object"))
