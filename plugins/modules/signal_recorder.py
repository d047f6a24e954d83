#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: signal_recorder
short_description: Record who sent each signal that kills a process of a job
version_added: 0.3.0
description:
  - Installs a service that holds a small BPF program in the kernel, and writes what it sees to a record of bounded
    size, which M(roost.htcondor.job_exit_info) reads. It only observes, and covers running jobs at once.
  - It is proven by killing a process of its own, before it is installed and whenever the service starts. Where the
    kernel cannot run it, it changes nothing and says why.
requirements:
  - Linux 5.15 or later with BTF, and libbpf
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.role
options:
  program:
    description: The compiled BPF program in base64. The action plugin sets it.
    type: str
"""

EXAMPLES = r"""
- name: Record who kills jobs
  roost.htcondor.signal_recorder:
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
    _roles.run_role_module("signal_recorder")


if __name__ == "__main__":
    main()
