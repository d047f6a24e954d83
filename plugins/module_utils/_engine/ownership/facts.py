"""A node as rules, repairs and roles see it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from ..base import names
from ..base.errors import NotSeenError
from ..base.kernel_arguments import FORCE_V1, cgroup_effect
from ..model.node import Boot, Config, Details, Layout, Logins, Managed, Node, OptionalRoles, Unit, Unknown
from ..model.policy import Policy
from .attribute import Ownership
from .containers import Leftover, find_leftovers
from .jobs import Job, list_jobs

Part = TypeVar("Part")


def _seen(part: Part | None) -> Part:
    if part is None:
        raise NotSeenError
    return part


class Facts(NamedTuple):
    """A part that could not be read raises NotSeenError."""

    node: Node
    policy: Policy
    ownership: Ownership
    details: Details
    jobs: Sequence[Job]

    @classmethod
    def of(cls, node: Node, policy: Policy, ownership: Ownership, details: Details) -> Facts:
        return cls(node, policy, ownership, details, list_jobs(node, ownership, details))

    @property
    def unknowns(self) -> tuple[Unknown, ...]:
        return (*self.ownership.unknowns, *self.node.unknowns, *self.details.unknowns)

    @property
    def leftover_containers(self) -> list[Leftover]:
        return find_leftovers(self.node, self.ownership, self.policy, self.details.containers)

    @property
    def is_busy(self) -> bool:
        """A node whose starters cannot be told counts as busy."""
        return bool(self.ownership.live_starters or self.ownership.ancestor_of or self.ownership.unknowns)

    @property
    def reason_to_skip(self) -> str | None:
        node = self.node
        ownership = self.ownership
        if not node.has_condor:
            return "HTCondor is not installed"
        if ownership.starters or ownership.trees or node.busy_slots or ownership.running(names.STARTD):
            return None
        if node.config is None or node.config.get("DAEMON_LIST").lists("STARTD"):
            return None
        return "HTCondor is not configured to run a startd"

    @property
    def starting_a_unit_can_move_jobs(self) -> bool:
        return not self.layout.unified and self.unit.loaded.get("Delegate") != "yes"

    @property
    def layout(self) -> Layout:
        return _seen(self.node.census.layout)

    @property
    def config(self) -> Config:
        return _seen(self.node.config)

    @property
    def unit(self) -> Unit:
        return _seen(self.node.unit)

    @property
    def boot(self) -> Boot:
        return _seen(self.node.boot)

    @property
    def logins(self) -> Logins:
        return _seen(self.node.logins)

    @property
    def managed(self) -> Managed:
        return _seen(self.node.managed)

    @property
    def optional_roles(self) -> OptionalRoles:
        return _seen(self.node.optional_roles)

    @property
    def _systemd_version(self) -> int:
        match = re.search("[0-9]+", self.unit.manager.get("Version", ""))
        return int(match[0]) if match else 0

    @property
    def unified_at_next_boot(self) -> bool:
        chosen_now = cgroup_effect(self.boot.arguments).unified
        arguments = self.boot.next_arguments or self.boot.arguments
        chosen_next = cgroup_effect(arguments).unified
        systemd = self._systemd_version
        # From 256 it takes a second argument to stay on v1, as on EL10. From 258 there is no v1.
        if systemd >= 258 or (systemd >= 256 and FORCE_V1 not in arguments):
            return True
        if chosen_next is not None:
            return chosen_next
        if chosen_now is None:
            return self.layout.unified
        # The argument goes, so systemd's default decides. Of the supported ones, only EL8's 239 defaults to v1.
        return systemd != 239
