# GNU General Public License v3.0 or later (see COPYING)
# Only the documentation. The code is the action plugin of the same name.

DOCUMENTATION = r"""
module: _begin_explain
short_description: Check the options of the playbook explain, and ask the schedds
version_added: 0.3.0
description:
  - It runs the checks of M(roost.htcondor.fleet_report), and then M(roost.htcondor.pool_history).
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.plumbing
  - roost.htcondor._common.info
options:
  wanted_hosts:
    description: It fails if the play has other hosts than these.
    type: list
    elements: str
  ask_schedds:
    description: Without this, it only checks.
    type: bool
    required: true
  pool:
    description: The collector that knows the schedds.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Check the options, and ask the schedds
  roost.htcondor._begin_explain:
    ask_schedds: true
    pool: cm.example.org
  run_once: true
"""

RETURN = r"""
json:
  description: As M(roost.htcondor.pool_history) returns it, with all else that it returns.
  returned: with O(ask_schedds=true)
  type: str
"""
