"""The values that our variables have on a host."""

from __future__ import annotations

from collections.abc import Iterable

from ansible.errors import AnsibleError, AnsibleUndefinedVariable
from ansible.template import Templar

from ...module_utils._engine.base.errors import RoostError
from .._base.ansible_values import Variables, plain
from .declared import VARIABLES

NOT_KNOWN = object()


def _without_omitted(values: dict[str, object], marker: object) -> dict[str, object]:
    """Before ansible-core 2.19, omit is a string that only a task's arguments lose."""
    kept: dict[str, object] = {}
    for name, value in values.items():
        if isinstance(value, dict):
            kept[name] = _without_omitted(value, marker)
        elif marker is None or value != marker:
            kept[name] = value
    return kept


def _evaluate(name: str, variables: Variables, templar: Templar) -> dict[str, object]:
    """In a dictionary, from which Ansible drops a value that is omit."""
    return _without_omitted(plain(templar.template({name: variables[name]})), variables.get("omit"))


def evaluated(names: Iterable[str], task_vars: Variables, templar: Templar) -> dict[str, object]:
    """Those that are set. One that refers to an undefined variable is an error, since it may be a safeguard."""
    values: dict[str, object] = {}
    for name in sorted(names):
        if name not in task_vars:
            continue
        try:
            values |= _evaluate(name, task_vars, templar)
        except AnsibleUndefinedVariable as error:
            raise RoostError(f"{name} cannot be evaluated: {error}") from error
    return values


def as_far_as_known(variables: Variables, templar: Templar) -> dict[str, object]:
    """A host's own variables may refer to the play's, which only that host's task can see."""
    values: dict[str, object] = {}
    for name in VARIABLES.keys() & set(variables):
        try:
            if "{{" in repr(variables[name]):  # A templar for each host of a pool would be slow.
                values |= _evaluate(name, variables, templar.copy_with_new_env(available_variables=dict(variables)))
            else:
                values[name] = plain(variables[name])
        except AnsibleError:
            values[name] = NOT_KNOWN
    return values
