#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: cgroup_v2
short_description: Make the next boot use cgroup v2
version_added: 0.1.0
description:
  - Removes the kernel arguments that force cgroup v1 or disable a controller, through grubby or a file in
    C(/etc/default/grub.d), disables v1 mounts in C(/etc/fstab) and cgconfig, and checks the boot entry that
    results. It never reboots or remounts.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.role
  - roost.htcondor._common.accept_limits
  - roost.htcondor._common.asked_memory_policy
options:
  edit_boot:
    description: Make the change. Otherwise it is only described, so that an unplanned reboot switches no node.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Boot into cgroup v2 next time
  roost.htcondor.cgroup_v2:
    edit_boot: true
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
"""

from ..module_utils import _roles


def main() -> None:
    _roles.run_role_module("cgroup_v2")


if __name__ == "__main__":
    main()
