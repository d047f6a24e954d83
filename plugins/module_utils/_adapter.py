"""What every module does between Ansible and the engine."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ._engine.deadline import DEFAULT_TIMEOUT
from ._engine.durations import seconds
from ._engine.errors import RoostError
from ._engine.policy import DEFAULT_GRACE, DEFAULT_MAX_JOBS, DEFAULT_MIN_AGE
from ._engine.text import printable, printable_tree

Spec = dict[str, dict[str, Any]]
_DURATIONS = ("timeout", "check_timeout", "min_age", "grace", "interval")


def _list_of_text() -> dict[str, Any]:
    return {"type": "list", "elements": "str", "default": []}


ACCOUNTS: Spec = {"job_accounts": _list_of_text(), "job_only_accounts": _list_of_text()}
EXEMPTIONS: Spec = {name: _list_of_text() for name in ("exempt_accounts", "exempt_units", "exempt_cgroups")}
READING: Spec = {
    "timeout": {"type": "raw", "default": DEFAULT_TIMEOUT},
    "as_json": {"type": "bool", "default": False},
}
MIN_AGE: Spec = {"min_age": {"type": "raw", "default": DEFAULT_MIN_AGE}}
ENDING: Spec = {
    "grace": {"type": "raw", "default": DEFAULT_GRACE},
    "max_jobs": {"type": "int", "default": DEFAULT_MAX_JOBS},
}
POOL_CHECK: Spec = {"exemptions_checked": {"type": "bool", "default": False}}
REPAIR: Spec = {
    **POOL_CHECK,
    **ACCOUNTS,
    **EXEMPTIONS,
    **READING,
    **MIN_AGE,
    "only_keys": {"type": "list", "elements": "str", "no_log": False},
}
ROLE: Spec = {"timeout": {"type": "raw", "default": 300}}
DEFER_RELOAD: Spec = {"defer_reload": {"type": "bool", "default": False}}
RENDER_ONLY: Spec = {"render_only": {"type": "bool", "default": False}}
SITE_COMMANDS: Spec = {f"{verb}_command": {"type": "str"} for verb in ("close", "open", "is_closed")}


def run_module(spec: Spec, work: Callable[[Mapping[str, Any], bool], dict[str, Any]]) -> None:
    """Call work(params, check_mode), and exit with its result or its error."""
    module = AnsibleModule(argument_spec=spec, supports_check_mode=True)
    try:
        durations = {name: seconds(name, module.params[name]) for name in _DURATIONS if name in spec}
        result = work({**module.params, **durations}, module.check_mode)
    except RoostError as error:
        partial = {name: value for name, value in error.result.items() if name not in ("diff", "rendered", "warnings")}
        module.fail_json(msg=printable(str(error)), **printable_tree(partial))
        return
    for warning in result.pop("warnings", ()):
        module.warn(warning)
    outer = {"changed": result.pop("changed", False)}
    diff = result.pop("diff", None)
    if diff and outer["changed"]:
        outer["diff"] = diff
    if module.params.get("as_json"):
        result = {
            **{name: result[name] for name in ("status", "repair_keys") if name in result},
            "json": json.dumps(result, separators=(",", ":")),
        }
    module.exit_json(**outer, **result)
