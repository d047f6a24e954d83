"""Stops a role at a variable or an exemption that is mistyped."""

from __future__ import annotations

from pathlib import Path

from ansible.utils.display import Display

from ..module_utils._engine.base.errors import RoostError
from ..module_utils._engine.base.text import printable
from ..module_utils._engine.model.arguments import Arguments
from ..plugin_utils._actions.begin import check_variables
from ..plugin_utils._actions.controller import ControllerAction
from ..plugin_utils._base.ansible_values import Variables
from ..plugin_utils._model.exemptions import PoolExemptions
from ..plugin_utils._model.playbooks import HARDEN
from ..plugin_utils._model.registered import of_this_play
from ..plugin_utils._model.task_result import TaskResult
from ..plugin_utils._options.declared import options_of
from ..plugin_utils._report.earlier import exemptions_seen


def _check_exemptions(registered: str, folder: Path, task_vars: Variables) -> None:
    """Only those that are given, since this run may be the one that corrects those on the nodes."""
    pool = PoolExemptions()
    for host in task_vars["ansible_play_hosts_all"]:
        audit = TaskResult(of_this_play(task_vars["hostvars"][host]), registered).data()
        pool.add(host, [one for one in audit.get("exemptions", ()) if not one["stored"]])
    if pool.has_unmatched_accounts:
        pool.add_accounts_seen(exemptions_seen(folder))
    if pool.refusal():
        raise RoostError(pool.refusal())
    for idle in pool.idle():
        Display().warning(printable(idle))


class ActionModule(ControllerAction):
    SPEC = {**options_of("variable_check"), "exemptions_in": {"type": "str"}}

    def act(self, options: Arguments, task_vars: Variables) -> dict[str, object]:
        if options["exemptions_in"]:
            _check_exemptions(options["exemptions_in"], Path(options["folder"]), task_vars)
        else:
            check_variables(HARDEN, task_vars, self._templar)
        return {}
