"""All rules. Their files are imported by name, since Ansible ships a module's static imports and nothing else."""

from . import (
    boot,
    cgroups,
    condor,
    daemons,
    escapes,
    job_outcomes,
    managed,
    optional_roles,
    processes,
    slot_accounts,
    systemd,
    unit_limits,
)
from .base import Rule

_FILES = {
    "Processes": processes,
    "Cgroups": cgroups,
    "Boot and mounts": boot,
    "systemd": systemd,
    "Stopping and confining the service": unit_limits,
    "HTCondor's daemons": daemons,
    "How jobs fare": job_outcomes,
    "HTCondor": condor,
    "The accounts of slots": slot_accounts,
    "Ways out of a job": escapes,
    "The collection's own changes": managed,
    "The optional roles": optional_roles,
}
GROUPS = {title: [one for one in vars(file).values() if isinstance(one, Rule)] for title, file in _FILES.items()}
RULES = tuple(rule for rules in GROUPS.values() for rule in rules)
