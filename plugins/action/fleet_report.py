"""Checks a playbook's options before any node is touched, and writes its report afterwards."""

from __future__ import annotations

import secrets
from pathlib import Path

from ansible.utils.display import Display

from ..module_utils._engine.base import defaults
from ..module_utils._engine.base.durations import seconds
from ..module_utils._engine.model.arguments import Arguments
from ..plugin_utils._actions import begin
from ..plugin_utils._actions.controller import ControllerAction
from ..plugin_utils._actions.display import show
from ..plugin_utils._actions.invocation import options_to_repeat
from ..plugin_utils._base.ansible_values import Variables, plain
from ..plugin_utils._history.prune import checked_age
from ..plugin_utils._model.playbooks import playbook_named
from ..plugin_utils._options.declared import options_of
from ..plugin_utils._options.scope import check_hosts, count_slices
from ..plugin_utils._publish.merge import merge_reports
from ..plugin_utils._publish.play import report_play
from ..plugin_utils._publish.request import HistoryOptions, Request
from ..plugin_utils._report.waivers import parse_waivers
from ..plugin_utils._terminal.lines import to_json


def _request(options: Arguments, task_vars: Variables, repeated_options: list[str]) -> Request:
    compare_with = None
    if options["compare_with"]:
        compare_with = Path(options["compare_with"])
    inventory = plain(task_vars.get("ansible_inventory_sources", []))
    return Request(
        options["playbook"],
        Path(options["folder"]).absolute(),
        bool(task_vars.get("ansible_check_mode")),
        parse_waivers(options["waivers"]),
        compare_with,
        history=HistoryOptions(checked_age(options["prune_older_than"]), options["csv_period"], inventory),
        repeated_options=repeated_options,
        is_verbose=Display().verbosity > 0,
    )


class ActionModule(ControllerAction):
    SPEC = {
        **options_of("fleet_report"),
        "playbook": {"type": "str", "required": True},
        "validate_only": {"type": "bool", "default": False},
        "show": {"type": "bool", "default": True},
        "wanted_hosts": {"type": "list", "elements": "str"},
        "timeout": {"type": "raw", "default": defaults.TIMEOUT},
    }

    def _begin(self, request: Request, options: Arguments, task_vars: Variables) -> dict[str, object]:
        playbook = playbook_named(options["playbook"])
        hosts = plain(task_vars["ansible_play_hosts_all"])
        begin.check_variables(playbook, task_vars, self._templar)
        check_hosts(hosts, options["wanted_hosts"])
        begin.check_folder(playbook, request, hosts)
        answer: dict[str, object] = {**begin.choose_parts(playbook, plain(self._task.tags), task_vars)}
        answer["slices"] = count_slices(playbook, options["slices"], task_vars)
        answer["play"] = secrets.token_hex(8)
        answer["user"] = begin.who_runs_it(task_vars)
        if options["reviewed_report"]:
            answer["reviewed"] = begin.reviewed_keys(Path(options["reviewed_report"]), hosts)
        return answer

    def act(self, options: Arguments, task_vars: Variables) -> dict[str, object]:
        request = _request(options, task_vars, options_to_repeat(self._loader))
        if options["validate_only"]:
            return self._begin(request, options, task_vars)
        if options["merge"] is not None or playbook_named(options["playbook"]).merges:
            tally, summary = merge_reports(request, options["merge"] or [])
        else:
            tally, summary = report_play(request, options["pool"], seconds("timeout", options["timeout"]), task_vars)
        counts = tally.as_data()
        answer: dict[str, object] = {
            "summary": counts,
            "reason_to_fail": tally.reason_to_fail(options["fail_on"]) or "",
        }
        if options["show"]:
            show(summary)
        else:
            answer["lines"] = to_json(summary)
            answer["ansible_stats"] = {"data": {"roost": counts}, "per_host": False, "aggregate": False}
        return answer
