"""Rules about HTCondor's service. A setting passes only if it is sound both as loaded and as stored."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..base.text import listed
from ..model import unit_settings
from ..model.remedies import by_hand, by_playbook
from ..model.results import CRITICAL, INFO, WARNING, Evidence
from ..ownership.facts import Facts
from .base import HARDEN, HARDEN_WITH_LIMITS, Hit, rule


def _shown(name: str, properties: Mapping[str, str]) -> str:
    if name == "Delegate" and properties[name] == "yes":
        return f"Delegate={properties.get('DelegateControllers') or ''}"
    return f"{name}={properties[name]}"


def _unsound(facts: Facts, name: str) -> Iterator[Hit]:
    unit = facts.unit
    stored = unit_settings.after_reload(unit)
    source = unit_settings.source_of(unit, name)
    evidence: Evidence = {"running": unit.loaded.get(name), "stored": stored.get(name), "source": source}
    sound_now = unit_settings.is_sound(name, unit.loaded)
    if not unit_settings.is_sound(name, stored):
        when = "will have, after the next daemon-reload," if sound_now else "has"
        yield Hit(f"{unit.name} {when} {_shown(name, stored)} ({source})", evidence=evidence)
    elif not sound_now:
        summary = f"{unit.name} runs with {_shown(name, unit.loaded)}, although its files are right"
        yield Hit(
            summary, remedy=by_playbook("harden", "A daemon-reload is pending. Run {playbook}."), evidence=evidence
        )


@rule(
    "delegation-off",
    CRITICAL,
    cause="systemd has not delegated the controllers to HTCondor. On cgroup v2 jobs then get no limits. On v1, "
    "starting any unit can move them out of their cgroups.",
    remedy=HARDEN_WITH_LIMITS,
)
def delegation_off(facts: Facts) -> Iterator[Hit]:
    return _unsound(facts, "Delegate")


@rule(
    "oom-policy-stops-service",
    CRITICAL,
    cause="When the kernel kills one process in the service for lack of memory, systemd stops HTCondor and every job.",
    remedy=HARDEN,
)
def oom_policy_stops_service(facts: Facts) -> Iterator[Hit]:
    return _unsound(facts, "OOMPolicy")


@rule(
    "kill-mode-unsafe",
    WARNING,
    cause="With a KillMode other than mixed, stopping the service either signals starters and jobs past the master, "
    "or leaves them running.",
    remedy=HARDEN,
)
def kill_mode_unsafe(facts: Facts) -> Iterator[Hit]:
    return _unsound(facts, "KillMode")


@rule(
    "tasks-max-low",
    WARNING,
    cause=f"The service may have fewer than {unit_settings.FEWEST_TASKS:,} threads, for HTCondor and all jobs in it.",
    remedy=HARDEN,
)
def tasks_max_low(facts: Facts) -> Iterator[Hit]:
    return _unsound(facts, "TasksMax")


@rule(
    "unit-copied",
    WARNING,
    cause="A copy of the unit hides the packaged one, so fixes to the unit never arrive with an upgrade.",
    remedy=by_hand("Move the site's changes to a drop-in, delete the copy, and run systemctl daemon-reload."),
)
def unit_copied(facts: Facts) -> Iterator[Hit]:
    if facts.unit.shadowed_file:
        yield Hit(f"a copy of {facts.unit.name} hides {facts.unit.shadowed_file}")


@rule(
    "oomd-manages-jobs",
    WARNING,
    cause="systemd-oomd may kill a whole job, or HTCondor, under memory pressure. HTCondor sees only signal 9.",
    remedy=by_hand(
        "Set ManagedOOMSwap=auto and ManagedOOMMemoryPressure=auto on that unit, or stop and disable systemd-oomd and "
        "its socket."
    ),
)
def oomd_manages_jobs(facts: Facts) -> Iterator[Hit]:
    if facts.logins.oomd_cgroups:
        yield Hit(f"systemd-oomd is running and may kill in {listed(facts.logins.oomd_cgroups)}")


@rule(
    "remove-ipc-on",
    INFO,
    cause="When an account's last login or cron session ends, logind deletes the shared memory and semaphores of "
    "that account's running jobs.",
    remedy=by_playbook(
        "harden",
        "List the accounts in roost_job_accounts, set {setting} and run {playbook}.",
        roost_job_escapes_enabled=True,
    ),
)
def remove_ipc_on(facts: Facts) -> Iterator[Hit]:
    running = facts.logins.remove_ipc
    stored = facts.logins.remove_ipc_stored
    if stored and stored.value.lower() in unit_settings.TRUE:
        yield Hit(f"logind has RemoveIPC={stored.value} ({stored.source})")
    elif running and stored:
        yield Hit(
            "logind runs with RemoveIPC=yes, although its files are right", remedy=by_hand("Restart systemd-logind.")
        )
    elif running:
        yield Hit("logind has RemoveIPC=yes (its default)")
