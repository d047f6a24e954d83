#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: cgroup_repair
short_description: Mend the cgroups of HTCondor's jobs
version_added: 0.1.0
description:
  - Removes the empty cgroups of ended jobs, deepest first, and looks for a starter again before each removal.
  - Where a leftover cgroup has kept a running job out, removes its sub-cgroups, so that the slot's next job gets in.
  - Enables missing controllers in cgroups that HTCondor owns, and on request puts live jobs back into their
    cgroups.
  - It never signals a process. Run M(roost.htcondor.orphan_repair) first.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.accounts
  - roost.htcondor._common.exemptions
  - roost.htcondor._common.commands
  - roost.htcondor._common.pool_check
  - roost.htcondor._common.reading
  - roost.htcondor._common.repair
options:
  return_jobs:
    description: Move the processes of a live job that are outside its cgroup back into it.
    type: bool
    default: false
  accept_limits:
    description:
      - Enable missing controllers also where that would start memory limits. Jobs that use more than they asked for can
        then be held.
    type: bool
    default: false
  assume_ended:
    description: In check mode, the keys of the orphans that M(roost.htcondor.orphan_repair) would have ended first.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Remove stale cgroups and put moved jobs back
  roost.htcondor.cgroup_repair:
    return_jobs: true
"""

RETURN = r"""
status:
  description: >-
    V(clean), V(findings) if something is left, V(unknown) if nothing could be proven, or V(skipped).
  returned: success
  type: str
unknowns:
  description: >-
    Each part of the node that could not be read, with C(part) and C(reason).
  returned: success
  type: list
  elements: dict
repairs:
  description: >-
    Each repair with its evidence. C(outcome) is V(planned), V(done), V(not needed), V(survived) or V(failed).
    With one of the last two the module fails, and still returns all this.
  returned: success
  type: list
  elements: dict
repair_keys:
  description: The key of each of RV(repairs).
  returned: success
  type: list
  elements: str
spared:
  description: >-
    The first 200 of those that were left alone, each with its C(reason).
  returned: success
  type: list
  elements: dict
spared_count:
  description: >-
    How many were left alone.
  returned: success
  type: int
survivors:
  description: >-
    What would not go away, with the C(reason) and the next step.
  returned: success
  type: list
  elements: dict
refusal:
  description: >-
    Why the whole run was refused, or null.
  returned: success
  type: str
exemptions:
  description: >-
    Each exempt C(entry) with its C(option), whether it is C(stored) on the node, whether it C(matches) anything here,
    and what may be C(meant). C(jobs_outside) has the cgroups of the jobs that HTCondor's service does not hold.
  returned: success
  type: list
  elements: dict
json:
  description: >-
    All the other values as one JSON object.
  returned: when O(as_json=true)
  type: str
"""

from ..module_utils import _adapter, _repairs
from ..module_utils._engine.model import arguments
from ..module_utils._engine.repair.plan import CgroupOptions


def work(params: arguments.Arguments, check_mode: bool) -> dict[str, object]:
    assume_ended = []
    if check_mode:
        assume_ended = params["assume_ended"]
    options = CgroupOptions(params["return_jobs"], params["only_keys"], assume_ended, params["accept_limits"])
    return _repairs.repair(params, options, check_mode)


def main() -> None:
    own: arguments.Spec = {"assume_ended": {"type": "list", "elements": "str", "default": []}}
    _adapter.run_module(arguments.REPAIR | arguments.RETURN_JOBS | arguments.ACCEPT_LIMITS | own, work)


if __name__ == "__main__":
    main()
