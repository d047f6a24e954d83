"""Begins a run of the rollout, and plans on the controller between the hosts' tasks."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from ansible import constants
from ansible.module_utils.common.validation import check_type_list, check_type_path

from ..module_utils._engine.model.arguments import Arguments, flag
from ..plugin_utils._actions.controller import ControllerAction
from ..plugin_utils._base.ansible_values import Variables, plain
from ..plugin_utils._model.task_result import TaskResult
from ..plugin_utils._options.declared import options_of, variables_of
from ..plugin_utils._options.evaluation import evaluated
from ..plugin_utils._options.module_arguments import ModuleArguments
from ..plugin_utils._report.lost import retired
from ..plugin_utils._report.waivers import parse_waivers
from ..plugin_utils._rollout.claimants import new_claimant
from ..plugin_utils._rollout.desk import Desk
from ..plugin_utils._rollout.knowledge import Inventory
from ..plugin_utils._rollout.options import Mode, Request, checked_options
from ..plugin_utils._rollout.passes import Rollout
from ..plugin_utils._rollout.record import nodes_under_way
from ..plugin_utils._rollout.terminal import show

_MODULE = "_rollout_plan"
_FIRST_BATCH = 3
_LARGEST_BATCH = 25
_MOST_ROUNDS = 1000
"""Each batch of rounds is one more level of includes, and Python's stack is finite."""


def _why_silent(task_vars: Variables, host: str) -> str:
    return TaskResult(task_vars["hostvars"][host], "roost_rollout_step").message or "its task did not run"


def _answer(desk: Desk, rollout: Rollout, rounds: int, task_vars: Variables) -> dict[str, object]:
    if rollout.ending:
        return {"finished": True, **rollout.ending._asdict()}
    options = rollout.request.options
    return {
        "finished": False,
        "desk": str(desk.folder),
        "hosts": desk.hand_out(rollout, int(task_vars["ansible_forks"])),
        "rounds": rounds,
        "batch": min(_FIRST_BATCH + rounds, _LARGEST_BATCH),
        "task_file": options.task_file,
        "reboot_timeout": round(options.reboot_timeout),
    }


class ActionModule(ControllerAction):
    SPEC = {"start": flag(False), "only_look": flag(False), **options_of(_MODULE)}

    def _mode(self, only_looks: bool) -> Mode:
        if only_looks:
            return "only look"
        if self._task.check_mode:
            return "predict"
        return "roll out"

    def _given(self, task_vars: Variables) -> list[str]:
        options = {variable.name: variable.passed_to[_MODULE] for variable in variables_of(_MODULE)}
        return [options[name] for name in evaluated(options, task_vars, self._templar)]

    def _start(self, arguments: Arguments, task_vars: Variables) -> Rollout:
        of_report = ModuleArguments(task_vars, self._templar).of("fleet_report")
        folder = Path(check_type_path(of_report["folder"])).absolute()
        waivers = parse_waivers(check_type_list(of_report["waivers"]))
        options = checked_options({name: arguments[name] for name in options_of(_MODULE)})
        given = [] if arguments["only_look"] else self._given(task_vars)
        roles = plain(task_vars["roost_options"]["chosen"])
        request = Request(options, given, roles, folder, self._mode(arguments["only_look"]))
        hosts, groups = plain(task_vars["ansible_play_hosts_all"]), plain(task_vars["groups"])
        inventory = Inventory(hosts, groups, retired(nodes_under_way(folder), waivers))
        return Rollout(request, inventory, new_claimant(os.getppid()))  # Each task runs in a fork of the playbook.

    def act(self, options: Arguments, task_vars: Variables) -> Mapping[str, object]:
        if options["start"]:
            rollout = self._start(options, task_vars)
            return _answer(Desk.create(constants.DEFAULT_LOCAL_TMP, show), rollout, 0, task_vars)
        last = plain(task_vars["roost_rollout_plan"])
        desk = Desk(Path(last["desk"]), show)
        rollout = desk.rollout()
        if last["rounds"] >= _MOST_ROUNDS:
            rollout.stop("The rollout has gone on for as long as one run of Ansible can. Run it again.")
        dropped = set(plain(task_vars["ansible_play_hosts_all"])).difference(plain(task_vars["ansible_play_hosts"]))
        desk.collect(rollout, dropped, partial(_why_silent, task_vars))
        return _answer(desk, rollout, last["rounds"] + 1, task_vars)
