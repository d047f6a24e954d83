#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: _hold
short_description: Close a node to new jobs for a person, or lift that hold
version_added: 0.3.0
description:
  - It evicts no job, and leaves the holds of a rollout and of the quarantine as they are.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.role
  - roost.htcondor._common.site_commands
  - roost.htcondor._common.plumbing
options:
  why:
    description: The reason for closing. Without one, the hold is lifted.
    type: raw
  by:
    description: Who closes the node.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Close the node
  roost.htcondor._hold:
    by: alice
    why: disk 2 has errors
"""

RETURN = r"""
changes:
  description: Each change, in words.
  returned: success
  type: list
  elements: str
notes:
  description: The jobs that are still running, or why the node stays closed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils import _adapter, _roles
from ..module_utils._engine.harden.by_hand import set_hold
from ..module_utils._engine.model import arguments
from ..module_utils._engine.model.results import RoleResult


def work(params: arguments.Arguments, check_mode: bool) -> RoleResult:
    options = _roles.run_options(params, check_mode)
    return set_hold(_adapter.system_for(params), options, params["by"], params["why"], _roles.site_commands(params))


def main() -> None:
    own: arguments.Spec = {"why": {"type": "raw"}, "by": {"type": "str", "required": True}}
    _adapter.run_module(arguments.ROLE | arguments.SITE_COMMANDS | own, work)


if __name__ == "__main__":
    main()
