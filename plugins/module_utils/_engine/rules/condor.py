"""Rules about HTCondor's version and the settings that its starters use."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..base import names, versions
from ..model.node import UNIFIED, Config, Setting
from ..model.remedies import Remedy, by_hand, by_playbook
from ..model.results import CRITICAL, INFO, WARNING, Severity, source_evidence
from ..ownership.facts import Facts
from .base import HARDEN_WITH_LIMITS, Hit, rule

_BACKUP = re.compile(
    r"[._-](bak|backup|orig|old|save|disabled|off|swp|tmp|rej|dpkg-new|dpkg-bak|ucf-\w+|rpmorig)$", re.IGNORECASE
)
DORMANT = ", once job cgroups are on"
_KTHREADD = 2
_HOOK = re.compile(r"(?:.*\.)?((.+)_HOOK_(JOB_EXIT|PREPARE_JOB|UPDATE_JOB_INFO)\w*)")


def about(setting: Setting, consequence: str, severity: Severity | None = None, remedy: Remedy | None = None) -> Hit:
    summary = f"{setting} {consequence}"
    return Hit(summary, setting.name.upper(), severity=severity, remedy=remedy, evidence=source_evidence(setting))


def base_cgroup_fault(base: str, version: versions.Version, unified: bool) -> str | None:
    if not base:
        return "turns job cgroups off"
    if ".." in base.split("/"):
        return "climbs out of its place in the hierarchy"
    if unified and any(map(names.is_unit, base.split("/"))):
        return "points into a systemd unit, where the memory controller cannot be enabled for jobs"
    if base.startswith("/") and unified and version in versions.CGROUP_BESIDE_STARTER:
        return "looks absolute, but this version puts it below the starter's parent cgroup"
    if base.startswith("/") and (unified or version not in versions.SOFT_MEMORY_POLICY):
        return f"begins with /, which leaves jobs in no cgroup on cgroup {'v2' if unified else 'v1'}"
    return None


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
        if fault:
            yield about(setting, fault, WARNING if fault.startswith("looks absolute") else None)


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
    broken, version = versions.PID_NAMESPACES_BROKEN_ON_V2, facts.config.version
    for setting in facts.config.each("USE_PID_NAMESPACES", "false"):
        if not setting.is_true and version in broken:
            consequence = "is right for now: on cgroup v2 they are broken in this version"
            yield about(setting, consequence, remedy=by_hand(f"{versions.upgrade(version, broken)}."))
        elif not setting.is_true:
            yield about(setting, "leaves jobs in the node's PID namespace")


@rule(
    "pid-namespaces-broken",
    CRITICAL,
    cause="PID namespaces are on in a version where they stop jobs from starting, which makes the node a black hole.",
    remedy=by_hand("Set USE_PID_NAMESPACES = false, or upgrade."),
)
def pid_namespaces_broken(facts: Facts) -> Iterator[Hit]:
    broken, version = versions.pid_namespaces_broken(facts.layout.unified), facts.config.version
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
    for name, read_by in versions.SETTINGS_READ_BY.items():
        inert = not facts.layout.unified and version in versions.IGNORED_ON_V1.get(name, ())
        is_read_later = versions.sound_release(version) in read_by
        remedy = by_hand(f"{versions.upgrade(version)}, or remove the setting.") if is_read_later else None
        for setting in (one for one in facts.config.each(name) if one.value and not one.is_default):
            if version not in read_by:
                yield about(setting, f"has no effect in HTCondor {versions.show(version)}", remedy=remedy)
            elif inert:
                yield about(
                    setting, "has no effect on cgroup v1", remedy=by_hand("Move to cgroup v2, or remove the setting.")
                )


@rule(
    "backup-file-loaded",
    WARNING,
    cause="HTCondor loads files such as *.bak and *.orig from config.d. They sort after the original, so the old "
    "values win.",
    remedy=by_hand("Move the file out of that folder, or end its name with ~."),
)
def backup_file_loaded(facts: Facts) -> Iterator[Hit]:
    for path in filter(_BACKUP.search, facts.config.files):
        yield Hit(f"HTCondor loads {path}", path)


@rule(
    "version-has-known-bugs",
    WARNING,
    cause="This release of HTCondor has known faults in how it contains or accounts for jobs.",
    remedy=by_hand("Upgrade HTCondor."),
)
def version_has_known_bugs(facts: Facts) -> Iterator[Hit]:
    version, unified = facts.config.version, facts.layout.unified
    bugs = [bug for bug in versions.known_bugs(version, unified) if not facts.config.get(bug.avoided_by).is_false]
    if unified and version not in versions.CGROUP_V2:
        summary = f"HTCondor {versions.show(version)} cannot use cgroup v2, so jobs get no cgroup"
        yield Hit(summary, versions.show(version), severity=CRITICAL, remedy=by_hand(f"{versions.upgrade(version)}."))
    elif bugs:
        yield Hit(
            f"in HTCondor {versions.show(version)}, {'; '.join(bug.matter for bug in bugs)}",
            versions.show(version),
            severity=None if any(bug.costs_jobs for bug in bugs) else INFO,
            remedy=by_hand(f"{versions.upgrade(version, *(bug.releases for bug in bugs))}."),
            evidence={"tickets": [f"HTCONDOR-{bug.ticket}" for bug in bugs]},
        )


def _hooks(config: Config) -> dict[str, dict[str, Setting]]:
    """By keyword and kind. Any keyword counts, since a job can choose one with HookKeyword."""
    hooks: dict[str, dict[str, Setting]] = {}
    for view in config.views:
        for name in view.settings:
            match = _HOOK.fullmatch(name)
            if match and view.get(match[1]).value:
                kind = "exit" if match[3] == "JOB_EXIT" else "before"
                hooks.setdefault(match[2], {})[kind] = view.get(match[1])
    return hooks


def _jobs_get_cgroups(facts: Facts) -> bool:
    layout = facts.layout
    bases = (setting.value for setting in facts.config.each("BASE_CGROUP"))
    return not layout.read_only and any(base and (layout.unified or not base.startswith("/")) for base in bases)


def _exit_hooks_victims(facts: Facts) -> tuple[str, bool]:
    """Whom it kills, and whether any process of the node is among them."""
    if facts.layout.unified and facts.config.version not in versions.EXIT_HOOK_SPARES_SUB_CGROUPS:
        return "the whole node", True
    census, hierarchy = facts.node.census, UNIFIED if facts.layout.unified else "memory"
    at_root = (census.processes.get(pid) for pid, path in census.placement.get(hierarchy, {}).items() if path == "/")
    has_victims = any(process and _KTHREADD not in (process.pid, process.ppid) for process in at_root)
    return f"all in the root {'memory ' if hierarchy else ''}cgroup", has_victims


@rule(
    "job-hook-unsafe",
    CRITICAL,
    cause="This version confuses a hook's cgroup with the job's. After a prepare or update hook the job has no cgroup. "
    "An exit hook alone makes the starter kill in the root cgroup, which on cgroup v2 can be the whole node.",
    remedy=by_hand("Upgrade HTCondor, or remove the hook."),
)
def job_hook_unsafe(facts: Facts) -> Iterator[Hit]:
    version, unified = facts.config.version, facts.layout.unified
    # Without job cgroups the fault lies in wait for whoever turns them on.
    when, severity = ("", None) if _jobs_get_cgroups(facts) else (DORMANT, WARNING)
    for hooks in _hooks(facts.config).values() if unified or version in versions.OWN_CGROUPS_ON_V1 else ():
        if "before" in hooks and version in versions.PREPARE_HOOK_DROPS_CGROUP:
            remedy = by_hand(f"{versions.upgrade(version, versions.PREPARE_HOOK_DROPS_CGROUP)}, or remove the hook.")
            yield about(hooks["before"], f"leaves jobs without a cgroup{when}", severity, remedy)
        elif "exit" in hooks and version in versions.EXIT_HOOK_KILLS_NODE:
            victims, are_there = _exit_hooks_victims(facts)
            consequence = f"makes the starter kill {victims} when a job ends{when}"
            remedy = by_hand(f"{versions.upgrade(version, versions.EXIT_HOOK_KILLS_NODE)}, or remove the hook.")
            yield about(hooks["exit"], consequence, severity if are_there else WARNING, remedy)
