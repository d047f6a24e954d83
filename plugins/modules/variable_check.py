# GNU General Public License v3.0 or later (see COPYING)
# Only the documentation. The code is the action plugin of the same name.

DOCUMENTATION = r"""
module: variable_check
short_description: Stop at a mistyped variable or exemption
version_added: 0.2.0
description:
  - Fails if a host of the play has a variable whose name is nearly one of the collection's, or a wrong value.
  - It runs on the controller.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.plumbing
  - roost.htcondor._common.info
options:
  exemptions_in:
    description: >-
      The variable in which each host has registered M(roost.htcondor.audit_info). With it, the task fails instead
      if an exempt account is on none of the hosts, or an exempt unit or cgroup is a near miss of one that exists.
    type: str
  folder:
    description: The folder of the report, which remembers the exemptions that have matched.
    type: path
    default: roost-report
"""

EXAMPLES = r"""
- name: Check the names of the variables
  roost.htcondor.variable_check:
  run_once: true
"""

RETURN = r"""
msg:
  description: What is mistyped, and what may be meant.
  returned: failure
  type: str
"""
