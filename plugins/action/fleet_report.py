"""Checks the report's options before any node is touched, and writes the report afterwards."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ..module_utils._engine.base import defaults
from ..module_utils._engine.base.durations import seconds
from ..module_utils._engine.base.errors import RoostError
from ..module_utils._engine.base.stored import REPORT_FOLDER
from ..module_utils._engine.base.text import printable
from ..plugin_utils._actions.controller import ControllerAction
from ..plugin_utils._base.ansible_values import plain
from ..plugin_utils._history.prune import checked_age
from ..plugin_utils._history.spreadsheets import PERIODS
from ..plugin_utils._options import scope as _scope
from ..plugin_utils._options.names import check_names, unread_in_words, variables_by_host
from ..plugin_utils._options.values import check_values
from ..plugin_utils._publish.merge import merge_reports
from ..plugin_utils._publish.play import report_play
from ..plugin_utils._publish.update import HistoryOptions
from ..plugin_utils._publish.write import Request, refuse_newer
from ..plugin_utils._report.earlier import read_report
from ..plugin_utils._report.room import check_room
from ..plugin_utils._report.tally import FAIL_ON
from ..plugin_utils._report.waivers import parse_waivers


def _check_variables(playbook: str, task_vars: dict[str, Any], templar: Any) -> None:
    by_host = variables_by_host(task_vars)
    try:
        unread = check_names([task_vars, *by_host.values()])
        if unread:
            Display().warning(printable(unread_in_words(unread)))
    except RoostError as error:
        if playbook in ("audit", "explain", "progress"):
            Display().warning(printable(str(error)))
        else:
            raise
    check_values(playbook, task_vars, by_host, templar)


class ActionModule(ControllerAction):
    SPEC = {
        "playbook": {"type": "str", "required": True},
        "validate_only": {"type": "bool", "default": False},
        "folder": {"type": "path", "default": REPORT_FOLDER},
        "fail_on": {"type": "str", "default": "never", "choices": list(FAIL_ON)},
        "waivers": {"type": "list", "elements": "raw", "default": []},
        "compare_with": {"type": "path"},
        "reviewed_report": {"type": "path"},
        "wanted_hosts": {"type": "list", "elements": "str"},
        "slices": {"type": "int"},
        "pool": {"type": "str"},
        "timeout": {"type": "raw", "default": defaults.TIMEOUT},
        "prune_older_than": {"type": "raw"},
        "csv_period": {"type": "str", "default": HistoryOptions().csv_period, "choices": list(PERIODS)},
        "merge": {"type": "list", "elements": "path"},
    }

    def _begin(self, request: Request, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        names, playbook = plain(task_vars["ansible_play_hosts_all"]), request.playbook
        _check_variables(playbook, task_vars, self._templar)
        _scope.check_hosts(names, options["wanted_hosts"])
        acts = playbook in _scope.PARTS and not request.check_mode
        check_room(request.folder, len(names) if acts else 0)
        refuse_newer(request.folder)
        if request.compare_with:
            read_report(request.compare_with)
        tags = (self._task.tags, task_vars["ansible_run_tags"], task_vars["ansible_skip_tags"])
        _scope.check_skipped(playbook, plain(task_vars["ansible_skip_tags"]))
        chosen = _scope.chosen_parts(playbook, *map(plain, tags))
        if playbook in _scope.PARTS and not chosen:
            Display().warning(f"The tags choose no part of {playbook}. It has {', '.join(_scope.PARTS[playbook])}.")
        answer = {
            "chosen": chosen,
            "named": [part for part in chosen if part in task_vars["ansible_run_tags"]],
            "slices": _scope.count_slices(playbook, options["slices"], task_vars),
        }
        if not options["reviewed_report"]:
            return answer
        reviewed = read_report(Path(options["reviewed_report"])).hosts
        return {**answer, "reviewed": {one: list(reviewed[one].findings) if one in reviewed else [] for one in names}}

    def act(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        request = Request(
            options["playbook"],
            Path(options["folder"]).absolute(),
            bool(task_vars.get("ansible_check_mode")),
            parse_waivers(options["waivers"]),
            Path(options["compare_with"]) if options["compare_with"] else None,
            history=HistoryOptions(
                checked_age(options["prune_older_than"]),
                options["csv_period"],
                plain(task_vars.get("ansible_inventory_sources", [])),
            ),
        )
        if options["validate_only"]:
            return self._begin(request, options, task_vars)
        if options["merge"] is None:
            tally, summary = report_play(request, options["pool"], seconds("timeout", options["timeout"]), task_vars)
        else:
            tally, summary = merge_reports(request, options["merge"])
        Display().display(f"\n{summary}\n")
        return {"summary": tally.as_data(), "reason_to_fail": tally.reason_to_fail(options["fail_on"]) or ""}
