#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: systemd_delegation
short_description: Make systemd delegate cgroups to HTCondor
version_added: 0.1.0
description:
  - Writes one drop-in with what the service lacks of C(Delegate), C(DelegateSubgroup), C(OOMPolicy), C(KillMode)
    and C(TasksMax), and reloads systemd if that is needed and safe. It never restarts HTCondor.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.role
  - roost.htcondor._common.accept_limits
  - roost.htcondor._common.asked_memory_policy
  - roost.htcondor._common.defer_reload
"""

EXAMPLES = r"""
- name: Delegate cgroups to HTCondor
  roost.htcondor.systemd_delegation:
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
    _roles.run_role_module("systemd_delegation")


if __name__ == "__main__":
    main()
