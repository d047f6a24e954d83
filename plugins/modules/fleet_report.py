# GNU General Public License v3.0 or later (see COPYING)
# Only the documentation. The code is the action plugin of the same name.

DOCUMENTATION = r"""
module: fleet_report
short_description: Write the report of a playbook run
version_added: 0.1.0
description:
  - Writes C(report.json), a dated copy and C(report.html) for all hosts of the play, also in check mode, and shows
    a summary.
  - It runs on the controller.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.plumbing
  - roost.htcondor._common.info
options:
  playbook:
    description: The name of the playbook.
    type: str
    required: true
  validate_only:
    description: Check the options and write nothing.
    type: bool
    default: false
  show:
    description: Print the summary. Otherwise it is returned as RV(lines), and the counts are published for AWX.
    type: bool
    default: true
    version_added: 0.3.0
  folder:
    description: Where the report goes.
    type: path
    default: roost-report
  fail_on:
    description: The least severity that gives a reason to fail.
    type: str
    default: never
    choices: [never, critical, warning]
  waivers:
    description: Each with C(match), C(reason) and, if wanted, C(expires).
    type: list
    elements: raw
    default: []
  compare_with:
    description: An earlier report. Otherwise each node is compared with the pool's state in O(folder).
    type: path
  reviewed_report:
    description: With O(validate_only=true), a report whose keys are returned.
    type: path
  wanted_hosts:
    description: With O(validate_only=true), it fails if the play has other hosts than these.
    type: list
    elements: str
    version_added: 0.2.0
  slices:
    description: With O(validate_only=true), the number of jobs among which the pool is shared.
    type: int
    version_added: 0.2.0
  pool:
    description: A collector, whose execute nodes are compared with the inventory.
    type: str
    version_added: 0.2.0
  timeout:
    description: Seconds that O(pool) may take to answer.
    type: raw
    default: 60
    version_added: 0.3.0
  prune_older_than:
    description: An age such as V(90d). Older dated reports, and older detail in the pool's state, are removed.
    type: raw
    version_added: 0.2.0
  csv_period:
    description: The period by which the CSV files add up.
    type: str
    default: week
    choices: [day, week, month]
    version_added: 0.2.0
  merge:
    description: Write the report from these reports, or patterns of them, and not from the play's hosts.
    type: list
    elements: path
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Write the report
  roost.htcondor.fleet_report:
    playbook: audit
  run_once: true
"""

RETURN = r"""
summary:
  description: >-
    Counts by status and by rule.
  returned: after writing
  type: dict
lines:
  description: The summary's lines with their weights, as JSON.
  returned: with O(show=false)
  type: str
play:
  description: An id for this play, by which its results are told from an earlier play's.
  returned: with O(validate_only=true)
  type: str
reason_to_fail:
  description: >-
    Why the run should fail, or nothing.
  returned: after writing
  type: str
chosen:
  description: The roles or the kinds of repair that the tags choose.
  returned: with O(validate_only=true)
  type: list
  elements: str
named:
  description: Those of RV(chosen) that a tag names by their own name.
  returned: with O(validate_only=true)
  type: list
  elements: str
slices:
  description: The number of slices.
  returned: with O(validate_only=true)
  type: int
reviewed:
  description: >-
    The keys of the reviewed findings, by host.
  returned: with O(reviewed_report)
  type: dict
"""
