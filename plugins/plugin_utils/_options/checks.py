"""Checks the values of the variables on every host, before any node is touched. The roles check their own."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from ansible.module_utils.common.validation import check_type_bool, check_type_int, check_type_list
from ansible.template import Templar

from ...module_utils._engine.base.durations import seconds
from ...module_utils._engine.base.errors import OptionError, RoostError, check_at_least
from ...module_utils._engine.base.secrets import quoted_command
from ...module_utils._engine.model.holds import checked_reason
from ...module_utils._engine.model.policy import Policy
from .._base.ansible_values import Variables
from .._base.hostlist import fold
from .._model.playbooks import Playbook
from .declared import VARIABLES
from .evaluation import NOT_KNOWN, as_far_as_known, evaluated

_CONVERSION_ERRORS = (TypeError, ValueError, OverflowError)


def _is_not(kind: str, name: str, value: object) -> OptionError:
    return OptionError(f"{name}: {str(value)[:60]!r} is not {kind}")


def _flag(name: str, value: object) -> None:
    try:
        check_type_bool(value)
    except _CONVERSION_ERRORS as error:
        raise _is_not("true or false", name, value) from error


def _count(name: str, value: object) -> None:
    try:
        count = check_type_int(value)
    except _CONVERSION_ERRORS as error:
        raise _is_not("a whole number", name, value) from error
    check_at_least(0, **{name: count})


def _duration(name: str, value: object) -> None:
    check_at_least(0, **{name: seconds(name, value)})


def _timeout(name: str, value: object) -> None:
    if seconds(name, value) <= 0:
        raise OptionError(f"{name} must be more than 0 seconds, not {value}")


def _of_policy(name: str, value: object) -> None:
    try:
        entries = check_type_list(value)
    except _CONVERSION_ERRORS as error:
        raise _is_not("a list", name, value) from error
    Policy.parse({name: entries})


def _reason(name: str, value: object) -> None:
    checked_reason(value)


def _only_not_empty(name: str, value: object) -> None:
    """The task that takes it knows what is right."""


_CHECKS: dict[str, Callable[[str, object], None]] = {
    "bool": _flag,
    "int": _count,
    "duration": _duration,
    "timeout": _timeout,
    "accounts": _of_policy,
    "exemptions": _of_policy,
    "reason": _reason,
    "site_command": _only_not_empty,
    "given": _only_not_empty,
}
"""Each is given the variable's name without its prefix, and begins its error with that. None accepts an empty value."""
_CAN_HAVE_SPACES = ("exemptions", "duration", "site_command", "reason")


def _is_empty(name: str, value: object) -> bool:
    """An empty list is a choice, but for the hosts."""
    if name == "roost_hosts" and isinstance(value, list):
        return all(_is_empty(name, one) for one in value)
    if isinstance(value, str):
        return not value.strip(" \t\n,")
    return value is None


def complaint_about(playbook: Playbook, name: str, value: object) -> str | None:
    variable = VARIABLES[name]
    if variable.check is None or not variable.is_used_by(playbook) or value is NOT_KNOWN:
        return None
    if _is_empty(name, value):
        return f"{name} is empty, as from a shell variable that is not set. Give it a value, or leave it out"
    try:
        _CHECKS[variable.check](name.removeprefix("roost_"), value)
    except OptionError as error:
        return f"roost_{str(error).rstrip('.')}"
    return None


def _complaints(playbook: Playbook, values: Mapping[str, object]) -> Iterator[str]:
    for name, value in sorted(values.items()):
        complaint = complaint_about(playbook, name, value)
        if complaint:
            yield complaint
    for name in playbook.needs:
        if name not in values:
            yield f"roost.htcondor.{playbook.name} needs {name}, as in -e '{name}=\"disk 2 has errors\"'"
    commands = [one.name for one in VARIABLES.values() if one.check == "site_command" and one.is_used_by(playbook)]
    missing = [name for name in commands if name not in values]
    if 0 < len(missing) < len(commands):
        yield f"The site's three commands go together: set {' and '.join(missing)} too"


def _check_nothing_split_off(task_vars: Variables) -> None:
    """Of -e 'roost_exempt_accounts=alice bob', Ansible keeps bob apart under this name and says nothing."""
    stray = str(task_vars.get("_raw_params", ""))
    can_be_split = any(one.check in _CAN_HAVE_SPACES and one.name in task_vars for one in VARIABLES.values())
    if stray and ("roost_" in stray or can_be_split):
        raise RoostError(
            f"-e has words that belong to no variable ({quoted_command(stray)}). "
            "A value ends at a space: put it in quotes, or use JSON."
        )


def check_values(playbook: Playbook, task_vars: Variables, by_host: Mapping[str, Variables], templar: Templar) -> None:
    _check_nothing_split_off(task_vars)
    hosts_of: dict[str, list[str]] = {}
    for host, variables in by_host.items():
        if host != task_vars["inventory_hostname"]:
            values = as_far_as_known(variables, templar)
        elif playbook.changes_nodes:
            values = evaluated(VARIABLES, task_vars, templar)
        else:
            values = as_far_as_known(task_vars, templar)
        for complaint in _complaints(playbook, values):
            hosts_of.setdefault(complaint, []).append(host)
    if hosts_of:
        raise RoostError(" ".join(f"{complaint} (for {fold(hosts)})." for complaint, hosts in hosts_of.items()))
