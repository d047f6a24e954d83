# GNU General Public License v3.0 or later (see COPYING)
# Only the documentation. The code is the action plugin of the same name.

DOCUMENTATION = r"""
module: repair_gate
short_description: Stop a repair that would end too much over the whole pool
version_added: 0.1.0
description:
  - Adds up the plans that C(roost.htcondor.repair) has made on all nodes, and refuses an exemption that is
    mistyped. It fails if the report would not fit into O(folder).
  - It runs on the controller.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.plumbing
  - roost.htcondor._common.info
options:
  max_jobs:
    description: The most ended jobs whose orphans may be ended in one run.
    type: int
    default: 500
  slices:
    description: The number of jobs among which the pool, and so O(max_jobs), is shared.
    type: int
    default: 1
    version_added: 0.2.0
  folder:
    description: The folder of the report, which remembers the exemptions that have matched.
    type: path
    default: roost-report
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Add up the plans
  roost.htcondor.repair_gate:
    max_jobs: 100
  run_once: true
"""

RETURN = r"""
jobs:
  description: >-
    The pool's total.
  returned: success
  type: int
refusal:
  description: >-
    Why nothing may be repaired, or nothing.
  returned: success
  type: str
"""
