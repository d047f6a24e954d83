"""Hands the compiled BPF programs to the module, for the roles that are on."""

from __future__ import annotations

import contextlib
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils._engine.base.errors import RoostError
from ..plugin_utils._actions.bpf_objects import encoded_fence, encoded_recorder
from ..plugin_utils._actions.node import NodeAction


class ActionModule(NodeAction):
    MODULE = "harden_info"

    def prepare(self, arguments: dict[str, Any]) -> None:
        fence = arguments.get("roles", {}).get("signal_fence", {})
        if boolean(fence.get("enabled"), strict=False):
            with contextlib.suppress(RoostError):  # With no program the role has work, and says what is wrong.
                fence["program"] = encoded_fence(fence.get("object"))
        recorder = arguments.get("roles", {}).get("signal_recorder", {})
        if boolean(recorder.get("enabled"), strict=False):
            recorder["program"] = encoded_recorder()
