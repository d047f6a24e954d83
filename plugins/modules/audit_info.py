#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: audit_info
short_description: Audit an HTCondor execute node
version_added: 0.1.0
description:
  - Lists the live jobs, and reports orphans, stale cgroups and settings that let jobs escape or die.
  - It writes nothing and returns within its time limit, also on a sick node. A node of which a part could not be
    read is never called clean.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.info
  - roost.htcondor._common.accounts
  - roost.htcondor._common.exemptions
  - roost.htcondor._common.commands
  - roost.htcondor._common.reading
"""

EXAMPLES = r"""
- name: Audit the node
  roost.htcondor.audit_info:
    job_accounts: ["atlas*", "5000-5999"]
  register: audit

- name: Show each job with its root pid
  ansible.builtin.debug:
    msg: "{{ audit.jobs | items2dict(key_name='starter_pid', value_name='root_pid') }}"
"""

RETURN = r"""
status:
  description: >-
    V(clean), V(findings), V(unknown), or V(skipped) on a host that is no execute node.
  returned: success
  type: str
unknowns:
  description: >-
    Each part of the node that could not be read, with C(part) and C(reason).
  returned: success
  type: list
  elements: dict
jobs:
  description: >-
    The live jobs, with C(id), C(global_id), C(slot), C(user), C(starter_pid), C(root_pid), C(cgroup),
    C(memory_bytes), C(memory_limit_bytes) and the first rows of the process tree in C(processes).
  returned: success
  type: list
  elements: dict
findings:
  description: >-
    Each with C(rule), C(key), C(severity), C(summary), C(remedy), C(fix), C(pids), C(pid_count), C(cgroup) and
    C(evidence). C(fix) is the remedy as data.
  returned: success
  type: list
  elements: dict
pending:
  description: >-
    Each reload, restart or reboot that the node's settings still need.
  returned: unless skipped
  type: list
  elements: dict
node:
  description: >-
    Versions and layout.
  returned: unless skipped
  type: dict
rules_evaluated:
  description: >-
    The number of rules.
  returned: unless skipped
  type: int
exemptions:
  description: >-
    Each exempt C(entry) with its C(option), whether it is C(stored) on the node, whether it C(matches) anything here,
    and what may be C(meant). C(jobs_outside) has the cgroups of the jobs that HTCondor's service does not hold.
  returned: unless skipped
  type: list
  elements: dict
looked:
  description: >-
    The node's own C(time), the id of its C(boot) and its C(uptime). They put its results in order.
  returned: unless skipped
  type: dict
  version_added: 0.3.0
other_accounts:
  description: >-
    The accounts that have processes and are not known to run jobs. The audit cannot tell what a job has left of theirs.
  returned: unless skipped
  type: list
  elements: str
  version_added: 0.3.0
own_repairs:
  description: >-
    What the command C(roost) has repaired, as for the timer of the role C(watch). It has the C(total) ever, and in
    C(latest) up to 100 of the last 35 days.
  returned: if there are any
  type: dict
  version_added: 0.3.0
json:
  description: >-
    All the other values as one JSON object.
  returned: when O(as_json=true)
  type: str
"""

from ..module_utils import _adapter, _policy
from ..module_utils._engine.audit.run import audit
from ..module_utils._engine.model import arguments
from ..module_utils._engine.model.results import NodeResult


def work(params: arguments.Arguments, check_mode: bool) -> NodeResult:
    system = _adapter.system_for(params)
    return audit(system, _policy.policy_for_audit(params, system))


def main() -> None:
    _adapter.run_module(arguments.ACCOUNTS | arguments.EXEMPTIONS | arguments.COMMANDS | arguments.READING, work)


if __name__ == "__main__":
    main()
