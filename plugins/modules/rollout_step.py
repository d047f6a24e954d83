#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: rollout_step
short_description: Take one node one step through a rollout
version_added: 0.1.0
description:
  - Used by the playbook C(roost.htcondor.rollout), which keeps the bound on closed nodes. It is not meant to be
    called directly.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.role
  - roost.htcondor._common.defer_reload
  - roost.htcondor._common.site_commands
options:
  step:
    description: The step. V(status) only reads.
    type: str
    default: status
    choices:
      [status, enlist, harden, hardened, close, maintain, maintained, restart, reboot, verify, accept, reject, give_up,
       fail, stop, clear]
  campaign:
    description: The id that the nodes of one rollout share.
    type: str
    default: ""
  reason:
    description: For V(fail) and V(maintained), what went wrong. For V(stop), the node at which the rollout stopped.
    type: str
    default: ""
  name:
    description: For V(maintain), the name under which the node remembers the site's tasks.
    type: str
    default: ""
    version_added: 0.2.0
  needs:
    description: For V(maintained), what those tasks have asked for.
    type: str
    default: nothing
    choices: [nothing, restart, reboot]
    version_added: 0.2.0
  tasks_done:
    description: For V(clear), count the tasks that failed or were interrupted as done.
    type: bool
    default: false
    version_added: 0.2.0
  soak:
    description: For V(verify), leave the last word to real jobs.
    type: bool
    default: false
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: See where the node stands
  roost.htcondor.rollout_step:
  register: rollout
"""

RETURN = r"""
changes:
  description: >-
    Each change, in words.
  returned: success
  type: list
  elements: str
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
notes:
  description: >-
    What else an administrator should know.
  returned: success
  type: list
  elements: str
state:
  description: >-
    The node's phase, jobs and pending steps, and who has closed it.
  returned: for O(step=status)
  type: dict
followup:
  description: >-
    What the playbook has to do now, V(harden), V(maintain) or V(reboot).
  returned: if there is something
  type: str
halted:
  description: >-
    Why the node failed verification.
  returned: if it did
  type: str
stalled:
  description: >-
    Why it could not be verified.
  returned: if it could not
  type: str
"""

from functools import partial

from ..module_utils import _adapter, _roles
from ..module_utils._engine.harden.gates import closing
from ..module_utils._engine.harden.run import run_role
from ..module_utils._engine.model import arguments
from ..module_utils._engine.model.policy import Policy
from ..module_utils._engine.rollout import steps


def work(params: arguments.Arguments, check_mode: bool) -> dict[str, object]:
    given = {name: params[name] for name in steps.StepRequest._fields if name != "commands"}
    request = steps.StepRequest(commands=_roles.site_commands(params), **given)
    options = _roles.run_options(params, check_mode or request.step == "status")
    step = partial(steps.take_step, request=request)
    result, answer = run_role(_adapter.system_for(params), closing.ROLE, Policy(), options, step)
    return {**result, **(answer or {})}


def main() -> None:
    own: arguments.Spec = {
        "step": {"type": "str", "default": "status", "choices": list(steps.STEPS)},
        **{name: {"type": "str", "default": ""} for name in ("campaign", "reason", "name")},
        "needs": {"type": "str", "default": "nothing", "choices": ["nothing", "restart", "reboot"]},
        **{name: {"type": "bool", "default": False} for name in ("tasks_done", "soak")},
    }
    _adapter.run_module(arguments.ROLE | arguments.DEFER_RELOAD | arguments.SITE_COMMANDS | own, work)


if __name__ == "__main__":
    main()
