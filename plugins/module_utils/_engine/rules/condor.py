"""Rules about HTCondor's version and the settings that its starters use."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum

from ..base import names, versions
from ..model.node import Setting
from ..model.remedies import Remedy, by_hand, by_playbook
from ..model.results import CRITICAL, INFO, WARNING, Severity, source_evidence
from ..ownership.facts import Facts
from .base import HARDEN_WITH_LIMITS, Hit, rule
from .hook_faults import HookFault, hook_faults

_BACKUP = re.compile(
    r"[._-](bak|backup|orig|old|save|disabled|off|swp|tmp|rej|dpkg-new|dpkg-bak|ucf-\w+|rpmorig)$", re.IGNORECASE
)


class BaseCgroupFault(Enum):
    EMPTY = "turns job cgroups off"
    CLIMBS_OUT = "climbs out of its place in the hierarchy"
    IN_A_UNIT = "points into a systemd unit, where the memory controller cannot be enabled for jobs"
    NOT_ABSOLUTE = "looks absolute, but this version puts it below the starter's parent cgroup"
    SLASH_ON_V2 = "begins with /, which leaves jobs in no cgroup on cgroup v2"
    SLASH_ON_V1 = "begins with /, which leaves jobs in no cgroup on cgroup v1"


def about(setting: Setting, consequence: str, severity: Severity | None = None, remedy: Remedy | None = None) -> Hit:
    summary = f"{setting} {consequence}"
    return Hit(summary, setting.name.upper(), severity=severity, remedy=remedy, evidence=source_evidence(setting))


def base_cgroup_fault(base: str, version: versions.Version, unified: bool) -> BaseCgroupFault | None:
    levels = base.split("/")
    if not base:
        return BaseCgroupFault.EMPTY
    if ".." in levels:
        return BaseCgroupFault.CLIMBS_OUT
    if unified and any(names.is_unit(level) for level in levels):
        return BaseCgroupFault.IN_A_UNIT
    if not base.startswith("/"):
        return None
    if unified and version in versions.CGROUP_BESIDE_STARTER:
        return BaseCgroupFault.NOT_ABSOLUTE
    if unified:
        return BaseCgroupFault.SLASH_ON_V2
    if version not in versions.SOFT_MEMORY_POLICY:
        return BaseCgroupFault.SLASH_ON_V1
    return None


def has_base_cgroup_fault(facts: Facts) -> bool:
    """For any slot type."""
    for base in facts.config.each("BASE_CGROUP"):
        if base_cgroup_fault(base.value, facts.config.version, facts.layout.unified):
            return True
    return False


@rule(
    "base-cgroup-wrong",
    CRITICAL,
    cause="BASE_CGROUP is empty, or has a form that this version does not treat as it looks.",
    remedy=HARDEN_WITH_LIMITS.then(
        by_hand("If the site's line wins over BASE_CGROUP = htcondor, the node's administrator has to remove it.")
    ),
)
def base_cgroup_wrong(facts: Facts) -> Iterator[Hit]:
    for setting in facts.config.each("BASE_CGROUP"):
        fault = base_cgroup_fault(setting.value, facts.config.version, facts.layout.unified)
        if fault is BaseCgroupFault.NOT_ABSOLUTE:  # Jobs still get their cgroups.
            yield about(setting, fault.value, WARNING)
        elif fault:
            yield about(setting, fault.value)


@rule(
    "pid-namespaces-off",
    INFO,
    cause="Without a PID namespace, a job can see and signal the other jobs of its account, and its daemons outlive "
    "it wherever its cgroup fails.",
    remedy=by_playbook(
        "harden",
        "Set {setting} and run {playbook}. It warns if that changes how a job ends.",
        roost_pid_namespaces_enabled=True,
    ),
)
def pid_namespaces_off(facts: Facts) -> Iterator[Hit]:
    broken = versions.PID_NAMESPACES_BROKEN_ON_V2
    version = facts.config.version
    for setting in facts.config.each("USE_PID_NAMESPACES", "false"):
        if setting.is_true:
            continue
        if version in broken:
            consequence = "is right for now: on cgroup v2 they are broken in this version"
            yield about(setting, consequence, remedy=by_hand(f"{versions.upgrade(version, broken)}."))
        else:
            yield about(setting, "leaves jobs in the node's PID namespace")


@rule(
    "pid-namespaces-broken",
    CRITICAL,
    cause="PID namespaces are on in a version where they stop jobs from starting, which makes the node a black hole.",
    remedy=by_hand("Set USE_PID_NAMESPACES = false, or upgrade."),
)
def pid_namespaces_broken(facts: Facts) -> Iterator[Hit]:
    broken = versions.pid_namespaces_broken(facts.layout.unified)
    version = facts.config.version
    for setting in facts.config.each("USE_PID_NAMESPACES"):
        if setting.is_true and version in broken:
            remedy = by_hand(f"{versions.upgrade(version, broken)}, or set USE_PID_NAMESPACES = false.")
            yield about(setting, f"is broken in HTCondor {versions.show(version)}", remedy=remedy)


@rule(
    "process-groups-off",
    CRITICAL,
    cause="Jobs share a process group with each other and with HTCondor, so one kill(0, ...) reaches all jobs of "
    "that account.",
    remedy=by_playbook(
        "harden",
        "Set {setting} and run {playbook}. Try your jobs first: a script that ends in exec setsid then returns 0 at "
        "once.",
        roost_condor_settings_extra={"USE_PROCESS_GROUPS": True},
    ),
)
def process_groups_off(facts: Facts) -> Iterator[Hit]:
    for setting in facts.config.each("USE_PROCESS_GROUPS"):
        if setting.is_false:
            yield about(setting, "gives jobs no process group of their own")


@rule(
    "setting-ignored",
    WARNING,
    cause="The site sets something that this version of HTCondor never reads.",
    remedy=by_hand("Remove the setting."),
)
def setting_ignored(facts: Facts) -> Iterator[Hit]:
    version = facts.config.version
    is_v1 = not facts.layout.unified
    for name, read_by in versions.SETTINGS_READ_BY.items():
        for setting in facts.config.each(name):
            if not setting.value or setting.is_default:
                continue
            if version not in read_by:
                remedy = None
                if versions.sound_release(version) in read_by:
                    remedy = by_hand(f"{versions.upgrade(version)}, or remove the setting.")
                yield about(setting, f"has no effect in HTCondor {versions.show(version)}", remedy=remedy)
            elif is_v1 and version in versions.IGNORED_ON_V1.get(name, ()):
                remedy = by_hand("Move to cgroup v2, or remove the setting.")
                yield about(setting, "has no effect on cgroup v1", remedy=remedy)


@rule(
    "backup-file-loaded",
    WARNING,
    cause="HTCondor loads files such as *.bak and *.orig from config.d. They sort after the original, so the old "
    "values win.",
    remedy=by_hand("Move the file out of that folder, or end its name with ~."),
)
def backup_file_loaded(facts: Facts) -> Iterator[Hit]:
    for path in facts.config.files:
        if _BACKUP.search(path):
            yield Hit(f"HTCondor loads {path}", path)


@rule(
    "version-has-known-bugs",
    WARNING,
    cause="This release of HTCondor has known faults in how it contains or accounts for jobs.",
    remedy=by_hand("Upgrade HTCondor."),
)
def version_has_known_bugs(facts: Facts) -> Iterator[Hit]:
    version = facts.config.version
    shown = versions.show(version)
    if facts.layout.unified and version not in versions.CGROUP_V2:
        summary = f"HTCondor {shown} cannot use cgroup v2, so jobs get no cgroup"
        yield Hit(summary, shown, severity=CRITICAL, remedy=by_hand(f"{versions.upgrade(version)}."))
        return
    known = versions.known_bugs(version, facts.layout.unified)
    bugs = [bug for bug in known if not facts.config.get(bug.avoided_by).is_false]
    if not bugs:
        return
    matters = "; ".join(bug.matter for bug in bugs)
    releases = [bug.releases for bug in bugs]
    costs_jobs = any(bug.costs_jobs for bug in bugs)
    yield Hit(
        f"in HTCondor {shown}, {matters}",
        shown,
        severity=WARNING if costs_jobs else INFO,
        remedy=by_hand(f"{versions.upgrade(version, *releases)}."),
        evidence={"tickets": [f"HTCONDOR-{bug.ticket}" for bug in bugs]},
    )


def about_hook(facts: Facts, fault: HookFault) -> Hit:
    remedy = by_hand(f"{versions.upgrade(facts.config.version, fault.releases)}, or remove the hook.")
    if fault.is_dormant:
        return about(fault.hook, f"{fault.harm.value}, once job cgroups are on", WARNING, remedy)
    if not fault.has_victims:
        return about(fault.hook, fault.harm.value, WARNING, remedy)
    return about(fault.hook, fault.harm.value, CRITICAL, remedy)


@rule(
    "job-hook-unsafe",
    CRITICAL,
    cause="This version confuses a hook's cgroup with the job's. After a prepare or update hook the job has no cgroup. "
    "An exit hook alone makes the starter kill in the root cgroup, which on cgroup v2 can be the whole node.",
    remedy=by_hand("Upgrade HTCondor, or remove the hook."),
)
def job_hook_unsafe(facts: Facts) -> Iterator[Hit]:
    for fault in hook_faults(facts):
        yield about_hook(facts, fault)
