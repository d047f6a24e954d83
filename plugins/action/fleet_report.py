"""Checks the report's options before any node is touched, and writes the report afterwards."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ..module_utils._engine.base.errors import RoostError
from ..module_utils._engine.base.stored import REPORT_FOLDER
from ..module_utils._engine.base.text import printable
from ..plugin_utils._controller import ControllerAction, plain
from ..plugin_utils._report.earlier import read_report, refuse_newer
from ..plugin_utils._report.hosts import host_part
from ..plugin_utils._report.tally import FAIL_ON
from ..plugin_utils._report.waivers import parse_waivers
from ..plugin_utils._report.write import Request, write_report
from ..plugin_utils._variables import check_names


def _check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise RoostError(f"roost_report_dir: {nearest} is not a folder that can be written to")


def _check_names(playbook: str, task_vars: dict[str, Any]) -> None:
    try:
        check_names(task_vars)
    except RoostError as error:
        if playbook not in ("audit", "explain"):
            raise
        Display().warning(printable(str(error)))


class ActionModule(ControllerAction):
    SPEC = {
        "playbook": {"type": "str", "required": True},
        "validate_only": {"type": "bool", "default": False},
        "folder": {"type": "path", "default": REPORT_FOLDER},
        "fail_on": {"type": "str", "default": "never", "choices": list(FAIL_ON)},
        "waivers": {"type": "list", "elements": "raw", "default": []},
        "compare_with": {"type": "path"},
        "reviewed_report": {"type": "path"},
    }

    def act(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        request = Request(
            options["playbook"],
            Path(options["folder"]).absolute(),
            bool(task_vars.get("ansible_check_mode")),
            parse_waivers(options["waivers"]),
            Path(options["compare_with"]) if options["compare_with"] else None,
        )
        names = plain(task_vars["ansible_play_hosts_all"])
        if options["validate_only"]:
            _check_names(request.playbook, task_vars)
            _check_writable(request.folder)
            refuse_newer(request.folder / "report.json")
            if request.compare_with:
                read_report(request.compare_with)
            if not options["reviewed_report"]:
                return {}
            reviewed = read_report(Path(options["reviewed_report"])).hosts
            return {"reviewed": {name: list(reviewed[name].findings) if name in reviewed else [] for name in names}}

        rollout = (
            plain(task_vars.get("roost_rollout_plan", {})).get("history", {}) if request.playbook == "rollout" else {}
        )
        hosts = ((name, host_part(request.playbook, task_vars["hostvars"][name], rollout.get(name))) for name in names)
        tally, summary = write_report(request, hosts)
        Display().display(f"\n{summary}\n")
        return {"summary": tally.as_data(), "reason_to_fail": tally.reason_to_fail(options["fail_on"]) or ""}
