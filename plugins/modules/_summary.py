# GNU General Public License v3.0 or later (see COPYING)
# Only the documentation. The code is the action plugin of the same name.

DOCUMENTATION = r"""
module: _summary
short_description: Print a playbook's summary, and set its exit status
version_added: 0.3.0
description:
  - It prints what M(roost.htcondor.fleet_report) has registered as C(roost_report).
  - It is a task of its own, since Ansible takes no counts for AWX from a task that fails.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.plumbing
  - roost.htcondor._common.info
options:
  reason_to_stop:
    description: Why the playbook should fail, whatever the report says.
    type: str
    default: ""
"""

EXAMPLES = r"""
- name: Summary
  roost.htcondor._summary:
  run_once: true
"""

RETURN = r"""
msg:
  description: Why the playbook fails.
  returned: failure
  type: str
"""
