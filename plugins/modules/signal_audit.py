#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: signal_audit
short_description: Record who sends SIGKILL
version_added: 0.1.0
description:
  - Adds auditd rules for each system call that can send SIGKILL, and proves them by killing a process of its own.
    It never loads or deletes another rule. Under immutable rules it writes its file and reports a pending reboot.
requirements:
  - A running auditd
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.role
"""

EXAMPLES = r"""
- name: Record who kills jobs
  roost.htcondor.signal_audit:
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
    _roles.run_role_module("signal_audit")


if __name__ == "__main__":
    main()
