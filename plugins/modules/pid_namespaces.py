#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: pid_namespaces
short_description: Give each job a PID namespace where that works
version_added: 0.1.0
description:
  - Turns on C(USE_PID_NAMESPACES) inside a guard that keeps it off in releases where it stops jobs. It never does
    if a probe job that ran without it would fail.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.role
  - roost.htcondor._common.render_only
options:
  with_gpus:
    description: Turn them on even if the node has GPUs.
    type: bool
    default: false
  outright:
    description: Turn them on, with a warning, even if a probe job then ends in another way.
    type: bool
    default: true
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Turn on PID namespaces
  roost.htcondor.pid_namespaces:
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
notes:
  description: >-
    What else an administrator should know.
  returned: success
  type: list
  elements: str
rendered:
  description: >-
    With O(render_only=true), the content of the file by its name. Null means that no file is needed.
  returned: success
  type: dict
"""

from ..module_utils import _roles


def main() -> None:
    _roles.run_role_module("pid_namespaces")


if __name__ == "__main__":
    main()
