#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: job_escapes
short_description: Close cron, at and lingering to job accounts
version_added: 0.1.0
description:
  - Locks the declared accounts, and no others, out of cron, at and lingering, and turns off logind's C(RemoveIPC).
    At least one account must be declared. A list that is left out stays as an earlier run has given it.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.role
  - roost.htcondor._common.accounts
"""

EXAMPLES = r"""
- name: Keep pool accounts inside their jobs
  roost.htcondor.job_escapes:
    job_accounts: ["@pool"]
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
    _roles.run_role_module("job_escapes")


if __name__ == "__main__":
    main()
