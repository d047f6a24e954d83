# GNU General Public License v3.0 or later (see COPYING)
# Only the documentation. The code is the action plugin of the same name.

DOCUMENTATION = r"""
module: pool_history
short_description: Ask a pool's schedds where jobs ran, and how their runs ended
version_added: 0.2.0
description:
  - It runs on the controller, for the playbook C(roost.htcondor.explain).
requirements:
  - htcondor
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.plumbing
  - roost.htcondor._common.info
  - roost.htcondor._common.commands
options:
  pool:
    description: The collector, as a host with an optional port. Of several, with commas, the first that answers counts.
    type: str
  job:
    description: A job's id in quotes, a cluster's number, or a GlobalJobId.
    type: raw
  since:
    description: A time such as V(2026-03-01 14:30), or an age such as V(6h). Without O(job), the default is a day ago.
    type: str
  until:
    description: The end of the window, in the same form.
    type: str
  timezone:
    description: The zone of those times, if not the controller's.
    type: str
  owner:
    description: Only the jobs of this user.
    type: str
  constraint:
    description: Only the jobs for which this ClassAd expression is true.
    type: str
  timeout:
    description: Seconds that the collector, and each schedd, may take.
    type: raw
    default: 300
"""

EXAMPLES = r"""
- name: Where did this job run?
  roost.htcondor.pool_history:
    pool: cm.example.org
    job: "4711.0"
  run_once: true
"""

RETURN = r"""
nodes:
  description: The hosts of the play on which the job ran.
  returned: if the schedds know all of its runs
  type: list
  elements: str
json:
  description: The report's C(pool) and C(outcomes), as one JSON object.
  returned: success
  type: str
"""
