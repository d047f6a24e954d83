#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: orphan_repair
short_description: End the processes that finished jobs left behind
version_added: 0.1.0
description:
  - Sends SIGTERM, waits, sends SIGKILL and verifies. Each process is pinned and proven to be an orphan again before
    each signal.
  - Has Docker end the containers of jobs whose starter is gone.
  - If the starters cannot be established, it changes nothing and returns the status V(unknown).
  - Each repair is recorded first, in syslog and in C(/var/lib/roost/repairs.jsonl).
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.accounts
  - roost.htcondor._common.exemptions
  - roost.htcondor._common.commands
  - roost.htcondor._common.pool_check
  - roost.htcondor._common.reading
  - roost.htcondor._common.repair
options:
  grace:
    description: Seconds between SIGTERM and SIGKILL.
    type: raw
    default: 10
  max_jobs:
    description: End nothing if the orphans come from more jobs than this.
    type: int
    default: 50
  suspects:
    description: Also end the suspects of O(job_only_accounts) that no live job could own.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: End orphans that are more than an hour old
  roost.htcondor.orphan_repair:
    min_age: 3600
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
from ..module_utils._engine.repair.plan import OrphanOptions


def work(params: arguments.Arguments, check_mode: bool) -> dict[str, object]:
    options = OrphanOptions(params["grace"], params["max_jobs"], params["suspects"], params["only_keys"])
    return _repairs.repair(params, options, check_mode)


def main() -> None:
    _adapter.run_module(arguments.REPAIR | arguments.ENDING | arguments.SUSPECTS, work)


if __name__ == "__main__":
    main()
