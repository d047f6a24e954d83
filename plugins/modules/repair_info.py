#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: repair_info
short_description: Audit a node and plan both repairs, in one look
version_added: 0.2.0
description:
  - Gives what M(roost.htcondor.audit_info) returns, and what M(roost.htcondor.orphan_repair) and
    M(roost.htcondor.cgroup_repair) return in check mode. It is part of the playbook C(repair).
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.plumbing
  - roost.htcondor._common.info
  - roost.htcondor._common.accounts
  - roost.htcondor._common.exemptions
  - roost.htcondor._common.commands
  - roost.htcondor._common.pool_check
  - roost.htcondor._common.reading
  - roost.htcondor._common.repair
options:
  kinds:
    description: The repairs to plan. The plan for another kind is empty.
    type: list
    elements: str
    choices: [orphans, cgroups]
    default: [orphans, cgroups]
  grace:
    description: As for M(roost.htcondor.orphan_repair).
    type: raw
    default: 10
  max_jobs:
    description: As for M(roost.htcondor.orphan_repair).
    type: int
    default: 50
  suspects:
    description: As for M(roost.htcondor.orphan_repair).
    type: bool
    default: false
  return_jobs:
    description: As for M(roost.htcondor.cgroup_repair).
    type: bool
    default: false
  accept_limits:
    description: As for M(roost.htcondor.cgroup_repair).
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: See whether there is anything to repair
  roost.htcondor.repair_info:
  register: planned
"""

RETURN = r"""
audit:
  description: The audit.
  returned: success
  type: dict
orphans:
  description: The plan for the orphans.
  returned: success
  type: dict
cgroups:
  description: The plan for the cgroups, once those orphans have been ended.
  returned: success
  type: dict
"""

from ..module_utils import _adapter, _policy
from ..module_utils._engine.audit.run import judge
from ..module_utils._engine.model import arguments
from ..module_utils._engine.observe.observer import Observer
from ..module_utils._engine.observe.survey import survey
from ..module_utils._engine.repair.plan import CgroupOptions, OrphanOptions
from ..module_utils._engine.repair.run import plan_both

_KINDS = ["orphans", "cgroups"]


def _keys_for(kind: str, params: arguments.Arguments) -> list[str] | None:
    """None is every finding."""
    if kind not in params["kinds"]:
        return []
    keys: list[str] | None = params["only_keys"]
    return keys


def work(params: arguments.Arguments, check_mode: bool) -> dict[str, object]:
    for_orphans = OrphanOptions(params["grace"], params["max_jobs"], params["suspects"], _keys_for("orphans", params))
    for_cgroups = CgroupOptions(
        params["return_jobs"], _keys_for("cgroups", params), accept_limits=params["accept_limits"]
    )
    system = _adapter.system_for(params)
    observer = Observer(system, _policy.binding_policy(params, system))
    facts = survey(observer, observer.everything())
    plans = plan_both(observer, facts, for_orphans, for_cgroups)
    results: dict[str, object] = {"audit": _adapter.for_ansible(judge(facts), params)}
    for kind, plan in zip(_KINDS, plans):
        if kind not in params["kinds"]:
            plan["spared"] = []
            plan["spared_count"] = 0
        results[kind] = _adapter.for_ansible(plan, params)
    return results


def main() -> None:
    own: arguments.Spec = {"kinds": {"type": "list", "elements": "str", "choices": _KINDS, "default": _KINDS}}
    shared = arguments.REPAIR | arguments.ENDING | arguments.SUSPECTS | arguments.RETURN_JOBS | arguments.ACCEPT_LIMITS
    _adapter.run_module(shared | own, work, shape=False)


if __name__ == "__main__":
    main()
