"""What ends a finding: which playbooks to run with which variables, or who else must act.

A remedy's text and its commands are both rendered here, from the same value.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypedDict, Union

Playbook = Literal["audit", "repair", "harden", "rollout", "revert", "explain", "close", "open"]
Actor = Literal["playbook", "administrator", "owner"]
Value = Union[bool, str, Mapping[str, bool]]

NO_PLAYBOOK = "No playbook does that: it is for the node's administrator."
_RUN = "Run {playbook}."
_PLAIN_VALUE = re.compile(r"[\w@%+:,./*-]+")


class _WhatToRun(TypedDict, total=False):
    playbooks: list[Playbook]
    variables: dict[str, Value]


class Fix(_WhatToRun):
    """A remedy without its text, as a finding holds it. Empty parts are left out, to keep results small."""

    by: Actor


class Remedy(NamedTuple):
    text: str
    by: Actor
    playbooks: tuple[Playbook, ...] = ()
    variables: Mapping[str, Value] = {}

    def then(self, other: Remedy) -> Remedy:
        """Both, in this order. The first says who acts."""
        return Remedy(
            text=f"{self.text} {other.text}",
            by=self.by,
            playbooks=(*self.playbooks, *other.playbooks),
            variables={**self.variables, **other.variables},
        )

    def naming_who_acts(self) -> Remedy:
        """The text of the other kinds names a playbook or an owner already."""
        if self.by == "administrator":
            return self._replace(text=f"{self.text} {NO_PLAYBOOK}")
        return self

    def as_fix(self) -> Fix:
        fix: Fix = {"by": self.by}
        if self.playbooks:
            fix["playbooks"] = list(self.playbooks)
        if self.variables:
            fix["variables"] = dict(self.variables)
        return fix


def by_playbook(playbook: Playbook, template: str, **variables: Value) -> Remedy:
    """The template names the playbook as {playbook}, and the variables as {setting} (a: b) or {argument} (a=b)."""
    text = template.format(
        playbook=_full_name(playbook),
        setting=", ".join(f"{name}: {_spelled(value)}" for name, value in variables.items()),
        argument=" ".join(f"{name}={_spelled(value)}" for name, value in variables.items()),
    )
    return Remedy(text, "playbook", (playbook,), variables)


def by_hand(text: str) -> Remedy:
    """For the node's administrator."""
    return Remedy(text, "administrator")


def by_owner(text: str) -> Remedy:
    """For the owner of the job or the process, who has to be asked."""
    return Remedy(text, "owner")


def as_extra_var(name: str, value: object) -> str:
    """For the option -e. With name=value, Ansible would take a list for text, and would split text at a space."""
    if isinstance(value, bool) or (isinstance(value, (str, int)) and _PLAIN_VALUE.fullmatch(str(value))):
        return f"{name}={_spelled(value)}"
    return json.dumps({name: value})


def commands_of(fix: Fix) -> list[list[str]]:
    """The arguments of ansible-playbook, for each playbook to run."""
    switches = []
    for name, value in fix.get("variables", {}).items():
        switches += ["-e", as_extra_var(name, value)]
    return [[_full_name(playbook), *switches] for playbook in fix.get("playbooks", ())]


def is_only_to_run(text: str, fix: Fix) -> bool:
    """Whether the text says no more than its command."""
    return any(text == by_playbook(playbook, _RUN).text for playbook in fix.get("playbooks", ()))


def _full_name(playbook: Playbook) -> str:
    return f"roost.htcondor.{playbook}"


def _spelled(value: object) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value)
