"""Saves one host's rendered HTCondor settings on the controller."""

from __future__ import annotations

from pathlib import Path
from urllib.parse import quote

from ..module_utils._engine.base.errors import RoostError
from ..module_utils._engine.harden.roles.catalog import BY_NAME
from ..module_utils._engine.model.arguments import Arguments
from ..module_utils._engine.system.files import Files
from ..plugin_utils._actions.controller import ControllerAction
from ..plugin_utils._base.ansible_values import Variables
from ..plugin_utils._options.declared import options_of
from ..plugin_utils._publish.rendered import BY_HOST


class ActionModule(ControllerAction):
    SPEC = {**options_of("save_rendered"), "files": {"type": "dict", "required": True}}

    def act(self, options: Arguments, task_vars: Variables) -> dict[str, object]:
        folder = Path(options["folder"]).absolute() / BY_HOST / quote(task_vars["inventory_hostname"], safe="")
        diffs = []
        for name, content in options["files"].items():
            if not any(name == role.traces.settings_file for role in BY_NAME.values()):
                raise RoostError(f"{name!r} is not a file that a role renders")
            path = folder / name
            before = None
            if path.exists():
                before = path.read_text(encoding="utf-8")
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
