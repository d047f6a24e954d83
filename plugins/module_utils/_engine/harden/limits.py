"""Which limits on jobs a change would start. A job that has run without one may not survive it."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from ..base import versions
from ..model import unit_settings
from ..model.condor_files import SETTINGS_FILE
from ..model.node import UNIFIED
from ..ownership.facts import Facts
from ..rules.cgroups import unenforcing_policies
from ..rules.condor import has_base_cgroup_fault
from ..rules.known_faults import on_v2, with_settings

POLICY = "CGROUP_MEMORY_LIMIT_POLICY"


class Limit(Enum):
    MEMORY = "a limit on each job's memory"
    SWAP = "a ban on swap"
    SHARES = "shares of the CPU and a stricter count of memory"
    GPUS = "the hiding of other jobs' GPUs"
    SERVICE = "the limits of HTCondor's service, for its jobs too"


_NEED_CONTROLLERS = {Limit.MEMORY, Limit.SWAP, Limit.SHARES}
_ACCEPTED_BY_POLICY = {"hard": _NEED_CONTROLLERS, "custom": _NEED_CONTROLLERS, "none": {Limit.SHARES}}


class Consent(NamedTuple):
    """The limits that the site has agreed to."""

    accept_limits: bool = False
    memory_policy: str | None = None
    """To ask for a policy is to accept what comes with it."""

    def refuses(self, limits: set[Limit], facts: Facts) -> list[Limit]:
        policy = self.memory_policy or facts.managed.settings.get(SETTINGS_FILE, {}).get(POLICY)
        accepted = _ACCEPTED_BY_POLICY.get(policy or "", set())
        if self.accept_limits:
            return []
        return [limit for limit in Limit if limit in limits - accepted]


def _kernel_offers_memory(facts: Facts) -> bool:
    if not facts.layout.unified:
        return "memory" in facts.layout.job_hierarchies
    for cgroup in facts.node.census.cgroups:
        if cgroup.hierarchy == UNIFIED and cgroup.path == "/":
            return "memory" in cgroup.words("cgroup.controllers")
    return False


def _is_on_for_a_slot_type(facts: Facts, name: str) -> bool:
    return any(setting.is_true for setting in facts.config.each(name))


def _asked_for(facts: Facts) -> set[Limit]:
    """What HTCondor's settings ask of a job's cgroup."""
    config = facts.config
    can_ban_swap = facts.layout.unified or config.version not in versions.IGNORED_ON_V1["DISABLE_SWAP_FOR_JOB"]
    if not any(base.value for base in config.each("BASE_CGROUP")):
        return set()
    limits = {Limit.SHARES}  # A site's own policy on MemoryUsage then sees more, such as the page cache.
    slot_types_without_limit = list(unenforcing_policies(facts))
    if len(slot_types_without_limit) < len(config.views):
        limits.add(Limit.MEMORY)
        if can_ban_swap and _is_on_for_a_slot_type(facts, "DISABLE_SWAP_FOR_JOB"):
            limits.add(Limit.SWAP)
    if facts.node.has_gpus and _is_on_for_a_slot_type(facts, "STARTER_HIDE_GPU_DEVICES"):
        limits.add(Limit.GPUS)
    return limits


def _in_force(facts: Facts) -> set[Limit]:
    """Those that are known to reach jobs now: from the running jobs, or because nothing is in their way."""
    layout = facts.layout
    jobs = [job for job in facts.jobs if job.root and job.starter.slot]
    if jobs and all(job.tree and job.tree.memory_limit for job in jobs):
        return _asked_for(facts)
    if layout.read_only or has_base_cgroup_fault(facts):
        return set()
    is_handed_down = not layout.unified or unit_settings.is_sound("Delegate", facts.unit.loaded)
    if is_handed_down and _kernel_offers_memory(facts):
        return _asked_for(facts)
    return _asked_for(facts) - _NEED_CONTROLLERS


def _started(before: Facts, after: Facts) -> set[Limit]:
    limits = _asked_for(after) - _in_force(before)
    # A machine may get the controller with its next boot. A container has what its host gives it.
    if before.boot.in_container and not _kernel_offers_memory(before):
        limits -= _NEED_CONTROLLERS
    return limits


def started_by_settings(facts: Facts, settings: Mapping[str, str]) -> set[Limit]:
    return _started(facts, with_settings(facts, facts.config, settings))


def started_by_delegation(facts: Facts) -> set[Limit]:
    """On cgroup v1, HTCondor has the controllers without it."""
    if not facts.layout.unified:
        return set()
    return _started(facts, facts)


def started_by_cgroup_v2(facts: Facts) -> set[Limit]:
    return _started(facts, on_v2(facts)) | started_by_subgroup(on_v2(facts), lifts_tasks_max=False)


def started_by_subgroup(facts: Facts, lifts_tasks_max: bool) -> set[Limit]:
    """With a delegated subgroup, jobs move from beside HTCondor's service into it."""
    loaded = facts.unit.loaded
    can_move = facts.config.version in versions.CGROUP_BESIDE_STARTER and "DelegateSubgroup" in loaded
    if not (can_move and facts.layout.unified):
        return set()
    for name, no_limit in unit_settings.WITHOUT_LIMITS.items():
        if loaded.get(name, no_limit) != no_limit:
            return {Limit.SERVICE}
    limits_tasks = loaded.get("TasksMax", "infinity") not in ("infinity", unit_settings.NEEDED["TasksMax"])
    if limits_tasks and not lifts_tasks_max:
        return {Limit.SERVICE}
    return set()
