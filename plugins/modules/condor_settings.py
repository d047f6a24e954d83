#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: condor_settings
short_description: Prove and install HTCondor's containment settings
version_added: 0.1.0
description:
  - Gives jobs a cgroup where the site's settings do not, unless that would start a limit, and sets what the options
    ask for.
  - An option or an entry that is left out stays as an earlier run has set it. The value V(absent) removes it.
  - The settings are installed only if probe jobs end the same way with them as without, and if they arm no known
    fault of this HTCondor. They are written atomically, and read back as a starter sees them.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.role
  - roost.htcondor._common.accept_limits
  - roost.htcondor._common.render_only
options:
  base_cgroup:
    description: C(BASE_CGROUP), as a relative path.
    type: str
  memory_policy:
    description: C(CGROUP_MEMORY_LIMIT_POLICY).
    type: str
    choices: [hard, custom, none, absent]
  memory_limit_expr:
    description: C(CGROUP_HARD_MEMORY_LIMIT_EXPR) in MiB, for O(memory_policy=custom).
    type: str
  disable_swap:
    description: C(DISABLE_SWAP_FOR_JOB), as V(true), V(false) or V(absent).
    type: raw
  ignore_cache:
    description: C(CGROUP_IGNORE_CACHE_MEMORY), as V(true), V(false) or V(absent).
    type: raw
  slot_users:
    description: An existing account for each slot, by the slot's name.
    type: dict
  extra:
    description: Other settings by name. Each value is one line, and can refer to other settings as C($(NAME)).
    type: dict
"""

EXAMPLES = r"""
- name: Enforce memory limits
  roost.htcondor.condor_settings:
    memory_policy: hard
    disable_swap: true
    extra:
      MOUNT_PRIVATE_DEV_SHM: true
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
rendered:
  description: >-
    With O(render_only=true), the content of the file by its name. Null means that no file is needed.
  returned: success
  type: dict
"""

from ..module_utils import _roles


def main() -> None:
    _roles.run_role_module("condor_settings")


if __name__ == "__main__":
    main()
