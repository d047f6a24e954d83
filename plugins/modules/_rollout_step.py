#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: _rollout_step
short_description: Take one node one step through a rollout, or say where it stands
version_added: 0.3.0
description:
  - The action plugin of the same name gives it a question or an order, as M(roost.htcondor._rollout_plan) has planned.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.role
  - roost.htcondor._common.defer_reload
  - roost.htcondor._common.site_commands
  - roost.htcondor._common.plumbing
options:
  question:
    description: The run that asks where the node stands, and that claims it.
    type: dict
    default: {}
  order:
    description: The step, with the phase and the attempt that the controller saw.
    type: dict
  reason:
    description: What went wrong in the roles or the site's tasks, or the node at which the rollout has stopped.
    type: str
    default: ""
"""

EXAMPLES = r"""
- name: Take the steps
  roost.htcondor._rollout_step:
  register: roost_rollout_step
"""

RETURN = r"""
followup:
  description: What the playbook has to run now, V(roles), V(tasks) or V(reboot).
  returned: if there is something
  type: str
may_reboot:
  description: The node's rollout may reboot it.
  returned: with RV(followup)
  type: bool
"""

from ..module_utils import _adapter, _roles
from ..module_utils._engine.model import arguments
from ..module_utils._engine.rollout.serve import serve


def work(params: arguments.Arguments, check_mode: bool) -> dict[str, object]:
    options = _roles.run_options(params, check_mode)
    return serve(_adapter.system_for(params), params, options, _roles.site_commands(params))


def main() -> None:
    own: arguments.Spec = {
        "question": {"type": "dict", "default": {}},
        "order": {"type": "dict"},
        "reason": {"type": "str", "default": ""},
    }
    _adapter.run_module(arguments.ROLE | arguments.DEFER_RELOAD | arguments.SITE_COMMANDS | own, work)


if __name__ == "__main__":
    main()
