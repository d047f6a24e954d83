"""Which step a node still needs before its settings count. Read from its real state, never from a note."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..base import names, versions
from ..base.kernel_arguments import cgroup_effect
from ..model import unit_settings
from ..model.results import PendingStep, Step
from ..ownership.facts import Facts

STEPS: tuple[Step, ...] = ("nothing", "reconfig", "reload", "restart", "reboot")
"""From the lightest to the heaviest."""


class Pending(NamedTuple):
    role: str
    step: Step
    reason: str

    def described(self) -> PendingStep:
        return {"role": self.role, "step": self.step, "reason": self.reason}


INTO_V2 = Pending("cgroup_v2", "reboot", "the next boot has cgroup v2 with all controllers, and this one has not")
AUDIT_RULES = Pending("signal_audit", "reboot", "the audit rules are immutable until the next boot")


def not_loaded(unit: str) -> str:
    return f"systemd has not loaded the files of {unit} yet"


def for_unit(facts: Facts, properties: Mapping[str, str], needs_reload: bool) -> Iterator[Pending]:
    """The properties are those that the service has, or will have after the reload."""
    unit = facts.unit
    layout = facts.layout
    if needs_reload:
        yield Pending("systemd_delegation", "reload", not_loaded(unit.name))
    config = facts.node.config
    uses_subgroup = layout.unified and config is not None and config.version in versions.CGROUP_BESIDE_STARTER
    has_subgroup = properties.get("Delegate") == "yes" and properties.get("DelegateSubgroup")
    masters_cgroups = [master.cgroups.get(layout.unit_hierarchy) for master in facts.ownership.running(names.MASTER)]
    started_outside_it = unit.loaded.get("ControlGroup") in masters_cgroups
    if uses_subgroup and has_subgroup and started_outside_it:
        reason = f"jobs run outside the delegated cgroup of {unit.name} until HTCondor starts in its subgroup"
        yield Pending("systemd_delegation", "restart", reason)


def unit_differs(facts: Facts) -> bool:
    """Whether a reload would mend or spoil something that the service needs."""
    stored = unit_settings.after_reload(facts.unit)
    for name in unit_settings.NEEDED:
        if unit_settings.is_sound(name, stored) != unit_settings.is_sound(name, facts.unit.loaded):
            return True
    return False


def cgroups_are_right(facts: Facts) -> bool:
    return facts.layout.unified and not facts.layout.read_only and not cgroup_effect(facts.boot.arguments).disabled


def next_boot_is_right(facts: Facts) -> bool:
    if facts.boot.next_arguments is None:
        return cgroups_are_right(facts)
    return facts.unified_at_next_boot and not cgroup_effect(facts.boot.next_arguments).disabled


def for_boot(facts: Facts) -> Iterator[Pending]:
    changes = facts.boot.next_arguments != facts.boot.arguments or "cgroup_v2" in facts.managed.roles
    usable = facts.config.version in versions.CGROUP_V2
    if changes and usable and next_boot_is_right(facts) and not cgroups_are_right(facts):
        yield INTO_V2


def of_node(facts: Facts) -> list[Pending]:
    node = facts.node
    found: list[Pending] = []
    if node.unit and node.census.layout:
        found += for_unit(facts, unit_settings.after_reload(node.unit), unit_differs(facts))
    if node.unit and node.census.layout and node.boot and node.config and node.managed:
        found += for_boot(facts)
    audit = node.optional_roles.signal_audit if node.optional_roles else None
    if audit and audit.immutable and not audit.loaded_rules:
        found.append(AUDIT_RULES)
    return found
