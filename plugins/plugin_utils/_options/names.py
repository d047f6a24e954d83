"""The collection's variables, and names that were probably meant to be one. Ansible ignores those without a word."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.text import listed

_NAMES = """
become cgroup_v2_edit_boot cgroup_v2_enabled compare_with condor_settings_base_cgroup condor_settings_disable_swap
condor_settings_enabled condor_settings_extra condor_settings_ignore_cache condor_settings_memory_limit_expr
condor_settings_memory_policy condor_settings_slot_users defer_reload exempt_accounts exempt_cgroups exempt_units
explain_job explain_log_dir explain_since explain_timezone explain_until fail_on job_accounts job_escapes_enabled
job_only_accounts min_age pid_namespaces_enabled pid_namespaces_with_gpus render_only repair_grace repair_max_jobs
repair_pool_max_jobs repair_return_jobs repair_reviewed_report repair_suspects report_dir revert_roles rollout_canary
rollout_clear rollout_close_command rollout_drain_timeout rollout_is_closed_command rollout_max_closed
rollout_on_timeout rollout_one_pass rollout_open_command rollout_poll rollout_reboot rollout_reboot_timeout
rollout_restart signal_audit_enabled signal_fence_enabled signal_fence_mode signal_fence_object
systemd_delegation_enabled timeout waivers watch_classad watch_enabled watch_ignore_rules watch_interval watch_repair
watch_textfile_dir hosts merge_reports pool slices whole_commands explain_owner explain_constraint
rollout_max_closed_per_group rollout_name rollout_soak_jobs rollout_soak_required rollout_soak_timeout
rollout_task_file rollout_tasks_done prune_older_than csv_period accept_limits
"""
VARIABLES = frozenset(f"roost_{name}" for name in _NAMES.split())
_SAFEGUARD = re.compile(r"exempt|hosts|min_age|max_|reviewed|render_only|defer_reload")
_PLAYBOOKS_AND_ROLES = {"audit", "repair", "harden", "rollout", "revert", "watch"}
_WAYS_TO_SAY = {
    "exempt": "exempted exemption exemptions exclude excluded excludes exclusions except ignore ignored skip spare "
    "spared protect protected keep whitelist allowlist",
    "accounts": "account user users username usernames uid uids owner owners group groups",
    "units": "unit service services slice slices scope scopes",
    "cgroups": "cgroup path paths",
    "min": "minimum",
    "max": "maximum",
    "reviewed": "review approved",
}
_OTHER_WORDS = {other: word for word, others in _WAYS_TO_SAY.items() for other in others.split()}
_FILLERS = {"list", "orphan", "orphans", "systemd", "names", "patterns"}
_EXEMPTIONS = "roost_exempt_accounts, roost_exempt_units or roost_exempt_cgroups"
_IN_PLACE_OF = {
    "exempt": _EXEMPTIONS,
    **{f"exempt {what}": _EXEMPTIONS for what in ("jobs", "pids", "processes")},
    **dict.fromkeys(("exempt hosts", "exempt nodes"), "the option --limit"),
    **dict.fromkeys(("dry run", "dryrun", "check mode", "noop"), "the option --check"),
    "reviewed": "roost_repair_reviewed_report",
}
"""Safeguards that people expect, by their words in alphabetical order."""
_ONE_OR_TWO_LETTERS_OFF = 0.91


def _words(name: str) -> list[str]:
    return re.split(r"[_.-]+", name.lower())


def _meaning(name: str) -> set[str]:
    return {_OTHER_WORDS.get(word, word) for word in _words(name)} - _PLAYBOOKS_AND_ROLES - _FILLERS


def _builds_on(name: str, ours: str) -> bool:
    """As roost_exempt_accounts_gpu does: a site's own, from which it makes one of ours."""
    return set(_words(ours)) < set(_words(name)) or re.fullmatch(f"{ours}[0-9]+", name) is not None


def meant_by(name: str, defined: Collection[str]) -> str | None:
    if name in VARIABLES:
        return None
    spelled = "_".join(_words(name))
    for ours in difflib.get_close_matches(spelled, VARIABLES, n=1, cutoff=_ONE_OR_TWO_LETTERS_OFF):
        if not _builds_on(name, ours):
            return ours
    expected = _IN_PLACE_OF.get(" ".join(sorted(_meaning(name) - {"roost"})))
    if expected and _words(name)[0] == "roost":
        return expected
    # The right words in another order, or under a playbook's name. If ours is set too, this one may feed it.
    alike = (ours for ours in sorted(VARIABLES) if _SAFEGUARD.search(ours) and _meaning(ours) == _meaning(name))
    return next((ours for ours in alike if ours not in defined), None)


def near_misses(defined: Iterable[str]) -> dict[str, str]:
    names = {name for name in defined if not name.startswith("ansible_")}
    return {name: meant for name in sorted(names) if (meant := meant_by(name, names))}


def variables_by_host(task_vars: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """Not yet evaluated. A host or a group can have variables of its own."""
    return {str(host): task_vars["hostvars"].raw_get(host) for host in task_vars["ansible_play_hosts_all"]}


def _names_in(text: str) -> set[str]:
    return set(re.findall(r"\broost_\w+", text))


def _named_by_our_tasks() -> set[str]:
    """An earlier play of ours leaves its results behind."""
    collection = Path(__file__).parents[2]
    files = [*collection.glob("playbooks/**/*.yml"), *collection.glob("roles/*/*/*.yml")]
    return _names_in(" ".join(path.read_text(encoding="utf-8") for path in files))


def _used_by_others(places: Collection[Mapping[str, Any]]) -> set[str]:
    """A site may make one of our variables from several of its own."""
    values = {repr(place[name]) for place in places for name in place if str(name).startswith("roost_")}
    return _names_in(" ".join(value for value in values if "{{" in value))


def check_names(places: Collection[Mapping[str, Any]]) -> list[str]:
    """Stops at a near miss. Returns the other names with our prefix that nothing of ours reads."""
    defined = {str(name) for place in places for name in place}
    mistyped = near_misses(defined)
    unread = {name for name in defined if name.startswith("roost_")} - VARIABLES
    if mistyped or unread:
        accounted_for = _named_by_our_tasks() | _used_by_others(places)
        mistyped = {name: meant for name, meant in mistyped.items() if name not in accounted_for}
        unread -= accounted_for
    if mistyped:
        told = (f"{name} (did you mean {meant}?)" for name, meant in mistyped.items())
        raise RoostError(
            f"roost.htcondor would ignore {listed(told)}. Correct it or, if it is the site's own, rename it."
        )
    return sorted(unread)


def unread_in_words(names: Collection[str]) -> str:
    return f"roost.htcondor has no variable {listed(names, 20)}. If that is the site's own, this changes nothing."
