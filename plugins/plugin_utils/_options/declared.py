"""The collection's variables, as the argument specs declare them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ansible.module_utils.common.yaml import yaml_load

from ...module_utils._engine.harden.roles.catalog import BY_NAME, ROLES
from ...module_utils._engine.model.arguments import Option, Spec
from .._model.playbooks import PLAYBOOKS, Playbook

COLLECTION = Path(__file__).parents[3]
_FOR_ANSIBLE = ("type", "elements", "choices", "default")


@dataclass(frozen=True)
class Variable:
    name: str
    entry: str
    """Its role, or its entry in meta/play_arguments.yml."""
    description: str
    option: Option
    """Its type, choices and default, as in a module's argument spec."""
    playbooks: Sequence[str] | None = None
    """None is all."""
    passed_to: Mapping[str, str] = field(default_factory=dict)
    """By module, the name of the option."""
    kept_by: Sequence[str] = ()
    check: str | None = None
    unset: str = ""

    def is_used_by(self, playbook: Playbook) -> bool:
        return self.playbooks is None or playbook.name in self.playbooks

    def option_of(self, module: str) -> Option:
        """A default would replace what a role keeps from an earlier run."""
        option = dict(self.option)
        if module in self.kept_by:
            option.pop("default", None)
        return option


def _entries(path: Path) -> dict[str, Any]:
    entries: dict[str, Any] = yaml_load(path.read_text(encoding="utf-8"))["argument_specs"]
    return entries


def _for_ansible(declaration: Mapping[str, Any]) -> Option:
    return {key: value for key, value in declaration.items() if key in _FOR_ANSIBLE}


def _shared_variable(name: str, entry: str, declaration: Mapping[str, Any], context: Mapping[str, Any]) -> Variable:
    option = _for_ansible(declaration)
    playbooks = context["playbooks"]
    if playbooks == "all":
        playbooks = None
    check = context.get("check")
    if option["type"] in ("bool", "int"):
        check = option["type"]
    return Variable(
        name,
        entry,
        declaration["description"],
        option,
        playbooks=playbooks,
        passed_to=dict(target.split(".") for target in context.get("passed_to", ())),
        kept_by=context.get("kept_by", ()),
        check=check,
        unset=context.get("unset", ""),
    )


def _shared_variables() -> Iterator[Variable]:
    for entry, spec in _entries(COLLECTION / "meta/play_arguments.yml").items():
        for name, declaration in spec["options"].items():
            yield _shared_variable(name, entry, declaration, spec["context"] | declaration.get("context", {}))


def _role_variable(name: str, role: str, declaration: Mapping[str, Any]) -> Variable:
    """roost_ROLE_NAME is the option NAME of the role's module, which checks it."""
    description, option = declaration["description"], _for_ansible(declaration)
    playbooks = [playbook.name for playbook in PLAYBOOKS.values() if playbook.applies_roles]
    if name == switch_of(role):
        return Variable(name, role, description, option, playbooks, check="bool")
    short_name = name.removeprefix(f"roost_{role}_")
    if short_name not in BY_NAME[role].options:
        raise KeyError(f"the role {role} declares {name}, but its module has no option {short_name}")
    return Variable(name, role, description, option, playbooks, passed_to={role: short_name})


def switch_of(role: str) -> str:
    return f"roost_{role}_enabled"


def _all_variables() -> dict[str, Variable]:
    variables = {variable.name: variable for variable in _shared_variables()}
    for role in ROLES:
        spec = _entries(COLLECTION / f"roles/{role}/meta/argument_specs.yml")["main"]
        for name, declaration in spec["options"].items():
            # 'make docs' copies the shared ones into a role's spec.
            if name.startswith(f"roost_{role}_") and name not in variables:
                variables[name] = _role_variable(name, role, declaration)
    return variables


VARIABLES = _all_variables()
"""Read at import, so that Ansible's forks inherit them."""


def variables_of(module: str) -> list[Variable]:
    return [variable for variable in VARIABLES.values() if module in variable.passed_to]


def options_of(module: str) -> Spec:
    """The part of an action's argument spec that variables fill."""
    return {variable.passed_to[module]: variable.option_of(module) for variable in variables_of(module)}
