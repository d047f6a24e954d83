#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: role_revert
short_description: Undo what roles did to a node
version_added: 0.1.0
description:
  - Undoes each recorded change, entry by entry, and keeps what others have changed since. On a node with jobs, the
    delegation drop-in stays and is reported as pending.
  - Where the ledger has been lost, it finds the changes by their marks, and fails if some may be left.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.role
  - roost.htcondor._common.defer_reload
  - roost.htcondor._common.site_commands
options:
  roles:
    description: The roles to undo, or all if left out. V(rollout) reopens a node that a rollout closed.
    type: list
    elements: str
    choices:
      [systemd_delegation, cgroup_v2, condor_settings, pid_namespaces, job_escapes, signal_fence, signal_recorder,
       signal_audit, watch, rollout]
  chosen:
    description: Of O(roles), undo only these. The playbook's tags choose them.
    type: list
    elements: str
    version_added: 0.2.0
  render_only:
    description: Someone else has put our HTCondor settings on the node. Leave those that the ledger does not record.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Turn PID namespaces off again
  roost.htcondor.role_revert:
    roles: [pid_namespaces]
"""

RETURN = r"""
changes:
  description: >-
    Each change, in words.
  returned: success
  type: list
  elements: str
change_kinds:
  description: The kind of each of RV(changes), such as V(create-file) or V(reconfigure-startd).
  returned: success
  type: list
  elements: str
  version_added: 0.3.0
predicted:
  description: >-
    The changes were not made, because of check mode.
  returned: success
  type: bool
unproven:
  description: >-
    A predicted change still has to pass its probe.
  returned: success
  type: bool
pending:
  description: >-
    The heaviest step still needed, of V(nothing), V(reconfig), V(reload), V(restart) and V(reboot).
  returned: success
  type: str
pending_steps:
  description: >-
    Each pending C(step) with its C(role) and C(reason).
  returned: success
  type: list
  elements: dict
findings:
  description: >-
    Settings that were refused, could not be proven, or are overridden.
  returned: success
  type: list
  elements: dict
reverted:
  description: >-
    The roles that were to be undone.
  returned: success
  type: list
  elements: str
  version_added: 0.3.0
notes:
  description: >-
    What else an administrator should know.
  returned: success
  type: list
  elements: str
"""

from functools import partial

from ..module_utils import _adapter, _roles
from ..module_utils._engine.harden.gates import closing
from ..module_utils._engine.harden.roles.catalog import ROLES
from ..module_utils._engine.harden.run import REVERT, run_role
from ..module_utils._engine.model import arguments
from ..module_utils._engine.model.policy import Policy
from ..module_utils._engine.model.results import RoleResult
from ..module_utils._engine.rollout.revert import revert


def work(params: arguments.Arguments, check_mode: bool) -> RoleResult:
    roles = params["roles"]
    if roles is None:
        roles = [*ROLES, closing.ROLE]
    if params["chosen"] is not None:
        roles = [role for role in roles if role in params["chosen"]]
    undo = partial(revert, roles=roles, commands=_roles.site_commands(params))
    result, _ = run_role(_adapter.system_for(params), REVERT, Policy(), _roles.run_options(params, check_mode), undo)
    result["reverted"] = roles
    return result


def main() -> None:
    own: arguments.Spec = {
        "roles": {"type": "list", "elements": "str", "choices": [*ROLES, closing.ROLE]},
        "chosen": {"type": "list", "elements": "str"},
    }
    _adapter.run_module(
        arguments.ROLE | arguments.DEFER_RELOAD | arguments.RENDER_ONLY | arguments.SITE_COMMANDS | own, work
    )


if __name__ == "__main__":
    main()
