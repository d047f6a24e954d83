"""All rules. They are imported by name, since Ansible ships a module's static imports and nothing else."""

from __future__ import annotations

from . import boot, cgroups, condor, escapes, managed, optional_roles, processes, systemd

GROUPS = {
    "Processes": processes.RULES,
    "Cgroups": cgroups.RULES,
    "Boot and mounts": boot.RULES,
    "systemd": systemd.RULES,
    "HTCondor": condor.RULES,
    "Ways out of a job": escapes.RULES,
    "The collection's own changes": managed.RULES,
    "The optional roles": optional_roles.RULES,
}
RULES = tuple(rule for rules in GROUPS.values() for rule in rules)
