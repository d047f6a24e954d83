"""Saves one host's rendered HTCondor settings on the controller."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..module_utils._engine.base.errors import RoostError
from ..module_utils._engine.base.stored import REPORT_FOLDER
from ..module_utils._engine.model.condor_files import PID_NAMESPACES_FILE, SETTINGS_FILE, WATCH_FILE
from ..module_utils._engine.system.files import Files
from ..plugin_utils._actions.controller import ControllerAction
from ..plugin_utils._publish.rendered import BY_HOST


class ActionModule(ControllerAction):
    SPEC = {"files": {"type": "dict", "required": True}, "folder": {"type": "path", "default": REPORT_FOLDER}}

    def act(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        folder = Path(options["folder"]).absolute() / BY_HOST / quote(task_vars["inventory_hostname"], safe="")
        diffs = []
        for name, content in options["files"].items():
            if name not in (SETTINGS_FILE, PID_NAMESPACES_FILE, WATCH_FILE):
                raise RoostError(f"{name!r} is not a file that a role renders")
            path = folder / name
            before = path.read_text(encoding="utf-8") if path.exists() else None
            if before == content:
                continue
            diffs.append(
                {"before_header": str(path), "after_header": str(path), "before": before or "", "after": content or ""}
            )
            if self._task.check_mode:
                continue
            if content is None:
                path.unlink()
            else:
                folder.mkdir(parents=True, exist_ok=True)
                Files().write(str(path), content)
        return {"changed": bool(diffs), "diff": diffs, "folder": str(folder)}
