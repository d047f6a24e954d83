"""The base of the actions that run on the controller alone."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.plugins.action import ActionBase

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.text import printable
from ...module_utils._engine.model.arguments import Arguments, Option
from .._base.ansible_values import Variables, plain


class ControllerAction(ActionBase):
    TRANSFERS_FILES = False
    _requires_connection = False
    _supports_check_mode = True
    SPEC: Mapping[str, Option] = {}

    def act(self, options: Arguments, task_vars: Variables) -> Mapping[str, object]:
        raise NotImplementedError

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        _, options = self.validate_argument_spec(dict(self.SPEC))
        try:
            return {**result, "changed": False, **self.act(plain(options), task_vars or {})}
        except RoostError as error:
            return {**result, "failed": True, "msg": printable(str(error))}
        except OSError as error:
            return {**result, "failed": True, "msg": printable(f"{error.filename}: {error.strerror}")}
