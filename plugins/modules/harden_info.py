#!/usr/bin/python
# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
module: harden_info
short_description: Audit a node and say which roles have work, in one look
version_added: 0.2.0
description:
  - Gives what M(roost.htcondor.audit_info) returns, and runs each role in check mode on what that has seen. It is
    part of the playbooks C(harden) and C(rollout), which then leave out the roles that have nothing to do.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.plumbing
  - roost.htcondor._common.info
  - roost.htcondor._common.accounts
  - roost.htcondor._common.exemptions
  - roost.htcondor._common.commands
  - roost.htcondor._common.reading
options:
  roles:
    description:
      - By role, C(enabled) and the arguments of the role's module. A role that is not named is off.
      - A role with a wrong argument has work, so that its own task says what is wrong.
    type: dict
    default: {}
  chosen:
    description: Only these roles can be on. The playbook's tags choose them.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: See whether the service needs a drop-in
  roost.htcondor.harden_info:
    roles:
      systemd_delegation:
        enabled: true
  register: seen
"""

RETURN = r"""
audit:
  description: The audit.
  returned: success
  type: dict
enabled:
  description: The roles that are not off, in their order.
  returned: success
  type: list
  elements: str
with_work:
  description: The first of those that has work, and all after it, since its changes can give them work.
  returned: success
  type: list
  elements: str
idle:
  description: By role, the result of each of the others.
  returned: success
  type: dict
"""

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils import _adapter, _policy, _roles
from ..module_utils._engine.audit.run import judge
from ..module_utils._engine.base.errors import RoostError

# Ansible ships only what is imported, and the role watch packs the command from that.
from ..module_utils._engine.command import main as command  # noqa: F401
from ..module_utils._engine.harden.roles.catalog import BY_NAME, ROLES
from ..module_utils._engine.harden.run import RoleRun, result_if_idle
from ..module_utils._engine.model import arguments
from ..module_utils._engine.model.results import RoleResult
from ..module_utils._engine.observe.observer import Observer
from ..module_utils._engine.observe.survey import survey
from ..module_utils._engine.ownership.facts import Facts


def _is_enabled(role: str, params: arguments.Arguments) -> bool:
    if params["chosen"] is not None and role not in params["chosen"]:
        return False
    try:
        return bool(boolean(params["roles"].get(role, {}).get("enabled", False)))
    except TypeError:
        return True  # It then has work, so that its own task says what is wrong.


def _result_if_idle(name: str, given: arguments.Arguments, observer: Observer, facts: Facts) -> RoleResult | None:
    spec = {**arguments.ROLE, **BY_NAME[name].options, "enabled": {"type": "bool"}}
    validated = ArgumentSpecValidator(spec).validate(given)
    if validated.error_messages or facts.reason_to_skip:
        return None
    try:
        params = _adapter.converted(spec, validated.validated_parameters)
        work, ledger = _roles.work_of(name, params), observer.system.ledger_file.load()
    except RoostError:
        return None
    return result_if_idle(RoleRun(name, _roles.run_options(params, check_mode=True), observer, facts, ledger), work)


def work(params: arguments.Arguments, check_mode: bool) -> dict[str, object]:
    system = _adapter.system_for(params)
    observer = Observer(system, _policy.policy_for_audit(params, system))
    facts = survey(observer, observer.everything())
    enabled = [name for name in ROLES if _is_enabled(name, params)]
    idle = {}
    warnings = []
    for name in enabled:
        result = _result_if_idle(name, params["roles"][name], observer, facts)
        if result is None:
            break
        idle[name] = _adapter.for_ansible({**result, "predicted": check_mode}, {})
        warnings += idle[name].pop("warnings")
    return {
        "audit": _adapter.for_ansible(judge(facts), params),
        "enabled": enabled,
        "with_work": enabled[len(idle) :],
        "idle": idle,
        "warnings": warnings,
    }


def main() -> None:
    own: arguments.Spec = {"roles": {"type": "dict", "default": {}}, "chosen": {"type": "list", "elements": "str"}}
    _adapter.run_module(
        arguments.ACCOUNTS | arguments.EXEMPTIONS | arguments.COMMANDS | arguments.READING | own, work, shape=False
    )


if __name__ == "__main__":
    main()
