"""Checks the values of the variables on every host, before any node is touched. The roles check their own."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ansible.errors import AnsibleError, AnsibleUndefinedVariable
from ansible.module_utils.common.validation import check_type_bool, check_type_int, check_type_list

from ...module_utils._engine.base.durations import seconds
from ...module_utils._engine.base.errors import OptionError, RoostError, check_at_least
from ...module_utils._engine.base.secrets import quoted_command
from ...module_utils._engine.harden.roles.catalog import ROLES
from ...module_utils._engine.model.policy import Policy
from .._base.ansible_values import plain
from .._base.hostlist import fold
from .names import VARIABLES
from .scope import PARTS

Check = Callable[[str, Any], object]
"""It is given the name without its prefix, and begins its error with that."""
_NOT_KNOWN = object()


def _converted(convert: Callable[[Any], Any], kind: str, name: str, value: object) -> Any:
    try:
        return convert(value)
    except (TypeError, ValueError, OverflowError) as error:
        raise OptionError(f"{name}: {str(value)[:60]!r} is not {kind}") from error


def _flag(name: str, value: object) -> None:
    _converted(check_type_bool, "true or false", name, value)


def _count(name: str, value: object) -> None:
    check_at_least(0, **{name: _converted(check_type_int, "a whole number", name, value)})


def _duration(name: str, value: object) -> None:
    check_at_least(0, **{name: seconds(name, value)})


def _timeout(name: str, value: object) -> None:
    if seconds(name, value) <= 0:
        raise OptionError(f"{name} must be more than 0 seconds, not {value}")


def _of_policy(name: str, value: object) -> None:
    Policy.parse({name: _converted(check_type_list, "a list", name, value)})


def _any(name: str, value: object) -> None:
    """The task that takes it knows what is right."""


_EVERYWHERE: dict[str, Check] = {
    **dict.fromkeys(("exempt_accounts", "exempt_units", "exempt_cgroups"), _of_policy),
    **dict.fromkeys(("job_accounts", "job_only_accounts"), _of_policy),
    **dict.fromkeys(("min_age", "repair_grace"), _duration),
    **dict.fromkeys(("hosts", "report_dir", "fail_on"), _any),
    "repair_max_jobs": _count,
    "timeout": _timeout,
    "whole_commands": _flag,
}
_SITE_COMMANDS: dict[str, Check] = {f"rollout_{verb}_command": _any for verb in ("close", "open", "is_closed")}
_CAN_HAVE_SPACES = ("exempt_accounts", "exempt_units", "exempt_cgroups", "min_age", "repair_grace", *_SITE_COMMANDS)
_WRITING: dict[str, Check] = dict.fromkeys(("render_only", "defer_reload"), _flag)
_HARDENING = _WRITING | {f"{role}_enabled": _flag for role in ROLES} | {"accept_limits": _flag}
_BY_PLAYBOOK: dict[str, dict[str, Check]] = {
    "repair": {
        "repair_reviewed_report": _any,
        **dict.fromkeys(("repair_pool_max_jobs", "slices"), _count),
        **dict.fromkeys(("repair_suspects", "repair_return_jobs", "accept_limits"), _flag),
    },
    "harden": _HARDENING,
    "revert": {**_WRITING, **_SITE_COMMANDS, "revert_roles": _any},
    "progress": _SITE_COMMANDS,
    "rollout": {
        **_HARDENING,
        **_SITE_COMMANDS,
        **{f"rollout_{name}": _any for name in ("max_closed", "max_closed_per_group", "drain_timeout", "on_timeout")},
        **{f"rollout_{name}": _count for name in ("canary", "soak_jobs")},
        **{f"rollout_{name}": _flag for name in ("restart", "reboot", "soak_required", "one_pass", "clear")},
        "rollout_tasks_done": _flag,
    },
}


def _is_empty(name: str, value: object) -> bool:
    """An empty list is a choice, but for the hosts."""
    if name == "hosts" and isinstance(value, list):
        return all(_is_empty(name, one) for one in value)
    return value is None or (isinstance(value, str) and not value.strip(" \t\n,"))


def complaint_about(playbook: str, name: str, value: object) -> str | None:
    check = (_EVERYWHERE | _BY_PLAYBOOK.get(playbook, {})).get(name)
    if check is None or value is _NOT_KNOWN:
        return None
    if _is_empty(name, value):
        return f"roost_{name} is empty, as from a shell variable that is not set. Give it a value, or leave it out"
    try:
        check(name, value)
    except OptionError as error:
        return f"roost_{str(error).rstrip('.')}"
    return None


def evaluated(variables: Mapping[str, Any], evaluate: Callable[[Any], object]) -> dict[str, object]:
    """To the filter default, a variable that refers to an undefined one is unset, and so no safeguard."""
    values = {}
    for name in sorted(VARIABLES.intersection(variables)):
        try:
            values[name] = plain(evaluate(variables[name]))
        except AnsibleUndefinedVariable as error:
            raise RoostError(f"{name} cannot be evaluated: {error}") from error
    return values


def _as_far_as_known(variables: Mapping[str, Any], templar: Any) -> dict[str, object]:
    """A host's own variables may refer to the play's, which only that host's task can see."""
    values = {}
    for name in VARIABLES.intersection(variables):
        value = variables[name]
        try:
            if "{{" in repr(value):
                value = templar.copy_with_new_env(available_variables=dict(variables)).template(value)
            values[name] = plain(value)
        except AnsibleError:
            values[name] = _NOT_KNOWN
    return values


def _complaints(playbook: str, values: Mapping[str, object]) -> Iterator[str]:
    for name, value in sorted(values.items()):
        complaint = complaint_about(playbook, name.removeprefix("roost_"), value)
        if complaint:
            yield complaint
    commands = [f"roost_{name}" for name in _SITE_COMMANDS if name in _BY_PLAYBOOK.get(playbook, {})]
    missing = [name for name in commands if name not in values]
    if 0 < len(missing) < len(commands):
        yield f"The site's three commands go together: set {' and '.join(missing)} too"


def _check_nothing_split_off(task_vars: Mapping[str, Any]) -> None:
    """Of -e 'roost_exempt_accounts=alice bob', Ansible keeps bob apart under this name and says nothing."""
    stray = str(task_vars.get("_raw_params", ""))
    if stray and ("roost_" in stray or any(f"roost_{name}" in task_vars for name in _CAN_HAVE_SPACES)):
        raise RoostError(
            f"-e has words that belong to no variable ({quoted_command(stray)}). "
            "A value ends at a space: put it in quotes, or use JSON."
        )


def check_values(
    playbook: str, task_vars: Mapping[str, Any], by_host: Mapping[str, Mapping[str, Any]], templar: Any
) -> None:
    _check_nothing_split_off(task_vars)
    hosts_of: dict[str, list[str]] = {}
    for host, variables in by_host.items():
        if host != task_vars["inventory_hostname"]:
            values = _as_far_as_known(variables, templar)
        elif playbook in PARTS:
            values = evaluated(task_vars, templar.template)
        else:
            values = _as_far_as_known(task_vars, templar)
        for complaint in _complaints(playbook, values):
            hosts_of.setdefault(complaint, []).append(host)
    if hosts_of:
        raise RoostError(" ".join(f"{complaint} (for {fold(hosts)})." for complaint, hosts in hosts_of.items()))
