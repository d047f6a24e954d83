"""Reading what the playbooks' tasks have registered."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from ...module_utils._engine.base.errors import WRONG_OPTION
from ...module_utils._engine.base.text import as_json
from .._base.ansible_values import Variables, plain

_KNOWN_FAILURES = (
    (
        r"future feature annotations|requires (a minimum of )?Python|Python.*or newer|not subscriptable|SyntaxError",
        "its Python is too old. Install Python 3.9 or later and set ansible_python_interpreter",
    ),
    (
        r"python[\d.]*: (command )?not found|python[\d.]*: No such file|interpreter.*(was not found|not be found)",
        "Python was not found. Install Python 3.9 or later and set ansible_python_interpreter",
    ),
    (
        r"sudo|[Bb]ecome|privilege escalation",
        "sudo failed. Give the account sudo, pass --ask-become-pass, or log in as root with roost_become=false",
    ),
    (
        r"No space left|No usable temporary directory|Failed to create temporary directory|[Dd]isk quota",
        "Ansible could not write its temporary files. Free some space, or set ansible_remote_tmp",
    ),
)


class TaskResult:
    """One task's result on one host. A task that was skipped, or never reached, did not run."""

    def __init__(self, host_vars: Variables, name: str) -> None:
        registered = host_vars.get(name)
        self._raw: dict[str, Any] = {}
        if isinstance(registered, Mapping):
            self._raw = plain(registered)

    @property
    def ran(self) -> bool:
        if self.unreachable:
            return True
        return bool(self._raw) and not self._raw.get("skipped")

    @property
    def unreachable(self) -> bool:
        return bool(self._raw.get("unreachable"))

    @property
    def failed(self) -> bool:
        return self.unreachable or bool(self._raw.get("failed"))

    @property
    def succeeded(self) -> bool:
        return self.ran and not self.failed

    @property
    def has_wrong_option(self) -> bool:
        return self._raw.get("roost_error") == WRONG_OPTION

    @property
    def changed(self) -> bool:
        return bool(self._raw.get("changed"))

    @property
    def size(self) -> int:
        return len(self._raw.get("json", ""))

    def data(self) -> dict[str, Any]:
        """What the module returned. A large result travels as one JSON string."""
        if "json" not in self._raw:
            return self._raw
        data: dict[str, Any] = json.loads(self._raw["json"])
        return data

    @property
    def _output(self) -> str:
        words = []
        for name in ("msg", "module_stderr", "module_stdout"):
            words += str(self._raw.get(name) or "").split()
        return " ".join(words)

    @property
    def known_cause(self) -> str | None:
        """Why no module can run on a host that can be reached."""
        if "roost_error" in self._raw:
            return None
        output = self._output
        for pattern, cause in _KNOWN_FAILURES:
            if re.search(pattern, output):
                return cause
        return None

    @property
    def message(self) -> str:
        detail: str = as_json(self._output[:4096])[:600]
        if self.known_cause:
            return f"{self.known_cause} ({detail[:200]})"
        return detail
