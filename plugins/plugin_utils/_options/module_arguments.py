"""Makes a module's arguments from the variables of its task."""

from __future__ import annotations

import contextlib

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.template import Templar

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.harden.roles.catalog import BY_NAME
from .._base.ansible_values import Variables
from .._model.playbooks import HARDEN, playbook_named
from .declared import VARIABLES, Variable, switch_of, variables_of
from .evaluation import evaluated

_MAY_REBOOT = "roost_rollout_may_reboot"


class ModuleArguments:
    def __init__(self, task_vars: Variables, templar: Templar) -> None:
        self._task_vars = task_vars
        self._templar = templar
        # A role in a site's own play takes the variables that it takes in harden.
        self._playbook = playbook_named(task_vars.get("roost_playbook", HARDEN.name))

    def _variables_of(self, module: str) -> list[Variable]:
        return [variable for variable in variables_of(module) if variable.is_used_by(self._playbook)]

    def _given(self, name: str) -> dict[str, object]:
        if self._playbook.changes_nodes:
            return evaluated([name], self._task_vars, self._templar)
        with contextlib.suppress(RoostError):  # A playbook that only reads goes on without it.
            return evaluated([name], self._task_vars, self._templar)
        return {}

    def _add(self, arguments: dict[str, object], option: str, variable: Variable, module: str) -> None:
        given = self._given(variable.name)
        declared = variable.option_of(module)
        if given:
            arguments[option] = given[variable.name]
        elif "default" in declared:
            arguments[option] = declared["default"]

    def _every_role(self) -> dict[str, object]:
        roles: dict[str, object] = {}
        for role in BY_NAME:
            arguments = self.of(role)
            self._add(arguments, "enabled", VARIABLES[switch_of(role)], role)
            roles[role] = arguments
        return roles

    def given_to(self, module: str) -> dict[str, object]:
        """By the variables' names, and without the defaults."""
        given: dict[str, object] = {}
        for variable in self._variables_of(module):
            given |= self._given(variable.name)
        return given

    def check_types(self, role: str) -> None:
        """The role's module would refuse the same, but could not name the variable."""
        given = self.given_to(role)
        errors = ArgumentSpecValidator({name: VARIABLES[name].option for name in given}).validate(given).error_messages
        if errors:
            raise RoostError(" ".join(errors))

    def of(self, module: str) -> dict[str, object]:
        arguments: dict[str, object] = {}
        for variable in self._variables_of(module):
            self._add(arguments, variable.passed_to[module], variable, module)
        if module == "harden_info":
            arguments["roles"] = self._every_role()
        if module == "watch":
            arguments["exemptions_checked"] = True  # The role or the playbook has, against the whole pool.
        if module == "cgroup_v2" and boolean(self._given(_MAY_REBOOT).get(_MAY_REBOOT), strict=False):
            arguments["edit_boot"] = True
        return arguments
