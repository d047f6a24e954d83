"""Checks the report's options before any node is touched, and writes the report afterwards."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ..module_utils._engine.base import defaults
from ..module_utils._engine.base.durations import seconds
from ..module_utils._engine.base.errors import RoostError
from ..module_utils._engine.base.stored import REPORT_FOLDER
from ..module_utils._engine.base.text import printable
from ..plugin_utils import _scope
from ..plugin_utils._controller import ControllerAction, plain
from ..plugin_utils._history.prune import checked_age
from ..plugin_utils._history.spreadsheets import PERIODS
from ..plugin_utils._history.update import HistoryOptions
from ..plugin_utils._rendered import write_sets
from ..plugin_utils._report.collector import both_lists
from ..plugin_utils._report.earlier import read_report
from ..plugin_utils._report.hosts import has_the_job, host_part, ran_elsewhere
from ..plugin_utils._report.merge import merge_reports
from ..plugin_utils._report.parts import HostPart
from ..plugin_utils._report.room import check_room
from ..plugin_utils._report.tally import FAIL_ON
from ..plugin_utils._report.waivers import parse_waivers
from ..plugin_utils._report.write import Request, refuse_newer, write_report
from ..plugin_utils._values import check_values
from ..plugin_utils._variables import check_names, unread_in_words, variables_by_host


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


def _hosts_of_play(playbook: str, task_vars: dict[str, Any]) -> Iterator[tuple[str, HostPart]]:
    rollout = plain(task_vars.get("roost_rollout_plan", {})).get("history", {}) if playbook == "rollout" else {}
    names, host_vars = plain(task_vars["ansible_play_hosts_all"]), task_vars["hostvars"]
    is_found = playbook == "explain" and any(has_the_job(host_part(playbook, host_vars[name])) for name in names)
    for name in names:
        part = host_part(playbook, host_vars[name], rollout.get(name))
        yield name, ran_elsewhere(part) if is_found else part


def _with_pool(request: Request, pool: str | None, timeout: float, task_vars: dict[str, Any]) -> Request:
    asked = task_vars.get("roost_pool_history", {}).get("json") if request.playbook == "explain" else None
    plan = task_vars.get("roost_rollout_plan", {}) if request.playbook in ("rollout", "progress") else {}
    schedds, progress = json.loads(asked) if asked else None, plain(plan.get("progress"))
    return replace(request, lists=both_lists(pool, timeout, task_vars), schedds=schedds, progress=progress)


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
            request = _with_pool(request, options["pool"], seconds("timeout", options["timeout"]), task_vars)
            tally, summary = write_report(request, _hosts_of_play(request.playbook, task_vars))
        else:
            tally, summary = merge_reports(request, options["merge"])
        if request.playbook in ("harden", "rollout") and not request.check_mode:
            summary = "\n".join([summary, *write_sets(request.folder)])
        Display().display(f"\n{summary}\n")
        return {"summary": tally.as_data(), "reason_to_fail": tally.reason_to_fail(options["fail_on"]) or ""}
