#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: signal_fence
short_description: Keep a signal inside the sender's PID namespace
version_added: 0.1.0
description:
  - Loads a small BPF LSM program, proves it with a real signal between processes of its own, and has it loaded at
    each boot. It takes effect for running jobs at once.
  - It leaves alone root, the kernel's own signals and terminal job control. Where the kernel or bpftool lacks
    something, it changes nothing and says what.
requirements:
  - A kernel with BTF and the BPF security module, and the bpftool of Linux 6.2 or later
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.role
options:
  mode:
    description: With V(observe), it only counts the signals that it would block. At first V(enforce).
    type: str
    choices: [enforce, observe]
  object:
    description: The path, on the controller, of an object to load in place of the one that the role ships.
    type: path
  program:
    description: The object in base64. The action plugin sets it.
    type: str
"""

EXAMPLES = r"""
- name: See what the fence would block
  roost.htcondor.signal_fence:
    mode: observe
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
kept:
  description: What an earlier run has set, and stays since this one was not given it.
  returned: success
  type: list
  elements: str
notes:
  description: >-
    What else an administrator should know.
  returned: success
  type: list
  elements: str
"""

from ..module_utils import _roles


def main() -> None:
    _roles.run_role_module("signal_fence")


if __name__ == "__main__":
    main()
