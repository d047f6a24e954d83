"""What every module does between Ansible and the engine."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ._engine.base import defaults
from ._engine.base.durations import seconds
from ._engine.base.errors import RoostError
from ._engine.base.text import as_json, printable
from ._engine.system.clients import System
from ._engine.system.deadline import Deadline

Spec = dict[str, dict[str, Any]]
Params = Mapping[str, Any]
_DURATIONS = ("timeout", "check_timeout", "min_age", "grace", "interval")


def _list_of_text() -> dict[str, Any]:
    return {"type": "list", "elements": "str", "default": []}


ACCOUNTS: Spec = {"job_accounts": _list_of_text(), "job_only_accounts": _list_of_text()}
EXEMPTIONS: Spec = {name: _list_of_text() for name in ("exempt_accounts", "exempt_units", "exempt_cgroups")}
READING: Spec = {
    "timeout": {"type": "raw", "default": defaults.TIMEOUT},
    "as_json": {"type": "bool", "default": False},
}
COMMANDS: Spec = {"whole_commands": {"type": "bool", "default": False}}
MIN_AGE: Spec = {"min_age": {"type": "raw", "default": defaults.MIN_AGE}}
ENDING: Spec = {
    "grace": {"type": "raw", "default": defaults.GRACE},
    "max_jobs": {"type": "int", "default": defaults.MAX_JOBS},
}
POOL_CHECK: Spec = {"exemptions_checked": {"type": "bool", "default": False}}
REPAIR: Spec = {
    **POOL_CHECK,
    **ACCOUNTS,
    **EXEMPTIONS,
    **READING,
    **COMMANDS,
    **MIN_AGE,
    "only_keys": {"type": "list", "elements": "str", "no_log": False},
}
SUSPECTS: Spec = {"suspects": {"type": "bool", "default": False}}
RETURN_JOBS: Spec = {"return_jobs": {"type": "bool", "default": False}}
ROLE: Spec = {"timeout": {"type": "raw", "default": defaults.ROLE_TIMEOUT}}
DEFER_RELOAD: Spec = {"defer_reload": {"type": "bool", "default": False}}
RENDER_ONLY: Spec = {"render_only": {"type": "bool", "default": False}}
SITE_COMMANDS: Spec = {f"{verb}_command": {"type": "str"} for verb in ("close", "open", "is_closed")}


def with_seconds(params: Params) -> Params:
    return {**params, **{name: seconds(name, params[name]) for name in _DURATIONS if name in params}}


def system_for(params: Params) -> System:
    return System(Deadline(params["timeout"]))


def for_ansible(result: Mapping[str, object], as_one_string: bool = False) -> dict[str, Any]:
    """The content of files, which is in the diff and in what is rendered, keeps its line breaks."""
    kept = ["rendered", "diff"] if result.get("changed") else ["rendered"]
    whole = {"changed": result.get("changed", False), **{name: result[name] for name in kept if name in result}}
    rest = as_json({name: value for name, value in result.items() if name not in ("changed", "diff", "rendered")})
    if as_one_string:
        seen_by_tasks = {name: rest[name] for name in ("status", "repair_keys") if name in rest}
        rest = {**seen_by_tasks, "json": json.dumps(rest, separators=(",", ":"))}
    return {**whole, **rest}


def run_module(spec: Spec, work: Callable[[Params, bool], Mapping[str, object]], shape: bool = True) -> None:
    """Call work(params, check_mode), and exit with its result or its error."""
    module = AnsibleModule(argument_spec=spec, supports_check_mode=True)
    try:
        result = work(with_seconds(module.params), module.check_mode)
    except RoostError as error:
        done = {name: value for name, value in error.result.items() if name not in ("diff", "rendered", "warnings")}
        module.fail_json(msg=printable(str(error)), **as_json(done))
        return
    answer: dict[str, Any] = for_ansible(result, module.params.get("as_json")) if shape else dict(result)
    for warning in answer.pop("warnings", ()):
        module.warn(warning)
    module.exit_json(**answer)
