"""Which step a node still needs before its settings count. Read from its real state, never from a note."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from . import names, unit_settings, versions
from .kernel_arguments import cgroup_effect
from .rules.base import Scene

STEPS = ("nothing", "reconfig", "reload", "restart", "reboot")


class Pending(NamedTuple):
    role: str
    step: str
    reason: str


INTO_V2 = Pending("cgroup_v2", "reboot", "the next boot has cgroup v2 with all controllers, and this one has not")
AUDIT_RULES = Pending("signal_audit", "reboot", "the audit rules are immutable until the next boot")


def for_unit(scene: Scene, properties: Mapping[str, str], needs_reload: bool) -> Iterator[Pending]:
    """The properties are those that the service has, or will have after the reload."""
    unit, config, layout = scene.unit, scene.node.config, scene.layout
    if needs_reload:
        yield Pending("systemd_delegation", "reload", f"systemd has not loaded the files of {unit.name} yet")
    service = unit.loaded.get("ControlGroup")
    in_top = any(
        master.cgroups.get(layout.unit_hierarchy) == service for master in scene.ownership.running(names.MASTER)
    )
    uses_subgroup = layout.unified and config is not None and config.version in versions.CGROUP_BESIDE_STARTER
    if in_top and uses_subgroup and properties.get("Delegate") == "yes" and properties.get("DelegateSubgroup"):
        reason = f"jobs run outside the delegated cgroup of {unit.name} until HTCondor starts in its subgroup"
        yield Pending("systemd_delegation", "restart", reason)


def unit_differs(scene: Scene) -> bool:
    stored = unit_settings.after_reload(scene.unit)
    return any(
        unit_settings.is_sound(name, stored) != unit_settings.is_sound(name, scene.unit.loaded)
        for name in unit_settings.NEEDED
    )


def cgroups_are_right(scene: Scene) -> bool:
    return scene.layout.unified and not scene.layout.read_only and not cgroup_effect(scene.boot.arguments).disabled


def next_boot_is_right(scene: Scene) -> bool:
    if scene.boot.next_arguments is None:
        return cgroups_are_right(scene)
    return scene.unified_at_next_boot and not cgroup_effect(scene.boot.next_arguments).disabled


def for_boot(scene: Scene) -> Iterator[Pending]:
    changes = scene.boot.next_arguments != scene.boot.arguments or "cgroup_v2" in scene.managed.roles
    usable = scene.config.version in versions.CGROUP_V2
    if changes and usable and next_boot_is_right(scene) and not cgroups_are_right(scene):
        yield INTO_V2


def of_node(scene: Scene) -> list[Pending]:
    node = scene.node
    found: list[Pending] = []
    if node.unit and node.census.layout:
        found += for_unit(scene, unit_settings.after_reload(node.unit), unit_differs(scene))
    if node.unit and node.census.layout and node.boot and node.config and node.managed:
        found += for_boot(scene)
    audit = node.guards and node.guards.signal_audit
    if audit and audit.immutable and not audit.loaded_rules:
        found.append(AUDIT_RULES)
    return found
