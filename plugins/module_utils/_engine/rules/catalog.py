"""All rules. Their files are imported by name, since Ansible ships a module's static imports and nothing else."""

from itertools import chain
from types import ModuleType

from . import (
    boot,
    cgroups,
    closed,
    condor,
    daemons,
    escapes,
    held,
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
    "Mounts that hang, and scratch space that is left": held,
    "Cgroups": cgroups,
    "Boot and mounts": boot,
    "systemd": systemd,
    "Stopping and confining the service": unit_limits,
    "HTCondor's daemons": daemons,
    "How jobs fare": job_outcomes,
    "Closed nodes": closed,
    "HTCondor": condor,
    "The accounts of slots": slot_accounts,
    "Ways out of a job": escapes,
    "The collection's own changes": managed,
    "The optional roles": optional_roles,
}


def _rules_in(file: ModuleType) -> list[Rule]:
    return [value for value in vars(file).values() if isinstance(value, Rule)]


GROUPS = {title: _rules_in(file) for title, file in _FILES.items()}
RULES = tuple(chain.from_iterable(GROUPS.values()))
