"""What the site's job hooks make this release of HTCondor do wrong."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from ..base import versions
from ..model.node import UNIFIED, Config, Setting
from ..ownership.facts import Facts

_KTHREADD = 2
_HOOK = re.compile(r"(?:.*\.)?(?P<name>(?P<keyword>.+)_HOOK_(?P<kind>JOB_EXIT|PREPARE_JOB|UPDATE_JOB_INFO)\w*)")


class Harm(Enum):
    NO_CGROUP = "leaves jobs without a cgroup"
    KILLS_NODE = "makes the starter kill the whole node when a job ends"
    KILLS_ROOT_CGROUP = "makes the starter kill all in the root cgroup when a job ends"
    KILLS_ROOT_MEMORY_CGROUP = "makes the starter kill all in the root memory cgroup when a job ends"


class HookFault(NamedTuple):
    hook: Setting
    harm: Harm
    releases: versions.Releases
    is_dormant: bool
    """Job cgroups are off, so it does no harm until someone turns them on."""
    has_victims: bool = True


def _hooks(config: Config) -> dict[str, dict[str, Setting]]:
    """By keyword and kind. Any keyword counts, since a job can choose one with HookKeyword."""
    hooks: dict[str, dict[str, Setting]] = {}
    for view in config.views:
        for name in view.settings:
            match = _HOOK.fullmatch(name)
            if match and view.get(match["name"]).value:
                kind = "exit" if match["kind"] == "JOB_EXIT" else "before"
                hooks.setdefault(match["keyword"], {})[kind] = view.get(match["name"])
    return hooks


def _jobs_get_cgroups(facts: Facts) -> bool:
    if facts.layout.read_only:
        return False
    for base in facts.config.each("BASE_CGROUP"):
        if base.value and (facts.layout.unified or not base.value.startswith("/")):
            return True
    return False


def _root_cgroup_has_processes(facts: Facts, hierarchy: str) -> bool:
    """Kernel threads do not count: no signal ends them."""
    census = facts.node.census
    for pid, path in census.placement.get(hierarchy, {}).items():
        process = census.processes.get(pid)
        if path == "/" and process and _KTHREADD not in (process.pid, process.ppid):
            return True
    return False


def _exit_hook_fault(facts: Facts, hook: Setting, is_dormant: bool) -> HookFault:
    if not facts.layout.unified:
        harm = Harm.KILLS_ROOT_MEMORY_CGROUP
        has_victims = _root_cgroup_has_processes(facts, "memory")
    elif facts.config.version in versions.EXIT_HOOK_SPARES_SUB_CGROUPS:
        harm = Harm.KILLS_ROOT_CGROUP
        has_victims = _root_cgroup_has_processes(facts, UNIFIED)
    else:
        harm = Harm.KILLS_NODE
        has_victims = True
    return HookFault(hook, harm, versions.EXIT_HOOK_KILLS_NODE, is_dormant, has_victims)


def hook_faults(facts: Facts) -> Iterator[HookFault]:
    version = facts.config.version
    if not facts.layout.unified and version not in versions.OWN_CGROUPS_ON_V1:
        return
    is_dormant = not _jobs_get_cgroups(facts)
    for hooks in _hooks(facts.config).values():
        if "before" in hooks and version in versions.PREPARE_HOOK_DROPS_CGROUP:
            yield HookFault(hooks["before"], Harm.NO_CGROUP, versions.PREPARE_HOOK_DROPS_CGROUP, is_dormant)
        elif "exit" in hooks and version in versions.EXIT_HOOK_KILLS_NODE:
            yield _exit_hook_fault(facts, hooks["exit"], is_dormant)
