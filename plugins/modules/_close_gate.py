# GNU General Public License v3.0 or later (see COPYING)
# Only the documentation. The code is the action plugin of the same name.

DOCUMENTATION = r"""
module: _close_gate
short_description: Stop a run that would close more nodes than a rollout may
version_added: 0.3.0
description:
  - It fails if the play's execute nodes are more than a bound allows. It runs on the controller.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.plumbing
  - roost.htcondor._common.info
options:
  pool:
    description: The hosts of which a share is taken, also those that C(--limit) leaves out.
    type: list
    elements: str
    required: true
  max_closed:
    description: A count or a share.
    type: raw
    default: 10%
  max_closed_per_group:
    description: The same, by an inventory group's name or a pattern of names.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Keep to the bound
  roost.htcondor._close_gate:
    pool: "{{ groups['all'] }}"
  run_once: true
"""

RETURN = r"""
nodes:
  description: How many nodes the run is to close.
  returned: success
  type: int
"""
